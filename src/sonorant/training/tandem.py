"""Train another acoustic model, and then Gaussians on its outputs."""

from dataclasses import dataclass
from functools import reduce
from math import ceil
from operator import iadd
from typing import ClassVar, Literal

import numpy as np

from sonorant.acoustic.acoustic_model import AcousticModel, Observed
from sonorant.acoustic.affine import Affine
from sonorant.acoustic.gmm import Gmm
from sonorant.acoustic.pca import pca
from sonorant.acoustic.tandem import TandemModel, outputs, tandem_features
from sonorant.acoustic.transforms import mllt
from sonorant.choices import check_range, choose
from sonorant.training.estimation import fit_scaling
from sonorant.training.hybrid import examples_of
from sonorant.training.method import AcousticMethod
from sonorant.training.methods import ACOUSTIC
from sonorant.training.recipe import Plan
from sonorant.training.shard import Shard
from sonorant.training.trainer import Trainer
from sonorant.types import Floats

_PCA_FRAMES, _MLLT_FRAMES = 10_000, 60_000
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

        def observe(shard: Shard) -> Floats:
            return np.concatenate([tandem_features(source, reduction, p) for p in _pieces(shard)])

        frames = dict(zip(trainer.shards, trainer.map(observe), strict=True))
        gaussians, rotation = _gaussians(trainer, frames)
        scaling = fit_scaling(
            trainer, gaussians, lambda s, rows: frames[s][rows], 1.0, discount=1.0
        )
        return TandemModel(source, reduction, rotation, gaussians, scaling)

    def _source(self) -> AcousticMethod:
        source: AcousticMethod = choose("source", self.source, ACOUSTIC, gaussians=0.0)
        return source


def _pieces(shard: Shard) -> list[Observed]:
    return [Observed(_NO_SAMPLES, e.frames, features) for e, features in examples_of(shard)]


def _reduction(trainer: Trainer, source: AcousticModel, components: int) -> Affine:
    """To principal components, each of unit variance, found from a sample of the utterances."""
    pieces = [piece for shard in trainer.shards for piece in _pieces(shard)]
    chosen = pieces[:: ceil(trainer.frame_count / (4 * _PCA_FRAMES))]
    sample = np.concatenate([outputs(source, source.observe(p)[::4].copy()) for p in chosen])
    found = pca(sample, components)
    spreads = found(sample).std(axis=0)
    kept = spreads > 1e-3 * spreads[0]  # the outputs may span fewer dimensions
    return Affine(found.matrix[:, kept] / spreads[kept], found.shift[kept] / spreads[kept])


def _gaussians(trainer: Trainer, frames: dict[Shard, Floats]) -> tuple[Gmm, Floats]:
    """As many as the trainer's own, on its alignments. The frames are rotated in place."""
    model, usual = trainer.model, [shard.features for shard in trainer.shards]
    trainer.align()  # which counts each state's frames, by which the mixtures grow
    for shard in trainer.shards:
        shard.features = frames[shard]
    count, stride = len(model.scorer.weights), ceil(trainer.frame_count / _MLLT_FRAMES)
    trainer.initialise_scorer()
    parts = list(trainer.map(lambda shard: shard.mllt_statistics(trainer.model, stride)))
    rotation = mllt(*(reduce(iadd, column) for column in zip(*parts, strict=True)))
    for own in frames.values():
        own[:] = own @ rotation
    trainer.initialise_scorer()
    trainer.grow(count)
    trainer.grow_noise_state(int(np.diff(model.scorer.offsets)[model.hmms.noise_state]))
    gaussians, trainer.model = trainer.model.scorer.rounded(), model
    for shard, features in zip(trainer.shards, usual, strict=True):
        shard.features = features
    return gaussians, rotation
