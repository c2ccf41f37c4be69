"""Time-synchronous beam search for words: token passing over a graph and a language model.

The graph spells words and knows nothing of their order. The model is asked as tokens go, so the
graph's size follows the lexicon alone, whatever the model's order.
"""

from typing import NamedTuple

import numpy as np

from sonorant.errors import SonorantError
from sonorant.search import passing
from sonorant.search.backoff import BackoffAutomaton
from sonorant.search.graph import SILENT, Graph
from sonorant.search.lattice import Lattice
from sonorant.search.lattice_traces import lattice_of_traces
from sonorant.search.look_ahead import look_ahead
from sonorant.search.passing import BOUNDARY, FILLED, FRAME, TRACES, Beams, Network, Work
from sonorant.search.scorer import BLOCK, Scorer
from sonorant.types import Array, Floats, Ints

_ROOM = 6  # tokens that may be made in a frame, for each that survives it
_LEAST_ROOM = 8192
_GUESSES = 1 << 15


class WordGraph(NamedTuple):
    """A graph whose silent nodes may be labelled: with a pronunciation's number, or as a BOUNDARY.

    A path passes at most one pronunciation between two boundaries.
    """

    graph: Graph
    spans: Ints  # (nodes, 2): a range that holds every label that can come next; or zeros
    words: Ints  # the language model's token for each label
    weights: Floats  # of each label


class Search(NamedTuple):
    network: Network
    states: Ints  # those that the graph uses: the only ones that are scored


class Hypothesis(NamedTuple):
    words: Ints
    frames: Ints  # where each word's label was passed
    score: float


def compile_search(words: WordGraph, model: BackoffAutomaton, language_weight: float) -> Search:
    graph, spans = words.graph, words.spans
    used = np.flatnonzero(np.bincount(graph.states[graph.states != SILENT])).astype(np.int32)
    columns = np.zeros(used[-1] + 1, np.int32)
    columns[used] = np.arange(len(used))
    kinds = np.where(graph.labels >= 0, passing.INTO_WORD, np.minimum(graph.labels, SILENT))
    arcs = np.empty(len(graph.targets), passing.ARC)
    arcs["target"], arcs["weight"] = graph.targets, graph.weights
    arcs["state"] = np.where(graph.states == SILENT, kinds, columns[graph.states])[graph.targets]
    before, after = np.repeat(spans, np.diff(graph.offsets), axis=0), spans[graph.targets]
    arcs["low"], arcs["high"] = after[:, 0], after[:, 1] * (before != after).any(axis=1)
    ahead = look_ahead(model, language_weight, words.words, words.weights)
    parts = graph.offsets, arcs, graph.labels, words.words, words.weights
    return Search(Network(*parts, model, ahead, float(language_weight)), used)


