"""Trains a `Network` on labelled frames, with JAX and Optax (the extra `neural`)."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np

from sonorant.acoustic.network import Network, forward
from sonorant.acoustic.pca import Affine
from sonorant.errors import UsageError
from sonorant.types import Floats, Ints, Progress, no_progress


def train_network(
    frames: Floats,
    states: Ints,
    state_count: int,
    *,
    hidden: Sequence[int] = (128, 64),
    epochs: int = 8,
    batch: int = 512,
    learning_rate: float = 3e-3,
    weight_decay: float = 0.05,
    seed: int = 0,
    progress: Progress = no_progress,
) -> Network:
    """By cross-entropy, with AdamW on a cosine schedule. The frames need no normalising."""
    try:
        import jax
        import optax
    except ImportError as error:
        remedy = "Install them with: pip install 'sonorant[neural]'"
        raise UsageError("training a network needs JAX and Optax", remedy) from error

    random = np.random.default_rng(seed)
    mean, spread = frames.mean(axis=0, dtype=np.float64), frames.std(axis=0, dtype=np.float64)
    mean, scale = mean.astype(np.float32), (1 / np.where(spread > 0, spread, 1)).astype(np.float32)
    layers = [
        Affine(random.normal(0, np.sqrt(2 / a), (a, b)).astype(np.float32), np.zeros(b, np.float32))
        for a, b in pairwise([frames.shape[1], *hidden, state_count])
    ]
    batch = min(batch, len(frames))
    steps = len(frames) // batch
    schedule = optax.cosine_decay_schedule(learning_rate, epochs * steps)
    optimiser = optax.adamw(schedule, weight_decay=weight_decay)

    def loss(layers: Any, inputs: Any, labels: Any) -> Any:
        posteriors = forward(layers, (inputs - mean) * scale, jax.numpy)
        return -jax.numpy.take_along_axis(posteriors, labels[:, None], axis=1).mean()

    def step(layers: Any, moments: Any, inputs: Any, labels: Any) -> Any:
        updates, moments = optimiser.update(jax.grad(loss)(layers, inputs, labels), moments, layers)
        return optax.apply_updates(layers, updates), moments

    compiled, moments = jax.jit(step), optimiser.init(layers)
    for epoch in range(epochs):
        for chosen in random.permutation(len(frames))[: steps * batch].reshape(steps, batch):
            layers, moments = compiled(layers, moments, frames[chosen], states[chosen])
        progress("Training the network", epoch + 1, epochs)

    first, *rest = (Affine(np.array(layer.matrix), np.array(layer.shift)) for layer in layers)
    normalising = Affine(scale[:, None] * first.matrix, first(-mean * scale))
    counts = np.bincount(states, minlength=state_count) + 1
    return Network((normalising, *rest), np.log(counts / counts.sum()).astype(np.float32))
