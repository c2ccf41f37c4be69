"""A hidden Markov tree for each HMM state (Crouse, Nowak and Baraniuk 1998).

A node stands for a few zero-mean Gaussian coefficients. Its hidden level sets their variance, and
depends on its parent's level. A frame gives each node's log mean square, which is all that the
likelihood needs. Chains and independent mixtures are forests of other shapes.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from statistics import NormalDist
from typing import NamedTuple, Self

import numpy as np

from sonorant.acoustic.gmm import Occupancy
from sonorant.acoustic.moments import smoothed_mean_and_variance
from sonorant.acoustic.precision import half_rounded
from sonorant.acoustic.quick_exp import quick_exp
from sonorant.acoustic.tile import LANES
from sonorant.jit import kernel
from sonorant.search.graph import group_arcs
from sonorant.types import Doubles, Floats, Ints, State

ROOT = -1
_MOST_CHILDREN = 3  # more could take a node's belief below what float32 holds
_LEAST_MOVE = 1e-4
_MOVE_PRIOR = 5.0  # frames' worth of pull towards the transitions of all states together
_VARIANCE_PRIOR = 2.0  # and towards a level's last variance
_FLUSH = 16  # nodes, whose probabilities are multiplied before one logarithm is taken


class _Packed(NamedTuple):
    parents: Ints
    moves: Floats
    peaks: Floats  # a node's log density is its peak, less its slope times the mean square
    slopes: Floats


@dataclass(frozen=True, eq=False)
class HiddenTrees:
    parents: Ints  # of each node: an earlier one, or ROOT
    degrees: float  # how many independent coefficients a node stands for
    variances: Floats  # (states, nodes, levels)
    moves: Floats  # (states, nodes, the parent's level, its own); a root's rows are alike

    @property
    def state_count(self) -> int:
        return len(self.variances)

    @property
    def size(self) -> int:
        levels = self.variances.shape[2]
        rows = np.where(self.parents == ROOT, 1, levels).sum()
        return int(self.variances.size + self.state_count * rows * (levels - 1))

    def score(self, frames: Floats, state_ids: Ints) -> Floats:
        return _score(*self._packed, np.exp(frames), state_ids)

    def expect(self, frames: Floats, states: Occupancy) -> Doubles:
        """Upward-downward. For each state and node, the expected count of each pair of levels,
        and in a last row each level's sum of mean squares."""
        starts, order = group_arcs(states.owners, self.state_count)
        rows, weights = states.frames[order], states.weights[order]
        return _expect(*self._packed, np.exp(frames), starts, rows, weights)

    def state(self) -> State:
        return {
            "parents": self.parents,
            "degrees": self.degrees,
            "variances": self.variances,
            "moves": self.moves.astype(np.float16),
        }

    @classmethod
    def from_state(cls, state: State) -> Self:
        parents, degrees = state["parents"].astype(np.int32), float(state["degrees"])
        variances, moves = (state[key].astype(np.float32) for key in ("variances", "moves"))
        count, nodes, levels = variances.shape
        if not (
            parents.shape == (nodes,)
            and np.all((parents >= ROOT) & (parents < np.arange(nodes)))
            and np.bincount(parents[parents != ROOT], minlength=1).max() <= _MOST_CHILDREN
            and moves.shape == (count, nodes, levels, levels)
            and moves.size
            and 0 < degrees < np.inf
            and np.all((variances > 0) & np.isfinite(variances))
            and np.all((moves >= _LEAST_MOVE / 2) & (moves <= 1))
        ):
            raise ValueError("its hidden Markov trees are inconsistent")
        return cls(parents, degrees, variances, moves)

    @cached_property
    def _packed(self) -> _Packed:
        half = np.float32(self.degrees / 2)
        peaks = -half * np.log(np.float32(2 * np.pi) * self.variances)
        return _Packed(self.parents, self.moves, peaks, half / self.variances)


@dataclass(frozen=True, eq=False)
class TreeEstimator:
    """Expectation-maximisation, with weak priors that hold states with few frames."""

    parents: Ints
    degrees: float
    levels: int

    def initialise(self, state_moments: Doubles) -> HiddenTrees:
        """The levels start at quantiles of each node's energy, and tend to persist."""
        means, spreads = smoothed_mean_and_variance(state_moments)
        steps = np.array(
            [NormalDist().inv_cdf((i + 0.5) / self.levels) for i in range(self.levels)]
        )
        variances = np.exp(means[..., None] + np.sqrt(spreads)[..., None] * steps)
        persistence = np.exp(-np.abs(np.subtract.outer(steps, steps)))
        moves = self._moves(np.tile(persistence, (*means.shape, 1, 1)))
        return HiddenTrees(self.parents, self.degrees, variances.astype(np.float32), moves)

    def accumulate(self, scorer: HiddenTrees, frames: Floats, states: Occupancy) -> Doubles:
        return scorer.expect(frames, states)

    def update(self, scorer: HiddenTrees, statistics: Doubles) -> HiddenTrees:
        pairs, squares = statistics[:, :, :-1], statistics[:, :, -1]
        counts = pairs.sum(axis=2) + _VARIANCE_PRIOR
        variances = (squares + _VARIANCE_PRIOR * scorer.variances) / counts
        moves = self._moves(pairs + _MOVE_PRIOR * self._moves(pairs.sum(axis=0, keepdims=True) + 1))
        return replace(scorer, variances=variances.astype(np.float32), moves=moves)

    def _moves(self, pairs: Doubles) -> Floats:
        is_root = (self.parents == ROOT)[:, None, None]
        pairs = np.where(is_root, pairs.sum(axis=2, keepdims=True), pairs)
        moves = np.maximum(pairs / pairs.sum(axis=3, keepdims=True), _LEAST_MOVE)
        return half_rounded(moves)  # as they are stored


