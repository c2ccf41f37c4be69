"""The graph that recognition searches: a looped prefix tree, with context across words.

A word's label comes before its last phone. From there on nothing depends on the word, so the
copies of that phone for every next phone are shared by all words that end alike. They lead to
hubs, one for each pair of a last and a first phone, from which the tree starts again. Each arc
of the tree carries the drop to the best unigram below it (look-ahead), which the label repays.
"""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from sonorant.model.hmms import NO_UNIT, NOISE, PAUSE, Arcs, Hmms, Place
from sonorant.search.graph import NO_LABEL, Graph

_Context = tuple[int, int, int, int]


class Spelling(NamedTuple):
    """One pronunciation of one word."""

    label: int
    units: tuple[int, ...]
    weight: float  # of the pronunciation, and any cost of a word
    look_ahead: float  # a guess of what the language model will add


def word_graph(
    spellings: Sequence[Spelling], hmms: Hmms, pause_weight: float, noise_weight: float | None
) -> Graph:
    """With a `noise_weight`, any speech may also pass as spoken noise between words."""
    # Likeliest first: a node's first visitor then brings the best look-ahead below it.
    spellings = sorted(spellings, key=lambda s: -(s.weight + s.look_ahead))
    builder = _Builder(hmms, spellings)
    for spelling in spellings:
        builder.add(spelling)
    return builder.finish(pause_weight, noise_weight)


class _Builder:
    def __init__(self, hmms: Hmms, spellings: Sequence[Spelling]) -> None:
        self._hmms = hmms
        self._lasts = sorted({PAUSE, *(s.units[-1] for s in spellings)})
        self._firsts = sorted({PAUSE, *(s.units[0] for s in spellings)})
        self._contexts: list[_Context] = []
        self._labels: list[int] = []
        self._arcs: list[float] = []
        self._start = self._node()
        self._hubs = {(a, b): self._node() for a in self._lasts for b in self._firsts}
        self._prefixes: dict[tuple[int, ...], tuple[int, float]] = {}  # node and look-ahead
        self._endings: dict[tuple[int, int, int], int] = {}
        # A hub takes the best look-ahead of its first phone, so weak ones are pruned early.
        self._hub_ahead = {s.units[0]: s.weight + s.look_ahead for s in reversed(spellings)}
        self._hub_ahead[PAUSE] = 0.0

    def add(self, spelling: Spelling) -> None:
        label, units, weight, look_ahead = spelling
        if len(units) == 1:
            for left in self._lasts:
                word = self._node(label=label)
                self._arc(self._hubs[left, units[0]], word, weight - self._hub_ahead[units[0]])
                self._arc(word, self._ending(left, units[0], Place.ALONE))
            return
        best = weight + look_ahead
        if units[:2] not in self._prefixes:
            self._prefixes[units[:2]] = self._beginning(units[0], units[1], best), best
        node, paid = self._prefixes[units[:2]]
        for end in range(3, len(units) + 1):
            prefix = units[:end]
            if prefix not in self._prefixes:
                child = self._node((prefix[-3], prefix[-2], prefix[-1], Place.INSIDE))
                self._arc(node, child, best - paid)
                self._prefixes[prefix] = child, best
            node, paid = self._prefixes[prefix]
        word = self._node(label=label)
        self._arc(node, word, weight - paid)
        self._arc(word, self._ending(units[-2], units[-1], Place.LAST))

    def finish(self, pause_weight: float, noise_weight: float | None) -> Graph:
        for unit, weight in ((PAUSE, pause_weight), (NOISE, noise_weight)):
            if weight is not None:
                gap = self._node((PAUSE, unit, PAUSE, Place.ALONE))
                self._arc(gap, self._start)
                for last in self._lasts:
                    free = unit == last == PAUSE
                    self._arc(self._hubs[last, PAUSE], gap, 0.0 if free else weight)
        for first in self._firsts:
            self._arc(self._start, self._hubs[PAUSE, first], self._hub_ahead[first])
        end = self._node()
        for last in self._lasts:
            self._arc(self._hubs[last, PAUSE], end)
        contexts = np.array(self._contexts, np.int32)
        sources, targets, weights = np.array(self._arcs).reshape(-1, 3).T
        arcs = Arcs(sources.astype(np.int32), targets.astype(np.int32), weights.astype(np.float32))
        return self._hmms.unroll(
            contexts[:, 1].copy(),
            self._hmms.tied_states(contexts),
            np.array(self._labels, np.int32),
            arcs,
        )

    def _beginning(self, first: int, second: int, ahead: float) -> int:
        """The node after a word's first phone, whatever came before it."""
        after = self._node()
        for alike in self._grouped((left, first, second, Place.FIRST) for left in self._lasts):
            node = self._node(alike[0])
            self._arc(node, after)
            for left, *_ in alike:
                self._arc(self._hubs[left, first], node, ahead - self._hub_ahead[first])
        return after

    def _ending(self, left: int, last: int, place: int) -> int:
        """The node before a word's last phone, whatever comes after it."""
        key = (left, last, place)
        if key not in self._endings:
            before = self._endings[key] = self._node()
            for alike in self._grouped((left, last, right, place) for right in self._firsts):
                node = self._node(alike[0])
                self._arc(before, node)
                for _, _, right, _ in alike:
                    self._arc(node, self._hubs[last, right], self._hub_ahead[right])
        return self._endings[key]

    def _grouped(self, contexts: Iterable[_Context]) -> Iterable[list[_Context]]:
        """The contexts, in groups that the trees cannot tell apart."""
        listed = list(contexts)
        groups: dict[tuple[int, ...], list[_Context]] = {}
        tied_states = self._hmms.tied_states(np.array(listed, np.int32)).tolist()
        for context, states in zip(listed, tied_states, strict=True):
            groups.setdefault(tuple(states), []).append(context)
        return groups.values()

    def _node(self, context: _Context = (0, NO_UNIT, 0, 0), label: int = NO_LABEL) -> int:
        self._contexts.append(context)
        self._labels.append(label)
        return len(self._labels) - 1

    def _arc(self, source: int, target: int, weight: float = 0.0) -> None:
        self._arcs += (source, target, weight)
