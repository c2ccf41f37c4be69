"""Reading text however it was saved, and writing files whole or not at all."""

import errno
import logging
import os
import platform
import re
import time
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from importlib import import_module
from itertools import count
from pathlib import Path

from sonorant.errors import SonorantError, UsageError
from sonorant.types import StrPath

logger = logging.getLogger(__name__)

MAX_TEXT_BYTES = 2**31
_UNPACKERS = {".gz": "gzip", ".xz": "lzma", ".bz2": "bz2"}
_PIECE_BYTES = 2**18
# What people's editors write. Rarer code pages would win by chance on a short transcript.
_WIDE = ["utf_16", "utf_16_le", "utf_16_be", "utf_32"]
_CODE_PAGES = [f"cp{page}" for page in (1252, 1250, 1251, *range(1253, 1258), 874, 932, 949, 950)]
_CODE_PAGES += ["koi8_r", "gb18030"]
_WESTERN_ALPHABETS = ["àâæçèéêëîïôùûüÿœñö", "äöüßéàè", "áéíñóúüªºï", "àáâãçéêíóôõúªº", "àèéìòùíóúç"]
_WESTERN_ALPHABETS += ["åäöæøéü", "áéíóúýðþæö"]
_announced: set[str] = set()  # a corpus in one code page gets one warning
_DRAFT = re.compile(r"\.sonorant-draft-(\w{8})-(\d{1,9})-\d+")
_ABANDONED_SECONDS = 24 * 3600
_drafts: set[Path] = set()
_numbers = count()


def read_text(path: StrPath) -> str:
    """The text of a file in any common encoding, perhaps compressed, with Unix line ends."""
    data = _read_bytes(Path(path))
    text = None
    if b"\0" not in data:
        with suppress(UnicodeDecodeError):
            text = data.decode()
    if text is None:
        text = _decoded(data, path)
    return text.lstrip("\ufeff").replace("\r\n", "\n").replace("\r", "\n").replace("\n\ufeff", "\n")


def _decoded(data: bytes, path: StrPath) -> str:
    from charset_normalizer import from_bytes

    # The library's statistics need more text than one sentence's transcript has.
    accents = {c for c in data.decode("cp1252", "replace").lower() if c.isalpha() and c > "~"}
    western = any(accents <= set(alphabet) for alphabet in _WESTERN_ALPHABETS)
    wide = b"\0" in data or data[:2] in (b"\xff\xfe", b"\xfe\xff")
    pages = _WIDE if wide else _CODE_PAGES[:1] if western else _CODE_PAGES
    if (best := from_bytes(data, cp_isolation=pages, threshold=0.7).best()) is None:
        raise SonorantError("is not text in a known encoding", "Save it as UTF-8.", path=path)
    if not wide and not western and best.encoding not in _announced:
        _announced.add(best.encoding)
        advice = "If its letters look wrong, save it as UTF-8"
        logger.warning("%s is read as %s. %s.", path, best.encoding, advice)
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


class UnreadableError(SonorantError):
    """The system would not hand over a file. It may later, or on another machine."""


class NoRoomError(SonorantError):
    """The disk or the user's quota is full, so the next file would fail too."""


class TooLargeError(SonorantError):
    """The file system or the process has a limit on the size of a file."""


def unreadable(path: StrPath, error: Exception) -> SonorantError:
    """What to tell the user when the system will not hand over a file."""
    if isinstance(error, FileNotFoundError):
        return UnreadableError("does not exist", "Check the path.", path=path)
    reason = getattr(error, "strerror", None) or error
    return UnreadableError(f"cannot be read ({reason})", "Check the file.", path=path)


def unwritable(path: StrPath, error: OSError) -> SonorantError:
    """What to tell the user when the system will not take a file."""
    cause = f"cannot be written ({error.strerror or error})"
    kind = _WRITING_ERRORS.get(error.errno, SonorantError)
    return kind(cause, "Choose another place, or make room.", path=path)


_WRITING_ERRORS: dict[int | None, type[SonorantError]] = {
    errno.ENOSPC: NoRoomError,
    errno.EDQUOT: NoRoomError,
    errno.EFBIG: TooLargeError,
}


@contextmanager
def atomic_write(path: StrPath) -> Iterator[Path]:
    """Yield a temporary path beside `path`, which takes its place if the block succeeds."""
    target = Path(path)
    folder, writer = target.parent, f"{_machine()}-{os.getpid()}-{next(_numbers)}"
    temporary = folder / f".sonorant-draft-{writer}"
    try:
        if os.access(target, os.F_OK) and not (target.is_file() or target.is_dir()):
            raise UsageError("is a device or a pipe", "Name a file.", path=path)
        if not folder.is_dir():
            folder.mkdir(parents=True, exist_ok=True)
        _sweep(folder)
        try:
            _drafts.add(temporary)
            yield temporary
            temporary.replace(target)
        except BaseException:
            temporary.unlink(missing_ok=True)
            raise
        finally:
            _drafts.discard(temporary)
    except OSError as error:
        raise unwritable(path, error) from error


def discard_drafts() -> None:
    """For a process that must end now, whatever its threads are writing."""
    for temporary in list(_drafts):
        with suppress(OSError):
            temporary.unlink()


@cache
def _sweep(folder: Path) -> None:
    """Remove the drafts of killed processes. Another machine's may be alive until they are old."""
    with suppress(OSError):
        for draft in filter(None, map(_DRAFT.fullmatch, os.listdir(folder))):  # noqa: PTH208
            with suppress(OSError):
                path, ended = folder / draft[0], draft[1] == _machine() and _ended(int(draft[2]))
                if ended or time.time() - path.stat().st_mtime > _ABANDONED_SECONDS:
                    path.unlink()


def _ended(process: int) -> bool:
    try:
        if os.name == "posix":  # on Windows, this would end it
            os.kill(process, 0)
    except ProcessLookupError:
        return True
    return False


@cache
def _machine() -> str:
    return f"{zlib.crc32(platform.node().encode()):08x}"
