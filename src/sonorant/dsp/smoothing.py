"""Each frame among its neighbours."""

from typing import Literal

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from sonorant.jit import kernel
from sonorant.types import Array, Doubles, Floats


def around(
    values: Array, before: int, after: int, outside: Literal["edge", "constant"] = "edge"
) -> Array:
    """A row for each value, with its neighbours. Past the ends, the last repeats, or zero does."""
    return sliding_window_view(np.pad(values, (before, after), outside), before + 1 + after)


def peaks_nearby(values: Array, reach: int) -> Array:
    """The greatest within `reach` of each value. None is negative."""
    peaks: Array = around(values, reach, reach, "constant").max(axis=1)
    return peaks


def moving_mean(values: Array, span: int) -> Doubles:
    """Over an odd `span` of values. The first and last repeat."""
    padded = values.take(np.arange(-(span // 2), len(values) + span // 2), mode="clip")
    return np.convolve(padded, np.full(span, 1 / span), mode="valid")


def averaged(values: Array, reach: int) -> Floats:
    """Each row's mean with `reach` rows on either side. The first and last rows repeat.

    Any reach costs the same, but a value far below an earlier one is lost in the running sum.
    """
    padding = [(reach + 1, reach)] + [(0, 0)] * (values.ndim - 1)
    sums = np.cumsum(np.pad(values, padding, mode="edge"), axis=0, dtype=np.float64)
    return ((sums[2 * reach + 1 :] - sums[: len(values)]) / (2 * reach + 1)).astype(np.float32)


@kernel
def smoothed(values: Floats, keep: float) -> Floats:
    """A mean of the rows around each, whose weights fall by the factor `keep` with each step."""
    count, width = values.shape
    result, totals = np.empty((count, width), np.float32), np.empty(count, np.float32)
    fall, total, sums = np.float32(keep), np.float32(0), np.zeros(width)
    for t in range(count):
        totals[t] = total = fall * total + np.float32(1)
        for k in range(width):
            result[t, k] = sums[k] = fall * sums[k] + values[t, k]
    total, sums = np.float32(0), np.zeros(width)
    for t in range(count - 1, -1, -1):
        for k in range(width):
            result[t, k] = (result[t, k] + sums[k]) / (totals[t] + total)
            sums[k] = fall * (sums[k] + values[t, k])
        total = fall * (total + np.float32(1))
    return result
