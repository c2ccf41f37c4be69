"""Search a folder of transcripts and documents."""

from __future__ import annotations

import hashlib
import logging
import os
import sqlite3
from collections.abc import Iterable
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from sonorant.choices import check_name, check_range, imported
from sonorant.errors import SonorantError, UsageError
from sonorant.retrieval.index import APPLICATION, Index
from sonorant.retrieval.names import RANKERS
from sonorant.retrieval.query import best_passages
from sonorant.retrieval.terms import terms_of
from sonorant.types import Progress, StrPath, no_progress

if TYPE_CHECKING:
    from sonorant.audio import Audio
    from sonorant.model.model import Model

logger = logging.getLogger(__name__)

INDEX_NAME = ".sonorant-index"
MOST_TERMS, MOST_HITS = 200, 10_000
_DATA_SUFFIXES = ".json", ".csv", ".tsv"  # such files are often no transcripts at all
# Faults of the place where an index is, which building it again would not cure.
_NOT_DAMAGE = {
    getattr(sqlite3, f"SQLITE_{name}")
    for name in ("BUSY", "CANTOPEN", "FULL", "IOERR", "LOCKED", "PERM", "READONLY")
}


@dataclass(frozen=True)
class Hit:
    file: Path
    recording: str  # if the file covers several
    speaker: str
    start: float | None  # in seconds
    end: float | None
    line: int | None  # in a text without times
    text: str
    score: float
    sounds_like: dict[str, str]  # what is written here for a word of the query


class Hits(list[Hit]):
    """The best first."""

    def __init__(self, hits: Iterable[Hit], query: str, failures: list[SonorantError]) -> None:
        super().__init__(hits)
        self.query = query  # as it was typed or recognised
        self.failures = failures  # the files that could not be read


def find(
    query: StrPath | Audio,
    folder: StrPath,
    *,
    top: int = 10,
    ranker: str = next(iter(RANKERS)),
    by_sound: bool = True,
    language: str | None = None,
    model: StrPath | Model | None = None,
    index: StrPath | None = None,
    progress: Progress = no_progress,
) -> Hits:
    """The passages that best match some words, or a recording of them, which `model` recognises.

    The index is a hidden file in the folder, or else `index`, and follows the folder's changes.
    `language` says how words sound; without it, they are English or else as they are spelt.
    """
    rank = imported(RANKERS[check_name("ranker", ranker, RANKERS)])
    check_range("the number of hits", top, 1, MOST_HITS)
    if not (folder := Path(folder)).is_dir():
        raise UsageError("is no folder", "Give the query in quotes, then the folder.", path=folder)
    text = _words(query, model, language, progress)
    if not 0 < len(terms := _terms(text, language)) <= MOST_TERMS:
        raise UsageError(f"the query has {len(terms)} words", f"Give 1 to {MOST_TERMS}.")
    path = _index_path(folder) if index is None else Path(index)
    for retried in (False, True):
        try:
            with closing(_opened(path)) as indexed:
                problems = indexed.update(folder, _pronouncer(language), progress)
                if not indexed.size:
                    remedy = (
                        "Give a folder of transcripts or texts. `sonorant transcribe` makes them."
                    )
                    raise next(iter(problems), SonorantError("holds no text", remedy, path=folder))
                matches = best_passages(indexed, terms, rank, top, by_sound=by_sound)
                passages, hits = indexed.passages(matches), []
            for id, (score, sounds_like) in matches.items():
                name, (suffix, *place) = passages[id]
                hits.append(Hit(folder / (name + suffix), *place, round(score, 3), sounds_like))  # type: ignore[arg-type,call-arg]
            break
        except sqlite3.Error as error:
            if retried or getattr(error, "sqlite_errorcode", 0) & 0xFF in _NOT_DAMAGE:
                remedy = "Make room, or name another place with --index."
                raise SonorantError(
                    f"the index cannot be used ({error})", remedy, path=path
                ) from error
            path.unlink()
        except (ArithmeticError, LookupError, TypeError, ValueError):
            if retried:  # SQLite has no checksums, so the first time may be damage that it missed
                raise
            path.unlink()
    failures = [p for p in problems if not str(p.path).lower().endswith(_DATA_SUFFIXES)]
    if others := [p for p in problems if p not in failures]:
        logger.warning(
            "%d file(s) are passed over as no transcripts. The first: %s", len(others), others[0]
        )
    return Hits(hits, text, failures)


def _words(
    query: StrPath | Audio, model: StrPath | Model | None, language: str | None, progress: Progress
) -> str:
    if isinstance(query, str):
        from sonorant.corpus.folders import is_audio_name

        if not is_audio_name(query):
            return query
    from sonorant.tasks.transcribe import transcribe

    heard = transcribe(query, model=model, language=language, align_model="none", progress=progress)
    if heard.failures:
        raise heard.failures[0]
    if not (text := " ".join(transcript.text for transcript in heard).strip()):
        raise SonorantError("no words were heard in the query", "Record it again, or type it.")
    logger.info("Searching for: %s", text)
    return text


def _terms(text: str, language: str | None) -> list[str]:
    """A recogniser may have written numbers as words."""
    terms = terms_of(text)
    if len(terms) <= MOST_TERMS and any(map(str.isdigit, text)):
        from sonorant.text.tokeniser import Tokeniser

        tokens = Tokeniser(language or "en").tokenise(text)
        said = (w for t in tokens if any(map(str.isdigit, t.text)) for w in t.likeliest)
        terms += [term for term in terms_of(" ".join(said)) if term not in terms]
    return terms


def _pronouncer(language: str | None) -> str | None:
    from sonorant.retrieval.sounds import ENGLISH, LETTERS
    from sonorant.text.languages import primary_language

    if language is None or primary_language(language) == ENGLISH:
        return language and ENGLISH
    from sonorant.lexicon import espeak

    return espeak.find_voice(language) if espeak.is_installed() else LETTERS


def _index_path(folder: Path) -> Path:
    """Another user's folder cannot take one, so that is in this user's cache."""
    own = folder / INDEX_NAME
    if os.access(folder, os.W_OK) and (os.access(own, os.W_OK) or not own.exists()):
        return own
    from sonorant.pretrained.store import cache_folder

    return cache_folder() / "indexes" / hashlib.sha256(bytes(folder.resolve())).hexdigest()[:16]


def _opened(path: Path) -> Index:
    """Only its owner may read it, since it copies texts that others may not."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with os.fdopen(os.open(path, os.O_RDWR | os.O_CREAT, 0o600), "rb") as file:
            header = file.read(72)
    except OSError as error:
        remedy = "Name another place with --index."
        raise SonorantError(
            f"the index cannot be written ({error.strerror})", remedy, path=path
        ) from error
    ours = path.name == INDEX_NAME and not path.is_symlink()
    unfinished = not header.strip(b"\0") and Path(f"{path}-journal").exists()
    if header and header[68:] != APPLICATION.to_bytes(4) and not (ours or unfinished):
        raise UsageError("exists, and is not an index", "Choose another name.", path=path)
    return Index(path)
