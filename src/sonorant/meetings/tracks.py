"""Each microphone's samples at 16 kHz, decoded once and kept on disk rather than in memory."""

import threading
import weakref
from collections import deque
from collections.abc import Iterable, Iterator
from itertools import groupby, zip_longest
from tempfile import TemporaryFile

import numpy as np

from sonorant.audio import Audio
from sonorant.decoding.resampling import resample
from sonorant.decoding.source import Block
from sonorant.dsp.clocks import RATE, Clock, Recorder
from sonorant.dsp.quality import Peak, at_highest
from sonorant.errors import SonorantError
from sonorant.types import Array, Bools, Floats

HOP = 160  # samples for each level
SILENT = -200.0  # decibels: the level of digital silence
MOST_HOURS = 12

_TRUE_LENGTHS = ".wav", ".flac", ".m4a", ".mp4"  # other headers may only give an estimate
_TENTH = RATE // 10 // HOP  # levels in a tenth of a second
_LEAST_CONTRAST = 3.0  # decibels
_MOST_CLIPPED = 1e-3  # of the samples


class Track:
    """Safe to read from several threads."""

    def __init__(self, audio: Audio, index: int) -> None:
        self.audio, self.index = audio, index  # the channel's, in its file
        self.clock = Clock()
        self.length = 0
        self.levels = np.zeros(0, np.float32)  # decibels at each HOP, without hum and rumble
        self._peaks: list[Peak] = []  # of each block
        self._file, self._lock = TemporaryFile(), threading.Lock()  # noqa: SIM115
        weakref.finalize(self, self._file.close)

    def read(self, first: int, count: int) -> Floats:
        """On its own clock, with zeros before its start and after its end."""
        samples = np.zeros(count, np.float32)
        start, stop = max(first, 0), min(first + count, self.length)
        if start < stop:
            with self._lock:
                self._file.seek(int(start) * samples.itemsize)
                self._file.readinto(samples[start - first : stop - first].data)
        return samples

    @property
    def file_name(self) -> str:
        return str(self.audio.path or "audio")

    @property
    def name(self) -> str:
        alone = self.audio.info().channels == 1
        return self.file_name if alone else f"channel {self.index + 1} of {self.file_name}"

    @property
    def span(self) -> tuple[float, float]:
        """Its first and last sample on the meeting's clock."""
        back = self.clock.inverse()
        return back.at(0), back.at(self.length)

    def sampled(self, values: Array, hop: int, samples: Array) -> Array:
        """Its values, one each `hop`, at the meeting's `samples`. Outside its span, the least."""
        places = np.floor((self.clock.offset + samples * (1 + self.clock.drift)) / hop).astype(int)
        padded = np.pad(values, 1, constant_values=values.min())
        picked: Array = padded[(places + 1).clip(0, len(padded) - 1)]
        return picked

    @property
    def recorder(self) -> Recorder:
        return Recorder(self.read, self.length, self.levels, HOP)

    @property
    def slow_levels(self) -> Floats:
        """For each tenth of a second."""
        return pooled_levels(self.levels, _TENTH)

    @property
    def active(self) -> Bools:
        """Whether each tenth of a second is about as loud as the loudest speech."""
        levels = self.slow_levels
        floor, top = np.percentile(levels, [5, 99.5])
        return np.asarray(levels > max(top - 20, floor + 6))

    @property
    def is_dead(self) -> bool:
        """Whether it holds nothing, or only steady hiss or hum."""
        levels = np.sort(self.slow_levels)
        levels = levels[levels > SILENT + 1]
        if len(levels) < 10 or len(levels) < len(self.levels) / _TENTH / 2:  # short, or gated
            return not len(levels)
        return bool(levels[-3] - levels[len(levels) // 10] < _LEAST_CONTRAST)

    @property
    def is_clipped(self) -> bool:
        clipped = sum(count - 2 for count in at_highest(self._peaks))
        return clipped > _MOST_CLIPPED * self.length and not self.is_dead

    def _note_peak(self, stored: Floats, rate: int) -> None:
        height, count = Peak.of(stored)
        self._peaks.append(Peak(height, count * RATE // rate))

    def _append(self, samples: Floats) -> None:
        self._file.write(np.ascontiguousarray(samples).data)
        self.length += len(samples)
        _check_length(self.audio, self.length / RATE)

    def _measure(self) -> None:
        powers, block = [np.zeros(0, np.float32)], 2000 * HOP
        for first in range(0, self.length, block):
            samples = self.read(first, min(block, self.length - first))
            slope = np.pad(np.diff(samples), (1, -len(samples) % HOP)).reshape(-1, HOP)
            powers.append(np.einsum("fn,fn->f", slope, slope) / HOP)
        self.levels = 10 * np.log10(np.concatenate(powers) + np.float32(10 ** (SILENT / 10)))


def pooled_levels(levels: Floats, count: int) -> Floats:
    """The decibels of each `count` levels in a row, along the last axis."""
    padding = [(0, 0)] * (levels.ndim - 1) + [(0, -levels.shape[-1] % count)]
    groups = np.pad(levels, padding, "edge").reshape(*levels.shape[:-1], -1, count)
    pooled: Floats = 10 * np.log10((10 ** (groups / 10)).mean(axis=-1))
    return pooled


def read_tracks(audio: Audio) -> list[Track]:
    """All channels, in one pass over the file."""
    if audio.path and audio.path.suffix.lower() in _TRUE_LENGTHS:
        _check_length(audio, audio.info().duration or 0)
    tracks = [Track(audio, index) for index in range(audio.info().channels)]

    def converted(track: Track, blocks: Iterable[Block], rate: int) -> Iterator[Floats]:
        def own() -> Iterator[Floats]:
            for block in blocks:
                samples = block.samples[min(track.index, len(block.samples) - 1)]
                track._note_peak(samples, rate)
                yield samples

        return own() if rate == RATE else resample(own(), rate, RATE)

    try:
        for rate, run in groupby(audio.stored_blocks(), key=lambda block: block.rate):
            copies = zip(tracks, _copies(run, len(tracks)), strict=True)
            for parts in zip_longest(*(converted(track, copy, rate) for track, copy in copies)):
                for track, samples in zip(tracks, parts, strict=True):
                    if samples is not None:
                        track._append(samples)
        for track in tracks:
            track._measure()
    except OSError as error:
        remedy = "Free some disk space, or set TMPDIR to a folder with 230 MB a channel and hour."
        raise SonorantError(
            f"cannot be decoded: {error.strerror}", remedy, path=audio.path
        ) from error
    if not tracks[0].length:
        raise SonorantError("holds no samples", "Record or export it again.", path=audio.path)
    return tracks


def _check_length(audio: Audio, seconds: float) -> None:
    if seconds > MOST_HOURS * 3600:
        cause = f"is longer than {MOST_HOURS} hours"
        raise SonorantError(cause, "Cut it into parts.", path=audio.path)


def _copies(blocks: Iterator[Block], count: int) -> list[Iterator[Block]]:
    """Like `itertools.tee`, which frees its items only dozens at a time."""
    queues: list[deque[Block]] = [deque() for _ in range(count)]

    def copy(own: deque[Block]) -> Iterator[Block]:
        while True:
            if not own:
                if (block := next(blocks, None)) is None:
                    return
                for queue in queues:
                    queue.append(block)
            yield own.popleft()

    return [copy(queue) for queue in queues]
