"""The file of every kind of language model that ARPA cannot hold: one zip of JSON and arrays."""

import logging
from contextlib import suppress
from pathlib import Path
from typing import cast

from sonorant.archive import DAMAGE, read_archive, write_archive
from sonorant.errors import SonorantError
from sonorant.lm.language_model import LanguageModel, StoredModel
from sonorant.lm.stored_values import stored_words
from sonorant.ngram.model import NgramModel
from sonorant.types import State, StrPath

logger = logging.getLogger(__name__)

_FORMAT = "sonorant language model"
FORMAT_VERSION = 1
MIXTURE = "mixture"
_ZIP = b"PK\x03\x04"


def write_language_model(model: LanguageModel, path: StrPath) -> None:
    if isinstance(model, NgramModel):
        from sonorant.ngram.arpa import write_arpa

        write_arpa(model, path)
    else:
        write_archive({"format": _FORMAT, "version": FORMAT_VERSION, "model": packed(model)}, path)
        if ".arpa" in map(str.lower, Path(path).suffixes):
            logger.warning("%s is not ARPA, despite its name: only Sonorant can read it.", path)


def is_archive(path: StrPath) -> bool:
    with suppress(OSError):
        if Path(path).is_file():  # a pipe can be read only once
            with Path(path).open("rb") as file:
                return file.read(len(_ZIP)) == _ZIP
    return False


def read_stored(path: StrPath) -> LanguageModel:
    try:
        state = read_archive(path)
        if state["format"] != _FORMAT:
            raise ValueError(f"it holds a {state['format']}")
        if state["version"] > FORMAT_VERSION:
            cause = f"has format {state['version']}, and this Sonorant reads up to {FORMAT_VERSION}"
            raise SonorantError(cause, "Upgrade Sonorant.", path=path)
        return unpacked(state["model"])
    except (OSError, *DAMAGE) as error:
        cause = f"is not a language model, or it is damaged ({error})"
        raise SonorantError(cause, "Make one with `sonorant lm train`.", path=path) from None


def packed(model: LanguageModel) -> State:
    """The state of a model of any kind, which may be part of another's."""
    if isinstance(model, NgramModel):
        return {"kind": "ngram", "state": model.state(exact=True)}
    return {"kind": cast(StoredModel, model).kind, "state": cast(StoredModel, model).state()}


def unpacked(stored: State) -> LanguageModel:
    from sonorant.lm.kinds import KINDS, StoredKind, choose_kind
    from sonorant.lm.mixture import Mixture

    name, state = stored["kind"], stored["state"]
    if name == "ngram":
        stored_words(state["vocabulary"])
        return NgramModel.from_state(state)
    if name == MIXTURE:
        return Mixture.from_state(state)
    if name not in KINDS:
        raise ValueError(f"its kind, {name!r}, may need a newer Sonorant")
    return cast(StoredKind, choose_kind(name)).restore(state)
