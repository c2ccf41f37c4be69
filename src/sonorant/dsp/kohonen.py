"""Kohonen's self-organising map, over any vectors: neighbours on its grid hold similar ones."""

import numpy as np

from sonorant.dsp.codebook import cell_sums, nearest
from sonorant.types import Array, Doubles, Floats

_EPOCHS, _LAST_RADIUS = 16, 0.5


def train_map(vectors: Floats, rows: int, columns: int) -> Floats:
    """The (rows, columns, size) weights of a map, by the batch rule. No labels are needed.

    In each epoch, a neuron becomes the mean of the vectors won by it and by its neighbours, whose
    radius shrinks from a third of the map to half a cell. The result is repeatable.
    """
    if not len(vectors) or min(rows, columns) < 1:
        raise ValueError("a map needs at least one vector and one neuron")
    rng, count = np.random.default_rng(0), rows * columns
    weights = vectors[rng.integers(len(vectors), size=count)].astype(np.float32)
    for radius in np.geomspace(max(rows / 3, columns / 3, _LAST_RADIUS), _LAST_RADIUS, _EPOCHS):
        wins, sums = cell_sums(vectors, nearest(vectors, weights)[0], count)
        grid = np.column_stack([wins, sums]).reshape(rows, columns, -1)
        pooled = _blurred(grid, radius).reshape(count, -1)
        reached = pooled[:, 0] > 0
        weights[reached] = pooled[reached, 1:] / pooled[reached, :1]
    return weights.reshape(rows, columns, -1)


def _blurred(grid: Array, radius: float) -> Doubles:
    """Each cell of a (rows, columns, values) grid, plus its neighbours under a Gaussian."""
    down, across = (
        np.exp(-0.5 * np.square(np.subtract.outer(steps, steps) / radius))
        for steps in map(np.arange, grid.shape[:2])
    )
    result: Doubles = across @ np.tensordot(down, grid, 1)
    return result
