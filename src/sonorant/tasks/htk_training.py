"""What training does differently for HTK's feature files and phone labels."""

import logging
from collections.abc import Sequence
from dataclasses import replace

from sonorant.corpus.recording import Recording
from sonorant.errors import UsageError
from sonorant.features.htk import HtkFrontEnd, for_files, stored_form
from sonorant.lexicon.dictionary import read_dictionary
from sonorant.lexicon.lexicon import build_lexicon
from sonorant.lexicon.phone_lexicon import PhoneLexicon
from sonorant.model.file import ENGLISH, load_model
from sonorant.model.model import Model
from sonorant.tasks.htk_corpus import feature_header, phone_lexicon
from sonorant.tasks.train_methods import DEFAULTS, Methods
from sonorant.training.seed import borrowed
from sonorant.types import StrPath

logger = logging.getLogger(__name__)


def methods_for(methods: Methods, recordings: Sequence[Recording]) -> Methods:
    """Feature files bring their own front end, unless its configuration is given."""
    if (header := feature_header(recordings)) is None:
        return methods
    if methods.needs_samples:
        raise UsageError("these methods learn from the sound itself", "List the audio files.")
    if methods.names["features"].lower() in (DEFAULTS["features"], HtkFrontEnd.name):
        own = for_files(header.kind, header.size, header.period)
        names = "targetkind", "targetrate", "numceps", "numchans", "audio"
        spec = ":".join([own.name, *(f"{name}={getattr(own, name)}" for name in names)])
        methods = methods._replace(names=methods.names | {"features": spec})
        logger.info("The model will read feature files. For audio, add --features htk:config=FILE.")
    for step in methods.steps:
        step.check_front_end(methods.front_end())
    return methods


def lexicon_of_phones(
    recordings: Sequence[Recording], dictionary: StrPath | None
) -> PhoneLexicon | None:
    """If their labels are phones."""
    if lexicon := phone_lexicon(recordings, dictionary):
        logger.info(
            "The labels are taken for phones. If they are words, give a dictionary of them."
        )
    return lexicon


def for_users(model: Model, dictionary: StrPath | None, language: str | None) -> Model:
    """A newly trained model, for sound and words as far as it can be."""
    own = stored_form(model.front_end)
    if isinstance(own, HtkFrontEnd) and not model.refiner:
        model = with_borrowed_refiner(replace(model, front_end=own))
        if own.audio:
            logger.info("The model hears %s at %d Hz.", own.kind, own.rate)
    if isinstance(model.lexicon, PhoneLexicon) and dictionary is not None:
        words = build_lexicon((), dictionary=read_dictionary(dictionary), language=language)
        model = replace(model, lexicon=words, stored_language_model=None)
    return model


def with_borrowed_refiner(model: Model) -> Model:
    """Boundaries are refined on sound. Without any to learn from, the English model's serve."""
    if isinstance(model.front_end, HtkFrontEnd) and not model.front_end.audio:
        return replace(model, refiner=None)
    like = borrowed(load_model(ENGLISH), PhoneLexicon.of(model.hmms.phones))
    return replace(model, refiner=like.refiner if like else None)
