"""Tells speech from noise in a spectrogram, and follows the noise's spectrum as it changes.

The minima of the smoothed spectrum give a first estimate (after Martin 2001), so no pause is
needed. Each frame and each bin is then classified against it, and those of noise are averaged.
"""

import numpy as np

from sonorant.dsp.smoothing import smoothed
from sonorant.types import Floats

TINY = np.float32(1e-20)

# Times are in frames of about 16 ms.
_MINIMUM_REACH, _MINIMUM_BIAS = 60, 2.0
_ALONG_TIME, _ALONG_FREQUENCY, _MEMORY = 0.55, 0.6, 1 - 1 / 30
_SPEECH_RATIO = 1.8  # to the noise, at which a bin is as likely to hold speech as not
_SPEECH_EXCESS, _SHARPNESS = 0.25, 8.0  # the same for a frame's mean log ratio
_BETWEEN_HARMONICS = 0.05  # what a quiet bin counts for in a frame of speech
_BIAS = 1.05  # loud bins of noise are taken for speech


def track_noise(powers: Floats) -> Floats:
    """The noise's expected power in each of (frames, bins)."""
    local = smoothed(smoothed(powers, _ALONG_TIME).T.copy(), _ALONG_FREQUENCY).T + TINY
    noise = _MINIMUM_BIAS * smoothed(_lowest(local, _MINIMUM_REACH), _MEMORY)
    for _ in range(2):
        shares = _noise_shares(local / noise)
        noise = _BIAS * smoothed(shares * powers, _MEMORY) / smoothed(shares, _MEMORY) + TINY
    return noise


def _noise_shares(ratios: Floats) -> Floats:
    """The classifier: how far each bin is to be taken for noise alone."""
    ratios = np.minimum(ratios, 1e3)
    excess = np.log(np.maximum(ratios, 1)).mean(axis=1, keepdims=True)
    pause = 1 / (1 + np.exp(_SHARPNESS * (excess - _SPEECH_EXCESS)))
    shares: Floats = (_BETWEEN_HARMONICS + pause) / (1 + ((ratios / _SPEECH_RATIO) ** 2) ** 2)
    return shares


def _lowest(values: Floats, reach: int) -> Floats:
    """The minimum of the rows within `reach` of each."""
    lowest, done = values.copy(), 0
    while (step := min(done + 1, reach - done)) > 0:
        before = lowest.copy()
        np.minimum(lowest[step:], before[:-step], out=lowest[step:])
        np.minimum(lowest[:-step], before[step:], out=lowest[:-step])
        done += step
    return lowest
