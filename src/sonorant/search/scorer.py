"""All that search knows of an acoustic model."""

from typing import Protocol

from sonorant.types import Floats, Ints

BLOCK = 64  # frames that are scored at a time


class Scorer(Protocol):
    @property
    def state_count(self) -> int: ...

    def score(self, frames: Floats, state_ids: Ints) -> Floats:
        """Log-likelihoods, as a contiguous (len(state_ids), len(frames)) array."""
        ...
