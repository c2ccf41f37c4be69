"""Runs a task that takes each recording by itself, such as turning it into another file."""

import os
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path, PurePosixPath
from typing import Any

from sonorant.audio_out import SUFFIXES, encode_audio
from sonorant.corpus.ledger import Ledger
from sonorant.corpus.recording import Corpus, Recording
from sonorant.errors import SonorantError, UsageError
from sonorant.parallel import parallel_map, worker_count
from sonorant.tasks.batch import Converted as Converted
from sonorant.tasks.batch import Outputs
from sonorant.tasks.resume import Batch, Made
from sonorant.types import Floats, Progress, StrPath


def convert_each(
    work: Callable[[Recording, int | None], Made],
    corpus: Corpus,
    batch: Batch,
    stage: str,
    jobs: int | None,
    progress: Progress,
) -> Converted[Any]:
    """`work` gets a recording and the jobs that it may use. A failure stops no other."""
    recordings = [lot[0] for lot in batch.unfinished([[r] for r in corpus.recordings])]
    many = len(recordings) >= worker_count(jobs)  # or else the cores share each recording

    def attempt(recording: Recording) -> None:
        made: Made | SonorantError
        try:
            made = work(recording, 1 if many else jobs)
        except SonorantError as error:
            made = error
        batch.keep(recording, made)

    if recordings:
        progress(stage, 0, len(recordings))
        done = parallel_map(attempt, recordings, jobs) if many else map(attempt, recordings)
        for number, _ in enumerate(done, 1):
            progress(stage, number, len(recordings))
    return batch.gathered(Converted(failures=corpus.problems))


class Destination(Outputs):
    """The folder that `output` names, or for one input a file with one of the `suffixes`.

    Earlier outputs are taken out of the `corpus`. `others` are further inputs, to leave alone.
    """

    def __init__(
        self,
        output: StrPath | None,
        source: object,
        corpus: Corpus,
        beside: str,
        *,
        suffixes: Sequence[str] = SUFFIXES,
        others: Sequence[Recording] = (),
    ) -> None:
        inputs = [*corpus.recordings, *others]
        self.file, self._extension = _named_file(output, source, inputs, suffixes), suffixes[0]
        if self.file and suffixes == SUFFIXES and self.file.suffix.lower() not in suffixes:
            remedy = "Name it .wav or .flac, or end a folder's name with a slash."
            raise UsageError("cannot be written in that format", remedy, path=self.file)
        if output is not None and not self.file:
            corpus.recordings = _without_outputs(corpus.recordings, Path(output), beside)
        folder = self.file.parent if self.file else output
        super().__init__(folder, "txt", Corpus([*corpus.recordings, *others]), beside=beside)

    def batch(self, command: str, settings: object, *, redo: bool) -> Batch:
        return Batch(command, self, settings, redo=redo, remember=not self.file)

    def sound(
        self, blocks: Iterable[Floats], rate: int, channels: int = 1, *, wide: bool = False
    ) -> Made:
        """The arguments are those of `write_audio`."""

        def write(temporary: Path, path: Path) -> None:
            encode_audio(temporary, path, blocks, rate, channels, wide=wide)

        return Made(None, {self._extension: write})

    def _paths(self, name: PurePosixPath, extension: str) -> Iterator[Path]:
        if self.file:
            yield self.file
            raise _taken(self.file)
        yield from super()._paths(name, extension)


def _without_outputs(recordings: list[Recording], folder: Path, beside: str) -> list[Recording]:
    """The output folder may lie among the inputs, and a second run must not take up the first's."""
    names, ledger, folder = {str(r.name) for r in recordings}, Ledger(), folder.resolve()
    ending = re.compile(rf"{re.escape(beside)}(-\d+)?$")

    def is_output(recording: Recording) -> bool:
        if not (path := recording.audio.path) or not path.resolve().is_relative_to(folder):
            return False
        stem = path.resolve().relative_to(folder).with_suffix("").as_posix()
        sources = {stem, ending.sub("", stem)} - {str(recording.name)}
        return not names.isdisjoint(sources) and ledger.is_ours(path)

    return [r for r in recordings if not is_output(r)] if folder.is_dir() else recordings


def _named_file(
    output: StrPath | None, source: object, inputs: list[Recording], suffixes: Sequence[str]
) -> Path | None:
    """`output`, if it names a file and not a folder. Only Sonorant's own output is replaced."""
    if output is None or os.fspath(output).endswith(("/", os.sep)) or Path(output).is_dir():
        return None
    file, sources = Path(output), source if isinstance(source, list | tuple) else [source]
    if len(sources) > 1 or any(
        isinstance(s, str | os.PathLike) and Path(s).is_dir() for s in sources
    ):
        if file.suffix.lower() in suffixes:
            raise UsageError("names one file, for a batch", "Give a folder.", path=file)
        return None
    if not (file.suffix or file.exists()):
        return None
    if any(r.audio.path and r.audio.path.resolve() == file.resolve() for r in inputs):
        raise UsageError("is the input", "Give another name.", path=file)
    if file.exists() and not (
        file.is_file() and (not file.stat().st_size or Ledger().is_ours(file))
    ):
        raise _taken(file)
    return file


def _taken(file: Path) -> UsageError:
    remedy = "Give another name, or delete it first."
    return UsageError("exists, and may be your own work", remedy, path=file)
