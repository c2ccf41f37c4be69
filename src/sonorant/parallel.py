"""Map work over all cores, with results in the order of the inputs."""

import ctypes
import os
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AbstractContextManager
from functools import cache, lru_cache
from typing import TypeVar

from threadpoolctl import ThreadpoolController

from sonorant.errors import UsageError

Item = TypeVar("Item")
Result = TypeVar("Result")

_AHEAD = 2  # items under way for each worker: enough to keep it busy, few enough to bound memory
_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3  # from malloc.h
_thread = threading.local()


def worker_count(jobs: int | None = None) -> int:
    """`jobs`, or the number of cores that this process may use."""
    if jobs is not None and jobs < 1:
        raise UsageError(f"cannot work with {jobs} jobs", "Give 1 or more.")
    if hasattr(os, "sched_getaffinity"):
        return jobs or len(os.sched_getaffinity(0))
    return jobs or os.cpu_count() or 1


def parallel_map(
    function: Callable[[Item], Result], items: Iterable[Item], jobs: int | None = None
) -> Iterator[Result]:
    """Like `map`, on threads. Items are drawn only a little ahead of the results' use."""
    workers = worker_count(jobs)
    if getattr(_thread, "is_taken", False):
        yield from map(function, items)
        return
    _reuse_memory()
    pending: deque[Future[Result]] = deque()
    pool = ThreadPoolExecutor(workers, "sonorant-worker", take_thread)
    with one_blas_thread():
        try:
            for item in items:
                pending.append(pool.submit(function, item))
                if len(pending) >= _AHEAD * workers:
                    yield pending.popleft().result()
            while pending:
                yield pending.popleft().result()
        finally:
            pool.shutdown(cancel_futures=True)  # work under way finishes within the limit


def take_thread() -> None:
    """The other cores are taken already, so this thread's maps run within it."""
    _thread.is_taken = True


def one_blas_thread() -> AbstractContextManager[object]:
    """More would fight ours for the cores, and make sums depend on their number.

    The limit holds from this call, and to the end of the block if it is used as one.
    """
    libraries = _libraries(len(sys.modules))
    limit: AbstractContextManager[object] = libraries.limit(limits=1, user_api="blas")
    return limit


@lru_cache(1)
def _libraries(modules: int) -> ThreadpoolController:
    """Finding them takes milliseconds, and only an import brings a new one."""
    return ThreadpoolController()


@cache
def _reuse_memory() -> None:
    """glibc keeps freed blocks for reuse only up to the largest size that it has seen freed, and at
    most 32 MB. Until it has seen a large one, working arrays cost their page faults each time."""
    bytes(31 << 20)


@cache
def keep_memory() -> None:
    """For a process that was told to give every freed block back at once, as Dask's workers are.
    These are the bounds that glibc would come to by itself."""
    if sys.platform == "linux" and (set_option := getattr(ctypes.CDLL(None), "mallopt", None)):
        set_option(_M_MMAP_THRESHOLD, 32 << 20)
        set_option(_M_TRIM_THRESHOLD, 64 << 20)


def release_memory() -> None:
    """The C library on Linux keeps what each thread has freed for that thread alone."""
    if sys.platform == "linux" and (trim := getattr(ctypes.CDLL(None), "malloc_trim", None)):
        trim(0)
