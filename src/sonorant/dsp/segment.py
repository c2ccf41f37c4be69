"""Finding the speech in a recording, and cutting a recording of any length at its pauses."""

from collections.abc import Iterable, Iterator
from typing import Protocol

import numpy as np

from sonorant.dsp.smoothing import moving_mean
from sonorant.transcript import Mark
from sonorant.types import Doubles, Floats

SPEECH = "speech"

_STEP = 0.01  # seconds between loudness measurements
_SPANS = (5, 21, 51)  # in steps: quiet over all three is a pause, not the closure of a stop
_FLOOR = 1e-10
_CLEAR_PAUSE = 15.0  # decibels below the speech around it


class Segmenter(Protocol):
    """Channels to labelled intervals: speech, overlap, speakers."""

    def segment(self, samples: Floats, rate: int) -> list[Mark]:
        """The intervals of `samples`, shaped (n,) or (n, channels), in order of their starts."""


def cut_at_pauses(
    blocks: Iterable[Floats], rate: int, *, longest: float, segmenter: Segmenter | None = None
) -> Iterator[tuple[float, Floats]]:
    """(start in seconds, samples) pieces that together hold every sample once.

    No piece is longer than `longest` seconds, and none is shorter than a third of that unless
    it is the only one. Where noise or music fills the pauses, `segmenter` is asked for them.
    """
    limit = max(round(longest * rate), 1)
    least = max(limit // 3, 1)
    start = 0
    held: list[Floats] = []
    count = 0

    def pieces(*, leaving: int) -> Iterator[tuple[float, Floats]]:
        nonlocal start, held, count
        samples = held[0] if len(held) == 1 else np.concatenate(held)
        while len(samples) > leaving:
            latest = min(limit, len(samples) - least)
            cut = _best_pause(samples[: limit + least], rate, least, latest, segmenter)
            yield start / rate, samples[:cut]
            start, samples = start + cut, samples[cut:]
        held, count = [samples], len(samples)

    for block in blocks:
        held.append(block)
        count += len(block)
        if count > limit + least:
            yield from pieces(leaving=limit + least)
    if count:
        yield from pieces(leaving=limit)
        yield start / rate, held[0]


def _best_pause(
    samples: Floats, rate: int, earliest: int, latest: int, segmenter: Segmenter | None
) -> int:
    step = max(round(_STEP * rate), 1)
    first, last = -(-earliest // step), min(latest, len(samples) - step - 1) // step
    if last <= first:
        return latest
    loudness = _loudness(samples, step)
    cost = loudness[first : last + 1]
    if segmenter and cost.min() > np.percentile(loudness, 75) - _CLEAR_PAUSE:
        spoken = np.zeros(len(loudness))
        for mark in segmenter.segment(samples, rate):
            spoken[round(mark.start * rate / step) : round(mark.end * rate / step)] = 1
        cost = cost + _CLEAR_PAUSE * moving_mean(spoken, _SPANS[1])[first : last + 1]
    return (last - int(np.argmin(cost[::-1]))) * step  # of equals, the latest


def _loudness(samples: Floats, step: int) -> Doubles:
    """Decibels at each step. Differencing mutes hum and rumble, and lifts weak fricatives."""
    if samples.ndim > 1:  # the rows of a feature file, which start with their log energy
        power = np.exp(samples[::step, 0] - samples[:, 0].max(), dtype=np.float64) + _FLOOR
    else:
        slope = np.diff(samples)
        frames = slope[: len(slope) // step * step].reshape(-1, step)
        power = np.square(frames, dtype=np.float64).mean(axis=1) + _FLOOR
    loudness: Doubles = np.mean(
        [10 * np.log10(moving_mean(power, span)) for span in _SPANS], axis=0
    )
    return loudness
