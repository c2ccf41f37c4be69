"""A folder's passages in one SQLite file, which follows the folder's changes.

It holds nothing that the folder does not, so one that is damaged or of another version is rebuilt.
"""

import json
import os
import sqlite3
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import cached_property
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np

from sonorant.errors import SonorantError
from sonorant.retrieval import sounds
from sonorant.retrieval.passages import SUFFIXES, Passage, read_passages
from sonorant.retrieval.sounds import Sound
from sonorant.retrieval.terms import terms_of
from sonorant.types import Array, Progress

APPLICATION, VERSION = int.from_bytes(b"Sono"), 2

_SCHEMA = """
CREATE TABLE facts (name TEXT PRIMARY KEY, value);
CREATE TABLE files (name BLOB PRIMARY KEY, stamp TEXT, problems TEXT, first INT, end INT);
CREATE TABLE streams (first INTEGER PRIMARY KEY, lengths BLOB, classes BLOB);
CREATE TABLE passages (
    id INTEGER PRIMARY KEY, name BLOB, suffix, recording, speaker, start, end, line, text
);
CREATE TABLE words (word TEXT PRIMARY KEY, phones TEXT, classes BLOB) WITHOUT ROWID;
CREATE TABLE maps (ranker TEXT PRIMARY KEY, neurons BLOB, ids BLOB, winners BLOB);
CREATE VIRTUAL TABLE terms USING fts5(text, content='', tokenize='porter ascii')
"""
_RANKS = {suffix: rank for rank, suffix in enumerate(SUFFIXES)}
_WAIT = 600.0  # seconds, for another process that is indexing
_SURVEYED = 20  # files that stand for the folder's language
_ENGLISH_WORDS = {"the", "and", "of", "to", "that", "it", "you", "with", "this", "have"}
_LEAST_ENGLISH = 0.04  # share of a text that those words make


class Index:
    def __init__(self, path: Path | str) -> None:
        self.database = sqlite3.connect(path, timeout=_WAIT, isolation_level=None)
        self.database.execute("PRAGMA trusted_schema = OFF")
        self.database.execute("PRAGMA secure_delete = ON")  # a deleted file's passages are wiped

    def close(self) -> None:
        self.database.close()

    def rows(self, statement: str, *values: Any) -> list[Any]:
        return self.database.execute(statement, values).fetchall()

    def update(self, folder: Path, language: str | None, progress: Progress) -> list[SonorantError]:
        """Index what has changed, as one transaction. Returns the files that cannot be read."""
        found = _stamps(folder)
        if self._is_stale(language) or dict(self.rows("SELECT name, stamp FROM files")) != found:
            with self.database:
                self.rows("BEGIN IMMEDIATE")
                if self._is_stale(language):
                    self._reset(language or _likely_language(folder, found))
                self._follow(folder, found, progress)
        return [
            SonorantError(cause, remedy, path=folder / (os.fsdecode(name) + suffix))
            for name, problems in self.rows(
                "SELECT name, problems FROM files WHERE problems != '[]'"
            )
            for suffix, cause, remedy in json.loads(problems)
        ]

    @cached_property
    def size(self) -> int:
        return int(self.rows("SELECT total(end - first) FROM files")[0][0])

    @property
    def language(self) -> str:
        return str(self.rows("SELECT value FROM facts WHERE name = 'language'")[0][0])

    def holding(self, term: str) -> Array:
        """The passages that have the term, or another form of it."""
        (ids,) = self.rows(
            "SELECT group_concat(rowid) FROM terms WHERE terms MATCH ?", quoted(term)
        )[0]
        return np.fromstring(ids or "", np.int64, sep=",")

    def passages(self, ids: Iterable[int]) -> dict[int, tuple[str, Passage]]:
        """Each with its file's name, without the extension."""
        wanted = json.dumps(list(map(int, ids)))
        rows = self.rows(
            "SELECT * FROM passages WHERE id IN (SELECT value FROM json_each(?))", wanted
        )
        return {id: (os.fsdecode(name), Passage(*rest)) for id, name, *rest in rows}

    def sounds(self, words: Collection[str]) -> dict[str, Sound]:
        statement = "SELECT * FROM words WHERE word IN (SELECT value FROM json_each(?))"
        known = {w: Sound(p, c) for w, p, c in self.rows(statement, json.dumps(list(words)))}
        return known | sounds.pronounce(sorted(set(words) - known.keys()), self.language)

    @cached_property
    def stream(self) -> tuple[Array, Array, Array]:
        """The classes of all the sounds; and each passage's id, and its end among them."""
        rows = self.rows("SELECT * FROM streams")
        lengths = [np.frombuffer(row[1], "<u2") for row in rows]
        ids = [np.arange(row[0], row[0] + len(own)) for row, own in zip(rows, lengths, strict=True)]
        classes = np.frombuffer(b"".join(row[2] for row in rows), np.uint8)
        return classes, np.concatenate(ids), np.concatenate(lengths).cumsum(dtype=np.int64)

    def _is_stale(self, language: str | None) -> bool:
        if self.rows("PRAGMA user_version") != [(VERSION,)]:
            return True
        return language not in (None, self.language) or not self.rows("SELECT 1 FROM files LIMIT 1")

    def _reset(self, language: str) -> None:
        for pattern in (
            "CREATE VIRTUAL TABLE%",
            "CREATE TABLE%",
        ):  # the first own some of the others
            for (name,) in self.rows("SELECT name FROM sqlite_master WHERE sql LIKE ?", pattern):
                self.rows(f"DROP TABLE {quoted(name)}")
        for statement in _SCHEMA.split(";"):
            self.rows(statement)
        self.rows(f"PRAGMA application_id = {APPLICATION}")
        self.rows(f"PRAGMA user_version = {VERSION}")
        self.rows("INSERT INTO facts VALUES ('language', ?)", language)

    def _follow(self, folder: Path, found: dict[bytes, str], progress: Progress) -> None:
        indexed = {
            row[0]: row[1:] for row in self.rows("SELECT name, stamp, first, end FROM files")
        }
        for name, (stamp, first, end) in indexed.items():
            if found.get(name) != stamp:
                self._remove(name, first, end)
        new = [name for name in sorted(found) if indexed.get(name, [None])[0] != found[name]]
        first = self.rows("SELECT ifnull(max(end), 0) FROM files")[0][0]
        known: dict[str, bytes] = {}
        for done, name in enumerate(new, 1):
            passages, problems = read_passages(_paths(folder, name, found[name]))
            terms = [terms_of(passage.text) for passage in passages]
            fresh = self.sounds(set(chain.from_iterable(terms)).difference(known))
            known |= {word: sound.classes for word, sound in fresh.items()}
            self._insert("OR IGNORE INTO words", [(word, *sound) for word, sound in fresh.items()])
            self._insert("INTO passages", [(i, name, *p) for i, p in enumerate(passages, first)])
            self._insert("INTO terms (rowid, text)", list(enumerate(map(_joined, terms), first)))
            if heard := [b"".join(map(known.__getitem__, own)) for own in terms]:
                lengths = np.array(list(map(len, heard)), "<u2").tobytes()
                self._insert("INTO streams", [(first, lengths, b"".join(heard))])
            faults = json.dumps([(p.path, p.cause, p.remedy) for p in problems])
            self._insert("INTO files", [(name, found[name], faults, first, first + len(passages))])
            first += len(passages)
            progress("Indexing", done, len(new))
        self.rows("DELETE FROM maps")

    def _remove(self, name: bytes, first: int, end: int) -> None:
        old = self.rows("SELECT id, text FROM passages WHERE id >= ? AND id < ?", first, end)
        rows = [("delete", id, _joined(terms_of(text))) for id, text in old]
        self._insert("INTO terms (terms, rowid, text)", rows)
        self.rows("DELETE FROM passages WHERE id >= ? AND id < ?", first, end)
        self.rows("DELETE FROM streams WHERE first >= ? AND first < ?", first, end)
        self.rows("DELETE FROM files WHERE name = ?", name)

    def _insert(self, where: str, rows: Sequence[Sequence[Any]]) -> None:
        if rows:
            self.database.executemany(
                f"INSERT {where} VALUES ({','.join('?' * len(rows[0]))})", rows
            )


