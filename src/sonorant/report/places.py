"""The places in a transcript that a person should check first."""

from dataclasses import dataclass
from itertools import groupby
from math import isfinite

from sonorant.transcript import Status, Transcript, Word

_MISMATCHES = (Status.NOT_SPOKEN, Status.UNTRANSCRIBED)
_UNKNOWN = 0.5  # where a guessed word that has no confidence ranks


@dataclass(frozen=True, slots=True)
class Place:
    index: int  # of its first word in `Transcript.words`
    text: str
    start: float
    speaker: str
    status: Status
    confidence: float | None

    @property
    def rank(self) -> float:
        """Lowest first: mismatches between text and audio, then by confidence."""
        if self.status in _MISMATCHES:
            return -1.0
        return _UNKNOWN if self.confidence is None else self.confidence


def known(confidence: float | None) -> float | None:
    return confidence if confidence is not None and isfinite(confidence) else None


def places(transcript: Transcript) -> list[Place]:
    """Least confident first. A run of mismatches, such as an unread sentence, is one place."""
    found = []
    index = 0
    for utterance in transcript.utterances:
        for status, group in groupby(utterance.words, lambda word: word.status):
            words = list(group)
            runs: list[list[Word]] = [words] if status in _MISMATCHES else [[w] for w in words]
            for run in runs:
                confidence = None if status in _MISMATCHES else known(run[0].confidence)
                if status != Status.ALIGNED or confidence is not None:
                    text = " ".join(word.text for word in run).strip()
                    start = run[0].start
                    found.append(Place(index, text, start, utterance.speaker, status, confidence))
                index += len(run)
    return sorted(found, key=lambda place: place.rank)
