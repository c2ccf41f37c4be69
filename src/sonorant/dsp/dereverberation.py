"""Dereverberation by weighted prediction error (Nakatani et al. 2010)."""

import numpy as np

from sonorant.dsp.stft import Spectra, power

_BATCH = 4  # bins: their past stays in the cache
_DELAY = 2  # frames: nearer ones would predict the direct sound
_LOADING = 1e-4
_FRAMES_A_WEIGHT = 8  # with fewer, the filter would predict the speech itself


def dereverberate(spectra: Spectra, *, taps: int) -> Spectra:
    """(bins, channels, frames) spectra, less what earlier frames predict of them."""
    bins, channels, frames = spectra.shape
    taps = min(taps, frames // (_FRAMES_A_WEIGHT * channels))
    if not taps:
        return spectra
    size = taps * channels
    dry = np.empty_like(spectra)
    stack = np.zeros((_BATCH, size + channels, frames), np.complex64)
    for first in range(0, bins, _BATCH):
        now = spectra[first : first + _BATCH]
        both = stack[: len(now)]
        for tap in range(taps):
            rows, lag = slice(tap * channels, (tap + 1) * channels), _DELAY + tap
            both[:, rows, lag:] = now[..., :-lag]
        both[:, size:] = now
        past = both[:, :size]
        level = power(now).mean(axis=1, keepdims=True)
        level += 1e-4 * level.mean(axis=2, keepdims=True) + 1e-20
        weighted = past.conj()
        weighted *= 1 / level
        products = (weighted @ both.mT).astype(np.complex128)
        square = products[..., :size]
        loading = _LOADING * np.einsum("bii->b", square) / size + 1e-10
        square += loading[:, None, None] * np.eye(size)
        filters = np.linalg.solve(square, products[..., size:]).astype(np.complex64)
        dry[first : first + _BATCH] = now - filters.mT @ past
    return dry
