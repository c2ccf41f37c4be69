"""Nested dictionaries of JSON values and arrays, as one zip. Reading it runs no code."""

import json
import tokenize
import zipfile
import zlib
from io import BytesIO
from typing import Any

import numpy as np

from sonorant.files import atomic_write
from sonorant.types import State, StrPath

INDEX = "index.json"
_ARRAY = "$array"
_MOST_BYTES = 4 << 30  # unpacked
# What a damaged or foreign file can raise while it is unpacked and checked.
DAMAGE = (
    zipfile.BadZipFile,
    zlib.error,
    tokenize.TokenError,  # from an array's header
    SyntaxError,
    ArithmeticError,
    AttributeError,
    EOFError,
    LookupError,
    MemoryError,
    RuntimeError,
    TypeError,
    ValueError,
)


def write_archive(state: State, path: StrPath, *, compress: bool = True) -> None:
    """The same state always gives the same bytes."""
    names: dict[bytes, str] = {}  # equal arrays are stored once

    def set_aside(array: Any) -> State:
        buffer = BytesIO()
        np.save(buffer, np.asarray(array, order="C"), allow_pickle=False)
        return {_ARRAY: [names.setdefault(buffer.getvalue(), f"{len(names)}.npy")]}

    index = json.dumps(state, default=set_aside, sort_keys=True).encode()
    method = zipfile.ZIP_DEFLATED if compress else zipfile.ZIP_STORED
    with atomic_write(path) as temporary, zipfile.ZipFile(temporary, "w") as archive:
        for content, name in [*names.items(), (index, INDEX)]:
            archive.writestr(zipfile.ZipInfo(name), content, method, compresslevel=4)


def read_archive(path: StrPath) -> State:
    """Raises OSError, or one of DAMAGE."""
    room = _MOST_BYTES

    def unpacked(name: str) -> bytes:
        nonlocal room
        member = archive.getinfo(name)
        if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise ValueError("it is packed in another way")
        if (room := room - member.file_size) < 0:  # counted at each use of an array
            raise ValueError(f"it unpacks to more than {_MOST_BYTES >> 30} GB")
        return archive.read(member)

    def restore(value: State) -> Any:
        if isinstance(value.get(_ARRAY), list):
            return np.load(BytesIO(unpacked(value[_ARRAY][0])), allow_pickle=False)
        return value

    with zipfile.ZipFile(path) as archive:
        state: State = json.loads(unpacked(INDEX), object_hook=restore)
    return state
