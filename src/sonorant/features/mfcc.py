"""Mel-frequency cepstra (Davis and Mermelstein 1980), with log energy in place of the zeroth."""

from dataclasses import asdict, dataclass
from functools import cache
from typing import ClassVar

import numpy as np

from sonorant.features.filter_bank import FilterBank
from sonorant.types import Floats, State


@dataclass(frozen=True)
class Mfcc(FilterBank):
    name: ClassVar[str] = "mfcc"

    size: int = 13

    def __call__(self, samples: Floats) -> Floats:
        return cepstra(np.log(self.energies(samples)), self.size)

    def state(self) -> State:
        return asdict(self)


def cepstra(log_energies: Floats, size: int) -> Floats:
    """From the logarithms of a filter bank's frames."""
    return log_energies @ _cosines(log_energies.shape[1] - 1, size)


@cache
def _cosines(filters: int, size: int) -> Floats:
    matrix = np.eye(1 + filters, size, dtype=np.float32)
    angles = np.pi * np.outer(np.arange(filters) + 0.5, np.arange(1, size)) / filters
    matrix[1:, 1:] = np.sqrt(2 / filters) * np.cos(angles)
    return matrix
