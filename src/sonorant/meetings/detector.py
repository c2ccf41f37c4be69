"""The HMM that finds each wearer's own speech: three states of speech, and three of the rest."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Self

import numpy as np

from sonorant.acoustic.affine import Affine
from sonorant.acoustic.gmm import Gmm
from sonorant.acoustic.network import Network
from sonorant.archive import DAMAGE, read_archive
from sonorant.dsp.runs import runs
from sonorant.errors import UsageError
from sonorant.features.context import derivatives, project
from sonorant.meetings.cues import FEATURES, Cues
from sonorant.meetings.measurements import STEP
from sonorant.search.graph import SILENT, Graph, make_graph
from sonorant.search.trellis import viterbi
from sonorant.types import Bools, Floats, State, StrPath

BUNDLED = Path(__file__).with_name("close.detectors")
DEFAULT = "mlp"
COMBINATIONS = "concatenation", "pca", "lda", "mlp"
STATES = 6  # the start, middle and end of other sound, then of the wearer's speech
EDGE = 2  # frames in a start or an end

_WINDOWS = np.array([-40, -18, -8, -3, 0, 1, 4, 9, 19, 41])  # the bounds of averages, in frames
_BLOCK, _MARGIN = 6000, 250  # frames that are searched at a time, and on either side


def in_context(frames: Floats, combination: str) -> Floats:
    """With derivatives, or for the combinations that reduce them, averages over 1.6 s around."""
    if combination == "concatenation":
        return project(frames, derivatives(frames.shape[1]))
    padded = np.pad(frames, ((1 - _WINDOWS[0], _WINDOWS[-1]), (0, 0)), "edge")
    sums = np.cumsum(padded, axis=0, dtype=np.float64)
    bounds = [sums[at : at + len(frames)] for at in _WINDOWS - _WINDOWS[0]]
    parts = zip(bounds, bounds[1:], np.diff(_WINDOWS), strict=False)
    return np.concatenate([(b - a) / width for a, b, width in parts], axis=1, dtype=np.float32)


@dataclass(frozen=True, eq=False)
class Detector:
    features: tuple[str, ...]
    combination: str
    scorer: Gmm | Network
    projection: Affine | None = None
    switch_cost: float = 10.0
    speech_bonus: float = 0.0  # for each frame

    def spans(self, cues: Cues, channel: int) -> list[tuple[float, float]]:
        """When the wearer of a channel speaks."""
        return self.decode(self.inputs(cues, channel))

    def inputs(self, cues: Cues, channel: int) -> Iterator[tuple[Floats, slice]]:
        """The scorer's frames in overlapping blocks, each with the part that it decides."""
        for first in range(0, cues.frame_count, _BLOCK):
            start = max(first - _MARGIN, 0)
            frames = cues.frames(self.features, channel, slice(start, first + _BLOCK + _MARGIN))
            frames = in_context(frames, self.combination)
            kept = slice(first - start, first - start + _BLOCK)
            yield frames if self.projection is None else self.projection(frames), kept

    def decode(self, inputs: Iterator[tuple[Floats, slice]]) -> list[tuple[float, float]]:
        speaking = np.concatenate([self._speaking(frames)[kept] for frames, kept in inputs])
        return [(round(first * STEP, 3), round(end * STEP, 3)) for first, end in runs(speaking)]

    def _speaking(self, frames: Floats) -> Bools:
        path = viterbi(self._graph, self.scorer, frames, beam=1e4)
        if path is None:
            return np.zeros(len(frames), bool)
        return np.asarray(self._graph.states[path.nodes] >= STATES // 2)

    @cached_property
    def _graph(self) -> Graph:
        """A ring, which a recording may enter and leave anywhere. Only the middles loop."""
        ring = np.repeat(np.arange(STATES), [EDGE, 1, EDGE] * 2).tolist()
        arcs = []
        for node, state in enumerate(ring, 1):
            bonus = self.speech_bonus * (state >= STATES // 2)
            arcs += [(0, node, 0.0), (node, len(ring) + 1, 0.0)]
            if state % 3 == 1:
                arcs += [(node, node, bonus), (node, node + 1, bonus - self.switch_cost)]
            else:
                arcs.append((node, node % len(ring) + 1, bonus))
        states, table = np.array([SILENT, *ring, SILENT], np.int32), np.array(arcs)
        sources, targets = table[:, :2].T.astype(np.int32, order="C")
        return make_graph(states, states, sources, targets, table[:, 2].astype(np.float32))

    def state(self) -> State:
        projection = self.projection and self.projection.state()
        parts = {"scorer": self.scorer.state(), "projection": projection}
        costs = {"switch_cost": self.switch_cost, "speech_bonus": self.speech_bonus}
        return {"features": self.features, "combination": self.combination} | parts | costs

    @classmethod
    def from_state(cls, state: State) -> Self:
        if not set(state["features"]) <= set(FEATURES) or state["combination"] not in COMBINATIONS:
            raise ValueError("it has unknown features")
        kind = Network if state["combination"] == "mlp" else Gmm
        return cls(
            tuple(state["features"]),
            state["combination"],
            kind.from_state(state["scorer"]),
            state["projection"] and Affine.from_state(state["projection"]),
            float(state["switch_cost"]),
            float(state["speech_bonus"]),
        )


def read_detectors(path: StrPath = BUNDLED) -> dict[str, Detector]:
    try:
        return {name: Detector.from_state(s) for name, s in read_archive(path).items()}
    except (OSError, *DAMAGE) as error:
        raise UsageError(
            "is not a file of speech detectors", "Train it again.", path=path
        ) from error


def load_detector(name: StrPath = DEFAULT) -> Detector:
    """A bundled one by its name, or the one in a file."""
    bundled = read_detectors()
    if str(name) in bundled:
        return bundled[str(name)]
    if Path(name).is_file() and (own := read_detectors(name)):
        return own.get(DEFAULT) or next(iter(own.values()))
    raise UsageError(f"there is no detector {str(name)!r}", f"Choose from {', '.join(bundled)}.")
