"""The one result type: speakers' utterances, holding words, holding phones.

Times are seconds on the recording's own clock. Confidences lie between 0 and 1.
"""

from dataclasses import dataclass
from enum import StrEnum
from math import inf
from pathlib import Path


class Status(StrEnum):
    """What is known of a word."""

    ALIGNED = "aligned"
    GUESSED = "guessed"  # aligned, with a pronunciation that is in no dictionary
    NOT_SPOKEN = "not spoken"  # in the text only: start equals end, and there are no phones
    UNTRANSCRIBED = "untranscribed"  # in the audio only: the text is empty


@dataclass(frozen=True, slots=True)
class Phone:
    label: str
    start: float
    end: float
    confidence: float | None = None

    def __reduce__(self) -> tuple[object, ...]:
        """Several times quicker than a dataclass's own, for results from other processes."""
        return Phone, (self.label, self.start, self.end, self.confidence)


@dataclass(frozen=True, slots=True)
class Word:
    text: str  # as the user, or the recogniser, spelled it
    start: float
    end: float
    confidence: float | None = None
    status: Status = Status.ALIGNED
    phones: tuple[Phone, ...] = ()


@dataclass(frozen=True, slots=True)
class Utterance:
    """One speaker's stretch of speech. Text that has no times yet runs from 0 to infinity."""

    text: str
    start: float = 0.0
    end: float = inf
    speaker: str = ""
    channel: int | None = None  # counted from 0; None means wherever the speech is
    words: tuple[Word, ...] = ()
    confidence: float | None = None


@dataclass(frozen=True, slots=True)
class Mark:
    """A labelled interval, or a point when it starts where it ends."""

    label: str
    start: float
    end: float


@dataclass(frozen=True, slots=True)
class Tier:
    """A user's own annotation, which rides along unchanged."""

    name: str
    marks: tuple[Mark, ...] = ()
    points: bool = False


@dataclass(frozen=True, slots=True)
class Transcript:
    utterances: tuple[Utterance, ...] = ()
    duration: float | None = None
    audio: Path | None = None
    tiers: tuple[Tier, ...] = ()
    language: str | None = None
    timing: str | None = None  # what placed the words: "aligner" or "recogniser"
    doubts: tuple[str, ...] = ()  # why a person should look at this result

    @property
    def text(self) -> str:
        return " ".join(utterance.text for utterance in self.utterances if utterance.text)

    @property
    def words(self) -> list[Word]:
        return [word for utterance in self.utterances for word in utterance.words]

    @property
    def speakers(self) -> list[str]:
        """In the order of their first utterances."""
        return list(dict.fromkeys(utterance.speaker for utterance in self.utterances))
