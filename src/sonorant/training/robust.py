"""The methods of `train --robust` that change the data, or add a step at run time."""

import logging
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import accumulate
from pathlib import Path
from typing import ClassVar

import numpy as np

from sonorant.dsp.noises import WHITE, Noise
from sonorant.errors import UsageError
from sonorant.features.front_end import FrontEnd
from sonorant.features.normalise import measure_voice, typical_voice
from sonorant.features.spectral import Spectral
from sonorant.model.combination import Combining, band_weights
from sonorant.model.enhancing import Enhancing
from sonorant.model.model import Model
from sonorant.model.noise_model import contrast
from sonorant.training.conditions import Condition, noise_files, parse_snrs, training_noises
from sonorant.training.method import Method, Usual
from sonorant.training.training_set import Example, TrainingSet, Voiced
from sonorant.types import Floats

logger = logging.getLogger(__name__)

_CLEARLY_NOISIER, _CLEAN_ENOUGH = 6.0, 25.0  # decibels
_MOST_COPIES = 10
_CONDITION_SECONDS = 20.0  # of one voice: enough to normalise and adapt on


@dataclass(frozen=True)
class Automatic(Usual):
    """In use, speech is enhanced where it is clearly noisier than the training speech was."""

    def finish(self, model: Model, data: TrainingSet) -> Model:
        contrasts = data.map(lambda _, examples: contrast(e.frames[:, 0] for e in examples))
        scales = [np.sqrt(group.voice.variance[0]) for group in data.groups]
        usual = float(np.median([a * b for a, b in zip(contrasts, scales, strict=True)]))
        below = round(min(usual - _CLEARLY_NOISIER, _CLEAN_ENOUGH), 1)
        return replace(model, compensation=Enhancing(below))


@dataclass(frozen=True)
class Enhancement(Usual):
    """In use, all speech is enhanced."""

    def finish(self, model: Model, data: TrainingSet) -> Model:
        if model.has_templates:
            logger.warning("Templates do not enhance speech. Use `transcribe --enhance`.")
        return replace(model, compensation=Enhancing())


@dataclass(frozen=True)
class Combination(Usual):
    """In use, the Gaussians are combined with each speaker's noise."""

    def check_front_end(self, front_end: FrontEnd) -> None:
        band_weights(front_end)

    def finish(self, model: Model, data: TrainingSet) -> Model:
        warn_unless_gaussians(model)
        return replace(model, compensation=Combining())


@dataclass(frozen=True)
class Masking(Method):
    """In training and in use, what lies far below the speech is covered."""

    needs_samples: ClassVar[bool] = True

    level: float = 20.0  # decibels below the speech

    def check_front_end(self, front_end: FrontEnd) -> None:
        self._masked(front_end)

    def _masked(self, front_end: FrontEnd) -> Spectral:
        if not isinstance(front_end, Spectral):
            raise UsageError(f"the front end {front_end.name} has no bands to mask", "Use another.")
        return replace(front_end, mask=self.level)

    def prepare(self, start: Model, data: TrainingSet) -> tuple[Model, TrainingSet]:
        masked = replace(start, front_end=self._masked(start.front_end))
        return _analysed(masked, data, lambda _, examples: [e.samples() for e in examples])


@dataclass(frozen=True)
class Matched(Method):
    """All the speech is heard in one noise: the bound for methods that must guess the noise."""

    needs_samples: ClassVar[bool] = True

    noise: str = WHITE
    snr: float = 10.0

    def check(self) -> None:
        parse_snrs(str(self.snr))
        if self.noise != WHITE and not Path(self.noise).is_file():
            raise UsageError("is no recording of noise", "Name one, or `white`.", path=self.noise)

    def prepare(self, start: Model, data: TrainingSet) -> tuple[Model, TrainingSet]:
        condition = Condition(Noise.named(self.noise, start.front_end.rate).part("train"), self.snr)
        return _analysed(start, data, lambda number, examples: condition.heard(examples, number))


@dataclass(frozen=True)
class InNoises(Method):
    """A method that trains in each of some noises, at each of some ratios."""

    needs_samples: ClassVar[bool] = True

    noises: Path | None = None
    snrs: str = "20/10/0"

    def check(self) -> None:
        parse_snrs(self.snrs)
        if self.noises:
            noise_files(self.noises)

    def conditions(self, data: TrainingSet, rate: int) -> list[Condition]:
        noises = training_noises(self.noises, data, rate)
        return [Condition(noise, snr) for noise in noises for snr in parse_snrs(self.snrs)]


@dataclass(frozen=True)
class MultiCondition(InNoises):
    """The speech is heard as it is, and again in noises."""

    copies: int = 2

    def check(self) -> None:
        super().check()
        if not 1 <= self.copies <= _MOST_COPIES:
            raise UsageError(f"cannot make {self.copies} copies", f"Give 1 to {_MOST_COPIES}.")

    def prepare(self, start: Model, data: TrainingSet) -> tuple[Model, TrainingSet]:
        conditions = self.conditions(data, start.front_end.rate)
        order = np.random.default_rng(0).permutation(len(conditions)).tolist()
        front_end = start.front_end
        counts = [_part_count(group.lengths, front_end.step) for group in data.groups]
        firsts = list(accumulate(counts, initial=0))

        def copies(copy: int, number: int, examples: list[Example]) -> Iterator[Voiced]:
            # Noise blurs boundaries, so their model learns from the originals alone.
            plain = [replace(example, fine=None, is_copy=True) for example in examples]
            for part in range(counts[number]):
                seed, own = copy * firsts[-1] + firsts[number] + part, plain[part :: counts[number]]
                yield _heard(own, conditions[order[seed % len(order)]].heard(own, seed), front_end)

        noisy = (
            data.remade(partial(copies, n)).normalised(start.voice) for n in range(self.copies)
        )
        return start, data.with_groups(group for own in (data, *noisy) for group in own.groups)


def warn_unless_gaussians(model: Model) -> None:
    if model.acoustic or model.has_templates:
        logger.warning(
            "Only the Gaussians are compensated for noise, and they do not find this model's "
            "words. Use `--robust multi-condition`."
        )


def _part_count(lengths: list[int], step: float) -> int:
    """Few speakers must still meet every condition."""
    return min(max(int(step * sum(lengths) / _CONDITION_SECONDS), 1), len(lengths))


def _analysed(
    start: Model, data: TrainingSet, hear: Callable[[int, list[Example]], list[Floats]]
) -> tuple[Model, TrainingSet]:
    """With new frames, since the samples or the front end have changed."""
    front_end = start.front_end
    data = data.remade(lambda number, own: [_heard(own, hear(number, own), front_end)])
    voice = typical_voice((group.voice for group in data.groups), front_end)
    return replace(start, voice=voice), data.normalised(voice)


def _heard(examples: list[Example], sounds: list[Floats], front_end: FrontEnd) -> Voiced:
    """With these samples, and their frames before normalisation."""
    pairs = zip(examples, sounds, strict=True)
    heard = [replace(e, frames=front_end(own), sound=own.astype(np.float16)) for e, own in pairs]
    return Voiced(heard, measure_voice([example.frames for example in heard]))
