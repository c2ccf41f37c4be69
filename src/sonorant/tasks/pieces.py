"""Stream a corpus as pieces of speech, and work on each speaker's pieces together.

Normalisation and adaptation need a minute or two of one voice, and memory must not follow the
corpus. So pieces are gathered into groups as they are read, and dropped once their group is done.
"""

from collections import deque
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import accumulate, chain, islice
from typing import Generic, TypeVar

import numpy as np

from sonorant.corpus.layouts import Recording
from sonorant.dsp.segment import cut_at_pauses
from sonorant.errors import SonorantError
from sonorant.parallel import parallel_map
from sonorant.text.tokens import Token
from sonorant.types import Floats

Result = TypeVar("Result")

LONGEST_HEARD = 30.0  # seconds in a piece without a transcript
GROUP_SECONDS = 120.0
_TINY_BYTES = 500_000


@dataclass(eq=False)
class Piece:
    start: float
    end: float
    samples: Floats
    voice: Hashable = None  # pieces with the same one are adapted together; None stands alone
    tokens: Sequence[Token] = ()
    utterance: int = 0  # its index in the recording's transcript
    clarity: float = 0.0  # of the speech around it to the unadapted model, if that is known


@dataclass(eq=False)
class _Open(Generic[Result]):
    """A recording whose pieces are under way."""

    recording: Recording
    pieces: list[Piece] = field(default_factory=list)
    results: dict[Piece, Result] = field(default_factory=dict)
    error: SonorantError | None = None
    read: bool = False


def pieces_of(recording: Recording, rate: int, channel: int | None) -> Iterable[Piece]:
    """A recording without a transcript, cut at its pauses."""
    blocks = recording.audio.blocks(rate, channel=channel)
    pieces = (
        Piece(start, start + len(samples) / rate, samples, recording.speaker or recording.name)
        for start, samples in cut_at_pauses(blocks, rate, longest=LONGEST_HEARD)
    )
    return chain(list(islice(pieces, 2)), pieces)


def map_by_lot(
    lots: Sequence[Sequence[Recording]],
    split: Callable[[Recording], Iterable[Piece]],
    work: Callable[[list[Piece]], Sequence[Result]],
    jobs: int | None,
) -> Iterator[tuple[Recording, list[tuple[Piece, Result]] | SonorantError]]:
    """Each recording in order, with its pieces' results or the reason that it could not be split.

    `split` runs on all cores. It returns a list for a short recording, and for a long one an
    iterator, which is drawn from only as fast as the work goes. No group spans two lots.
    """
    recordings, ends = list(chain.from_iterable(lots)), set(accumulate(map(len, lots)))
    waiting: deque[_Open[Result]] = deque()
    homes: dict[Piece, _Open[Result]] = {}

    def try_split(recording: Recording) -> Iterable[Piece] | SonorantError:
        try:
            return split(recording)
        except SonorantError as error:
            return error

    def groups() -> Iterator[list[Piece]]:
        gathering: dict[Hashable, list[Piece]] = {}
        # Threads that read tiny files would only take the GIL from those that work.
        tiny = all(map(_is_tiny, recordings[:: 1 + len(recordings) // 20]))
        splits = map(try_split, recordings) if tiny else parallel_map(try_split, recordings, jobs)
        for number, (recording, pieces) in enumerate(zip(recordings, splits, strict=True), 1):
            entry: _Open[Result] = _Open(recording)
            waiting.append(entry)
            heard = set()
            try:
                if isinstance(pieces, SonorantError):
                    raise pieces
                for piece in pieces:
                    entry.pieces.append(piece)
                    homes[piece] = entry
                    heard.add(piece.voice)
                    yield from _gather(gathering, piece)
            except SonorantError as error:
                entry.error = error
            entry.read = True
            if number in ends:
                yield from [gathering.pop(voice) for voice in list(gathering)]
            elif heard:  # corpora come speaker by speaker, so an absent voice is finished
                yield from [gathering.pop(voice) for voice in list(gathering) if voice not in heard]

    def finished() -> Iterator[tuple[Recording, list[tuple[Piece, Result]] | SonorantError]]:
        while waiting and waiting[0].read and len(waiting[0].results) == len(waiting[0].pieces):
            entry = waiting.popleft()
            yield entry.recording, entry.error or [(p, entry.results[p]) for p in entry.pieces]

    for group, results in parallel_map(lambda group: (group, work(group)), groups(), jobs):
        for piece, result in zip(group, results, strict=True):
            piece.samples = np.empty(0, np.float32)
            homes.pop(piece).results[piece] = result
        yield from finished()
    yield from finished()


def _is_tiny(recording: Recording) -> bool:
    path = recording.audio.path
    with suppress(OSError):
        return bool(path and path.suffix.lower() == ".wav" and path.stat().st_size < _TINY_BYTES)
    return True


def _gather(gathering: dict[Hashable, list[Piece]], piece: Piece) -> Iterator[list[Piece]]:
    if piece.voice is None:
        yield [piece]
        return
    group = gathering.setdefault(piece.voice, [])
    group.append(piece)
    # Half a group is held back, so that a speaker's last group is never a few words.
    if sum(p.end - p.start for p in group) > 1.5 * GROUP_SECONDS and len(group) > 1:
        seconds = np.cumsum([p.end - p.start for p in group])
        count = min(len(group) - 1, 1 + int(np.searchsorted(seconds, GROUP_SECONDS)))
        gathering[piece.voice] = group[count:]
        yield group[:count]
