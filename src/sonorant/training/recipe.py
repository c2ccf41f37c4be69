"""The stages of training, in order. Sizes follow the amount of speech."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from math import inf

import numpy as np

from sonorant.acoustic.estimator import GmmEstimator
from sonorant.acoustic.gmm import Occupancy
from sonorant.acoustic.moments import gather_moments
from sonorant.features.context import derivatives, project
from sonorant.features.front_end import FrontEnd
from sonorant.features.normalise import Voice, loud
from sonorant.lexicon.lexicon import Lexicon
from sonorant.lexicon.phones import base_phone
from sonorant.model.boundaries import Refiner, part_moments
from sonorant.model.hmms import PAUSE, Hmms
from sonorant.model.model import Model
from sonorant.model.pauses import Pauses
from sonorant.training.pronunciations import learn_pronunciations, usage_in
from sonorant.training.shard import Shard
from sonorant.training.shards import Shards, summed
from sonorant.training.trainer import Trainer
from sonorant.training.training_set import TrainingSet
from sonorant.types import Array, Doubles, Floats

_FRAMES_A_GAUSSIAN = 100
_GAUSSIANS_A_STATE = 9
_NOISE_GAUSSIANS = 256
_MOST_GAUSSIANS = 100_000
# The scale of the scores and the beam in each round of Baum-Welch. Soft first rounds keep the
# flat start out of poor optima.
_ANNEALING = ((0.1, inf), (0.1, 40.0), (0.15, 30.0), (0.2, 30.0), (0.3, 40.0), (0.5, 60.0))


@dataclass(frozen=True)
class Plan:
    """What the user chose."""

    lexicon: Lexicon  # without any rules' variants
    fine_voice: Voice  # what the examples' fine cepstra were normalised with
    in_context: bool = True
    classes: Sequence[frozenset[str]] = ()  # the trees' questions; none means found from the data
    most_gaussians: int | None = None
    adapted: bool = True  # to each speaker


@dataclass(frozen=True)
class Stage:
    name: str
    run: Callable[[Trainer, Plan], None]
    passes: int  # over the data, roughly: for the progress bar
    most_frames: float = inf
    prefers_short: bool = False
    settings: str = ""  # all that shapes its result, besides the plan and the stages before it

    def apply(
        self, model: Model, data: TrainingSet, plan: Plan, tick: Callable[[], None]
    ) -> tuple[Model, TrainingSet]:
        trainer = Trainer(model, data, self.choose(data), tick)
        self.run(trainer, plan)
        return trainer.model, trainer.shards.training_set()

    def choose(self, data: TrainingSet) -> Array:
        """The numbers of an even sample of the examples."""
        numbers = np.arange(len(data.lengths))
        if self.prefers_short:
            numbers = np.argsort(data.lengths, kind="stable")
            lengths = np.cumsum(data.lengths[numbers])
            enough = max(self.most_frames, lengths[-1] / 3)  # so the very shortest do not dominate
            numbers = numbers[: 1 + np.searchsorted(lengths, enough)]
        share = min(1.0, self.most_frames / data.lengths[numbers].sum())
        return numbers[np.diff(np.arange(-1, len(numbers)) * share // 1) > 0]


def flat_model(front_end: FrontEnd, voice: Voice, lexicon: Lexicon, data: TrainingSet) -> Model:
    """All phones alike, from the loud frames; and the pause, from the quiet ones."""
    hmms, projection = context_free(lexicon.phones), derivatives(len(voice.mean))

    def by_loudness(frames: Floats) -> Doubles:
        classes = Occupancy.of_path(loud(frames).astype(np.int32))
        return gather_moments(project(frames, projection), classes, 2)

    shards = Shards(data, FROM_FLAT[0].choose(data))
    moments = shards.total(lambda shard: summed(by_loudness(e.frames) for e in shard.examples))
    is_speech = np.ones(len(hmms.stays), np.int32)
    is_speech[hmms.tree.roots[PAUSE]] = 0
    scorer = GmmEstimator().initialise(moments[is_speech])
    return Model(front_end, voice, projection, hmms, scorer, None, lexicon, Pauses())


def context_free(phones: Sequence[str]) -> Hmms:
    return Hmms.context_free(phones, [base_phone(phone) for phone in phones])


def _phones(trainer: Trainer, plan: Plan) -> None:
    for scale, beam in _ANNEALING:
        trainer.expect(scale=scale, beam=beam)
        trainer.reestimate()
    states = trainer.model.scorer.state_count
    for size in (1.5, 2.5, 4, 6):
        trainer.align()
        trainer.grow(min(size * states, max(states, gaussian_count(trainer, plan))))


def _contexts(trainer: Trainer, plan: Plan) -> None:
    trainer.align()
    tie(trainer, plan, 0.8)
    trainer.grow(0.3 * gaussian_count(trainer, plan))
    trainer.align()
    trainer.grow(0.6 * gaussian_count(trainer, plan))


def _no_transform(trainer: Trainer, plan: Plan) -> None:
    """The chosen transform takes this stage's place."""


