"""What `train` asks of the units, the transform, the robustness and the acoustic model."""

import logging
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import ClassVar

from sonorant.acoustic.acoustic_model import AcousticModel
from sonorant.errors import SonorantError
from sonorant.features.front_end import FrontEnd
from sonorant.model.model import Model
from sonorant.training.recipe import Plan, Stage
from sonorant.training.trainer import Trainer
from sonorant.training.training_set import TrainingSet

logger = logging.getLogger(__name__)


class NothingLearned(SonorantError):
    """The further scorer could not be trained. The Gaussians are still a whole model."""


@dataclass(frozen=True)
class Method:
    """Its fields are the settings that users may give it. Each step by default changes nothing."""

    needs_samples: ClassVar[bool] = False  # the examples then keep theirs
    may_borrow: ClassVar[bool] = False  # it also works when the bundled model is the start
    least_seconds: ClassVar[float] = 10.0  # of speech for a flat start; the lowest chosen holds

    def check(self) -> None:
        """Refuse what cannot work, before any work is done."""

    def check_front_end(self, front_end: FrontEnd) -> None:
        """Refuse one that it cannot work with."""

    def check_acoustic(self, acoustic: "Gaussians") -> None:
        """Refuse one that it cannot work with."""

    def check_corpora(self, names: Iterable[str]) -> None:
        """Refuse recordings of these corpora, if it needs more or fewer."""

    def prepare(self, start: Model, data: TrainingSet) -> tuple[Model, TrainingSet]:
        """The model and the data that the first stage starts from."""
        return start, data

    def stages(self, earlier: tuple[Stage, ...]) -> tuple[Stage, ...]:
        return earlier

    def finish(self, model: Model, data: TrainingSet) -> Model:
        """The model that is saved, given the last stage's."""
        return model


@dataclass(frozen=True)
class Usual(Method):
    """The recipe as it stands."""

    may_borrow: ClassVar[bool] = True


@dataclass(frozen=True)
class Gaussians(Usual):
    """Every acoustic model starts from them."""

    needs_phones: ClassVar[bool] = True  # recognition depends on the words' pronunciations

    adapted: bool = True  # to each speaker


@dataclass(frozen=True)
class AcousticMethod(Gaussians):
    """A further scorer, trained on the Gaussians' alignments."""

    title: ClassVar[str]  # of its stage
    passes: ClassVar[int] = 10

    def fit(self, trainer: Trainer, plan: Plan) -> AcousticModel:
        """The shards are aligned, and their features adapted."""
        raise NotImplementedError

    def stages(self, earlier: tuple[Stage, ...]) -> tuple[Stage, ...]:
        return (*earlier, Stage(self.title, self._run, self.passes, settings=repr(self)))

    def _run(self, trainer: Trainer, plan: Plan) -> None:
        trainer.align(transitions=False)
        try:
            acoustic = self.fit(trainer, plan)
        except NothingLearned as error:
            logger.warning("%s The model has its Gaussians alone.", error)
        else:
            trainer.model = replace(trainer.model, acoustic=acoustic)
