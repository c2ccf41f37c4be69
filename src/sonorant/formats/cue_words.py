"""An utterance's text as viewers will read it, with a time for each word."""

import re
import unicodedata
from bisect import bisect_right
from itertools import groupby
from math import isfinite

import numpy as np

from sonorant.transcript import Mark, Status, Utterance

_SPEAKING_SPEED = 15.0  # characters a second, for text that has no end time
_LONGEST_SLIP = 2  # words: a few that were not found are a typo or a mumble; more were not said
_OPENING = re.compile(r"[«“‘„(\[¿¡]+")


def shown_words(utterance: Utterance, duration: float | None) -> list[Mark]:
    """The space-separated words with their punctuation, less passages that were not spoken."""
    words = [word for word in utterance.words if _printable(word.text)]
    text = _printable(utterance.text or " ".join(word.text for word in words))
    tokens = _tokens(text)
    if not words:
        return _spread(text, tokens, utterance, duration)
    places = _locate([_printable(word.text) for word in words], text)
    if places is None:
        text = " ".join(_printable(word.text) for word in words)
        return shown_words(Utterance(text, words=tuple(words)), duration)

    starts = [start for start, _ in tokens]
    times: list[list[float]] = [[] for _ in tokens]
    missing: set[int] = set()
    for word, (first, last) in zip(words, places, strict=True):
        for index in range(bisect_right(starts, first) - 1, bisect_right(starts, last - 1)):
            if word.status is Status.NOT_SPOKEN:
                missing.add(index)
            else:
                times[index] += word.start, word.end
    if not any(times):
        return []

    shown: list[Mark] = []
    for timed, group in groupby(range(len(tokens)), key=lambda index: bool(times[index])):
        run = list(group)
        if not timed and len(missing.intersection(run)) > _LONGEST_SLIP:
            continue
        for index in run:
            span = times[index] or [shown[-1].end if shown else min(times[run[-1] + 1])]
            shown.append(Mark(text[slice(*tokens[index])], min(span), max(span)))
    return shown


def _printable(text: str) -> str:
    text = "".join(" " if unicodedata.category(c) == "Cc" else c for c in text)
    return " ".join(unicodedata.normalize("NFC", text).split())


def _tokens(text: str) -> list[tuple[int, int]]:
    """Where each word lies. Punctuation that stands apart, as in French, stays with its word."""
    spans: list[tuple[int, int]] = []
    for match in re.finditer(r"\S+", text):
        closing = not re.search(r"\w", match[0]) and not _OPENING.fullmatch(match[0])
        if spans and (closing or _OPENING.fullmatch(text, *spans[-1])):
            spans[-1] = spans[-1][0], match.end()
        else:
            spans.append(match.span())
    return spans


def _locate(words: list[str], text: str) -> list[tuple[int, int]] | None:
    places, cursor = [], 0
    for word in words:
        start = text.find(word, cursor)
        if start < 0:
            return None
        cursor = start + len(word)
        places.append((start, cursor))
    return places


def _spread(
    text: str, tokens: list[tuple[int, int]], utterance: Utterance, duration: float | None
) -> list[Mark]:
    start, end = utterance.start, utterance.end
    if not isfinite(end):
        end = duration if duration and duration > start else start + len(text) / _SPEAKING_SPEED
    times = np.interp(np.reshape(tokens, (-1, 2)), [0, max(len(text), 1)], [start, end]).tolist()
    return [Mark(text[a:b], *span) for (a, b), span in zip(tokens, times, strict=True)]
