"""`--acoustic knowledge`: each unit's broad class, and how the cues confuse them in this corpus."""

from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np

from sonorant.dsp.broad_classes import CLASSES, STEP, class_scores
from sonorant.errors import UsageError
from sonorant.lexicon.broad_class import broad_class
from sonorant.model.hmms import FIRST_PHONE, PAUSE
from sonorant.model.knowledge import KnowledgeMatcher
from sonorant.model.model import Model
from sonorant.training.method import Gaussians
from sonorant.training.recipe import Plan, Stage
from sonorant.training.shard import Shard
from sonorant.training.trainer import Trainer
from sonorant.types import Doubles

_WIDEST = 200.0
_MOST_FRAMES = 100_000
_PRIOR = 20.0  # frames, in which each class is heard as itself
_DOUBT = 0.02  # that any class may be heard as any other


@dataclass(frozen=True)
class Knowledge(Gaussians):
    needs_samples: ClassVar[bool] = True

    beam: float = 15.0  # the wider, the longer the shortlist

    def check(self) -> None:
        if not 0 < self.beam <= _WIDEST:
            remedy = f"Give more than 0, and at most {_WIDEST:g}."
            raise UsageError(f"'beam' of knowledge cannot be {self.beam:g}", remedy)

    def stages(self, earlier: tuple[Stage, ...]) -> tuple[Stage, ...]:
        own = Stage("Measuring broad classes", self._run, 2, _MOST_FRAMES, settings=repr(self))
        return (*earlier, own)

    def _run(self, trainer: Trainer, plan: Plan) -> None:
        trainer.align(transitions=False)
        model = trainer.model
        heard = trainer.shards.total(lambda shard: _heard_in_units(shard, model))
        # A letter, or a symbol of no known alphabet, takes the class that is heard in it most.
        classes = 1 + heard[:, 1:].argmax(axis=1).astype(np.int32)
        for unit, phone in enumerate(model.hmms.phones, FIRST_PHONE):
            if (known := broad_class(phone)) and not (model.lexicon.letters and heard[unit].any()):
                classes[unit] = known
        classes[PAUSE] = 0
        counts = _PRIOR * np.eye(len(CLASSES))
        units = [PAUSE, *range(FIRST_PHONE, len(classes))]
        np.add.at(counts, classes[units], heard[units])
        ratios = counts / counts.sum(axis=1, keepdims=True) / counts.sum(axis=0) * counts.sum()
        matcher = KnowledgeMatcher(classes, (ratios.T + _DOUBT).astype(np.float32), self.beam)
        trainer.model = replace(model, matcher=matcher)


def _heard_in_units(shard: Shard, model: Model) -> Doubles:
    """(units, classes) frames."""
    heard = np.zeros((len(model.hmms.sizes), len(CLASSES)))
    for example, alignment in shard.aligned():
        shares = np.exp(class_scores(example.samples(), model.front_end.rate))
        frames = ((np.arange(len(shares)) + 0.5) * STEP / model.front_end.step).astype(int)
        np.add.at(heard, alignment.per_frame(alignment.units).take(frames, mode="clip"), shares)
    return heard
