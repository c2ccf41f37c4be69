"""The languages of the pretrained recogniser, which tells them apart by itself."""

import unicodedata
from collections.abc import Sequence

import numpy as np

from sonorant.errors import UsageError
from sonorant.text.languages import primary_language
from sonorant.types import Ints

_BY_SCRIPT = {
    "LATIN": "cs da de en es et fi fr hr hu it lt lv mt nl pl pt ro sk sl sv",
    "CYRILLIC": "bg ru uk",
    "GREEK": "el",
}
SCRIPTS = {code: script for script, codes in _BY_SCRIPT.items() for code in codes.split()}


def known_language(code: str) -> str:
    """The bare code of a language that the recogniser has."""
    language = primary_language(code)
    if language not in SCRIPTS:
        raise UsageError(
            f"the pretrained recogniser has no language {code!r}",
            f"It has {', '.join(sorted(SCRIPTS))}. For any other, make a model with "
            "`sonorant train` and name it with --model.",
        )
    return language


def foreign_tokens(tokens: Sequence[str], language: str) -> Ints:
    """Those in another script. Latin letters, as in brand names, occur in every language."""
    own = SCRIPTS[known_language(language)], "LATIN"
    letters = {letter for letter in "".join(tokens) if letter.isalpha()}
    foreign = {letter for letter in letters if not unicodedata.name(letter, "").startswith(own)}
    return np.flatnonzero([not foreign.isdisjoint(token) for token in tokens]).astype(np.int32)
