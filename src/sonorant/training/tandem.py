"""Train another acoustic model, and then Gaussians on its outputs."""

from dataclasses import dataclass
from math import ceil
from typing import ClassVar, Literal

import numpy as np

from sonorant.acoustic.acoustic_model import AcousticModel, Observed
from sonorant.acoustic.affine import Affine
from sonorant.acoustic.gmm import Gmm
from sonorant.acoustic.pca import pca
from sonorant.acoustic.tandem import TandemModel, outputs, tandem_features
from sonorant.choices import check_range, choose
from sonorant.training.estimation import fit_scaling
from sonorant.training.method import AcousticMethod
from sonorant.training.methods import ACOUSTIC
from sonorant.training.recipe import Plan
from sonorant.training.shard import Shard
from sonorant.training.trainer import Trainer
from sonorant.types import Floats

_PCA_FRAMES = 10_000
_NO_SAMPLES = np.zeros(0, np.float32)


@dataclass(frozen=True)
class Tandem(AcousticMethod):
    title: ClassVar[str] = "Training tandem features and their Gaussians"
    may_borrow: ClassVar[bool] = False  # most of the bundled model's states would get no frames
    passes: ClassVar[int] = 90

    source: Literal["tdnn", "mlp", "kohonen"] = "tdnn"
    components: int = 24  # of the source's outputs

    def check(self) -> None:
        check_range("components", self.components, 1, 100)
        self._source().check()

    def fit(self, trainer: Trainer, plan: Plan) -> TandemModel:
        source = self._source().fit(trainer, plan)
        reduction = _reduction(trainer, source, self.components)

        def observe(shard: Shard) -> None:
            pieces = [tandem_features(source, reduction, piece) for piece in _pieces(shard)]
            shard.observed = np.concatenate(pieces)

        trainer.shards.change(observe)
        gaussians, rotation = _gaussians(trainer)
        scaling = fit_scaling(
            trainer, gaussians, lambda s, rows: s.observed[rows], 1.0, discount=1.0
        )
        return TandemModel(source, reduction, rotation, gaussians, scaling)

    def _source(self) -> AcousticMethod:
        source: AcousticMethod = choose("source", self.source, ACOUSTIC, gaussians=0.0)
        return source


def _pieces(shard: Shard) -> list[Observed]:
    pairs = zip(shard.examples, shard.pieces(shard.features), strict=True)
    return [Observed(_NO_SAMPLES, example.frames, features) for example, features in pairs]


def _reduction(trainer: Trainer, source: AcousticModel, components: int) -> Affine:
    """To principal components, each of unit variance, found from a sample of the utterances."""
    stride = ceil(trainer.frame_count / (4 * _PCA_FRAMES))

    def some(shard: Shard) -> list[Floats]:
        chosen = _pieces(shard)[-shard.first % stride :: stride]
        return [outputs(source, source.observe(piece)[::4].copy()) for piece in chosen]

    sample = np.concatenate(trainer.shards.total(some))
    found = pca(sample, components)
    spreads = found(sample).std(axis=0)
    kept = spreads > 1e-3 * spreads[0]  # the outputs may span fewer dimensions
    return Affine(found.matrix[:, kept] / spreads[kept], found.shift[kept] / spreads[kept])


def _gaussians(trainer: Trainer) -> tuple[Gmm, Floats]:
    """As many as the trainer's own, on its alignments. What the shards observe is rotated."""
    model = trainer.model
    trainer.align()  # which counts each state's frames, by which the mixtures grow
    trainer.shards.change(_swap)
    trainer.initialise_scorer()
    rotation = trainer.mllt_rotation()
    trainer.shards.change(lambda shard: setattr(shard, "features", shard.features @ rotation))
    trainer.initialise_scorer()
    trainer.grow(len(model.scorer.weights))
    trainer.grow_noise_state(int(np.diff(model.scorer.offsets)[model.hmms.noise_state]))
    gaussians, trainer.model = trainer.model.scorer.rounded(), model
    trainer.shards.change(_swap)
    return gaussians, rotation


def _swap(shard: Shard) -> None:
    shard.features, shard.observed = shard.observed, shard.features
