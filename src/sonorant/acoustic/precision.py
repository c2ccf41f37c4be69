"""Half precision, which halves a model's file and is far finer than any estimate."""

import numpy as np

from sonorant.types import Array, Floats

_MOST = np.finfo(np.float16).max


def half_rounded(values: Array) -> Floats:
    return values.clip(-_MOST, _MOST).astype(np.float16).astype(np.float32)


def compact(values: Floats) -> Array:
    """In half precision, if that loses nothing."""
    return values.astype(np.float16) if np.array_equal(half_rounded(values), values) else values
