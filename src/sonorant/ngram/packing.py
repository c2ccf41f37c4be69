"""Rows of integers in forms that deflate well, and back again."""

import numpy as np

from sonorant.types import Array


def narrowed(values: Array) -> Array:
    """Non-negative integers in the smallest type that holds them."""
    return values.astype(np.min_scalar_type(int(values.max(initial=0))))


def integers(stored: object) -> Array:
    """A stored value that must be a row of integers."""
    if not (isinstance(stored, np.ndarray) and stored.ndim == 1 and stored.dtype.kind in "iu"):
        raise ValueError("expected a row of integers")
    return stored


def byte_planes(values: Array) -> Array:
    """All the lowest bytes in one row, the next in another, and so on: most rows are near zero."""
    return np.ascontiguousarray(values.astype("<i4").view(np.uint8).reshape(-1, 4).T)


def from_byte_planes(stored: object) -> Array:
    """A plain row of integers passes too."""
    if isinstance(stored, np.ndarray) and stored.ndim == 2 and stored.dtype == np.uint8:
        stored = np.ascontiguousarray(stored.T).view("<i4").ravel()
    return integers(stored)
