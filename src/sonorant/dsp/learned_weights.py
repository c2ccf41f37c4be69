"""Weights for singular values, as a function learned from matched clean and noisy speech.

A small network sees a frame's singular spectrum and the bands' levels around it.
"""

from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np

from sonorant.archive import DAMAGE, read_archive, write_archive
from sonorant.dsp.noise_tracking import TINY
from sonorant.dsp.smoothing import smoothed
from sonorant.dsp.subspace import ORDER, SingularSpectrum, time_domain_constrained
from sonorant.errors import UsageError
from sonorant.types import Floats, StrPath

BUNDLED = Path(__file__).with_name("subspace.weights")
BANDS = 8  # up to 8 kHz
OUTPUTS = BANDS * ORDER

_FORMAT = "sonorant subspace weights 1"
_OFFSETS = (-6, -3, -2, -1, 0, 1, 2, 3, 6)  # frames
_MEMORIES = (0.85, 0.985)
INPUTS = 2 * OUTPUTS + BANDS * (len(_OFFSETS) + len(_MEMORIES) + 2)


@dataclass(frozen=True, eq=False)
class LearnedWeights:
    layers: tuple[Floats, ...]  # the last row of each is its bias

    def __call__(self, spectrum: SingularSpectrum) -> Floats:
        weights = time_domain_constrained(spectrum)
        learned = np.exp(log_weights(self.layers, clues(spectrum))).reshape(-1, BANDS, ORDER)
        weights[:, :BANDS] = learned[:, : weights.shape[1]]
        return weights

    def save(self, path: StrPath) -> None:
        layers = [layer.astype(np.float16) for layer in self.layers]
        write_archive({"format": _FORMAT, "layers": layers}, path)

    @classmethod
    def load(cls, path: StrPath) -> "LearnedWeights":
        try:
            state = read_archive(path)
            layers = tuple(layer.astype(np.float32) for layer in state["layers"])
            sizes = [INPUTS, *(layer.shape[1] for layer in layers[:-1]), OUTPUTS]
            shapes = [(inputs + 1, outputs) for inputs, outputs in pairwise(sizes)]
            if state["format"] != _FORMAT or shapes != [layer.shape for layer in layers]:
                raise ValueError("its parts do not fit")
            if not all(np.isfinite(layer).all() for layer in layers):
                raise ValueError("not all are numbers")
        except (OSError, *DAMAGE) as error:
            cause = f"holds no weights for enhancement ({error})"
            raise UsageError(cause, "Make them with `enhance --learn`.", path=path) from None
        return cls(layers)


def log_weights(layers: Any, clues: Any, xp: Any = np) -> Any:
    """`xp` is NumPy, or `jax.numpy` when learning differentiates this."""
    hidden = clues
    for layer in layers[:-1]:
        hidden = xp.maximum(hidden @ layer[:-1] + layer[-1], 0)
    # The network only corrects a rule that follows each value, which is the first clue.
    logits = hidden @ layers[-1][:-1] + layers[-1][-1] + 4 * clues[:, :OUTPUTS] - 1
    return -xp.logaddexp(0, -logits)


def clues(spectrum: SingularSpectrum) -> Floats:
    """(frames, INPUTS) values, none of which depends on the recording's gain."""
    ratios = spectrum.own_values.mean(axis=2)
    powers, noise = (spectrum.band_means(p)[:, :BANDS] for p in (spectrum.powers, spectrum.noise))
    level = smoothed(powers.mean(axis=1, keepdims=True), _MEMORIES[-1]) + TINY
    rows = (np.arange(len(ratios))[:, None] + _OFFSETS).clip(0, len(ratios) - 1)
    parts = [spectrum.values, spectrum.own_values, ratios[rows].swapaxes(1, 2)]
    parts += [smoothed(ratios, memory) for memory in _MEMORIES]
    parts += [30 * noise / level, 10 * powers / level]
    return np.hstack([in_bands(np.log(part.clip(1e-2, 1e6)) / 4) for part in parts])


def in_bands(values: Floats) -> Floats:
    """(frames, bands, ...) values as rows, with zeros for the bands that a low rate lacks."""
    known = np.zeros((len(values), BANDS, *values.shape[2:]), np.float32)
    known[:, : values.shape[1]] = values[:, :BANDS]
    return known.reshape(len(values), -1)
