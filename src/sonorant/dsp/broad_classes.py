"""Broad phonetic classes from acoustic cues, in any language and with no model.

The cues are those of the knowledge-based recognisers (Weinstein and others 1975; Espy-Wilson 1994):
loudness, voicing, the balance of low and high bands, dips between syllables, and abrupt onsets.
"""

import numpy as np

from sonorant.audio import Audio
from sonorant.dsp.class_weights import THRESHOLDS, WEIGHTS
from sonorant.dsp.end_points import muted_frames
from sonorant.dsp.pitch import autocorrelation
from sonorant.dsp.runs import runs
from sonorant.dsp.smoothing import around, peaks_nearby
from sonorant.dsp.stft import power, stft, windows
from sonorant.search.best_states import best_states
from sonorant.transcript import Mark
from sonorant.types import Array, Floats, Ints

SILENCE = ""
CLASSES = (SILENCE, "vowel", "approximant", "nasal", "fricative", "stop")
STEP = 0.01
_RATE, _HOP, _WINDOW = 16000, 160, 256
_BANDS = (60, 400, 900, 1800, 2700, 3700, 5500, 8000)  # hertz
_PERIODS = slice(16, 112)  # of a voice, in samples at half the rate
_NEARBY = 150  # frames, within which the loudest sets the level
_DEEPEST = 6.0  # bels below that
_SHORTEST = (8, 3, 3, 3, 3, 3)  # frames of each class
_CHANGE = 2.0  # the cost of a boundary


class BroadClasses:
    """A `Segmenter`. Silence gets no mark."""

    def segment(self, samples: Floats, rate: int) -> list[Mark]:
        path, duration = best_classes(class_scores(samples, rate)), len(samples) / rate
        marks = [
            Mark(name, round(first * STEP, 7), min(round(end * STEP, 7), duration))
            for number, name in enumerate(CLASSES[1:], 1)
            for first, end in runs(path == number)
        ]
        return sorted((m for m in marks if m.start < m.end), key=lambda mark: mark.start)


def class_scores(samples: Floats, rate: int) -> Floats:
    """(frames, classes) log-probabilities."""
    if not len(samples):
        return np.zeros((0, len(CLASSES)), np.float32)
    odds = evidence(cues(Audio(samples, rate).read(_RATE))) @ WEIGHTS
    odds -= odds.max(axis=1, keepdims=True)
    scores: Floats = odds - np.log(np.exp(odds).sum(axis=1, keepdims=True))
    return scores


def best_classes(scores: Floats) -> Ints:
    """A class for each frame. Each lasts its shortest time, as a row of states."""
    owners = np.repeat(np.arange(len(CLASSES), dtype=np.int32), _SHORTEST)
    lasts, states = np.cumsum(_SHORTEST) - 1, np.arange(len(owners))
    moves = np.full((len(owners), len(owners)), -np.inf)
    moves[states[:-1], states[1:]] = 0
    moves[np.ix_(lasts, lasts + 1 - _SHORTEST)] = -_CHANGE
    moves[lasts, lasts] = 0
    return owners[best_states(scores[:, owners], moves)]


def cues(samples: Floats) -> dict[str, Array]:
    """A value for each frame of samples at 16 kHz. Levels are in bels, and none depends on gain."""
    edges = np.rint(np.multiply(_BANDS[:-1], _WINDOW / _RATE)).astype(int)
    spectra = power(stft(samples - samples.mean(), _WINDOW, _HOP))
    energies = np.add.reduceat(spectra, edges, axis=1, dtype=np.float64)
    loudest = peaks_nearby(energies.sum(axis=1), _NEARBY) + 1e-20
    bands = np.log10(energies / loudest[:, None] + 10**-_DEEPEST)

    def band(low: int, high: int) -> Array:
        level: Array = np.log10(np.sum(10 ** bands[:, _BANDS.index(low) : _BANDS.index(high)], 1))
        return level

    level, murmur, formants, hiss = band(60, 8000), band(60, 400), band(400, 2700), band(2700, 8000)
    live = ~muted_frames(samples, len(level))
    found = {"level": level, "voicing": _voicing(samples)}
    for name, own in {"murmur": murmur, "formants": formants, "hiss": hiss}.items():
        before, after = around(own, 8, 0), around(own, 0, 8)
        found |= {
            f"{name} share": own - level,
            f"{name} over the background": own - np.percentile(own[live], 5),
            f"{name} below the peak before": before.max(axis=1) - own,
            f"{name} below the peak after": after.max(axis=1) - own,
            f"{name} over the dip before": own - before.min(axis=1),
            f"{name} over the dip after": own - after.min(axis=1),
            f"{name} unsteadiness": np.ptp(around(own, 1, 1), axis=1),
        }
    onsets = np.diff(hiss, prepend=hiss[0])
    return found | {
        "first formant": band(400, 900) - murmur,
        "second formant": band(900, 1800) - band(400, 900),
        "front vowel": band(1800, 2700) - band(900, 1800),
        "third formant": band(2700, 3700) - band(1800, 2700),
        "sibilance": band(3700, 8000) - band(2700, 3700),
        "burst before": around(onsets, 4, 0).max(axis=1),
        "burst after": around(onsets, 0, 6).max(axis=1),
        "speech before": around(level, 15, 0).max(axis=1),
        "speech after": around(level, 0, 15).max(axis=1),
        "voice nearby": around(found["voicing"], 20, 20).mean(axis=1),
    }


def evidence(found: dict[str, Array], thresholds: dict[str, float] = THRESHOLDS) -> Floats:
    """Each cue, and how far it passes its threshold; then a constant."""
    values = np.column_stack([found[name] for name in thresholds])
    beyond = np.maximum(values - list(thresholds.values()), 0)
    return np.column_stack([values, beyond, np.ones(len(values))]).astype(np.float32)


def _voicing(samples: Floats) -> Array:
    """The height of the autocorrelation's peak among the periods of a voice."""
    halved = np.convolve(samples, np.full(4, 0.25, np.float32))[1 : len(samples) + 1 : 2]
    curves, _ = autocorrelation(windows(halved, 3 * _HOP // 2 + 40, _HOP // 2), _PERIODS.stop)
    # Rumble correlates too, but its curve only falls.
    rises = curves - np.maximum(np.minimum.accumulate(curves, axis=1), 0)
    heights: Array = rises[:, _PERIODS].max(axis=1).clip(0, 1)
    return heights
