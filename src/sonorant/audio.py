"""A recording, read lazily as mono samples at the rate that its user wants."""

import logging
from collections import Counter, deque
from collections.abc import Iterator, Sequence
from itertools import groupby
from math import inf
from pathlib import Path

import numpy as np

from sonorant.decoding.mixing import mixing_weights
from sonorant.decoding.opening import open_source
from sonorant.decoding.source import AudioInfo as AudioInfo
from sonorant.decoding.source import Block
from sonorant.errors import SonorantError
from sonorant.types import Array, Floats, StrPath

logger = logging.getLogger(__name__)


class Audio:
    """An audio or video file, or an array of shape (n,) or (n, channels) with its rate.

    Samples come as float32 with full scale 1, and sample 0 is time 0 on the file's own clock.
    Channels count from 0; `channel=None` mixes those that hold speech.
    """

    def __init__(self, source: StrPath | Array, rate: int | None = None) -> None:
        self.path = None if isinstance(source, np.ndarray) else Path(source)
        self.faults: list[str] = []  # the damage that reading has met so far
        self._source = source
        self._rate = rate
        self._info: AudioInfo | None = None
        self._duration: float | None = None
        self._weights: dict[int, Floats] = {}  # by channel count, which may change midway
        if self.path is None:
            self.info()

    def __repr__(self) -> str:
        return f"Audio({str(self.path)!r})" if self.path else f"Audio({self._info})"

    def __getstate__(self) -> dict[str, object]:
        """Another process may have another working folder."""
        return vars(self) | ({"_source": self.path.absolute()} if self.path else {})

    def info(self) -> AudioInfo:
        """What the header says."""
        if self._info is None:
            with open_source(self._source, self._rate, self._report) as source:
                self._info = source.info
        return self._info

    def duration(self) -> float:
        """Exact, unlike a header's. It costs a pass over the file, unless one has been made."""
        if self._duration is None:
            deque(self.stored_blocks(), maxlen=0)
        return self._duration or 0.0

    def read(self, rate: int = 16000, *, channel: int | None = None) -> Floats:
        return _joined(list(self.blocks(rate, channel=channel)))

    def blocks(self, rate: int = 16000, *, channel: int | None = None) -> Iterator[Floats]:
        """The samples of `read`, some seconds at a time."""
        for native_rate, run in groupby(self.stored_blocks(), key=lambda block: block.rate):
            mono = (self._mono(block.samples, channel) for block in run)
            if native_rate == rate:
                yield from mono
            else:
                from sonorant.decoding.resampling import resample  # it loads Numba

                yield from resample(mono, native_rate, rate)

    def excerpts(
        self, spans: Sequence[tuple[float, float]], rate: int = 16000, *, channel: int | None = None
    ) -> Iterator[Floats]:
        """The samples of each (start, end), sorted by start, in one pass. Spans may overlap."""
        blocks = self.blocks(rate, channel=channel)
        held: deque[tuple[int, Floats]] = deque()  # blocks, each after its first sample's index
        position = previous = 0
        for start, end in spans:
            first = max(round(start * rate), 0)
            last = inf if end == inf else max(round(end * rate), first)
            if first < previous:
                raise ValueError("spans must be sorted by start")
            previous = first
            while True:
                while held and held[0][0] + len(held[0][1]) <= first:
                    held.popleft()
                if position >= last or (block := next(blocks, None)) is None:
                    break
                held.append((position, block))
                position += len(block)
            stop = int(min(last, position))
            yield _joined([part[max(first - at, 0) : stop - at] for at, part in held if at < stop])

    def stored_blocks(self) -> Iterator[Block]:
        """Every channel, at the rate that it was stored at."""
        samples: Counter[int] = Counter()  # by rate
        with open_source(self._source, self._rate, self._report) as source:
            self._info = source.info
            for block in source.blocks:
                samples[block.rate] += block.samples.shape[1]
                yield block
        self._duration = sum(count / rate for rate, count in samples.items())
        if not samples:
            raise SonorantError("holds no samples", "Record or export it again.", path=self.path)

    def speech_channels(self) -> list[int]:
        """The channels that `channel=None` mixes."""
        count = self.info().channels
        return [0] if count == 1 else np.flatnonzero(self._mix(count)).tolist()

    def _mix(self, count: int) -> Floats:
        if count not in self._weights:
            # The speech may start anywhere, so the whole file is heard before any is mixed.
            alike = (block for block in self.stored_blocks() if len(block.samples) == count)
            self._weights[count] = mixing_weights(alike, count)
        return self._weights[count]

    def _mono(self, samples: Floats, channel: int | None) -> Floats:
        count = len(samples)
        most = count if channel is None else max(count, self.info().channels)
        if channel is not None and not 0 <= channel < most:
            cause = f"has {most} channel{'s' * (most > 1)}, so there is no channel {channel + 1}"
            remedy = "Choose one that it has, or none to use the one with the speech."
            raise SonorantError(f"{cause} (counting from 1)", remedy, path=self.path)
        mono: Floats
        if count > 1 and (channel is None or channel >= count):
            mono = np.einsum("c,cn->n", self._mix(count), samples)
        else:
            mono = np.ascontiguousarray(samples[min(channel or 0, count - 1)])
        return mono

    def _report(self, fault: str) -> None:
        if fault not in self.faults:
            self.faults.append(fault)
            logger.warning("%s: %s", self.path or "audio", fault)


def _joined(parts: list[Floats]) -> Floats:
    return np.concatenate(parts) if parts else np.zeros(0, np.float32)
