"""Cepstra of an all-pole model of each frame, by the autocorrelation method."""

from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

import numpy as np

from sonorant.dsp.lpc import band_cosines, predictors
from sonorant.features.spectral import Spectral
from sonorant.jit import kernel
from sonorant.types import Doubles, Floats

_MOST_POLES = 40


@dataclass(frozen=True)
class Lpcc(Spectral):
    """The autocorrelation comes from the power spectrum, which masking and RASTA may change."""

    name: ClassVar[str] = "lpcc"

    filters: int = 0  # none: the spectrum's own bins. With mel filters, the model is warped
    order: int = 14
    size: int = 13

    def from_log_energies(self, logs: Floats) -> Floats:
        correlations = np.exp(logs[:, 1:] - logs[:, :1]) @ self._cosines
        frames = all_pole_cepstra(predictors(correlations), self.size)
        frames[:, 0] = logs[:, 0]
        return frames

    @cached_property
    def _cosines(self) -> Doubles:
        count = len(self._bank[0])
        if not self.filters:
            return band_cosines(count, self.order)
        places = (np.arange(count) + 0.5) / count
        cosines: Doubles = np.cos(np.pi * np.outer(places, np.arange(self.order + 1)))
        return cosines

    @property
    def _weights(self) -> Doubles:
        return super()._weights if self.filters else np.eye(self._fft_size // 2 + 1)

    @property
    def _fft_size(self) -> int:
        """With room for the longest lag, which would otherwise wrap round."""
        return 1 << (len(self._taper) + self.order - 1).bit_length()

    def _check_bands(self) -> None:
        self._check("size", 2, _MOST_POLES)
        self._check("order", 2, _MOST_POLES)
        if self.filters:
            self._check("filters", self.order + 1, 128)
            super()._check_bands()


@kernel
def all_pole_cepstra(weights: Doubles, size: int) -> Floats:
    """Of each row of `predictors`. Column 0 is left at zero."""
    frames = np.zeros((len(weights), size), np.float32)
    predictor = np.zeros(max(weights.shape[1], size))
    for t in range(len(frames)):
        cepstrum = frames[t]
        for i in range(weights.shape[1]):
            predictor[i] = weights[t, i]
        for n in range(1, size):
            total = predictor[n]
            for k in range(1, n):
                total += k / n * cepstrum[k] * predictor[n - k]
            cepstrum[n] = total
    return frames
