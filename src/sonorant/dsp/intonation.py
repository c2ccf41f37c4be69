"""How a speaker uses pitch, and how one speaker's use is turned into another's.

Pitch in semitones is a level, plus a contour that the speaker's phrases share, such as a steady
fall, plus the rises and falls round it, which carry the meaning and are only stretched.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from sonorant.dsp.pitch import track_pitch
from sonorant.dsp.runs import runs
from sonorant.types import Array, Doubles, Floats

_PAUSE = 25  # unvoiced frames that end a phrase
_SHORTEST_PHRASE = 50  # frames: a shorter one says nothing of the contour
_KNOTS = 5
_PRIOR_PHRASES = 3  # with so few, half of what they share is taken for chance
_WILD = 9.0  # semitones: creak or a tracking error, which is moved but not stretched
_LEAST_SPREAD = 0.25
_MOST_BIAS = 0.12


class Intonation(NamedTuple):
    level: float  # the median, in hertz
    below: float  # semitones from the contour down to the 10th percentile
    above: float  # and up to the 90th
    contour: Doubles  # semitones at even steps through a phrase


def phrases(hertz: Floats) -> Array:
    """(phrases, 2): the first voiced frame of each, and the one after its last."""
    edges = np.array(runs(hertz > 0), int).reshape(-1, 2)
    breaks = np.flatnonzero(edges[1:, 0] - edges[:-1, 1] >= _PAUSE)
    if not len(edges):
        return edges
    return np.column_stack([edges[np.r_[0, breaks + 1], 0], edges[np.r_[breaks, -1], 1]])


def intonation(tracks: Sequence[Floats], *, contoured: bool = True) -> Intonation:
    """Of one speaker's pitch tracks, which have some voiced frames."""
    tracks = [hertz for hertz in tracks if hertz.any()]
    tones = np.concatenate([_semitones(hertz) for hertz in tracks])
    places = np.concatenate([_places(hertz) for hertz in tracks])
    count = sum((np.diff(phrases(hertz)) >= _SHORTEST_PHRASE).sum() for hertz in tracks)
    contour = np.zeros(_KNOTS)
    if contoured and count:
        nearest = np.rint(places * (_KNOTS - 1))
        usual = [np.median(own) if len(own := tones[nearest == k]) else 0 for k in range(_KNOTS)]
        contour = np.array(usual) * count / (count + _PRIOR_PHRASES)
    low, middle, high = np.percentile(tones - _along(contour, places), [10, 50, 90])
    level = np.median(np.concatenate([hertz[hertz > 0] for hertz in tracks]))
    below, above = max(middle - low, _LEAST_SPREAD), max(high - middle, _LEAST_SPREAD)
    return Intonation(float(level), below, above, contour)


def standard_pitches(samples: Floats, rate: int) -> Floats:
    """Of the voiced frames, with Praat's standard settings: by these people state a level."""
    hertz = track_pitch(samples, rate, floor=75, ceiling=600, by_peaks=True).hertz
    return hertz[hertz > 0]


def standard_level(pitches: Floats, level: float) -> float:
    """Their median, unless it is far from the true `level`: a very low voice is out of range."""
    median = float(np.median(pitches)) if len(pitches) else level
    return median if abs(np.log(median / level)) < _MOST_BIAS else level


def pitch_factors(hertz: Floats, own: Intonation, wanted: Intonation) -> Doubles:
    """For each frame of a track whose intonation is `own`."""
    tones, places = _semitones(hertz), _places(hertz)
    rest = tones - _along(own.contour, places)
    rest = np.clip(rest - np.median(rest), -_WILD, _WILD)
    stretch = np.where(rest < 0, wanted.below / own.below, wanted.above / own.above)
    shift = (stretch - 1) * rest + _along(wanted.contour, places) - _along(own.contour, places)
    shift -= np.median(tones + shift)
    shifts = np.interp(np.arange(len(hertz)), np.flatnonzero(hertz), shift)
    factors: Doubles = wanted.level / own.level * 2 ** (shifts / 12)
    return factors


def _semitones(hertz: Floats) -> Doubles:
    """Of the voiced frames, from their median."""
    voiced = hertz[hertz > 0].astype(np.float64)
    tones: Doubles = 12 * np.log2(voiced / np.median(voiced))
    return tones


def _places(hertz: Floats) -> Doubles:
    """How far through its phrase each voiced frame is. A short phrase keeps near the middle."""
    spans, frames = phrases(hertz), np.flatnonzero(hertz)
    first, last = spans[np.searchsorted(spans[:, 1], frames, side="right")].T
    places: Doubles = 0.5 + (frames - (first + last - 1) / 2) / (last - first).clip(
        _SHORTEST_PHRASE
    )
    return places


def _along(contour: Doubles, places: Doubles) -> Doubles:
    return np.interp(places, np.linspace(0, 1, len(contour)), contour)
