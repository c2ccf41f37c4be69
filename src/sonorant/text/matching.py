"""Match what was heard with what was written, however much of either is missing."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

SURE_RUN = 5  # words: so many in a row do not match by chance
_MOST_CANDIDATES = 400

_Link = tuple[int, int, "_Link"] | None


class Run(NamedTuple):
    written: int
    heard: int
    size: int


def matching_runs(written: Sequence[str], heard: Sequence[str]) -> list[Run]:
    """Runs of two or more equal words, in the order of both sequences.

    Edit distance would pair unread text with untranscribed speech, as cheap substitutions, and
    single words match by chance. So this matches as many pairs of neighbours as it can.
    """
    runs: list[Run] = []
    for a, b in _common_subsequence(list(pairwise(written)), list(pairwise(heard))):
        if runs and a - runs[-1].written == b - runs[-1].heard == runs[-1].size - 1:
            runs[-1] = runs[-1]._replace(size=runs[-1].size + 1)
        else:
            runs.append(Run(a, b, 2))
    # The first words of a long run may have gone to an earlier chance match: it takes them back.
    kept: list[Run] = []
    for a, b, size in runs:
        while size >= SURE_RUN and a and b and written[a - 1] == heard[b - 1]:
            if kept and _overlap(kept[-1], a - 1, b - 1) > 0 and kept[-1].size >= SURE_RUN:
                break
            a, b, size = a - 1, b - 1, size + 1
            while kept and kept[-1].size < SURE_RUN and _overlap(kept[-1], a, b) > 0:
                kept.pop()
        shared = max(_overlap(kept[-1], a, b), 0) if kept else 0
        if size - shared >= 2:
            kept.append(Run(a + shared, b + shared, size - shared))
    return kept


def _overlap(run: Run, written: int, heard: int) -> int:
    return run.size + max(run.written - written, run.heard - heard)


def _common_subsequence(
    first: Sequence[tuple[str, str]], second: Sequence[tuple[str, str]]
) -> list[tuple[int, int]]:
    """The places of a longest one (Hunt and Szymanski 1977). Of an item that keeps
    coming back, only the places shortly before the furthest match are tried."""
    places = defaultdict(list)
    for place, item in enumerate(first):
        places[item].append(place)
    ends: list[int] = []  # for each length, the earliest place in `first` where one can end
    links: list[_Link] = [None]
    for b, item in enumerate(second):
        candidates = places.get(item, [])
        near = bisect_left(candidates, ends[-1] if ends else 0)
        for a in reversed(candidates[max(near - _MOST_CANDIDATES, 0) : near + 2]):
            length = bisect_left(ends, a)
            if length == len(ends) or a < ends[length]:
                ends[length : length + 1] = [a]
                links[length + 1 : length + 2] = [(a, b, links[length])]
    found, link = [], links[-1]
    while link:
        found.append(link[:2])
        link = link[2]
    return found[::-1]
