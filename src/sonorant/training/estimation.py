"""The loop that trains any scorer which has an estimator, starting from the Gaussians' paths."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from math import ceil
from typing import ClassVar

import numpy as np

from sonorant.acoustic.estimator import Estimator, Trained
from sonorant.acoustic.gmm import Occupancy
from sonorant.acoustic.moments import gather_moments
from sonorant.acoustic.scaling import Scaling
from sonorant.choices import check_range
from sonorant.model.alignment import best_alignment, joined
from sonorant.model.model import Model
from sonorant.model.speech import BEAM
from sonorant.search.scorer import Scorer
from sonorant.training.method import AcousticMethod, NothingLearned
from sonorant.training.shard import Shard
from sonorant.training.trainer import Trainer
from sonorant.types import Doubles, Floats, Ints

_SCALING_FRAMES = 2000
_RIVALS = 0.9  # the quantile of a frame's scores whose distance from the best sets the scale
# Of the evidence for speech that a scorer finds beyond the Gaussians', this share is taken off. It
# varies from word to word, so more would lose faint words, and less lets wrong transcripts pass.
_DISCOUNT = 1 / 3


@dataclass(frozen=True)
class EstimatedMethod(AcousticMethod):
    may_borrow: ClassVar[bool] = False  # most of the bundled model's states would get no frames
    passes: ClassVar[int] = 6
    trust: ClassVar[float] = 1.0  # in its scores against the language model; the Gaussians' is 1

    realignments: int = 0  # by the new scorer itself

    def check(self) -> None:
        check_range("realignments", self.realignments, 0, 20)

    def estimate(
        self,
        trainer: Trainer,
        estimator: Estimator[Trained],
        observe: Callable[[Shard], Floats],
        updates: int,
    ) -> tuple[Trained, Scaling]:
        """The scorer, and what puts its scores on the Gaussians' scale.

        `observe` gives its row for each frame of an aligned shard. It is updated so many times on
        the Gaussians' paths, and again after each realignment.
        """
        model, shards, count = trainer.model, trainer.shards, len(trainer.model.hmms.stays)

        def prepare(shard: Shard) -> None:
            shard.observed, shard.notes = observe(shard), shard.occupancy

        def accumulate(scorer: Trained, shard: Shard) -> Doubles:
            return estimator.accumulate(scorer, shard.observed, shard.notes)

        shards.change(prepare)
        moments = shards.total(lambda shard: gather_moments(shard.observed, shard.notes, count))
        scorer = estimator.initialise(moments)
        for realigned in range(1 + self.realignments):
            if realigned:
                shards.change(partial(_realign, model, scorer))
            for _ in range(updates):
                scorer = estimator.update(scorer, shards.total(partial(accumulate, scorer)))
        return scorer, fit_scaling(trainer, scorer, lambda s, rows: s.observed[rows], self.trust)


def _realign(model: Model, scorer: Scorer, shard: Shard) -> None:
    """What the Gaussians left out stays out, and the noise state keeps its frames."""
    pairs, paths = zip(shard.graphs(model), shard.pieces(shard.observed), strict=True), []
    for number, (text, piece) in enumerate(pairs):
        found = None
        if number in shard.alignments:
            found = best_alignment(text, text.compile(model.hmms), scorer, piece, beam=BEAM)
        paths.append(Occupancy.of_path(found.states if found else np.empty(0, np.int32)))
    noise = shard.occupancy.select(shard.occupancy.owners == model.hmms.noise_state)
    columns = zip(joined(paths, shard.lengths), noise, strict=True)
    shard.notes = Occupancy._make(map(np.concatenate, columns))


def fit_scaling(
    trainer: Trainer,
    scorer: Scorer,
    observe: Callable[[Shard, Ints], Floats],
    trust: float,
    *,
    discount: float = _DISCOUNT,
) -> Scaling:
    """On a sample of speech, the best state is to lead its rivals by as much as with the
    Gaussians. A state's evidence is its lead over speech in general.

    `observe` gives the scorer's rows for some of a shard's frames.
    """
    gaussians, noise = trainer.model.scorer, trainer.model.hmms.noise_state
    every = np.arange(gaussians.state_count, dtype=np.int32)
    stride = max(1, ceil(trainer.speech_frames() / _SCALING_FRAMES))

    def leads(shard: Shard) -> Doubles:
        rows, right, _ = shard.speech.select(slice(None, None, stride))
        sums = []
        for one, observed in ((gaussians, shard.features[rows]), (scorer, observe(shard, rows))):
            scores = one.score(observed, every).astype(np.float64)
            margins = scores.max(axis=0) - np.quantile(scores, _RIVALS, axis=0)
            evidence = scores[right, np.arange(len(rows))] - scores[noise]
            sums += [margins.sum(), evidence.sum()]
        return np.array([*sums, len(rows)])

    their_margin, their_evidence, margin, evidence, count = trainer.shards.total(leads).tolist()
    if not (their_margin > 0 and margin > 0):
        raise NothingLearned(
            "the acoustic model learned nothing that tells one sound from another",
            "Add recordings, and check that they hold the speech of their transcripts.",
        )
    scale = trust * their_margin / margin
    return Scaling(scale, noise, discount * (scale * evidence - their_evidence) / count)
