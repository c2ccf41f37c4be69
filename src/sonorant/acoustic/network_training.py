"""Trains a `Network` on labelled frames, with JAX and Optax (the extra `neural`).

JAX uses a GPU when it has one. Importing this file does not import it.
"""

import logging
from collections.abc import Callable, Iterable, Iterator, Sequence
from importlib.util import find_spec
from math import inf
from typing import Any, Literal, NamedTuple

import numpy as np

from sonorant.acoustic.affine import Affine
from sonorant.acoustic.network import Network, Wiring
from sonorant.errors import UsageError
from sonorant.types import Array, Floats, Ints

logger = logging.getLogger(__name__)

Optimiser = Literal["muon", "adam", "sgd", "scg"]

_PERCEPTRON_RATE = 3e-3
_LEAST_PATIENCE = 3  # epochs
_DIVERGED = 2.0  # times the held-out loss at the start


class Batch(NamedTuple):
    """Rows of inputs, or stretches of them. An output may have several labels, if it is a blend."""

    inputs: Floats
    labels: Ints  # (..., labels)
    weights: Floats  # of the labels; 0 where there is none
    near: Ints | None = None  # (..., labels, frames): the labels around each, for a sequence loss


Loss = Callable[[Any, Batch], Any]  # of a batch's log posteriors


class Lessons(NamedTuple):
    epoch: Callable[[int], Iterable[Batch]]  # the same number gives the same batches
    steps: int  # batches in an epoch
    held_out: Sequence[Batch] = ()  # without any, training never stops early
    stride: int = 1  # frames of input for each label
    parts: int = 1  # into which a CPU splits a batch, so that the work stays in its cache


class Learning(NamedTuple):
    optimiser: Optimiser
    epochs: int  # passes over the lessons, at the most
    rate: float
    weight_decay: float


class Fitted(NamedTuple):
    layers: list[Affine]  # the best on the held-out batches
    improved: bool  # on those that it started from
    diverged: bool


def require_jax(job: str = "training a network") -> None:
    if not (find_spec("jax") and find_spec("optax")):
        remedy = "Install them with: pip install 'sonorant[neural]'"
        raise UsageError(f"{job} needs JAX and Optax", remedy)


def fit_layers(
    layers: list[Affine],
    wiring: Wiring,
    lessons: Lessons,
    loss: Loss,
    learning: Learning,
    *,
    tick: Callable[[int], None],
) -> Fitted:
    """Train until the epochs are spent, or the held-out loss has stopped falling, or it diverges.

    `tick` is told how many epochs are done.
    """
    from sonorant.acoustic.network_descent import descend, mean_loss

    judge = mean_loss(wiring, lessons, loss)
    first, patience = judge(layers), max(_LEAST_PATIENCE, learning.epochs // 3)
    # The start does not count against patience: a high rate may at first undo a trained network.
    best, best_epoch, lowest, diverged = layers, 0, inf, False
    for epoch, trained in descend(layers, wiring, lessons, loss, learning):
        tick(epoch)
        now = judge(trained)
        logger.debug("After %d epochs, the held-out loss is %.4f.", epoch, now)
        finite = all(np.isfinite(part).all() for layer in trained for part in layer)
        if diverged := not (finite and now <= _DIVERGED * first):
            break
        if now <= lowest:
            best, best_epoch, lowest = trained, epoch, now
        elif epoch - best_epoch >= patience:
            break
    return Fitted(best if lowest <= first else layers, lowest <= first, diverged)


def random_layers(shapes: Iterable[tuple[int, int]], seed: int, gain: float) -> list[Affine]:
    random = np.random.default_rng(seed)
    return [
        Affine(random.normal(0, np.sqrt(gain / a), (a, b)).astype(np.float32), np.zeros(b, "f4"))
        for a, b in shapes
    ]


class Standardiser(NamedTuple):
    """Gives each input mean 0 and variance 1."""

    mean: Floats
    scale: Floats

    @classmethod
    def of(cls, frames: Array) -> "Standardiser":
        mean, spread = frames.mean(axis=0, dtype=np.float64), frames.std(axis=0, dtype=np.float64)
        return cls(mean.astype(np.float32), (1 / np.where(spread > 0, spread, 1)).astype("f4"))

    def __call__(self, frames: Array) -> Floats:
        standard: Floats = (frames - self.mean) * self.scale
        return standard

    def within(self, layers: Sequence[Affine]) -> tuple[Affine, ...]:
        """Layers that were trained on standardised inputs, for plain ones."""
        first, *rest = layers
        mean, scale = (np.tile(part, len(first.matrix) // len(part)) for part in self)
        return (Affine(scale[:, None] * first.matrix, first(-mean * scale)), *rest)


def log_priors(states: Array, state_count: int) -> Floats:
    counts = np.bincount(states, minlength=state_count) + 1
    priors: Floats = np.log(counts / counts.sum()).astype(np.float32)
    return priors


def train_network(
    frames: Floats,
    states: Ints,
    state_count: int,
    *,
    hidden: Sequence[int] = (128, 64),
    epochs: int = 8,
    batch: int = 512,
    weight_decay: float = 0.05,
) -> Network:
    """A plain perceptron, by cross-entropy, with AdamW. The frames need no normalising."""
    require_jax()
    from sonorant.acoustic.network_losses import cross_entropy

    standardiser, batch = Standardiser.of(frames), min(batch, len(frames))
    steps, weights = len(frames) // batch, np.ones((batch, 1), np.float32)

    def epoch(number: int) -> Iterator[Batch]:
        order = np.random.default_rng([0, number]).permutation(len(frames))
        for chosen in order[: steps * batch].reshape(steps, batch):
            yield Batch(standardiser(frames[chosen]), states[chosen, None], weights)

    fitted = fit_layers(
        random_layers(Wiring().shapes(frames.shape[1], hidden, state_count), 0, 2.0),
        Wiring(),
        Lessons(epoch, steps),
        cross_entropy,
        Learning("adam", epochs, _PERCEPTRON_RATE, weight_decay),
        tick=lambda done: None,
    )
    if fitted.diverged:
        logger.warning("Training diverged. The network is that of the last good epoch.")
    return Network(standardiser.within(fitted.layers), log_priors(states, state_count))
