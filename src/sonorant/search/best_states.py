"""The best path through a small HMM whose scores are known beforehand."""

from dataclasses import dataclass

import numpy as np

from sonorant.search.graph import SILENT, make_graph
from sonorant.search.trellis import viterbi
from sonorant.types import Array, Floats, Ints


@dataclass(frozen=True)
class KnownScores:
    """A `Scorer` whose frames are the scores."""

    state_count: int

    def score(self, frames: Floats, state_ids: Ints) -> Floats:
        return np.ascontiguousarray(frames.T[state_ids])


def best_states(scores: Array, transitions: Array, *, beam: float = 1e4) -> Ints:
    """A state for each row of finite (frames, states) log scores. Any state may start or end.

    `transitions[a, b]` is the log weight of going from a to b, or -inf if that is not allowed.
    """
    if not len(scores):
        return np.zeros(0, np.int32)
    count = len(transitions)
    weights = np.full((count + 2, count + 2), -np.inf, np.float32)
    weights[1:-1, 1:-1] = transitions
    weights[0, 1:-1] = weights[1:-1, -1] = 0
    sources, targets = (ends.astype(np.int32) for ends in np.nonzero(weights > -np.inf))
    states = np.array([SILENT, *range(count), SILENT], np.int32)
    graph = make_graph(states, states, sources, targets, weights[sources, targets])
    path = viterbi(graph, KnownScores(count), np.asarray(scores, np.float32), beam=beam)
    if path is None:
        raise ValueError("no path fits the scores")
    return states[path.nodes]