@kernel
def _upward(
    parents: Ints,
    moves: Floats,
    peaks: Floats,
    slopes: Floats,
    tile: Floats,
    beliefs: Floats,
    messages: Floats,
) -> Doubles:
    """The log-likelihoods of a (nodes, LANES) tile of frames under one state's tree.

    A node's `beliefs` become the likelihood of its subtree at each of its levels, scaled to sum
    to one. Its `messages` become the same at each of its parent's levels.
    """
    nodes, levels = peaks.shape
    logs, product = np.zeros(LANES), np.ones(LANES)
    best, total = np.empty(LANES, np.float32), np.empty(LANES, np.float32)
    beliefs.fill(1)
    for n in range(nodes - 1, -1, -1):
        squares, parent = tile[n], parents[n]
        for t in range(LANES):
            best[t], total[t] = -np.inf, 0
        for j in range(levels):
            peak, slope = peaks[n, j], slopes[n, j]
            for t in range(LANES):
                density = peak - slope * squares[t]
                best[t] = density if density > best[t] else best[t]
        for j in range(levels):
            peak, slope, belief = peaks[n, j], slopes[n, j], beliefs[n, j]
            for t in range(LANES):
                belief[t] *= quick_exp(peak - slope * squares[t] - best[t])
                total[t] += belief[t]
        for t in range(LANES):
            logs[t] += best[t]
            product[t] *= total[t]
            total[t] = np.float32(1) / total[t]
        for j in range(levels):
            belief = beliefs[n, j]
            for t in range(LANES):
                belief[t] *= total[t]
        for i in range(1 if parent == ROOT else levels):
            message = messages[n, i]
            for t in range(LANES):
                message[t] = 0
            for j in range(levels):
                move, belief = moves[n, i, j], beliefs[n, j]
                for t in range(LANES):
                    message[t] += move * belief[t]
            if parent == ROOT:
                for t in range(LANES):
                    product[t] *= message[t]
            else:
                belief = beliefs[parent, i]
                for t in range(LANES):
                    belief[t] *= message[t]
        if n % _FLUSH == 0:
            for t in range(LANES):
                logs[t] += np.log(product[t])
                product[t] = 1
    return logs


@kernel
def _score(
    parents: Ints, moves: Floats, peaks: Floats, slopes: Floats, frames: Floats, state_ids: Ints
) -> Floats:
    _, nodes, levels = peaks.shape
    scores = np.empty((len(state_ids), len(frames)), np.float32)
    tile, work = (
        np.ones((nodes, LANES), np.float32),
        np.empty((2, nodes, levels, LANES), np.float32),
    )
    for start in range(0, len(frames), LANES):
        width = min(LANES, len(frames) - start)
        for t in range(width):
            for n in range(nodes):
                tile[n, t] = frames[start + t, n]
        for k in range(len(state_ids)):
            s = state_ids[k]
            logs = _upward(parents, moves[s], peaks[s], slopes[s], tile, work[0], work[1])
            for t in range(width):
                scores[k, start + t] = logs[t]
    return scores


@kernel
def _expect(
    parents: Ints,
    moves: Floats,
    peaks: Floats,
    slopes: Floats,
    frames: Floats,
    starts: Ints,
    rows: Ints,
    weights: Floats,
) -> Doubles:
    count, nodes, levels = peaks.shape
    sums = np.zeros((count, nodes, levels + 1, levels))
    tile, work = (
        np.ones((nodes, LANES), np.float32),
        np.empty((2, nodes, levels, LANES), np.float32),
    )
    beliefs, messages, shares = work[0], work[1], np.empty(LANES, np.float32)
    for s in range(count):
        for start in range(starts[s], starts[s + 1], LANES):
            shares.fill(0)
            for t in range(min(LANES, starts[s + 1] - start)):
                shares[t] = weights[start + t]
                for n in range(nodes):
                    tile[n, t] = frames[rows[start + t], n]
            _upward(parents, moves[s], peaks[s], slopes[s], tile, beliefs, messages)
            _downward(parents, moves[s], tile, shares, beliefs, messages, sums[s])
    return sums


@kernel
def _downward(
    parents: Ints,
    moves: Floats,
    tile: Floats,
    shares: Floats,
    beliefs: Floats,
    messages: Floats,
    sums: Doubles,
) -> None:
    """Turn the beliefs into posteriors, from the roots down, and add up the statistics."""
    nodes, levels, _ = moves.shape
    posterior = np.empty(LANES, np.float32)
    for n in range(nodes):
        squares, parent = tile[n], parents[n]
        above = 1 if parent == ROOT else levels
        for i in range(above):
            message, known = messages[n, i], shares if parent == ROOT else beliefs[parent, i]
            for t in range(LANES):
                message[t] = known[t] / message[t]
        for j in range(levels):
            belief = beliefs[n, j]
            posterior.fill(0)
            for i in range(above):
                move, message, total = moves[n, i, j], messages[n, i], np.float32(0)
                for t in range(LANES):
                    pair = move * message[t] * belief[t]
                    posterior[t] += pair
                    total += pair
                sums[n, i, j] += total
            total = np.float32(0)
            for t in range(LANES):
                belief[t] = posterior[t]
                total += posterior[t] * squares[t]
            sums[n, levels, j] += total
