"""Voices as adapted Gaussian models.

A background mixture describes speech in general. How a frame would pull its means, and its pitch,
are projected on the few directions in which voices differ most. There a speaker is one Gaussian
of unit variance, whose mean is adapted from the prior by the sums of their frames.
"""

from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np

from sonorant.acoustic.gmm import Gmm, Occupancy
from sonorant.archive import read_archive
from sonorant.dsp.pitch import Pitch, track_pitch
from sonorant.features.mfcc import Mfcc
from sonorant.meetings.room.frames import HOP, RATE, STEP, frames_in
from sonorant.types import Array, Bools, Floats, State

FILE = Path(__file__).parent / "data" / "voices.model"
CHUNK = frames_in(1.5)  # a speaker's mean over so many frames has unit variance

_CEPSTRA = Mfcc(step=STEP, window=2 * STEP, filters=48, size=32)
_PITCHES = np.linspace(np.log(70), np.log(350), 12, dtype=np.float32)
_USUAL_PITCH = 150.0
_BATCH = 2048


def voice_frames(samples: Floats, pitch: Pitch | None = None) -> Floats:
    """Each frame's cepstra, and last its pitch in hertz."""
    pitch = pitch or track_pitch(samples, RATE, step=STEP)
    return np.column_stack([_CEPSTRA(np.pad(samples, (0, -len(samples) % HOP))), pitch.hertz])


def colour(frames: Floats) -> Floats:
    """The mean cepstrum, which holds the microphone's share in the sound."""
    mean: Floats = frames.mean(axis=0, dtype=np.float64).astype(np.float32)
    mean[-1] = 0
    return mean


def centred(frames: Floats) -> Floats:
    return frames - colour(frames)


def clearest(frames: Floats, active: Bools) -> list[Floats]:
    """Each speaker's frames: where they speak alone, if they ever do."""
    alone = active & (active.sum(axis=0) == 1)
    return [frames[own if own.any() else row] for own, row in zip(alone, active, strict=True)]


def pulls(background: Gmm, frames: Floats) -> Floats:
    """For each centred frame: its pull on each Gaussian's mean, their shares, and its pitch."""
    cepstra, hertz = np.ascontiguousarray(frames[:, :-1]), frames[:, -1:]
    rows, owners, shares = background.share(
        cepstra, Occupancy.of_path(np.zeros(len(frames), np.int32))
    )
    deviations = (cepstra[rows] - background.means[owners]) / np.sqrt(background.variances[owners])
    pull = np.zeros((len(frames), len(background.means), frames.shape[1]), np.float32)
    pull[rows, owners, :-1], pull[rows, owners, -1] = deviations * shares[:, None], shares
    offsets = (np.log(np.maximum(hertz, 1)) - _PITCHES) / (_PITCHES[1] - _PITCHES[0])
    return np.hstack([pull.reshape(len(frames), -1), np.maximum(1 - np.abs(offsets), 0)])


class VoiceSpace(NamedTuple):
    projection: Floats
    centre: Floats
    spread: Floats  # the variance of speakers' means along each direction
    drift: float  # the variance that is left in one speaker's mean, however long they are heard

    def likeness(self, one: Array, frames: Array, other: Array, other_frames: Array) -> Array:
        """The log odds that two means, each over so many frames, are of one speaker."""
        mine, theirs = (
            CHUNK / np.maximum(count, 1e-3)[..., None] + self.drift
            for count in (frames, other_frames)
        )
        trust = self.spread / (self.spread + theirs)
        same, anyone = trust * theirs + mine, self.spread + mine
        terms = one**2 / anyone - (one - trust * other) ** 2 / same + np.log(anyone / same)
        odds: Array = terms.sum(axis=-1) / 2
        return odds


@dataclass(frozen=True)
class VoiceModel:
    background: Gmm
    seated: VoiceSpace  # for voices of one meeting, centred together: a seat colours a voice
    anywhere: VoiceSpace  # for voices of different recordings, each centred alone

    def embed(self, frames: Floats, space: VoiceSpace) -> Floats:
        """A point for each centred frame. A stretch's voice is the mean of its points."""
        parts = [
            pulls(self.background, frames[first : first + _BATCH]) @ space.projection
            for first in range(0, len(frames), _BATCH)
        ]
        return np.concatenate(parts) - space.centre

    def state(self) -> State:
        spaces = {"seated": self.seated._asdict(), "anywhere": self.anywhere._asdict()}
        return {"background": self.background.state(), **spaces}

    @classmethod
    def from_state(cls, state: State) -> Self:
        spaces = (VoiceSpace(**state[name]) for name in ("seated", "anywhere"))
        return cls(Gmm.from_state(state["background"]), *spaces)


@cache
def bundled_voices() -> VoiceModel:
    return VoiceModel.from_state(read_archive(FILE))


class Speakers(NamedTuple):
    """What tells a meeting's speakers apart."""

    colour: Floats
    means: Floats  # in the `seated` space
    pitches: Floats  # the usual ones, in hertz

    @classmethod
    def of(cls, frames: Floats, active: Bools) -> Self:
        model, shared = bundled_voices(), colour(frames[active.any(axis=0)])
        own = clearest(frames, active)
        means = [model.embed(part - shared, model.seated).mean(axis=0) for part in own]
        pitches = [np.median(np.append(part[part[:, -1] > 0, -1], _USUAL_PITCH)) for part in own]
        return cls(shared, np.array(means), np.array(pitches, np.float32))
