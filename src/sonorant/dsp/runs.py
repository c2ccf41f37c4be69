"""Runs of true flags in a row of frames, and other spans."""

import numpy as np

from sonorant.dsp.smoothing import averaged
from sonorant.types import Array, Bools


def runs(flags: Bools) -> list[tuple[int, int]]:
    """The first frame of each run, and the one after its last."""
    edges = np.flatnonzero(np.diff(flags, prepend=False, append=False)).tolist()
    return list(zip(edges[::2], edges[1::2], strict=True))


def covered(spans: Array, count: int) -> Bools:
    """The flags whose runs are the (runs, 2) `spans`."""
    inside: Bools = np.searchsorted(np.ravel(spans), np.arange(count), side="right") % 2 == 1
    return inside


def widened(flags: Bools, reach: int) -> Bools:
    """With each run `reach` frames longer at either end."""
    return averaged(flags, reach) > 0


def bridged(flags: Bools, gap: int) -> Bools:
    """With the gaps between runs filled, where they are shorter than `gap` frames."""
    filled = flags.copy()
    for first, last in runs(~flags):
        filled[first:last] = first > 0 and last < len(flags) and last - first < gap
    return filled


def overlaps(first: Array, second: Array) -> Array:
    """Of each (start, end) of one with each of the other. A gap counts as negative."""
    ends: Array = np.minimum(first[:, 1:], second[:, 1])
    return ends - np.maximum(first[:, :1], second[:, 0])
