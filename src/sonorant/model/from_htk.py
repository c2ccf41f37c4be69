"""HTK's models as Sonorant's: the same Gaussians, ties and durations."""

import logging
import re
from collections import defaultdict
from typing import NamedTuple

import numpy as np

from sonorant.acoustic.gmm import Gmm
from sonorant.dsp.codebook import nearest, train_codebook
from sonorant.errors import SonorantError
from sonorant.formats.labels import is_pause, split_contexts
from sonorant.formats.mmf import Hmm, HmmSet, Mixture
from sonorant.model.context_trees import TreeBuilder
from sonorant.model.hmms import FIRST_PHONE, NOISE, NOISE_LABEL, PAUSE, PAUSE_STATES, Hmms, Place
from sonorant.types import Array

logger = logging.getLogger(__name__)

PLACE_SUFFIXES = {Place.ALONE: "_S", Place.FIRST: "_B", Place.INSIDE: "_I", Place.LAST: "_E"}
MOST_PHONES, MOST_IN_CONTEXT = 4000, 400
_PLACED = re.compile(r"(.+)(_[SBIE])")
_ABSENT = NOISE  # no context is ever noise, so its row stands for a side that a name leaves out
_NOISE_GAUSSIANS, _NOISE_STAY = 256, 0.9
_SUREST = 1e-4  # the least probability of staying, and of leaving
_NAMED = 8


class _Named(NamedTuple):
    left: str
    right: str
    suffix: str
    hmm: Hmm


def plain_phone(label: str) -> str:
    """Without the suffix that says where in a word it stands."""
    return match[1] if (match := _PLACED.fullmatch(label)) else label


def convert(models: HmmSet, silence: str | None = None) -> tuple[Hmms, Gmm]:
    """`silence` names the model that becomes the pause, if it has no usual name."""
    groups: defaultdict[str, list[_Named]] = defaultdict(list)
    names = [split_contexts(name) for name in models.hmms]
    # A few such endings are part of a phone's name, as in X-SAMPA's t_S.
    placed = {"_B", "_E"} <= {centre[-2:] for _, centre, _ in names}
    plain = plain_phone if placed else str
    for (left, centre, right), hmm in zip(names, models.hmms.values(), strict=True):
        phone = plain(centre)
        groups[phone].append(_Named(left, right, centre[len(phone) :], hmm))
    quiet = [name for name in groups if name == silence or is_pause(name)]
    pause = _pause(groups, quiet, silence)
    noise = groups.pop(NOISE_LABEL, None)
    phones = sorted(set(groups) - set(quiet))
    contexts = {side for phone in phones for named in groups[phone] for side in named[:2]} - {""}
    most = MOST_IN_CONTEXT if contexts else MOST_PHONES
    if not 0 < len(phones) <= most:
        raise SonorantError(f"there are models for {len(phones)} phones", f"Give 1 to {most}.")
    _report_skips({phone: groups[phone] for phone in phones})

    units = {phone: unit for unit, phone in enumerate(phones, FIRST_PHONE)}
    units |= dict.fromkeys(quiet, PAUSE)
    units = {label: units.get(plain(label), -1) for label in contexts} | {"": _ABSENT}
    tying = _Tying(units, FIRST_PHONE + len(phones), cross_word=PAUSE in units.values())
    roots = [tying.roots(phone, groups[phone]) for phone in phones]

    # The pause has an entry, three states that it may pass in any order, and an exit.
    slots = np.rint(np.linspace(0, len(pause.states) - 1, PAUSE_STATES)).astype(int)
    spoken = [models.states[state] for state, _ in tying.states]
    pooled = _pooled([models.states[s] for s in set(noise[0].hmm.states)] if noise else spoken)
    mixtures = [*(models.states[pause.states[slot]] for slot in slots), pooled, *spoken]
    stays = [*pause.transitions.diagonal()[slots + 1], _NOISE_STAY, *(s for _, s in tying.states)]
    roots = [list(range(PAUSE_STATES)), [PAUSE_STATES] * PAUSE_STATES, *roots]
    tree = tying.trees.finish(roots, len(stays))
    offsets = np.cumsum([0, *(len(mixture.weights) for mixture in mixtures)], dtype=np.int32)
    return (
        Hmms(tuple(phones), tree, np.clip(stays, _SUREST, 1 - _SUREST).astype(np.float32)),
        Gmm(offsets, *map(np.concatenate, zip(*mixtures, strict=True))),
    )


def _pause(groups: dict[str, list[_Named]], quiet: list[str], silence: str | None) -> Hmm:
    if silence not in quiet if silence else not quiet:
        cause = f"there is no model of silence called {silence or 'sil'}"
        raise SonorantError(cause, f"Name one with --silence, of: {' '.join(list(groups)[:200])}.")
    chosen = silence or max(quiet, key=lambda n: (n.lower() == "sil", len(groups[n][0].hmm.states)))
    return min(groups[chosen], key=lambda named: len(named.left + named.right)).hmm


