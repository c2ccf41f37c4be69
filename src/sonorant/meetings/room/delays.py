"""Where the sound comes from, as the GCC-PHAT curves of pairs of microphones.

A seat gives the same peaks whenever someone speaks from it, so the angle between two stretches'
curves says whether their delays agree. No geometry is needed. Only the lags where the meeting has
peaks are kept, so microphones may be centimetres or metres apart.
"""

import numpy as np

from sonorant.dsp.correlation import at_lags, phase_transform
from sonorant.dsp.stft import stft
from sonorant.meetings.room.frames import HOP
from sonorant.meetings.room.microphones import Microphones
from sonorant.types import Floats

GROUP = 8  # frames that share a curve

_REACH = 400  # samples: 8 m
_LAGS = 40  # kept for each pair
_PROBES, _PROBE = 60, 8 * GROUP


class DelayCurves:
    def __init__(self, microphones: Microphones) -> None:
        count = len(microphones)
        pairs = {frozenset((n, (n + d) % count)) for n in range(count) for d in (1, count // 2)}
        self._pairs = np.array(sorted(map(sorted, pairs))).T
        firsts = np.arange(0, microphones.frames, max(microphones.frames // _PROBES, _PROBE))
        peaks = sum(
            (np.maximum(self._curves(microphones.read(first, first + _PROBE)), 0) ** 4).sum(axis=1)
            for first in firsts.tolist()
        )
        self._lags = np.argsort(peaks)[:, None, -_LAGS:]

    def __call__(self, samples: Floats) -> Floats:
        """A row for each GROUP of frames of (channels, samples)."""
        kept = np.take_along_axis(self._curves(samples), self._lags, axis=2)
        return kept.swapaxes(0, 1).reshape(kept.shape[1], -1)

    def _curves(self, samples: Floats) -> Floats:
        padded = np.pad(samples, [(0, 0), (0, -samples.shape[1] % (GROUP * HOP))])
        phases = phase_transform(stft(padded, 4 * HOP, 2 * HOP))
        grouped = phases.reshape(len(phases), -1, GROUP // 2, phases.shape[-1])
        cross = [(grouped[a] * grouped[b].conj()).mean(axis=1) for a, b in self._pairs.T]
        return at_lags(np.array(cross), _REACH)
