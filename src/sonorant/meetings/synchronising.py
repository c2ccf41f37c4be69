"""Puts the tracks of one meeting on one clock, and finds those that add nothing to it."""

import logging
from itertools import combinations

import numpy as np

from sonorant.dsp.clocks import RATE, TRAVEL, Clock, find_clock, read_on_clock
from sonorant.dsp.correlation import at_lags
from sonorant.errors import SonorantError
from sonorant.meetings.tracks import Track
from sonorant.types import Bools

logger = logging.getLogger(__name__)

_TENTH = RATE // 10
_COPY = 0.995  # correlation above which two channels are one microphone
_COPY_PROBES, _COPY_WIDTH = 24, 1 << 13
_TAKING_TURNS, _TALKING_OVER = 0.6, 0.8  # overlap with the others, as a share of chance
_ENOUGH_SPEECH = 200  # tenths of a second, to judge that by


def synchronised(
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
        name = group[0].file_name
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
    middles = np.arange(_TENTH / 2, max(track.span[1] for track in group), _TENTH)

    def active(tracks: list[Track]) -> Bools:
        return np.asarray(np.any([t.sampled(t.active, _TENTH, middles) for t in tracks], axis=0))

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
        first = min(early, key=lambda track: track.span[0])
        logger.warning("Times count from the start of %s, the earliest.", first.file_name)
        shift = Clock(round(first.span[0]))
        for track in tracks:
            track.clock = shift.then(track.clock)
    for track in {track.audio: track for track in tracks}.values():
        if abs(track.clock.offset) > TRAVEL or abs(track.clock.drift) > 1e-6:
            start, drift = track.span[0] / RATE, track.clock.drift * 1e6
            name = track.file_name
            logger.info(
                "%s starts at %.3f s, and its clock drifts by %.1f ppm.", name, start, drift
            )


def without_copies(tracks: list[Track], doubts: list[str]) -> list[Track]:
    if len(tracks) == 1:
        return tracks
    end = max(track.span[1] for track in tracks)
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
            doubts.append(f"{tracks[b].name} duplicates {tracks[a].name}, and is left out")
    return [track for n, track in enumerate(tracks) if n not in copies]