def _report_skips(groups: dict[str, list[_Named]]) -> None:
    def skips(matrix: Array) -> bool:
        return bool(np.triu(matrix, 2).any() or np.tril(matrix, -1).any())

    names = [
        phone
        for phone, group in groups.items()
        if any(map(skips, {id(n.hmm.transitions): n.hmm.transitions for n in group}.values()))
    ]
    if names:
        shown = " ".join(names[:_NAMED]) + " ..." * (len(names) > _NAMED)
        logger.warning("A path passes every state in turn, so these lose their skips: %s", shown)


class _Tying:
    """Numbers the states. One that has several self-loops becomes several."""

    def __init__(self, units: dict[str, int], count: int, *, cross_word: bool) -> None:
        self._units, self._count, self._cross_word = units, count, cross_word
        self.states: dict[tuple[int, float], int] = {}
        self.trees = TreeBuilder(count)

    def roots(self, phone: str, group: list[_Named]) -> list[int]:
        distinct = {id(named.hmm): named.hmm for named in group}
        numbers = {key: self._numbered(hmm) for key, hmm in distinct.items()}
        if len({len(states) for states in numbers.values()}) > 1:
            cause = f"the models of {phone[:40]} differ in their number of states"
            raise SonorantError(cause, "Give a list of the models to use, with --tied-list.")
        states = np.array([numbers[id(named.hmm)] for named in group], np.int32)
        if len(numbers) == 1:
            return list(states[0].tolist())
        sides = np.array([(self._units[named.left], self._units[named.right]) for named in group])
        suffixes, known = np.array([named.suffix for named in group]), sides.min(axis=1) >= 0
        roots = []
        for position, column in enumerate(states.T):
            tables, late = [], 2 * position >= states.shape[1]
            for place in Place:
                own = suffixes == PLACE_SUFFIXES[place]
                chosen = known & own if own.any() else known
                table = self._table(sides[chosen], column[chosen], column[0], late=late)
                tables.append(self._at(place, table))
            roots.append(self.trees.add(np.array(tables)))
        return roots

    def _numbered(self, hmm: Hmm) -> list[int]:
        pairs = zip(hmm.states, hmm.transitions.diagonal()[1:].tolist(), strict=False)
        return [self.states.setdefault(p, PAUSE_STATES + 1 + len(self.states)) for p in pairs]

    def _table(self, sides: Array, states: Array, fallback: int, *, late: bool) -> Array:
        """By (left, right). A context that is not listed gets the usual state of those that share
        its nearer side, or else its other side, or else the phone's own."""
        table = np.full((self._count, self._count), fallback, np.int32)
        if not len(states):
            return table
        bare = states[(sides == _ABSENT).all(axis=1)]
        table[:] = np.bincount(bare if len(bare) else states).argmax()
        for side in (0, 1) if late else (1, 0):
            pairs, counts = np.unique(sides[:, side] << 32 | states, return_counts=True)
            usual = dict(divmod(pair, 1 << 32) for pair in pairs[counts.argsort(kind="stable")])
            if self._cross_word or len(usual) == 1:
                usual.pop(_ABSENT, None)
            (table if side else table.T)[:, list(usual)] = list(usual.values())
        table[sides[:, 0], sides[:, 1]] = states
        return table

    def _at(self, place: Place, table: Array) -> Array:
        """Word-internal models see nothing past a word's edge."""
        lefts, rights = np.tile(np.arange(self._count), (2, 1))
        lefts[:FIRST_PHONE] = rights[:FIRST_PHONE] = PAUSE if self._cross_word else _ABSENT
        if not self._cross_word and place in (Place.ALONE, Place.FIRST):
            lefts[:] = _ABSENT
        if not self._cross_word and place in (Place.ALONE, Place.LAST):
            rights[:] = _ABSENT
        seen: Array = table[np.ix_(lefts, rights)]
        return seen


def _pooled(mixtures: list[Mixture]) -> Mixture:
    """One density for speech in general, in which near Gaussians are merged."""
    weights, means, variances = map(np.concatenate, zip(*mixtures, strict=True))
    weights = weights / np.float32(len(mixtures))
    if len(weights) <= _NOISE_GAUSSIANS:
        return Mixture(weights, means, variances)
    scaled = means / np.sqrt(variances.mean(axis=0))
    codebook = train_codebook(scaled[:: 1 + len(scaled) // 20_000], _NOISE_GAUSSIANS)
    cells = np.unique(nearest(scaled, codebook)[0], return_inverse=True)[1]
    totals = np.bincount(cells, weights)

    def averaged(values: Array) -> Array:
        return np.column_stack([np.bincount(cells, weights * v) / totals for v in values.T])

    centres = averaged(means)
    spreads = averaged(variances + (means - centres[cells]) ** 2)
    return Mixture(*(part.astype(np.float32) for part in (totals, centres, spreads)))
