"""Naming a meeting's speakers after samples of their voices."""

import logging
from collections.abc import Mapping
from itertools import count

import numpy as np

from sonorant.audio import Audio
from sonorant.errors import SonorantError
from sonorant.meetings.room.frames import RATE, frames_in
from sonorant.meetings.room.voices import bundled_voices, centred, voice_frames
from sonorant.pretrained.voice import VoiceDetector
from sonorant.types import Array, Floats

logger = logging.getLogger(__name__)

_LONGEST = 120.0  # seconds of a sample that are used
_SHORTEST = 1.0
_LEAST_ODDS = -10.0  # log odds: a sample is given because that person is thought to be there


def sample_frames(audio: Audio) -> Floats:
    """The `voice_frames` of the speech in a sample."""
    samples = next(audio.excerpts([(0.0, _LONGEST)], RATE))
    marks = VoiceDetector().segment(samples, RATE) if len(samples) else []
    if sum(mark.end - mark.start for mark in marks) < _SHORTEST:
        remedy = "Give ten seconds or more of that person speaking alone."
        raise SonorantError("holds too little speech for a voice sample", remedy, path=audio.path)
    frames = voice_frames(samples)
    return np.concatenate([frames[frames_in(mark.start) : frames_in(mark.end)] for mark in marks])


def name_speakers(speakers: list[Floats], samples: Mapping[str, Floats]) -> list[str]:
    """For each speaker's `voice_frames`, the name of the sample that matches, or a number."""
    names: dict[int, str] = {}
    if speakers and samples:
        from scipy.optimize import linear_sum_assignment

        odds = voice_odds(speakers, list(samples.values()))
        gains = np.maximum(odds - _LEAST_ODDS, 0)
        for speaker, sample in zip(*linear_sum_assignment(gains, maximize=True), strict=True):
            if gains[speaker, sample]:
                names[speaker] = list(samples)[sample]
                if odds[speaker, sample] < 0:
                    logger.warning("The match for %s is weak: check it by ear.", names[speaker])
    for name in samples:
        if name not in names.values():
            logger.warning("Nobody in the meeting sounds like the sample of %s.", name)
    numbered = (name for n in count(1) if (name := f"speaker-{n}") not in samples)
    return [names.get(speaker) or next(numbered) for speaker in range(len(speakers))]


def voice_odds(ours: list[Floats], theirs: list[Floats]) -> Array:
    """The log odds, for each pair of recordings' frames, that they are of one voice."""
    model = bundled_voices()
    (a, a_frames), (b, b_frames) = (
        (
            np.array(
                [model.embed(centred(frames), model.anywhere).mean(axis=0) for frames in side]
            ),
            np.array([len(frames) for frames in side]),
        )
        for side in (ours, theirs)
    )
    return model.anywhere.likeness(a[:, None], a_frames[:, None], b, b_frames)
