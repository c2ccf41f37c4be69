"""Run a batch: pass over what an earlier run finished, and save each result as it comes."""

import logging
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import PurePosixPath
from typing import Any, NamedTuple, TypeVar

from sonorant.corpus.recording import Recording
from sonorant.errors import SonorantError
from sonorant.files import NoRoomError, TooLargeError, UnreadableError
from sonorant.tasks.batch import Content, Converted, Outputs, Saved
from sonorant.tasks.fingerprint import fingerprint, program
from sonorant.tasks.receipts import Receipt, Receipts
from sonorant.types import Progress

logger = logging.getLogger(__name__)

_MOST_TOO_LARGE = 3  # files in a row: then the limit is no fault of theirs

Lot = Sequence[Recording]  # those whose results depend on each other
Result = TypeVar("Result")
Gathered = TypeVar("Gathered", bound=Converted[Any])


class Made(NamedTuple):
    result: Any  # None if its one file is all there is: that file's path is then the result
    files: Mapping[str, Content] = {}  # by extension


Outcome = tuple[Recording, Made | SonorantError]


def made_each(
    make: Callable[[Recording, Result], Made],
    found: Iterable[tuple[Recording, Result | SonorantError]],
) -> Iterator[Outcome]:
    """A failure, before or in `make`, stops no other."""
    for recording, result in found:
        try:
            made = result if isinstance(result, SonorantError) else make(recording, result)
        except SonorantError as error:
            made = error
        yield recording, made


@dataclass
class _Entry:
    name: PurePosixPath
    key: str  # the fingerprint of all that its result depends on
    pooled: bool  # with others, in a lot
    done: Receipt | None
    skipped: bool


class Batch:
    """`settings` holds all that the results depend on, but for the recordings and the formats.

    `kind` is the results' dataclass. With `redo`, no earlier result is used.
    """

    def __init__(
        self,
        command: str,
        outputs: Outputs,
        settings: object,
        *,
        kind: type | None = None,
        redo: bool = False,
        remember: bool = True,
    ) -> None:
        self._outputs, self._settings, self._redo = outputs, settings, redo
        folder = outputs.folder if remember else None
        self._receipts = folder and Receipts(folder, command, kind)
        self._entries: dict[int, _Entry] = {}  # by the recording's identity: names may repeat
        self._order: list[_Entry] = []
        self._too_large = 0

    def unfinished(self, lots: Sequence[Lot]) -> list[Lot]:
        """Whole lots, since one recording's result depends on the others of its lot."""
        receipts = self._receipts
        common = receipts and fingerprint(program(), self._outputs.formats, self._settings)
        for lot in lots:
            key = fingerprint(common, lot) if receipts else ""
            for recording in lot:
                found = receipts.find(recording.name, key) if receipts and not self._redo else None
                skipped = bool(found and found.files)
                entry = _Entry(recording.name, key, len(lot) > 1, found, skipped)
                self._order.append(self._entries.setdefault(id(recording), entry))
        if count := sum(entry.skipped for entry in self._order):
            message = "Skipped %d of %d, which an earlier run finished. --redo does them again."
            logger.info(message, count, len(self._order))
        return [lot for lot in lots if not all(self._entries[id(r)].done for r in lot)]

    def keep(self, recording: Recording, made: Made | SonorantError) -> None:
        """Safe to call from several threads. A full disk ends the batch."""
        entry = self._entries[id(recording)]
        try:
            if isinstance(made, Made):
                self._save(entry, made)
                return
            made.path = made.path or recording.audio.path
            # Trying it again would cost its whole lot, so only what may pass is tried again.
            if entry.pooled and not isinstance(made, UnreadableError):
                self._record(entry, made, [])
            failure = made
        except SonorantError as error:
            failure = error
        self._too_large += isinstance(failure, TooLargeError)
        if isinstance(failure, NoRoomError) or self._too_large >= _MOST_TOO_LARGE:
            if self._receipts:
                failure.remedy = "Make room and run the same command again: what is done is kept."
            raise failure
        # Its traceback would keep the samples of every frame that it passed through.
        entry.done, entry.skipped = Receipt(failure.with_traceback(None), {}), False

    def keep_all(
        self, outcomes: Iterable[Outcome], lots: Sequence[Lot], stage: str, progress: Progress
    ) -> None:
        total = sum(map(len, lots))
        progress(stage, 0, total)
        for done, outcome in enumerate(outcomes, 1):
            self.keep(*outcome)
            progress(stage, done, total)

    def gathered(self, results: Gathered) -> Gathered:
        """Adds every input's result or failure, and writes the index of any review pages."""
        pages = {}
        for entry in self._order:
            assert entry.done
            result, files = entry.done
            if isinstance(result, SonorantError):
                results.failures.append(result)
                continue
            results.append(next(iter(files.values())) if result is None else result)
            results.skipped += entry.skipped
            if files and "html" in self._outputs.formats:
                pages[entry.name] = files[".html"], result
        if pages:
            self._outputs.write_index(pages)
        return results

    def _save(self, entry: _Entry, made: Made) -> None:
        if entry.skipped and entry.done and _is_same(entry.done, made):
            return  # it was worked on for the sake of its lot
        files = {}
        if self._outputs.folder:
            record = partial(self._record, entry, made.result)
            files = self._outputs.save_all(entry.name, made.files, record)
        entry.done, entry.skipped, self._too_large = Receipt(made.result, files), False, 0

    def _record(self, entry: _Entry, result: object, saved: Sequence[Saved]) -> None:
        if self._receipts:
            self._receipts.record(entry.name, entry.key, result, saved)


def _is_same(done: Receipt, made: Made) -> bool:
    """They differ if another of their lot could not be read in one of the runs."""
    if made.result is not None:
        return bool(done.result == made.result)
    with suppress(OSError):
        return {
            extension: path.read_bytes() for extension, path in done.files.items()
        } == made.files
    return False
