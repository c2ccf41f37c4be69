"""What is measured in close microphones, frame by frame, in one pass over the sound."""

from itertools import combinations
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from sonorant.dsp.clocks import RATE
from sonorant.dsp.correlation import at_lags, peak, phase_transform
from sonorant.features.filter_bank import FilterBank
from sonorant.meetings.channels import Channels
from sonorant.parallel import parallel_map
from sonorant.types import Floats, Progress, no_progress

STEP = 0.02
DECIBELS = np.float32(10 / np.log(10))

_BANK = FilterBank(step=STEP, window=0.032, dither=0.0)
_HOP = round(STEP * RATE)
_WIDTH, _STRIDE = 1024, 2  # of the correlation's windows, and the frames between them
_BINS = _WIDTH // 4 + 1  # up to 4 kHz, so that lags count at half the rate
_REACH = 96  # 12 ms
_BLOCK, _MARGIN = 500, 2  # frames
_TINY = np.float32(1e-24)


class Measurements(NamedTuple):
    """All are (channels, frames, values). Pairs hold the least and the most over other channels."""

    energies: Floats  # natural logarithms: in all, then in mel bands
    correlations: Floats  # three pairs: over the own energy, the other's, and their geometric mean
    delays: Floats  # a pair of GCC-PHAT delays in milliseconds, and a pair of their clarities


def measure_channels(
    channels: Channels, *, jobs: int | None = None, progress: Progress = no_progress
) -> Measurements:
    count = max(round(channels.duration / STEP), 1)

    def block(first: int) -> Measurements:
        samples = channels.read((first - _MARGIN) * STEP, (first + _BLOCK + _MARGIN) * STEP)
        kept = slice(_MARGIN, _MARGIN + min(_BLOCK, count - first))
        return Measurements(*(values[:, kept] for values in measure(samples)))

    sizes = 1 + _BANK.filters, 6, 4
    whole = Measurements(*(np.empty((len(channels), count, size), np.float32) for size in sizes))
    firsts = range(0, count, _BLOCK)
    for first, parts in zip(firsts, parallel_map(block, firsts, jobs), strict=True):
        for values, part in zip(whole, parts, strict=True):
            values[:, first : first + _BLOCK] = part
        progress("Finding speech", min(first + _BLOCK, count), count)
    return whole


def measure(samples: Floats) -> Measurements:
    """Of (channels, samples). A lone channel is compared with silence."""
    from scipy.fft import rfft

    samples = np.pad(samples, ((0, 0), (0, _HOP)))
    energies = np.log(np.array([_BANK.energies(channel) for channel in samples]))
    padded = np.pad(
        np.diff(samples), ((0, len(samples) == 1), ((_WIDTH - _STRIDE * _HOP) // 2, _WIDTH))
    )
    windows = sliding_window_view(padded, _WIDTH, axis=1)[:, :: _STRIDE * _HOP]
    spectra = rfft(windows * np.hanning(_WIDTH).astype(np.float32))[..., :_BINS]
    powers = np.square(np.abs(spectra)).sum(axis=2) / (_BINS - 1) + _TINY
    whitened = phase_transform(spectra)

    least = np.full((*powers.shape, 5), np.inf, np.float32)
    most = -least
    for a, b in combinations(range(len(padded)), 2):
        shared = np.abs(at_lags(spectra[a] * spectra[b].conj(), _REACH)).max(axis=1)
        spherical = shared / np.sqrt(powers[a]) / np.sqrt(powers[b])
        by_a, by_b = (np.log((shared / powers[n]).clip(1e-3, 1e3)) for n in (a, b))
        lag, clarity = peak(np.abs(at_lags(whitened[a] * whitened[b].conj(), _REACH)))
        delay = lag * (clarity > 0) * (2000 / RATE)
        for n, own in (a, (by_a, by_b, spherical, delay)), (b, (by_b, by_a, spherical, -delay)):
            values = np.stack([*own, clarity], axis=1)
            np.minimum(least[n], values, out=least[n])
            np.maximum(most[n], values, out=most[n])
    pairs = np.stack([least, most], axis=3).reshape(*powers.shape, -1).repeat(_STRIDE, axis=1)
    pairs = pairs[: len(samples), : energies.shape[1]]
    return Measurements(energies, pairs[..., :6], pairs[..., 6:])
