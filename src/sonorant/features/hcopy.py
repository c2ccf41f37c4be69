"""Features as HTK's HCopy computes them (The HTK Book, chapter 5)."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from sonorant.decoding.htk import MOST_VALUES, TICKS, Kind
from sonorant.dsp.lpc import band_cosines, predictors
from sonorant.errors import UsageError
from sonorant.features.context import project
from sonorant.features.lpcc import all_pole_cepstra
from sonorant.features.mel import mel_centres, mel_filters
from sonorant.types import Array, Doubles, Floats

COMPUTED = "MFCC", "PLP", "FBANK", "MELSPEC"
FULL_SCALE = 32768  # HTK works on the integers of 16-bit samples
_BATCH = 512  # frames a transform
_LOG_ZERO = -1e10
_LIMITS = {
    "rate": (4000, 96_000),
    "targetrate": (10_000, 1_000_000),
    "windowsize": (20_000, 2_000_000),
    "preemcoef": (0, 1),
    "numchans": (2, MOST_VALUES),
    "numceps": (1, MOST_VALUES),
    "lpcorder": (2, 100),
    "ceplifter": (0, 1000),
    "cepscale": (1e-3, 1e3),
    "compressfact": (0.01, 1),
    "escale": (0, 100),
    "silfloor": (0, 1000),
    "adddither": (-1000, 1000),
    "deltawindow": (1, 20),
    "accwindow": (1, 20),
    "thirdwindow": (1, 20),
}


@dataclass(frozen=True)
class HCopy:
    """The fields have the names, units and defaults of HTK's configuration variables."""

    targetkind: str = "MFCC_0"
    targetrate: float = 100_000.0
    windowsize: float = 256_000.0
    rate: int = 16000  # in hertz, in place of SOURCERATE
    zmeansource: bool = False
    adddither: float = 0.0
    preemcoef: float = 0.97
    usehamming: bool = True
    doublefft: bool = False
    usepower: bool = False
    numchans: int = 20
    lofreq: float = -1.0
    hifreq: float = -1.0
    lpcorder: int = 12
    compressfact: float = 0.33
    numceps: int = 12
    ceplifter: int = 22
    cepscale: float = 1.0
    rawenergy: bool = True
    enormalise: bool = True
    escale: float = 0.1
    silfloor: float = 50.0
    deltawindow: int = 2
    accwindow: int = 2
    thirdwindow: int = 2
    simplediffs: bool = False

    def __post_init__(self) -> None:
        for name, (low, high) in _LIMITS.items():
            if not low <= (value := getattr(self, name)) <= high:
                raise UsageError(f"{name.upper()} cannot be {value:g}", f"Give {low} to {high}.")
        object.__setattr__(self, "targetkind", str(self.kind))

    @cached_property
    def kind(self) -> Kind:
        kind = Kind.parse(self.targetkind)
        if (
            not kind
            or kind.base in ("WAVEFORM", "DISCRETE")
            or "V" in kind
            or any(later in kind and first not in kind for first, later in ("DA", "AT", "DN"))
            or ("N" in kind and len(kind.energies) != 1)
        ):
            cause = f"{self.targetkind!r} is no kind of continuous features"
            raise UsageError(cause, "Give a TARGETKIND such as MFCC_0_D_A.")
        return kind.without("CK")

    @property
    def coefficients(self) -> int:
        return self.numchans if self.kind.base in ("FBANK", "MELSPEC") else self.numceps

    @property
    def hop(self) -> int:
        """In samples. HTK rounds down."""
        return int(self.targetrate * self.rate / TICKS)

    @property
    def width(self) -> int:
        return int(self.windowsize * self.rate / TICKS)

    def check(self) -> None:
        """That these features can be computed from sound."""
        base, (low, high) = self.kind.base, self._band
        if base not in COMPUTED:
            remedy = f"Use {', '.join(COMPUTED)}, or work on HCopy's feature files."
            raise UsageError(f"{base} is not computed from audio here", remedy)
        if "0" in self.kind and base not in ("MFCC", "PLP"):
            raise UsageError(f"{base} has no C0", "Use _E in place of _0.")
        if not low < high <= self._spectrum_rate / 2:
            cause = f"audio at {self.rate} Hz has no band from {low:g} to {high:g} Hz"
            raise UsageError(cause, "Correct LOFREQ, HIFREQ or SOURCERATE.")
        if self.width < self.hop or self.numchans > self.width:
            remedy = "Raise WINDOWSIZE, or lower TARGETRATE or NUMCHANS."
            raise UsageError("the window is too short", remedy)
        most = {"MFCC": self.numchans, "PLP": min(self.lpcorder, self.numchans)}.get(base)
        if most and (self.numceps > most or (base == "PLP" and self.lpcorder > self.numchans)):
            cause = f"{self.numceps} cepstra cannot come from so few channels or poles"
            raise UsageError(cause, "Lower NUMCEPS, or raise NUMCHANS and LPCORDER.")

    def vectors(self, samples: Floats) -> Floats:
        """One for each whole window of samples at full scale 1. There must be at least one."""
        return self.completed(self.statics(samples))

    def statics(self, samples: Floats) -> Floats:
        """The coefficients, C0 and energy, which depend on their own window alone."""
        windows = np.lib.stride_tricks.sliding_window_view(samples, self.width)[:: self.hop]
        rng, parts = np.random.default_rng(0), []
        for first in range(0, len(windows), _BATCH):
            batch = windows[first : first + _BATCH] * np.float64(FULL_SCALE)
            if self.adddither:
                batch += self.adddither * rng.uniform(-1, 1, batch.shape)
            parts.append(self._analysed(batch).astype(np.float32))
        return np.concatenate(parts)

    def completed(self, statics: Floats) -> Floats:
        """From the statics of a whole recording."""
        if "E" in self.kind and self.enormalise:
            below = np.minimum(
                statics[:, -1].max() - statics[:, -1], self.silfloor * np.log(10) / 10
            )
            statics = np.column_stack([statics[:, :-1], 1 - self.escale * below]).astype(np.float32)
        return self.qualified(statics)

    def qualified(self, statics: Floats) -> Floats:
        """With the slopes, and without the mean or the energy, as the kind says."""
        blocks = [statics]
        for reach in (self.deltawindow, self.accwindow, self.thirdwindow)[: self.kind.blocks - 1]:
            offsets = np.arange(-reach, reach + 1, dtype=np.float32)
            weights = offsets * (np.abs(offsets) == reach if self.simplediffs else 1)
            slope = np.kron(weights[:, None] / (weights @ offsets), np.eye(statics.shape[1]))
            blocks.append(project(np.ascontiguousarray(blocks[-1]), slope.astype(np.float32)))
        vectors = np.hstack(blocks)
        if "Z" in self.kind:
            centred = vectors[:, : statics.shape[1] - ("E" in self.kind)]
            centred -= centred.mean(axis=0, dtype=np.float64)
        return np.delete(vectors, statics.shape[1] - 1, axis=1) if "N" in self.kind else vectors

    def _analysed(self, windows: Doubles) -> Array:
        values: Array
        if self.zmeansource:
            windows -= windows.mean(axis=1, keepdims=True)
        shaped = windows - self.preemcoef * np.hstack([windows[:, :1], windows[:, :-1]])
        if self.usehamming:
            shaped *= np.hamming(self.width)
        spectra = np.abs(np.fft.rfft(shaped, self._fft_size))
        bands = (spectra**2 if self.usepower else spectra) @ self._filters.T
        if self.kind.base == "MELSPEC":
            values = bands
        elif self.kind.base == "FBANK":
            values = np.log(np.maximum(bands, 1))
        else:
            cepstra = (self._plp if self.kind.base == "PLP" else self._mfcc)(np.maximum(bands, 1))
            if lifter := self.ceplifter:
                cepstra *= 1 + lifter / 2 * np.sin(np.pi * np.arange(self.numceps + 1) / lifter)
            values = (
                self.cepscale * np.roll(cepstra, -1, axis=1)[:, : self.numceps + ("0" in self.kind)]
            )
        if "E" not in self.kind:
            return values
        energies = np.square(windows if self.rawenergy else shaped).sum(axis=1)
        logs = np.log(energies, out=np.full(len(energies), _LOG_ZERO), where=energies > 0)
        return np.column_stack([values, logs])

    def _mfcc(self, bands: Doubles) -> Array:
        angles = np.pi * np.outer(np.arange(self.numchans) + 0.5, np.arange(self.numceps + 1))
        cepstra: Array = np.log(bands) @ np.cos(angles / self.numchans) * np.sqrt(2 / self.numchans)
        return cepstra

    def _plp(self, bands: Doubles) -> Array:
        """Perceptual linear prediction (Hermansky 1990), on the mel bands."""
        squares = mel_centres(self.numchans, *self._band) ** 2
        loudness = (squares / (squares + 1.6e5)) ** 2 * (squares + 1.44e6) / (squares + 9.61e6)
        heard = np.pad((bands * loudness) ** self.compressfact, ((0, 0), (1, 1)), "edge")
        correlations = heard @ band_cosines(self.numchans + 2, self.lpcorder) / (self.numchans + 1)
        weights = predictors(correlations)
        cepstra = all_pole_cepstra(weights, self.numceps + 1)
        cepstra[:, 0] = np.log(correlations[:, 0] - (weights * correlations).sum(axis=1))
        return cepstra

    @property
    def _fft_size(self) -> int:
        return 1 << (self.width - 1).bit_length() + self.doublefft

    @property
    def _spectrum_rate(self) -> float:
        """HTK's filter bank cuts the sampling period to whole ticks."""
        return TICKS / (TICKS // self.rate)

    @property
    def _band(self) -> tuple[float, float]:
        return max(self.lofreq, 0), self.hifreq if self.hifreq >= 0 else self._spectrum_rate / 2

    @cached_property
    def _filters(self) -> Doubles:
        (low, high), bins = self._band, self._fft_size / self._spectrum_rate
        filters = mel_filters(self.numchans, self._fft_size, self._spectrum_rate, low, high)
        # It also leaves out the bins nearest to the edges of the band.
        filters[:, : int(low * bins + 1.5)] = filters[:, int(high * bins + 0.5) :] = 0
        return filters
