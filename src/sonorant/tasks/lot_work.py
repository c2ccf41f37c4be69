"""Work through the lots of a batch, here or on a cluster."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from itertools import chain

from sonorant.corpus.recording import Recording
from sonorant.errors import SonorantError
from sonorant.files import UnreadableError
from sonorant.tasks.resume import Batch, Lot, Made, Outcome
from sonorant.types import Progress, StrPath, no_progress
from sonorant.workers.forks import can_fork, forked_map
from sonorant.workers.opening import open_workers
from sonorant.workers.workers import Workers

# A parcel of lots is worth sending once it has so many recordings, or so many bytes of them.
_PARCEL_FILES, _PARCEL_BYTES = 32, 4_000_000
_FEWEST_PARCELS = 200  # a small corpus still keeps many workers busy
_FEWEST_TO_FORK, _LOTS_A_PROCESS = 100, 4

Step = Callable[[Sequence[Lot]], Iterable[Outcome]]
# Loads what a step needs, given its jobs and its progress callback. It is pickled for a cluster.
Prepare = Callable[[int | None, Progress], Step]


def work_through(
    batch: Batch,
    lots: Sequence[Lot],
    prepare: Prepare,
    stage: str,
    *,
    cluster: StrPath | Workers | None,
    jobs: int | None,
    progress: Progress,
    may_fork: bool = False,
) -> None:
    """Do the lots that the batch lacks. If there are none, nothing is loaded.

    With `may_fork`, many short recordings are shared among processes. `prepare` must be cheap.
    """
    if lots := batch.unfinished(lots):
        with open_workers(cluster, jobs) as workers:
            if may_fork and cluster is None and _are_many_and_short(lots, workers.jobs):
                found: Iterable[Outcome] = _forked(prepare, lots, workers.jobs)
            else:
                found = outcomes(prepare, lots, workers, progress)
            batch.keep_all(found, lots, stage, progress)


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


def _are_many_and_short(lots: Sequence[Lot], jobs: int) -> bool:
    sizes = [_size(recording) for lot in lots for recording in lot]
    is_even = jobs > 1 and len(lots) >= _LOTS_A_PROCESS * jobs
    return is_even and len(sizes) >= _FEWEST_TO_FORK and max(sizes) <= _PARCEL_BYTES


def _forked(prepare: Prepare, lots: Sequence[Lot], jobs: int) -> Iterator[Outcome]:
    """The first lot is done here, so that the copies begin with the kernels loaded."""
    step, rest = prepare(1, no_progress), lots[1:]
    yield from step(lots[:1])
    if can_fork():
        done = forked_map(lambda own: [made for _, made in step(own)], list(_parcels(rest)), jobs)
        yield from zip(chain.from_iterable(rest), chain.from_iterable(done), strict=True)
    else:
        yield from prepare(jobs, no_progress)(rest)


def _size(recording: Recording) -> int:
    with suppress(OSError):
        if path := recording.audio.path:
            return path.stat().st_size
    return 0


def _parcels(lots: Sequence[Lot]) -> Iterator[list[Lot]]:
    most = min(_PARCEL_FILES, sum(map(len, lots)) / _FEWEST_PARCELS)
    parcel, files, size = list[Lot](), 0, 0
    for lot in lots:
        parcel.append(lot)
        files += len(lot)
        size += sum(map(_size, lot))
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
