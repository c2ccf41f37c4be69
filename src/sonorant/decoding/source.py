"""What every kind of audio source gives, and the checks that they share."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from sonorant.types import Array, Floats

BLOCK_SAMPLES = 2**19  # for each channel
_WILDEST_SAMPLE = 2.0**32  # some float files keep the scale of integers

# Called with a description of damage that reading goes on past.
Report = Callable[[str], None]


@dataclass(frozen=True, slots=True)
class AudioInfo:
    rate: int
    channels: int
    duration: float | None  # from the header, so it may be approximate


class Block(NamedTuple):
    rate: int
    samples: Floats  # (channels, n), full scale 1


class Source(NamedTuple):
    info: AudioInfo
    blocks: Iterator[Block]
    skipped: int | None = 0  # samples before the blocks; None if a seek lost its place


def full_scale(samples: Array, report: Report) -> Floats:
    """Integers or floats of any width as finite float32."""
    if samples.dtype.kind == "f":
        sound = np.abs(samples) <= np.float64(_WILDEST_SAMPLE)
        if not sound.all():
            report("some samples are not numbers, and are read as silence")
            samples = np.where(sound, samples, 0)
        return samples.astype(np.float32, order="C")
    scaled: Floats = np.multiply(
        samples, 2.0 ** (1 - 8 * samples.itemsize), dtype=np.float32, order="C"
    )
    if samples.dtype.kind == "u":
        scaled -= 1
    return scaled


def cut_short(found: float, promised: float) -> str:
    return f"the file is cut short or damaged: it holds {found:.2f} s of {promised:.2f} s"
