"""The graph of units for a known text, with its readings, variants and optional pauses."""

from collections.abc import Sequence
from itertools import pairwise
from math import log
from typing import NamedTuple

import numpy as np

from sonorant.lexicon.lexicon import Lexicon
from sonorant.model.hmms import NO_UNIT, NOISE, PAUSE, Arcs, Hmms, Place
from sonorant.model.pauses import Pauses
from sonorant.model.unit_graph import UnitGraph, compile_graph
from sonorant.search.graph import Graph
from sonorant.text.tokens import Token
from sonorant.types import Ints

NOBODY, UNTRANSCRIBED = -1, -2  # owners of nodes that belong to no word
# Neighbouring frames are far from independent, so their scores overstate the evidence.
PRIOR_WEIGHT = 10.0
_LEAST_PROBABILITY = 1e-3
_GUESS_DOUBT = 200.0
_ALONE, _FIRST, _INSIDE, _LAST = map(int, Place)


class Tolerance(NamedTuple):
    """What it costs a path to depart from the text."""

    # Ways to skip words that were not spoken: the cost of the first, and of each further one.
    skips: tuple[tuple[float, float], ...]
    extra_speech: float  # a stretch of speech that is not in the text
    replacing: float = 0.0  # skipping a word right after such a stretch, which stands in for it


class Spoken(NamedTuple):
    """One way to say one word of a token. Without phones it is spoken noise."""

    token: int
    word: str
    phones: tuple[str, ...]
    guessed: bool


class TextGraph(NamedTuple):
    graph: UnitGraph
    owners: Ints  # for each node, an index into `spoken`, or NOBODY, or UNTRANSCRIBED
    spoken: list[Spoken]

    def compile(self, hmms: Hmms) -> Graph:
        return compile_graph(self.graph, hmms)


def text_graph(
    tokens: Sequence[Token],
    lexicon: Lexicon,
    hmms: Hmms,
    pauses: Pauses,
    tolerance: Tolerance | None = None,
) -> TextGraph:
    builder = _Builder(tokens, lexicon, hmms, pauses)
    skips, _, replacing = tolerance or Tolerance((), 0.0)
    ends, left = [builder.node(NO_UNIT)], None
    skipping: dict[int, list[int]] = {}  # the last node on each way of skipping
    before: list[int] = []  # the nodes that led into the previous token; the last is extra speech
    for index in range(len(tokens) + 1):
        readings = _readings(tokens[index]) if index < len(tokens) else None
        pause_weight = 0.0  # at the edges of an utterance, a pause is as likely as none
        if readings and left is not None:
            pause_weight = builder.pause_weight(left, readings[0][0])
        exits = list(ends)
        for way, (first, further) in enumerate(skips if index else ()):
            skip = builder.node(NO_UNIT)
            # A guessed pronunciation may fit badly although its word was said.
            doubt = _GUESS_DOUBT * builder.guessed_last
            builder.join(before[:-1], skip, -first - doubt)
            builder.join(before[-1:], skip, -(first if way else replacing) - doubt)
            builder.join(skipping.get(way, []), skip, -further)
            skipping[way] = [skip]
            exits.append(skip)
        pause = builder.node(PAUSE)
        builder.join(exits, pause, pause_weight)
        exits.append(pause)
        if tolerance:
            extra = builder.node(NOISE, UNTRANSCRIBED)
            builder.join(exits, extra, -tolerance.extra_speech)
            builder.join([extra], pause)
            exits.append(extra)
            before = [*ends, pause, extra]
        if readings is None:
            builder.join(exits, builder.node(NO_UNIT))
        else:
            ends = [end for words in readings for end in builder.reading(index, words, exits)]
            left = readings[0][-1]
    return builder.finish()


def variant_weight(probability: float) -> float:
    return PRIOR_WEIGHT * log(max(probability, _LEAST_PROBABILITY))


def fewest_frames(tokens: Sequence[Token], lexicon: Lexicon, hmms: Hmms) -> int:
    """How many frames the tokens need at the least."""
    words = {word for token in tokens for words in _readings(token) for word in words if word}
    sizes, unit_ids = hmms.sizes.tolist(), hmms.unit_ids
    needs = {"": sizes[NOISE]}
    for word, (variants, _) in lexicon.pronounce(words).items():
        lengths = [sum(sizes[unit_ids[phone]] for phone in phones) for phones, _ in variants]
        needs[word] = min(lengths, default=sizes[NOISE])
    return sum(min(sum(needs[w] for w in words) for words in _readings(t)) for t in tokens)


def _readings(token: Token) -> tuple[tuple[str, ...], ...]:
    """An empty word stands for spoken noise."""
    return token.readings if token.readings and not token.fragment else (("",),)


class _Builder:
    def __init__(
        self, tokens: Sequence[Token], lexicon: Lexicon, hmms: Hmms, pauses: Pauses
    ) -> None:
        self._entries = lexicon.pronounce(
            {word for token in tokens for words in _readings(token) for word in words if word}
        )
        self._unit_ids, self._pauses = hmms.unit_ids, pauses
        self._units: list[int] = []
        self._places: list[int] = []
        self._owners: list[int] = []
        self._spoken: list[Spoken] = []
        self._arcs: list[float] = []  # source, target and weight in turn

    @property
    def guessed_last(self) -> bool:
        return self._spoken[-1].guessed

    def node(self, unit: int, owner: int = NOBODY) -> int:
        self._units.append(unit)
        self._places.append(_ALONE)
        self._owners.append(owner)
        return len(self._units) - 1

    def join(self, exits: list[int], target: int, weight: float = 0.0) -> None:
        for source in exits:
            self._arcs += (source, target, weight)

    def pause_weight(self, left: str, right: str) -> float:
        return PRIOR_WEIGHT * self._pauses.log_odds(left, right)

    def reading(self, token: int, words: tuple[str, ...], exits: list[int]) -> list[int]:
        """Add a sequence of words after `exits`, and return its last nodes."""
        ends = self._word(token, words[0], exits)
        for left, word in pairwise(words):
            pause = self.node(PAUSE)
            self.join(ends, pause, self.pause_weight(left, word))
            ends = self._word(token, word, [*ends, pause])
        return ends

    def _word(self, token: int, word: str, exits: list[int]) -> list[int]:
        variants, guessed = self._entries[word] if word else ((), False)
        if not variants:
            self._spoken.append(Spoken(token, word, (), bool(word)))
            noise = self.node(NOISE, len(self._spoken) - 1)
            self.join(exits, noise)
            return [noise]
        ends = []
        for phones, probability in variants:
            self.join(exits, len(self._units), variant_weight(probability))
            count = len(phones)
            self._units += [self._unit_ids[phone] for phone in phones]
            self._places += [_FIRST, *[_INSIDE] * (count - 2), _LAST] if count > 1 else [_ALONE]
            self._owners += [len(self._spoken)] * count
            self._spoken.append(Spoken(token, word, phones, guessed))
            ends.append(len(self._units) - 1)
        return ends

    def finish(self) -> TextGraph:
        for node, place in enumerate(self._places):
            if place in (_FIRST, _INSIDE):
                self._arcs += (node, node + 1, 0.0)
        units, places, owners = np.array([self._units, self._places, self._owners], np.int32)
        arcs = np.array(self._arcs).reshape(-1, 3).T
        sources, targets = arcs[:2].astype(np.int32, order="C")
        graph = UnitGraph(units, places, Arcs(sources, targets, arcs[2].astype(np.float32)))
        return TextGraph(graph, owners, self._spoken)
