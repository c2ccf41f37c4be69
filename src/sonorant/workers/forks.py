"""Map in copies of this process, for work in which threads would mostly wait for the GIL."""

import logging
import os
import pickle
import signal
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from logging.handlers import QueueHandler
from queue import SimpleQueue
from typing import BinaryIO, NoReturn, TypeVar

from sonorant.parallel import one_blas_thread, take_thread

Item = TypeVar("Item")
Result = TypeVar("Result")

_OWN_THREADS = "onnxruntime", "jax"  # a copy would wait for those for ever
_PIPE_BYTES = 1 << 20  # of results, by which a copy may be ahead


def can_fork() -> bool:
    """A copy has none of the other threads, so none may be at work with a lock that it needs."""
    others = (thread for thread in threading.enumerate() if thread is not threading.main_thread())
    return (
        sys.platform == "linux"
        and threading.current_thread() is threading.main_thread()
        and all(thread.daemon for thread in others)
        and sys.modules.keys().isdisjoint(_OWN_THREADS)
    )


def forked_map(
    step: Callable[[Item], Result], items: Sequence[Item], jobs: int
) -> Iterator[Result]:
    """In order. What a copy does not deliver is done here, so errors are raised as usual."""
    with ExitStack() as stack:
        pipes = {}
        with suppress(OSError):  # the system may have no room for more processes
            for number in range(min(jobs, len(items))):
                pipes[number] = stack.enter_context(_copy(step, items[number::jobs]))
        for number, item in enumerate(items):
            try:
                result, records = pickle.load(pipes[number % jobs])
            except (KeyError, EOFError, pickle.UnpicklingError):
                result, records = step(item), []
            for record in records:
                logging.getLogger(record.name).handle(record)
            yield result


@contextmanager
def _copy(step: Callable[[Item], object], items: Sequence[Item]) -> Iterator[BinaryIO]:
    import fcntl

    ours, theirs = os.pipe()
    with os.fdopen(ours, "rb") as reading:
        with os.fdopen(theirs, "wb") as writing:
            with suppress(OSError):
                fcntl.fcntl(theirs, fcntl.F_SETPIPE_SZ, _PIPE_BYTES)
            if not (process := os.fork()):
                reading.close()  # so that writing fails once the parent is gone
                _serve(step, items, writing)
        try:
            yield reading
        finally:
            with suppress(ChildProcessError, ProcessLookupError):
                os.kill(process, signal.SIGKILL)
                os.waitpid(process, 0)


def _serve(step: Callable[[Item], object], items: Sequence[Item], pipe: BinaryIO) -> NoReturn:
    """It touches nothing of the parent's: not its terminal, its drafts or its exit handlers."""
    try:
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            signal.signal(number, signal.SIG_DFL)
        records: SimpleQueue[logging.LogRecord] = SimpleQueue()
        logger = logging.getLogger("sonorant")
        logger.handlers, logger.propagate = [QueueHandler(records)], False
        take_thread()
        with one_blas_thread():
            for item in items:
                result = step(item)
                pickle.dump((result, [records.get() for _ in range(records.qsize())]), pipe)
                pipe.flush()
    finally:
        os._exit(0)
