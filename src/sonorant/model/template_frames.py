"""The frames on which speech and templates are compared.

A command is too short to normalise by its own mean, so only its level is taken off. Templates keep
their bands' energies: before a comparison, each side gets the noise that only the other has
(Klatt 1976), and what is hidden in one then counts in neither.
"""

from functools import cache
from typing import NamedTuple

import numpy as np

from sonorant.audio import Audio
from sonorant.dsp.end_points import end_points, muted_frames
from sonorant.dsp.runs import covered
from sonorant.dsp.smoothing import peaks_nearby
from sonorant.features.context import derivatives, project
from sonorant.features.filter_bank import FilterBank
from sonorant.features.mfcc import Mfcc, cepstra
from sonorant.model.model import Model
from sonorant.types import Array, Floats

CONTEXT = 2  # frames on either side of one, which its slopes need
LEAST_VOICED = 10  # frames of voice, for a sound to count as speech
BANDS = 1 + FilterBank.filters
_RATE = 8000  # the band that every microphone and line has
_NEARBY = 0.4  # seconds: the loudest frame this near sets the level
_ASIDE = 15.0  # decibels
_CEPSTRA = 13
_FLOOR = np.array([1e-4, *[2e-6] * FilterBank.filters], np.float32)
_LIFTER = np.sqrt(np.arange(_CEPSTRA) / 6, dtype=np.float32) + 0.4 * (np.arange(_CEPSTRA) == 0)
_SLOPE_WEIGHT = 1.5
_SOFTNESS = 4.0  # a flat spectrum has no direction, and stays short


class Sound(NamedTuple):
    frames: Floats  # log energies, or else the frames of a front end that the user chose
    spans: Array  # between end points
    noise: Floats  # the background's energies, against the speech's
    decibels: Floats  # of each frame

    @property
    def loud_spans(self) -> Array:
        """Without those far below the loudest: a breath, or the room."""
        peaks = np.array([self.decibels[first:end].max() for first, end in self.spans.tolist()])
        loud: Array = self.spans[peaks > peaks.max(initial=-np.inf) - _ASIDE]
        return loud


def analyse(samples: Floats, model: Model) -> Sound:
    """The samples are at the model's rate."""
    front_end = model.front_end
    narrow = Audio(samples, front_end.rate).read(_RATE) if len(samples) else samples
    energies = FilterBank(_RATE, front_end.step).energies(narrow)
    muted = muted_frames(narrow, len(energies))
    spans, background = end_points(energies[:, 1:], front_end.step, muted)
    inside = np.flatnonzero(covered(spans, len(energies)))
    if not len(inside):
        return Sound(energies[:0], spans, np.zeros(BANDS, np.float32), np.zeros(0, np.float32))
    reach, own = round(_NEARBY / front_end.step), np.zeros(len(energies), np.float32)
    own[inside] = energies[inside, 0]
    nearby = peaks_nearby(own, reach)[inside]
    levels = np.interp(np.arange(len(energies)), inside, nearby).astype(np.float32)
    # By Parseval's theorem, the bands hold half of a frame's energy.
    noise = np.append(2 * background.sum(), background) / np.percentile(nearby, 75)
    if is_maskable(model):
        frames = np.log(energies / levels[:, None])
    else:
        frames = front_end(samples).take(np.arange(len(levels)), axis=0, mode="clip")
        frames[:, 0] -= np.log(levels)
        frames[:, 0] -= frames[inside, 0].max()
    return Sound(frames, spans, noise.astype(np.float32), 10 * np.log10(energies[:, 0]))


def features(frames: Floats, noise: Floats, model: Model) -> Floats:
    """With `noise` added. Their lengths are about 1, so distances lie between 0 and 2."""
    if is_maskable(model):
        statics: Array = cepstra(np.log(np.exp(frames) + np.maximum(noise, 0) + _FLOOR), _CEPSTRA)
        statics *= _LIFTER
    else:
        mean, variance = model.voice.mean, model.voice.variance
        statics = 2 * (frames - mean * (np.arange(len(mean)) > 0)) / np.sqrt(variance)
    both = project(np.asarray(statics, np.float32), _with_slopes(statics.shape[1]))
    scaled: Floats = both / np.sqrt(np.square(both).sum(axis=1, keepdims=True) + _SOFTNESS)
    return scaled


def frame_size(model: Model) -> int:
    return BANDS if is_maskable(model) else len(model.voice.mean)


def distances(first: Array, second: Array) -> Array:
    """Between every frame of one and every frame of the other."""
    squares = first @ (-2 * second.T)
    squares += np.square(first).sum(axis=1)[:, None]
    squares += np.square(second).sum(axis=1)
    roots: Array = np.sqrt(np.maximum(squares, 0, out=squares), out=squares)
    return roots


@cache
def _with_slopes(size: int) -> Floats:
    weights = np.repeat(np.array([1, _SLOPE_WEIGHT], np.float32), size)
    return derivatives(size, reach=CONTEXT, order=1) * weights


def is_maskable(model: Model) -> bool:
    """Whether it has the default front end, in whose place templates use their own."""
    return model.front_end == Mfcc(rate=model.front_end.rate)
