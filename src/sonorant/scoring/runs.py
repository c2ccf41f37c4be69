"""The stretches that two label sequences share, longest first (Ratcliff and Obershelp)."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Sequence

import numpy as np


class _Windows:
    """Numbers a sequence's windows of any length, so that equal windows get equal numbers."""

    def __init__(self, labels: Sequence[str]) -> None:
        numbers: dict[str, int] = {}
        ranks = np.array([numbers.setdefault(x, len(numbers)) for x in labels], np.int64)
        self._base = len(labels)
        self._ranks = [ranks]  # of the windows of 1, 2, 4 ... labels
        while len(ranks) > (half := 1 << len(self._ranks) - 1):
            ranks = np.unique(ranks[:-half] * self._base + ranks[half:], return_inverse=True)[1]
            self._ranks.append(ranks)

    def within(self, span: range, size: int) -> list[int]:
        level = size.bit_length() - 1
        ranks, shift, stop = self._ranks[level], size - (1 << level), span.stop - size + 1
        keys = ranks[span.start : stop] * self._base + ranks[span.start + shift : stop + shift]
        numbers: list[int] = keys.tolist()
        return numbers


def shared_runs(ours: Sequence[str], theirs: Sequence[str]) -> list[tuple[int, int, int]]:
    """(Start in ours, start in theirs, length) of each run, in order.

    These are difflib's matching blocks, without its quadratic time on long, repetitive input.
    """
    windows = _Windows([*ours, *theirs])
    runs = []
    gaps = [(range(len(ours)), range(len(ours), len(ours) + len(theirs)), len(ours))]
    while gaps:
        left, right, limit = gaps.pop()
        size = _longest(windows, left, right, min(len(left), len(right), limit))
        if not size:
            continue
        places = defaultdict(list)
        for place, window in enumerate(windows.within(right, size), right.start):
            places[window].append(place)
        a, b = left.start, right.start
        for i, window in enumerate(windows.within(left, size), left.start):
            if i >= a and window in places and places[window][-1] >= b:
                j = places[window][bisect_left(places[window], b)]
                runs.append((i, j - len(ours), size))
                gaps.append((range(a, i), range(b, j), size - 1))
                a, b = i + size, j + size
        gaps.append((range(a, left.stop), range(b, right.stop), size - 1))
    return sorted(runs)


def _longest(windows: _Windows, left: range, right: range, limit: int) -> int:
    def is_too_long(size: int) -> bool:
        return set(windows.within(left, size)).isdisjoint(windows.within(right, size))

    return bisect_left(range(1, limit + 1), True, key=is_too_long)
