"""Train Kohonen maps without labels, and then calibrate them on the aligned speech."""

from dataclasses import dataclass
from math import isqrt
from typing import ClassVar

import numpy as np

from sonorant.acoustic.kohonen import KohonenModel
from sonorant.choices import check_range
from sonorant.dsp.kohonen import train_map
from sonorant.lexicon.phones import base_phone
from sonorant.training.codebook import MOST_CODEWORDS, DiscreteMethod, affordable
from sonorant.training.recipe import Plan
from sonorant.training.shard import Shard
from sonorant.training.trainer import Trainer
from sonorant.types import Doubles

_USUAL_SIDE = 12


@dataclass(frozen=True)
class Kohonen(DiscreteMethod):
    title: ClassVar[str] = "Training Kohonen maps"

    width: int = 5
    side: int | None = None  # neurons along a map's edge; by default as the speech allows

    def check(self) -> None:
        super().check()
        check_range("side", self.side, 2, isqrt(MOST_CODEWORDS))

    def fit(self, trainer: Trainer, plan: Plan) -> KohonenModel:
        hmms, side = trainer.model.hmms, self.side or isqrt(affordable(trainer, _USUAL_SIDE**2))
        model = self.discrete(
            trainer, side**2, lambda vectors: train_map(vectors, side, side).reshape(side**2, -1)
        )

        def occupancy(shard: Shard) -> Doubles:
            _, owners, weights = shard.occupancy
            return np.bincount(owners, weights, model.state_count).astype(np.float64)

        priors = trainer.shards.total(occupancy)
        priors[hmms.noise_state] = 0
        labels = np.array([base_phone(hmms.label(unit)) for unit in hmms.origins[:, 0]])
        phones = np.unique(labels[priors > 0])
        joint = np.exp(model.log_ratios) @ (priors[:, None] * (labels[:, None] == phones))
        calibration = (joint / joint.sum(axis=2, keepdims=True)).astype(np.float32)
        return KohonenModel(
            model.codebooks,
            model.log_ratios,
            model.scaling,
            tuple(phones.tolist()),
            calibration.reshape(len(joint), side, side, len(phones)),
        )
