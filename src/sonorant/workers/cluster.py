"""The same steps on Dask distributed, which makes again whatever a lost worker held."""

import logging
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from pathlib import Path
from time import process_time
from typing import Any
from uuid import uuid4

import dask
from distributed import Client, KilledWorker

from sonorant.errors import SonorantError, UsageError
from sonorant.workers import on_worker
from sonorant.workers.packing import Remote, pack
from sonorant.workers.workers import ClusterLost, Held, Item, Result, Value, Workers, in_tree

logger = logging.getLogger(__name__)

_CONNECTING_SECONDS = 10
_PATIENCE = 30  # seconds without a result, after which the workers are counted
_CHECKED_PATHS = 20
_MOST_SHARED = 8
_SETTINGS = {"distributed.admin.large-graph-warning-threshold": "4GB"}  # a model is large


class Cluster(Workers):
    def __init__(self, address: str, jobs: int | None) -> None:
        """`jobs` is for the work that stays on this machine."""
        super().__init__(jobs)
        self._address, self._seconds, self._waiting = address, 0.0, False
        self._shared: dict[int, Remote] = {}
        self._originals: list[object] = []  # an identity stands only while its object lives
        self._held_keys: list[str] = []
        self._told: set[str] = set()
        with ExitStack() as stack:
            stack.enter_context(dask.config.set(_SETTINGS))
            self._client = stack.enter_context(_connected(address))
            self._check_workers()
            self._closing = stack.pop_all()

    def close(self) -> None:
        with self._closing, suppress(OSError, CancelledError):
            if self._client.status == "running":
                self._client.run(on_worker.forget, self._held_keys, on_error="ignore")

    def map(
        self, step: Callable[[Item], Result], items: Sequence[Item], *, wide: bool = False
    ) -> Iterator[Result]:
        with self._faults():
            futures = deque(self._submit(step, items, keep=False))
            while futures:
                yield self._result(futures.popleft())

    def keep(
        self,
        step: Callable[[Item], tuple[Value, Result]],
        items: Sequence[Item],
        *,
        wide: bool = False,
    ) -> Iterator[tuple[Held[Value], Result]]:
        with self._faults():
            kept = self._submit(step, items, keep=True)
            told = self._client.map(on_worker.without_value, kept, pure=False) if kept else []
            for future, result in zip(kept, told, strict=True):
                yield Remote(future), self._result(result)

    def reduce(
        self,
        step: Callable[[Item], Result],
        items: Sequence[Item],
        combine: Callable[[Iterable[Result]], Result],
    ) -> Result:
        """As one graph, so that results are combined and dropped while others are made."""
        with self._faults():
            run, join = dask.delayed(on_worker.run), dask.delayed(on_worker.combined)
            leaves = [run(*arguments) for arguments in self._tasks(step, items, keep=False)]
            root = in_tree(leaves, len(leaves), lambda parts: join(combine, *parts))
            result: Result = self._result(self._client.compute(root, optimize_graph=False))
            return result

    def hold(self, make: Callable[[], Value]) -> Held[Value]:
        future = self._parcel(pack(make, {}).data)
        self._held_keys.append(future.key)
        return Remote(future)

    def share(self, value: object) -> None:
        if id(value) not in self._shared:
            held = self.hold(partial(_itself, value))
            assert isinstance(held, Remote)
            self._shared[id(value)] = held
            self._originals.append(value)
            if len(self._originals) > _MOST_SHARED:
                del self._shared[id(self._originals.pop(0))]

    def require(self, paths: Iterable[Path | None]) -> None:
        given = [path for path in paths if path]
        sample = [p.absolute() for p in given[:: 1 + len(given) // _CHECKED_PATHS] if p.exists()]
        with self._faults():
            answers = self._client.run(on_worker.missing, sample, on_error="ignore")
        for worker, missing in answers.items():
            if missing:
                remedy = "Put the files where every worker sees them under the same path."
                raise UsageError(f"the worker {worker} cannot see it", remedy, path=missing[0])

    def clock(self) -> float:
        return process_time() + self._seconds

    def _check_workers(self) -> None:
        with self._faults():
            self._note_absence()
            self._client.wait_for_workers(1)
            versions = self._client.get_versions(packages=["sonorant"])
            threads = self._client.nthreads()
        ours = _software(versions["client"])
        for name, found in {self._address: versions["scheduler"], **versions["workers"]}.items():
            if (theirs := _software(found)) != ours:
                remedy = "Install the same for the scheduler and all workers."
                raise UsageError(f"has {theirs}, and this machine has {ours}", remedy, path=name)
        logger.info(
            "The cluster has %d threads in %d workers.", sum(threads.values()), len(threads)
        )

    def _note_absence(self) -> None:
        was_waiting, self._waiting = self._waiting, not self._client.nthreads()
        if self._waiting and not was_waiting:
            logger.warning(
                "The cluster has no worker. Waiting for `dask worker %s`.", self._address
            )

    def _parcel(self, data: bytes) -> Any:
        """As a task, since what is scattered cannot be made again."""
        key = f"parcel-{uuid4().hex}"
        return self._client.submit(on_worker.Parcel, key, data, key=key)

    def _tasks(self, step: object, items: Sequence[object], *, keep: bool) -> list[tuple[Any, ...]]:
        data, needs = pack(step, self._shared)
        parcel = self._parcel(data)
        return [(parcel, needs, *pack(item, self._shared), keep) for item in items]

    def _submit(self, step: object, items: Sequence[object], *, keep: bool) -> list[Any]:
        if not items:
            return []
        tasks, name = self._tasks(step, items, keep=keep), uuid4().hex
        keys = [("keep-" * keep + f"step-{name}", number) for number in range(len(tasks))]
        if not keep or any(own_needs for *_, own_needs, _ in tasks):
            return list(self._client.map(on_worker.run, *zip(*tasks, strict=True), key=keys))
        # New data: neighbours go to one worker, since they will be joined and summed.
        places = [w for w, threads in self._client.nthreads().items() for _ in range(threads)]
        return [
            self._client.submit(
                on_worker.run,
                *task,
                key=key,
                workers=places[key[1] * len(places) // len(tasks) :][:1] or None,
                allow_other_workers=bool(places),
            )
            for key, task in zip(keys, tasks, strict=True)
        ]

    def _result(self, future: Any) -> Any:
        while True:
            try:
                outcome: on_worker.Outcome = future.result(_PATIENCE)
                break
            except TimeoutError:
                if future.status == "error":
                    raise
                self._note_absence()
        self._seconds += outcome.seconds
        for name, level, text in outcome.messages:
            if level >= logging.WARNING or text not in self._told:  # each worker says it compiles
                logging.getLogger(name).log(level, "%s", text)
            self._told.add(text)
        return outcome.result

    @contextmanager
    def _faults(self) -> Iterator[None]:
        try:
            yield
        except KilledWorker:
            raise SonorantError(
                "one step has ended several workers in turn",
                "See their logs. They may need a larger --memory-limit.",
                path=self._address,
            ) from None
        except Exception as error:
            if self._client.status == "running" and not isinstance(error, CancelledError):
                raise
            remedy = "Start it and run the command again, which goes on from what was finished."
            raise ClusterLost("the scheduler is lost", remedy, path=self._address) from None


def _software(versions: dict[str, Any]) -> str:
    """Pickled functions run only on the Python that made them."""
    python, sonorant = (versions["packages"][name] for name in ("python", "sonorant"))
    own = f"Sonorant {sonorant}" if sonorant else "no Sonorant"
    return f"{own} on Python {'.'.join(python.split('.')[:2])}"


def _itself(value: Value) -> Value:
    return value


def _connected(address: str) -> Any:
    is_file = Path(address).is_file() or address.lower().endswith(".json")
    remedy = "Give the address that `dask scheduler` prints, or its --scheduler-file."
    if not (Path(address).is_file() if is_file else address.strip()):
        raise UsageError("names no scheduler", remedy, path=address or "--cluster")
    where = {"scheduler_file" if is_file else "address": address}
    try:
        return Client(**where, timeout=_CONNECTING_SECONDS, set_as_default=False)
    except (OSError, ValueError, RuntimeError, TypeError, KeyError) as error:
        raise UsageError(f"cannot reach the scheduler ({error})", remedy, path=address) from None
