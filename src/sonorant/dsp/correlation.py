"""Correlation from spectra, plain or with the phase transform (GCC-PHAT: Knapp and Carter 1976).

All functions work along the last axis. A positive lag means that the first signal is the later.
"""

import numpy as np

from sonorant.types import Array, Floats

_TINY = 1e-30


def phase_transform(spectra: Array) -> Array:
    """Every frequency at the same strength, which sharpens the peak of the direct sound."""
    whitened: Array = spectra * (1 / (np.abs(spectra) + _TINY))
    return whitened


def at_lags(cross_spectra: Array, reach: int) -> Floats:
    """The circular correlation at lags from -reach to reach."""
    circular = np.fft.irfft(cross_spectra)
    parts = circular[..., circular.shape[-1] - reach :], circular[..., : reach + 1]
    return np.concatenate(parts, axis=-1, dtype=np.float32)


def peak(correlation: Floats) -> tuple[Floats, Floats]:
    """The lag of the highest value, to a fraction of a sample, and that value."""
    last = correlation.shape[-1] - 1
    best = correlation.argmax(axis=-1, keepdims=True)
    around = np.take_along_axis(correlation, (best + np.arange(-1, 2)).clip(0, last), axis=-1)
    before, height, after = np.moveaxis(around, -1, 0)
    shift = (after - before) / np.maximum(2 * (2 * height - before - after), _TINY)
    lag = np.clip(best[..., 0] + shift, 0, last) - last / 2
    return lag.astype(np.float32), height
