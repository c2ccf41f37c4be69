"""What sets a group's speech apart: the phones that moved, and the variants that it says."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from sonorant.acoustic.gmm import Occupancy
from sonorant.acoustic.moments import gather_moments
from sonorant.lexicon.dictionary import Pronunciation
from sonorant.lexicon.phones import base_phone, manner, nearest_phone, phonetic_classes
from sonorant.lexicon.rules import Rule
from sonorant.model.alignment import best_alignment
from sonorant.model.hmms import FIRST_PHONE
from sonorant.model.model import Model
from sonorant.text.tokens import words_in
from sonorant.training.shard import Shard
from sonorant.training.trainer import Trainer
from sonorant.training.training_set import said_tokens
from sonorant.types import Doubles

_NEIGHBOURS = 4  # of a phone, that may be said in its place
_CANDIDATE_PROBABILITY = 0.15
_BEAM = 200.0
_LONGEST_WORD = 12  # phones
_MOST_FRAMES = 200_000
# A change becomes a rule when it is made this often, in so many words, and this share of the time.
_FEWEST_USES, _FEWEST_WORDS, _LEAST_SHARE = 8, 5, 0.1
_MOST_RULES = 12
_FEWEST_FRAMES = 50  # of a phone, to say how far it moved

Phones = tuple[str, ...]


class Change(NamedTuple):
    phone: str  # without its stress
    said: Phones
    final: bool  # at the end of a word, or else anywhere before


def phone_shifts(trainer: Trainer) -> tuple[dict[str, float], dict[str, float]]:
    """How far the aligned frames lie from the model, by phone and by articulatory class.

    It is the distance between each state's mean and its frames', in standard deviations, as a
    root mean square over the frames and less what chance would give.
    """
    hmms, gmm = trainer.model.hmms, trainer.model.scorer
    count, size = gmm.state_count, gmm.means.shape[1]

    def residuals(shard: Shard) -> Doubles:
        """Summed for each phone that was said, since frames within one are alike."""
        rows, gaussians, shares = gmm.share(shard.features, shard.speech)
        errors = (shard.features[rows] - gmm.means[gaussians]) / np.sqrt(gmm.variances[gaussians])
        starts = np.flatnonzero(np.diff(rows, prepend=-2) > 1)
        starts = np.union1d(starts, np.flatnonzero(np.diff(gmm.states[gaussians], prepend=-1)))
        if not len(starts):
            return np.zeros((count, 2 + 2 * size))
        states, frames = gmm.states[gaussians[starts]], np.add.reduceat(shares, starts)
        means = np.add.reduceat(errors * shares[:, None], starts) / frames[:, None]
        moments = gather_moments(means.astype(np.float32), Occupancy.of_path(states), count)
        return np.column_stack([np.bincount(states, frames, count), moments])

    frames, visits, sums, squares = np.split(
        trainer.shards.total(residuals), [1, 2, 2 + size], axis=1
    )
    # Products of different visits estimate the squared shift without the noise of each.
    products, pairs = (sums**2 - squares).sum(axis=1), (visits * (visits - 1))[:, 0]
    squared, weights = products / np.maximum(pairs, 1), frames[:, 0] * (pairs > 0)
    states_of = defaultdict(list)
    for state, unit in enumerate(hmms.origins[:, 0].tolist()):
        if unit >= FIRST_PHONE:
            states_of[base_phone(hmms.label(unit))].append(state)

    def ranked(groups: dict[str, list[int]]) -> dict[str, float]:
        shifts = {
            name: float(np.sqrt(max(np.average(squared[states], weights=weights[states]), 0)))
            for name, states in groups.items()
            if weights[states].sum() >= _FEWEST_FRAMES
        }
        return {name: round(shifts[name], 2) for name in sorted(shifts, key=lambda n: -shifts[n])}

    classes = {
        name: [state for phone in sorted(phones) for state in states_of[phone]]
        for name, phones in phonetic_classes(list(states_of)).items()
    }
    return ranked(states_of), ranked(classes)


def learn_rules(trainer: Trainer) -> list[Rule]:
    """Align with every variant that differs in one phone, and keep the changes that often win."""
    model = trainer.model
    tokens = trainer.shards.total(lambda shard: said_tokens(e for e, _ in shard.aligned()))
    words = words_in(tokens)
    plain = model.lexicon.with_rules(())
    listed = {w: e.pronunciations for w, e in plain.pronounce(words).items() if not e.guessed}
    neighbours = {phone: _neighbours(phone, model.hmms.phones) for phone in model.hmms.phones}
    changes = {word: _changes(variants, neighbours) for word, variants in listed.items()}
    entries = {
        word: [*listed[word], *(Pronunciation(p, _CANDIDATE_PROBABILITY) for p in made)]
        for word, made in changes.items()
        if made
    }
    open_model = replace(model, lexicon=plain.with_entries(entries))
    stride = -(-trainer.frame_count // _MOST_FRAMES)

    uses: defaultdict[Change, Counter[tuple[str, Phones]]] = defaultdict(Counter)
    chances: Counter[tuple[str, bool]] = Counter()
    for said in trainer.shards.map(lambda shard: list(_said(shard, open_model, stride))):
        for word, phones in said:
            source, change = changes.get(word, {}).get(phones, (phones, None))
            chances.update((base_phone(p), i == len(source) - 1) for i, p in enumerate(source))
            if change:
                unstressed = change._replace(said=tuple(map(base_phone, change.said)))
                uses[unstressed][word, change.said] += 1
    rules = []
    for change in sorted(uses, key=lambda change: (-uses[change].total(), change)):
        count, where = uses[change].total(), {word for word, _ in uses[change]}
        share = count / chances[change.phone, change.final]
        if count >= _FEWEST_USES and len(where) >= _FEWEST_WORDS and share >= _LEAST_SHARE:
            rules.append(_rule(change, uses[change].most_common(1)[0][0][1], share))
    return rules[:_MOST_RULES]


def _rule(change: Change, said: Phones, share: float) -> Rule:
    odds = round(min(share / max(1 - share, 1e-3), 1.0), 2)
    return Rule((change.phone,), said, right=("#",) if change.final else (), probability=odds)


def _said(shard: Shard, model: Model, stride: int) -> Iterator[tuple[str, Phones]]:
    pieces = list(enumerate(zip(shard.examples, shard.pieces(shard.features), strict=True)))
    for number, (example, features) in pieces[::stride]:
        if number in shard.alignments:
            text = model.text_graph(example.tokens)
            found = best_alignment(
                text, text.compile(model.hmms), model.scorer, features, beam=_BEAM
            )
            for owner in np.unique(found.owners[found.owners >= 0]) if found else ():
                yield text.spoken[owner].word, text.spoken[owner].phones


def _neighbours(phone: str, phones: Sequence[str]) -> list[str]:
    found: list[str] = []
    for _ in range(_NEIGHBOURS):
        taken = {base_phone(p) for p in (phone, *found)}
        if near := nearest_phone(phone, [p for p in phones if base_phone(p) not in taken]):
            found.append(near)
    return found


def _changes(
    variants: Sequence[Pronunciation], neighbours: dict[str, list[str]]
) -> dict[Phones, tuple[Phones, Change]]:
    """Of the likeliest variant: a phone becomes a near one, or is dropped, or at the end of the
    word gains a vowel."""
    if not variants or len(phones := variants[0].phones) > _LONGEST_WORD:
        return {}
    schwa, made = nearest_phone("AH0", list(neighbours)), {}
    for i, phone in enumerate(phones):
        final, options = i == len(phones) - 1, [(near,) for near in neighbours[phone]]
        sayings: list[Phones] = [*options, *[()] * (len(phones) > 1)]
        if final and schwa and manner(phone) not in ("vowel", None):
            sayings.append((phone, schwa))
        for said in sayings:
            made[*phones[:i], *said, *phones[i + 1 :]] = (
                phones,
                Change(base_phone(phone), said, final),
            )
    return {p: change for p, change in made.items() if p not in dict(variants)}
