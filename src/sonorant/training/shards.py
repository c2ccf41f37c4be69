"""The examples of one stage, cut into shards that stay with the workers."""

from collections.abc import Callable, Iterable, Iterator
from copy import copy
from dataclasses import replace
from itertools import chain, groupby, islice
from typing import Any, TypeVar

import numpy as np

from sonorant.parallel import release_memory
from sonorant.training.shard import Choice, Member, Shard
from sonorant.training.training_set import Batch, SpeakerGroup, TrainingSet
from sonorant.types import Array
from sonorant.workers.workers import Held

Result = TypeVar("Result")
_Part = tuple[Batch, list[Choice]]  # of a shard

# Shards are cut by the data alone, so that sums do not depend on the number of workers.
_SHARD_COUNT = 40
_SHARD_FRAMES = (15_000, 500_000)
_RELEASE_EVERY = 4  # passes: memory that is released must be paged in again


class Shards:
    """Steps may run in another process, and more than once. Only in `change` does one assign to
    its shard, and even there it alters no array or list in place."""

    def __init__(
        self,
        data: TrainingSet,
        chosen: Array | None = None,
        tick: Callable[[], None] = lambda: None,
    ) -> None:
        """`chosen` are numbers of examples: by default, all. `tick` is called after each pass."""
        taken = np.ones(len(data.lengths), np.bool_)
        if chosen is not None:
            taken = np.isin(np.arange(len(taken)), chosen)
        self._data, self.tick, self._passes = data, tick, 0
        self.frame_count = int(data.lengths[taken].sum())
        ends = np.cumsum([len(group.lengths) for group in data.groups])
        own = zip(data.groups, np.split(taken, ends[:-1]), strict=True)
        self._chosen = {group: np.flatnonzero(mask).tolist() for group, mask in own if mask.any()}
        self._held = self._make()

    def map(self, step: Callable[[Shard], Result]) -> Iterator[Result]:
        self._begin()
        yield from self._data.workers.map(lambda held: step(copy(held.value)), self._held)
        self.tick()

    def total(
        self,
        step: Callable[[Shard], Result],
        combine: Callable[[Iterable[Result]], Result] | None = None,
    ) -> Result:
        """The results' sum, unless they `combine` otherwise. The workers add them up."""
        self._begin()
        reduce = self._data.workers.reduce
        result = reduce(lambda held: step(copy(held.value)), self._held, combine or summed)
        self.tick()
        return result

    def change(self, step: Callable[[Shard], Result]) -> list[Result]:
        def changed(held: Held[Shard]) -> tuple[Shard, Result]:
            result = step(shard := copy(held.value))
            return copy(shard), result

        self._begin()
        results = []
        for number, (held, result) in enumerate(self._data.workers.keep(changed, self._held)):
            self._held[number] = held  # at once, so that the old one's memory is free
            results.append(result)
        self.tick()
        return results

    def training_set(self, *, chosen_only: bool = False) -> TrainingSet:
        """With the speakers' transforms and the examples' fits as they now are."""
        states = self._data.workers.map(lambda held: held.value.speakers(), self._held)
        new = {}
        pairs = zip(self._chosen.items(), (one for some in states for one in some), strict=True)
        for (group, chosen), (transform, own_fits) in pairs:
            changes = dict(zip(chosen, own_fits, strict=True))
            fits = [changes.get(number, old) for number, old in enumerate(group.fits)]
            new[group] = replace(group, transform=transform, fits=fits)
        groups = self._chosen if chosen_only else self._data.groups
        return self._data.with_groups(new.get(group, group) for group in groups)

    def _begin(self) -> None:
        self._passes += 1
        if self._passes % _RELEASE_EVERY == 1:
            release_memory()

    def _make(self) -> list[Held[Shard]]:
        """Each batch gives up its part first, so that a sample does not fetch whole batches."""
        workers, store = self._data.workers, self._data.workers.store
        layout = [self._choices(groups) for groups in self._cut()]

        def pick(part: _Part) -> tuple[list[Member], None]:
            batch, choices = part
            return [(batch.group(choice.place), choice) for choice in choices], None

        def join(task: tuple[int, list[Held[list[Member]]]]) -> tuple[Shard, None]:
            first, parts = task
            return Shard([member for part in parts for member in part.value], first, store), None

        picked = (held for held, _ in workers.keep(pick, list(chain.from_iterable(layout))))
        tasks, first = [], 0
        for parts in layout:
            tasks.append((first, list(islice(picked, len(parts)))))
            first += sum(len(choice.numbers) for _, choices in parts for choice in choices)
        return [held for held, _ in workers.keep(join, tasks)]

    def _choices(self, groups: list[SpeakerGroup]) -> list[_Part]:
        def choice(group: SpeakerGroup) -> Choice:
            numbers = self._chosen[group]
            lengths, fits = [group.lengths[n] for n in numbers], [group.fits[n] for n in numbers]
            return Choice(group.place, numbers, lengths, fits, group.transform)

        return [(batch, [*map(choice, run)]) for batch, run in groupby(groups, lambda g: g.batch)]

    def _cut(self) -> list[list[SpeakerGroup]]:
        size = np.clip(self.frame_count / _SHARD_COUNT, *_SHARD_FRAMES)
        members: dict[int, list[SpeakerGroup]] = {}
        before = 0
        for group, chosen in self._chosen.items():
            members.setdefault(int(before // size), []).append(group)
            before += sum(group.lengths[i] for i in chosen)
        return list(members.values())


def summed(values: Iterable[Any]) -> Any:
    """Of numbers, arrays or counters, or of tuples of them. None is altered."""
    total, *_ = islice(values := iter(values), 1)
    if isinstance(total, tuple):
        return tuple(map(summed, zip(total, *values, strict=True)))
    for number, value in enumerate(values):
        if number:
            total += value
        else:
            total = total + value
    return total
