"""Time-synchronous beam search for words: token passing over a graph and a language model.

The graph spells words and knows nothing of their order. A token is a node together with a
language model state, and the model is asked when a token passes a silent node with a word's
label. So the graph's size follows the lexicon alone, whatever the model's order.
"""

from typing import NamedTuple

import numpy as np

from sonorant.jit import kernel
from sonorant.search.backoff import BackoffAutomaton, follow
from sonorant.search.graph import NO_LABEL, SILENT, Graph
from sonorant.search.scorer import BLOCK, Scorer
from sonorant.types import Array, Floats, Ints

_TOKEN = np.dtype([("node", "i4"), ("history", "i4"), ("trace", "i4"), ("score", "f4")])
_ROOM = 8  # tokens that may be made in a frame, for each that survives it
_BINS = 128


class Hypothesis(NamedTuple):
    words: Ints
    frames: Ints  # where each word's label was passed
    score: float


class Search(NamedTuple):
    """A graph and a language model, and how to search them."""

    graph: Graph
    language_model: BackoffAutomaton
    language_weight: float
    beam: float
    most_alive: int


class Decoder:
    """One utterance's search. Give it frames in pieces, and ask for its best words at any time."""

    def __init__(self, search: Search, scorer: Scorer) -> None:
        self._search, self._scorer = search, scorer
        self._states = np.arange(scorer.state_count, dtype=np.int32)
        self._tokens = np.empty((2, _ROOM * search.most_alive), _TOKEN)
        self._tokens[0, 0] = (0, search.language_model.start, -1, 0.0)
        self._traces = np.empty((2 * self._tokens.shape[1], 3), np.int32)  # word, frame, before
        self._counts = np.array([0, 1, 0], np.int64)  # of frames, tokens and traces
        self._subtracted = 0.0

    def advance(self, frames: Floats) -> None:
        for first in range(0, len(frames), BLOCK):
            scores = self._scorer.score(frames[first : first + BLOCK], self._states)
            self._consume(np.ascontiguousarray(scores.T))

    def best(self) -> Hypothesis:
        """The best words so far, as if the utterance ended here if any path can."""
        search, (frame, count, _) = self._search, self._counts
        self._make_room()
        tokens, counts = self._tokens.copy(), self._counts.copy()
        # One more frame, which no state fits, takes the tokens through the silent nodes.
        nothing = np.full((1, len(self._states)), -np.inf, np.float32)
        passed = _advance(search, tokens, self._traces, counts, nothing, np.inf)[1]
        ended = tokens[frame & 1, :passed]
        ended = ended[ended["node"] == len(search.graph.states) - 1]
        ended["score"] += (
            search.language_weight * search.language_model.final_weights[ended["history"]]
        )
        candidates = ended if np.isfinite(ended["score"]).any() else tokens[frame & 1, :count]
        words, score = [], -np.inf
        if len(candidates):
            _, _, trace, score = candidates[candidates["score"].argmax()]
            while trace >= 0:
                words.append(trace)
                trace = self._traces[trace, 2]
        found = self._traces[words[::-1]]
        return Hypothesis(found[:, 0], found[:, 1], self._subtracted + float(score))

    def _consume(self, scores: Floats) -> None:
        start, beam = self._counts[0], self._search.beam
        while (done := self._counts[0] - start) < len(scores):
            self._make_room()
            self._subtracted += _advance(
                self._search, self._tokens, self._traces, self._counts, scores[done:], beam
            )[0]

    def _make_room(self) -> None:
        if self._counts[2] + self._tokens.shape[1] > len(self._traces):
            self._traces = np.concatenate([self._traces, np.empty_like(self._traces)])


def decode(search: Search, scorer: Scorer, frames: Floats) -> Hypothesis:
    decoder = Decoder(search, scorer)
    decoder.advance(frames)
    return decoder.best()