def _speakers(trainer: Trainer, plan: Plan) -> None:
    trainer.align()
    update_pronunciations(trainer, plan)
    for _ in range(2 * plan.adapted):
        trainer.adapt_speakers()
    tie(trainer, plan, 1.0)
    for share, realign in ((0.2, True), (0.35, False), (0.5, True), (0.75, True), (1.0, True)):
        trainer.grow(share * gaussian_count(trainer, plan))
        if plan.adapted:
            trainer.adapt_speakers()
        trainer.reestimate()
        if realign:
            trainer.align()
        trainer.reestimate()
    trainer.grow_noise_state(_NOISE_GAUSSIANS)
    trainer.reestimate()
    update_pronunciations(trainer, plan)
    if plan.adapted:
        trainer.estimate_first_pass_scorer()
    _train_refiner(trainer, plan)


def _train_refiner(trainer: Trainer, plan: Plan) -> None:
    phones, step = trainer.model.hmms.phones, trainer.model.front_end.step

    def moments(shard: Shard) -> Doubles:
        aligned = ((e.fine, found) for e, found in shard.aligned() if e.fine is not None)
        return part_moments(phones, step, aligned)

    if (totals := trainer.shards.total(moments)).any():  # feature files hold no sound
        refiner = Refiner.train(phones, plan.fine_voice, totals)
        trainer.model = replace(trainer.model, refiner=refiner)


def gaussian_count(trainer: Trainer, plan: Plan) -> float:
    return min(trainer.frame_count / _FRAMES_A_GAUSSIAN, plan.most_gaussians or _MOST_GAUSSIANS)


def tie(trainer: Trainer, plan: Plan, share: float) -> None:
    hmms = context_free(trainer.model.hmms.phones)
    leaves = share * gaussian_count(trainer, plan) / _GAUSSIANS_A_STATE if plan.in_context else 0
    classes = [
        {unit for phone, unit in hmms.unit_ids.items() if {phone, base_phone(phone)} & members}
        for members in plan.classes
    ]
    trainer.tie(hmms, int(leaves), classes)


def update_pronunciations(trainer: Trainer, plan: Plan) -> None:
    usage = trainer.shards.total(usage_in)
    trainer.model = learn_pronunciations(trainer.model, plan.lexicon, usage)
    trainer.shards.change(lambda shard: setattr(shard, "texts", None))


TRANSFORM = Stage("Training the transform", _no_transform, 26, 800_000)
FROM_FLAT = (
    Stage("Training phones", _phones, 25, 120_000, prefers_short=True),
    Stage("Training phones in context", _contexts, 16, 500_000),
    TRANSFORM,
    Stage("Training with speaker adaptation", _speakers, 46),
)
