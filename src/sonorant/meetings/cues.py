"""The features that tell a wearer's own speech from crosstalk, for any number of channels."""

from collections.abc import Callable, Sequence
from functools import cached_property

import numpy as np

from sonorant.dsp.smoothing import around
from sonorant.features.mfcc import cepstra
from sonorant.meetings.measurements import DECIBELS, Measurements
from sonorant.types import Floats

# Levels are natural logarithms of energy.
_DEEPEST = 70 / DECIBELS  # below a channel's top: gates and digital silence go no lower
_WIDEST = 50 / DECIBELS  # between channels
_LOUD = 20 / DECIBELS  # below the top
_NEARLY = 6 / DECIBELS
_SYLLABLE = 11  # frames
_BOTH_SPEAK = 8 / DECIBELS  # by which a pair's crosstalk is weaker, there and back
_FADING = 3 / DECIBELS, 4  # by how much reverberation falls in a frame, and for how many frames
_SOUNDING = 90 / DECIBELS  # below the top, there is no signal at all
_MOST_FRAMES = 20_000  # that statistics are drawn from
_GROUPS = [0, 5, 11, 17]  # the first mel band of each


class Cues:
    """Takes over the measurements, and raises their silence to each channel's noise floor."""

    def __init__(self, measured: Measurements) -> None:
        self._measured, self._energies = measured, measured.energies
        self.channel_count, self.frame_count, _ = self._energies.shape
        self._stride = 1 + self.frame_count // _MOST_FRAMES
        self._tops = np.quantile(self._energies[..., 0], 0.995, axis=1)
        self._floors = np.array([self._floor(n) for n in range(self.channel_count)])
        np.maximum(self._energies, self._floors[:, None] - 1, out=self._energies)
        self._means = self._energies.mean(axis=1, dtype=np.float64).astype(np.float32)

    def frames(self, features: Sequence[str], channel: int, span: slice = slice(None)) -> Floats:
        parts = [FEATURES[name](self, channel, span) for name in features]
        return np.concatenate(parts, axis=1, dtype=np.float32)

    def _floor(self, channel: int) -> Floats:
        energies, top = self._energies[channel, :: self._stride], self._tops[channel]
        sounding = energies[energies[:, 0] > max(top - _SOUNDING, -40)]
        floor = np.quantile(sounding if len(sounding) else energies, 0.05, axis=0)
        if len(sounding) and floor[0] > top - 2 * _LOUD and len(sounding) < 0.6 * len(energies):
            floor -= floor[0] - (top - 2 * _LOUD)  # a gate has left nothing but speech
        raised: Floats = floor + max(top - _DEEPEST - floor[0], 0)
        return raised.astype(np.float32)

    def _others(self, channel: int) -> list[int]:
        return [n for n in range(self.channel_count) if n != channel]

    def _cepstra(self, channel: int, span: slice) -> Floats:
        return cepstra(self._energies[channel, span] - self._means[channel], 13)

    def _differences(self, channel: int, span: slice, *, normalised: bool) -> Floats:
        levels = self._energies[:, span, 0] - normalised * self._floors[:, :1]
        others = levels[self._others(channel)] if self.channel_count > 1 else levels * 0
        if self.channel_count == 1 and not normalised:
            others += self._floors[0, 0]
        differences = levels[channel] - np.array([others.max(axis=0), others.min(axis=0)])
        clipped: Floats = differences.T.clip(-_WIDEST, _WIDEST)
        return clipped

    def _level(self, channel: int, span: slice) -> Floats:
        """Above the noise, in all and in bands, and below the channel's loudest sound."""
        above = self._energies[channel, span] - self._floors[channel]
        below = self._energies[channel, span, :1] - self._tops[channel]
        return np.hstack([above[:, :1], _pooled(above[:, 1:], np.add) / 6, below])

    def _residual(self, channel: int, span: slice) -> Floats:
        """How far each band stands above the crosstalk that the others predict, and above the
        noise: the steady one, and whatever all channels hear at that moment."""
        own = self._energies[channel, span]
        direct, common = np.full_like(own, -np.inf), own - self._floors[channel]
        for other in self._others(channel):
            leak = self._energies[other, span] + self._couplings[channel, other]
            np.maximum(direct, leak, out=direct)
            np.minimum(common, self._energies[other, span] - self._floors[other], out=common)
        lasting, (fall, frames) = direct.copy(), _FADING
        for lag in range(1, frames + 1):
            np.maximum(lasting[lag:], direct[:-lag] - lag * fall, out=lasting[lag:])
        excess = (own - np.maximum(lasting, self._floors[channel])).clip(-2, 8)
        apart = (own - self._floors[channel] - common * (self.channel_count > 1)).clip(0, 8)
        means = [_pooled(values[:, 1:], np.add) / 6 for values in (excess, apart)]
        return np.hstack([excess[:, :1], *means, _pooled(excess[:, 1:], np.maximum)])

    @cached_property
    def _couplings(self) -> Floats:
        """[a, b] is the level in channel a, less that in b, when b's wearer speaks."""
        couplings = np.zeros((self.channel_count, *self._floors.shape), np.float32)
        levels = self._energies[..., 0]
        for b, theirs in enumerate(self._energies):
            # Their own speech is what is loud, and stands out most from the other channels.
            lead = levels[b] - levels[self._others(b)].mean(axis=0)
            lead = around(lead, _SYLLABLE // 2, _SYLLABLE // 2, "constant").mean(1, np.float64)
            loud = levels[b] >= self._tops[b] - _LOUD
            own = np.flatnonzero(loud & (lead >= np.quantile(lead[loud], 0.97) - _NEARLY))
            own = own[:: 1 + 5 * len(own) // _MOST_FRAMES]
            couplings[:, b] = np.median(self._energies[:, own] - theirs[own], axis=1)
        # A silent wearer's loudest sound is crosstalk. Then only the noise tells the gains apart.
        one_way = couplings[..., 0] + couplings[..., 0].T > -_BOTH_SPEAK
        by_noise = self._floors[:, None, 0] - self._floors[:, 0] - _BOTH_SPEAK / 2
        couplings -= (one_way * np.maximum(couplings[..., 0] - by_noise, 0))[..., None]
        return couplings


def _pooled(bands: Floats, how: np.ufunc) -> Floats:
    pooled: Floats = how.reduceat(bands, _GROUPS, axis=1)
    return pooled


FEATURES: dict[str, Callable[[Cues, int, slice], Floats]] = {
    "cepstra": Cues._cepstra,
    "correlation-target": lambda cues, n, span: cues._measured.correlations[n, span, 0:2],
    "correlation-other": lambda cues, n, span: cues._measured.correlations[n, span, 2:4],
    "correlation-spherical": lambda cues, n, span: cues._measured.correlations[n, span, 4:6],
    "energy": lambda cues, n, span: cues._differences(n, span, normalised=False),
    "energy-normalised": lambda cues, n, span: cues._differences(n, span, normalised=True),
    "delay": lambda cues, n, span: cues._measured.delays[n, span],
    "level": Cues._level,
    "residual": Cues._residual,
}
NEED_EQUAL_GAINS = {"energy", "correlation-target", "correlation-other"}
