"""The optimisers of a network's layers. Importing this file imports JAX."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jax.flatten_util import ravel_pytree

from sonorant.acoustic.affine import Affine
from sonorant.acoustic.conjugate_gradient import scaled_conjugate_gradient
from sonorant.acoustic.network import Wiring, last_hidden, output
from sonorant.acoustic.network_training import Batch, Learning, Lessons, Loss
from sonorant.types import Doubles

Epochs = Iterator[tuple[int, list[Affine]]]

_WARM_UP = 0.04  # of the steps
_MOMENTUM = 0.9
_MOST_GRADIENT = 5.0  # its norm
_QUINTIC = 3.4445, -4.775, 2.0315  # Muon's: five rounds take any singular value close to 1
_ADAM_STEP = 0.2  # the usual size of its updates, so that one rate suits both


def descend(
    layers: list[Affine], wiring: Wiring, lessons: Lessons, loss: Loss, learning: Learning
) -> Epochs:
    """Now and then, the number of passes over the lessons so far, and the layers."""
    if learning.optimiser == "scg":
        return _conjugate(layers, wiring, lessons, loss, learning)
    return _stochastic(layers, wiring, lessons, loss, learning)


def mean_loss(wiring: Wiring, lessons: Lessons, loss: Loss) -> Callable[[list[Affine]], float]:
    """On the held-out batches; 0 if there are none."""
    compiled = jax.jit(_objective(wiring, lessons.stride, loss, _quick_affine))
    weights = [float(batch.weights.sum()) for batch in lessons.held_out]

    def judge(layers: list[Affine]) -> float:
        losses = [float(compiled(layers, batch)) for batch in lessons.held_out]
        return float(np.average(losses, weights=weights)) if losses else 0.0

    return judge


def _objective(wiring: Wiring, stride: int, loss: Loss, affine: Any) -> Any:
    def objective(layers: list[Affine], batch: Batch) -> Any:
        calls = [partial(affine, layer) for layer in layers]
        hidden = last_hidden(calls, wiring, batch.inputs, jnp, stride)
        return loss(output(calls, wiring, hidden, jnp).log_posteriors(wiring), batch)

    return objective


def _in_parts(function: Any, parts: int) -> Any:
    """The mean of a function of layers and a batch, over equal parts of the batch."""
    if parts == 1 or jax.default_backend() != "cpu":
        return function

    def mean(layers: list[Affine], batch: Batch) -> Any:
        def add(total: Any, part: Batch) -> tuple[Any, None]:
            return jax.tree.map(lambda a, b: a + b / parts, total, function(layers, part)), None

        split = jax.tree.map(lambda array: array.reshape(parts, -1, *array.shape[1:]), batch)
        zero = jnp.zeros(()), jax.tree.map(jnp.zeros_like, layers)
        return jax.lax.scan(add, zero, split)[0]

    return mean


def _stochastic(
    layers: list[Affine], wiring: Wiring, lessons: Lessons, loss: Loss, learning: Learning
) -> Epochs:
    objective = _objective(wiring, lessons.stride, loss, _quick_affine)
    gradient = _in_parts(jax.value_and_grad(objective), lessons.parts)
    optimiser = _optimiser(learning, len(layers), learning.epochs * lessons.steps)

    @partial(jax.jit, donate_argnums=(0, 1))
    def step(layers: Any, moments: Any, batch: Batch) -> Any:
        updates, moments = optimiser.update(gradient(layers, batch)[1], moments, layers)
        return optax.apply_updates(layers, updates), moments

    state = jax.tree.map(jnp.array, layers), jax.jit(optimiser.init)(layers)
    for epoch in range(learning.epochs):
        for batch in lessons.epoch(epoch):
            # Waiting keeps the batches from piling up. The next is made while this one runs.
            state = step(*jax.block_until_ready(state), batch)
        yield epoch + 1, jax.tree.map(np.array, state[0])


def _optimiser(learning: Learning, depth: int, steps: int) -> Any:
    adam = optax.scale_by_adam(b2=0.99)
    momentum = optax.trace(_MOMENTUM, nesterov=True)
    # Muon suits the hidden layers' matrices. The outputs differ too much in how often they occur.
    muon = optax.chain(momentum, optax.stateless_with_tree_map(lambda g, _: _orthogonal(g)))
    kinds = [("muon" if n < depth - 1 else "adam", "adam") for n in range(depth)]
    direction = {
        "muon": optax.multi_transform({"muon": muon, "adam": adam}, list(map(Affine._make, kinds))),
        "adam": adam,
        "sgd": optax.chain(optax.clip_by_global_norm(_MOST_GRADIENT), momentum),
    }
    warm = max(1.0, _WARM_UP * steps)

    def rate(step: Any) -> Any:
        return learning.rate * jnp.minimum((step + 1) / warm, 1 - step / steps)

    return optax.chain(
        direction[learning.optimiser],
        optax.add_decayed_weights(learning.weight_decay, [Affine._make((True, False))] * depth),
        optax.scale_by_learning_rate(rate),
    )


def _orthogonal(update: Any) -> Any:
    """The update with all its singular values made alike, by Newton-Schulz iteration."""
    if update.shape[0] > update.shape[1]:
        return _orthogonal(update.T).T

    def again(_: int, x: Any) -> Any:
        gram, (a, b, c) = _product(x, x, 1), _QUINTIC
        return a * x + _product(b * gram + c * _product(gram, gram), x)

    start = update / (jnp.linalg.norm(update) + 1e-9)
    return jax.lax.fori_loop(0, 5, again, start) * _ADAM_STEP * update.shape[1] ** 0.5


def _conjugate(
    layers: list[Affine], wiring: Wiring, lessons: Lessons, loss: Loss, learning: Learning
) -> Epochs:
    """It needs one unchanging function, in full precision: so every pass is the first epoch."""
    objective = _objective(wiring, lessons.stride, loss, Affine.__call__)
    gradient = jax.jit(_in_parts(jax.value_and_grad(objective), lessons.parts))
    start, unflatten = ravel_pytree(layers)

    def evaluate(weights: Doubles) -> tuple[float, Doubles]:
        layers, value, slope = unflatten(weights.astype(np.float32)), 0.0, np.zeros(len(weights))
        for batch in lessons.epoch(0):
            more, slopes = gradient(layers, batch)
            value += float(more)
            slope += np.concatenate([np.ravel(part) for part in jax.tree.leaves(slopes)])
        return value / lessons.steps, slope / lessons.steps

    for passes, weights in scaled_conjugate_gradient(evaluate, np.array(start, np.float64)):
        yield passes, jax.tree.map(np.array, unflatten(weights.astype(np.float32)))
        if passes >= learning.epochs:
            return


def _product(a: Any, b: Any, axis: int = 0) -> Any:
    """Of factors in bfloat16, summed in full precision: twice as fast on recent processors."""
    halves = a.astype(jnp.bfloat16), b.astype(jnp.bfloat16)
    return jax.lax.dot_general(*halves, (((1,), (axis,)), ((), ())), None, jnp.float32)


def _with_factors(rows: Any, matrix: Any) -> Any:
    return _product(rows, matrix), (rows.astype(jnp.bfloat16), matrix.astype(jnp.bfloat16))


def _backward(factors: Any, slopes: Any) -> Any:
    rows, matrix = factors
    # The barrier forces a real transpose: a product that reads columns is three times as slow.
    return _product(slopes, matrix, 1), _product(jax.lax.optimization_barrier(rows.T), slopes)


_quick_product = jax.custom_vjp(lambda rows, matrix: _product(rows, matrix))
_quick_product.defvjp(_with_factors, _backward)


def _quick_affine(layer: Affine, frames: Any) -> Any:
    rows = _quick_product(frames.reshape(-1, frames.shape[-1]), layer.matrix)
    return rows.reshape(*frames.shape[:-1], -1) + layer.shift
