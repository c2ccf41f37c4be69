"""Short digests that change whenever a result might."""

import os
import stat
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import fields, is_dataclass
from functools import cache
from hashlib import sha256
from importlib.util import find_spec
from inspect import signature
from pathlib import Path, PurePath
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from sonorant.audio import Audio
from sonorant.choices import split_spec
from sonorant.corpus.recording import Recording
from sonorant.errors import SonorantError
from sonorant.transcript import Transcript
from sonorant.version import __version__

# Those whose repr says all.
_PLAIN = str, int, float, type(None), PurePath, type, Transcript, np.generic
_models: WeakKeyDictionary[Any, str] = WeakKeyDictionary()  # they are large, and never change


def fingerprint(*values: Any) -> str:
    """Of plain values, arrays, records, recordings and models, nested in any way."""
    digest = sha256()

    def add(value: Any) -> None:
        if isinstance(value, _PLAIN):
            digest.update(f"{value!a},".encode())
        elif isinstance(value, np.ndarray) and value.dtype != object:
            add((value.dtype.str, value.shape))
            digest.update(value.tobytes())
        elif isinstance(value, list | tuple | np.ndarray):
            digest.update(b"%d:" % len(value))
            for item in value:
                add(item)
        else:
            add(_parts(value))

    add(values)
    return digest.hexdigest()[:32]


def _parts(value: Any) -> Any:
    if isinstance(value, Recording):
        return repr([v for v in vars(value).values() if v is not value.audio]), value.audio
    if isinstance(value, Audio):
        if value.path is None:
            with suppress(SonorantError):  # working on it will say why
                return type(value), [*map(fingerprint, value.stored_blocks())]
            return None
        limits = [(k, v) for k, v in vars(value).items() if k[0] != "_" and isinstance(v, int)]
        return repr((type(value), stamp(value.path), limits))  # it may be a part of its file
    if hasattr(value, "state"):
        return _model(value)
    if isinstance(value, Mapping):
        return [*value.items()]
    if is_dataclass(value):
        return [getattr(value, field.name) for field in fields(value)]
    if isinstance(value, bytes):
        return np.frombuffer(value, np.uint8)
    if _defines(value, "__reduce__"):  # it says what it is made from
        return value.__reduce__()[1]
    if type(value).__module__.startswith("sonorant.") and not callable(value):
        return type(value), vars(value)
    return os.urandom(16)  # nothing is known of it, so it never counts as the same


def _model(model: Any) -> str:
    def digest() -> str:
        unrounded = {"exact": True} if "exact" in signature(model.state).parameters else {}
        return fingerprint(type(model), model.state(**unrounded))

    if _defines(model, "__hash__"):
        return digest()
    if model not in _models:
        _models[model] = digest()
    return _models[model]


def _defines(value: object, method: str) -> bool:
    return getattr(type(value), method) is not getattr(object, method)


def stamp(source: Any) -> Any:
    """What changes with the file that `source` may name. Anything else is itself.

    No file is read. Copying an older file over one keeps its time, but not its time of change.
    """
    if not isinstance(source, str | os.PathLike):
        return source
    path = source if isinstance(source, Path) else Path(source)
    try:
        status = path.stat()
    except (OSError, ValueError):
        return str(path)
    if not stat.S_ISREG(status.st_mode):  # a pipe never gives the same twice
        return str(path) if stat.S_ISDIR(status.st_mode) else os.urandom(16)
    times = status.st_mtime_ns, status.st_ctime_ns
    start = "" if path.is_absolute() else os.getcwd()  # noqa: PTH109
    return start, str(path), status.st_size, status.st_ino, *times


def stamp_method(spec: str | None) -> Any:
    """Of a method's name and settings, which may name files."""
    return spec, [stamp(part.partition("=")[2].strip()) for part in split_spec(spec or "")[1:]]


@cache
def program() -> str:
    """Installs from git share a version number, so the code counts too."""
    package, parts = Path(__file__).parents[1], []
    for folder, folders, names in os.walk(package):
        folders[:] = sorted(set(folders) - {"__pycache__"})
        for path in (Path(folder, name) for name in sorted(names)):
            small = path.suffix in (".py", ".html", ".js", ".css")
            parts.append(sha256(path.read_bytes()).hexdigest() if small else path.stat().st_size)
    return fingerprint(__version__, parts, bool(find_spec("espeakng_loader")))
