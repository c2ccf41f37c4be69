"""Finds the channels that hold speech, and how to add them without their cancelling."""

from collections.abc import Iterable

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from sonorant.decoding.source import Block
from sonorant.types import Doubles, Floats

_FRAME_SECONDS = 0.025
_BAND_HZ = (200, 3500)
_SMOOTHING_FRAMES = 4
_SYLLABLE_FRAMES = 24  # a syllable rises and falls within this many frames of its peak
_SYLLABLE_RISE = 10**0.7  # 7 dB, more than steady noise wavers by
_FEWEST_FRAMES = 4
_FAINTEST = 10**-4.5  # a channel 45 dB below the loudest holds only leakage
_OPPOSED = -0.1  # the correlation below which a channel is turned over


def mixing_weights(blocks: Iterable[Block], count: int) -> Floats:
    """A weight for each of `count` channels: 0 without speech, negative for opposite polarity."""
    products = np.zeros((count, count))
    energies = [np.zeros((count, 0))]
    for block in blocks:
        centred = block.samples - block.samples.mean(axis=1, keepdims=True)
        products += centred @ centred.T
        energies.append(_band_energies(centred, block.rate))
    power = np.diag(products)
    levels = np.array([_syllable_level(row) for row in np.concatenate(energies, axis=1)])
    if not levels.any():
        levels = power
    used = levels >= _FAINTEST * levels.max()
    loudest = levels.argmax()
    opposed = products[loudest] < _OPPOSED * np.sqrt(power * power[loudest])
    signs = np.where(opposed, -1, 1) * used
    weights: Floats = (signs * signs[used.argmax()] / used.sum()).astype(np.float32)
    return weights


def _band_energies(samples: Floats, rate: int) -> Doubles:
    """Each channel's energy in the speech band, shaped (channels, frames)."""
    size = round(_FRAME_SECONDS * rate)
    count = samples.shape[1] // size
    frames = samples[:, : count * size].reshape(len(samples), count, size)
    low, high = (round(hertz * _FRAME_SECONDS) for hertz in _BAND_HZ)
    band = np.fft.rfft(frames * np.hanning(size).astype(np.float32), norm="ortho")[..., low:high]
    energies: Doubles = np.square(np.abs(band), dtype=np.float64).sum(axis=2) / size
    return energies


def _syllable_level(energy: Doubles) -> float:
    """The mean energy of frames that stand above what comes both before and after them."""
    if len(energy) <= _SMOOTHING_FRAMES:
        return 0.0
    smooth = sliding_window_view(energy, _SMOOTHING_FRAMES).mean(axis=1)
    padded = np.pad(smooth, _SYLLABLE_FRAMES, mode="reflect")
    floors = sliding_window_view(padded, _SYLLABLE_FRAMES + 1).min(axis=1)
    floor = np.maximum(floors[:-_SYLLABLE_FRAMES], floors[_SYLLABLE_FRAMES:])
    peaks = smooth[smooth > _SYLLABLE_RISE * floor]
    return float(peaks.mean()) if len(peaks) >= _FEWEST_FRAMES else 0.0
