"""The same steps on Dask distributed, which makes again whatever a lost worker held."""

import logging
import weakref
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import closing, suppress
from functools import partial
from itertools import groupby, islice, takewhile
from operator import itemgetter
from pathlib import Path
from sys import getsizeof
from time import process_time
from typing import Any
from uuid import uuid4

import dask

from sonorant.workers import on_worker
from sonorant.workers.connection import Connection
from sonorant.workers.packing import Packed, Remote, pack
from sonorant.workers.workers import Held, Item, Result, Value, Workers, in_tree

_CHECKED_PATHS = 20
_MOST_SHARED = 8
_FETCHED_RESULTS, _FETCHED_BYTES = 64, 8 << 20  # in one round trip
_SMALL_STEP = 500_000  # bytes in all its copies, up to which each task carries its own


class Cluster(Workers):
    def __init__(self, address: str, jobs: int | None) -> None:
        """`jobs` is for the work that stays on this machine."""
        super().__init__(jobs)
        self._seconds = 0.0
        self._shared: dict[int, Remote] = {}
        self._originals: list[object] = []  # an identity stands only while its object lives
        self._held: dict[str, weakref.ref[Remote]] = {}  # by their keys
        self._told: set[str] = set()
        self._connection = Connection(address)
        self._client, self._faults = self._connection.client, self._connection.faults

    def close(self) -> None:
        with closing(self._connection), suppress(OSError, CancelledError):
            if self._client.status == "running":
                self._forget(list(self._held))

    def map(
        self, step: Callable[[Item], Result], items: Sequence[Item], *, wide: bool = False
    ) -> Iterator[Result]:
        with self._faults():
            outcomes = self._outcomes(deque(self._submit(step, items, keep=False)))
            yield from map(self._opened, outcomes)

    def keep(
        self,
        step: Callable[[Item], tuple[Value, Result]],
        items: Sequence[Item],
        *,
        wide: bool = False,
    ) -> Iterator[tuple[Held[Value], Result]]:
        with self._faults():
            kept = self._submit(step, items, keep=True)
            told = deque(
                self._client.map(on_worker.without_value, kept, pure=False) if kept else ()
            )
            for future, outcome in zip(kept, self._outcomes(told), strict=True):
                yield Remote(future, min(outcome.workers)), self._opened(outcome)

    def reduce(
        self,
        step: Callable[[Item], Result],
        items: Sequence[Item],
        combine: Callable[[Iterable[Result]], Result],
    ) -> Result:
        """Combining goes first, so that results are dropped while others are made."""
        join = dask.delayed(on_worker.combined)
        with self._faults():
            leaves = self._submit(step, items, keep=False)
            root = in_tree(leaves, len(leaves), lambda parts: join(combine, *parts))
            if len(leaves) > 1:
                root = self._client.compute(root, optimize_graph=False, priority=1)
            del leaves
            result: Result = self._opened(root.result())
            return result

    def hold(self, make: Callable[[], Value]) -> Remote:
        with self._faults():
            self._forget([key for key, held in self._held.items() if not held()])
            remote = Remote(self._parcel(pack(make, {}).data))
        self._held[remote.future.key] = weakref.ref(remote)
        return remote

    def share(self, value: object) -> None:
        if id(value) not in self._shared:
            self._shared[id(value)] = self.hold(partial(_itself, value))
            self._originals.append(value)
            if len(self._originals) > _MOST_SHARED:
                del self._shared[id(self._originals.pop(0))]

    def require(self, paths: Iterable[Path | None]) -> None:
        given = [path for path in paths if path]
        sample = given[:: 1 + len(given) // _CHECKED_PATHS]
        self._connection.require([path.absolute() for path in sample if path.exists()])

    def clock(self) -> float:
        return process_time() + self._seconds

    def _forget(self, keys: list[str]) -> None:
        if keys:
            self._client.run(on_worker.forget, keys, on_error="ignore")
        for key in keys:
            del self._held[key]

    def _parcel(self, data: bytes) -> Any:
        """As a task, since what is scattered cannot be made again."""
        key = f"parcel-{uuid4().hex}"
        return self._client.submit(on_worker.Parcel, key, data, key=key)

    def _submit(self, step: object, items: Sequence[object], *, keep: bool) -> list[Any]:
        data, needs = pack(step, self._shared)
        is_small = len(data) * len(items) <= _SMALL_STEP
        parcel = on_worker.Parcel("", data) if is_small else self._parcel(data)
        packed = [pack(item, self._shared) for item in items]
        # With a hyphen, Dask would expect the last step's duration, and might move no work.
        name = f"step{uuid4().hex}"
        tasks = [(parcel, _futures(needs), own, _futures(more), keep) for own, more in packed]
        futures = []
        for worker, run in groupby(enumerate(self._places(packed, keep=keep)), itemgetter(1)):
            numbers = [number for number, _ in run]
            futures += self._client.map(
                on_worker.run,
                *zip(*(tasks[number] for number in numbers), strict=True),
                key=[(name, number) for number in numbers],
                workers=worker,
                allow_other_workers=bool(worker),
            )
        return futures

    def _places(self, items: list[Packed], *, keep: bool) -> list[str | None]:
        """A step goes to its data, unless an idle worker takes it. New data is dealt out in runs,
        since neighbours will be joined and summed."""
        homes = [next((need.worker for need in item.needs if need.worker), None) for item in items]
        if any(homes) or not keep:
            return homes
        threads = [name for name, count in self._client.nthreads().items() for _ in range(count)]
        if not threads:
            return homes
        return [threads[number * len(threads) // len(items)] for number in range(len(items))]

    def _outcomes(self, futures: deque[Any]) -> Iterator[on_worker.Outcome]:
        """In order. Each future is let go as it is fetched, with those behind it that are ready."""
        most = 1
        while futures:
            ready = len([*takewhile(lambda f: f.status == "finished", islice(futures, most))])
            outcomes = self._client.gather([futures.popleft() for _ in range(ready or 1)])
            most = min(1 + _FETCHED_BYTES // max(map(getsizeof, outcomes)), _FETCHED_RESULTS)
            yield from outcomes

    def _opened(self, outcome: on_worker.Outcome) -> Any:
        self._connection.admit(outcome.workers)
        self._seconds += outcome.seconds
        for name, level, text in outcome.messages:
            if level >= logging.WARNING or text not in self._told:  # each worker says it compiles
                logging.getLogger(name).log(level, "%s", text)
            self._told.add(text)
        return outcome.result


def _futures(needs: list[Remote]) -> list[Any]:
    return [need.future for need in needs]


def _itself(value: Value) -> Value:
    return value
