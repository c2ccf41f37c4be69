"""A fixed part of the training data, and the map steps that run on it.

Each step returns sums that add over shards. A speaker group lies within one shard, so its
transform never leaves it.
"""

from collections.abc import Iterator
from functools import cached_property
from itertools import accumulate, islice, pairwise
from sys import getsizeof
from typing import Any, Generic, NamedTuple, Self, TypeVar

import numpy as np

from sonorant.acoustic.gmm import Occupancy
from sonorant.acoustic.moments import gather_moments
from sonorant.acoustic.transforms import mllt_statistics, transformed
from sonorant.features.context import project
from sonorant.model.alignment import Alignment, best_alignment, joined
from sonorant.model.hmms import FIRST_PHONE, Hmms
from sonorant.model.model import Model
from sonorant.model.text_graph import TextGraph
from sonorant.model.unit_graph import path_contexts
from sonorant.search.trellis import forward_backward
from sonorant.training.training_set import Example
from sonorant.training.tying import context_keys
from sonorant.types import Array, Doubles, Floats, Ints
from sonorant.workers.store import Kept, Store

Value = TypeVar("Value")

_BEAMS = 200.0, 1500.0
_NOISE_STRIDE = 8  # the spoken-noise state learns from every so many frames of speech
_LEAST_POSTERIOR = 0.005
# An utterance is left out while its text fits this much worse, a frame, than speech in general.
WORST_FIT = -3.0
_FIT_STRIDE, _FIT_FRAMES = 4, 20
_BYTES_A_FRAME = 16  # roughly, of what is not one array


class Choice(NamedTuple):
    """The examples of a speaker group that a stage uses."""

    place: int  # of the group in its batch
    numbers: list[int]
    lengths: list[int]
    fits: list[bool]
    transform: Floats | None


Member = tuple[Kept[list[Example]], Choice]


class _Stored(Generic[Value]):
    """A part of a shard, which may lie on disk between the steps that use it."""

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    def __get__(self, shard: "Shard", owner: type) -> Value:
        if self._name not in shard.loaded:
            shard.loaded[self._name] = shard.kept[self._name].load()
        value: Value = shard.loaded[self._name]
        return value

    def __set__(self, shard: "Shard", value: Value) -> None:
        size = getattr(
            value, "nbytes", _BYTES_A_FRAME * shard.frame_count * bool(value is not None)
        )
        shard.kept[self._name], shard.loaded[self._name] = shard.store.keep(value, size), value


