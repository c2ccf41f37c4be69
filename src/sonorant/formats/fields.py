"""Small pieces that the readers and writers share."""

import re
from collections.abc import Iterable
from math import isfinite, nan

from sonorant.errors import SonorantError
from sonorant.transcript import Status, Transcript, Utterance, Word

PAUSE_LABELS = frozenset({"", "sil", "sp", "silb", "sile", "pau", "<sil>", "<eps>", "<p:>"})
MAX_SECONDS = 1e9  # of any time in a file
_CLOCK_TIME = re.compile(r"(?:(\d+):)?(\d+):(\d+(?:\.\d*)?)")


def seconds(field: str, line: int) -> float:
    """A time such as 62.5, 62,5 or 00:01:02.5."""
    text = field.strip().replace(",", ".")
    if ":" in text and (match := _CLOCK_TIME.fullmatch(text)):
        value = 3600 * float(match[1] or 0) + 60 * float(match[2]) + float(match[3])
    else:
        value = _number(text)
    if not abs(value) <= MAX_SECONDS:
        raise SonorantError(f"line {line}: {field[:40]!r} is not a time", "Give it in seconds.")
    return value


def span(start: str, end: str, line: int) -> tuple[float, float]:
    first, last = seconds(start, line), seconds(end, line)
    if last < first:
        raise SonorantError(f"line {line} ends at {last} s, before its start", "Correct its times.")
    return first, last


def lasting(start: str, duration: str, line: int) -> tuple[float, float]:
    """A span that is given by its start and its length."""
    first, length = seconds(start, line), seconds(duration, line)
    if length < 0:
        raise SonorantError(f"line {line} has a negative duration", "Correct it.")
    return first, round(first + length, 9)


def confidence(field: str) -> float | None:
    """None for a score on any other scale than 0 to 1."""
    value = _number(field.replace(",", "."))
    return value if 0 <= value <= 1 else None


def _number(text: str) -> float:
    try:
        return float(text)
    except ValueError:
        return nan


def token(text: str) -> str:
    """Text as one field of a line that is split at white space."""
    return "_".join(text.split())


def joined(words: Iterable[Word]) -> str:
    return " ".join(word.text for word in words if word.text)


def spoken_words(utterance: Utterance) -> list[Word]:
    """The words that are both in the text and in the audio."""
    return [w for w in utterance.words if w.text and w.status is not Status.NOT_SPOKEN]


def end_of(utterance: Utterance, transcript: Transcript) -> float:
    """An utterance's end, for formats that cannot say 'to the end of the recording'."""
    if isfinite(utterance.end):
        return utterance.end
    return transcript.duration or max([utterance.start, *(word.end for word in utterance.words)])
