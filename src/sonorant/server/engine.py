"""The loaded models, and their work on one upload."""

import re
import shutil
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path, PurePath, PureWindowsPath
from tempfile import TemporaryDirectory
from typing import BinaryIO, NamedTuple

from sonorant.audio import Audio
from sonorant.errors import SonorantError
from sonorant.features.htk import check_hears
from sonorant.formats.labels import parse_txt
from sonorant.formats.registry import render
from sonorant.lm.language_model import LanguageModel
from sonorant.model.file import ENGLISH, load_model
from sonorant.model.model import Model
from sonorant.model.transcriber import Transcriber
from sonorant.pretrained.recogniser import PretrainedRecogniser
from sonorant.report.review import review_page
from sonorant.server.limits import MEGABYTE, Limits
from sonorant.tasks.align import align
from sonorant.tasks.batch import Results
from sonorant.tasks.choose_recogniser import Pretrained, choose_recogniser
from sonorant.tasks.transcribe import as_shown, transcribe
from sonorant.text.languages import differ, primary_language
from sonorant.transcript import Transcript
from sonorant.types import StrPath, no_progress


class TooLarge(SonorantError):
    """An upload is past a limit."""


class Unavailable(SonorantError):
    """The fault is the server's."""


class Upload(NamedTuple):
    name: str  # as the client has it: only ever shown
    file: BinaryIO

    @property
    def path(self) -> PurePath:
        return PureWindowsPath(self.name or "audio")  # which knows both kinds of slash


class Result(NamedTuple):
    transcript: Transcript
    audio: Audio
    name: str
    recognised: bool

    def rendered(self, format: str) -> str:
        if format == "html":
            return review_page(self.transcript, self.audio, title=self.name)
        shown = as_shown(self.transcript, format, verbatim=not self.recognised)
        return render(shown, format, name=self.name)


class Engine:
    """Safe to use from several threads."""

    def __init__(
        self,
        model: StrPath | Model | Transcriber | PretrainedRecogniser | None,
        align_model: StrPath | Model | None,
        lm: StrPath | LanguageModel | None,
        limits: Limits,
    ) -> None:
        self._chosen, self._limits = choose_recogniser(model, lm=lm), limits
        own = ENGLISH if isinstance(self._chosen, Pretrained) else self._chosen.model
        self._aligner = load_model(own if align_model is None else align_model)
        check_hears(self._aligner.front_end)  # uploads are audio
        self._timer = None if align_model is None else self._aligner
        self._loading = threading.Lock()
        if model is not None:  # or else it may mean a download, which aligning does not need
            self._recogniser()

    @contextmanager
    def result(
        self, audio: Upload, text: str | Upload | None, language: str | None, jobs: int
    ) -> Iterator[Result]:
        """Aligned with `text`, or else recognised. The audio can be read until the block ends."""
        with TemporaryDirectory(prefix="sonorant-") as folder:
            stored = _store(audio, Path(folder, "audio"))
            uploads = {stored: audio}
            try:
                self._check_duration(stored)
                if isinstance(text, Upload):
                    uploads[words := _store(text, Path(folder, "text"))] = text
                    self._check_text(words)
                    found = self._align(stored, words, language, jobs)
                elif text is not None:
                    found = self._align(stored, _pasted(text), language, jobs)
                else:
                    found = self._transcribe(stored, language, jobs)
                if found.failures:
                    raise found.failures[0]
                yield Result(
                    replace(found[0], audio=None), Audio(stored), audio.path.stem, text is None
                )
            except SonorantError as error:
                error.path = uploads.get(Path(error.path or ""), audio).path.name
                raise

    def _align(
        self, audio: Path, text: Path | Transcript, language: str | None, jobs: int
    ) -> Results:
        _check_language(self._aligner, language)
        return align(audio, text, model=self._aligner, language=language, jobs=jobs)

    def _transcribe(self, audio: Path, language: str | None, jobs: int) -> Results:
        recogniser = self._recogniser()
        if isinstance(recogniser, Transcriber):
            _check_language(recogniser.model, language)
            return transcribe(audio, model=recogniser, jobs=jobs)
        own = self._timer and primary_language(self._timer.lexicon.language)
        timer = self._timer if primary_language(language) in (None, own) else None
        return transcribe(audio, model=recogniser, language=language, align_model=timer, jobs=jobs)

    def _recogniser(self) -> Transcriber | PretrainedRecogniser:
        with self._loading:
            if not isinstance(self._chosen, Pretrained):
                return self._chosen
            try:
                loaded = self._chosen.load(no_progress)
            except SonorantError as error:
                raise Unavailable(error.cause, error.remedy, path=error.path) from error
            self._chosen = self._chosen._replace(source=loaded)
            return loaded

    def _check_duration(self, path: Path) -> None:
        """By decoding, since a header may say anything."""
        seconds, most = 0.0, self._limits.minutes
        for block in Audio(path).stored_blocks():
            if (seconds := seconds + block.samples.shape[1] / block.rate) > 60 * most:
                raise TooLarge(f"is longer than {most:g} minutes", "Divide it.", path=path)

    def _check_text(self, path: Path) -> None:
        if path.stat().st_size > (most := self._limits.text_megabytes) * MEGABYTE:
            raise TooLarge(
                f"is over {most:g} MB", "Give the recording's own transcript.", path=path
            )
        if path.suffix.lower() in (".gz", ".xz", ".bz2"):
            raise SonorantError("is compressed", "Unpack it first.", path=path)


def _check_language(model: Model, language: str | None) -> None:
    if differ(language, model.lexicon.language):
        own = primary_language(model.lexicon.language)
        remedy = "Start the server with a model for that language."
        raise SonorantError(f"the server's model is for '{own}', not '{language}'", remedy)


def _pasted(text: str) -> Transcript:
    """Read as a text file would be."""
    return parse_txt("\n".join(text.splitlines()))


def _store(upload: Upload, stem: Path) -> Path:
    """Of the client's name, only a plain extension is kept, since it says how to read the file."""
    suffix = upload.path.suffix
    path = stem.with_suffix(suffix if re.fullmatch(r"\.[A-Za-z0-9]{1,10}", suffix) else "")
    try:
        with path.open("wb") as file:
            shutil.copyfileobj(upload.file, file)
    except OSError as error:
        raise Unavailable(f"an upload cannot be stored ({error.strerror})", "Make room.") from error
    return path
