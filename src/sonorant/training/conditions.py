"""The noises and ratios that a model is trained in, and a speaker's examples in one of them."""

import logging
from collections.abc import Sequence
from itertools import accumulate, chain
from math import inf
from pathlib import Path
from typing import NamedTuple
from zlib import crc32

from sonorant.corpus.layouts import find_audio
from sonorant.dsp.noises import MOST_SECONDS, WHITE, Noise
from sonorant.errors import SonorantError, UsageError
from sonorant.training.training_set import Example, TrainingSet
from sonorant.types import Floats

logger = logging.getLogger(__name__)

_LOWEST_SNR, _HIGHEST_SNR = -20, 60
_MOST_NOISES = 1000
_MOST_SECONDS_IN_ALL = 4 * 3600  # 920 MB at 16 kHz
_SYNTHETIC, _BABBLERS = 6, 16


class Condition(NamedTuple):
    noise: Noise
    snr: float

    @property
    def name(self) -> str:
        """With a checksum, since collections give the recordings of all places the same names."""
        return f"{self.noise.name} ({crc32(self.noise.samples.tobytes()):08x}) at {self.snr:g} dB"

    def heard(self, examples: Sequence[Example], seed: int) -> list[Floats]:
        """Their samples in this noise."""
        return [
            self.noise.added(example.samples(), self.snr, seed << 20 | number)
            for number, example in enumerate(examples)
        ]


def parse_snrs(text: str) -> list[float]:
    """Decibels between slashes."""
    try:
        snrs = [float(part) for part in text.split("/")]
    except ValueError:
        snrs = [inf]
    if not all(_LOWEST_SNR <= snr <= _HIGHEST_SNR for snr in snrs):
        remedy = f"Give decibels from {_LOWEST_SNR} to {_HIGHEST_SNR}; several as 20/10/0."
        raise UsageError(f"'{text}' is no signal-to-noise ratio", remedy)
    return list(dict.fromkeys(snrs))


def noise_files(source: Path) -> list[Path]:
    """In a folder, or one file."""
    found = find_audio([source])
    if found.problems:
        problem = found.problems[0]
        raise UsageError(problem.cause, problem.remedy, path=problem.path)
    if not 0 < len(found.recordings) <= _MOST_NOISES:
        cause = f"holds {len(found.recordings)} noise recordings"
        raise UsageError(cause, f"Give 1 to {_MOST_NOISES}.", path=source)
    return [recording.audio.path for recording in found.recordings if recording.audio.path]


def noise_count(source: Path | None) -> int:
    """The most that `training_noises` gives."""
    return 1 + (len(noise_files(source)) if source else _SYNTHETIC + 1)


def training_noises(source: Path | None, data: TrainingSet, rate: int) -> list[Noise]:
    """White noise and the recordings; without any, coloured noises and the corpus's own babble."""
    noises = [Noise.named(WHITE, rate).part("train")]
    if source:
        noises += _recorded_noises(source, rate)
    else:
        noises += [Noise.synthetic(number, rate) for number in range(_SYNTHETIC)]
        noises.append(Noise.babble(_voices(data), rate))
    return noises


def _voices(data: TrainingSet) -> list[Floats]:
    stride = max(len(data.lengths) // _BABBLERS, 1)
    firsts = list(accumulate((len(group.lengths) for group in data.groups), initial=0))
    some = data.map(lambda n, own: [e.samples() for e in own[-firsts[n] % stride :: stride]])
    return list(chain.from_iterable(some))


def _recorded_noises(source: Path, rate: int) -> list[Noise]:
    files, noises = noise_files(source), []
    seconds = min(MOST_SECONDS, _MOST_SECONDS_IN_ALL / len(files))
    for file in files:
        try:
            noises.append(Noise.named(file, rate, seconds).part("train"))
        except SonorantError as error:
            logger.warning("A noise is left out: %s", error)
    if not noises:
        raise UsageError("holds no noise that can be used", "Give other recordings.", path=source)
    return noises
