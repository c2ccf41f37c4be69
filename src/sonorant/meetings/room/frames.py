"""The one grid of frames on which a meeting is analysed."""

import numpy as np

from sonorant.transcript import Transcript
from sonorant.types import Bools

RATE = 16000
HOP = 256
STEP = HOP / RATE


def frames_in(seconds: float) -> int:
    return round(seconds / STEP)


def activity(transcript: Transcript, frames: int) -> Bools:
    """(speakers, frames): who is speaking."""
    speakers = transcript.speakers
    active = np.zeros((len(speakers), frames), bool)
    for turn in transcript.utterances:
        active[speakers.index(turn.speaker), frames_in(turn.start) : frames_in(turn.end)] = True
    return active


def anyone(active: Bools) -> Bools:
    return np.asarray(active.any(axis=0))