class Decoder:
    """One utterance's search. Give it frames in pieces, and ask for its best words at any time."""

    def __init__(self, search: Search, beams: Beams) -> None:
        self._network, self._states = search
        beam, most_alive, word_share, lattice_beam = beams
        self._beams = Beams(float(beam), int(most_alive), float(word_share), float(lattice_beam))
        room, start = max(_ROOM * most_alive, _LEAST_ROOM), self._network.model.start
        self._work = Work(
            np.empty((2, room), passing.TOKEN),
            np.empty((2, 2 << (room - 1).bit_length()), np.int32),
            np.empty(8 * room, passing.TRACE),
            np.zeros(_GUESSES, passing.GUESS),
            np.empty(passing.BINS + 1, np.int32),
            np.array([0, 1, 1, 0], np.int64),
        )
        self._work.tokens[0, 0] = (0, start, 0, 0.0, 0.0)
        self._work.traces[0] = (BOUNDARY, -1, 0, start, 0, 0.0)
        self._ending_traces = 1  # how many there are once `_endings` has left its own
        self._peaks = [np.zeros(1, np.float32)]

    def advance(self, scorer: Scorer, frames: Floats) -> None:
        for first in range(0, len(frames), BLOCK):
            self._consume(scorer.score(frames[first : first + BLOCK], self._states))

    def advance_scored(self, scores: Floats) -> None:
        """As `advance`, for (all states, frames) scores that other searches need too."""
        for first in range(0, scores.shape[1], BLOCK):
            self._consume(scores[self._states, first : first + BLOCK])

    def best(self, *, ended: bool = True) -> Hypothesis:
        """The best words so far. If `ended`, of a path that may end here, where there is one."""
        tokens, finals = self._endings() if ended else (self._alive(), np.float32(0))
        traces, found, score = self._work.traces, [], -np.inf
        if len(tokens):
            totals = tokens["score"] + self._network.language_weight * finals
            trace, score, before = tokens["trace"][totals.argmax()], totals.max(), traces["before"]
            while trace >= 0:
                found.append(trace)
                trace = before[trace]
        path = traces[found[::-1]]
        path = path[path["kind"] >= 0]
        path = path[self._network.words[path["kind"]] >= 0]
        peaks = np.concatenate(self._peaks).sum(dtype=np.float64)
        return Hypothesis(self._network.words[path["kind"]], path["frame"], float(score + peaks))

    def best_state(self) -> int:
        """The state of the best token: whether it is a pause says if the speaker has stopped."""
        tokens, (offsets, arcs, *_) = self._alive(), self._network
        node = tokens["node"][tokens["score"].argmax()] if len(tokens) else 0
        own = arcs[offsets[node] : offsets[node + 1]]
        loop = own["state"][own["target"] == node]
        return int(self._states[loop[0]]) if len(loop) else SILENT

    def lattice(self) -> Lattice:
        """The paths within the lattice beam of the best, as if the utterance ended here."""
        tokens, finals = self._endings()
        traces = self._work.traces[: self._ending_traces]
        ceiling = np.concatenate(self._peaks).cumsum(dtype=np.float64)
        beam = self._beams.lattice_beam
        return lattice_of_traces(self._network, traces, tokens, finals, ceiling, beam)

    def _alive(self) -> Array:
        row = self._work.counts[FRAME] & 1
        return self._work.tokens[row, : self._work.counts[FILLED + row]]

    def _endings(self) -> tuple[Array, Floats]:
        """The tokens that can end here, and their final weights; or failing that, the best."""
        self._prepare()
        work = self._work._replace(tokens=self._work.tokens.copy(), counts=self._work.counts.copy())
        row, beams = work.counts[FRAME] & 1, self._beams._replace(beam=np.inf)
        # One more frame, which no state fits, takes the tokens through the silent nodes.
        nothing = np.full((len(self._states), 1), -np.inf, np.float32)
        passing.advance(self._network, beams, work, nothing, 0)
        self._ending_traces = work.counts[TRACES]
        tokens = work.tokens[row, : work.counts[FILLED + row]]
        tokens = tokens[tokens["node"] == len(self._network.labels) - 1]
        finals = self._network.model.final_weights[tokens["history"]]
        if np.isfinite(finals).any():
            return tokens[np.isfinite(finals)], finals[np.isfinite(finals)]
        tokens = self._alive()
        tokens = tokens[np.argsort(tokens["score"])[-1:]]
        return tokens, np.zeros(len(tokens), np.float32)

    def _consume(self, scores: Floats) -> None:
        """Each frame's best score is taken off, which keeps the sums small enough for float32."""
        self._peaks.append(scores.max(axis=0))
        if not np.isfinite(self._peaks[-1]).all():  # pruning makes indices of scores
            raise SonorantError("the model gives scores that are no numbers", "Train it again.")
        scores, start = np.subtract(scores, self._peaks[-1], order="C"), self._frame
        while (done := self._frame - start) < scores.shape[1]:
            self._prepare()
            passing.advance(self._network, self._beams, self._work, scores, done)

    @property
    def _frame(self) -> int:
        return int(self._work.counts[FRAME])

    def _prepare(self) -> None:
        tokens, tables, traces, *_, counts = self._work
        tables[:] = 0
        if counts[TRACES] + 4 * tokens.shape[1] > len(traces):
            grown = np.empty(2 * len(traces), passing.TRACE)
            grown.view(np.int32)[: traces.view(np.int32).size] = traces.view(np.int32)
            self._work = self._work._replace(traces=grown)
