"""What sets one voice apart from another, and the changes that turn it into that other."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import NamedTuple

import numpy as np

from sonorant.dsp.formants import RATE, track_formants
from sonorant.dsp.intonation import phrases
from sonorant.dsp.phone_acoustics import Heard, frames_of, hear, tract_of
from sonorant.dsp.pitch import STEP
from sonorant.dsp.stft import hann, windows
from sonorant.parallel import parallel_map
from sonorant.types import Array, Doubles, Floats

_LOUD = 15.0  # decibels below the loud frames, within which voiced ones are taken for vowels
_DIP = 2.0  # decibels between two syllables
_TRUST = np.array([0.2, 0.3, 0.5])  # what F1 to F3 say of the vocal tract rather than the vowel
_FOLLOWING = np.array([0.5, 1, 1, 1])  # F1 of closed vowels and nasals differs little by speaker
_PRIOR_TOKENS, _PRIOR_SYLLABLES = 2, 4  # with so few, half of a difference is taken for chance
_FEWEST_SHARED = 3  # kinds of phone
_SPEEDS, _SCALES, _MOST_DEPARTURE = (0.7, 1.4), (0.7, 1.45), 0.2
_TRACT_SAMPLES = 1200 * RATE  # the first so many, from which the vocal tract is chosen
_SMOOTHING = 7  # frames
_NEUTRAL = np.array([0.1, 0.3, 0.5])  # formants, as shares of the ceiling


class Segment(NamedTuple):
    label: str
    start: float
    end: float
    vowel: bool


@dataclass(frozen=True)
class Voice:
    """Formants and durations are natural logarithms."""

    tracks: list[Floats]  # the pitch of each recording
    formants: Doubles  # F1 to F3, over all vowels
    syllables: int
    seconds: float  # of speech, without pauses
    vowels: dict[str, Doubles]  # (tokens, 3) formants, where there is an alignment
    durations: dict[str, Doubles]


class _Part(NamedTuple):
    heard: Heard
    syllables: int
    segments: Sequence[Segment]


def describe(recordings: Iterable[tuple[Floats, Sequence[Segment]]], jobs: int | None = 1) -> Voice:
    """From samples at `RATE`, each with its phones if they are known. Only the first are held."""
    parts, first, held = parallel_map(lambda pair: _part(*pair), recordings, jobs), [], 0
    while held < _TRACT_SAMPLES and (part := next(parts, None)):
        first.append(part)
        held += len(part.heard.samples)
    tract = tract_of([part.heard for part in first])

    def formants(part: _Part) -> tuple[_Part, Floats]:
        return part, np.log(track_formants(part.heard.samples, part.heard.chosen, tract))

    tracks, found, syllables = [], [], 0
    vowels, durations = defaultdict(list), defaultdict(list)
    for part, logs in parallel_map(formants, chain(first, parts), jobs):
        tracks.append(part.heard.hertz)
        found.append(_known(logs))
        syllables += part.syllables
        for segment in (segment for segment in part.segments if segment.end > segment.start):
            durations[segment.label].append(np.log(segment.end - segment.start))
            if segment.vowel and len(rows := _known(logs[_frames(segment)])) >= 3:
                vowels[segment.label].append(np.median(rows, axis=0))
    rows = np.concatenate(found)
    return Voice(
        tracks,
        rows.mean(axis=0, dtype=float) if len(rows) else np.log(_NEUTRAL * tract.ceiling),
        syllables,
        STEP * sum(np.diff(phrases(hertz)).sum() for hertz in tracks),
        {label: np.array(tokens) for label, tokens in vowels.items()},
        {label: np.array(tokens) for label, tokens in durations.items()},
    )


def _part(samples: Floats, segments: Sequence[Segment]) -> _Part:
    heard, levels = hear(samples), _levels(samples)
    if not heard.chosen.any():
        return _Part(heard, 0, segments)
    loud = heard.chosen & (levels > np.percentile(levels[heard.chosen], 90) - _LOUD)
    return _Part(heard._replace(chosen=loud), _syllables(levels, loud), segments)


def speed_towards(own: Voice, target: Voice) -> float:
    """From the same phones' durations, or else from syllables a second."""
    weights, differences = _differences(own.durations, target.durations)
    if len(weights) >= _FEWEST_SHARED:
        change, count = -np.average(differences, weights=weights), weights.sum() / 2
    elif count := min(own.syllables, target.syllables):
        change = np.log(target.syllables / target.seconds * own.seconds / own.syllables)
    else:
        return 1.0
    return float(np.clip(np.exp(change * count / (count + _PRIOR_SYLLABLES)), *_SPEEDS))


