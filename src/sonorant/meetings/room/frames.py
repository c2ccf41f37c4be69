"""The one grid of frames on which a meeting is analysed, and runs of frames on it."""

import numpy as np

from sonorant.transcript import Transcript
from sonorant.types import Array, Bools, Floats

RATE = 16000
HOP = 256
STEP = HOP / RATE


def frames_in(seconds: float) -> int:
    return round(seconds / STEP)


def runs(flags: Bools) -> list[tuple[int, int]]:
    """The first frame of each run of true flags, and the one after its last."""
    edges = np.flatnonzero(np.diff(flags, prepend=False, append=False)).tolist()
    return list(zip(edges[::2], edges[1::2], strict=True))


def activity(transcript: Transcript, frames: int) -> Bools:
    """(speakers, frames): who is speaking."""
    speakers = transcript.speakers
    active = np.zeros((len(speakers), frames), bool)
    for turn in transcript.utterances:
        active[speakers.index(turn.speaker), frames_in(turn.start) : frames_in(turn.end)] = True
    return active


def anyone(active: Bools) -> Bools:
    return np.asarray(active.any(axis=0))


def averaged(values: Array, reach: int) -> Floats:
    """Each row's mean with `reach` rows on either side. The first and last rows repeat."""
    padding = [(reach + 1, reach)] + [(0, 0)] * (values.ndim - 1)
    sums = np.cumsum(np.pad(values, padding, mode="edge"), axis=0, dtype=np.float64)
    return ((sums[2 * reach + 1 :] - sums[: len(values)]) / (2 * reach + 1)).astype(np.float32)


def widened(flags: Bools, reach: int) -> Bools:
    return averaged(flags, reach) > 0


def bridged(flags: Bools, gap: int) -> Bools:
    """With the gaps between runs filled, where they are shorter than `gap` frames."""
    filled = flags.copy()
    for first, last in runs(~flags):
        filled[first:last] = first > 0 and last < len(flags) and last - first < gap
    return filled
