"""The short-time Fourier transform. Frame t is centred on sample (t + 1/2) * hop."""

from functools import cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from sonorant.types import Floats

Spectra = NDArray[np.complex64]


@cache
def hann(size: int) -> Floats:
    return np.square(np.sin(np.pi * (np.arange(size) + 0.5) / size)).astype(np.float32)


def windows(samples: Floats, size: int, hop: int) -> Floats:
    """A (..., frames, size) view, with a frame for each hop begun and zeros past both ends."""
    count, lead = -(-samples.shape[-1] // hop), (size - hop) // 2
    padded = np.zeros((*samples.shape[:-1], count * hop + size), np.float32)
    padded[..., lead : lead + samples.shape[-1]] = samples
    return sliding_window_view(padded, size, axis=-1)[..., : count * hop : hop, :]


def stft(samples: Floats, size: int, hop: int) -> Spectra:
    """(..., frames, size // 2 + 1) spectra under a Hann window."""
    return np.fft.rfft(windows(samples, size, hop) * hann(size), norm="ortho")  # type: ignore[return-value]


def istft(spectra: Spectra, hop: int, length: int) -> Floats:
    """The samples whose `stft` is nearest to `spectra`. The hop divides half the window."""
    count, size = spectra.shape[-2], 2 * spectra.shape[-1] - 2
    frames = np.fft.irfft(spectra, norm="ortho") * hann(size)
    total = np.zeros((*spectra.shape[:-2], count + size // hop, hop), np.float32)
    weight = np.zeros(total.shape[-2:], np.float32)
    for part in range(size // hop):
        within = slice(part * hop, (part + 1) * hop)
        total[..., part : part + count, :] += frames[..., within]
        weight[part : part + count] += hann(size)[within] ** 2
    lead = (size - hop) // 2
    total /= np.maximum(weight, 1e-6)
    return total.reshape(*total.shape[:-2], -1)[..., lead : lead + length]


def power(spectra: Spectra) -> Floats:
    squares: Floats = np.square(spectra.real) + np.square(spectra.imag)
    return squares
