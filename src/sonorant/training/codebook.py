"""Train discrete HMMs over vector codebooks."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from math import ceil
from typing import ClassVar

import numpy as np

from sonorant.acoustic.codebook import Codebooks, DiscreteEstimator, DiscreteModel, streams_of
from sonorant.choices import check_range
from sonorant.dsp.codebook import train_codebook
from sonorant.errors import SonorantError, UsageError
from sonorant.training.estimation import EstimatedMethod
from sonorant.training.recipe import Plan
from sonorant.training.trainer import Trainer
from sonorant.types import Floats

MOST_CODEWORDS = 4096
_USUAL_CODEWORDS = 128
_MOST_PROBABILITIES = 50_000_000
# Frames for each codeword: the fewest, those that the usual size leaves, and those that place it.
_FEWEST_FRAMES, _ENOUGH_FRAMES, _SAMPLED_FRAMES = 10, 40, 200


@dataclass(frozen=True)
class DiscreteMethod(EstimatedMethod):
    width: int = 4  # features in a stream

    def check(self) -> None:
        super().check()
        check_range("width", self.width, 1, 1000)

    def discrete(
        self, trainer: Trainer, size: int, quantise: Callable[[Floats], Floats]
    ) -> DiscreteModel:
        """`quantise` makes a stream's `size` codewords from a sample of its vectors."""
        gaussians = trainer.model.scorer
        spreads = np.sqrt(gaussians.variances.mean(axis=0))
        if trainer.frame_count < _FEWEST_FRAMES * size:
            raise SonorantError(
                f"{trainer.frame_count} frames are too few to train {size} codewords",
                f"Add recordings, or ask for at most {trainer.frame_count // _FEWEST_FRAMES}.",
            )
        if size * ceil(len(spreads) / self.width) * gaussians.state_count > _MOST_PROBABILITIES:
            raise UsageError(
                f"the model would hold over {_MOST_PROBABILITIES:,} probabilities",
                "Ask for fewer codewords or wider streams.",
            )
        stride = ceil(trainer.frame_count / (_SAMPLED_FRAMES * size))
        sample = np.concatenate([*trainer.shards.map(lambda s: s.features[::stride] / spreads)])
        streams = streams_of(sample, min(self.width, len(spreads)))
        codebooks = Codebooks(spreads, np.stack(list(map(quantise, streams))))
        model, scaling = self.estimate(
            trainer, DiscreteEstimator(codebooks), lambda shard: codebooks(shard.features), 1
        )
        return replace(model, scaling=scaling)


@dataclass(frozen=True)
class Codebook(DiscreteMethod):
    title: ClassVar[str] = "Training codebooks"

    size: int | None = None  # codewords in a stream; by default as the speech allows

    def check(self) -> None:
        super().check()
        check_range("size", self.size, 2, MOST_CODEWORDS)

    def fit(self, trainer: Trainer, plan: Plan) -> DiscreteModel:
        size = self.size or affordable(trainer, _USUAL_CODEWORDS)
        return self.discrete(trainer, size, lambda vectors: train_codebook(vectors, size))


def affordable(trainer: Trainer, codewords: int) -> int:
    """So many, or fewer where there is little speech."""
    return max(4, min(codewords, trainer.frame_count // _ENOUGH_FRAMES))
