"""Whether an alignment can be trusted, and what a person should look at."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from statistics import fmean

from sonorant.transcript import Status, Word

_SURE = 0.88  # the confidence of a word whose sound says nothing either way
_NO_ACCIDENT = 12  # sure words in a row
_FEWEST_TO_REFUSE = 4  # words
_NO_FIT, _PARTIAL_FIT, _POOR_FIT = 0.55, 0.7, 0.92
_WORDS_SHOWN = 5


def is_mismatch(words: Sequence[Word]) -> bool:
    enough = sum(bool(word.text) for word in words) >= _FEWEST_TO_REFUSE
    return enough and _fit(words) < _NO_FIT and not _share_a_passage(words)


def doubts(words: Sequence[Word]) -> Iterator[str]:
    if missing := [word.text for word in words if word.status == Status.NOT_SPOKEN]:
        shown = " ".join(missing[:_WORDS_SHOWN]) + " ..." * (len(missing) > _WORDS_SHOWN)
        yield f"{len(missing)} of its words {'were' if missing[1:] else 'was'} not heard ({shown})"
    if extra := [word for word in words if word.status == Status.UNTRANSCRIBED]:
        yield f"{_seconds(extra):.2f} s of sound is not in its text (from {extra[0].start:.2f} s)"
    if _fit(words) < _PARTIAL_FIT or _fit([word for word in words if word.phones]) < _POOR_FIT:
        yield "its text fits poorly: it may belong to another recording, or the audio is hard"


def _fit(words: Sequence[Word]) -> float:
    """How much of the text the speech explains, and of the speech the text, from 0 to 1."""
    by_word = fmean([word.confidence or 0 for word in words if word.text] or [0])
    by_time = sum((w.confidence or 0) * (w.end - w.start) for w in words) / (_seconds(words) or 1)
    return (by_word + by_time) / 2


def _share_a_passage(words: Sequence[Word]) -> bool:
    runs = groupby(words, lambda word: (word.confidence or 0) >= _SURE)
    return any(sure and len(list(run)) >= _NO_ACCIDENT for sure, run in runs)


def _seconds(words: Sequence[Word]) -> float:
    return sum(word.end - word.start for word in words)
