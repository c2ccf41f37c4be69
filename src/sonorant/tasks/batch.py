"""What the tasks that work through many recordings share: their results and their output files."""

import logging
import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, suppress
from dataclasses import replace
from functools import cached_property
from itertools import count
from pathlib import Path, PurePosixPath
from typing import NamedTuple, TypeVar

from sonorant.corpus.folders import BESIDE
from sonorant.corpus.ledger import Ledger, file_fingerprint
from sonorant.corpus.recording import Corpus, Recording
from sonorant.errors import SonorantError, UsageError
from sonorant.files import atomic_write
from sonorant.formats.registry import EXTENSIONS, render
from sonorant.transcript import Transcript
from sonorant.types import StrPath

logger = logging.getLogger(__name__)

Result = TypeVar("Result")
# One too large to hold is a function, of a temporary path to fill and of the final one.
Content = str | bytes | Callable[[Path, Path], None]


class Converted(list[Result]):
    """The successes, in the order of the inputs. `skipped` of them come from an earlier run."""

    def __init__(
        self, results: Iterable[Result] = (), failures: Iterable[SonorantError] = ()
    ) -> None:
        super().__init__(results)
        self.failures, self.skipped = list(failures), 0


class Results(Converted[Transcript]):
    """Each one's `doubts` say why it is doubtful."""


class Saved(NamedTuple):
    extension: str
    path: Path
    fingerprint: bytes
    wanted: Path  # differs from `path` if a user's file is there


class Rendering(NamedTuple):
    """Gives a transcript's files by their extensions, in this process or in a worker's."""

    formats: Sequence[str]
    home: Path  # where a relative path starts

    def __call__(
        self,
        recording: Recording,
        transcript: Transcript,
        shown: Callable[[Transcript, str], Transcript] = lambda transcript, format: transcript,
    ) -> dict[str, Content]:
        files: dict[str, Content] = {}
        placed = replace(transcript, audio=transcript.audio and self.home / transcript.audio)
        for format in self.formats:
            if format == "html":
                from sonorant.report.review import review_page

                text = review_page(transcript, recording.audio, title=str(recording.name))
            else:
                text = render(shown(placed, format), format, name=recording.name.name)
            files[EXTENSIONS[format]] = text
        return files


class Outputs:
    """Writes results under `folder`, replacing nothing but Sonorant's own untouched outputs.

    Where a name is taken, `beside` is added to it. Safe to use from several threads.
    """

    def __init__(
        self,
        folder: StrPath | None,
        formats: str | Sequence[str],
        corpus: Corpus,
        *,
        beside: str = BESIDE,
    ) -> None:
        self.formats, self._beside = _format_names(formats), beside
        self.folder = None if folder is None else _usable(Path(folder))
        self.render = Rendering(self.formats if self.folder else (), Path.cwd())
        self._recordings, self._ledger = list(corpus.recordings), Ledger()
        self._names = {recording.name for recording in corpus.recordings}

    def write(self, recording: Recording, transcript: Transcript) -> None:
        if self.folder:
            self.save_all(recording.name, self.render(recording, transcript))

    def write_index(self, pages: Mapping[PurePosixPath, tuple[Path, Transcript]]) -> None:
        """Of the review pages, given by their recordings' names."""
        from sonorant.report.review import review_index

        assert self.folder
        listed = (pages[name] for name in sorted(pages))
        links = [(path.relative_to(self.folder).as_posix(), found) for path, found in listed]
        names = (PurePosixPath("_" * length + "index") for length in count())
        name = next(name for name in names if name not in self._names)
        self.save(name, ".html", review_index(links))

    def save(self, name: PurePosixPath, extension: str, content: Content) -> Path:
        """Write any file with the same care. Returns where it is."""
        return self.save_all(name, {extension: content})[extension]

    def save_all(
        self,
        name: PurePosixPath,
        contents: Mapping[str, Content],
        when_ready: Callable[[list[Saved]], None] = lambda saved: None,
    ) -> dict[str, Path]:
        """Files by their extensions. None takes its place until all are ready."""
        with ExitStack() as drafts:
            saved = [self._draft(name, *file, drafts) for file in contents.items()]
            when_ready(saved)
        for file in saved:
            if file.path != file.wanted:
                message = "%s is an input or your own work, so the result is in %s"
                logger.warning(message, file.wanted, file.path.name)
        return {file.extension: file.path for file in saved}

    def _draft(
        self, name: PurePosixPath, extension: str, content: Content, drafts: ExitStack
    ) -> Saved:
        assert self.folder
        if isinstance(content, str):
            content = content.encode(errors="replace")
        paths = self._paths(name, extension)
        wanted = path = next(paths)
        while os.path.lexists(path) and not self._replaceable(path):
            with suppress(OSError):
                if isinstance(content, bytes) and path.read_bytes() == content:
                    return Saved(extension, path, file_fingerprint(path, content), path)
            path = next(paths)
        temporary = drafts.enter_context(atomic_write(path))
        if isinstance(content, bytes):
            temporary.write_bytes(content)
        else:
            content(temporary, path)
        fingerprint = file_fingerprint(path, content if isinstance(content, bytes) else temporary)
        self._ledger.record(self.folder, fingerprint)
        return Saved(extension, path, fingerprint, wanted)

    def _paths(self, name: PurePosixPath, extension: str) -> Iterator[Path]:
        assert self.folder
        yield self.folder / f"{name}{extension}"
        for number in count(1):
            stem = f"{name}{self._beside}" + (f"-{number}" if number > 1 else "")
            if PurePosixPath(stem) not in self._names:
                yield self.folder / f"{stem}{extension}"

    def _replaceable(self, path: Path) -> bool:
        """A power cut can leave a file empty."""
        empty = path.is_file() and not path.is_symlink() and not path.stat().st_size
        return (empty or self._ledger.is_ours(path)) and _identity(path) not in self._inputs

    @cached_property
    def _inputs(self) -> set[tuple[int, int] | None]:
        return {_identity(p) for r in self._recordings for p in (r.transcript_path, r.audio.path)}


def _usable(folder: Path) -> Path:
    """Said once before any work, and not for each input after it."""
    nearest = next(p for p in (folder, *folder.absolute().parents) if os.path.exists(p))  # noqa: PTH110
    if not nearest.is_dir():
        raise UsageError("is a file", "Give a folder for the outputs.", path=nearest)
    if not os.access(nearest, os.W_OK | os.X_OK):
        raise UsageError("cannot be written to", "Choose another place.", path=nearest)
    return folder


def _format_names(formats: str | Sequence[str]) -> list[str]:
    listed = formats if isinstance(formats, str) else ",".join(formats)
    names = [name.lower().lstrip(".") for name in listed.replace(",", " ").split()]
    for name in names or [""]:
        if name not in EXTENSIONS:
            raise UsageError(
                f"there is no format {name!r}", f"Choose from {', '.join(EXTENSIONS)}."
            )
    return list(dict.fromkeys(names))


def _identity(path: Path | None) -> tuple[int, int] | None:
    """The same for every name of a file, through links and in any letter case."""
    with suppress(OSError):
        if path:
            status = path.stat()
            return status.st_dev, status.st_ino
    return None
