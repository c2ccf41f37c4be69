"""Close microphones: find each wearer's own speech, then recognise each channel's alone."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from sonorant.dsp.clocks import RATE
from sonorant.meetings.channels import Channels
from sonorant.meetings.cues import Cues
from sonorant.meetings.detector import Detector
from sonorant.meetings.measurements import measure_channels
from sonorant.meetings.turns import Hear, Turn
from sonorant.parallel import parallel_map
from sonorant.transcript import Word
from sonorant.types import Floats, Progress, no_progress

# In seconds.
_PAUSE, _HESITATION = 0.3, 0.9  # the first never ends a turn, and the second always does
_MARGIN = 0.14  # less than half of a pause, so that a speaker's turns never meet
_PACK, _GAP = 19.0, 0.2  # a speaker's turns are heard together, with silence between them
_FADE = 0.02


class _Part(NamedTuple):
    """An excerpt of the meeting, and where it lies in its pack."""

    at: float
    start: float
    end: float


def close_turns(
    channels: Channels,
    detector: Detector,
    *,
    jobs: int | None = None,
    progress: Progress = no_progress,
) -> list[Turn]:
    cues = Cues(measure_channels(channels, jobs=jobs, progress=progress))
    spans = parallel_map(lambda n: detector.spans(cues, n), range(len(channels)), jobs)
    return as_turns(channels, list(spans))


def as_turns(channels: Channels, spans: Sequence[Sequence[tuple[float, float]]]) -> list[Turn]:
    """Each channel's speech with its faint edges, and the pauses in which nobody else begins."""
    starts = sorted(start for own in spans for start, _ in own)
    turns = []
    for channel, own in enumerate(spans):
        joined: list[tuple[float, float]] = []
        for start, end in own:
            if joined and start - (last := joined[-1][1]) < _HESITATION:
                unbroken = bisect_left(starts, start) == bisect_left(starts, last - _MARGIN)
                if unbroken or start - last < _PAUSE:
                    start = joined.pop()[0]
            joined.append((start, end))
        for start, end in joined:
            span = max(start - _MARGIN, 0), min(end + _MARGIN, channels.duration)
            turns.append(Turn(channels.names[channel], *span, channel))
    return sorted(turns, key=lambda turn: turn.start)


def hear_turns(
    channels: Channels, turns: Sequence[Turn], hear: Hear, *, progress: Progress = no_progress
) -> list[tuple[str, Word]]:
    """The words of turns that have a channel, each with its speaker."""
    packs = [
        (channel, parts)
        for channel in range(len(channels))
        for parts in _packs([t for t in turns if t.channel == channel])
    ]
    pieces = ((0.0, _sound(channels, channel, parts)) for channel, parts in packs)
    said = []
    for done, ((channel, parts), words) in enumerate(zip(packs, hear(pieces), strict=True), 1):
        said += [(channels.names[channel], _unpacked(word, parts)) for word in words]
        progress("Transcribing", done, len(packs))
    return said


def _packs(turns: Sequence[Turn]) -> Iterator[list[_Part]]:
    """Alone, a short remark gives a recogniser too little to know the voice or the language by."""
    parts: list[_Part] = []
    at = 0.0
    for _, start, end, _ in turns:
        if parts and at + end - start > _PACK:
            yield parts
            parts, at = [], 0.0
        parts.append(_Part(at, start, end))
        at += end - start + _GAP
    if parts:
        yield parts


def _sound(channels: Channels, channel: int, parts: list[_Part]) -> Floats:
    sound = np.zeros(
        round((parts[-1].at + parts[-1].end - parts[-1].start + _GAP) * RATE), np.float32
    )
    for at, start, end in parts:
        (excerpt,) = channels.read(start, end, [channel])
        inward = np.minimum(np.arange(len(excerpt)), np.arange(len(excerpt))[::-1])
        sound[round(at * RATE) :][: len(excerpt)] = excerpt * np.minimum(inward / (_FADE * RATE), 1)
    return sound


def _unpacked(word: Word, parts: list[_Part]) -> Word:
    middle = (word.start + word.end) / 2
    at, start, end = parts[max(bisect_right([p.at - _GAP / 2 for p in parts], middle) - 1, 0)]

    def moved(first: float, last: float) -> dict[str, float]:
        first = min(max(first - at + start, start), end - 0.01)
        return {
            "start": round(first, 4),
            "end": round(min(max(last - at + start, first + 0.01), end), 4),
        }

    phones = tuple(replace(p, **moved(p.start, p.end)) for p in word.phones)  # type: ignore[arg-type]
    return replace(word, **moved(word.start, word.end), phones=phones)  # type: ignore[arg-type]
