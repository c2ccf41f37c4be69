"""Tells Sonorant's own untouched outputs from files that a person made or edited."""

from contextlib import suppress
from hashlib import blake2b, file_digest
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
                return file_fingerprint(path) in known
        return False

    def record(self, folder: Path, fingerprint: bytes) -> None:
        """Call it before the file takes its name. A line that a full disk cut short harms none."""
        if fingerprint not in self._fingerprints(folder.absolute()):
            with suppress(PermissionError), (folder / LEDGER_NAME).open("ab") as file:
                file.write(b"\n" + fingerprint)

    def _fingerprints(self, folder: Path) -> set[bytes]:
        if folder not in self._known:
            known = set() if folder == folder.parent else self._fingerprints(folder.parent)
            with suppress(OSError):
                known = known | set((folder / LEDGER_NAME).read_bytes().split())
            self._known[folder] = known
        return self._known[folder]


def file_fingerprint(path: Path, content: bytes | Path | None = None) -> bytes:
    """Of the file as it stands, unless its `content` is given, or the draft that holds it."""
    digest = blake2b(normalize("NFC", path.name).encode(errors="replace") + b"\0", digest_size=8)
    if isinstance(content, bytes):
        digest.update(content)
    else:
        with (content or path).open("rb") as file:
            file_digest(file, lambda: digest)
    return digest.hexdigest().encode()
