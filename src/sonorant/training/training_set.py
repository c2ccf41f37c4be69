"""The speech that training learns from. It stays with the workers; the caller has its outline."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain, groupby
from pathlib import Path
from typing import Any, NamedTuple, Self, TypeVar

import numpy as np

from sonorant.errors import SonorantError
from sonorant.features.normalise import Voice, normalise
from sonorant.text.tokens import Token
from sonorant.types import Array, Floats
from sonorant.workers.store import Kept, Store
from sonorant.workers.workers import Held, Workers

Item = TypeVar("Item")
Result = TypeVar("Result")


@dataclass(frozen=True, eq=False)
class Example:
    """One utterance."""

    frames: Floats  # from the front end, normalised
    tokens: list[Token]
    source: Path | None = None
    fine: Floats | None = None  # normalised fine cepstra, for a sample of the examples
    sound: Array | None = None  # its samples at half precision, if a method needs them
    corpus: str = ""  # which of several it is from
    is_copy: bool = False  # of another, as in a noise

    def samples(self) -> Floats:
        assert self.sound is not None
        return self.sound.astype(np.float32)


class Voiced(NamedTuple):
    """The examples of a new speaker group."""

    examples: list[Example]
    voice: Voice  # before normalisation


@dataclass(frozen=True, eq=False)
class Batch:
    """Speaker groups that were made together. If a worker is lost, another makes them again."""

    held: Held[tuple[list[Kept[list[Example]]], list[int]]]
    frame_counts: list[int]

    def group(self, place: int) -> Kept[list[Example]]:
        """Only a step may ask for it."""
        groups, frame_counts = self.held.value
        if frame_counts != self.frame_counts:
            raise SonorantError(
                "recordings that a lost worker held have changed, or cannot be read again",
                "Run the command again, and leave them as they are until it ends.",
            )
        return groups[place]


@dataclass(frozen=True, eq=False)
class SpeakerGroup:
    """The outline of a few minutes of one voice."""

    batch: Batch
    place: int  # in the batch
    voice: Voice
    corpus: str
    lengths: list[int]  # of each example, in frames
    sources: list[Path | None]
    fits: list[bool]  # False while an example's text seems to be another recording's
    transform: Floats | None = None


@dataclass(frozen=True, eq=False)
class TrainingSet:
    workers: Workers
    groups: list[SpeakerGroup]

    @cached_property
    def lengths(self) -> Array:
        return np.fromiter(chain.from_iterable(g.lengths for g in self.groups), np.int64)

    @cached_property
    def tokens(self) -> Counter[Token]:
        """How often each is said."""

        def count(part: _Part) -> Counter[Token]:
            return said_tokens(example for _, examples in part.groups() for example in examples)

        return self.workers.reduce(count, self._parts(), lambda counts: sum(counts, Counter()))

    def misfits(self) -> list[Path | None]:
        """The sources of the examples that do not fit their text."""
        pairs = (pair for g in self.groups for pair in zip(g.sources, g.fits, strict=True))
        return [source for source, fits in pairs if not fits]

    def with_groups(self, groups: Iterable[SpeakerGroup]) -> Self:
        return replace(self, groups=list(groups))

    def map(self, step: Callable[[int, list[Example]], Result]) -> Iterator[Result]:
        """`step` gets each group's number and its examples."""
        results = self.workers.map(lambda part: [step(*g) for g in part.groups()], self._parts())
        return chain.from_iterable(results)

    def remade(self, step: Callable[[int, list[Example]], Iterable[Voiced]]) -> Self:
        """As `map`, where each result is any number of new groups."""

        def remake(part: _Part) -> tuple[Iterable[Voiced], None]:
            return chain.from_iterable(step(*group) for group in part.groups()), None

        made = make_groups(self.workers, remake, self._parts())
        return self.with_groups(group for groups, _ in made for group in groups)

    def normalised(self, typical: Voice, fine_voice: Voice | None = None) -> Self:
        """Each group's frames by its own voice; with a `fine_voice`, its fine cepstra too."""
        voices = [group.voice for group in self.groups]

        def step(number: int, examples: list[Example]) -> list[Voiced]:
            examples = with_frames(examples, normalise([e.frames for e in examples], typical))
            if fine_voice and (fines := [e.fine for e in examples if e.fine is not None]):
                new = iter(normalise(fines, fine_voice))
                examples = [e if e.fine is None else replace(e, fine=next(new)) for e in examples]
            return [Voiced(examples, voices[number])]

        return self.remade(step)

    def _parts(self) -> list["_Part"]:
        runs = groupby(enumerate(self.groups), lambda pair: pair[1].batch)
        return [_Part(batch, {number: g.place for number, g in run}) for batch, run in runs]


class _Part(NamedTuple):
    batch: Batch
    places: dict[int, int]  # by the groups' numbers

    def groups(self) -> Iterator[tuple[int, list[Example]]]:
        return ((number, self.batch.group(place).load()) for number, place in self.places.items())


def make_groups(
    workers: Workers,
    step: Callable[[Item], tuple[Iterable[Voiced], Result]],
    items: Sequence[Item],
    *,
    wide: bool = False,
) -> Iterator[tuple[list[SpeakerGroup], Result]]:
    """Each item's groups stay where `step` makes them. Only their outlines come back."""
    store = workers.store

    def make(item: Item) -> tuple[Any, tuple[list[_Outline], Result]]:
        (groups, result), kept, outlines = step(item), [], []
        for group in groups:
            kept.append(_kept(group.examples, store))
            outlines.append(_outline(group))
        return (kept, _frame_counts(outlines)), (outlines, result)

    for held, (outlines, result) in workers.keep(make, items, wide=wide):
        batch = Batch(held, _frame_counts(outlines))
        yield [SpeakerGroup(batch, place, *own) for place, own in enumerate(outlines)], result


def with_frames(examples: Iterable[Example], frames: Iterable[Floats]) -> list[Example]:
    return [replace(example, frames=own) for example, own in zip(examples, frames, strict=True)]


def said_tokens(examples: Iterable[Example]) -> Counter[Token]:
    return Counter(token for example in examples if not example.is_copy for token in example.tokens)


_Outline = tuple[Voice, str, list[int], list[Path | None], list[bool]]


def _outline(group: Voiced) -> _Outline:
    examples = group.examples
    lengths, sources = [len(e.frames) for e in examples], [e.source for e in examples]
    return group.voice, examples[0].corpus, lengths, sources, [True] * len(examples)


def _frame_counts(outlines: list[_Outline]) -> list[int]:
    return [sum(lengths) for _, _, lengths, _, _ in outlines]


def _kept(examples: list[Example], store: Store) -> Kept[list[Example]]:
    arrays = (array for e in examples for array in (e.frames, e.fine, e.sound) if array is not None)
    return store.keep(examples, sum(array.nbytes for array in arrays))
