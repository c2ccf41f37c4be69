"""The room's channels, levelled and in order of their estimated signal-to-noise ratios."""

from collections.abc import Iterator

import numpy as np

from sonorant.meetings.channels import Channels
from sonorant.meetings.room.frames import HOP, STEP, frames_in
from sonorant.types import Floats

_SPEECH, _NOISE = 95, 5  # percentiles of a channel's level
_LEVEL = -26.0  # decibels of full scale, for speech
_CLIPPED = 20.0  # decibels of handicap
_WHOLE = 0.98  # of the meeting: a channel that ran for less misses a part


class Microphones:
    """Channel 0 is the best. Only the `most` best are kept."""

    def __init__(self, channels: Channels, most: int) -> None:
        self._channels = channels
        self.duration = channels.duration
        self.frames = max(int(np.ceil(channels.duration / STEP)), 1)
        ratios, loud, running = [], [], []
        for levels, track in zip(channels.levels(), channels.tracks, strict=True):
            live = levels > levels.min()
            speech, noise = np.percentile(levels[live] if live.any() else levels, [_SPEECH, _NOISE])
            ratios.append(speech - noise - _CLIPPED * track.is_clipped)
            loud.append(speech)
            running.append(live.mean())
        whole = np.array(running) >= _WHOLE * max(running)
        merit = np.array(ratios) - np.where(whole, 0, 100 * (2 - np.array(running)))
        self.order: list[int] = np.argsort(-merit, kind="stable")[:most].tolist()
        self._gains = (10 ** ((_LEVEL - np.array(loud)[self.order, None]) / 20)).astype(np.float32)

    def __len__(self) -> int:
        return len(self.order)

    def read(self, first: int, last: int, count: int | None = None) -> Floats:
        """The samples of these frames on the `count` best channels, with zeros past both ends."""
        start = max(first, 0)
        heard = self._channels.read(start * STEP, last * STEP, self.order[:count])
        samples = np.zeros((len(heard), (last - first) * HOP), np.float32)
        samples[:, (start - first) * HOP :][:, : heard.shape[1]] = heard * self._gains[:count]
        return samples

    def blocks(self, seconds: float) -> Iterator[tuple[int, int]]:
        """The first frame of each block, and the one after its last."""
        for first in range(0, self.frames, frames_in(seconds)):
            yield first, min(first + frames_in(seconds), self.frames)
