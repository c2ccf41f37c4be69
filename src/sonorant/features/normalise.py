"""Mean and variance normalisation of one speaker's frames."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from sonorant.features.front_end import FrontEnd
from sonorant.features.spectral import Spectral
from sonorant.types import Bools, Floats, State

# How many frames the typical speaker counts for. A few words say more about their sounds than
# about their speaker.
_MEAN_PRIOR = 30
_VARIANCE_PRIOR = 200
_LOUD_RANGE, _STEADY = 7.0, 1.2  # in natural logarithms of energy: 30 and 5 dB
_USUAL_LEVELS = 2.3  # 10 dB
_DIGITAL_ZERO = -25.0
_STEADY_SECONDS = 0.5


class Voice(NamedTuple):
    """The mean and variance of static frames during speech."""

    mean: Floats
    variance: Floats
    # Of the typical voice: whether a speaker's own mean and variance take the place of these.
    cmn: bool = True
    cvn: bool = True

    @classmethod
    def from_state(cls, state: State) -> "Voice":
        mean, variance = (state[key].astype(np.float32) for key in ("mean", "variance"))
        return cls(mean, variance, bool(state.get("cmn", True)), bool(state.get("cvn", True)))


def loud(frames: Floats) -> Bools:
    """The frames that are likely speech, however much silence surrounds them."""
    floor, peak = np.partition(frames[:, 0], len(frames) // 20)[len(frames) // 20], _peak(frames)
    chosen: Bools = frames[:, 0] >= max(peak - _LOUD_RANGE, floor + 0.2 * (peak - floor))
    return chosen


def steady(frames: Floats, step: float = 0.01) -> Bools:
    """The frames in half-seconds whose level hardly changes, as that of speech always does."""
    length = round(_STEADY_SECONDS / step)
    starts = np.arange(0, max(len(frames) - length, 0) + 1, length)
    ranges = np.maximum.reduceat(frames[:, 0], starts) - np.minimum.reduceat(frames[:, 0], starts)
    flat = (ranges < _STEADY) & (len(frames) >= length)
    return np.repeat(flat, np.diff(starts, append=len(frames)))


def silent(frames: Floats, step: float = 0.01) -> Bools:
    """The steady frames that are far below the speech, or digital zeros."""
    ceiling = max(_peak(frames) - _LOUD_RANGE / 2, _DIGITAL_ZERO)
    chosen: Bools = steady(frames, step) & (frames[:, 0] < ceiling)
    return chosen


def _peak(frames: Floats) -> float:
    """Of the energy, a few clicks aside."""
    rank = len(frames) - 1 - min(len(frames) // 50, 100)
    return float(np.partition(frames[:, 0], rank)[rank])


def _levelled(pieces: Sequence[Floats]) -> list[Floats]:
    """One speaker's recordings may have been made at quite different gains."""
    peaks = np.array([_peak(piece) for piece in pieces])
    excesses = peaks - np.median(peaks)
    excesses -= np.clip(excesses, -_USUAL_LEVELS, _USUAL_LEVELS)
    levelled = list(pieces)
    for i in np.flatnonzero(excesses).tolist():
        if peaks[i] - np.percentile(pieces[i][:, 0], 5) > _LOUD_RANGE / 2:  # so someone speaks
            levelled[i] = pieces[i].copy()
            levelled[i][:, 0] -= excesses[i]
    return levelled


def measure_voice(pieces: Sequence[Floats], typical: Voice | None = None) -> Voice:
    """Measure one speaker, leaning on the `typical` speaker where there is little speech."""
    frames = np.concatenate(pieces)
    speech = frames[loud(frames)].astype(np.float64)
    count, mean, variance = len(speech), speech.mean(axis=0), speech.var(axis=0)
    if typical is not None:
        # The level is left alone: gain is arbitrary.
        mean[1:] += (typical.mean - mean)[1:] * _MEAN_PRIOR / (count * typical.cmn + _MEAN_PRIOR)
        variance += (
            (typical.variance - variance)
            * _VARIANCE_PRIOR
            / (count * typical.cvn + _VARIANCE_PRIOR)
        )
    return Voice(mean.astype(np.float32), np.maximum(variance, 1e-4).astype(np.float32))


def normalise(pieces: Sequence[Floats], typical: Voice | None = None) -> list[Floats]:
    """One speaker's pieces, with the speech in them at mean 0 and variance 1."""
    pieces = _levelled(pieces) if len(pieces) > 1 else pieces
    voice = measure_voice(pieces, typical)
    scale = 1 / np.sqrt(voice.variance)
    return [(piece - voice.mean) * scale for piece in pieces]


def typical_voice(voices: Iterable[Voice], front_end: FrontEnd | None = None) -> Voice:
    """The `front_end` that made the frames may switch normalisation by speaker off."""
    mean, variance = np.mean([voice[:2] for voice in voices], axis=0)
    if isinstance(front_end, Spectral):
        return Voice(mean, variance, front_end.cmn, front_end.cvn)
    return Voice(mean, variance)
