"""Reading text however it was saved, and writing files whole or not at all."""

import logging
import os
import re
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from importlib import import_module
from pathlib import Path

from sonorant.errors import SonorantError
from sonorant.types import StrPath

logger = logging.getLogger(__name__)

MAX_TEXT_BYTES = 2**31
_UNPACKERS = {".gz": "gzip", ".xz": "lzma", ".bz2": "bz2"}
_PIECE_BYTES = 2**18
# What people's editors write. Rarer code pages would win by chance on a short transcript.
_WIDE = ["utf_16", "utf_16_le", "utf_16_be", "utf_32"]
_LATIN = ["cp1252", "cp1250", "cp1254", "cp1257"]
_OTHER = ["cp1251", "koi8_r", "cp1253", "cp1255", "cp1256", "cp874", "cp932", "cp949", "cp950"]
_announced: set[str] = set()  # a corpus in one code page gets one warning


def read_text(path: StrPath) -> str:
    """The text of a file in any common encoding, perhaps compressed, with Unix line ends."""
    data = _read_bytes(Path(path))
    text = None
    if b"\0" not in data:
        with suppress(UnicodeDecodeError):
            text = data.decode()
    if text is None:
        text = _decoded(data, path)
    return text.lstrip("\ufeff").replace("\r\n", "\n").replace("\r", "\n")


def _decoded(data: bytes, path: StrPath) -> str:
    from charset_normalizer import from_bytes

    # Other scripts have whole words outside ASCII, where Latin ones have an accent or two.
    latin = not re.search(rb"[\x80-\xff]{5}|(?<![a-zA-Z])[\xc0-\xff]{3} [\xc0-\xff]", data)
    wide = b"\0" in data or data[:2] in (b"\xff\xfe", b"\xfe\xff")
    pages = _LATIN if latin else [*_LATIN, *_OTHER, "gb18030"]
    matches = from_bytes(data, cp_isolation=_WIDE if wide else pages, threshold=0.7)
    if (best := matches.best()) is None:
        raise SonorantError("is not text in a known encoding", "Save it as UTF-8.", path=path)
    # A few accents fit several code pages equally well, and the Western one is the most used.
    western = (m for m in matches if "cp1252" in m.could_be_from_charset)
    if latin and not re.search(rb"[a-z][\xa1-\xac\xb3\xb9-\xbf][a-z]", data):  # symbols in words
        best = next((m for m in western if m.coherence >= best.coherence - 0.03), best)
    if not wide and best.encoding not in _announced:
        _announced.add(best.encoding)
        logger.warning(
            "%s is read as %s. If its letters look wrong, save it as UTF-8.", path, best.encoding
        )
    return str(best)


def _read_bytes(path: Path) -> bytes:
    opener = import_module(_UNPACKERS.get(path.suffix.lower(), "io")).open
    pieces: list[bytes] = []
    try:
        with opener(path, "rb") as file:
            while len(pieces) * _PIECE_BYTES <= MAX_TEXT_BYTES:
                if not (piece := file.read(_PIECE_BYTES)):
                    return b"".join(pieces)
                pieces.append(piece)
    except Exception as error:  # each decompressor has error types of its own
        raise unreadable(path, error) from error
    raise SonorantError(f"holds over {MAX_TEXT_BYTES >> 30} GB of text", "Split it.", path=path)


def unreadable(path: StrPath, error: Exception) -> SonorantError:
    """What to tell the user when the system will not hand over a file."""
    if isinstance(error, FileNotFoundError):
        return SonorantError("does not exist", "Check the path.", path=path)
    reason = getattr(error, "strerror", None) or error
    return SonorantError(f"cannot be read ({reason})", "Check the file.", path=path)


@contextmanager
def atomic_write(path: StrPath) -> Iterator[Path]:
    """Yield a temporary path beside `path`, which takes its place if the block succeeds."""
    target = Path(path)
    temporary = target.parent / f".{os.getpid()}-{threading.get_ident()}-{target.name[-40:]}"
    try:
        if not target.parent.is_dir():
            target.parent.mkdir(parents=True, exist_ok=True)
        try:
            yield temporary
            temporary.replace(target)
        except BaseException:
            temporary.unlink(missing_ok=True)
            raise
    except OSError as error:
        cause = f"cannot be written ({error.strerror or error})"
        raise SonorantError(cause, "Choose another place, or make room.", path=path) from error
