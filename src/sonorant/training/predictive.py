"""Trains supervised-predictive compensation: a matched model for each noise and ratio."""

from dataclasses import dataclass, replace
from functools import cached_property
from hashlib import sha256
from pathlib import Path

import numpy as np

from sonorant.acoustic.moments import gather_moments, mean_and_variance
from sonorant.errors import UsageError
from sonorant.features.context import project
from sonorant.features.normalise import normalise
from sonorant.model.file import load_model
from sonorant.model.model import Model
from sonorant.model.prediction import STEP, Form, Prediction, noise_model
from sonorant.training.conditions import Condition, noise_count, parse_snrs
from sonorant.training.recipe import Plan, Stage
from sonorant.training.robust import InNoises, warn_unless_gaussians
from sonorant.training.shard import Shard
from sonorant.training.trainer import Trainer
from sonorant.training.training_set import Example, TrainingSet
from sonorant.types import Array, Doubles, Floats

_MOST_CONDITIONS = 300
_MOST_FRAMES = 600_000
_PRIOR = 10.0  # frames' worth of pull on a Gaussian's change, towards that of its state
_USUAL_PASSES = 30
_USUAL_FIT: tuple[Form, float] = "probabilistic", 0.3


@dataclass(frozen=True)
class Predictive(InNoises):
    form: Form | None = None  # by default that of `update`, or else the usual one
    ridge: float | None = None  # likewise
    update: Path | None = None  # a model that gains the conditions, and is otherwise kept

    def check(self) -> None:
        super().check()
        if self.ridge is not None and self.ridge <= 0:
            raise UsageError(f"cannot regularise with ridge={self.ridge:g}", "Give more than 0.")
        if noise_count(self.noises) * len(parse_snrs(self.snrs)) > _MOST_CONDITIONS:
            cause = f"cannot keep models for over {_MOST_CONDITIONS} conditions"
            raise UsageError(cause, "Give fewer noises or ratios, or train multi-condition.")
        if self.update and not self.update.is_file():
            raise UsageError("is no file", "Name a model that you trained.", path=self.update)
        if (old := self._old) and (old.acoustic or old.matcher or old.channels):
            raise UsageError("is no plain Gaussian model", "Name one that is.", path=self.update)

    def prepare(self, start: Model, data: TrainingSet) -> tuple[Model, TrainingSet]:
        old = self._old
        if old and (old.front_end, old.hmms.phones) != (start.front_end, start.hmms.phones):
            remedy = "Give the corpus, dictionary and options that it was trained with."
            raise UsageError("has other features or phones", remedy, path=self.update)
        return old or start, data

    def stages(self, earlier: tuple[Stage, ...]) -> tuple[Stage, ...]:
        old = self.update and sha256(self.update.read_bytes()).hexdigest()
        stage = Stage("Training matched models", self._run, _USUAL_PASSES, _MOST_FRAMES)
        return (*(() if old else earlier), replace(stage, settings=repr((self, old))))

    def finish(self, model: Model, data: TrainingSet) -> Model:
        warn_unless_gaussians(model)
        return model

    @cached_property
    def _old(self) -> Model | None:
        return load_model(self.update) if self.update else None

    def _run(self, trainer: Trainer, plan: Plan) -> None:
        trainer.align(transitions=False)
        if self.update and trainer.model.first_pass_scorer:
            trainer.adapt_speakers()
            trainer.align(transitions=False)
        data = trainer.shards.training_set(chosen_only=True)
        conditions = self.conditions(data, trainer.model.front_end.rate)
        matched = map(_Retrainer(trainer).matched, [None, *conditions])
        names = ("clean", *(condition.name for condition in conditions))
        old, tables = trainer.model.compensation, map(np.array, zip(*matched, strict=True))
        form, ridge = (old.form, old.ridge) if isinstance(old, Prediction) else _USUAL_FIT
        new = Prediction(self.form or form, self.ridge or ridge, names, *tables)
        if isinstance(old, Prediction):
            new = old.updated(new)
        trainer.model = replace(trainer.model, compensation=new)


class _Retrainer:
    """Single-pass retraining: a noisy frame goes to the Gaussians that its clean copy belongs to,
    which keeps all models' Gaussians in correspondence."""

    def __init__(self, trainer: Trainer) -> None:
        self._shards, self._model, scorer = trainer.shards, trainer.model, trainer.model.scorer
        self._shards.change(lambda s: setattr(s, "notes", scorer.share(s.features, s.occupancy)))
        self._clean_noises, self._clean = self._hear(None)

    def matched(self, condition: Condition | None) -> tuple[Doubles, Doubles, Array]:
        """The mean and the variance of the speakers' noise models, and the Gaussians' changes."""
        noises, moments = self._hear(condition) if condition else (self._clean_noises, self._clean)
        means, variances = mean_and_variance(moments)
        old_means, old_variances = mean_and_variance(self._clean)
        usual = self._model.unadapted_scorer.variances
        shifts = self._leaning(means - old_means) / np.sqrt(usual)
        new, old = (self._leaning(v) + 0.01 * usual for v in (variances, old_variances))
        steps = np.rint(np.array([shifts, np.log(new / old)]) / STEP)
        return noises.mean(axis=0), noises.var(axis=0), steps.clip(-127, 127).astype(np.int8)

    def _leaning(self, values: Doubles) -> Doubles:
        """Each Gaussian's values, drawn towards its state's where it has few frames."""
        scorer, counts = self._model.scorer, self._clean[:, :1]
        sums, totals = (np.add.reduceat(v, scorer.offsets[:-1]) for v in (counts * values, counts))
        of_state = (sums / np.maximum(totals, 1e-10))[scorer.states]
        leaning: Doubles = (counts * values + _PRIOR * of_state) / (counts + _PRIOR)
        return leaning

    def _hear(self, condition: Condition | None) -> tuple[Doubles, Doubles]:
        """Each speaker's noise model, and the Gaussians' moments."""
        model, front_end = self._model, self._model.front_end

        def step(shard: Shard) -> tuple[list[Floats], Doubles]:
            noises, features = [], []
            for number, own in enumerate(shard.groups, shard.frame_count):
                heard = (
                    condition.heard(own, seed=number) if condition else map(Example.samples, own)
                )
                frames = list(map(front_end, heard))
                noises.append(noise_model(frames, model.voice))
                features += [project(f, model.projection) for f in normalise(frames, model.voice)]
            count = len(model.scorer.weights)
            return noises, gather_moments(np.concatenate(features), shard.notes, count)

        noises, total = self._shards.total(step)
        return np.array(noises, np.float64), total
