"""Compensation for gain, which an imported model's features may depend on."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import ClassVar, Self

import numpy as np

from sonorant.model.model import Model
from sonorant.types import Floats, State

LOUD_PERCENTILE = 90
_USUAL, _MOST = 1.15, 5.0  # natural logarithms of a gain: 10 and 43 dB
_SPEECH_RANGE = 2.0  # between loud and quiet frames, in the same units


@dataclass(frozen=True)
class Levelling:
    """Speech far louder or quieter than the model's is brought to its level. Other is untouched."""

    name: ClassVar[str] = "levelling"

    level: float  # of the loud frames that it was trained on

    def suit(self, model: Model, pieces: Sequence[Floats]) -> tuple[Model, Sequence[Floats]]:
        front_end = model.front_end
        levels = [front_end(samples)[:, 0] for samples in pieces]
        quiet, loud = np.percentile(np.concatenate(levels), [5, LOUD_PERCENTILE])
        loudest = max(range(len(pieces)), key=lambda piece: levels[piece].max())
        # How far the level moves with the gain depends on the features, and may be not at all.
        slope = front_end(pieces[loudest] * np.float32(np.e))[:, 0].max() - levels[loudest].max()
        if slope < 1 or loud - quiet < _SPEECH_RANGE * slope / 2:
            return model, pieces
        gain = np.clip((self.level - loud) / slope, -_MOST, _MOST)
        if abs(gain) < _USUAL:
            return model, pieces
        return model, [samples * np.float32(np.exp(gain)) for samples in pieces]

    def state(self) -> State:
        return asdict(self)

    @classmethod
    def from_state(cls, state: State) -> Self:
        return cls(float(state["level"]))
