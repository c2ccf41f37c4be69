"""Several microphones into one signal."""

import numpy as np

from sonorant.dsp.correlation import at_lags, peak, phase_transform
from sonorant.dsp.stft import Spectra, istft, stft
from sonorant.search.best_states import best_states
from sonorant.types import Array, Floats

_SIZE, _HOP = 4096, 1024  # samples: long beside the delays, which are undone as turns of phase
_REACH = 400  # samples: 8 m
_CANDIDATES = 24  # lags that a channel's delay is tracked among
_JUMP = 0.25  # the cost of a new delay, in heights of GCC-PHAT peaks
_LOADING = 1e-5


def delay_and_sum(samples: Floats) -> Floats:
    """(channels, samples) lined up with the first, weighted by how well they agree with it."""
    spectra = stft(samples, _SIZE, _HOP)
    turns = np.linspace(0, np.pi, spectra.shape[2], dtype=np.float32)
    total, weights = np.zeros_like(spectra[0]), []
    for other in spectra[1:]:
        delays, heights = track_delays(at_lags(phase_transform(other * spectra[0].conj()), _REACH))
        weights.append(max(float(heights.mean()), 1e-6))
        total += weights[-1] * other * np.exp(1j * delays[:, None] * turns)
    weights.append(max(weights, default=1.0))
    return istft((total + weights[-1] * spectra[0]) / sum(weights), _HOP, samples.shape[1])


def track_delays(curves: Floats) -> tuple[Floats, Floats]:
    """The steadiest path through (frames, lags) correlations: its delays, and its heights."""
    lags = np.argsort((np.maximum(curves, 0) ** 4).sum(axis=0)[1:-1])[-_CANDIDATES:] + 1
    path = lags[best_states(curves[:, lags], -_JUMP * (lags != lags[:, None]))]
    delays, heights = np.zeros((2, len(curves)), np.float32)
    for lag in np.unique(path):
        shift, heights[path == lag] = peak(curves[path == lag, lag - 1 : lag + 2].mean(axis=0))
        delays[path == lag] = lag - curves.shape[1] // 2 + shift
    return delays, heights


def mvdr(spectra: Spectra, wanted: Array, unwanted: Array) -> Spectra:
    """The (bins, frames) of one source in (bins, channels, frames), with least of the others.

    `wanted` and `unwanted` are covariances for each bin. The filter is that of Souden et al.
    (2010), for the channel where it gives the best ratio of the two.
    """
    channels = spectra.shape[1]
    loading = _LOADING * np.einsum("bii->b", wanted + unwanted).real / channels + 1e-20
    unwanted = unwanted + loading[:, None, None] * np.eye(channels)
    filters = np.linalg.solve(unwanted, wanted)
    filters /= np.einsum("bii->b", filters).real[:, None, None] + 1e-10
    kept, left = (
        (filters.conj() * (x @ filters)).real.sum(axis=(0, 1)) for x in (wanted, unwanted)
    )
    best = filters[..., np.argmax(kept / (left + 1e-30))].conj().astype(np.complex64)
    source: Spectra = (best[:, None] @ spectra)[:, 0]
    return source