@kernel
def _advance(
    search: Search, tokens: Array, traces: Ints, counts: Array, scores: Floats, beam: float
) -> tuple[float, int]:
    """Pass tokens over (frames, states) scores, while there is room for their traces.

    Returns what was subtracted from the scores, and how many tokens the last frame expanded.
    """
    graph, room = search.graph, tokens.shape[1]
    states, labels, offsets = graph.states, graph.labels, graph.offsets
    targets, weights = graph.targets, graph.weights
    size = 1
    while size < 2 * room:
        size *= 2
    # Hash tables of places among this frame's silent tokens and among the next frame's tokens.
    # They are never cleared: an entry holds only if `slots` points back at it.
    tables, slots = np.zeros((2, size), np.int32), np.zeros((2, room), np.int32)
    filled = np.zeros(2, np.int64)
    frame, count, trace_count = counts[0], counts[1], counts[2]
    subtracted = 0.0
    for emissions in scores:
        if trace_count + room > len(traces):
            break
        now = frame & 1
        top, cutoff = _cutoff(tokens[now, :count], beam, search.most_alive)
        # The best token goes first, so that the next frame's cutoff is tight from the start.
        _swap(tokens[now], 0, top)
        base = tokens[now, 0].score
        subtracted += base
        next_cutoff, width = -np.inf, base - cutoff + 0.05 * beam
        filled[now], filled[1 - now] = count, 0
        slots[now, :count] = -1
        index = -1
        while index + 1 < filled[now]:
            index += 1
            token = tokens[now, index]
            node, history, trace, score = token.node, token.history, token.trace, token.score
            if score < cutoff:
                continue
            if labels[node] != NO_LABEL:
                traces[trace_count, 0], traces[trace_count, 1] = labels[node], frame
                traces[trace_count, 2], trace = trace, trace_count
                trace_count += 1
            for arc in range(offsets[node], offsets[node + 1]):
                target, offer, then = targets[arc], score + weights[arc], history
                if states[target] != SILENT:
                    when = 1 - now
                    offer += emissions[states[target]] - base
                    if offer <= next_cutoff:
                        continue
                    next_cutoff = max(next_cutoff, offer - width)
                else:
                    when = now
                    if labels[target] != NO_LABEL:
                        weight, then = follow(search.language_model, history, labels[target])
                        offer += search.language_weight * weight
                    if offer <= cutoff:
                        continue
                slot = (target * 0x9E3779B1 + then * 0x85EBCA6B) >> 8 & (size - 1)
                while True:
                    place = tables[when, slot]
                    if place >= filled[when] or slots[when, place] != slot:
                        place = filled[when]
                        break
                    held = tokens[when, place]
                    if held.node == target and held.history == then:
                        if held.score >= offer:
                            place = room
                        elif when == now and place <= index:  # expanded already: queue it again
                            place = filled[when]
                        break
                    slot = (slot + 1) & (size - 1)
                if place < room:
                    made = tokens[when, place]
                    made.node, made.history, made.trace, made.score = target, then, trace, offer
                    tables[when, slot], slots[when, place] = place, slot
                    filled[when] = max(filled[when], place + 1)
        frame, count = frame + 1, filled[1 - now]
    counts[0], counts[1], counts[2] = frame, count, trace_count
    return subtracted, filled[1 - (frame & 1)]


@kernel
def _swap(tokens: Array, first: int, second: int) -> None:
    a, b = tokens[first], tokens[second]
    a.node, a.history, b.node, b.history = b.node, b.history, a.node, a.history
    a.trace, a.score, b.trace, b.score = b.trace, b.score, a.trace, a.score


@kernel
def _cutoff(tokens: Array, beam: float, most_alive: int) -> tuple[int, float]:
    """The best token, and the score below which tokens are dropped."""
    top, best = 0, -np.inf
    for index in range(len(tokens)):
        if tokens[index].score > best:
            top, best = index, tokens[index].score
    if len(tokens) <= most_alive or beam == np.inf:
        return top, best - beam
    histogram = np.zeros(_BINS + 1, np.int32)
    for index in range(len(tokens)):
        histogram[int(min((best - tokens[index].score) / beam, 1.0) * _BINS)] += 1
    kept, alive = 1, histogram[0]
    while kept < _BINS and alive + histogram[kept] <= most_alive:
        kept, alive = kept + 1, alive + histogram[kept]
    return top, best - beam * kept / _BINS
