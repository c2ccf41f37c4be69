"""Where words begin and end, by two thresholds above the background (Rabiner and Sambur 1975).

Each band is measured against its own background, so a weak fricative counts although hum is louder.
"""

from typing import NamedTuple

import numpy as np

from sonorant.dsp.runs import covered, runs
from sonorant.types import Array, Bools, Floats

_EDGE, _CORE, _STEADY = 4.0, 9.0, 3.5  # decibels above the background
_DEEPEST = 1e-6  # of the loudest frame: a background below it counts as that loud
_MUTED, _FAINT = 1e-7, 1e-1  # of that frame: a room is heard between them
_HIDDEN = 1e-3  # of the quietest speech, where speech fills the recording
# In seconds:
_LEAST_BACKGROUND = 0.15
_CLICK = 0.07  # a shorter sound is no word
LONGEST_CLOSURE = 0.25  # a longer silence is a pause


class EndPoints(NamedTuple):
    spans: Array  # (stretches, 2): each one's first frame, and the one after its last
    background: Floats  # the energy of each band outside them; zeros, if speech is all there is


def end_points(energies: Floats, step: float, muted: Bools | None = None) -> EndPoints:
    """The stretches of sound in (frames, bands) energies.

    Many recorders start with `muted` frames. Those are the background only if there is no other.
    """
    padded = np.pad(energies, ((1, 1), (0, 0)), mode="edge")
    smooth = (padded[:-2] + padded[1:-1] + padded[2:]) / 3
    levels = smooth.mean(axis=1)
    deepest = _DEEPEST * levels.max()
    live = np.ones(len(levels), np.bool_) if muted is None else ~muted
    floor, quiet = _lowest(smooth, live, deepest)
    if (quiet & (levels < _FAINT * levels.max())).sum() * step < LONGEST_CLOSURE:
        live.fill(True)
        floor, quiet = _lowest(smooth, live, deepest)
    if quiet.sum() * step >= _LEAST_BACKGROUND:
        floor = smooth[quiet].mean(axis=0) + deepest
    else:
        floor = _HIDDEN * floor + deepest
    heights = 10 * np.log10((smooth / floor).mean(axis=1))

    spans: list[list[int]] = []
    for first, end in runs(heights > _EDGE):
        if heights[first:end].max() > _CORE:
            joins = spans and (first - spans[-1][1]) * step < LONGEST_CLOSURE
            spans.append([spans.pop()[0] if joins else first, end])
    spans = [[a, b] for a, b in spans if (heights[a:b] > _CORE).sum() * step >= _CLICK]
    found = np.array(spans, np.int64).reshape(-1, 2)
    outside = energies[~covered(found, len(energies)) & live]
    if len(outside) * step < _LEAST_BACKGROUND:
        outside = np.zeros_like(energies[:1])
    return EndPoints(found, np.median(outside, axis=0))


def muted_frames(samples: Floats, count: int) -> Bools:
    """Which of `count` equal parts are digital silence. Never all of them."""
    if len(samples) < count:
        return np.zeros(count, np.bool_)
    energies = np.add.reduceat(np.square(samples), np.arange(count) * len(samples) // count)
    muted: Bools = energies < _MUTED * energies.max()
    return muted


def _lowest(energies: Array, among: Bools, deepest: float) -> tuple[Array, Bools]:
    """A low level of each band among some frames, and those of them that stay near it."""
    floor = np.sort(energies[among], axis=0)[among.sum() // 10] + deepest
    return floor, among & (10 * np.log10((energies / floor).mean(axis=1)) < _STEADY)
