"""Divide a corpus into lots, and work through them here or on a cluster.

A lot is about two minutes of one speaker's recordings, which are adapted together. Nothing outside
it affects its results, so it can be done on any machine, or in a later run.
"""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from itertools import chain

from sonorant.corpus.recording import Recording
from sonorant.errors import SonorantError
from sonorant.files import UnreadableError
from sonorant.parallel import parallel_map
from sonorant.tasks.pieces import GROUP_SECONDS
from sonorant.tasks.resume import Batch, Lot, Made, Outcome
from sonorant.types import Progress, StrPath, no_progress
from sonorant.workers.opening import open_workers
from sonorant.workers.workers import Workers

_SHORTEST = 20.0  # seconds: a speaker's last recordings join the lot before, if they hold less
_HEADERS_AT_ONCE = 64
# A parcel of lots is worth sending once it has so many recordings, or so many bytes of them.
_PARCEL_FILES, _PARCEL_BYTES = 32, 4_000_000
_FEWEST_PARCELS = 200  # a small corpus still keeps many workers busy

Step = Callable[[Sequence[Lot]], Iterable[Outcome]]
# Loads what a step needs, given its jobs and its progress callback. It is pickled for a cluster.
Prepare = Callable[[int | None, Progress], Step]


def lots_of(recordings: Sequence[Recording], jobs: int | None = None) -> list[Lot]:
    runs: list[list[Recording]] = []
    before: set[str] = set()
    for recording in recordings:
        if before.isdisjoint(voices := _voices(recording)):
            runs.append([])
        runs[-1].append(recording)
        before = voices
    pooled = [recording for run in runs if len(run) > 1 for recording in run]
    parts = [pooled[at : at + _HEADERS_AT_ONCE] for at in range(0, len(pooled), _HEADERS_AT_ONCE)]
    seconds = chain.from_iterable(parallel_map(lambda part: [*map(_seconds, part)], parts, jobs))
    lengths = dict(zip(map(id, pooled), seconds, strict=True))
    return [lot for run in runs for lot in _divided(run, [lengths.get(id(r), 0) for r in run])]


def _voices(recording: Recording) -> set[str]:
    named = recording.transcript.speakers if recording.transcript else [""]
    return {recording.speaker + speaker for speaker in named} - {""}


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


def work_through(
    batch: Batch,
    lots: Sequence[Lot],
    prepare: Prepare,
    stage: str,
    *,
    cluster: StrPath | Workers | None,
    jobs: int | None,
    progress: Progress,
) -> None:
    """Do the lots that the batch lacks. If there are none, nothing is loaded."""
    if lots := batch.unfinished(lots):
        with open_workers(cluster, jobs) as workers:
            batch.keep_all(outcomes(prepare, lots, workers, progress), lots, stage, progress)


def outcomes(
    prepare: Prepare, lots: Sequence[Lot], workers: Workers, progress: Progress = no_progress
) -> Iterable[Outcome]:
    """In order. This machine's cores share each lot, while a cluster's take whole ones."""
    if type(workers) is Workers:
        return prepare(workers.jobs, progress)(lots)
    recordings = list(chain.from_iterable(lots))
    workers.require(recording.audio.path for recording in recordings)
    step = workers.hold(partial(prepare, 1, no_progress))
    done = workers.map(lambda own: [made for _, made in step.value(own)], list(_parcels(lots)))
    return map(_as_given, recordings, chain.from_iterable(done))


def _parcels(lots: Sequence[Lot]) -> Iterator[list[Lot]]:
    most = min(_PARCEL_FILES, sum(map(len, lots)) / _FEWEST_PARCELS)
    parcel, files, size = list[Lot](), 0, 0
    for lot in lots:
        parcel.append(lot)
        files += len(lot)
        with suppress(OSError):
            size += sum(path.stat().st_size for r in lot if (path := r.audio.path))
        if files >= most or size >= _PARCEL_BYTES or lot is lots[-1]:
            yield parcel
            parcel, files, size = [], 0, 0


def _as_given(recording: Recording, made: Made | SonorantError) -> Outcome:
    """Workers open a recording by its absolute path."""
    if isinstance(made, SonorantError) and (path := recording.audio.path):
        made.path = path if made.path == path.absolute() else made.path
        if isinstance(made, UnreadableError) and os.access(path, os.R_OK):
            made.cause += " on the cluster's worker"
            made.remedy = "Put the files where every worker sees them under the same path."
    return recording, made
