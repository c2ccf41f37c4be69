"""Measures what makes a recording hard to align: its band, its level and its clipping."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from sonorant.audio import Audio
from sonorant.types import Array, Doubles, Floats

_FRAME_SECONDS = 0.032
_BAND_HZ = 50
_BANDS = 160  # up to 8 kHz
_LOW = slice(1, 4)  # 50 to 200 Hz
_CORE = slice(6, 68)  # 300 to 3400 Hz, which even a telephone carries
_HIGH = slice(95, 140)  # 4750 to 7000 Hz
_LOUD_DB = 20  # frames this close to the loudest count towards the level
_AT_PEAK = 0.999
_NOTHING = 1e-20


@dataclass(frozen=True, slots=True)
class Quality:
    duration: float
    level: float  # dB below full scale, of the loud frames
    contrast: float  # dB from the quietest frames to the loudest
    high_band: float  # the spectrum's mean height above the telephone band against within it, dB
    low_band: float  # the same below it
    clipped: float  # the share of the loud frames' samples that lie at the peak


class Peak(NamedTuple):
    height: float
    samples: int  # how many reach it

    @classmethod
    def of(cls, samples: Floats) -> "Peak":
        size = np.abs(samples)
        height = min(float(size.max(initial=0)), 1.0)  # lossy coding makes clipping overshoot
        return cls(height, int(np.count_nonzero(size >= _AT_PEAK * height)))


def at_highest(peaks: Sequence[Peak]) -> list[int]:
    """How many samples reach the highest peak, in each block that has it."""
    highest = max(peak.height for peak in peaks)
    return [peak.samples for peak in peaks if peak.height >= _AT_PEAK * highest > 0]


def measure_quality(audio: Audio) -> Quality:
    """Of the samples as they are stored, in the channels that hold speech, a block at a time."""
    channels = audio.speech_channels()
    spectrum, powers = np.zeros(_BANDS), [np.zeros(0)]
    peaks: list[Peak] = []
    duration, samples_seen = 0.0, 0
    for rate, stored in audio.stored_blocks():
        samples = stored[np.minimum(channels, len(stored) - 1)]
        duration += samples.shape[1] / rate
        samples_seen += samples.size
        peaks.append(Peak.of(samples))
        power, bands = _analyse(samples, rate)
        powers.append(power)
        spectrum += bands
    frames = np.concatenate(powers)
    loud = frames[frames >= frames.max() * 10 ** (-_LOUD_DB / 10)]
    at_peak = sum(at_highest(peaks))
    sounding = frames[frames > 0] if frames.any() else frames
    return Quality(
        duration,
        _decibels(loud.mean()),
        _decibels(frames.max()) - _decibels(np.percentile(sounding, 5)),
        _decibels(spectrum[_HIGH].mean()) - _decibels(spectrum[_CORE].mean()),
        _decibels(spectrum[_LOW].mean()) - _decibels(spectrum[_CORE].mean()),
        max(at_peak - 2 * len(channels), 0) / (samples_seen * len(loud) / len(frames)),
    )


def _analyse(samples: Floats, rate: int) -> tuple[Doubles, Doubles]:
    """Each frame's power, and the energy in each band."""
    size = round(_FRAME_SECONDS * rate)
    frames = np.pad(samples, ((0, 0), (0, -samples.shape[1] % size)), mode="reflect")
    frames = frames.reshape(len(samples), -1, size)
    frames -= frames.mean(axis=2, keepdims=True)
    power = np.square(frames).mean(axis=(0, 2), dtype=np.float64)
    spectra = np.fft.rfft(frames * np.hanning(size).astype(np.float32), norm="ortho")
    energy = np.square(np.abs(spectra)).sum(axis=(0, 1), dtype=np.float64) / size
    band = (np.fft.rfftfreq(size, 1 / rate) / _BAND_HZ).astype(int)
    return power, np.bincount(band, energy, _BANDS)[:_BANDS].astype(np.float64)


def _decibels(power: float | Array) -> float:
    return float(10 * np.log10(power + _NOTHING))
