"""A mixture of diagonal Gaussians for each HMM state."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import ClassVar, NamedTuple, Self

import numpy as np

from sonorant.acoustic.precision import compact, half_rounded
from sonorant.acoustic.quick_exp import quick_exp
from sonorant.acoustic.tile import LANES, log_density
from sonorant.jit import kernel
from sonorant.search.graph import group_arcs
from sonorant.types import Floats, Ints, State

_LEAST_VARIANCE = np.finfo(np.float16).tiny
_LEAST_SHARE = 0.01  # of the best Gaussian's: a frame's smaller shares are dropped


class Occupancy(NamedTuple):
    """How much of which frame belongs to which state or Gaussian, as parallel arrays."""

    frames: Ints
    owners: Ints
    weights: Floats

    @classmethod
    def of_path(cls, owners: Ints) -> "Occupancy":
        """Each frame belongs wholly to one owner."""
        count = len(owners)
        return cls(np.arange(count, dtype=np.int32), owners, np.ones(count, np.float32))

    def select(self, which: np.ndarray | slice) -> "Occupancy":
        frames, owners, weights = self
        return Occupancy(frames[which].copy(), owners[which].copy(), weights[which].copy())


class _Packed(NamedTuple):
    offsets: Ints
    terms: Floats  # (Gaussians, size, 2): a scale and a shift for each dimension
    peaks: Floats
    largest: int


@dataclass(frozen=True, eq=False)
class Gmm:
    name: ClassVar[str] = "gmm"

    offsets: Ints  # the Gaussians of state s are offsets[s]:offsets[s + 1]
    weights: Floats
    means: Floats
    variances: Floats

    @property
    def state_count(self) -> int:
        return len(self.offsets) - 1

    @property
    def size(self) -> int:
        """The number of its parameters."""
        return self.weights.size + self.means.size + self.variances.size

    @cached_property
    def states(self) -> Ints:
        """The state of each Gaussian."""
        return np.repeat(np.arange(self.state_count, dtype=np.int32), np.diff(self.offsets))

    @cached_property
    def merged(self) -> "Gmm":
        """One Gaussian for each state, with its mixture's mean and variance: rough, but quick."""
        firsts, weights = self.offsets[:-1], self.weights[:, None]
        totals = np.add.reduceat(weights, firsts)
        means = np.add.reduceat(weights * self.means, firsts) / totals
        spreads = self.variances + np.square(self.means - means[self.states])
        variances = np.add.reduceat(weights * spreads, firsts) / totals
        parts = (np.asarray(part, np.float32) for part in (totals[:, 0], means, variances))
        return Gmm(np.arange(len(self.offsets), dtype=np.int32), *parts)

    def score(self, frames: Floats, state_ids: Ints) -> Floats:
        return _score(*self._packed, frames, state_ids)

    def share(self, frames: Floats, states: Occupancy) -> Occupancy:
        """Divide what belongs to each state among its Gaussians."""
        starts, order = group_arcs(states.owners, self.state_count)
        return Occupancy(
            *_share(*self._packed, frames, starts, states.frames[order], states.weights[order])
        )

    def rounded(self) -> Self:
        variances = np.maximum(self.variances, _LEAST_VARIANCE)
        return replace(self, means=half_rounded(self.means), variances=half_rounded(variances))

    def state(self) -> State:
        moments = {"means": compact(self.means), "variances": compact(self.variances)}
        return {"offsets": self.offsets, "weights": self.weights} | moments

    @classmethod
    def from_state(cls, state: State) -> Self:
        offsets = state["offsets"].astype(np.int32)
        weights, means, variances = (
            state[key].astype(np.float32) for key in ("weights", "means", "variances")
        )
        if not (
            offsets.ndim == 1
            and offsets[0] == 0
            and np.all(np.diff(offsets) > 0)
            and weights.shape == (offsets[-1],)
            and means.shape == variances.shape == (offsets[-1], means.shape[-1])
            and np.isfinite(means).all()
            and np.all(variances > 0)
            and np.all(weights > 0)
        ):
            raise ValueError("its Gaussians are inconsistent")
        return cls(offsets, weights, means, variances)

    @cached_property
    def _packed(self) -> _Packed:
        scales = np.sqrt(0.5 / self.variances)
        peaks = np.log(self.weights) + np.log(scales / np.float32(np.sqrt(np.pi))).sum(axis=1)
        terms = np.stack([scales, -self.means * scales], axis=2)
        return _Packed(self.offsets, terms, peaks, int(np.diff(self.offsets).max()))


