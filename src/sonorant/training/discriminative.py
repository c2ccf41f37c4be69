"""Boosted maximum mutual information (Povey and others 2008).

The training speech is recognised once with a unigram, and each link of its lattices is aligned.
Every round then moves the Gaussians towards the transcripts' states and away from the lattices',
with wrong paths made likelier than they are. No Gaussian is added or dropped, so the first-pass
scorer still matches.
"""

from dataclasses import replace
from functools import partial
from itertools import chain
from typing import NamedTuple

import numpy as np

from sonorant.acoustic.gmm import Gmm, Occupancy
from sonorant.acoustic.moments import gather_moments
from sonorant.jit import kernel
from sonorant.model.alignment import Alignment
from sonorant.model.hmms import FIRST_PHONE, PAUSE, Hmms
from sonorant.model.model import Model
from sonorant.model.recogniser import Recogniser, Settings
from sonorant.model.unit_graph import word_places
from sonorant.ngram.kneser_ney import estimate
from sonorant.search.graph import SILENT, group_arcs
from sonorant.search.lattice import Lattice
from sonorant.training.recipe import Plan, Stage
from sonorant.training.shard import Shard
from sonorant.training.trainer import Trainer
from sonorant.types import Array, Doubles, Floats, Ints

_SEARCH = Settings(language_weight=15.0, beam=220.0, most_alive=800, lattice_beam=200.0)
_DEEPEST = 40  # links over the average frame of a lattice, past which it is pruned
_ROUNDS = 8
_BOOST = 0.1  # added to a path's log-probability for each frame in a wrong phone
_DAMPING = 2.0  # the frames that a Gaussian's old values count for, for each competing frame
_SMOOTHING = 100.0  # and besides those
_LEAST_WEIGHT = 1e-3
_BYTES_A_CELL = 24  # roughly


class _Rivals(NamedTuple):
    """One utterance's lattice, as cells: the distinct pairs of a frame and a state."""

    lattice: Lattice  # with its weights boosted
    frames: Ints  # of each cell
    states: Ints
    cells: Ints  # of each frame of each link in turn
    right: Ints  # the cell of the transcript's state in each frame, or -1 if no link has it

    def lead(self, gains: Floats) -> Doubles:
        """How much more the transcript occupies each cell than the lattice does, now that the
        cells' scores have risen by `gains`."""
        lattice, lengths = self.lattice, self.lattice.lengths
        weights = lattice.weights + _link_sums(gains[self.cells], lengths)
        posteriors = lattice.posteriors(1 / lattice.language_weight, weights)
        leads = -np.bincount(self.cells, posteriors.repeat(lengths), len(self.frames))
        leads[self.right[self.right >= 0]] += 1
        # Where the lattice lacks the transcript's state, either may be at fault.
        return np.where(self.right[self.frames] >= 0, leads, 0.0)


class Contest:
    """A shard's transcripts against its lattices: the map steps."""

    def __init__(self, shard: Shard, model: Model, recogniser: Recogniser) -> None:
        self._rivals = []
        rows, states = [np.empty(0, np.int32)], [np.empty(0, np.int32)]
        for number, alignment in shard.alignments.items():
            own = shard.rows[number]
            self._rivals.append(_rivals(model, recogniser, shard.features[own], alignment))
            rows.append(self._rivals[-1].frames + own.start)
            states.append(self._rivals[-1].states)
        self._rows, self._states = np.concatenate(rows), np.concatenate(states)
        self._first_scores = self._scores(model.scorer, shard.features)
        self._pause = _pause_state(model.hmms)

    @property
    def nbytes(self) -> int:
        return _BYTES_A_CELL * len(self._rows) + sum(r.cells.nbytes for r in self._rivals)

    def statistics(self, scorer: Gmm, features: Floats) -> Doubles:
        """The moments of what speaks for each Gaussian, and of what speaks against it."""
        gains, first, parts = self._scores(scorer, features) - self._first_scores, 0, [np.empty(0)]
        for rivals in self._rivals:
            parts.append(rivals.lead(gains[first : first + len(rivals.frames)]))
            first += len(rivals.frames)
        leads = np.concatenate(parts).astype(np.float32) * (self._states != self._pause)
        sides = (
            Occupancy(self._rows, self._states, side).select(side > _LEAST_WEIGHT)
            for side in (leads, -leads)
        )
        shares = (scorer.share(features, side) for side in sides)
        return np.array([gather_moments(features, s, len(scorer.weights)) for s in shares])

    def _scores(self, scorer: Gmm, features: Floats) -> Floats:
        offsets, order = group_arcs(self._states, scorer.state_count)
        scores = np.empty(len(order), np.float32)
        for state in np.flatnonzero(np.diff(offsets)).astype(np.int32):
            cells = order[offsets[state] : offsets[state + 1]]
            scores[cells] = scorer.score(features[self._rows[cells]], state.reshape(1))[0]
        return scores


def extended_baum_welch(scorer: Gmm, statistics: Doubles) -> Gmm:
    """New means and variances: the reduce step."""
    (favouring, opposing), size = statistics, scorer.means.shape[1]
    net, means, variances = favouring - opposing, scorer.means.astype(float), scorer.variances
    counts = net[:, :1]
    # Moments about the old means, in old standard deviations:
    first = (net[:, 1 : 1 + size] - counts * means) / np.sqrt(variances)
    second = (net[:, 1 + size :] - 2 * means * net[:, 1 : 1 + size] + counts * means**2) / variances
    # A variance stays positive if the old values count for more than the larger root of a square.
    least = (np.sqrt((second - counts) ** 2 + 4 * first**2) - second - counts) / 2
    old = np.maximum(2 * least.max(axis=1), _DAMPING * opposing[:, 0])[:, None] + _SMOOTHING
    shift = first / (counts + old)
    growth = (second + old) / (counts + old) - shift**2
    return replace(
        scorer,
        means=(means + shift * np.sqrt(variances)).astype(np.float32),
        variances=(variances * growth).astype(np.float32),
    )


