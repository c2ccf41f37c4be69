"""The one graph type: which sequences of HMM states are allowed."""

from typing import NamedTuple

import numpy as np

from sonorant.jit import kernel
from sonorant.types import Floats, Ints

SILENT = -1  # the state of a node that consumes no frame
NO_LABEL = -1
UNREACHABLE = 1 << 30


class Graph(NamedTuple):
    """Nodes and weighted arcs in flat arrays.

    A path runs from the first node to the last, both silent. It consumes a frame each time
    it enters a node that has a state. Weights are natural logarithms, and higher is better.
    """

    states: Ints
    labels: Ints  # what each node means to the graph's maker
    offsets: Ints  # the arcs out of node n are offsets[n]:offsets[n + 1]
    targets: Ints
    weights: Floats


@kernel
def group_arcs(sources: Ints, node_count: int) -> tuple[Ints, Ints]:
    """The offsets of arcs grouped by source, and the order that groups them."""
    offsets = np.zeros(node_count + 2, np.int32)
    for source in sources:
        offsets[source + 2] += 1
    for node in range(node_count):
        offsets[node + 2] += offsets[node + 1]
    order = np.empty(len(sources), np.int32)
    for arc in range(len(sources)):
        order[offsets[sources[arc] + 1]] = arc
        offsets[sources[arc] + 1] += 1
    return offsets[:-1], order


def make_graph(states: Ints, labels: Ints, sources: Ints, targets: Ints, weights: Floats) -> Graph:
    """A graph from arcs in any order."""
    offsets, order = group_arcs(sources, len(states))
    return Graph(states, labels, offsets, targets[order], weights[order])


def chain(states: Ints) -> Graph:
    """The states in a row, each for one frame or more, at no cost. State i has node i + 1."""
    nodes = np.arange(len(states) + 2, dtype=np.int32)
    offsets = 2 * np.arange(len(nodes) + 1, dtype=np.int32) - 1
    offsets[0], offsets[-1] = 0, offsets[-2]
    targets = nodes.repeat(2)[2:-1]
    padded = np.full(len(nodes), SILENT, np.int32)
    padded[1:-1] = states
    return Graph(padded, nodes, offsets, targets, np.zeros(len(targets), np.float32))


@kernel
def frames_to_end(graph: Graph) -> Ints:
    """For each node, the fewest frames that a path needs after it."""
    needed = np.empty(len(graph.states), np.int32)
    needed[:] = UNREACHABLE
    needed[-1] = 0
    changed = True
    while changed:  # most arcs lead forwards, so this takes two or three sweeps
        changed = False
        for node in range(len(needed) - 2, -1, -1):
            for arc in range(graph.offsets[node], graph.offsets[node + 1]):
                target = graph.targets[arc]
                through = needed[target] + (graph.states[target] != SILENT)
                if through < needed[node]:
                    needed[node], changed = through, True
    return needed
