"""From streams to each speaker's words."""

from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import combinations

import numpy as np

from sonorant.dsp.runs import widened
from sonorant.dsp.segment import cut_at_pauses
from sonorant.dsp.smoothing import averaged
from sonorant.dsp.stft import stft
from sonorant.meetings.room.frames import HOP, RATE, STEP, frames_in
from sonorant.meetings.room.microphones import Microphones
from sonorant.meetings.room.rover import spelling, vote
from sonorant.meetings.room.streams import Stream
from sonorant.meetings.turns import Hear
from sonorant.parallel import parallel_map
from sonorant.transcript import Word
from sonorant.types import Array, Bools, Floats, Progress, no_progress

# From (channels, samples), and who speaks in their frames, to what is recognised.
Combine = Callable[[Floats, Bools], list[Stream]]

_LONGEST = 20.0
_HEARD, _KEPT = frames_in(0.2), frames_in(0.45)  # around a turn: its sound, and then silence
_CONTEXT = frames_in(1.0)  # in an overlap, whoever holds the floor is the one who is understood
_TOGETHER = 0.2  # seconds between the middles of words that may be one
_SAME_SOUND = 0.6  # the cosine between their spectrograms


def recognise(
    microphones: Microphones,
    active: Bools,
    combine: Combine,
    hear: Hear,
    *,
    jobs: int | None = None,
    progress: Progress = no_progress,
) -> list[tuple[int, Word]]:
    """(speaker, word) in order of time. Several streams for everyone are voted over."""

    def prepare(span: tuple[int, int]) -> tuple[int, int, list[Stream]]:
        return *span, combine(microphones.read(*span), active[:, span[0] : span[1]])

    waiting: deque[tuple[int, int, list[Stream], list[Array]]] = deque()

    def pieces() -> Iterator[tuple[float, Floats]]:
        for first, last, streams in parallel_map(prepare, _spans(microphones), jobs):
            if streams:
                packed = [_packed(stream, active[:, first:last]) for stream in streams]
                waiting.append((first, last, streams, [frames for frames, _ in packed]))
                yield from ((0.0, samples) for _, samples in packed)

    said: list[tuple[int, Word]] = []
    heard: list[list[Word]] = []
    for words in hear(pieces()):
        first, last, streams, frames = waiting[0]
        heard.append([_unpacked(word, frames[len(heard)], first) for word in words])
        if len(heard) == len(streams):
            if streams[0].speaker is None:
                said += ((_speaker_of(word, active), word) for word in vote(heard))
            else:
                said += _once(streams, heard, first * STEP)
            waiting.popleft()
            heard = []
            progress("Recognising", last, microphones.frames)
    end = microphones.duration
    said = [(n, replace(w, start=min(w.start, end), end=min(w.end, end))) for n, w in said]
    return sorted(said, key=lambda item: item[1].start)


def _spans(microphones: Microphones) -> Iterator[tuple[int, int]]:
    blocks = (microphones.read(*block, 1)[0] for block in microphones.blocks(_LONGEST))
    for start, samples in cut_at_pauses(blocks, RATE, longest=_LONGEST - STEP):
        first = round(start * RATE)
        yield first // HOP, (first + len(samples)) // HOP


def _packed(stream: Stream, active: Bools) -> tuple[Array, Floats]:
    """A speaker's frames, and their sound: the turns, with a short silence between them."""
    if stream.speaker is None:
        return np.arange(active.shape[1]), stream.samples
    own = active[stream.speaker]
    frames = np.flatnonzero(widened(own, _KEPT))
    gated = stream.samples * averaged(widened(own, _HEARD), 2).repeat(HOP)
    return frames, gated.reshape(-1, HOP)[frames].ravel()


def _unpacked(word: Word, frames: Array, first: int) -> Word:
    """On the meeting's clock, and within the turn where most of it lies."""
    places = np.arange(int(word.start / STEP), int(word.end / STEP) + 1).clip(0, len(frames) - 1)
    skipped = frames[places] - places
    most = int(np.bincount(skipped).argmax())
    own, shift = places[skipped == most], (first + most) * STEP
    start = word.start if own[0] == places[0] else float(own[0]) * STEP
    end = word.end if own[-1] == places[-1] else float(own[-1] + 1) * STEP
    phones = tuple(replace(p, start=p.start + shift, end=p.end + shift) for p in word.phones)
    whole = len(own) == len(places)
    return replace(word, start=start + shift, end=end + shift, phones=phones if whole else ())


def _speaker_of(word: Word, active: Bools) -> int:
    first, last, reach = frames_in(word.start), frames_in(word.end) + 1, _CONTEXT
    while not (around := active[:, max(first - reach, 0) : last + reach]).any():
        if reach > active.shape[1]:
            return 0
        reach *= 2
    during = active[:, first:last].sum(axis=1) / (last - first)
    return int(np.argmax(during + around.mean(axis=1)))


def _once(streams: list[Stream], heard: list[list[Word]], start: float) -> list[tuple[int, Word]]:
    """Where two streams have the same word at once in the same sound, the louder one keeps it."""
    echoes = set()
    for (a, ours), (b, theirs) in combinations(enumerate(heard), 2):
        for one, other in ((one, other) for one in ours for other in theirs):
            apart = abs(one.start + one.end - other.start - other.end) / 2
            if apart < _TOGETHER and spelling(one) == spelling(other):
                span = slice(round((one.start - start) * RATE), round((one.end - start) * RATE))
                x, y = (np.abs(stft(streams[n].samples[span], 4 * HOP, HOP)) for n in (a, b))
                levels = np.linalg.norm(x), np.linalg.norm(y)
                if np.vdot(x, y) >= _SAME_SOUND * levels[0] * levels[1]:
                    echoes.add((a, one) if levels[0] < levels[1] else (b, other))
    return [
        (stream.speaker or 0, word)
        for n, (stream, words) in enumerate(zip(streams, heard, strict=True))
        for word in words
        if (n, word) not in echoes
    ]
