"""What finds a model's words in its own way, and how it is stored."""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple, Protocol

from sonorant.types import Doubles, Ints, State

if TYPE_CHECKING:
    from sonorant.model.transcriber import Transcriber


class WordMatcher(Protocol):
    """Its class reads it back with `from_state`."""

    @property
    def name(self) -> str: ...

    @property
    def size(self) -> int:
        """The number of its parameters."""
        ...

    @property
    def has_templates(self) -> bool:
        """Whether it compares speech with recordings, and so uses no Gaussians."""
        ...

    @property
    def transcriber(self) -> type[Transcriber]:
        """What recognises with a model that has this matcher."""
        ...

    def state(self) -> State: ...


class Warp(NamedTuple):
    """A stretch of speech, laid against the template that fits it best."""

    text: str  # the template's
    start: float
    step: float  # seconds between frames
    heard: Doubles  # (frames, features)
    template: Doubles
    path: Ints  # (steps, 2): a frame of each
    likeness: float  # the probability that the speech is a command at all


MATCHERS = {
    "dtw": "model.templates:TemplateMatcher",
    "knowledge": "model.knowledge:KnowledgeMatcher",
}