def _discriminate(trainer: Trainer, plan: Plan) -> None:
    trainer.align(transitions=False)
    model = trainer.model
    sentences = chain.from_iterable(trainer.shards.map(_sentences))
    recogniser = trainer.workers.hold(partial(Recogniser, model, estimate(sentences, 1), _SEARCH))
    trainer.shards.change(lambda s: setattr(s, "notes", Contest(s, model, recogniser.value)))

    def statistics(scorer: Gmm, shard: Shard) -> Doubles:
        contest: Contest = shard.notes
        return contest.statistics(scorer, shard.features)

    scorer = model.scorer
    for _ in range(_ROUNDS):
        scorer = extended_baum_welch(scorer, trainer.shards.total(partial(statistics, scorer)))
    trainer.model = replace(model, scorer=scorer)


def _sentences(shard: Shard) -> list[list[str]]:
    return [[w for t in e.tokens if t.readings for w in t.readings[0]] for e in shard.examples]


def _rivals(model: Model, recogniser: Recogniser, features: Floats, said: Alignment) -> _Rivals:
    hmms, count = model.hmms, model.scorer.state_count
    scores = model.scorer.score(features, np.arange(count, dtype=np.int32))
    decoder = recogniser.decoder(lattice=True)
    decoder.advance_scored(scores)
    lattice, beam = decoder.lattice(), _SEARCH.lattice_beam
    while beam > 1 and lattice.lengths.sum() > _DEEPEST * len(features):
        lattice = lattice.pruned(beam := 0.8 * beam)
    states, units, bounds = _link_states(lattice, recogniser, hmms)
    places, frames = _align_links(scores, lattice.starts, lattice.ends, states, bounds)

    bases = hmms.tree.roots[:, 0]  # stress and tone variants share a tree
    wrong = bases[units[places]] != bases[said.per_frame(said.units)][frames]
    errors = _link_sums(wrong & (units[places] != PAUSE), lattice.lengths)
    keys, cells = np.unique(frames * count + states[places], return_inverse=True)
    truth = np.arange(len(features)) * count
    truth += np.where(said.per_frame(said.units) == PAUSE, _pause_state(hmms), said.states)
    right = np.searchsorted(keys, truth).clip(max=len(keys) - 1)
    columns = keys // count, keys % count, cells, np.where(keys[right] == truth, right, -1)
    lattice = lattice._replace(
        acoustic=lattice.acoustic + _BOOST * lattice.language_weight * errors
    )
    return _Rivals(lattice, *(column.astype(np.int32) for column in columns))


def _pause_state(hmms: Hmms) -> int:
    """It stands for all of the pause's states, which are left as they are."""
    return int(hmms.tree.nodes[hmms.tree.roots[PAUSE, 0], 1])


def _link_states(lattice: Lattice, recogniser: Recogniser, hmms: Hmms) -> tuple[Ints, Ints, Array]:
    """The states of all links end to end, the unit of each, and the links' bounds among them."""
    spellings = recogniser.spellings
    spelled = [spellings[label].units if label >= 0 else (PAUSE,) for label in lattice.labels]
    units = np.fromiter(chain.from_iterable(spelled), np.int32)
    ends = np.cumsum([len(link) for link in spelled])
    starts = np.append(0, ends[:-1])
    # All links into a node end with the same phone, and all links out of it begin with the same.
    before, after = np.full((2, len(lattice.frames)), PAUSE)
    before[lattice.targets], after[lattice.sources] = units[ends - 1], units[starts]
    sites = hmms.sites(units, word_places(ends - starts))
    contexts = np.column_stack([np.roll(units, 1), units, np.roll(units, -1), sites])
    contexts[starts, 0], contexts[ends - 1, 2] = before[lattice.sources], after[lattice.targets]
    states = hmms.tied_states(contexts)
    states[units < FIRST_PHONE, 1:] = SILENT
    sizes = (states != SILENT).sum(axis=1)
    return states[states != SILENT], units.repeat(sizes), np.append(0, sizes.cumsum()[ends - 1])


def _link_sums(values: Array, lengths: Ints) -> Doubles:
    totals: Doubles = np.append(0.0, values.cumsum(dtype=np.float64))[
        np.append(0, lengths.cumsum())
    ]
    return np.diff(totals)


@kernel
def _align_links(
    scores: Floats, starts: Ints, ends: Ints, states: Ints, bounds: Array
) -> tuple[Array, Array]:
    """For each frame of each link in turn: its best place in `states`, and the frame."""
    places = np.empty((ends - starts).sum(), np.int64)
    frames, done = np.empty(len(places), np.int64), 0
    for link in range(len(starts)):
        start, length, first = starts[link], ends[link] - starts[link], bounds[link]
        size = min(bounds[link + 1] - first, length)
        best = np.full((size + 1, length + 1), -np.inf, np.float32)
        best[0, 0] = 0
        for s in range(size):
            row = scores[states[first + s], start:]
            for t in range(s, length - size + s + 1):
                best[s + 1, t + 1] = max(best[s, t], best[s + 1, t]) + row[t]
        s = size - 1
        for t in range(length - 1, -1, -1):
            places[done + t], frames[done + t] = first + s, start + t
            s -= best[s, t] > best[s + 1, t]
        done += length
    return places, frames


DISCRIMINATIVE = Stage("Training discriminatively", _discriminate, _ROUNDS + 3)
