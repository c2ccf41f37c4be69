"""Gaussians whose features are another acoustic model's outputs, beside the usual ones."""

from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np

from sonorant.acoustic.acoustic_model import ACOUSTIC_MODELS, AcousticModel, Observed
from sonorant.acoustic.affine import Affine
from sonorant.acoustic.gmm import Gmm
from sonorant.acoustic.scaling import Scaling
from sonorant.choices import imported
from sonorant.types import Floats, Ints, State

_CHUNK = 512  # frames whose outputs are held at a time


def outputs(source: AcousticModel, rows: Floats) -> Floats:
    """(frames, states) scores of what the source observed, less what a frame's states share."""
    scores = source.score(rows, np.arange(source.state_count, dtype=np.int32))
    centred: Floats = (scores - scores.mean(axis=0)).T
    return centred


def tandem_features(source: AcousticModel, reduction: Affine, piece: Observed) -> Floats:
    rows, features = source.observe(piece), piece.features
    reduced = np.empty((len(rows), len(reduction.shift)), np.float32)
    for first in range(0, len(rows), _CHUNK):
        reduced[first : first + _CHUNK] = reduction(outputs(source, rows[first : first + _CHUNK]))
    return np.hstack([features, reduced])


@dataclass(frozen=True, eq=False)
class TandemModel:
    name: ClassVar[str] = "tandem"
    outside_cost: ClassVar[float] = 0.0

    source: AcousticModel
    reduction: Affine  # of its outputs to their principal components
    rotation: Floats  # of those and the usual features together, to suit diagonal covariances
    gaussians: Gmm
    scaling: Scaling

    @property
    def state_count(self) -> int:
        return self.gaussians.state_count

    @property
    def size(self) -> int:
        parts = self.source, self.reduction.matrix, self.rotation, self.gaussians
        return sum(part.size for part in parts)

    def observe(self, piece: Observed) -> Floats:
        return tandem_features(self.source, self.reduction, piece) @ self.rotation

    def score(self, frames: Floats, state_ids: Ints) -> Floats:
        return self.scaling(self.gaussians.score(frames, state_ids), state_ids)

    def state(self) -> State:
        return {
            "source": {"name": self.source.name, "state": self.source.state()},
            "reduction": self.reduction.state(),
            "rotation": self.rotation,
            "gaussians": self.gaussians.state(),
            "scaling": self.scaling._asdict(),
        }

    @classmethod
    def from_state(cls, state: State) -> Self:
        stored = state["source"]
        source = imported(ACOUSTIC_MODELS[stored["name"]]).from_state(stored["state"])
        reduction, gaussians = (
            Affine.from_state(state["reduction"]),
            Gmm.from_state(state["gaussians"]),
        )
        rotation = state["rotation"].astype(np.float32)
        if not (
            source.state_count == len(reduction.matrix) == gaussians.state_count
            and rotation.shape == (gaussians.means.shape[1],) * 2
            and len(reduction.shift) < len(rotation)
        ):
            raise ValueError("its tandem features do not fit their Gaussians")
        return cls(source, reduction, rotation, gaussians, Scaling.from_state(state["scaling"]))
