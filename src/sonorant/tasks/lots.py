"""Divide a corpus into lots.

A lot is about two minutes of one speaker's recordings, which are adapted together. Nothing outside
it affects its results, so it can be done on any machine, or in a later run.
"""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import chain

from sonorant.corpus.recording import Recording
from sonorant.errors import SonorantError
from sonorant.parallel import parallel_map
from sonorant.tasks.pieces import GROUP_SECONDS
from sonorant.tasks.resume import Lot
from sonorant.tasks.voice_runs import voice_runs

_SHORTEST = 20.0  # seconds: a speaker's last recordings join the lot before, if they hold less
_HEADERS_AT_ONCE = 64


def lots_of(recordings: Sequence[Recording], jobs: int | None = None) -> list[Lot]:
    runs = voice_runs(recordings)
    pooled = [recording for run in runs if len(run) > 1 for recording in run]
    parts = [pooled[at : at + _HEADERS_AT_ONCE] for at in range(0, len(pooled), _HEADERS_AT_ONCE)]
    seconds = chain.from_iterable(parallel_map(lambda part: [*map(_seconds, part)], parts, jobs))
    lengths = dict(zip(map(id, pooled), seconds, strict=True))
    return [lot for run in runs for lot in _divided(run, [lengths.get(id(r), 0) for r in run])]


def _seconds(recording: Recording) -> float:
    with suppress(SonorantError):  # reading it will say why
        return recording.audio.info().duration or recording.audio.duration()
    return 0.0


def _divided(run: list[Recording], lengths: list[float]) -> Iterator[Lot]:
    first, held, left = 0, 0.0, sum(lengths)
    for end, seconds in enumerate(lengths, 1):
        held, left = held + seconds, left - seconds
        if held >= GROUP_SECONDS and left >= _SHORTEST and held + left > 1.5 * GROUP_SECONDS:
            yield run[first:end]
            first, held = end, 0.0
    yield run[first:]
