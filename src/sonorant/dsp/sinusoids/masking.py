"""How much error each band can hide. The decoder works it out too, from the bands' levels.

Powers are in doublings, of 3 dB. Only exactly rounded arithmetic is used, so all machines agree.
"""

import numpy as np

from sonorant.dsp.smoothing import peaks_nearby
from sonorant.types import Doubles, Ints

RATE = 16000
FULL_SCALE, LOUDEST = 48, 63  # levels; 0 is silence
_RANGE = 28  # below a packet's loudest band, further than which is silence
_UPWARD, _DOWNWARD = 3.5, 8.0  # how fast masking falls off, for each Bark
_FADING = 6.0  # and for each frame after the masker
_GROWTH = 0.5  # at these rates the error is heard, and is least so if it follows the mask in part
_TILT = 0.25  # for each Bark: high bands share a critical band, and the ear follows them less
_EVENING = 0.4  # of the loudness nearby, so that a quiet speaker is not starved by a loud one
_NEARBY = 15  # frames on each side


def levels_of(segments: Doubles) -> Ints:
    """The power of each of (frames, bands, n) segments."""
    powers = np.log2(np.square(segments).mean(axis=2) + 1e-30)
    levels: Ints = np.clip(np.rint(powers) + FULL_SCALE, 0, LOUDEST).astype(np.int32)
    levels[levels < levels.max() - _RANGE] = 0
    return levels


def tolerances(levels: Ints) -> Doubles:
    """The power of the error that suits each segment, but for an offset that sets the bit rate."""
    bands = levels.shape[1]
    centres = (np.arange(bands) + 0.5) * (RATE / 2 / bands)
    barks = 26.81 * centres / (1960 + centres)  # Traunmüller's formula, less its constant
    above = barks[:, None] - barks
    mask = (levels[:, None, :] - np.maximum(_UPWARD * above, -_DOWNWARD * above)).max(axis=2)
    fading = _FADING * np.arange(len(levels))[:, None]
    mask = np.maximum.accumulate(mask + fading) - fading
    nearby = peaks_nearby(levels.max(axis=1), _NEARBY)[:, None]
    allowed: Doubles = _GROWTH * mask + _TILT * barks + _EVENING * (nearby - LOUDEST)
    return allowed
