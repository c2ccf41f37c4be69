"""Voting over several recognitions of the same sound (ROVER: Fiscus 1997)."""

import re
from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from sonorant.dsp.runs import overlaps
from sonorant.transcript import Word

_CONFIDENCE = 0.5  # its weight, beside 1 for the vote itself
_SAME_WORD = 0.4  # seconds of shared time that the same spelling is worth
_UNRATED = 0.7  # the confidence of a word that has none, and of hearing no word


def spelling(word: Word) -> str:
    return re.sub(r"\W", "", word.text.casefold())


def vote(hypotheses: Sequence[Sequence[Word]]) -> list[Word]:
    """The word, or none, with most support in each place. A tie goes to the earlier hypothesis."""
    places: list[list[Word]] = []
    for words in hypotheses:
        pairs = _paired(places, words)
        for word, place in pairs.items():
            places[place].append(words[word])
        places += [[word] for n, word in enumerate(words) if n not in pairs]
    winners = [
        word
        for place in places
        for word, support in [_leader(place)]
        if support >= (len(hypotheses) - len(place)) * (1 + _CONFIDENCE * _UNRATED)
    ]
    return sorted(winners, key=lambda word: word.start)


def _leader(place: list[Word]) -> tuple[Word, float]:
    support: dict[str, float] = defaultdict(float)
    for word in place:
        confidence = _UNRATED if word.confidence is None else word.confidence
        support[spelling(word)] += 1 + _CONFIDENCE * confidence
    best = max(place, key=lambda word: support[spelling(word)])
    return best, support[spelling(best)]


def _paired(places: list[list[Word]], words: Sequence[Word]) -> dict[int, int]:
    """The place of each word that has one. All are on one clock, so times settle the order."""
    if not places or not words:
        return {}
    from scipy.optimize import linear_sum_assignment

    ours, theirs = (
        np.array([(w.start, w.end) for w in side]) for side in (words, [p[0] for p in places])
    )
    known = [set(map(spelling, place)) for place in places]
    same = np.array([[text in texts for texts in known] for text in map(spelling, words)])
    worth = np.maximum(overlaps(ours, theirs) + _SAME_WORD * same, 0)
    pairs = zip(*linear_sum_assignment(worth, maximize=True), strict=True)
    return {word: place for word, place in pairs if worth[word, place]}
