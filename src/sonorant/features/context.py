"""Features from a window of neighbouring frames. Derivatives and LDA are both such projections."""

import numpy as np

from sonorant.jit import kernel
from sonorant.types import Floats


@kernel
def splice(frames: Floats, reach: int) -> Floats:
    """Each frame with `reach` neighbours on either side. The first and last frames repeat."""
    count, size = frames.shape
    spliced = np.empty((count, (2 * reach + 1) * size), np.float32)
    for t in range(count):
        for k in range(2 * reach + 1):
            source, target = frames[min(max(t + k - reach, 0), count - 1)], spliced[t, k * size :]
            for d in range(size):
                target[d] = source[d]
    return spliced


def project(frames: Floats, projection: Floats) -> Floats:
    """Apply a (window * size, outputs) matrix to every window of frames."""
    return splice(frames, len(projection) // frames.shape[1] // 2) @ projection


def derivatives(size: int, *, reach: int = 2, order: int = 2) -> Floats:
    """The projection that appends regression slopes over `reach` frames on either side."""
    slope = np.arange(-reach, reach + 1, dtype=np.float64)
    slope /= slope @ slope
    filters = [np.ones(1)]
    for _ in range(order):
        filters = [*(np.pad(f, reach) for f in filters), np.convolve(filters[-1], slope)]
    return np.kron(np.transpose(filters), np.eye(size)).astype(np.float32)
