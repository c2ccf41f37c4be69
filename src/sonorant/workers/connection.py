"""Reach a Dask scheduler, check its workers, and tell the user in plain words what goes wrong."""

import logging
import os
import threading
from collections.abc import Iterator
from concurrent.futures import CancelledError
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

import dask
from distributed import Client, KilledWorker

from sonorant.errors import SonorantError, UsageError
from sonorant.workers import on_worker
from sonorant.workers.workers import ClusterLost

logger = logging.getLogger(__name__)

_CONNECTING_SECONDS = 10
_WATCHING_SECONDS = 5  # what hinders the work at two looks in a row is reported
_SETTINGS = {"distributed.admin.large-graph-warning-threshold": "4GB"}  # a model is large
_TALKATIVE = "distributed.client", "distributed.batched"  # of what Dask mends, or `faults` says


class Connection:
    def __init__(self, address: str) -> None:
        """Waits for the first worker."""
        self._address = address
        self._paths: list[Path] = []
        self._checked: set[str] = set()
        self._ended = threading.Event()
        with ExitStack() as stack:
            stack.enter_context(dask.config.set(_SETTINGS))
            stack.enter_context(_quiet())
            self.client = stack.enter_context(_connected(address))
            stack.callback(self._ended.set)
            threading.Thread(target=self._watch, name="sonorant-watch", daemon=True).start()
            with self.faults():
                self.client.wait_for_workers(1)
                self._check()
                threads = self.client.nthreads()
            self._closing = stack.pop_all()
        logger.info("Workers: %d. Threads in all: %d.", len(threads), sum(threads.values()))

    def close(self) -> None:
        self._closing.close()

    def require(self, paths: list[Path]) -> None:
        """Every worker must see these, whenever it joins."""
        self._paths = paths
        with self.faults():
            self._check()

    def admit(self, workers: set[str]) -> None:
        """Before the use of their results."""
        if not workers <= self._checked:
            self._check()
            self._checked |= workers

    @contextmanager
    def faults(self) -> Iterator[None]:
        try:
            yield
        except SonorantError:
            raise
        except Exception as error:
            if isinstance(error, CancelledError) or self._is_lost():
                remedy = "Start it and run the command again, which goes on from what was finished."
                raise ClusterLost("the scheduler is lost", remedy, path=self._address) from None
            if isinstance(error, KilledWorker):
                cause = "one step has ended several workers in turn"
                remedy = "See their logs. They may need a larger --memory-limit."
                raise SonorantError(cause, remedy, path=self._address) from None
            raise

    def _is_lost(self) -> bool:
        with suppress(OSError):
            if self.client.status == "running":
                self._check()  # a worker that joined late may be the cause
                return False
        return True

    def _check(self) -> None:
        versions = self.client.get_versions(packages=["sonorant"])
        ours = _software(versions["client"])
        for name, found in {self._address: versions["scheduler"], **versions["workers"]}.items():
            if (theirs := _software(found)) != ours:
                remedy = "Install the same for the scheduler and all workers."
                raise UsageError(f"has {theirs}, and this machine has {ours}", remedy, path=name)
        if self._paths:
            answers = self.client.run(on_worker.missing, self._paths, on_error="ignore")
            for worker, missing in answers.items():
                if missing:
                    remedy = "Put the files where every worker sees them under the same path."
                    raise UsageError(f"the worker {worker} cannot see it", remedy, path=missing[0])
        self._checked.update(versions["workers"])

    def _watch(self) -> None:
        """Dask waits without a word for a worker that is absent or has paused."""
        before = told = None
        with suppress(Exception):  # the command meets a lost scheduler itself
            while True:
                now = self._hindrance()
                if now and now == before != told:
                    logger.warning("%s", now)
                before, told = now, before
                if self._ended.wait(_WATCHING_SECONDS):
                    break

    def _hindrance(self) -> str | None:
        scheduler = self.client.scheduler
        workers = self.client.sync(scheduler.identity)["workers"]
        if not workers:
            return f"The cluster has no worker. Waiting for `dask worker {scheduler.address}`."
        if any(worker["status"] == "paused" for worker in workers.values()):
            return (
                "Waiting for a worker that is short of memory. "
                "If this lasts, replace it by one with a larger --memory-limit."
            )
        return None


def _software(versions: dict[str, Any]) -> str:
    """Pickled functions run only on the Python that made them."""
    python, sonorant = (versions["packages"][name] for name in ("python", "sonorant"))
    own = f"Sonorant {sonorant}" if sonorant else "no Sonorant"
    return f"{own} on Python {'.'.join(python.split('.')[:2])}"


@contextmanager
def _quiet() -> Iterator[None]:
    def if_debugging(_: logging.LogRecord) -> bool:
        return logger.isEnabledFor(logging.DEBUG)

    with ExitStack() as stack:
        for talker in map(logging.getLogger, _TALKATIVE):
            talker.addFilter(if_debugging)
            stack.callback(talker.removeFilter, if_debugging)
        yield


def _connected(address: str) -> Any:
    exists = os.path.isfile(address)  # noqa: PTH113
    is_file = exists or address.lower().endswith(".json")
    remedy = "Give the address that `dask scheduler` prints, or its --scheduler-file."
    if not (exists if is_file else address.strip()):
        raise UsageError("names no scheduler", remedy, path=address or "--cluster")
    where = {"scheduler_file" if is_file else "address": address}
    try:
        return Client(**where, timeout=_CONNECTING_SECONDS, set_as_default=False)
    except Exception as error:  # Dask even fails an assertion, at a file that is not its own
        cause = f"cannot reach the scheduler ({error})" if str(error) else "names no scheduler"
        raise UsageError(cause, remedy, path=address) from None
