"""A meeting's microphones, from one file or several, on one clock."""

import logging
from collections.abc import Sequence
from itertools import combinations
from os import PathLike

import numpy as np

from sonorant.audio import Audio
from sonorant.dsp.clocks import RATE, TRAVEL, Clock, find_clock, read_on_clock
from sonorant.dsp.correlation import at_lags
from sonorant.errors import SonorantError, UsageError
from sonorant.meetings.tracks import HOP, Track, read_tracks
from sonorant.parallel import parallel_map
from sonorant.types import Bools, Doubles, Floats, StrPath

logger = logging.getLogger(__name__)

MOST_CHANNELS = 16

_TENTH = RATE // 10
_COPY = 0.995  # correlation above which two channels are one microphone
_COPY_PROBES, _COPY_WIDTH = 24, 1 << 13
_TAKING_TURNS, _TALKING_OVER = 0.6, 0.8  # overlap with the others, as a share of chance
_ENOUGH_SPEECH = 200  # tenths of a second, to judge that by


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
        self.duration = max(_span(track)[1] for track in tracks) / RATE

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
        return np.array([_sampled(track.levels, HOP, track, middles) for track in self.tracks])

    def running(self) -> Bools:
        """(channels, frames), as `levels`: whether each recorder was running."""
        middles = self._middles()
        return np.array([(a <= middles) & (middles < b) for a, b in map(_span, self.tracks)])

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
    doubts = [f"{_label(file[0], whole=True)}: {f}" for file in files for f in file[0].audio.faults]
    doubts += [f"{_label(t)} is dead: it holds no sound" for f in files for t in f if t.is_dead]
    files = [live for file in files if (live := [t for t in file if not t.is_dead])] or [
        files[0][:1]
    ]
    tracks = _without_copies(_synchronised(files, doubts, failures), doubts)
    doubts += [f"{_label(track)} is clipped" for track in tracks if track.is_clipped]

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


def _label(track: Track, *, whole: bool = False) -> str:
    name = str(track.audio.path or "audio")
    return (
        name
        if whole or track.audio.info().channels == 1
        else f"channel {track.index + 1} of {name}"
    )


def _span(track: Track) -> tuple[float, float]:
    """Its first and last sample on the meeting's clock."""
    back = track.clock.inverse()
    return back.at(0), back.at(track.length)


def _sampled(values: np.ndarray, hop: int, track: Track, samples: np.ndarray) -> np.ndarray:
    """A track's values, one each `hop`, at the meeting's `samples`. Outside it, the least."""
    places = np.floor((track.clock.offset + samples * (1 + track.clock.drift)) / hop).astype(int)
    padded = np.pad(values, 1, constant_values=values.min())
    picked: np.ndarray = padded[(places + 1).clip(0, len(padded) - 1)]
    return picked


def _synchronised(
    files: list[list[Track]], doubts: list[str], failures: list[SonorantError]
) -> list[Track]:
    """The tracks of the files that belong together, with their clocks set."""
    groups: list[list[Track]] = []  # of files that have sound in common
    for file in files:
        for group in groups:
            pairs = ((other, track) for track in file[:2] for other in group[:4])
            found = ((o, find_clock(o.recorder, t.recorder)) for o, t in pairs)
            if clock := next((o.clock.then(c) for o, c in found if c is not None), None):
                for track in file:
                    track.clock = clock
                group += file
                break
        else:
            groups.append(list(file))
    main = max(groups, key=len)
    kept = list(main)
    for group in (group for group in groups if group is not main):
        others = [track for other in groups if other is not group for track in other]
        overlap, spoken = _overlap(group, others)
        name = _label(group[0], whole=True)
        if overlap > _TALKING_OVER and spoken > _ENOUGH_SPEECH and len(main) > len(group):
            cause = "is not of the same meeting: it has no sound in common with the other files"
            for audio in dict.fromkeys(track.audio for track in group):
                failures.append(SonorantError(cause, "It was left out.", path=audio.path))
            continue
        kept += group
        if overlap > _TAKING_TURNS:
            doubts.append(
                f"{name} may not be of the same meeting, or starts at another time: it has no "
                "sound in common with the other files, and does not take turns with them"
            )
        else:
            logger.info("%s has no crosstalk, so it is taken to start with the others.", name)
    tracks = [track for file in files for track in file if track in kept]
    _set_origin(tracks)
    return tracks


def _overlap(group: list[Track], others: list[Track]) -> tuple[float, int]:
    """How often the others speak when the group does, against when it does not; and how long."""
    middles = np.arange(_TENTH / 2, max(_span(track)[1] for track in group), _TENTH)

    def active(tracks: list[Track]) -> Bools:
        return np.asarray(np.any([_sampled(t.active, _TENTH, t, middles) for t in tracks], axis=0))

    ours, theirs = active(group), active(others)
    during, apart = (float(theirs[when].sum() / max(when.sum(), 1)) for when in (ours, ~ours))
    return during / max(apart, 0.01), int(ours.sum())


def _set_origin(tracks: list[Track]) -> None:
    """Count from the first file's start, unless speech would then be lost."""
    back = tracks[0].clock.inverse()
    for track in tracks:
        track.clock = back.then(track.clock)
    tracks[0].clock = Clock()
    early = [t for t in tracks if t.active[: max(int(t.clock.offset) // _TENTH, 0)].sum() > 2]
    if early:
        first = min(early, key=lambda track: _span(track)[0])
        logger.warning("Times count from the start of %s, the earliest.", _label(first, whole=True))
        shift = Clock(round(_span(first)[0]))
        for track in tracks:
            track.clock = shift.then(track.clock)
    for track in {track.audio: track for track in tracks}.values():
        if abs(track.clock.offset) > TRAVEL or abs(track.clock.drift) > 1e-6:
            start, drift = _span(track)[0] / RATE, track.clock.drift * 1e6
            name = _label(track, whole=True)
            logger.info(
                "%s starts at %.3f s, and its clock drifts by %.1f ppm.", name, start, drift
            )


def _without_copies(tracks: list[Track], doubts: list[str]) -> list[Track]:
    if len(tracks) == 1:
        return tracks
    end = max(_span(track)[1] for track in tracks)
    firsts = np.linspace(0, max(end - _COPY_WIDTH, 0), _COPY_PROBES).astype(int).tolist()
    probes = np.array(
        [[read_on_clock(t.read, t.clock, at, _COPY_WIDTH + 1) for at in firsts] for t in tracks]
    )
    probes = np.diff(probes) * np.hanning(_COPY_WIDTH)  # near microphones agree at low pitch
    spectra, energies = np.fft.rfft(probes), np.square(probes).sum(axis=2)
    copies: set[int] = set()
    for pair in combinations(range(len(tracks)), 2):
        a, b = sorted(pair, key=lambda n: tracks[n].length < 0.99 * tracks[sum(pair) - n].length)
        both = (energies[a] > 0) & (energies[b] > 0)
        match = np.abs(at_lags((spectra[a] * spectra[b].conj()).sum(axis=0), round(TRAVEL))).max()
        whole = np.sqrt(energies[a, both].sum() * energies[b].sum())
        if match > _COPY * whole > 0 and not copies & {a, b}:
            copies.add(b)
            doubts.append(f"{_label(tracks[b])} duplicates {_label(tracks[a])}, and is left out")
    return [track for n, track in enumerate(tracks) if n not in copies]
