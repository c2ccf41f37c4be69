"""How scorers are trained: initialise, then accumulate and update in turn."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Protocol, TypeVar

import numpy as np

from sonorant.acoustic.gmm import Gmm, Occupancy
from sonorant.acoustic.moments import (
    gather_moments,
    mean_and_variance,
    smoothed_mean_and_variance,
    variance_floor,
)
from sonorant.search.scorer import Scorer
from sonorant.types import Doubles, Floats, Ints

Trained = TypeVar("Trained", bound=Scorer)

_VARIANCE_PRIOR = 10.0  # frames' worth of pull towards the state's other Gaussians
_FEWEST_TO_KEEP = 5.0  # frames
_FEWEST_TO_SPLIT = 40.0
_SHARE_POWER = 0.25  # a state's Gaussians grow with this power of its frames
_NUDGE = 0.2  # standard deviations between a split Gaussian and its halves


class Estimator(Protocol[Trained]):
    """Statistics are float64 sums, so those of fixed shards add to the same on any cores."""

    def initialise(self, state_moments: Doubles) -> Trained:
        """A first scorer, from what `gather_moments` gives for each state's frames."""
        ...

    def accumulate(self, scorer: Trained, frames: Floats, states: Occupancy) -> Doubles: ...

    def update(self, scorer: Trained, statistics: Doubles) -> Trained: ...


@dataclass(frozen=True)
class GmmEstimator:
    """Maximum likelihood by expectation-maximisation, with mixtures grown by splitting."""

    def initialise(self, state_moments: Doubles) -> Gmm:
        means, variances = smoothed_mean_and_variance(state_moments)
        count = len(state_moments)
        return _gmm(np.arange(count), np.ones(count), means, np.maximum(variances, 1e-6))

    def accumulate(self, scorer: Gmm, frames: Floats, states: Occupancy) -> Doubles:
        return gather_moments(frames, scorer.share(frames, states), len(scorer.weights))

    def update(self, scorer: Gmm, statistics: Doubles, *, prune: bool = True) -> Gmm:
        """Gaussians with too few frames are dropped, or without `prune` left as they are."""
        counts, starts, states = statistics[:, 0], scorer.offsets[:-1], scorer.states
        means, variances = mean_and_variance(statistics)
        scatter, totals = variances * counts[:, None], np.add.reduceat(counts, starts)
        pooled = np.add.reduceat(scatter, starts) / np.maximum(totals, 1e-10)[:, None]
        variances = (scatter + _VARIANCE_PRIOR * pooled[states]) / (
            counts[:, None] + _VARIANCE_PRIOR
        )
        variances = np.maximum(variances, variance_floor(statistics))

        thin = counts < _FEWEST_TO_KEEP
        means[thin], variances[thin] = scorer.means[thin], scorer.variances[thin]
        starved = np.logical_and.reduceat(thin, starts)[states]  # such a state must not vanish
        weights = np.where(starved, scorer.weights, np.maximum(counts, 1))
        kept = starved | ~thin | (not prune)
        return _gmm(states[kept], weights[kept], means[kept], variances[kept])

    def grow(self, scorer: Gmm, state_counts: Doubles, total: float) -> Gmm:
        """Split the heaviest Gaussians of each state, at most once each, towards `total`."""
        shares, states = state_counts**_SHARE_POWER, scorer.states
        missing = np.rint(total * shares / shares.sum()) - np.diff(scorer.offsets)
        ranks = np.empty(len(states), np.int64)
        ranks[np.lexsort((-scorer.weights, states))] = np.arange(len(states))
        split = ranks - scorer.offsets[states] < missing[states]
        split &= scorer.weights * state_counts[states] >= _FEWEST_TO_SPLIT

        parents = np.repeat(np.arange(len(states)), 1 + split)
        means, variances = scorer.means[parents], scorer.variances[parents]
        halves = np.flatnonzero(split[parents]).reshape(-1, 2)
        signs = np.random.default_rng(len(states)).choice([-1, 1], (len(halves), means.shape[1]))
        nudges = _NUDGE * signs * np.sqrt(variances[halves[:, 0]])
        means[halves[:, 0]] += nudges
        means[halves[:, 1]] -= nudges
        return _gmm(states[parents], (scorer.weights / (1 + split))[parents], means, variances)

    def adapt(self, scorer: Gmm, statistics: Doubles, prior: float) -> Gmm:
        """Maximum a posteriori means, with the old ones worth `prior` frames each."""
        size = scorer.means.shape[1]
        means = (statistics[:, 1 : 1 + size] + prior * scorer.means) / (statistics[:, :1] + prior)
        return _gmm(scorer.states, scorer.weights, means, scorer.variances)


def fit_gmm(frames: Floats, states: Ints, count: int, *, totals: Iterable[int], rounds: int) -> Gmm:
    """For `count` states, on labelled frames. It grows to each of the `totals` of Gaussians in
    turn, and is then estimated `rounds` times."""
    estimator, occupancy = GmmEstimator(), Occupancy.of_path(states)
    moments = gather_moments(frames, occupancy, count)
    gmm = estimator.initialise(moments)
    for total in totals:
        gmm = estimator.grow(gmm, moments[:, 0], total)
        for _ in range(rounds):
            gmm = estimator.update(gmm, estimator.accumulate(gmm, frames, occupancy))
    return gmm.rounded()


def _gmm(states: np.ndarray, weights: np.ndarray, means: np.ndarray, variances: np.ndarray) -> Gmm:
    offsets = np.concatenate([[0], np.cumsum(np.bincount(states))]).astype(np.int32)
    weights = weights / np.bincount(states, weights)[states]
    return Gmm(offsets, *(array.astype(np.float32) for array in (weights, means, variances)))
