"""Viterbi and forward-backward search with a beam, over any graph and any scorer.

Both make the same forward pass, one with maxima and one with sums. It is a resumable kernel:
it advances over a block of scores, and then says which states it needs next. Only nodes within
the beam are stored, so memory follows the beam and not the graph. Arcs into silent nodes must
lead to higher node numbers.
"""

from typing import NamedTuple

import numpy as np

from sonorant.jit import kernel
from sonorant.search.graph import SILENT, Graph, frames_to_end
from sonorant.search.scorer import BLOCK, Scorer
from sonorant.types import Doubles, Floats, Ints

_PACE = 0.4  # states a frame that speech rarely exceeds; faster speech ends a block early
_WHOLE = 8 * BLOCK  # frames at a time where the states are so few that calls cost more than scores
_FEW_STATES = 256
_MOST_ALIVE = 4000  # nodes a frame, past which the beam narrows
_LEAST_POSTERIOR = 1e-4


class Path(NamedTuple):
    nodes: Ints  # one for each frame
    frame_scores: Floats  # the scorer's, along the path
    score: float


class Posteriors(NamedTuple):
    """How likely each node is at each frame, as parallel arrays without the negligible entries."""

    frames: Ints
    nodes: Ints
    weights: Floats
    stays: Floats  # the part of each weight that goes on to the same node
    score: float


class _Trellis(NamedTuple):
    """A cell for each node that survived each frame. Row r has consumed r frames."""

    rows: Ints  # the first cell of each row
    links: Ints  # (cells, 2): the node, and the cell before it on its best path
    values: Floats  # (cells, 3): score on arriving, the scorer's score, and score on leaving


class _Front(NamedTuple):
    """The arrivals for this row and the next, at index row % 2."""

    scores: Floats
    origins: Ints
    position: Ints  # the row, and the lowest and highest node that it has arrivals for
    totals: Doubles  # what was subtracted to keep scores near zero, and the present beam
    windows: Ints  # (2, nodes): the first and the last row where each node may be
    slots: Ints  # each state's row in the block of scores, or -1


def viterbi(graph: Graph, scorer: Scorer, frames: Floats, *, beam: float) -> Path | None:
    """The best path, or None if the graph needs more frames than there are."""
    found = _forward(graph, scorer, frames, beam, 1.0, None, False)
    return found and Path(*_trace_back(graph, found[0]), found[1])


def forward_backward(
    graph: Graph,
    scorer: Scorer,
    frames: Floats,
    *,
    beam: float,
    scale: float = 1.0,
    windows: Ints | None = None,
) -> Posteriors | None:
    """Posteriors over all paths, with the scorer's scores multiplied by `scale`.

    `windows` is (2, nodes): the fewest and the most frames consumed by a path at each node.
    """
    found = _forward(graph, scorer, frames, beam, scale, windows, True)
    return found and Posteriors(*_backward(graph, found[0]), found[1])


def _forward(
    graph: Graph,
    scorer: Scorer,
    frames: Floats,
    beam: float,
    scale: float,
    windows: Ints | None,
    summing: bool,
) -> tuple[_Trellis, float] | None:
    node_count, frame_count = len(graph.states), len(frames)
    if windows is None:
        # Nodes that cannot reach the end in time must not push out those that can.
        windows = np.zeros((2, node_count), np.int32)
        windows[1] = frame_count - frames_to_end(graph)
    front = _start(windows, scorer.state_count, float(beam))
    cells = 32 * frame_count + 2 * node_count
    trellis = _Trellis(
        np.zeros(frame_count + 2, np.int32),
        np.empty((cells, 2), np.int32),
        np.empty((cells, 3), np.float32),
    )
    scores = np.empty((0, 0), np.float32)
    block = _WHOLE if min(node_count, scorer.state_count) <= _FEW_STATES else BLOCK
    settings = float(beam), float(scale), summing, _PACE * block
    while True:
        row, wanted = _advance(graph, front, trellis, scores, *settings)
        if row > frame_count:
            break
        if not len(wanted):
            return None
        if trellis.rows[row] + node_count > len(trellis.links):
            trellis = _grown(trellis, int(trellis.rows[row]))
        scores = scorer.score(frames[row - 1 : row - 1 + block], wanted)
    last = trellis.rows[-1] - 1
    if last < trellis.rows[-2] or trellis.links[last, 0] != node_count - 1:
        return None
    return trellis, float(front.totals[0] + trellis.values[last, 2])


def _grown(trellis: _Trellis, used: int) -> _Trellis:
    links = np.empty((2 * len(trellis.links), 2), np.int32)
    values = np.empty((len(links), 3), np.float32)
    links[:used], values[:used] = trellis.links[:used], trellis.values[:used]
    return _Trellis(trellis.rows, links, values)


def _start(windows: Ints, state_count: int, beam: float) -> _Front:
    scores = np.full(windows.shape, -np.inf, np.float32)
    scores[0, 0] = 0
    return _Front(
        scores,
        np.zeros(scores.shape, np.int32),
        np.zeros(3, np.int32),
        np.array([0.0, beam]),
        windows,
        np.empty(state_count, np.int32),
    )


