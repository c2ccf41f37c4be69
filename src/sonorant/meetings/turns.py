"""What close and room microphones both give: speakers' turns, and words from a recogniser."""

from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from sonorant.transcript import Word
from sonorant.types import Floats


class Turn(NamedTuple):
    speaker: str
    start: float
    end: float
    channel: int | None = None


# From (start, samples at 16 kHz) pieces of any length to each one's words on the meeting's clock.
# It uses all cores, and draws pieces only a little ahead of its results.
Hear = Callable[[Iterable[tuple[float, Floats]]], Iterator[list[Word]]]
