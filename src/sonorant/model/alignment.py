"""The best path through a text's graph, read as a sequence of units."""

from typing import NamedTuple

import numpy as np

from sonorant.acoustic.gmm import Occupancy
from sonorant.jit import kernel
from sonorant.model.hmms import FIRST_PHONE
from sonorant.model.text_graph import TextGraph
from sonorant.search.graph import Graph
from sonorant.search.scorer import Scorer
from sonorant.search.trellis import viterbi
from sonorant.types import Bools, Floats, Ints


class Alignment(NamedTuple):
    # For each frame:
    states: Ints
    positions: Ints  # which of its unit's states it is in
    scores: Floats
    # For each unit:
    bounds: Ints  # its first frame; and lastly, the number of frames
    units: Ints
    places: Ints
    owners: Ints  # as in TextGraph

    def per_frame(self, per_unit: np.ndarray) -> np.ndarray:
        return np.repeat(per_unit, self.bounds[1:] - self.bounds[:-1], axis=0)

    def in_phone(self) -> Bools:
        return self.per_frame(self.units >= FIRST_PHONE)

    def speech(self) -> Occupancy:
        """The frames of phones, with their states."""
        return Occupancy.of_path(self.states).select(self.in_phone())


def best_alignment(
    text: TextGraph, graph: Graph, scorer: Scorer, features: Floats, *, beam: float
) -> Alignment | None:
    """`graph` is the text's, compiled. None means that the frames are too few for it."""
    path = viterbi(graph, scorer, features, beam=beam)
    if path is None:
        return None
    positions, bounds, nodes = _segments(path.nodes, graph.labels)
    return Alignment(
        graph.states[path.nodes],
        positions,
        path.frame_scores,
        bounds,
        text.graph.units[nodes],
        text.graph.places[nodes],
        text.owners[nodes],
    )


def joined(occupancies: list[Occupancy], lengths: list[int]) -> Occupancy:
    """The occupancy of pieces of these lengths, laid end to end."""
    frames, owners, weights = (np.concatenate(column) for column in zip(*occupancies, strict=True))
    starts = np.cumsum([0, *lengths[:-1]], dtype=np.int32)
    return Occupancy(
        frames + np.repeat(starts, [len(o.frames) for o in occupancies]), owners, weights
    )


@kernel
def _segments(path: Ints, labels: Ints) -> tuple[Ints, Ints, Ints]:
    positions = np.empty(len(path), np.int32)
    bounds, nodes = np.empty(len(path) + 1, np.int32), np.empty(len(path), np.int32)
    count = 0
    for t in range(len(path)):
        if t == 0 or labels[path[t]] != labels[path[t - 1]]:
            bounds[count], nodes[count] = t, labels[path[t]]
            count += 1
        positions[t] = path[t] - path[bounds[count - 1]]
    bounds[count] = len(path)
    return positions, bounds[: count + 1].copy(), nodes[:count]
