"""What runs in the processes of a cluster."""

import logging
import threading
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from time import thread_time
from typing import Any

from dask.sizeof import sizeof
from distributed import get_worker

from sonorant.parallel import keep_memory, one_blas_thread, take_thread
from sonorant.workers.packing import unpack

_MOST_HELD = 8  # a client that is killed cannot say that it has finished with its own

_held: dict[str, Any] = {}  # Dask may drop an idle copy, and a model is slow to load again
_making = threading.RLock()
_task = threading.local()


@dataclass
class Outcome:
    result: Any
    value: Any = None  # what is kept
    messages: list[tuple[str, int, str]] = field(default_factory=list)  # logger, level and text
    seconds: float = 0.0
    workers: set[str] = field(default_factory=set)  # that made it

    def __sizeof__(self) -> int:
        """Dask leaves large things where they are."""
        return int(sizeof([self.result, self.value]))


class Parcel:
    """Goes from worker to worker as bytes, and each opens it once."""

    def __init__(self, key: str, data: bytes) -> None:
        self._key, self._data = key, data
        self._step: Callable[..., Any] | None = None

    def step(self, needs: Sequence[Any]) -> Callable[..., Any]:
        with _making:
            if self._step is None:
                self._step = unpack(self._data, needs)
                one_blas_thread()  # now that the step's libraries are loaded
            return self._step

    @property
    def value(self) -> Any:
        """What its step makes."""
        with _making:
            _held[self._key] = _held.pop(self._key) if self._key in _held else self.step(())()
            forget(list(_held)[:-_MOST_HELD])
            return _held[self._key]

    def __reduce__(self) -> tuple[type["Parcel"], tuple[str, bytes]]:
        return Parcel, (self._key, self._data)

    def __sizeof__(self) -> int:
        return len(self._data)


def run(parcel: Parcel, needs: list[Any], item: bytes, own_needs: list[Any], keep: bool) -> Outcome:
    take_thread()
    keep_memory()
    if _collector not in (logger := logging.getLogger("sonorant")).handlers:
        logger.setLevel(logging.INFO)
        logger.addHandler(_collector)
    _task.messages, began = [], thread_time()
    made = parcel.step(needs)(unpack(item, own_needs))
    value, result = made if keep else (None, made)
    return Outcome(result, value, _task.messages, thread_time() - began, {get_worker().address})


def without_value(outcome: Outcome) -> Outcome:
    return replace(outcome, value=None)


def combined(combine: Callable[[Iterable[Any]], Any], *outcomes: Outcome) -> Outcome:
    began = thread_time()
    result = combine(outcome.result for outcome in outcomes)
    messages = [message for outcome in outcomes for message in outcome.messages]
    seconds = sum(outcome.seconds for outcome in outcomes) + thread_time() - began
    return Outcome(result, None, messages, seconds, set().union(*(o.workers for o in outcomes)))


def forget(keys: Iterable[str]) -> None:
    for key in keys:
        _held.pop(key, None)


def missing(paths: list[Path]) -> list[Path]:
    return [path for path in paths if not path.exists()]


class _Collector(logging.Handler):
    """A step's messages go back to the user with its result."""

    def emit(self, record: logging.LogRecord) -> None:
        _task.messages.append((record.name, record.levelno, record.getMessage()))


_collector = _Collector()
_collector.addFilter(lambda _: hasattr(_task, "messages"))
