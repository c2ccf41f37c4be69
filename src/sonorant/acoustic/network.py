"""A multilayer perceptron as a scorer of HMM states. It runs on NumPy alone."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, ClassVar, Self

import numpy as np

from sonorant.acoustic.pca import Affine
from sonorant.types import Floats, Ints, State


def forward(layers: Sequence[Affine], frames: Any, xp: Any = np) -> Any:
    """Log posteriors. `xp` is NumPy, or `jax.numpy` when training differentiates this."""
    for layer in layers[:-1]:
        frames = xp.maximum(layer(frames), 0)
    logits = layers[-1](frames)
    logits = logits - logits.max(axis=-1, keepdims=True)
    return logits - xp.log(xp.exp(logits).sum(axis=-1, keepdims=True))


@dataclass(frozen=True, eq=False)
class Network:
    name: ClassVar[str] = "mlp"

    layers: tuple[Affine, ...]
    log_priors: Floats

    @property
    def state_count(self) -> int:
        return len(self.log_priors)

    def log_posteriors(self, frames: Floats) -> Floats:
        """(frames, states) values."""
        posteriors: Floats = forward(self.layers, frames)
        return posteriors

    def score(self, frames: Floats, state_ids: Ints) -> Floats:
        """Posteriors over priors: likelihoods, but for a factor that all states share."""
        return np.ascontiguousarray((self.log_posteriors(frames) - self.log_priors).T[state_ids])

    def state(self) -> State:
        return {"layers": [layer.state() for layer in self.layers], "log_priors": self.log_priors}

    @classmethod
    def from_state(cls, state: State) -> Self:
        layers = tuple(map(Affine.from_state, state["layers"]))
        log_priors = state["log_priors"].astype(np.float32)
        joined = all(len(a.shift) == len(b.matrix) for a, b in pairwise(layers))
        if not (layers and joined and layers[-1].shift.shape == log_priors.shape):
            raise ValueError("its network is inconsistent")
        return cls(layers, log_priors)
