"""Relates the clocks of two recorders by the sound that both picked up."""

from collections.abc import Callable, Iterator
from functools import cache
from typing import NamedTuple

import numpy as np

from sonorant.dsp.correlation import at_lags, peak, phase_transform
from sonorant.jit import kernel
from sonorant.types import Doubles, Floats

RATE = 16000
MOST_DRIFT = 150e-6
TRAVEL = 0.012 * RATE  # samples: a lag this short may be sound crossing the room

_PROBE, _PROBES = 1 << 15, 48  # the length in samples, and the most that are compared
_SLACK = 0.06 * RATE  # by which a guessed lag may be out
_CLEAR = 6.5  # standard deviations by which a true peak stands out
_FEWEST_CLEAR = 0.2  # of the probes
_SAME_PATH = 1.0  # samples between the lags of one talker
_LEAST_RUN = 15 * RATE  # over less, a turning head looks like drift
_GUESS_SECONDS, _GUESSES = 30, 6
_TAPS, _PHASES = 32, 512


class Clock(NamedTuple):
    """Sample n of the reference is sample `offset + n * (1 + drift)` of this recorder."""

    offset: float = 0.0
    drift: float = 0.0

    def at(self, sample: float) -> float:
        return self.offset + sample * (1 + self.drift)

    def inverse(self) -> "Clock":
        return Clock(-self.offset / (1 + self.drift), -self.drift / (1 + self.drift))

    def then(self, other: "Clock") -> "Clock":
        """The clock of a third recorder, which has `other` with this one as its reference."""
        return Clock(other.at(self.offset), self.drift + other.drift + self.drift * other.drift)


# Gives so many samples from a first one, with zeros where the recording has none.
Reader = Callable[[int, int], Floats]


class Recorder(NamedTuple):
    read: Reader
    length: int
    levels: Floats  # decibels, at each `hop`
    hop: int


def find_clock(reference: Recorder, other: Recorder) -> Clock | None:
    """None if the two have no sound in common."""
    for anchor, lag in _guesses(reference, other):
        places, lags, tried = _probe(reference, other, anchor, lag)
        if len(lags) >= max(_FEWEST_CLEAR * tried, min(tried, 2), 1):
            return _fit(places, lags)
    return None


def _guesses(reference: Recorder, other: Recorder) -> Iterator[tuple[int, int]]:
    """A place in the reference and the lag there: none, and then where the onsets match."""
    yield 0, 0
    ours, theirs = _onsets(reference.levels), _onsets(other.levels)
    width = min(_GUESS_SECONDS * RATE // reference.hop, len(ours))
    size = 1 << (len(theirs) + width).bit_length()
    spectrum, found = np.fft.rfft(theirs, size), []
    count = min(max(_GUESSES, len(ours) // max(len(theirs), width) * 2), 2 * len(ours) // width)
    for first in np.linspace(0, len(ours) - width, count).astype(int).tolist():
        cross = spectrum * np.fft.rfft(ours[first : first + width], size).conj()
        match = np.roll(np.fft.irfft(phase_transform(cross)), width)
        found.append((match.max(), first + width // 2, int(match.argmax()) - width - first))
    for _, anchor, lag in sorted(found, reverse=True)[:_GUESSES]:
        yield anchor * reference.hop, lag * reference.hop


def _onsets(levels: Floats) -> Floats:
    rises: Floats = np.tanh(np.diff(levels, prepend=levels[:1]) / 6)
    return rises


def _probe(
    reference: Recorder, other: Recorder, anchor: int, lag: int
) -> tuple[Doubles, Doubles, int]:
    """The places where GCC-PHAT has a clear peak, the lags there, and how many had sound."""
    first, last = max(-lag, 0), min(reference.length, other.length - lag) - _PROBE
    count = min(_PROBES, 1 + (last - first) // (_PROBE // 2)) if last > first - _PROBE // 2 else 0
    taper = np.sqrt(np.hanning(_PROBE)).astype(np.float32)
    found, tried = [], 0
    for place in np.linspace(first, max(first, last), max(count, 1) if count else 0, dtype=int):
        reach = min(round(_SLACK + MOST_DRIFT * abs(place - anchor)), _PROBE // 2)
        pair = np.array([other.read(place + lag, _PROBE), reference.read(place, _PROBE)])
        if not pair.any(axis=1).all():
            continue
        tried += 1
        theirs, ours = phase_transform(np.fft.rfft(pair * taper))
        cross = theirs * ours.conj()
        cross[len(cross) // 2 :] = 0  # drift blurs the high frequencies
        correlation = np.abs(at_lags(cross, _PROBE // 2 - 1))  # a microphone may be inverted
        middle = len(correlation) // 2
        shift, height = peak(correlation[max(middle - reach, 0) : middle + reach + 1])
        if height > _CLEAR * np.sqrt(np.square(correlation).mean()):
            found.append((place + _PROBE / 2, lag + float(shift)))
    places, lags = np.reshape(found, (-1, 2)).T
    return places, lags, tried


def _fit(places: Doubles, lags: Doubles) -> Clock:
    """Each talker's lags lie on a line, and the lines are parallel: their slope is the drift."""
    early, late = np.triu_indices(len(lags), 1)
    runs, rises = places[late] - places[early], lags[late] - lags[early]
    slopes = np.append(0.0, (rises / runs)[np.abs(rises) < MOST_DRIFT * runs])
    fitting = np.abs(rises - slopes[:, None] * runs) < _SAME_PATH
    support, drift = fitting @ runs, 0.0
    best = fitting[support.argmax()]
    if support.max() > 2 * support[0] and best.sum() > 5 and runs[best].max() > _LEAST_RUN:
        drift = float(rises[best] @ runs[best] / (runs[best] @ runs[best]))
    offsets = lags - drift * places
    offsets = offsets[np.abs(offsets - np.quantile(offsets, 0.5, method="lower")) < 2 * TRAVEL]
    offset = float(np.percentile(offsets, [5, 95]).mean())  # midway between the talkers
    return Clock(0.0 if abs(offset) < TRAVEL and not drift else round(offset), drift)


def read_on_clock(read: Reader, clock: Clock, first: int, count: int) -> Floats:
    """What a recorder holds for `count` of the reference's samples from `first`."""
    start = clock.at(first)
    if not clock.drift:
        return read(round(start), count)
    origin = int(np.floor(start)) - _TAPS // 2 + 1
    samples = read(origin, round(count * (1 + clock.drift)) + _TAPS + 2)
    return _interpolate(samples, start - np.floor(start), 1 + clock.drift, count, _sincs())


@cache
def _sincs() -> Floats:
    apart = np.arange(_TAPS) - _TAPS // 2 + 1 - np.arange(_PHASES + 1)[:, None] / _PHASES
    sincs: Floats = (np.sinc(apart) * np.cos(np.pi * apart / _TAPS) ** 2).astype(np.float32)
    return sincs


@kernel
def _interpolate(samples: Floats, start: float, step: float, count: int, sincs: Floats) -> Floats:
    result = np.empty(count, np.float32)
    for n in range(count):
        place = start + n * step
        near, sinc = samples[int(place) :], sincs[int((place - int(place)) * _PHASES + 0.5)]
        total = np.float32(0)
        for k in range(_TAPS):
            total += near[k] * sinc[k]
        result[n] = total
    return result
