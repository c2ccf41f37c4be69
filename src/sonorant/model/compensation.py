"""What suits a model to the noise of each recording, and how it is stored."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Protocol

from sonorant.types import Floats, State

if TYPE_CHECKING:
    from sonorant.model.model import Model


class Compensation(Protocol):
    """Its class reads it back with `from_state`."""

    @property
    def name(self) -> str: ...

    def suit(self, model: Model, pieces: Sequence[Floats]) -> tuple[Model, Sequence[Floats]]:
        """The model and the samples to search with, given one speaker's samples."""
        ...

    def state(self) -> State: ...


COMPENSATIONS = {
    "enhancement": "model.enhancing:Enhancing",
    "combination": "model.combination:Combining",
    "predictive": "model.prediction:Prediction",
    "levelling": "model.levelling:Levelling",
}
