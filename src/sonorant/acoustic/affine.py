"""The affine map that projections and the layers of networks share."""

from typing import NamedTuple

import numpy as np

from sonorant.types import Floats, State


class Affine(NamedTuple):
    matrix: Floats  # (inputs, outputs)
    shift: Floats

    def __call__(self, frames: Floats) -> Floats:
        return frames @ self.matrix + self.shift

    def state(self) -> State:
        return self._asdict()

    @classmethod
    def from_state(cls, state: State) -> "Affine":
        matrix, shift = (state[key].astype(np.float32) for key in cls._fields)
        if matrix.ndim != 2 or shift.shape != matrix.shape[1:]:
            raise ValueError("its projection is inconsistent")
        return cls(matrix, shift)