def quoted(term: str) -> str:
    """So that a query's words are never FTS5's operators."""
    return '"' + _joined([term]).replace('"', '""') + '"'


def _joined(terms: list[str]) -> str:
    return " ".join(terms).replace("'", "")


def _stamps(folder: Path) -> dict[bytes, str]:
    """For each name without its extension: its files' extensions, sizes and times."""
    groups: defaultdict[str, list[tuple[int, str]]] = defaultdict(list)
    for name, entry in _files(str(folder), "", set()):
        stem, suffix = os.path.splitext(name)  # noqa: PTH122
        if (rank := _RANKS.get(suffix.lower())) is not None:
            status = entry.stat()
            groups[stem].append(
                (rank, f"{suffix} {status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}")
            )
    return {os.fsencode(stem): ",".join(s for _, s in sorted(own)) for stem, own in groups.items()}


def _files(folder: str, prefix: str, seen: set[str]) -> Iterator[tuple[str, os.DirEntry[str]]]:
    """Hidden ones aside. Path objects would take most of a query's time."""
    if (real := os.path.realpath(folder)) in seen or not os.access(folder, os.R_OK | os.X_OK):
        return
    seen.add(real)
    for entry in sorted(os.scandir(folder), key=lambda entry: entry.name):
        if entry.name.startswith(".") or (entry.is_symlink() and not Path(entry).exists()):
            continue
        if entry.is_file():
            yield prefix + entry.name, entry
        elif entry.is_dir():
            yield from _files(entry.path, f"{prefix}{entry.name}/", seen)


def _paths(folder: Path, name: bytes, stamp: str) -> list[Path]:
    return [folder / (os.fsdecode(name) + own.split()[0]) for own in stamp.split(",")]


def _likely_language(folder: Path, found: dict[bytes, str]) -> str:
    names = sorted(found)[:: 1 + len(found) // _SURVEYED]
    passages = (
        p for name in names for p in read_passages(_paths(folder, name, found[name]))[0][:50]
    )
    terms = [term for passage in passages for term in terms_of(passage.text)]
    english = sum(term in _ENGLISH_WORDS for term in terms) >= _LEAST_ENGLISH * len(terms)
    return sounds.ENGLISH if english else sounds.LETTERS
