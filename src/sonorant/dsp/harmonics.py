"""Two voices out of one channel, by harmonic enhancement and suppression (Morgan et al. 1997)."""

import numpy as np

from sonorant.dsp.pitch import track_pitch
from sonorant.dsp.stft import istft, stft
from sonorant.types import Floats

_STEP = 0.016  # seconds: a quarter of the window
_OCTAVE_COST = 0.08  # a mixture is most periodic at a period that both voices share
_HIGHEST = 4000.0  # hertz: above this, harmonics wander too far to be found
_FLOOR = 0.1  # the least gain: holes in a spectrum harm recognition more than a faint voice does


def separate_harmonics(samples: Floats, rate: int, pitches: tuple[float, float]) -> Floats:
    """(2, samples): the voices whose usual pitches, in hertz, are `pitches`.

    In each voiced frame the stronger voice gets the harmonics of its pitch, and the other gets
    what lies between them. Unvoiced frames go to both.
    """
    hop = round(_STEP * rate)
    spectra = stft(samples, 4 * hop, hop)
    hertz = track_pitch(samples, rate, step=_STEP, octave_cost=_OCTAVE_COST).hertz
    voiced, bins = hertz > 0, np.linspace(0, rate / 2, spectra.shape[1], dtype=np.float32)
    comb = np.square(np.cos(np.pi * bins / np.maximum(hertz, 1)[:, None]))
    comb = np.where(voiced[:, None] & (bins < _HIGHEST), comb, 0.5)

    # A contour belongs to one voice for as long as it runs without a leap.
    octaves = np.log2(np.maximum(hertz, 1))
    contours = np.cumsum(np.abs(np.diff(octaves, prepend=octaves[:1])) > 0.2)
    heights = (np.bincount(contours, octaves) / np.bincount(contours))[contours]
    is_first = np.abs(heights - np.log2(pitches[0])) <= np.abs(heights - np.log2(pitches[1]))
    first = np.where(is_first[:, None], comb, 1 - comb)
    gains = np.clip(2 * np.array([first, 1 - first]), _FLOOR, 1).astype(np.float32)
    return istft(spectra * gains, hop, len(samples))
