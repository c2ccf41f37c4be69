"""Training on a few minutes of speech: borrow another model's phones, and adapt them."""

from dataclasses import replace

from sonorant.lexicon.lexicon import Lexicon
from sonorant.lexicon.phones import nearest_phone
from sonorant.model.model import Model
from sonorant.model.pauses import Pauses
from sonorant.training.adaptation import align_unadapted
from sonorant.training.recipe import Plan, Stage, update_pronunciations
from sonorant.training.trainer import Trainer

_PRIOR = 20.0  # frames that each of the seed's Gaussians counts for
_ROUNDS = 2
_LEAST_MAPPED = 0.8  # of the phones; below this, they are in no alphabet that we know
_WORST_FIT_OF_LETTERS = -9.0  # borrowed phones fit them so loosely that right texts reach -8
_NEUTRAL_VOWEL = "ə"


def borrowed(seed: Model, lexicon: Lexicon) -> Model | None:
    """The seed with another lexicon, each of whose phones sounds like the nearest of its own."""
    known = seed.hmms.phones
    nearest = {p: p if p in known else nearest_phone(p, known) for p in lexicon.phones}
    if sum(map(bool, nearest.values())) < _LEAST_MAPPED * len(nearest):
        return None
    neutral = nearest_phone(_NEUTRAL_VOWEL, known) or known[0]
    model = seed.renamed({phone: like or neutral for phone, like in nearest.items()}, lexicon)
    return replace(model, pauses=Pauses(seed.pauses.overall), stored_language_model=None, about={})


def _adapt(trainer: Trainer, plan: Plan) -> None:
    seed = trainer.model
    if seed.lexicon.letters:
        trainer.worst_fit = _WORST_FIT_OF_LETTERS
    align_unadapted(trainer)
    for _ in range(_ROUNDS):
        trainer.adapt_speakers()
        trainer.align(transitions=False)
        trainer.adapt_means(seed, _PRIOR)
    update_pronunciations(trainer, plan)
    trainer.adapt_first_pass_means(seed, _PRIOR)


FROM_SEED = (Stage("Adapting the English model", _adapt, 12),)
