"""Train on several corpora at once, and then give each what it does not share."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from sonorant.errors import SonorantError, UsageError
from sonorant.model.channels import Channel, colour
from sonorant.model.model import Model
from sonorant.training.adaptation import FMLLR, MAP, adapt_gaussians
from sonorant.training.method import Gaussians, Method
from sonorant.training.recipe import TRANSFORM, Plan, Stage
from sonorant.training.trainer import Trainer
from sonorant.training.training_set import TrainingSet

_MOST_CORPORA = 16
_LEAST_SPREAD = 0.25  # of the spread of all voices, since one corpus may have a single voice


@dataclass(frozen=True)
class Channels(Method):
    """With shared trees, a corpus's Gaussians are the pooled ones, adapted. With its own, they are
    trained anew on it alone."""

    transforms: Literal["own", "shared"] = "own"
    trees: Literal["shared", "own"] = "shared"

    def check_acoustic(self, acoustic: Gaussians) -> None:
        if type(acoustic) is not Gaussians:
            raise UsageError("only Gaussians are trained for each corpus", "Leave out --acoustic.")

    def check_corpora(self, names: Iterable[str]) -> None:
        if not 2 <= (count := len(set(names))) <= _MOST_CORPORA:
            cause = f"`--robust channels` needs 2 to {_MOST_CORPORA} corpora, not {count}"
            raise UsageError(cause, "Name each corpus's folder.")

    def prepare(self, start: Model, data: TrainingSet) -> tuple[Model, TrainingSet]:
        self.check_corpora(group.corpus for group in data.groups)
        seconds: defaultdict[str, float] = defaultdict(float)
        for group in data.groups:
            seconds[group.corpus] += sum(group.lengths) * start.front_end.step
        name = min(seconds, key=seconds.__getitem__)
        if self.trees == "own" and seconds[name] < self.least_seconds:
            cause = f"'{name}' has {seconds[name]:.1f} s of speech, too little for trees of its own"
            raise SonorantError(cause, "Use trees=shared.")
        return start, data

    def stages(self, earlier: tuple[Stage, ...]) -> tuple[Stage, ...]:
        names = [stage.name for stage in earlier]
        again = earlier[names.index(TRANSFORM.name) + (self.transforms == "shared") :]

        def run(trainer: Trainer, plan: Plan) -> None:
            data = trainer.shards.training_set()
            corpora = np.array([group.corpus for group in data.groups])
            colours = np.array([colour(group.voice) for group in data.groups])
            centres = {name: colours[corpora == name].mean(axis=0) for name in corpora.tolist()}
            spread = np.sqrt(np.mean((colours - [centres[name] for name in corpora]) ** 2, axis=0))
            spread = np.maximum(spread, _LEAST_SPREAD * colours.std(axis=0)) + 1e-4
            channels = []
            for name, centre in centres.items():
                own = data.with_groups(group for group in data.groups if group.corpus == name)
                model = self._own_model(trainer, own, again, plan).rounded()
                parts = model.projection, model.hmms, model.scorer, model.first_pass_scorer
                channels.append(Channel(name, centre, spread, *parts))
            trainer.model = replace(trainer.model, channels=tuple(channels))

        return (*earlier, Stage("Training each corpus's parts", run, 80, settings=repr(self)))

    def _own_model(
        self, pooled: Trainer, data: TrainingSet, again: tuple[Stage, ...], plan: Plan
    ) -> Model:
        if self.trees == "shared":
            trainer = Trainer(pooled.model, data, None, pooled.tick)
            trainer.align(transitions=False)
            adapt_gaussians(trainer, [MAP, *[FMLLR] * (self.transforms == "own")])
            return trainer.model
        model = pooled.model
        if self.transforms == "own":  # it is learned before any speaker's, as at first
            model = replace(model, scorer=model.unadapted_scorer)
            data = data.with_groups(replace(group, transform=None) for group in data.groups)
        model = replace(model, first_pass_scorer=None)
        for stage in again:
            model, data = stage.apply(model, data, plan, pooled.tick)
        return model
