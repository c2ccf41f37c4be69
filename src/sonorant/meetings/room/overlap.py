"""An HMM over non-speech, speech and overlap."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Self

import numpy as np

from sonorant.acoustic.network import Network
from sonorant.archive import read_archive
from sonorant.dsp.runs import widened
from sonorant.dsp.smoothing import averaged
from sonorant.meetings.room.frames import frames_in
from sonorant.search.best_states import best_states
from sonorant.types import Array, Floats, Ints, State

FILE = Path(__file__).parent / "data" / "overlap.model"
STRIDE = 3  # frames between those that are scored

_REACHES = 3, 12, 36  # frames on either side, over which cues are pooled
_CHANGE = 8.0  # the cost of one speaker more or fewer, in log odds
_VOICE, _VOICE_REACH = 0.25, frames_in(2.0)
_SUREST = 1e-3
_BATCH = 4096  # frames


def pooled(cues: Mapping[str, Floats], names: Sequence[str]) -> Iterator[Floats]:
    """Each cue's means and spread around each frame, relative to the meeting's speech."""
    speech = cues["speech"][:, 0] ** 2 + 1e-3
    speech /= speech.sum()
    for name in names:
        values: Array = cues[name]
        if name == "cepstra":
            above_noise = np.minimum(values[:, 0] - np.percentile(values[:, 0], 5), 4)
            values = np.c_[np.maximum(values - speech @ values, -8), above_noise]
        elif name == "correlation":  # its scale depends on how far apart the microphones are
            values = values / (speech @ values + 1e-6)
        means = [_averaged(values, reach) for reach in _REACHES]
        yield from (mean[::STRIDE].copy() for mean in means)
        yield np.sqrt(_averaged(np.square(values - means[1]), _REACHES[1])[::STRIDE])


def _averaged(values: Array, reach: int) -> Floats:
    """A column at a time, since the running sums of hours take much memory."""
    return np.stack([averaged(column, reach) for column in values.T], axis=1)


@dataclass(frozen=True)
class OverlapModel:
    cues: list[str]
    network: Network  # scores a state for each number of speakers

    def probabilities(self, cues: Mapping[str, Floats]) -> Floats:
        """(frames, 3): that none, one and several are speaking."""
        columns, parts = list(pooled(cues, self.cues)), []
        for first in range(0, len(columns[0]), _BATCH):
            frames = np.hstack([own[first : first + _BATCH] for own in columns], dtype=np.float32)
            parts.append(np.exp(self.network.log_posteriors(frames)))
        posteriors: Floats = np.concatenate(parts)
        # The cues are relative to the speech, so without any they would find some in the noise.
        voiceless = ~widened(cues["speech"][:, 0] > _VOICE, _VOICE_REACH)
        posteriors[voiceless[::STRIDE]] = [1, 0, 0]
        return posteriors.repeat(STRIDE, axis=0)[: len(cues["speech"])]

    def state(self) -> State:
        return {"cues": self.cues, "network": self.network.state()}

    @classmethod
    def from_state(cls, state: State) -> Self:
        return cls(state["cues"], Network.from_state(state["network"]))


@cache
def bundled_overlap(*, array: bool) -> OverlapModel:
    return OverlapModel.from_state(read_archive(FILE)["array" if array else "single"])


def normalised(weights: Array) -> Floats:
    shares: Floats = (weights / weights.sum(axis=1, keepdims=True)).astype(np.float32)
    return shares


def speaker_counts(probabilities: Floats) -> Ints:
    """For each frame 0, 1, or 2 for several."""
    counts = np.arange(3)
    return best_states(np.log(probabilities + _SUREST), -_CHANGE * abs(counts - counts[:, None]))
