"""Discrete HMMs: a frame becomes codes, and each state has a probability for each code.

The features are cut into streams, each with its own codebook, and taken as independent given the
state. One codebook for them all needs more codewords than a corpus can train.
"""

from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

import numpy as np

from sonorant.acoustic.acoustic_model import Observed
from sonorant.acoustic.gmm import Occupancy
from sonorant.acoustic.precision import half_rounded
from sonorant.acoustic.scaling import Scaling
from sonorant.dsp.codebook import nearest
from sonorant.types import Doubles, Floats, Ints, State

_LEAST_RATIO = 1e-3  # so that one stream cannot rule a state out
_SMOOTHING = 100.0  # frames' worth of pull towards a state's counts spread over near codewords
_REACH = 0.7  # of that spreading, in squared distances between neighbouring codewords


def streams_of(features: Floats, width: int) -> Floats:
    """(streams, frames, width). Zeros fill the last stream."""
    padded = np.pad(features, ((0, 0), (0, -features.shape[1] % width)))
    return padded.reshape(len(features), padded.shape[1] // width, width).transpose(1, 0, 2)


@dataclass(frozen=True, eq=False)
class Codebooks:
    spreads: Floats  # of each feature within a state: the unit of distance
    codewords: Floats  # (streams, codes, width)

    def __call__(self, features: Floats) -> Floats:
        """Each frame's code in each stream. Codes are numbered on through the streams."""
        streams, size, width = self.codewords.shape
        codes = np.empty((len(features), streams), np.float32)
        for stream, vectors in enumerate(streams_of(features / self.spreads, width)):
            codes[:, stream] = stream * size + nearest(vectors, self.codewords[stream])[0]
        return codes


@dataclass(frozen=True, eq=False)
class DiscreteModel:
    name: ClassVar[str] = "codebook"
    outside_cost: ClassVar[float] = 7.0  # codes fit a lone short word little better than noise

    codebooks: Codebooks
    log_ratios: Floats  # (streams, codes, states): P(code | state) over P(code)
    scaling: Scaling

    @property
    def state_count(self) -> int:
        return int(self.log_ratios.shape[2])

    @property
    def size(self) -> int:
        return self.codebooks.codewords.size + self.log_ratios.size

    def observe(self, piece: Observed) -> Floats:
        return self.codebooks(piece.features)

    def score(self, frames: Floats, state_ids: Ints) -> Floats:
        table, codes = self.log_ratios.reshape(-1, self.state_count), frames.T.astype(np.intp)
        if 8 * len(state_ids) < self.state_count:
            return self.scaling(table[codes[..., None], state_ids].sum(axis=0).T, state_ids)
        totals = table[codes[0]]  # for many states, whole rows are quicker
        for stream in codes[1:]:
            totals += table[stream]
        return self.scaling(totals.T[state_ids], state_ids)

    def state(self) -> State:
        return {
            "spreads": self.codebooks.spreads,
            "codewords": self.codebooks.codewords,
            "log_ratios": self.log_ratios.astype(np.float16),
            "scaling": self.scaling._asdict(),
        }

    @classmethod
    def from_state(cls, state: State, *more: Any) -> Self:
        """`more` are the further fields of a subclass."""
        spreads, codewords, log_ratios = (
            state[key].astype(np.float32) for key in ("spreads", "codewords", "log_ratios")
        )
        streams, size, width = codewords.shape
        if not (
            log_ratios.size
            and log_ratios.shape[:-1] == (streams, size)
            and spreads.ndim == 1
            and streams == -(-len(spreads) // width)
            and np.all(spreads > 0)
            and np.isfinite(codewords).all()
            and np.isfinite(log_ratios).all()
        ):
            raise ValueError("its codebooks are inconsistent")
        scaling = Scaling.from_state(state["scaling"])
        return cls(Codebooks(spreads, codewords), log_ratios, scaling, *more)


@dataclass(frozen=True, eq=False)
class DiscreteEstimator:
    """Counts each state's codes. A state with few frames lends counts to nearby codewords."""

    codebooks: Codebooks

    def initialise(self, state_moments: Doubles) -> DiscreteModel:
        """A code is as likely in one state as in another."""
        flat = np.zeros((*self.codebooks.codewords.shape[:2], len(state_moments)), np.float32)
        return DiscreteModel(self.codebooks, flat, Scaling())

    def accumulate(self, scorer: DiscreteModel, frames: Floats, states: Occupancy) -> Doubles:
        cells = frames[states.frames].astype(np.intp) * scorer.state_count + states.owners[:, None]
        weights = states.weights.repeat(cells.shape[1])
        counts = np.bincount(cells.ravel(), weights, scorer.log_ratios.size)
        return np.asarray(counts, np.float64).reshape(scorer.log_ratios.shape)

    def update(self, scorer: DiscreteModel, statistics: Doubles) -> DiscreteModel:
        ratios = np.stack(list(map(_ratios, self.codebooks.codewords, statistics)))
        logs = half_rounded(np.log(ratios + _LEAST_RATIO))  # as they are stored
        return replace(scorer, log_ratios=logs)


def _ratios(codewords: Floats, counts: Doubles) -> Doubles:
    """P(code | state) over P(code), from one stream's (codes, states) counts."""
    overall = counts.sum(axis=1, keepdims=True) + 1
    overall /= overall.sum()
    counts = counts + overall  # a state without frames is then like any sound
    squares = np.square(codewords, dtype=np.float64).sum(axis=1)
    distances = squares + squares[:, None] - 2 * codewords.astype(np.float64) @ codewords.T
    spacing = np.median(np.partition(distances, 1)[:, 1]) + 1e-6
    lent = overall * np.exp(-distances / (_REACH * spacing))
    spread, totals = lent / lent.sum(axis=0) @ counts, counts.sum(axis=0)
    ratios: Doubles = (counts + _SMOOTHING * spread / totals) / (totals + _SMOOTHING) / overall
    return ratios
