"""Sufficient statistics of diagonal Gaussians. Those of separate shards add."""

import numpy as np

from sonorant.acoustic.gmm import Occupancy
from sonorant.jit import kernel
from sonorant.types import Doubles, Floats

_PRIOR = 3  # frames
_FLOOR = 0.01  # of the variance of all frames


@kernel
def gather_moments(frames: Floats, occupancy: Occupancy, owner_count: int) -> Doubles:
    """A row for each owner: its count, then its sums of frames, then its sums of squares."""
    size = frames.shape[1]
    moments = np.zeros((owner_count, 1 + 2 * size))
    for i in range(len(occupancy.frames)):
        frame, row = frames[occupancy.frames[i]], moments[occupancy.owners[i]]
        weight, sums, squares = np.float64(occupancy.weights[i]), row[1:], row[1 + size :]
        row[0] += weight
        for d in range(size):
            sums[d] += weight * frame[d]
        for d in range(size):
            squares[d] += weight * frame[d] * frame[d]
    return moments


def mean_and_variance(moments: Doubles) -> tuple[Doubles, Doubles]:
    size = moments.shape[-1] // 2
    averages = moments[..., 1:] / np.maximum(moments[..., :1], 1e-10)
    mean = averages[..., :size]
    return mean, np.maximum(averages[..., size:] - mean**2, 0)


def smoothed_mean_and_variance(moments: Doubles) -> tuple[Doubles, Doubles]:
    """An owner without frames becomes the average of all, which any sound fits a little."""
    overall = moments.sum(axis=0)
    return mean_and_variance(moments + _PRIOR * overall / overall[0])


def variance_floor(moments: Doubles) -> Doubles:
    """The least that any owner's variances may be."""
    return _FLOOR * mean_and_variance(moments.sum(axis=0))[1] + 1e-8
