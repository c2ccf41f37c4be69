"""A meeting's microphones, from one file or several, on one clock."""

from collections.abc import Sequence
from os import PathLike

import numpy as np

from sonorant.audio import Audio
from sonorant.dsp.clocks import RATE, read_on_clock
from sonorant.errors import SonorantError, UsageError
from sonorant.meetings.synchronising import synchronised, without_copies
from sonorant.meetings.tracks import HOP, Track, read_tracks
from sonorant.parallel import parallel_map
from sonorant.types import Bools, Doubles, Floats, StrPath

MOST_CHANNELS = 16


class Channels:
    """The usable channels. Reading is safe from several threads, and memory follows the excerpt."""

    rate = RATE

    def __init__(
        self, tracks: Sequence[Track], names: Sequence[str], places: Sequence[int]
    ) -> None:
        self.tracks, self.names = list(tracks), list(names)
        self.places = list(places)  # of each among all the channels that were given, from 0
        self.doubts: list[str] = []
        self.failures: list[SonorantError] = []  # the files that were left out
        self.duration = max(track.span[1] for track in tracks) / RATE

    def __len__(self) -> int:
        return len(self.tracks)

    @property
    def gains(self) -> Floats:
        """The factors that would make the loud passages of all channels equally loud."""
        tops = np.array([np.percentile(track.slow_levels, 99) for track in self.tracks])
        gains: Floats = (10 ** ((tops.max() - tops) / 20)).astype(np.float32)
        return gains

    def read(self, start: float, end: float, channels: Sequence[int] | None = None) -> Floats:
        """(channels, samples) as recorded, with zeros where a recorder was not running."""
        first = round(start * RATE)
        count = max(round(min(end, self.duration) * RATE) - first, 0)
        tracks = self.tracks if channels is None else [self.tracks[n] for n in channels]
        return np.array([read_on_clock(t.read, t.clock, first, count) for t in tracks])

    def select(self, channels: Sequence[int]) -> "Channels":
        tracks, names = [self.tracks[n] for n in channels], [self.names[n] for n in channels]
        chosen = Channels(tracks, names, [self.places[n] for n in channels])
        chosen.doubts, chosen.failures, chosen.duration = self.doubts, self.failures, self.duration
        return chosen

    def levels(self) -> Floats:
        """(channels, frames) decibels, for each HOP samples of the meeting's clock."""
        middles = self._middles()
        return np.array([track.sampled(track.levels, HOP, middles) for track in self.tracks])

    def running(self) -> Bools:
        """(channels, frames), as `levels`: whether each recorder was running."""
        middles = self._middles()
        return np.array(
            [(a <= middles) & (middles < b) for a, b in (track.span for track in self.tracks)]
        )

    def _middles(self) -> Doubles:
        return (np.arange(max(round(self.duration * RATE / HOP), 1)) + 0.5) * HOP


def open_channels(
    sources: StrPath | Audio | Sequence[StrPath | Audio],
    *,
    names: Sequence[str] | None = None,
    jobs: int | None = None,
) -> Channels:
    """Leaves out, and reports, dead and duplicated channels and files of another meeting.

    `names` are for each file or for each channel. Times are those of the first file, unless
    another one caught speech before it started.
    """
    listed = [sources] if isinstance(sources, str | PathLike | Audio) else sources
    audios = [source if isinstance(source, Audio) else Audio(source) for source in listed]
    counts = _channel_counts(audios)
    if names is not None and len(names) not in (len(audios), sum(counts)):
        cause = f"there are {len(names)} names for {sum(counts)} channels"
        raise UsageError(cause, "Give one for each file or each channel, in their order.")

    def read(audio: Audio) -> list[Track] | SonorantError:
        try:
            return read_tracks(audio)
        except SonorantError as error:
            return error

    results = list(parallel_map(read, audios, jobs))
    failures = [result for result in results if isinstance(result, SonorantError)]
    files = [result for result in results if isinstance(result, list)]
    if not files:
        raise failures[0]
    doubts = [f"{file[0].file_name}: {f}" for file in files for f in file[0].audio.faults]
    doubts += [f"{t.name} is dead: it holds no sound" for f in files for t in f if t.is_dead]
    alive = [live for file in files if (live := [t for t in file if not t.is_dead])]
    tracks = without_copies(synchronised(alive or [files[0][:1]], doubts, failures), doubts)
    doubts += [f"{track.name} is clipped" for track in tracks if track.is_clipped]

    numbers = [next(n for n, audio in enumerate(audios) if audio is t.audio) for t in tracks]
    places = [sum(counts[:n]) + track.index for n, track in zip(numbers, tracks, strict=True)]
    if names is not None and len(names) == sum(counts):
        chosen = [names[place] for place in places]
    else:
        stems = names or _stems(audios)
        chosen = [
            stems[n] + (f"-{track.index + 1}" if numbers.count(n) > 1 else "")
            for n, track in zip(numbers, tracks, strict=True)
        ]
    channels = Channels(tracks, chosen, places)
    channels.doubts, channels.failures = doubts, failures
    return channels


def _channel_counts(audios: Sequence[Audio]) -> list[int]:
    def count(audio: Audio) -> int:
        try:
            return audio.info().channels
        except SonorantError:
            return 1  # reading it reports the cause

    counts = [count(audio) for audio in audios]
    if not 1 <= sum(counts) <= MOST_CHANNELS:
        remedy = f"Give 1 to {MOST_CHANNELS}, all of one meeting."
        raise UsageError(f"there are {sum(counts)} channels", remedy)
    return counts


def _stems(audios: Sequence[Audio]) -> list[str]:
    """The files' names; or if those are alike, their folders'; or else numbered."""
    stems = [audio.path.stem if audio.path else "channel" for audio in audios]
    folders = [audio.path.absolute().parent.name if audio.path else "" for audio in audios]
    if len(set(stems)) < len(stems) == len(set(folders)):
        return folders
    return [s if stems.count(s) == 1 else f"{s}-{n}" for n, s in enumerate(stems, 1)]
