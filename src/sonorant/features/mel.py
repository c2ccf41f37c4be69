"""Mel filter banks."""

import numpy as np

from sonorant.types import Doubles


def mel_filters(count: int, fft_size: int, rate: float, low: float, high: float) -> Doubles:
    """Triangles evenly spaced on HTK's mel scale, as (count, fft_size // 2 + 1) weights."""
    bottom, top = _mel(np.array([low, high], np.float64))
    spacing = (top - bottom) / (count + 1)
    centres = bottom + spacing * np.arange(1, count + 1)
    bins = _mel(np.arange(fft_size // 2 + 1, dtype=np.float64) * (rate / fft_size))
    weights: Doubles = np.maximum(0, 1 - np.abs(bins - centres[:, None]) / spacing)
    return weights


def mel_centres(count: int, low: float, high: float) -> Doubles:
    """Where those triangles peak, in hertz."""
    bottom, top = _mel(np.array([low, high], np.float64))
    return 700 * np.expm1(np.linspace(bottom, top, count + 2)[1:-1] / 1127)


def _mel(hertz: Doubles) -> Doubles:
    return 1127 * np.log1p(hertz / 700)
