"""Map and reduce steps, and their plain form on this machine's threads.

On a cluster, functions and items are pickled, and a step may run twice. So a step must not change
what it is given, and should not close over more than it needs.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from math import ceil
from pathlib import Path
from time import process_time
from typing import Generic, Protocol, TypeVar

from sonorant.errors import SonorantError, UsageError
from sonorant.parallel import parallel_map, worker_count
from sonorant.workers.store import Store

Item = TypeVar("Item")
Result = TypeVar("Result")
Value = TypeVar("Value")
Found = TypeVar("Found", covariant=True)

_USUAL_MEMORY = 0.7
_FAN_IN = 4


class ClusterLost(SonorantError):
    """No further work can be done."""


class Held(Protocol[Found]):
    """Stands for a value where the work is done. It may be anywhere within a step or its item."""

    @property
    def value(self) -> Found:
        """Only a step may ask for it."""
        ...


@dataclass(frozen=True, eq=False)
class _Here(Generic[Value]):
    value: Value


class Workers:
    """This machine's cores. A cluster has the same methods."""

    def __init__(self, jobs: int | None = None, memory: float | None = None) -> None:
        """`memory` is in gigabytes, for what is kept in the store."""
        memory = _USUAL_MEMORY if memory is None else memory
        if not memory >= 0:
            raise UsageError(f"cannot work in {memory:g} GB", "Give 0 or more.")
        self.jobs, self.store = worker_count(jobs), Store(memory * 1e9)

    def map(
        self, step: Callable[[Item], Result], items: Sequence[Item], *, wide: bool = False
    ) -> Iterator[Result]:
        """In order. A `wide` step can use all cores itself, which it then does for few items."""
        if wide and len(items) < 2 * self.jobs:
            return map(step, items)
        return parallel_map(step, items, self.jobs)

    def keep(
        self,
        step: Callable[[Item], tuple[Value, Result]],
        items: Sequence[Item],
        *,
        wide: bool = False,
    ) -> Iterator[tuple[Held[Value], Result]]:
        """Like `map`, but the first half of each result stays where it was made."""
        return ((_Here(value), result) for value, result in self.map(step, items, wide=wide))

    def reduce(
        self,
        step: Callable[[Item], Result],
        items: Sequence[Item],
        combine: Callable[[Iterable[Result]], Result],
    ) -> Result:
        """The results of one item or more, combined in an order that no worker has a say in."""
        return in_tree(self.map(step, items), len(items), combine)

    def hold(self, make: Callable[[], Value]) -> Held[Value]:
        """Made once in each process, such as a loaded model."""
        return _Here(make())

    def share(self, value: object) -> None:
        """Many steps will refer to this, so it is sent only once."""

    def require(self, paths: Iterable[Path | None]) -> None:
        """Refuse now if the steps could not read these files."""

    def clock(self) -> float:
        """Seconds of processor time so far."""
        return process_time()


def in_tree(
    values: Iterable[Value], count: int, combine: Callable[[Iterable[Value]], Value]
) -> Value:
    """Neighbours are combined first. Values are drawn only as they are needed."""

    def level(below: Iterator[Value], count: int) -> Iterator[Value]:
        return (combine(islice(below, _FAN_IN)) for _ in range(count))

    remaining = iter(values)
    while count > 1:
        remaining = level(remaining, count := ceil(count / _FAN_IN))
    (result,) = remaining
    return result
