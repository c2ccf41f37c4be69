"""Whether an alignment can be trusted, and what a person should look at."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from math import inf
from statistics import fmean

from sonorant.transcript import Status, Word

_SURE = 0.5
_FEWEST_TO_JUDGE = 4  # words
_NO_ACCIDENT = 12  # words found in a row
_MISMATCH_SHARE = 0.4
_POOR_FIT = 0.65  # mean confidence
_WORDS_SHOWN = 5


def is_mismatch(words: Sequence[Word]) -> bool:
    """Little of the text was found, and it explains little of the speech."""
    written = [word for word in words if word.status != Status.UNTRANSCRIBED]
    runs = [list(run) for sure, run in groupby(words, lambda w: (w.confidence or 0) >= _SURE) if sure]
    found = [word for run in runs for word in run]
    return (
        len(written) >= _FEWEST_TO_JUDGE
        and all(len(run) < _NO_ACCIDENT for run in runs)
        and len(found) < _MISMATCH_SHARE * len(written)
        and _seconds(found) <= _MISMATCH_SHARE * _seconds(words)
    )


def doubts(words: Sequence[Word]) -> Iterator[str]:
    if missing := [word.text for word in words if word.status == Status.NOT_SPOKEN]:
        shown = " ".join(missing[:_WORDS_SHOWN]) + " ..." * (len(missing) > _WORDS_SHOWN)
        yield f"{len(missing)} of its words {'were' if missing[1:] else 'was'} not heard ({shown})"
    if extra := [word for word in words if word.status == Status.UNTRANSCRIBED]:
        yield f"{_seconds(extra):.2f} s of sound is not in its text (from {extra[0].start:.2f} s)"
    confidences = [word.confidence or 0 for word in words if word.phones]
    if fmean(confidences or [inf]) < _POOR_FIT:
        yield "its text fits poorly: it may belong to another recording, or the audio is hard"


def _seconds(words: Sequence[Word]) -> float:
    return sum(word.end - word.start for word in words)
