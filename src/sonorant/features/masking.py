"""Noise masking: clean and noisy sound get the same background, a fixed way below the speech."""

import numpy as np

from sonorant.dsp.smoothing import smoothed
from sonorant.types import Floats

_NOISE_AND_SPEECH = 15, 95  # percentiles of a band's smoothed energy
_NEIGHBOURS = 0.6
_BIAS, _LEAST_KEPT = 1.3, 0.05


def masked(energies: Floats, decibels: float) -> Floats:
    """Take each band's own noise away, and add a steady one this far below its speech."""
    levels = smoothed(np.ascontiguousarray(energies), _NEIGHBOURS)
    noise, speech = np.percentile(levels, _NOISE_AND_SPEECH, axis=0).astype(np.float32)
    kept = np.maximum(1 - _BIAS * noise / levels, _LEAST_KEPT)
    covered: Floats = kept * energies + speech * np.float32(10 ** (-decibels / 10))
    return covered
