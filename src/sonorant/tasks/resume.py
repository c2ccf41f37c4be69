"""Run a batch: pass over what an earlier run finished, and save each result as it comes."""

import logging
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial
from pathlib import PurePosixPath
from typing import Any, NamedTuple, TypeVar

from sonorant.corpus.recording import Recording
from sonorant.errors import SonorantError
from sonorant.files import NoRoomError, TooLargeError, UnreadableError
from sonorant.tasks.batch import Content, Converted, Outputs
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
        self._order: list[PurePosixPath] = []
        self._keys: dict[PurePosixPath, str] = {}
        self._pooled: set[PurePosixPath] = set()
        self._done: dict[PurePosixPath, Receipt] = {}
        self._skipped: set[PurePosixPath] = set()
        self._too_large = 0

    def unfinished(self, lots: Sequence[Lot]) -> list[Lot]:
        """Whole lots, since one recording's result depends on the others of its lot."""
        self._order = [recording.name for lot in lots for recording in lot]
        if not self._receipts:
            return list(lots)
        common = fingerprint(program(), self._outputs.formats, self._settings)
        for lot in lots:
            key = fingerprint(common, lot)
            for name in (recording.name for recording in lot):
                self._keys[name] = key
                if len(lot) > 1:
                    self._pooled.add(name)
                if not self._redo and (receipt := self._receipts.find(name, key)):
                    self._done[name] = receipt
        self._skipped = {name for name, done in self._done.items() if done.files}
        if self._skipped:
            message = "Skipped %d of %d, which an earlier run finished. --redo does them again."
            logger.info(message, len(self._skipped), len(self._order))
        return [lot for lot in lots if any(r.name not in self._done for r in lot)]

    def keep(self, recording: Recording, made: Made | SonorantError) -> None:
        """Safe to call from several threads. A full disk ends the batch."""
        name = recording.name
        try:
            if isinstance(made, Made):
                self._save(name, made)
                return
            # Trying it again would cost its whole lot, so only what may pass is tried again.
            if name in self._pooled and not isinstance(made, UnreadableError):
                self._record(name, made, [])
            failure = made
        except SonorantError as error:
            failure = error
        self._too_large += isinstance(failure, TooLargeError)
        if isinstance(failure, NoRoomError) or self._too_large >= _MOST_TOO_LARGE:
            if self._receipts:
                failure.remedy = "Make room and run the same command again: what is done is kept."
            raise failure
        self._skipped.discard(name)
        self._done[name] = Receipt(failure, {})

    def keep_all(
        self, outcomes: Iterable[Outcome], lots: Sequence[Lot], stage: str, progress: Progress
    ) -> None:
        if total := sum(map(len, lots)):
            progress(stage, 0, total)
            for done, outcome in enumerate(outcomes, 1):
                self.keep(*outcome)
                progress(stage, done, total)

    def gathered(self, results: Gathered) -> Gathered:
        """Adds every input's result or failure, and writes the index of any review pages."""
        pages = {}
        for name in self._order:
            result, files = self._done[name]
            if isinstance(result, SonorantError):
                results.failures.append(result)
                continue
            results.append(next(iter(files.values())) if result is None else result)
            if files and "html" in self._outputs.formats:
                pages[name] = files[".html"], result
        if pages:
            self._outputs.write_index(pages)
        results.skipped = len(self._skipped)
        return results

    def _save(self, name: PurePosixPath, made: Made) -> None:
        if name in self._skipped and self._done[name].result == made.result:
            return  # it was worked on for the sake of its lot
        files = {}
        if self._outputs.folder:
            record = partial(self._record, name, made.result)
            files = self._outputs.save_all(name, made.files, record)
        self._skipped.discard(name)
        self._done[name], self._too_large = Receipt(made.result, files), 0

    def _record(self, name: PurePosixPath, result: object, saved: Sequence[Any]) -> None:
        if self._receipts:
            self._receipts.record(name, self._keys[name], result, saved)
