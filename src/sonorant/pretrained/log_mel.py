"""The features that Parakeet was trained on: log mel powers, standardised over the piece."""

from functools import cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from sonorant.types import Floats

RATE = 16000
HOP = 160
_WINDOW = 400
_FFT = 512
_PREEMPHASIS = 0.97
_POWER_FLOOR = 2.0**-24


def log_mel(samples: Floats, bands: int) -> Floats:
    """Shaped (len(samples) // HOP, bands). Needs samples for two frames."""
    emphasised = np.concatenate([samples[:1], samples[1:] - _PREEMPHASIS * samples[:-1]])
    windows = sliding_window_view(np.pad(emphasised, _WINDOW // 2), _WINDOW)
    frames = windows[::HOP][: len(samples) // HOP] * np.hanning(_WINDOW).astype(np.float32)
    spectrum = np.fft.rfft(frames, _FFT)
    features = np.log((spectrum.real**2 + spectrum.imag**2) @ _filters(bands) + _POWER_FLOOR)
    features -= features.mean(axis=0, dtype=np.float64)
    standardised: Floats = features / (features.std(axis=0, ddof=1) + 1e-5)
    return standardised


@cache
def _filters(bands: int) -> Floats:
    """Triangles of equal area on Slaney's scale: linear to 1 kHz (15 mels), logarithmic above."""
    step = np.log(6.4) / 27
    mels = np.linspace(0, 15 + np.log(RATE / 2 / 1000) / step, bands + 2)
    edges = np.where(mels < 15, mels * 1000 / 15, 1000 * np.exp((mels - 15) * step))
    hertz = np.fft.rfftfreq(_FFT, 1 / RATE)
    corners = sliding_window_view(edges, 3)
    triangles = [np.interp(hertz, at, [0, 2 / (at[2] - at[0]), 0]) for at in corners]
    return np.array(triangles, np.float32).T
