"""Frame by frame, the signs that two people are talking at once."""

import numpy as np

from sonorant.dsp.correlation import at_lags, phase_transform
from sonorant.dsp.lpc import predictors
from sonorant.dsp.pitch import Pitch
from sonorant.dsp.smoothing import averaged
from sonorant.dsp.stft import Spectra, hann, power, stft, windows
from sonorant.jit import kernel
from sonorant.meetings.room.frames import HOP, RATE
from sonorant.pretrained.voice import STEP as VOICE_STEP
from sonorant.pretrained.voice import VoiceDetector
from sonorant.types import Array, Floats, Ints

_SIZE = 4 * HOP
_KEPT = _SIZE // 4  # bins: pitch is sought below 4 kHz, and so at half the rate
_SHORTEST, _LONGEST = 20, 128  # periods, in samples at half the rate
_BANDS = (4, 40), (40, 100), (100, 256)  # bins: divided at 625 and 1560 Hz
_ORDER = 10  # of linear prediction
_OTHERS, _REACH = 3, 400  # channels that the best is correlated with, and over how many samples
_TINY = np.float32(1e-12)


def overlap_cues(samples: Floats, pitch: Pitch, detector: VoiceDetector) -> dict[str, Floats]:
    """(frames, values) for each kind of cue in (channels, samples), of which the first is best."""
    spectra = stft(samples[: 1 + _OTHERS], _SIZE, HOP)
    low = spectra[0, :, : _KEPT + 1]
    frames, residual = windows(samples[0], _SIZE, HOP), _prediction_residual(low)
    voiced = pitch.hertz > 0
    periods = np.where(voiced, RATE / np.maximum(pitch.hertz, 1), 0).astype(np.int32)
    leaps = np.abs(np.diff(np.log(np.maximum(pitch.hertz, 1)), prepend=0))
    crossings = np.diff(np.signbit(frames[:, _SIZE // 4 : -_SIZE // 4])).mean(axis=1)
    tilt = np.log((power(low[:, :64]).sum(axis=1) + _TINY) / (power(low).sum(axis=1) + _TINY))
    voice = detector.probabilities(samples[0]).repeat(round(VOICE_STEP * RATE) // HOP)
    cues = {
        "pitch": [
            *_pulses(residual, np.ascontiguousarray(frames), periods).T,
            *_band_pitches(low),
            np.where(leaps < 2, np.minimum(leaps, 0.3), 0),
        ],
        "voicing": [voiced, pitch.periodicity, crossings, tilt],
        "peak-valley": [_peak_valley_ratio(low)],
        "kurtosis": [_kurtosis(frames), _kurtosis(residual)],
        "speech": [voice[: len(frames)]],
    }
    if len(spectra) > 1:
        cues["correlation"] = _correlations(spectra)
    return {name: np.stack(values, axis=1, dtype=np.float32) for name, values in cues.items()}


def _kurtosis(frames: Floats) -> Array:
    """Its logarithm. A sum of voices is nearer to a Gaussian than one voice is."""
    squares = np.square(frames)
    squares /= squares.mean(axis=1, keepdims=True) + _TINY
    return np.asarray(np.log1p(np.square(squares).mean(axis=1)))


def _prediction_residual(spectra: Spectra) -> Floats:
    """The middle half of each frame, less what linear prediction explains."""
    lags = np.fft.irfft(power(spectra), norm="ortho")[:, : _ORDER + 1].astype(np.float64)
    lags[:, 0] = lags[:, 0] * 1.0001 + _TINY
    inverse = -predictors(lags).astype(np.float32)
    inverse[:, 0] = 1
    response = np.fft.rfft(inverse, 2 * _KEPT, norm="ortho")
    middle = slice(_KEPT // 2, -_KEPT // 2)
    residual = np.fft.irfft(spectra * response, norm="ortho")[:, middle] / hann(2 * _KEPT)[middle]
    return np.asarray(residual)


@kernel
def _pulses(residuals: Floats, frames: Floats, periods: Ints) -> Floats:
    """How unevenly the residual's pulses are spaced (pitch prediction: Lewis and Ramachandran
    2001), and how much adjacent periods differ (Lovekin et al. 2001)."""
    values = np.zeros((len(frames), 2), np.float32)
    for t in range(len(frames)):
        residual, top = residuals[t], 0.0
        for value in residual:
            top = max(top, abs(value))
        previous, count, total, squares = -1, 0, 0.0, 0.0
        for n in range(len(residual)):
            if abs(residual[n]) > 0.6 * top and (previous < 0 or n - previous >= _SHORTEST):
                if previous >= 0:
                    count += 1
                    total += n - previous
                    squares += (n - previous) ** 2
                previous = n
        if count > 1:
            values[t, 0] = np.sqrt(max(squares * count / total**2 - 1, 0))
        frame, period, difference, energy = frames[t], periods[t], 0.0, 1e-12
        for n in range(_SIZE // 2 - period, _SIZE // 2):
            difference += (frame[n] - frame[n + period]) ** 2
            energy += frame[n] ** 2 + frame[n + period] ** 2
        values[t, 1] = difference / energy
    return values


def _band_pitches(spectra: Spectra) -> list[Floats]:
    """How periodic each band is, and how much less so at the period of the bands together."""
    magnitudes = np.zeros((len(_BANDS), *spectra.shape), np.float32)
    for band, (low, high) in zip(magnitudes, _BANDS, strict=True):
        band[:, low:high] = np.abs(spectra[:, low:high])
    curves = np.fft.irfft(magnitudes, norm="ortho")
    curves = curves[..., _SHORTEST:_LONGEST] / (curves[..., :1] + _TINY)
    shared = curves[:, np.arange(len(spectra)), curves.sum(axis=0).argmax(axis=1)]
    own = curves.max(axis=2)
    return [*own, *(own - shared)]


def _peak_valley_ratio(spectra: Spectra) -> Floats:
    """The log ratio of the spectral autocorrelation's first peak to the valley before it."""
    transformed: Array = np.fft.rfft(np.abs(spectra), 3 * _KEPT // 2, norm="ortho")
    curves = np.fft.irfft(power(transformed), norm="ortho")[:, :28] + _TINY  # up to 440 Hz
    valleys = np.maximum(np.minimum.accumulate(curves, axis=1), _TINY)
    return np.log(np.maximum((curves / valleys).max(axis=1), 1))  # type: ignore[no-any-return]


def _correlations(spectra: Spectra) -> list[Floats]:
    """The least and the greatest peak over the other channels, plain and with whitening."""
    unit = spectra / np.sqrt(power(spectra).mean(axis=2, keepdims=True) + _TINY)
    cross = unit[1:] * unit[0].conj()
    cues = []
    for weighted in cross, phase_transform(cross):
        peaks = averaged(at_lags(weighted, _REACH).swapaxes(0, 1), 2).max(axis=2)
        cues += [peaks.min(axis=1), peaks.max(axis=1)]
    return cues