@kernel
def _advance(
    graph: Graph,
    front: _Front,
    trellis: _Trellis,
    scores: Floats,
    widest: float,
    scale: float,
    summing: bool,
    look_ahead: float,
) -> tuple[int, Ints]:
    """Fill rows while the scores and the cells last. Returns the next row, and its states."""
    states, slots, windows = graph.states, front.slots, front.windows
    offsets, targets, weights = graph.offsets, graph.targets, graph.weights
    links, values, arrivals, origins = trellis.links, trellis.values, front.scores, front.origins
    row, low, high = front.position[0], front.position[1], front.position[2]
    last_row, first_row, beam = len(trellis.rows) - 2, max(row, 1), front.totals[1]
    while row <= last_row and row - first_row < scores.shape[1] and low <= high:
        cell, now, column = trellis.rows[row], row & 1, row - first_row
        if cell + len(states) > len(links):
            break
        best, scored = -np.inf if row else 0.0, True
        for node in range(low, high + 1):
            if not windows[0, node] <= row <= windows[1, node]:
                arrivals[now, node] = -np.inf
            elif arrivals[now, node] > -np.inf and states[node] != SILENT:
                if slots[states[node]] < 0:
                    scored = False
                    break
                best = max(best, arrivals[now, node] + scale * scores[slots[states[node]], column])
        if not scored:
            break
        cutoff = -beam if row < last_row else -np.inf
        node, low, next_high = low - 1, len(states), -1
        while node < high:
            node += 1
            arrival = arrivals[now, node]
            if arrival == -np.inf:
                continue
            arrivals[now, node] = -np.inf
            emission, value = 0.0, arrival
            if states[node] != SILENT:
                emission = scores[slots[states[node]], column]
                value = arrival + scale * emission - best
            if value < cutoff:
                continue
            links[cell, 0], links[cell, 1] = node, origins[now, node]
            values[cell, 0], values[cell, 1], values[cell, 2] = arrival, emission, value
            for arc in range(offsets[node], offsets[node + 1]):
                target, offer = targets[arc], value + weights[arc]
                if states[target] == SILENT:
                    when, high = now, max(high, target)
                else:
                    when, low, next_high = 1 - now, min(low, target), max(next_high, target)
                held = arrivals[when, target]
                if offer > held:
                    arrivals[when, target], origins[when, target] = offer, cell
                if summing and abs(offer - held) < 16:
                    arrivals[when, target] += np.log1p(np.exp(np.float32(-abs(offer - held))))
            cell += 1
        crowded = cell - trellis.rows[row] > _MOST_ALIVE
        beam = min(beam, 1e4) * 0.9 if crowded else min(widest, beam * 1.05)
        front.totals[0] += best
        row, high = row + 1, next_high
        trellis.rows[row] = cell
    front.position[0], front.position[1], front.position[2] = row, low, high
    front.totals[1] = beam
    return row, _wanted_states(graph, front, look_ahead)


@kernel
def _wanted_states(graph: Graph, front: _Front, look_ahead: float) -> Ints:
    """The states that are alive, and those that the beam is likely to reach within a block."""
    row, node, high = front.position[0], front.position[1] - 1, front.position[2]
    beam = front.totals[1]
    reach = np.zeros(len(graph.states), np.float32)
    wanted = np.empty(len(front.slots), np.int32)
    front.slots[:] = -1
    count = 0
    while node < high:
        node += 1
        if front.scores[row & 1, node] > -np.inf:
            reach[node] = look_ahead
        if reach[node] <= 0:
            continue
        state = graph.states[node]
        if state != SILENT and front.slots[state] < 0:
            front.slots[state], wanted[count] = count, state
            count += 1
        for arc in range(graph.offsets[node], graph.offsets[node + 1]):
            target = graph.targets[arc]
            step = 1.0
            if graph.states[target] == SILENT:
                step = -look_ahead * graph.weights[arc] / beam
            reach[target], high = max(reach[target], reach[node] - step), max(high, target)
    return wanted[:count]


@kernel
def _trace_back(graph: Graph, trellis: _Trellis) -> tuple[Ints, Floats]:
    frame = len(trellis.rows) - 2
    nodes, frame_scores = np.empty(frame, np.int32), np.empty(frame, np.float32)
    cell = trellis.rows[-1] - 1
    while frame:
        node = trellis.links[cell, 0]
        if graph.states[node] != SILENT:
            frame -= 1
            nodes[frame], frame_scores[frame] = node, trellis.values[cell, 1]
        cell = trellis.links[cell, 1]
    return nodes, frame_scores


@kernel
def _backward(graph: Graph, trellis: _Trellis) -> tuple[Ints, Ints, Floats, Floats]:
    """Share each cell's posterior among the cells before it, by what each brought to it."""
    states, rows, links, values = graph.states, trellis.rows, trellis.links, trellis.values
    size = count = rows[-1]
    frames, nodes = np.empty(size, np.int32), np.empty(size, np.int32)
    weights, stays = np.empty(size, np.float32), np.empty(size, np.float32)
    posteriors = np.zeros(size, np.float32)
    posteriors[-1] = 1
    cell_of = np.zeros((2, len(states)), np.int32)
    for row in range(len(rows) - 2, 0, -1):
        for cell in range(rows[row + 1] - 1, rows[row] - 1, -1):
            node, stay = links[cell, 0], 0.0
            cell_of[row & 1, node] = cell
            for arc in range(graph.offsets[node], graph.offsets[node + 1]):
                target = graph.targets[arc]
                then = row + (states[target] != SILENT)
                after = cell_of[then & 1, target]
                if then + 1 < len(rows) and cell < after < rows[then + 1] and posteriors[after] > 0:
                    share = np.exp(values[cell, 2] + graph.weights[arc] - values[after, 0])
                    posteriors[cell] += share * posteriors[after]
                    if target == node:
                        stay = share * posteriors[after]
            if posteriors[cell] < 1e-12:
                posteriors[cell] = 0
            elif states[node] != SILENT and posteriors[cell] > _LEAST_POSTERIOR:
                count -= 1
                frames[count], nodes[count] = row - 1, node
                weights[count], stays[count] = posteriors[cell], stay
    return frames[count:], nodes[count:], weights[count:], stays[count:]