class FormantMoves:
    """Each vowel goes to the target's own. The rest are scaled as the vocal tract is."""

    def __init__(self, own: Voice, target: Voice | float) -> None:
        self._places = np.r_[own.formants, own.formants[2] + 0.35]
        self._vowels: dict[str, tuple[Doubles, Doubles]] = {}  # F1 to F3, and their own moves
        if not isinstance(target, Voice):
            self._moves = np.full(4, np.log(target))
            return
        weights, differences = _differences(own.vowels, target.vowels)
        aligned = len(weights) >= _FEWEST_SHARED
        usual = np.average(differences, 0, weights) if aligned else target.formants - own.formants
        self._moves = np.clip(usual @ _TRUST, *np.log(_SCALES)) * _FOLLOWING
        if aligned:
            shared = [label for label in own.vowels if label in target.vowels]
            trust = (weights / (weights + _PRIOR_TOKENS))[:, None]
            departures = trust * (differences - self._moves[:3])
            for label, departure in zip(shared, departures, strict=True):
                bounded = departure.clip(-_MOST_DEPARTURE, _MOST_DEPARTURE)
                self._vowels[label] = np.median(own.vowels[label], axis=0), bounded

    def along(self, count: int, segments: Sequence[Segment]) -> tuple[Doubles, Doubles]:
        """For each of so many frames: where F1 to F4 lie, and their factors."""
        places, moves = np.tile(self._places, (count, 1)), np.tile(self._moves, (count, 1))
        for segment in (segment for segment in segments if segment.label in self._vowels):
            places[_frames(segment), :3], departure = self._vowels[segment.label]
            moves[_frames(segment), :3] += departure
        places[:, 3] = np.maximum(places[:, 3], places[:, 2] + 0.1)
        return np.exp(_smoothed(places)), np.exp(_smoothed(moves))


def _differences(own: dict[str, Doubles], target: dict[str, Doubles]) -> tuple[Doubles, Doubles]:
    """For each phone that both have, what the difference is worth in tokens, and the difference."""
    pairs = [(tokens, target[label]) for label, tokens in own.items() if label in target]
    weights = [1 / (1 / len(a) + 1 / len(b)) for a, b in pairs]
    return np.array(weights), np.array([np.median(b, 0) - np.median(a, 0) for a, b in pairs])


def _frames(segment: Segment) -> slice:
    return slice(*frames_of(np.array([segment.start, segment.end])))


def _known(rows: Array) -> Array:
    known: Array = rows[~np.isnan(rows).any(axis=1)]
    return known


def _smoothed(rows: Doubles) -> Doubles:
    padded, taper = np.pad(rows, ((_SMOOTHING // 2,) * 2, (0, 0)), "edge"), hann(_SMOOTHING)
    return np.column_stack([np.convolve(c, taper / taper.sum(), "valid") for c in padded.T])


def _levels(samples: Floats) -> Doubles:
    """Decibels in each frame, over a window too long to follow single periods."""
    hop = round(STEP * RATE)
    energies = np.square(windows(samples, hop, hop)).mean(axis=1, dtype=float)
    levels: Doubles = 10 * np.log10(_smoothed(energies[:, None])[:, 0] + 1e-20)
    return levels


def _syllables(levels: Doubles, vocalic: Array) -> int:
    """Voiced peaks of loudness with a dip on each side (de Jong and Wempe, 2009)."""
    count, extreme, peak, rising = 0, -np.inf, 0, True
    for frame, level in enumerate([*levels.tolist(), -np.inf]):
        if (level > extreme) == rising:
            extreme, peak = level, frame
        elif abs(level - extreme) > _DIP:
            count += rising and bool(vocalic[peak])
            extreme, peak, rising = level, frame, not rising
    return count
