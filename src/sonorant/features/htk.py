"""Front ends on HTK's features: computed from sound, or read from feature files."""

from dataclasses import dataclass, fields
from pathlib import Path
from typing import ClassVar

import numpy as np

from sonorant.decoding.htk import TICKS, Header, Kind
from sonorant.errors import UsageError
from sonorant.features.front_end import FrontEnd
from sonorant.features.hcopy import FULL_SCALE, HCopy
from sonorant.features.htk_config import read_config
from sonorant.types import Array, Floats, State

_CEPSTRA = "MFCC", "PLP", "LPCEPSTRA"
_USUAL_CHANNELS = 24
_FAINTEST = 1e-3  # of a band, where its logarithm is taken


@dataclass(frozen=True)
class HtkFrontEnd(HCopy):
    """A frame is a level, and then the other static values, or HTK's whole vector."""

    name: ClassVar[str] = "htk"

    config: Path | None = None  # gives the settings that are still at their defaults
    whole: bool = False  # for HTK's own models
    audio: bool = True  # False if only the kind and size of its feature files are known

    def __post_init__(self) -> None:
        given = read_config(self.config) if self.config else {}
        for field in fields(HCopy):
            if field.name in given and getattr(self, field.name) == field.default:
                object.__setattr__(self, field.name, given[field.name])
        object.__setattr__(self, "config", None)
        super().__post_init__()
        if self.audio:
            self.check()

    @property
    def step(self) -> float:
        return self.hop / self.rate if self.audio else self.targetrate / TICKS

    @property
    def frame_size(self) -> int:
        if self.whole:
            return 1 + self.kind.size(self.coefficients)
        has_own_level = self.kind.energies or self.kind.base in _CEPSTRA
        return self.coefficients + bool(has_own_level)

    def __call__(self, samples: Floats) -> Floats:
        check_hears(self)
        # Each window is centred on its frame, where HTK's starts with it.
        count, lead = (
            max(1, (len(samples) + self.hop // 2) // self.hop),
            (self.width - self.hop) // 2,
        )
        padded = np.pad(
            samples if len(samples) else np.zeros(1, "f4"), (lead, self.width), "reflect"
        )
        statics = self.statics(_without_zeros(padded[: (count - 1) * self.hop + self.width]))
        return self.frames(self.completed(statics))

    def frames(self, vectors: Floats) -> Floats:
        """From vectors of its own kind."""
        kind, count = self.kind, self.coefficients
        levels = log_energies(vectors, kind)
        if self.whole:
            rest = vectors
        elif kind.base in ("FBANK", "MELSPEC"):  # only the level may depend on the gain
            bands = _log_bands(vectors[:, :count], kind)
            rest = (bands - bands.mean(axis=1, keepdims=True))[:, : self.frame_size - 1]
        else:
            rest = vectors[:, count + 1 - self.frame_size : count]
        return np.column_stack([levels, rest]).astype(np.float32)

    def state(self) -> State:
        return {f.name: getattr(self, f.name) for f in fields(self) if f.name != "config"}

    def mismatch(self, header: Header) -> str | None:
        """Why its vectors cannot be made from those of such a file, or None."""
        ours, theirs = self.kind, header.kind
        if (
            ours.base != theirs.base
            or theirs.coefficients(header.size) != self.coefficients
            or not set(ours.energies) <= set(theirs.energies)
            or ("Z" in theirs and "Z" not in ours)
            or ("N" in theirs and ours != theirs)
            or header.period != round(self.targetrate)
        ):
            wanted = Header(0, round(self.targetrate), ours.size(self.coefficients), ours)
            return f"holds {header.describe()}, not {wanted.describe()}"
        return None


@dataclass(frozen=True)
class HtkFiles:
    """An `HtkFrontEnd` at work on feature files. Its samples are rows of a `FeatureFile`, and its
    rate is theirs, so times and pieces are counted as for sound. It is stored as that front end."""

    name: ClassVar[str] = HtkFrontEnd.name

    front_end: HtkFrontEnd
    kind: Kind  # of the files

    @property
    def rate(self) -> int:
        return round(1 / self.step)

    @property
    def step(self) -> float:
        return self.front_end.targetrate / TICKS

    @property
    def frame_size(self) -> int:
        return self.front_end.frame_size

    def __call__(self, samples: Floats) -> Floats:
        own = self.front_end
        if not len(samples):
            return np.zeros((1, self.frame_size), np.float32)
        vectors, count = samples[:, 1:], own.coefficients
        if self.kind != own.kind:
            energies = [count + self.kind.energies.index(name) for name in own.kind.energies]
            vectors = own.qualified(vectors[:, [*range(count), *energies]])
        return own.frames(vectors)

    def state(self) -> State:
        return self.front_end.state()


def stored_form(front_end: FrontEnd) -> FrontEnd:
    """As a model keeps it, when it is not at work on feature files."""
    return front_end.front_end if isinstance(front_end, HtkFiles) else front_end


def for_files(kind: Kind, size: int, period: float, *, whole: bool = False) -> HtkFrontEnd:
    """For features whose configuration is unknown."""
    count = kind.coefficients(size)
    return HtkFrontEnd(
        str(kind), period, numceps=count, numchans=max(count, 2), whole=whole, audio=False
    )


def check_hears(front_end: FrontEnd) -> None:
    """That it works on audio, and not only on feature files."""
    if not isinstance(front_end, HtkFrontEnd) or front_end.audio:
        return
    again = (
        "import with --config FILE" if front_end.whole else "train with --features htk:config=FILE"
    )
    raise UsageError(
        f"the model knows its features ({front_end.kind}), but not how to compute them from audio",
        f"Give feature files, or {again}, the configuration of HCopy.",
    )


def log_energies(vectors: Floats, kind: Kind) -> Array:
    """Roughly, and up to a constant. If the kind has none, something else stands in."""
    count = kind.coefficients(vectors.shape[1])
    energies = [] if "N" in kind else kind.energies
    if "E" in energies:
        logs = vectors[:, count + energies.index("E")]
        scaled = logs.max() < 1.01 and logs.min() > -0.2  # by ENORMALISE, with the usual ESCALE
        return 10 * logs if scaled else np.maximum(logs, logs.max() - 30)
    if energies:
        return vectors[:, count] * (3.0 if kind.base == "PLP" else (2 / _USUAL_CHANNELS) ** 0.5)
    if kind.base in ("FBANK", "MELSPEC"):
        means: Array = _log_bands(vectors[:, :count], kind).mean(axis=1)
        return 2 * means
    if kind.base in _CEPSTRA:  # speech has a more peaked spectrum than its pauses, tilt aside
        peaks: Array = np.log(np.square(vectors[:, 1:count]).sum(axis=1) + _FAINTEST)
        return 3 * peaks
    return vectors[:, 0]


def _log_bands(bands: Floats, kind: Kind) -> Array:
    return bands if kind.base == "FBANK" else np.log(np.maximum(bands, _FAINTEST))


def _without_zeros(samples: Floats) -> Floats:
    """Digital silence is unlike anything that a model has heard, so it becomes a faint hiss."""
    zeros = samples == 0
    zeros[1:] &= zeros[:-1]
    zeros[2:] &= zeros[:-2]
    samples[zeros] = np.random.default_rng(0).normal(0, 2 / FULL_SCALE, zeros.sum())
    return samples
