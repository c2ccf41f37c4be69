"""Pitch tracking: the best path through the peaks of a normalised autocorrelation.

The candidates and their strengths follow Boersma (1993). Each falls into a bin of a semitone, so
that the path is that of an ordinary HMM, and keeps its exact frequency.
"""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from sonorant.dsp.stft import Spectra, hann, windows
from sonorant.jit import kernel
from sonorant.search.best_states import best_states
from sonorant.types import Floats

STEP = 0.01
_PERIODS = 3  # of the lowest pitch, in a window
_BINS = 12  # to the octave
_LEAP = 5  # bins: any larger step passes through an unvoiced frame
_VOICING, _SILENCE = 0.45, 0.03
_JUMP_COST, _VOICING_COST = 0.35, 0.14  # for a step of 10 ms
_NO_PEAK = -1.0
_BEAM = 1.5
_BAND, _REACH = 1500.0, 2.5  # for one voice: the hertz that count, and times its median pitch
_BATCH = 128


class Pitch(NamedTuple):
    """Frame t is centred on (t + 1/2) steps."""

    hertz: Floats  # 0 where there is no voicing
    periodicity: Floats  # from 0 to 1: the height of the best peak, voiced or not


def track_pitch(
    samples: Floats,
    rate: int,
    *,
    step: float = STEP,
    floor: float = 60.0,
    ceiling: float = 500.0,
    octave_cost: float = 0.01,
    one_voice: bool = False,
    by_peaks: bool = False,
) -> Pitch:
    """The pitch of mono samples, between `floor` and `ceiling` hertz.

    A greater `octave_cost` favours the higher candidates more. With `one_voice`, a ringing first
    formant or a whistling s, far above the usual pitch, is not taken for it. With `by_peaks`,
    silence is judged against the greatest sample, as Praat does, and not by energy.
    """
    frames = windows(samples, round(_PERIODS * rate / floor), round(step * rate))
    bins = int(_BINS * np.log2(ceiling / floor)) + 1
    scores = np.full((len(frames), bins + 1), _NO_PEAK, np.float32)  # the last is for no voicing
    hertz, levels = np.zeros_like(scores), np.zeros(len(frames), np.float32)
    band = _BAND if one_voice else np.inf
    for first in range(0, len(frames), _BATCH):
        batch = slice(first, first + _BATCH)
        curves, levels[batch] = autocorrelation(frames[batch], int(rate / floor) + 3, band / rate)
        _note_peaks(curves, float(rate), float(floor), float(ceiling), scores[batch], hertz[batch])
    periodicity = scores.max(axis=1).clip(0, 1)
    scores[:, :-1] -= octave_cost * np.arange(bins, 0, -1) / _BINS
    loudest = np.percentile(levels, 99) if len(levels) else 0  # a click must not silence the rest
    if by_peaks and len(samples):
        hop, mean = round(step * rate), samples.mean()
        period = max(round(rate / floor), hop)
        first = max((frames.shape[1] - hop) // 2 - (period - hop) // 2, 0)
        middles = frames[:, first : first + period]
        levels = np.maximum(middles.max(axis=1) - mean, mean - middles.min(axis=1))
        loudest = max(samples.max() - mean, mean - samples.min())
    quietness = 2 - levels / max(loudest, 1e-20) * (1 + _VOICING) / _SILENCE
    scores[:, -1] = _VOICING + np.maximum(quietness, 0)

    apart = np.abs(np.arange(bins + 1) - np.arange(bins + 1)[:, None])
    costs = np.where(apart <= _LEAP * max(step / 0.01, 1), _JUMP_COST * apart / _BINS, np.inf)
    costs[-1, :-1] = costs[:-1, -1] = _VOICING_COST

    def best_path() -> Floats:
        return hertz[np.arange(len(hertz)), best_states(scores, -costs * 0.01 / step, beam=_BEAM)]

    found = best_path()
    if one_voice and found.any() and found.max() > (top := _REACH * np.median(found[found > 0])):
        scores[hertz > top] = _NO_PEAK
        found = best_path()
    return Pitch(found, periodicity)


def autocorrelation(frames: Floats, lags: int, band: float = np.inf) -> tuple[Floats, Floats]:
    """Of each frame, scaled so that a periodic one reaches 1 at its period; and their levels.

    `band` is in cycles a sample.
    """
    width = frames.shape[1]
    size = -(-(width + lags) // 128) * 128
    spectra = power_spectra(frames, size)
    if band < 0.5:
        spectra *= (1 / (1 + (np.fft.rfftfreq(size) / band) ** 8)).astype(np.float32)
    curves = _correlated(spectra, lags) / _window_curve(width, size, lags)
    energies = np.maximum(curves[:, 0], np.float32(1e-30))
    return curves / energies[:, None], np.sqrt(energies)


def power_spectra(frames: Floats, size: int) -> Spectra:
    """Of each frame less its mean, under a Hann window. They are real, but kept for an inverse."""
    # NumPy transforms several rows at once only if it has no padding to do.
    tapered = np.zeros((len(frames), size), np.float32)
    _taper(frames, hann(frames.shape[1]), tapered)
    spectra: Spectra = np.fft.rfft(tapered, norm="ortho")  # type: ignore[assignment]
    _square(spectra.reshape(-1).view(np.float32))
    return spectra


def _correlated(spectra: Spectra, lags: int) -> Floats:
    return np.fft.irfft(spectra, norm="ortho")[..., :lags]  # type: ignore[return-value]


@lru_cache(64)
def _window_curve(width: int, size: int, lags: int) -> Floats:
    spectrum = np.fft.rfft(hann(width), size, norm="ortho")
    return _correlated(spectrum * spectrum.conj(), lags)  # type: ignore[arg-type]


@kernel
def _taper(frames: Floats, taper: Floats, tapered: Floats) -> None:
    for t in range(len(frames)):
        row, total = tapered[t], np.float32(0)
        for i in range(len(taper)):
            row[i] = frames[t, i]
        for i in range(len(taper)):
            total += row[i]
        mean = total / np.float32(len(taper))
        for i in range(len(taper)):
            row[i] = (row[i] - mean) * taper[i]


@kernel
def _square(parts: Floats) -> None:
    for i in range(len(parts) // 2):
        parts[2 * i] = parts[2 * i] * parts[2 * i] + parts[2 * i + 1] * parts[2 * i + 1]
        parts[2 * i + 1] = 0


@kernel
def _note_peaks(
    curves: Floats, rate: float, floor: float, ceiling: float, scores: Floats, hertz: Floats
) -> None:
    for t in range(len(curves)):
        curve = curves[t]
        for lag in range(max(int(rate / ceiling), 1), len(curve) - 1):
            before, here, after = curve[lag - 1], curve[lag], curve[lag + 1]
            if here > 0 and before < here >= after:
                shift = 0.5 * (before - after) / (before - 2 * here + after)
                height = here - 0.25 * (before - after) * shift
                frequency = rate / (lag + shift)
                if floor <= frequency <= ceiling:
                    strength = min(height, 1 / height)
                    place = int(_BINS * np.log2(frequency / floor))
                    if strength > scores[t, place]:
                        scores[t, place], hertz[t, place] = strength, frequency
