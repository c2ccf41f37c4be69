"""Adapt a trained model to a speaker, an accent or a channel."""

from collections import Counter
from collections.abc import Collection
from dataclasses import replace
from math import ceil

import numpy as np

from sonorant.acoustic.gmm import Gmm, Occupancy
from sonorant.acoustic.map_adaptation import map_adapted
from sonorant.acoustic.mllr import mllr
from sonorant.acoustic.moments import gather_moments
from sonorant.acoustic.transforms import fmllr
from sonorant.lexicon.phones import base_phone
from sonorant.model.alignment import joined
from sonorant.model.hmms import FIRST_PHONE
from sonorant.model.model import Model
from sonorant.parallel import parallel_map
from sonorant.training.shard import Shard
from sonorant.training.trainer import Trainer
from sonorant.types import Doubles, Floats

FMLLR, MLLR, MAP = "fmllr", "mllr", "map"
METHODS = FMLLR, MLLR, MAP
_LEAST_SECONDS = 3.0  # of speech, pauses aside
_FMLLR_SECONDS = 12.0
# Where only a few of the phones are adapted, they take the others' speech. With this much
# speech, those few are taken to be all that the model is wanted for.
_LEAST_COVERAGE, _NARROW_SECONDS = 0.75, 30.0
_ROUNDS = 3
_FMLLR_FRAMES = 40_000
_PACE_PRIOR = 1000.0  # frames at the model's own pace
_PACES = 0.7, 1.7
_COST_OF_PACE = 70.0


def align_unadapted(trainer: Trainer) -> None:
    """With the Gaussians that expect no speaker's transform."""
    model = trainer.model
    trainer.model = replace(model, scorer=model.unadapted_scorer)
    trainer.align(transitions=False)
    trainer.model = model


def align_afresh(trainer: Trainer) -> None:
    """The first alignment, and from it each speaker's own transform."""
    align_unadapted(trainer)
    _realign(trainer)


def suitable_methods(trainer: Trainer, seconds: float, named: list[str]) -> tuple[list[str], str]:
    """Those `named`, or else those that the speech allows; and what the user should be told."""
    if seconds < _LEAST_SECONDS:
        return [], f"{seconds:.1f} s of speech is too little to adapt to, so nothing changes."
    if named:
        return named, ""
    hmms = trainer.model.hmms
    units = trainer.shards.total(
        lambda shard: Counter(
            u for found in shard.alignments.values() for u in found.units.tolist()
        )
    )
    heard = {base_phone(hmms.label(unit)) for unit in units if unit >= FIRST_PHONE}
    # A phone that training never heard has single Gaussians, and is no loss.
    grown = hmms.origins[np.diff(trainer.model.scorer.offsets) > 1, 0].tolist()
    known = heard | {base_phone(hmms.label(unit)) for unit in grown if unit >= FIRST_PHONE}
    methods = [*[FMLLR] * (seconds >= _FMLLR_SECONDS), MLLR, MAP]
    if len(heard) >= _LEAST_COVERAGE * len(known):
        return methods, ""
    caveat = f"The speech has {len(heard)} of the {len(known)} phones, so"
    if seconds < _NARROW_SECONDS:
        return [], f"{caveat} nothing changes: give other words, or more."
    return methods, f"{caveat} only its words gain."


def adapt_gaussians(trainer: Trainer, methods: Collection[str]) -> None:
    """Each round starts again from the given model, with the last round's alignments."""
    start = trainer.model
    for _ in range(_ROUNDS):
        model = _with_transform(trainer, start) if FMLLR in methods else start
        scorer, first = model.scorer, model.first_pass_scorer
        adapted, plain = _moments(trainer, model)
        work = [(scorer, adapted if first else plain), (first, plain)]
        if model.acoustic and first:  # it learned features that were fitted to the old Gaussians
            work[0] = None, adapted
        moved, first = parallel_map(
            lambda w: w[0] and _moved(w[0], w[1], methods), work, trainer.workers.jobs
        )
        scorer = moved or scorer
        trainer.model = replace(model, scorer=scorer, first_pass_scorer=first)
        _realign(trainer)


def adapt_pace(trainer: Trainer) -> float:
    """Stretch the phones' durations by how much longer they are here, which is returned."""
    model = trainer.model
    stays, in_phone = model.hmms.stays, model.hmms.origins[:, 0] >= FIRST_PHONE

    def durations(shard: Shard) -> tuple[int, float]:
        states = shard.speech.owners
        return len(states), float(np.sum(1 / (1 - stays[states[np.diff(states, prepend=-1) != 0]])))

    frames, usual = trainer.shards.total(durations)
    pace = float(np.clip((frames + _PACE_PRIOR) / (usual + _PACE_PRIOR), *_PACES))
    stays = np.where(in_phone, np.clip(1 - (1 - stays) / np.float32(pace), 0.05, 0.98), stays)
    cost = np.clip(model.word_cost + _COST_OF_PACE * (pace - 1), 0, _COST_OF_PACE * (_PACES[1] - 1))
    trainer.model = replace(model, hmms=replace(model.hmms, stays=stays), word_cost=float(cost))
    return pace


def _realign(trainer: Trainer) -> None:
    if trainer.model.first_pass_scorer:
        trainer.adapt_speakers()
        trainer.adapt_speakers()
    else:
        trainer.compute_features()
    trainer.align(transitions=False)


def _moved(gmm: Gmm, moments: Doubles, methods: Collection[str]) -> Gmm:
    gmm = mllr(gmm, moments) if MLLR in methods else gmm
    return map_adapted(gmm, moments) if MAP in methods else gmm


def _moments(trainer: Trainer, model: Model) -> Doubles:
    """Each Gaussian's, of the frames with their speakers' transforms and without."""
    scorer = trainer.model.scorer

    def moments(shard: Shard) -> Doubles:
        gaussians = scorer.share(shard.features, shard.occupancy)
        both = shard.features, shard.projected(model, adapted=False)
        return np.array([gather_moments(f, gaussians, len(scorer.weights)) for f in both])

    return trainer.shards.total(moments)


def _with_transform(trainer: Trainer, model: Model) -> Model:
    """One affine transform of all the features. Its matrix joins the model's projection, and its
    offset moves the means the other way."""
    stride, scorer = ceil(trainer.frame_count / _FMLLR_FRAMES), trainer.model.scorer

    def sample(shard: Shard) -> tuple[Floats, Occupancy]:
        speech = shard.speech.select(slice(None, None, stride))
        own = Occupancy.of_path(speech.owners)
        gaussians = scorer.share(shard.features[speech.frames], own)
        return shard.projected(model, adapted=False)[speech.frames], gaussians

    frames, shares = zip(*trainer.shards.map(sample), strict=True)
    gaussians = joined(list(shares), [len(part) for part in frames])
    affine = fmllr(model.unadapted_scorer, np.concatenate(frames), gaussians)

    def shifted(gmm: Gmm) -> Gmm:
        return replace(gmm, means=gmm.means - affine[-1])

    first = model.first_pass_scorer
    return replace(
        model,
        projection=model.projection @ affine[:-1],
        scorer=model.scorer if first else shifted(model.scorer),
        first_pass_scorer=first and shifted(first),
    )
