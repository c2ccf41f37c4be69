"""The signals that are recognised: for everyone at once, or one for each speaker."""

from typing import NamedTuple

import numpy as np

from sonorant.dsp.beamforming import mvdr
from sonorant.dsp.decorrelation import decorrelate
from sonorant.dsp.dereverberation import dereverberate
from sonorant.dsp.harmonics import separate_harmonics
from sonorant.dsp.runs import runs, widened
from sonorant.dsp.smoothing import averaged
from sonorant.dsp.spatial import fit_sources
from sonorant.dsp.stft import istft
from sonorant.meetings.room.frames import HOP, RATE, anyone, frames_in
from sonorant.meetings.room.seats import spectrogram, with_noise
from sonorant.meetings.room.voices import Speakers, bundled_voices, voice_frames
from sonorant.types import Array, Bools, Floats

_PREDICTORS = 32  # channels times taps, for dereverberation
_MOST_TAPS = 12
_SLACK = frames_in(0.15)  # by which a turn's edges may be out
_ROUNDS = 2
_TRUST = 30.0  # frames' worth, in the seats that were learnt from the whole meeting
_LEAST_GAIN = 0.3
_FADE = frames_in(0.05)


class Stream(NamedTuple):
    speaker: int | None  # None for everyone
    samples: Floats


def beamformed(samples: Floats, active: Bools, seats: Array) -> list[Stream]:
    """Each speaker of (channels, samples), with less reverberation, noise and other voices."""
    present = np.flatnonzero(active.any(axis=1)).tolist()
    if not present:
        return []
    taps = min(_PREDICTORS // len(samples), _MOST_TAPS)
    spectra = dereverberate(spectrogram(samples), taps=taps)
    allowed = with_noise(np.array([widened(active[n], _SLACK) for n in present]))
    known = seats[:, [*present, -1]]
    sources = fit_sources(spectra, allowed, rounds=_ROUNDS, known=known, trust=_TRUST)
    everything, streams = sources.covariances.sum(axis=1), []
    for place, speaker in enumerate(present):
        own = sources.covariances[:, place]
        beam = mvdr(spectra, own, everything - own)
        beam *= np.maximum(
            1 - sources.masks[:, :-1].sum(axis=1) + sources.masks[:, place], _LEAST_GAIN
        )
        streams.append(Stream(speaker, istft(beam.T, HOP, samples.shape[1])))
    return streams


def separated(
    mixture: Floats, samples: Floats, active: Bools, speakers: Speakers, method: str
) -> list[Stream]:
    """The mixture for each speaker, with their own voice in place of each overlap."""
    name, _, extent = method.partition("-")
    streams = {n: mixture.copy() for n in np.flatnonzero(active.any(axis=1)).tolist()}
    for first, last in runs(active.sum(axis=0) > 1):
        pair = np.argsort(active[:, first:last].sum(axis=1))[-2:].tolist()
        start, stop = next(
            (a, b) for a, b in runs(anyone(active)) if a <= first < b
        )  # the whole segment
        segment = slice(start * HOP, stop * HOP)
        if name == "harmonic":
            voices = separate_harmonics(mixture[segment], RATE, tuple(speakers.pitches[pair]))
        else:
            voices = _matched(decorrelate(_unlike(samples[:, segment])), speakers, pair)
        frames = np.arange(start, stop)
        inside = np.ones(len(frames)) if extent else (first <= frames) & (frames < last)
        share = averaged(inside, _FADE).repeat(HOP)
        for speaker, voice in zip(pair, voices, strict=True):
            streams[speaker][segment] += share * (voice - streams[speaker][segment])
    return [Stream(*item) for item in streams.items()]


def _unlike(samples: Floats) -> Floats:
    """The best channel, and the one that is least like it."""
    slopes = np.diff(samples)
    likeness = np.abs(slopes[1:] @ slopes[0]) / (np.linalg.norm(slopes[1:], axis=1) + 1e-12)
    return samples[[0, 1 + int(likeness.argmin())]]


def _matched(voices: Floats, speakers: Speakers, pair: list[int]) -> Floats:
    """Two signals in the order of the two speakers."""
    model = bundled_voices()
    first, second = (
        model.embed(voice_frames(voice) - speakers.colour, model.seated).mean(axis=0)
        for voice in voices
    )
    one, other = speakers.means[pair]
    return voices if (first - second) @ (one - other) >= 0 else voices[::-1]
