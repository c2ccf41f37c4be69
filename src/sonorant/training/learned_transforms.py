"""The transforms from a window of frames to features that training can learn.

One chooses the subspace. Then, while the mixtures grow, another turns it to suit diagonal
Gaussians. The model keeps only their product.
"""

import logging
from dataclasses import dataclass, replace
from math import ceil
from typing import ClassVar, Literal

import numpy as np

from sonorant.acoustic.covariances import decorrelation, gather_products, mida
from sonorant.acoustic.gmm import Occupancy
from sonorant.acoustic.moments import gather_moments
from sonorant.acoustic.pca import principal_axes
from sonorant.acoustic.transforms import lda
from sonorant.choices import check_range
from sonorant.errors import UsageError
from sonorant.features.context import splice
from sonorant.model.hmms import Hmms
from sonorant.model.model import Model
from sonorant.training.method import Method
from sonorant.training.recipe import TRANSFORM, Plan, Stage, gaussian_count, tie
from sonorant.training.shard import Shard
from sonorant.training.trainer import Trainer
from sonorant.training.training_set import TrainingSet
from sonorant.types import Doubles, Floats, Ints

logger = logging.getLogger(__name__)

Classes = Literal["phones", "states", "tied"]
Decorrelation = Literal["mllt", "least-squares", "none"]

_MOST_REACH, _SIZES = 7, (8, 100)
_DECORRELATION_FRAMES = 300_000
_MOST_PRODUCTS = 50_000_000  # numbers in the covariance matrices of all classes or Gaussians


@dataclass(frozen=True)
class NoTransform(Method):
    """The frames with their first and second derivatives."""

    decorrelate: Decorrelation = "none"

    def stages(self, earlier: tuple[Stage, ...]) -> tuple[Stage, ...]:
        ours = replace(TRANSFORM, run=self._run, settings=repr(self))
        return tuple(ours if stage.name == TRANSFORM.name else stage for stage in earlier)

    def _projection(self, trainer: Trainer) -> Floats:
        return trainer.model.projection

    def _run(self, trainer: Trainer, plan: Plan) -> None:
        trainer.align()
        _use(trainer, self._projection(trainer))
        tie(trainer, plan, 1.0)
        for share in (0.2, 0.35, 0.6):
            self._decorrelate(trainer)
            trainer.grow(share * gaussian_count(trainer, plan))
        self._decorrelate(trainer)

    def _decorrelate(self, trainer: Trainer) -> None:
        if self.decorrelate == "mllt":
            trainer.estimate_mllt()
        elif self.decorrelate == "least-squares":
            _decorrelate_by_least_squares(trainer)


@dataclass(frozen=True)
class _Windowed(NoTransform):
    decorrelate: Decorrelation = "mllt"
    reach: int = 3  # frames on either side
    size: int = 40  # at most

    def check(self) -> None:
        check_range("the transform's reach", self.reach, 1, _MOST_REACH)
        check_range("the transform's size", self.size, *_SIZES)

    def _windows(self, shard: Shard, classes: Ints) -> tuple[Floats, Occupancy]:
        """The shard's windows of frames, and the classes of those that are speech."""
        windows = np.concatenate([splice(e.frames, self.reach) for e in shard.examples])
        return windows, shard.speech._replace(owners=classes[shard.speech.owners])

    def _moments(self, trainer: Trainer, classes: Ints) -> tuple[Doubles, Doubles]:
        """Each class's moments, and the sum of the outer products of all windows."""

        def statistics(shard: Shard) -> tuple[Doubles, Doubles]:
            windows, occupancy = self._windows(shard, classes)
            speech = windows[occupancy.frames]
            moments = gather_moments(windows, occupancy, int(classes.max()) + 1)
            return moments, (speech.T @ speech).astype(np.float64)

        return trainer.shards.total(statistics)


@dataclass(frozen=True)
class Pca(_Windowed):
    def _projection(self, trainer: Trainer) -> Floats:
        (moments,), scatter = self._moments(trainer, np.zeros(len(trainer.model.hmms.stays), "i4"))
        mean = moments[1 : 1 + len(scatter)] / moments[0]
        covariance = scatter / moments[0] - np.outer(mean, mean)
        axes = principal_axes(covariance, self.size)
        spreads = np.sqrt(np.diag(axes.T @ covariance @ axes) + 1e-6)
        whitening: Floats = (axes / spreads).astype(np.float32, order="C")
        return whitening


@dataclass(frozen=True)
class Lda(_Windowed):
    may_borrow: ClassVar[bool] = True

    classes: Classes = "tied"

    def _projection(self, trainer: Trainer) -> Floats:
        classes = state_classes(trainer.model.hmms, self.classes)
        return lda(*self._moments(trainer, classes), self.size)


@dataclass(frozen=True)
class Mida(_Windowed):
    classes: Classes = "tied"

    def prepare(self, start: Model, data: TrainingSet) -> tuple[Model, TrainingSet]:
        count, inputs = int(state_classes(start.hmms, self.classes).max()) + 1, self._inputs(start)
        if not _fits(count, inputs):
            raise UsageError(
                f"mida's {count} covariance matrices of size {inputs} are too large",
                "Choose broader classes, a shorter reach or fewer filters.",
            )
        return start, data

    def _projection(self, trainer: Trainer) -> Floats:
        hmms, inputs = trainer.model.hmms, self._inputs(trainer.model)
        classes = state_classes(hmms, self.classes)
        if not _fits(classes.max() + 1, inputs):  # the trees' size was not known in time to refuse
            logger.warning("There are too many tied states for mida, so it has classes=states.")
            classes = state_classes(hmms, "states")
        count = int(classes.max()) + 1
        products = trainer.shards.total(
            lambda s: gather_products(*self._windows(s, classes), count)
        )
        return mida(products, min(self.size, inputs))

    def _inputs(self, model: Model) -> int:
        return (2 * self.reach + 1) * len(model.voice.mean)


def state_classes(hmms: Hmms, kind: Classes) -> Ints:
    """The class of each tied state: itself, the phone's state that it came from, or the phone."""
    if kind == "tied":
        return np.arange(len(hmms.stays), dtype=np.int32)
    origins = hmms.origins if kind == "states" else hmms.origins[:, :1]
    return np.unique(origins, axis=0, return_inverse=True)[1].ravel().astype(np.int32)


def _fits(count: int, size: int) -> bool:
    return int(count) * size**2 <= _MOST_PRODUCTS


def _use(trainer: Trainer, projection: Floats) -> None:
    trainer.model = replace(trainer.model, projection=projection)
    trainer.compute_features()


def _decorrelate_by_least_squares(trainer: Trainer) -> None:
    model, scorer = trainer.model, trainer.model.scorer
    count, size = scorer.means.shape
    # Of too many Gaussians, an even sample is enough to find one matrix.
    stride = ceil(count * size**2 / _MOST_PRODUCTS)
    sample = slice(None, None, ceil(trainer.frame_count / _DECORRELATION_FRAMES))

    def products(shard: Shard) -> Doubles:
        gaussians = scorer.share(shard.features, shard.speech.select(sample))
        kept = gaussians.select(gaussians.owners % stride == 0)
        kept = kept._replace(owners=kept.owners // stride)
        return gather_products(shard.features, kept, ceil(count / stride))

    rotation = decorrelation(trainer.shards.total(products))
    trainer.model = replace(model, scorer=replace(scorer, means=scorer.means @ rotation))
    _use(trainer, model.projection @ rotation)
    trainer.reestimate()
