"""Tells Sonorant's own untouched outputs from files that a person made or edited."""

from contextlib import suppress
from hashlib import blake2b
from pathlib import Path
from unicodedata import normalize

LEDGER_NAME = ".sonorant-outputs"


class Ledger:
    """The fingerprints of what was written, kept in a hidden file in each output folder.

    Losing that file is safe: everything then counts as the user's own.
    """

    def __init__(self) -> None:
        self._known: dict[Path, set[bytes]] = {}

    def is_ours(self, path: Path) -> bool:
        if known := self._fingerprints(path.absolute().parent):
            with suppress(OSError):
                return _fingerprint(path, path.read_bytes()) in known
        return False

    def record(self, folder: Path, path: Path, content: bytes) -> None:
        fingerprint = _fingerprint(path, content)
        if fingerprint not in self._fingerprints(folder.absolute()):
            with suppress(OSError), (folder / LEDGER_NAME).open("ab") as file:
                file.write(fingerprint + b"\n")

    def _fingerprints(self, folder: Path) -> set[bytes]:
        if folder not in self._known:
            known = set() if folder == folder.parent else self._fingerprints(folder.parent)
            with suppress(OSError):
                known = known | set((folder / LEDGER_NAME).read_bytes().split())
            self._known[folder] = known
        return self._known[folder]


def _fingerprint(path: Path, content: bytes) -> bytes:
    name = normalize("NFC", path.name).encode(errors="replace")
    return blake2b(name + b"\0" + content, digest_size=8).hexdigest().encode()
