"""Reads the texts and word lists that the commands of `lm` are given."""

import logging
import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from sonorant.choices import check_exists
from sonorant.errors import SonorantError
from sonorant.files import read_text
from sonorant.lm.language_model import LanguageModel
from sonorant.lm.material import Material
from sonorant.lm.text import Text
from sonorant.text.tokens import normalise
from sonorant.types import StrPath, path_list

logger = logging.getLogger(__name__)

_PLAIN_SUFFIXES = ("", ".txt", ".gz", ".xz", ".bz2")
# The start of a line of a word list, a table or a dictionary, in which "read(2)" is "read".
_HEADWORD = re.compile(r'\s*"?([^\s,;"]+?)(?:\(\d+\))?(?:[\s,;"]|$)')
_NO_WORD = ("#", "//", "<")  # comments, and symbols such as Kaldi's #0 and <eps>
Texts = StrPath | Sequence[StrPath]


def existing(texts: Texts) -> list[Path]:
    return list(map(check_exists, path_list(texts)))


def read_vocabulary(path: StrPath, tokenised: bool) -> list[str]:
    lines = read_text(path).split("\n")
    if tokenised:
        return [fields[0] for fields in map(str.split, lines) if fields]
    heads = (match[1] for match in map(_HEADWORD.match, lines) if match)
    return [normalise(word) for word in heads if not word.startswith(_NO_WORD)]


def sentences_for(
    models: Sequence[LanguageModel], texts: Texts, language: str | None, tokenised: bool
) -> list[list[str]]:
    """A text in the models' own spellings, which may be capitals."""
    material = Material(existing(texts), language=language, tokenised=tokenised, content=text_in)
    if tokenised:
        return list(material.read().sentences())
    words = [word for model in models for word in model.vocabulary]
    spellings = {normalise(word): word for word in words} | {word: word for word in words}
    text = replace(material, known=spellings.__contains__).read()
    return list(Text(text.tokens, [spellings.get(w, w) for w in text.vocabulary]).sentences())


def text_in(path: Path) -> str:
    """A text file's lines, or the utterances of a corpus or of a file such as a TextGrid."""
    if path.is_file() and path.suffix.lower() in _PLAIN_SUFFIXES:
        return read_text(path)

    from sonorant.corpus.layouts import read_transcripts
    from sonorant.formats.registry import TRANSCRIPT_SUFFIXES

    if path.is_file() and path.suffix.lower() not in TRANSCRIPT_SUFFIXES:
        return read_text(path)
    transcripts, problems = read_transcripts(path)
    for problem in problems:
        logger.warning("Left out: %s", problem)
    if not transcripts:
        raise SonorantError("holds no transcripts", "Name the text files themselves.", path=path)
    return "\n".join(u.text for transcript in transcripts.values() for u in transcript.utterances)
