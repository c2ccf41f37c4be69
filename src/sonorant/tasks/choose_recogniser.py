"""Which recogniser the user's options name, checked before any work."""

from __future__ import annotations

import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, TypeGuard

from sonorant.errors import SonorantError, UsageError
from sonorant.files import read_text
from sonorant.formats.mmf import holds_definitions
from sonorant.pretrained.languages import known_language
from sonorant.pretrained.recogniser import PretrainedRecogniser
from sonorant.pretrained.store import DEFAULT
from sonorant.text.languages import differ, primary_language
from sonorant.types import Progress, StrPath, no_progress

if TYPE_CHECKING:
    from sonorant.lm.grammar import Grammar
    from sonorant.lm.language_model import LanguageModel
    from sonorant.model.model import Model
    from sonorant.model.transcriber import Transcriber
    from sonorant.tasks.word_times import WordTimer

NO_ALIGNER = "none"


def load_recogniser(
    folder: StrPath | None = None, *, progress: Progress = no_progress
) -> PretrainedRecogniser:
    """The pretrained recogniser, to give to many calls of `transcribe` as their `model`."""
    default = folder is None or (folder == DEFAULT and not Path(DEFAULT).is_dir())
    return PretrainedRecogniser(None if default else Path(folder or ""), progress=progress)


class Pretrained(NamedTuple):
    """The pretrained recogniser, perhaps not yet loaded, and how to use it."""

    source: StrPath | PretrainedRecogniser | None
    language: str | None
    terms: list[str]
    timer: WordTimer | None

    def load(self, progress: Progress) -> PretrainedRecogniser:
        if isinstance(self.source, PretrainedRecogniser):
            return self.source
        return load_recogniser(self.source, progress=progress)


def choose_recogniser(
    model: StrPath | Model | Transcriber | PretrainedRecogniser | None = None,
    *,
    language: str | None = None,
    vocabulary: StrPath | Sequence[str] | None = None,
    align_model: StrPath | Model | None = None,
    lm: StrPath | LanguageModel | None = None,
    grammar: StrPath | Grammar | None = None,
    rescore: StrPath | LanguageModel | None = None,
    rescore_weight: float = 1.0,
    needs_lattices: bool = False,
) -> Pretrained | Transcriber:
    """The options are those of `transcribe`."""
    joined = any(part is not None for part in (lm, grammar, rescore))
    if model is None or isinstance(model, PretrainedRecogniser) or _names_pretrained(model):
        if joined or needs_lattices:
            remedy = "Favour words with --vocabulary, or name a model of Sonorant's with --model."
            cause = "the pretrained recogniser takes no language model and keeps no lattice"
            raise UsageError(cause, remedy)
        known = language and known_language(language)
        return Pretrained(model, known, _terms(vocabulary), _timer(align_model, known))

    from sonorant.model.transcriber import Transcriber
    from sonorant.tasks.recognise import compile_recogniser

    if vocabulary is not None or align_model not in (None, NO_ALIGNER):
        cause = "a vocabulary and an alignment model are for the pretrained recogniser"
        raise UsageError(cause, "This model times its own words, and takes them from --lm.")
    if not isinstance(model, Transcriber):
        own = _own_model(model, language)
        return compile_recogniser(
            own, lm=lm, grammar=grammar, rescore=rescore, rescore_weight=rescore_weight
        )
    if joined:
        cause = "this recogniser has its language models already"
        raise UsageError(cause, "Give them to `compile_recogniser`.")
    return model


def _names_pretrained(model: object) -> TypeGuard[StrPath]:
    if not isinstance(model, str | os.PathLike):
        return False
    is_folder = model != "english" and Path(model).is_dir()
    return model == DEFAULT or (is_folder and not holds_definitions(Path(model)))


def _own_model(source: StrPath | Model, language: str | None) -> Model:
    from sonorant.model.file import load_model

    model = load_model(source)
    if differ(language, model.lexicon.language):
        own = primary_language(model.lexicon.language)
        remedy = "Name another model, or make one with `sonorant train`."
        raise UsageError(f"the model is for the language {own!r}, not {language!r}", remedy)
    return model


def _terms(vocabulary: StrPath | Sequence[str] | None) -> list[str]:
    if not isinstance(vocabulary, str | os.PathLike):
        return list(vocabulary or ())
    try:
        lines = read_text(vocabulary).splitlines()
    except SonorantError as error:
        raise UsageError(error.cause, error.remedy, path=vocabulary) from error
    cells = (c for line in lines if not line.startswith("#") for c in re.split("[,;\t]", line))
    return [term for cell in cells if (term := cell.strip().strip('"').strip())]


def _timer(align_model: StrPath | Model | None, language: str | None) -> WordTimer | None:
    if align_model == NO_ALIGNER or (align_model is None and language not in (None, "en")):
        return None
    from sonorant.tasks.word_times import WordTimer

    model = _own_model("english" if align_model is None else align_model, language)
    return WordTimer(model, any_text=language is not None)
