"""Noises to add to speech at a chosen signal-to-noise ratio, for training and for testing."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

import numpy as np

from sonorant.audio import Audio
from sonorant.dsp.smoothing import around
from sonorant.errors import SonorantError
from sonorant.types import Floats, StrPath

WHITE = "white"
MOST_SECONDS = 600.0  # of a file are used

_TRAINING_SHARE = 0.6
_LEAST_SECONDS = 0.5
_WHITE_SECONDS, _SYNTHETIC_SECONDS, _BABBLE_SECONDS = 60, 20, 20
_COLOUR_HERTZ = (0, 100, 250, 500, 1000, 1500, 2200, 3200, 4500, 6000, 8000)
_STEP, _HANGOVER_STEPS = 0.01, 20
_MARGIN = 10 ** (-15.9 / 10)


@dataclass(frozen=True, eq=False)
class Noise:
    name: str
    samples: Floats
    rate: int

    @classmethod
    def named(cls, source: StrPath, rate: int, seconds: float = MOST_SECONDS) -> "Noise":
        """`white`, or the start of an audio file."""
        if str(source) == WHITE:
            samples = np.random.default_rng(0).standard_normal(_WHITE_SECONDS * rate, "f4")
            return cls(WHITE, samples, rate)
        samples = next(Audio(source).excerpts([(0, seconds)], rate))
        sounding = np.flatnonzero(samples)
        samples = samples[sounding[0] : sounding[-1] + 1] if len(sounding) else samples[:0]
        if len(samples) < _LEAST_SECONDS * rate or not np.ptp(samples):
            cause = f"holds less than {_LEAST_SECONDS} s of noise"
            raise SonorantError(cause, "Give a longer recording, or `white`.", path=source)
        return cls(Path(source).stem, samples - samples.mean(), rate)

    @classmethod
    def synthetic(cls, number: int, rate: int) -> "Noise":
        """Gaussian noise with a random colour, whose level drifts by up to a few decibels."""
        rng, count = np.random.default_rng([1, number]), _SYNTHETIC_SECONDS * rate
        slopes = rng.normal(rng.uniform(-4, 0.5), 3.5, len(_COLOUR_HERTZ))
        colour = np.interp(np.fft.rfftfreq(count, 1 / rate), _COLOUR_HERTZ, slopes.cumsum())
        samples = np.fft.irfft(np.fft.rfft(rng.standard_normal(count)) * 10 ** (colour / 20), count)
        levels = rng.normal(0, rng.uniform(0, 3), 5 * count // rate)
        drift = np.interp(np.linspace(0, len(levels), count), np.arange(len(levels)), levels)
        return cls(f"synthetic-{number}", (samples * 10 ** (drift / 20)).astype(np.float32), rate)

    @classmethod
    def babble(cls, voices: Sequence[Floats], rate: int) -> "Noise":
        """These stretches of speech all at once, and equally loud."""
        rng, total = np.random.default_rng(0), np.zeros(_BABBLE_SECONDS * rate, np.float32)
        for voice in voices:
            if power := active_power(voice, rate):
                looped = np.resize(np.roll(voice, rng.integers(len(voice))), len(total))
                total += looped / np.float32(np.sqrt(power))
        return cls("babble", total, rate)

    def part(self, use: Literal["train", "test"]) -> "Noise":
        """The first three fifths are for training, and the rest is for testing."""
        cut = round(_TRAINING_SHARE * len(self.samples))
        return replace(self, samples=self.samples[:cut] if use == "train" else self.samples[cut:])

    def added(self, samples: Floats, snr: float, seed: int) -> Floats:
        """The samples, plus a stretch of the noise `snr` decibels below their `active_power`.

        The seed chooses the stretch, which goes round if the noise is too short.
        """
        start = int(np.random.default_rng(seed).integers(len(self.samples)))
        stretch = self.samples[(start + np.arange(len(samples))) % len(self.samples)]
        if not stretch.any():
            return samples
        wanted = active_power(samples, self.rate) * 10 ** (-snr / 10)
        gain = np.sqrt(wanted / np.square(stretch, dtype=np.float64).mean())
        noisy: Floats = samples + np.float32(gain) * stretch
        return noisy


def active_power(samples: Floats, rate: int) -> float:
    """The mean power while someone speaks, so that pauses do not lower it.

    After ITU-T P.56: speech is active for 0.2 s after each frame within 15.9 dB of that power.
    """
    if not len(samples):
        return 0.0
    starts = np.arange(0, len(samples), round(_STEP * rate))
    lengths = np.diff(starts, append=len(samples))
    energies = np.add.reduceat(np.square(samples - samples.mean(), dtype=np.float64), starts)
    held = around(energies / lengths, _HANGOVER_STEPS, 0, "constant").max(axis=1)
    power = energies.sum() / len(samples)
    while (higher := energies.sum() / lengths[held >= _MARGIN * power].sum()) > power:
        power = higher
    return float(power)
