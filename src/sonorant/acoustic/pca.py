"""Principal components."""

import numpy as np

from sonorant.acoustic.affine import Affine
from sonorant.types import Doubles, Floats


def principal_axes(covariance: Doubles, size: int) -> Doubles:
    """As columns of unit length, that of the most variance first."""
    axes: Doubles = np.linalg.eigh(covariance)[1][:, ::-1][:, :size]
    return axes


def pca(frames: Floats, size: int, *, standardise: bool = False) -> Affine:
    """To the `size` directions of most variance, the largest first, around the mean.

    `standardise` first gives every input unit variance, for inputs in different units.
    """
    mean = frames.mean(axis=0, dtype=np.float64)
    centred = frames - mean.astype(np.float32)
    covariance = (centred.T @ centred).astype(np.float64) / len(frames)
    spreads = np.sqrt(np.diag(covariance) + 1e-12) if standardise else np.ones(len(mean))
    matrix = principal_axes(covariance / np.outer(spreads, spreads), size) / spreads[:, None]
    return Affine(matrix.astype(np.float32, order="C"), (-mean @ matrix).astype(np.float32))
