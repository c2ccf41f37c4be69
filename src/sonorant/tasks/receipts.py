"""What an output folder remembers of each finished input: its sources, files and result."""

import json
import os
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import is_dataclass
from functools import cache
from hashlib import sha256, shake_256
from operator import attrgetter
from pathlib import Path
from types import UnionType
from typing import Any, NamedTuple, get_args, get_origin, get_type_hints

import numpy as np

from sonorant.corpus.ledger import file_fingerprint
from sonorant.errors import SonorantError
from sonorant.files import unwritable
from sonorant.tasks.batch import Saved

RECEIPTS_NAME = ".sonorant-done"


class Receipt(NamedTuple):
    result: Any  # or the error that took its place
    files: dict[str, Path]  # by extension


class Receipts:
    """One small file for each input, so that runs can share a folder. Losing one is safe.

    Each is sealed with its key, so that text that a user edits out or deletes is not left in it.
    `kind` is the results' dataclass, if there is more to them than their files.
    """

    def __init__(self, folder: Path, command: str, kind: type | None = None) -> None:
        self._folder, self._command, self._kind = folder, command, kind

    def find(self, name: object, key: str) -> Receipt | None:
        """None unless it has this key, and its files are as they were written."""
        place = self._path(name)
        with suppress(OSError, ValueError, TypeError):
            saved, result, failure = json.loads(_sealed(place.read_bytes(), key + place.name))
            if all(self._is_intact(*file[1:]) for file in saved):
                if failure:
                    cause, remedy, path = failure
                    return Receipt(SonorantError(cause, remedy, path=path and Path(path)), {})
                files = {extension: self._folder / path for extension, path, *_ in saved}
                return Receipt(self._kind and _reader(self._kind)(result), files)
        return None

    def record(self, name: object, key: str, result: Any, saved: Sequence[Saved] = ()) -> None:
        """It may come before the files are in place, since it counts only once they are."""
        failure = None
        if isinstance(result, SonorantError):
            result, failure = None, (result.cause, result.remedy, result.path)
        files = [
            (s.extension, self._inside(s.path), s.fingerprint.decode(), self._inside(s.wanted))
            for s in saved
        ]
        text = json.dumps([files, result, failure], default=_plain, separators=(",", ":"))
        path = self._path(name)
        try:
            with suppress(PermissionError):  # in a shared folder, they may be another user's
                if not path.parent.is_dir():
                    path.parent.mkdir(parents=True, exist_ok=True)
                # In place, since half a receipt counts as none.
                path.write_bytes(_sealed(text.encode(), key + path.name))
        except OSError as error:
            raise unwritable(path, error) from error

    def _is_intact(self, path: str, expected: str, wanted: str) -> bool:
        """A result that went beside a user's file belongs in its place once that is gone."""
        same = file_fingerprint(self._folder / path).decode() == expected
        return same and (path == wanted or os.path.lexists(self._folder / wanted))

    def _inside(self, path: Path) -> str:
        return "/".join(path.parts[len(self._folder.parts) :])

    def _path(self, name: object) -> Path:
        """Hidden too, so that a search for outputs by pattern passes over it."""
        digest = sha256(ascii((self._command, str(name))).encode())
        return self._folder.joinpath(RECEIPTS_NAME, f".{digest.hexdigest()[:32]}")


def _sealed(data: bytes, secret: str) -> bytes:
    """Sealing again with the same secret opens it. Any other gives noise."""
    mask = shake_256(secret.encode()).digest(len(data))
    return (np.frombuffer(data, np.uint8) ^ np.frombuffer(mask, np.uint8)).tobytes()


def _plain(value: Any) -> Any:
    return _writer(value.__class__)(value)


@cache
def _writer(kind: Any) -> Callable[[Any], Any]:
    if is_dataclass(kind):
        return attrgetter(*kind.__dataclass_fields__)
    return np.generic.item if issubclass(kind, np.generic) else os.fspath


@cache
def _reader(kind: Any) -> Callable[[Any], Any]:
    """Turns the JSON of a value of this type back into it."""
    if get_origin(kind) is tuple:
        item = _reader(get_args(kind)[0])
        return lambda stored: tuple(map(item, stored))
    if isinstance(kind, UnionType):
        present = _reader(get_args(kind)[0])
        return lambda stored: None if stored is None else present(stored)
    if isinstance(kind, type) and is_dataclass(kind):
        parts = [_reader(hint) for hint in get_type_hints(kind).values()]
        return lambda stored: kind(*[read(v) for read, v in zip(parts, stored, strict=True)])
    return kind  # type: ignore[no-any-return]
