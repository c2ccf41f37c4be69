"""A dense, unpruned search to check the fast ones against, and random problems to do it on."""

import numpy as np
from scipy.special import logsumexp

from sonorant.search.graph import SILENT, make_graph


class TableScorer:
    """Each frame is its own row of scores."""

    def __init__(self, state_count):
        self.state_count = state_count
        self.scored = 0

    def score(self, frames, state_ids):
        self.scored += len(frames) * len(state_ids)
        return np.ascontiguousarray(frames[:, state_ids].T)


def graph_of(states, arcs, labels=None):
    sources, targets, weights = zip(*arcs, strict=True)
    labels = range(len(states)) if labels is None else labels
    columns = (np.array(column, np.int32) for column in (states, labels, sources, targets))
    return make_graph(*columns, np.array(weights, np.float32))


def random_graph(rng, node_count, state_count):
    """With silent nodes, self-loops, skips and cycles."""
    states = rng.integers(state_count, size=node_count)
    states[rng.random(node_count) < 0.25] = SILENT
    states[[0, -1]], states[1] = SILENT, 0
    pairs = {(n, n + 1) for n in range(node_count - 1)}
    pairs |= {(n, n) for n in range(node_count) if states[n] != SILENT}
    for a, b in rng.integers(node_count - 1, size=(node_count, 2)):
        if states[b] != SILENT or b > a:
            pairs.add((a, b))
    return graph_of(states, [(a, b, -3 * rng.random()) for a, b in sorted(pairs)])


def arcs_of(graph):
    sources = np.repeat(np.arange(len(graph.states)), np.diff(graph.offsets))
    return list(zip(sources, graph.targets, graph.weights.astype(float), strict=True))


def dense_moves(graph, combine):
    """The weight from each node to each other that passes only silent nodes on the way."""
    moves = np.full((len(graph.states),) * 2, -np.inf)
    for source, target, weight in arcs_of(graph):
        moves[source, target] = combine([moves[source, target], weight])
    for silent in np.flatnonzero(graph.states == SILENT)[1:-1]:
        moves = combine([moves, moves[:, [silent]] + moves[[silent], :]], axis=0)
    return moves


def forward(graph, scores, combine):
    moves = dense_moves(graph, combine)
    emissions = np.where(graph.states == SILENT, -np.inf, scores[:, graph.states].astype(float))
    alphas = [moves[0] + emissions[0]]
    for row in emissions[1:]:
        alphas.append(combine(alphas[-1][:, None] + moves, axis=0) + row)
    return np.array(alphas), combine(alphas[-1] + moves[:, -1]), moves, emissions


def best_score(graph, scores):
    return forward(graph, scores, np.max)[1]


def posteriors(graph, scores):
    """The total score, and each node's posterior at each frame."""
    alphas, total, moves, emissions = forward(graph, scores, logsumexp)
    betas = [moves[:, -1]]
    for row in emissions[:0:-1]:
        betas.append(logsumexp(moves + row + betas[-1], axis=1))
    return total, np.exp(alphas + betas[::-1] - total)