@kernel
def _aligned(rows: int) -> Floats:
    """Rows of lanes that start on cache lines, which doubles the speed of loading them."""
    space = np.zeros(rows * LANES + 16, np.float32)
    skip = (-np.int64(space.ctypes.data) & 63) >> 2
    return space[skip : skip + rows * LANES].reshape(rows, LANES)


@kernel
def _mixture(
    tile: Floats, terms: Floats, peaks: Floats, first: int, count: int, work: Floats
) -> None:
    """Row 0 of `work` gets the best log density, and row 2 + g that of Gaussian g relative to
    it, no longer as a logarithm. Row 1 gets their sum."""
    for g in range(count):
        log_density(tile, terms, peaks, first + g, work, 2 + g)
    best, total = work[0], work[1]
    for t in range(LANES):
        best[t], total[t] = work[2, t], 0
    for g in range(1, count):
        row = work[2 + g]
        for t in range(LANES):
            best[t] = row[t] if row[t] > best[t] else best[t]
    for g in range(count):
        row = work[2 + g]
        for t in range(LANES):
            row[t] = share = quick_exp(row[t] - best[t])
            total[t] += share


@kernel
def _score(
    offsets: Ints, terms: Floats, peaks: Floats, largest: int, frames: Floats, state_ids: Ints
) -> Floats:
    scores = np.empty((len(state_ids), len(frames)), np.float32)
    tile, work = _aligned(terms.shape[1]), _aligned(largest + 2)
    for start in range(0, len(frames), LANES):
        width = min(LANES, len(frames) - start)
        for t in range(width):
            for d in range(len(tile)):
                tile[d, t] = frames[start + t, d]
        for k in range(len(state_ids)):
            first = offsets[state_ids[k]]
            _mixture(tile, terms, peaks, first, offsets[state_ids[k] + 1] - first, work)
            out, best, total = scores[k, start:], work[0], work[1]
            for t in range(width):
                # log(x) as 8 atanh((r - 1) / (r + 1)) with r = x ** (1 / 4), which vectorises.
                root = np.sqrt(np.sqrt(total[t]))
                u = (root - np.float32(1)) / (root + np.float32(1))
                v = u * u
                series = np.float32(8 / 3) + v * (np.float32(8 / 5) + v * np.float32(8 / 7))
                out[t] = best[t] + u * (np.float32(8) + v * series)
    return scores


@kernel
def _share(
    offsets: Ints,
    terms: Floats,
    peaks: Floats,
    largest: int,
    frames: Floats,
    starts: Ints,
    rows: Ints,
    weights: Floats,
) -> tuple[Ints, Ints, Floats]:
    room = 0  # mostly never touched, so it takes no memory
    for state in range(len(offsets) - 1):
        room += (starts[state + 1] - starts[state]) * (offsets[state + 1] - offsets[state])
    out_rows, gaussians = np.empty(room + 1, np.int32), np.empty(room + 1, np.int32)
    shares = np.empty(room + 1, np.float32)
    tile, work = _aligned(terms.shape[1]), _aligned(largest + 2)
    filled = 0
    for state in range(len(offsets) - 1):
        first, count = offsets[state], offsets[state + 1] - offsets[state]
        for start in range(starts[state], starts[state + 1], LANES):
            width = min(LANES, starts[state + 1] - start)
            for t in range(width):
                frame = frames[rows[start + t]]
                for d in range(len(tile)):
                    tile[d, t] = frame[d]
            _mixture(tile, terms, peaks, first, count, work)
            for t in range(width):
                begin, kept = filled, np.float32(0)
                for g in range(count):
                    gaussians[filled], shares[filled] = first + g, work[2 + g, t]
                    filled += work[2 + g, t] > _LEAST_SHARE  # no branch to mispredict
                for i in range(begin, filled):
                    kept += shares[i]
                for i in range(begin, filled):
                    out_rows[i] = rows[start + t]
                    shares[i] *= weights[start + t] / kept
    return out_rows[:filled], gaussians[:filled], shares[:filled]
