"""Reads a user's phonetic classes, and the lines of any such file."""

import re
import unicodedata
from collections.abc import Iterator

from sonorant.errors import SonorantError
from sonorant.files import read_text
from sonorant.types import StrPath


def numbered_lines(path: StrPath) -> Iterator[tuple[int, str]]:
    """The lines of a class or rule file that hold more than a comment, which starts with ";"."""
    for number, line in enumerate(unicodedata.normalize("NFC", read_text(path)).split("\n"), 1):
        line = re.split(r"(?:^|\s);", line)[0].strip()
        if line and not line.startswith("#"):
            yield number, line


def read_classes(path: StrPath) -> dict[str, frozenset[str]]:
    """A user's phonetic classes: on each line a name, then its phones."""
    layout = "Each line needs a name, then phones with spaces between them."
    classes: dict[str, frozenset[str]] = {}
    for number, line in numbered_lines(path):
        name, *phones = re.sub(r"^([^\s:=]+)\s*[:=]|[,;]", r"\1 ", line).split() or [line]
        if not phones or name in classes:
            fault = "is listed twice" if phones else "has no phones"
            raise SonorantError(f"line {number}: {name[:40]!r} {fault}", layout, path=path)
        classes[name] = frozenset(phones)
    if not classes:
        raise SonorantError("there are no classes in it", layout, path=path)
    return classes
