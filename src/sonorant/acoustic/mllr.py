"""Move Gaussians' means by affine transforms that similar ones share (Leggetter and Woodland
1995), so that those which the adaptation data lacks move too.

The regression classes form a binary tree. Each class with enough frames corrects what its parent
did, as in structural MAP (Siohan, Myrvoll and Lee 2002).
"""

from dataclasses import replace

import numpy as np

from sonorant.acoustic.gmm import Gmm
from sonorant.types import Array, Doubles

_PRIOR = 600.0  # frames, spread over a class's Gaussians, that say "stay where you are"
_FEWEST_FRAMES = 1500.0  # for a class below the root
_FEWEST_GAUSSIANS = 16
_DEEPEST = 6
_SPLIT_ROUNDS = 5
_BATCH = 64  # Gaussians, whose products stay in the cache


def mllr(gmm: Gmm, moments: Doubles) -> Gmm:
    """`moments` has a row for each Gaussian."""
    size = gmm.means.shape[1]
    counts, sums, means = moments[:, 0], moments[:, 1 : 1 + size], gmm.means.astype(np.float64)
    classes = [(np.arange(len(means)), 0)]
    for members, depth in classes:
        excess = sums[members] - counts[members, None] * means[members]
        means[members] += _correction(gmm, members, counts[members], excess)
        if depth < _DEEPEST:
            classes += [
                (half, depth + 1)
                for half in _halves(gmm, members)
                if len(half) >= _FEWEST_GAUSSIANS and counts[half].sum() >= _FEWEST_FRAMES
            ]
    return replace(gmm, means=means.astype(np.float32))


def _correction(gmm: Gmm, members: Array, counts: Doubles, excess: Doubles) -> Doubles:
    """The affine function of the means that best explains by how much the frames exceed them."""
    inputs = np.column_stack([gmm.means[members], np.ones(len(members))])
    weights = counts + _PRIOR * gmm.weights[members] / gmm.weights[members].sum()
    ridge = 1e-6 * _PRIOR * np.eye(inputs.shape[1])  # a small class does not span the space
    variances, (left, right) = gmm.variances[members], np.triu_indices(len(ridge))
    sums, scatters = (
        np.zeros((excess.shape[1], len(left))),
        np.empty((excess.shape[1], *ridge.shape)),
    )
    for first in range(0, len(members), _BATCH):  # one matrix product serves every dimension
        batch = slice(first, first + _BATCH)
        own = inputs[batch].T.copy()
        sums += (weights[batch] / variances[batch].T) @ (own[left] * own[right]).T
    scatters[:, left, right] = scatters[:, right, left] = sums
    rows = np.linalg.solve(scatters + ridge, ((excess / variances).T @ inputs)[..., None])
    correction: Doubles = inputs @ rows[..., 0].T
    return correction


def _halves(gmm: Gmm, members: Array) -> tuple[Array, Array]:
    """Two-means, started across the direction in which the means spread most."""
    points = gmm.means[members] / np.sqrt(gmm.variances[members].mean(axis=0))
    points -= points.mean(axis=0)
    side = points @ np.linalg.eigh(points.T @ points)[1][:, -1] > 0
    for _ in range(_SPLIT_ROUNDS):
        if side.all() or not side.any():
            break
        one, other = points[side].mean(axis=0), points[~side].mean(axis=0)
        side = (points - (one + other) / 2) @ (one - other) > 0
    return members[side], members[~side]
