"""Neural gas (Martinetz and Schulten 1991): like Kohonen's map, but without a grid."""

import numpy as np

from sonorant.types import Floats

_EPOCHS, _BATCH = 12, 2048


def train_gas(vectors: Floats, count: int) -> Floats:
    """The weights of `count` neurons, by the batch rule (Cottrell and others 2006).

    A vector pulls each neuron by the neuron's rank in its distance, with a reach that shrinks.
    """
    neurons = vectors[np.random.default_rng(0).integers(len(vectors), size=count)]
    for reach in np.geomspace(max(count / 8, 0.1), 0.1, _EPOCHS):
        by_rank = np.exp(-np.minimum(np.arange(count) / reach, 40)).astype(np.float32)
        sums, totals = np.zeros(neurons.shape), np.zeros(count)
        for batch in np.split(vectors, range(_BATCH, len(vectors), _BATCH)):
            order = np.argsort(np.square(neurons).sum(axis=1) - 2 * batch @ neurons.T, axis=1)
            pulls = np.empty(order.shape, np.float32)
            np.put_along_axis(pulls, order, by_rank, axis=1)
            sums, totals = sums + pulls.T @ batch, totals + pulls.sum(axis=0)
        neurons = (sums / totals[:, None]).astype(np.float32)
    return neurons
