"""Learns the weights of singular values from matched clean and noisy speech."""

from collections.abc import Iterable
from itertools import pairwise
from typing import Any

import numpy as np

from sonorant.acoustic.network_training import require_jax
from sonorant.dsp.enhancement import sounding, spectra_of
from sonorant.dsp.learned_weights import (
    INPUTS,
    OUTPUTS,
    LearnedWeights,
    clues,
    in_bands,
    log_weights,
)
from sonorant.dsp.stft import power
from sonorant.dsp.subspace import SingularSpectrum
from sonorant.errors import SonorantError
from sonorant.types import Array, Floats, Progress, no_progress

MOST_FRAMES = 1_000_000  # over four hours, in 720 MB

_HIDDEN = (256, 256)
_BATCH = 256
_FLAT_RATE, _FURTHER_RATE, _DECAY = 2e-3, 3e-4, 0.05
# Errors are measured as a recogniser hears them: nearly in logarithms, down to 30 dB below speech.
_COMPRESSION, _INAUDIBLE = 0.05, 1e-3
_OWN_LEVEL = 0.7  # the share of a band's own level in that reference; the rest is all bands'


def matched_values(clean: Floats, noisy: Floats, rate: int) -> Array:
    """A row for each frame: its clues, and its noisy and clean singular values."""
    if not clean.any() or not (peak := np.abs(noisy).max()):
        return np.zeros((0, INPUTS + 2 * OUTPUTS), np.float16)
    wanted, powers = (power(spectra_of(samples / peak, rate)) for samples in (clean, noisy))
    heard = sounding(powers)
    spectrum = SingularSpectrum(powers[heard], rate)
    levels = spectrum.band_means(wanted).mean(axis=0) + 1e-12
    reference = levels**_OWN_LEVEL * levels.mean() ** (1 - _OWN_LEVEL)
    scale = (spectrum.band_means(spectrum.noise) / reference)[:, :, None]
    both = spectrum.own_values, spectrum.values_of(wanted[heard])
    values = [in_bands(np.sqrt(squares * scale).clip(max=1e4)) for squares in both]
    return np.hstack([clues(spectrum), *values]).astype(np.float16)


def learn_weights(
    matched: Iterable[Array],
    start: LearnedWeights | None = None,
    *,
    epochs: int = 10,
    progress: Progress = no_progress,
) -> LearnedWeights:
    """From the results of `matched_values`. With weights to `start` from, seconds are enough."""
    require_jax("learning weights")
    import jax
    import optax

    rows, random = _gathered(matched), np.random.default_rng(0)
    steps = len(rows) // _BATCH
    if not steps:
        raise SonorantError("the pairs hold too little sound", "Give five seconds or more.")
    rate = optax.cosine_decay_schedule(_FURTHER_RATE if start else _FLAT_RATE, epochs * steps)
    optimiser = optax.adamw(rate, weight_decay=_DECAY)

    def loudness(values: Any) -> Any:
        return (values**2 + _INAUDIBLE) ** (_COMPRESSION / 2) / _COMPRESSION

    def loss(layers: Any, batch: Any) -> Any:
        seen, noisy, clean = jax.numpy.split(batch.astype("f4"), [INPUTS, INPUTS + OUTPUTS], axis=1)
        weights = jax.numpy.exp(log_weights(layers, seen, jax.numpy))
        return ((loudness(weights * noisy) - loudness(clean)) ** 2).mean()

    def step(layers: Any, moments: Any, batch: Any) -> Any:
        updates, moments = optimiser.update(jax.grad(loss)(layers, batch), moments, layers)
        return optax.apply_updates(layers, updates), moments

    layers = start.layers if start else _random_layers(random)
    compiled, moments = jax.jit(step), optimiser.init(layers)
    for epoch in range(epochs):
        for chosen in random.permutation(len(rows))[: steps * _BATCH].reshape(steps, _BATCH):
            layers, moments = compiled(layers, moments, rows[chosen])
        progress("Learning weights", epoch + 1, epochs)
    return LearnedWeights(tuple(map(np.array, layers)))


def _gathered(matched: Iterable[Array]) -> Array:
    rows, count = np.empty((MOST_FRAMES, INPUTS + 2 * OUTPUTS), np.float16), 0
    for part in matched:
        rows[count : count + len(part)] = part[: MOST_FRAMES - count]
        if (count := count + len(part)) >= MOST_FRAMES:
            break
    return rows[:count]


def _random_layers(random: np.random.Generator) -> tuple[Floats, ...]:
    layers = [
        np.vstack([random.normal(0, np.sqrt(2 / inputs), (inputs, outputs)), np.zeros(outputs)])
        for inputs, outputs in pairwise([INPUTS, *_HIDDEN, OUTPUTS])
    ]
    layers[-1] *= 0.1  # so that learning starts near the plain rule
    return tuple(layer.astype(np.float32) for layer in layers)
