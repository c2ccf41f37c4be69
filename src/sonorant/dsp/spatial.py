"""Which source each point of a spectrogram comes from, by its direction alone.

A source is a complex angular central Gaussian in each frequency bin (Ito et al. 2016), and is
told when it may sound, as in guided source separation (Boeddeker et al. 2018). Spectra are
(bins, channels, frames); the sources' shapes are (bins, sources, channels, channels).

A Hermitian matrix is held as the sum of its real and imaginary parts. That keeps inner products,
so both steps of the estimation are products of real matrices.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from sonorant.dsp.stft import Spectra, power
from sonorant.jit import kernel
from sonorant.types import Array, Floats

_BATCH = 8  # bins: their outer products stay in the cache
_SHARE_ROUNDS = 4
_LOADING = 1e-5
_TINY = np.float32(1e-20)


class Sources(NamedTuple):
    shapes: Array
    masks: Floats  # (bins, sources, frames): each source's share of each point
    covariances: Array  # like the shapes, but sums of the spectra as they are, under the masks


def fit_sources(
    spectra: Spectra, allowed: Floats, *, rounds: int, known: Array | None = None, trust: float = 0
) -> Sources:
    """`allowed` is (sources, frames) prior weights. `known` shapes count for `trust` frames."""
    bins, channels, frames = spectra.shape
    shapes = np.empty((bins, len(allowed), channels, channels), np.complex128)
    covariances = np.empty_like(shapes)
    masks = np.empty((bins, len(allowed), frames), np.float32)
    for batch, products in _outer_products(spectra):
        prior = np.eye(channels) if known is None else known[batch]
        if known is None:
            shares = distances = np.ones((1, 1, 1), np.float32)
            shares = shares * allowed / allowed.sum(axis=0)
        else:
            shares, distances = _posteriors(products, prior, allowed)
        for _ in range(rounds):
            scatter = channels * _unpacked((shares / distances) @ products.mT)
            shapes[batch] = _unit(scatter + max(trust, 1e-3) * prior)
            shares, distances = _posteriors(products, shapes[batch], allowed)
        masks[batch] = shares
        energies = power(spectra[batch]).sum(axis=1, keepdims=True)
        covariances[batch] = _unpacked((shares * energies) @ products.mT)
    return Sources(shapes, masks, covariances)


def source_shares(spectra: Spectra, shapes: Array) -> Floats:
    """(sources, frames): how many of each frame's bins are each source's, with no guide."""
    anyone = np.ones((shapes.shape[1], 1), np.float32)
    fits = np.concatenate(
        [_posteriors(part, shapes[batch], anyone)[0] for batch, part in _outer_products(spectra)]
    )
    shares: Floats = fits.mean(axis=0)
    for _ in range(_SHARE_ROUNDS):
        totals = np.einsum("bst,st->bt", fits, shares) + _TINY
        shares *= np.einsum("bst,bt->st", fits, 1 / totals) / len(fits)
    return shares


def _posteriors(products: Floats, shapes: Array, allowed: Floats) -> tuple[Floats, Floats]:
    channels = shapes.shape[-1]
    inverses = np.linalg.inv(shapes)
    packed = (inverses.real + inverses.imag).reshape(*shapes.shape[:2], -1).astype(np.float32)
    distances = np.maximum(packed @ products, np.float32(1e-3))
    scores = np.log(distances)
    scores *= -channels
    scores -= np.linalg.slogdet(shapes)[1].astype(np.float32)[..., None]
    scores -= scores.max(axis=1, keepdims=True)
    shares = np.exp(np.maximum(scores, -40, out=scores), out=scores)  # no denormal numbers
    shares *= allowed
    shares /= shares.sum(axis=1, keepdims=True)
    return shares, distances


def _unit(shapes: Array) -> Array:
    """Invertible, with a mean of 1 on the diagonal."""
    channels = shapes.shape[-1]
    scale = np.einsum("...ii->...", shapes).real[..., None, None] / channels
    unit: Array = shapes / scale + _LOADING * np.eye(channels)
    return unit


def _unpacked(packed: Floats) -> Array:
    channels = round(packed.shape[-1] ** 0.5)
    square = packed.reshape(*packed.shape[:-1], channels, channels).astype(np.float64)
    matrices: Array = (square + square.mT) / 2 + 0.5j * (square - square.mT)
    return matrices


def _outer_products(spectra: Spectra) -> Iterator[tuple[slice, Floats]]:
    """Batches of bins, with the (bins, channels ** 2, frames) products of their unit vectors."""
    bins, channels, frames = spectra.shape
    space = np.empty((_BATCH, channels * channels, frames), np.float32)
    for first in range(0, bins, _BATCH):
        part = spectra[first : first + _BATCH]
        scale = 1 / np.sqrt(power(part).sum(axis=1, keepdims=True) + _TINY)
        real, imaginary = (np.ascontiguousarray(x * scale) for x in (part.real, part.imag))
        _multiply(real, imaginary, space)
        yield slice(first, first + _BATCH), space[: len(part)]


@kernel
def _multiply(real: Floats, imaginary: Floats, products: Floats) -> None:
    bins, channels, frames = real.shape
    for f in range(bins):
        for i in range(channels):
            for j in range(channels):
                a, b, c, d = real[f, i], imaginary[f, i], real[f, j], imaginary[f, j]
                out = products[f, i * channels + j]
                for t in range(frames):
                    out[t] = a[t] * (c[t] - d[t]) + b[t] * (c[t] + d[t])