class Shard:
    features = _Stored[Floats]()
    texts = _Stored[list[TextGraph] | None]()  # from `align` until the pronunciations change
    alignments = _Stored[dict[int, Alignment]]()  # by the example's number; a misfit has none
    occupancy = _Stored[Occupancy]()
    speech = _Stored[Occupancy]()
    observed = _Stored[Floats]()  # the frames as a further scorer sees them
    notes = _Stored[Any]()  # whatever else a method keeps between its steps

    def __init__(self, members: list[Member], first: int, store: Store) -> None:
        """`first` is the number of the stage's examples that come before this shard's."""
        self._members, self.first, self.store = members, first, store
        self.kept: dict[str, Kept[Any]] = {}
        self.loaded: dict[str, Any] = {}
        self.transforms = [choice.transform for _, choice in members]
        self.fits = [fits for _, choice in members for fits in choice.fits]
        self.lengths = [length for _, choice in members for length in choice.lengths]
        self.rows = [slice(*ends) for ends in pairwise(accumulate(self.lengths, initial=0))]
        self.frame_count = sum(self.lengths)
        self.texts = None

    def __copy__(self) -> Self:
        """It shares every part, and has loaded none."""
        new = object.__new__(type(self))
        vars(new).update(vars(self), kept=dict(self.kept), loaded={})
        vars(new).pop("groups", None)
        return new

    def __sizeof__(self) -> int:
        return sum(map(getsizeof, [*self.kept.values(), *(kept for kept, _ in self._members)]))

    @cached_property
    def groups(self) -> list[list[Example]]:
        return [[*map(kept.load().__getitem__, choice.numbers)] for kept, choice in self._members]

    @property
    def examples(self) -> list[Example]:
        return [example for examples in self.groups for example in examples]

    def pieces(self, frames: Floats) -> list[Floats]:
        """Each example's rows."""
        return [frames[rows] for rows in self.rows]

    def aligned(self) -> Iterator[tuple[Example, Alignment]]:
        examples = self.examples
        return ((examples[number], found) for number, found in self.alignments.items())

    def speakers(self) -> list[tuple[Floats | None, list[bool]]]:
        """Each group's transform, and whether each of its examples fits its text."""
        fits = iter(self.fits)
        own = (list(islice(fits, len(choice.numbers))) for _, choice in self._members)
        return list(zip(self.transforms, own, strict=True))

    def graphs(self, model: Model) -> list[TextGraph]:
        if self.texts is None:
            self.texts = [model.text_graph(example.tokens) for example in self.examples]
        return self.texts

    def compute_features(self, model: Model) -> None:
        self.features = self.projected(model, adapted=True)

    def projected(self, model: Model, *, adapted: bool) -> Floats:
        features = np.empty((self.frame_count, model.projection.shape[1]), np.float32)
        rows = iter(self.rows)
        for examples, transform in zip(self.groups, self.transforms, strict=True):
            for example in examples:
                frames = project(example.frames, model.projection)
                if adapted and transform is not None:
                    frames = transformed(frames, transform)
                features[next(rows)] = frames
        return features

    def align(self, model: Model, worst_fit: float) -> Doubles:
        """Viterbi. Returns each state's frames, and how many of them it stayed after."""
        pairs = zip(self.graphs(model), self.pieces(self.features), strict=True)
        found = [_aligned(model, text, features) for text, features in pairs]
        self.fits = [fit > worst_fit for _, fit in found]
        doubted = 2 * sum(self.fits) < len(found)  # then the model may be at fault
        return self._use(
            model, {n: one for n, (one, _) in enumerate(found) if self.fits[n] or doubted}
        )

    def _use(self, model: Model, alignments: dict[int, Alignment]) -> Doubles:
        self.alignments = alignments
        states = np.full(self.frame_count + 1, -1, np.int32)
        spoken = np.zeros(self.frame_count, np.bool_)
        for number, alignment in alignments.items():
            states[self.rows[number]] = alignment.states
            spoken[self.rows[number]] = alignment.in_phone()
        everything, stays = Occupancy.of_path(states[:-1]), states[:-1] == states[1:]
        aligned = everything.owners >= 0
        self.speech = everything.select(spoken)
        return self._occupy(model, everything.select(aligned), stays[aligned], self.speech)

    def expect(self, model: Model, scale: float, beam: float) -> Doubles:
        """Forward-backward, with all scores scaled. Returns what `align` does."""
        parts, stays = [], []
        for text, features in zip(self.graphs(model), self.pieces(self.features), strict=True):
            graph = text.compile(model.hmms)
            graph = graph._replace(weights=graph.weights * np.float32(scale))
            found = forward_backward(graph, model.scorer, features, beam=beam, scale=scale)
            assert found
            kept = found.weights > _LEAST_POSTERIOR
            parts.append(
                Occupancy(found.frames, graph.states[found.nodes], found.weights).select(kept)
            )
            stays.append(found.stays[kept])
        no_speech = Occupancy.of_path(np.empty(0, np.int32))
        return self._occupy(model, joined(parts, self.lengths), np.concatenate(stays), no_speech)

    def context_moments(self, hmms: Hmms) -> tuple[Array, Doubles]:
        """The keys of the contexts that occur, and the moments of each."""
        keys, rows = self._contexts(hmms)
        distinct, owners = np.unique(keys, return_inverse=True)
        occupancy = Occupancy(rows, owners.astype(np.int32), np.ones(len(rows), np.float32))
        return distinct, gather_moments(self.features, occupancy, len(distinct))

    def retie(self, model: Model) -> Doubles:
        """Keep the alignments, and give their frames the states of new trees."""
        new = {}
        for number, old in self.alignments.items():
            table = old.per_frame(model.hmms.tied_states(_around(old, model.hmms)))
            new[number] = old._replace(states=table[np.arange(len(table)), old.positions])
        return self._use(model, new)

    def choose_lanes(self, model: Model) -> Doubles:
        """Share the phones of the first lane among all, from the quickest to the slowest."""
        hmms, tempos, new = model.hmms, {}, {}
        for number, found in self.alignments.items():
            states = hmms.tied_states(_around(found, hmms))
            usual = ((states >= 0) / (1 - hmms.stays[states])).sum(axis=1)
            tempos[number] = np.diff(found.bounds) / usual
        said = [tempos[n][found.units >= FIRST_PHONE] for n, found in self.alignments.items()]
        edges = np.quantile(np.concatenate([[1.0], *said]), np.arange(1, hmms.lanes) / hmms.lanes)
        for number, old in self.alignments.items():
            lanes = old.per_frame(np.digitize(tempos[number], edges))
            new[number] = old._replace(states=hmms.twins[lanes, old.states])
        return self._use(model, new)

    def mllt_statistics(self, model: Model, stride: int) -> tuple[float, Doubles]:
        gaussians = model.scorer.share(self.features, self.speech.select(slice(None, None, stride)))
        count = float(gaussians.weights.sum(dtype=np.float64))
        return count, mllt_statistics(model.scorer, self.features, gaussians)

    def adapt_speakers(self, model: Model) -> None:
        """Estimate each group's transform anew, and apply it."""
        features, transforms, first = np.empty_like(self.features), [], 0
        for examples in self.groups:
            plain = np.concatenate([project(e.frames, model.projection) for e in examples])
            end = first + len(plain)
            speech = self.speech.select(slice(*np.searchsorted(self.speech.frames, [first, end])))
            speech, old = speech._replace(frames=speech.frames - first), self.features[first:end]
            transforms.append(transform := model.speaker_transform(plain, speech, old))
            features[first:end] = old if transform is None else transformed(plain, transform)
            first = end
        self.features, self.transforms = features, transforms

    def _contexts(self, hmms: Hmms) -> tuple[Array, Ints]:
        """The key of the context and position of each aligned frame, and the frames' rows."""
        contexts, rows = [np.empty((0, 5), np.int32)], [np.empty(0, np.int32)]
        for number, found in self.alignments.items():
            around = found.per_frame(_around(found, hmms))
            contexts.append(np.column_stack([around, found.positions]))
            rows.append(np.arange(len(around), dtype=np.int32) + self.rows[number].start)
        return context_keys(np.concatenate(contexts)), np.concatenate(rows)

    def _occupy(
        self, model: Model, occupancy: Occupancy, stays: Array, speech: Occupancy
    ) -> Doubles:
        count = len(model.hmms.stays)
        moves = [np.bincount(occupancy.owners, w, count) for w in (occupancy.weights, stays)]
        noise = speech.select(slice(None, None, _NOISE_STRIDE))
        noise.owners[:] = model.hmms.noise_state
        moves[0][model.hmms.noise_state] += len(noise.frames)
        self.occupancy = Occupancy._make(map(np.concatenate, zip(occupancy, noise, strict=True)))
        return np.array(moves)


def _aligned(model: Model, text: TextGraph, features: Floats) -> tuple[Alignment, float]:
    """And how well the text fits: 0 if it is too short to tell."""
    graph, noise = text.compile(model.hmms), np.array([model.hmms.noise_state], np.int32)
    for beam in _BEAMS:
        found = best_alignment(text, graph, model.scorer, features, beam=beam)
        assert found  # examples too short for their text never reach training
        said = np.flatnonzero(found.in_phone())[::_FIT_STRIDE]
        evidence = found.scores[said] - model.scorer.score(features[said], noise)[0]
        if len(said) < _FIT_FRAMES or evidence[-_FIT_FRAMES:].mean() > WORST_FIT:
            break  # a beam that lost its way leaves the end of the text crammed
    assert found
    return found, 0.0 if len(said) < _FIT_FRAMES else float(evidence.mean())


def _around(found: Alignment, hmms: Hmms) -> Ints:
    return path_contexts(found.units, hmms.sites(found.units, found.places))
