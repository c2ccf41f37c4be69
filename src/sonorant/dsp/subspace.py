"""The singular spectrum of noisy speech, and the filter that weighting it amounts to.

Each frame is prewhitened and split into bands. A band's Hankel matrix has a Toeplitz Gram matrix,
whose eigenvalues are the squared singular values; those of noise alone lie near 1. To weight them
and average the antidiagonals is to filter with the weighted sum of the singular vectors' power
spectra (Hansen and Jensen 1998), so neither matrix is ever built and dewhitening cancels out.
A Toeplitz matrix has even and odd eigenvectors, which halves the order of each problem.
"""

from collections.abc import Callable
from functools import cache, cached_property
from itertools import pairwise

import numpy as np

from sonorant.dsp.noise_tracking import track_noise
from sonorant.dsp.smoothing import smoothed
from sonorant.types import Floats

FRAME_SECONDS = 0.032
ORDER = 8  # singular values in each band
EDGES = (0, 375, 750, 1250, 1875, 2750, 4000, 5500, 8000, 11_000, 15_000, 20_000, 32_000)  # hertz

_HALF = ORDER // 2
_NEIGHBOURS = 0.4  # what the next frame counts for in a frame's matrices
_MOST_RATIO = 1e6  # single precision resolves no wider a range of eigenvalues


class SingularSpectrum:
    """Values and weights have the shape (frames, bands, ORDER)."""

    def __init__(self, powers: Floats, rate: int) -> None:
        """`powers` are the (frames, bins) of a short-time Fourier transform."""
        bins = powers.shape[1]
        starts = [round(hertz * 2 * (bins - 1) / rate) for hertz in EDGES]
        starts = [start for start in starts if start + ORDER <= bins]
        self.bands = [slice(*edges) for edges in pairwise([*starts, bins])]
        self.powers, self.noise = powers, track_noise(powers)
        self._own = self._grams(powers)
        grams = smoothed(self._own.reshape(len(powers), -1), _NEIGHBOURS).reshape(self._own.shape)
        values, self._vectors = np.linalg.eigh(grams)
        self.values: Floats = np.maximum(values, 1e-6).reshape(len(powers), -1, ORDER)  # squared

    @cached_property
    def own_values(self) -> Floats:
        """The energy along each singular vector of the frame alone, without its neighbours."""
        return self._along(self._own)

    def values_of(self, powers: Floats) -> Floats:
        """The same for another signal, such as the clean speech."""
        return self._along(self._grams(powers))

    def band_means(self, powers: Floats) -> Floats:
        return np.stack([powers[:, band].mean(axis=1) for band in self.bands], axis=1)

    def gains(self, weights: Floats) -> Floats:
        """The filter's response in each of (frames, bins)."""
        vectors, gains = self._vectors, np.empty_like(self.powers)
        weighted = vectors * weights.reshape(*vectors.shape[:3], 1, _HALF)
        kept = (weighted @ vectors.swapaxes(-1, -2)).reshape(*weights.shape[:2], -1)
        for number, band in enumerate(self.bands):
            width = band.stop - band.start
            gains[:, band] = kept[:, number] @ _products(width).T * (width / ORDER)
        return gains

    def _grams(self, powers: Floats) -> Floats:
        white = np.minimum(powers, _MOST_RATIO * self.noise) / self.noise
        grams = [white[:, band] @ _products(band.stop - band.start) for band in self.bands]
        return np.stack(grams, axis=1).reshape(len(powers), -1, 2, _HALF, _HALF)

    def _along(self, grams: Floats) -> Floats:
        energies = (grams @ self._vectors * self._vectors).sum(axis=-2)
        along: Floats = np.maximum(energies, 1e-6).reshape(self.values.shape)
        return along


@cache
def _products(width: int) -> Floats:
    """From a band's power spectrum to the even and the odd half of its Gram matrix."""
    angles = np.outer((np.arange(width) + 0.5) * np.pi / width, np.arange(_HALF) + 0.5)
    basis = np.sqrt(2 / width) * np.stack([np.cos(angles), np.sin(angles)])
    products: Floats = np.einsum("hfi,hfj->fhij", basis, basis).astype(np.float32)
    return products.reshape(width, -1)


Weighting = Callable[[SingularSpectrum], Floats]

_RANK_THRESHOLD = 2.0  # few values of noise alone exceed it
_CONSTRAINT = 3.0  # the Lagrange multiplier: more leaves less noise, and distorts more
_FLOOR = np.float32(0.07)  # a little steady noise hides the chirps that the rest leaves


def least_squares(spectrum: SingularSpectrum) -> Floats:
    """Keeps the signal subspace as it is, and drops the rest."""
    return np.maximum(spectrum.values > _RANK_THRESHOLD, _FLOOR)


def minimum_variance(spectrum: SingularSpectrum) -> Floats:
    """The linear estimate with the least squared error (De Moor 1993)."""
    return np.maximum(1 - 1 / spectrum.values, _FLOOR)


def time_domain_constrained(spectrum: SingularSpectrum) -> Floats:
    """The least distortion for a bounded residue of noise (Ephraim and Van Trees 1995)."""
    speech = np.maximum(spectrum.values - 1, 0)
    return np.maximum(speech / (speech + _CONSTRAINT), _FLOOR)
