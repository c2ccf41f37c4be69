"""Small pieces that the readers and writers share."""

import re
from collections.abc import Iterable
from math import isfinite

from sonorant.errors import SonorantError
from sonorant.transcript import Status, Transcript, Utterance, Word

PAUSE_LABELS = frozenset({"", "sil", "sp", "silb", "sile", "pau", "<sil>", "<eps>", "<p:>"})
_CLOCK_TIME = re.compile(r"(?:(\d+):)?(\d+):(\d+(?:\.\d*)?)")


def seconds(field: str, line: int) -> float:
    """A time such as 62.5, 62,5 or 00:01:02.5."""
    text = field.strip().replace(",", ".")
    if ":" in text and (match := _CLOCK_TIME.fullmatch(text)):
        return 3600 * float(match[1] or 0) + 60 * float(match[2]) + float(match[3])
    try:
        if isfinite(value := float(text)):
            return value
    except ValueError:
        pass
    raise SonorantError(f"line {line}: {field[:40]!r} is not a time", "Give it in seconds.")


def span(start: str, end: str, line: int) -> tuple[float, float]:
    first, last = seconds(start, line), seconds(end, line)
    if last < first:
        raise SonorantError(f"line {line} ends at {end}, before its start", "Correct its times.")
    return first, last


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
