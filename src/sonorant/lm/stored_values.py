"""Checks on what a file says a model holds. Each raises ValueError for an unfit value."""

import numpy as np

from sonorant.types import Array


def stored_words(stored: object) -> list[str]:
    """A stored value that must be a list of distinct words."""
    if not (isinstance(stored, list) and all(isinstance(word, str) for word in stored)):
        raise ValueError("expected a list of words")
    if len(set(stored)) != len(stored):
        raise ValueError("a word is listed twice")
    return stored


def stored_indices(stored: object, below: int, *shape: int | None) -> Array:
    """A stored array of integers from 0 up to `below`. None in `shape` allows any length."""
    array = _shaped(stored, "iu", shape)
    if array.size and not 0 <= array.min() <= array.max() < below:
        raise ValueError("an index is out of range")
    return array.astype(np.int32 if below <= 2**31 else np.int64)


def stored_numbers(
    stored: object, *shape: int | None, least: float = 0, most: float = np.inf
) -> Array:
    """A stored array of finite numbers within bounds, as float64."""
    array = _shaped(stored, "iuf", shape).astype(np.float64)
    if not (np.isfinite(array) & (least <= array) & (array <= most)).all():
        raise ValueError("a number is out of range")
    return array


def _shaped(stored: object, types: str, shape: tuple[int | None, ...]) -> Array:
    if not (isinstance(stored, np.ndarray) and stored.dtype.kind in types):
        raise ValueError("expected an array of numbers")
    if stored.ndim != len(shape) or any(
        wanted not in (None, size) for wanted, size in zip(shape, stored.shape, strict=True)
    ):
        raise ValueError("an array has the wrong shape")
    return stored
