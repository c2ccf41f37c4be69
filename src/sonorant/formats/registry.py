"""Every transcript format, by name and by extension."""

import gc
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path, PurePosixPath
from typing import Any

from sonorant.errors import SonorantError, UsageError
from sonorant.files import read_text
from sonorant.transcript import Transcript
from sonorant.types import StrPath

# Modules are named rather than imported, so that a run loads only the formats that it uses.
_WRITERS = {
    "txt": "labels.render_txt",
    "json": "native.render_json",
    "srt": "subtitles.render_srt",
    "vtt": "subtitles.render_vtt",
    "textgrid": "textgrid.render_textgrid",
    "eaf": "elan_out.render_elan",
    "ctm": "nist.render_ctm",
    "stm": "nist.render_stm",
    "rttm": "nist.render_rttm",
    "csv": "table.render_csv",
    "mlf": "labels.render_mlf",
}
# In the order of preference, for a recording that has several transcripts.
_READERS = {
    ".lab": "labels.parse_lab",
    ".txt": "labels.parse_txt",
    ".textgrid": "textgrid.read_textgrid",
    ".eaf": "elan.parse_elan",
    ".stm": "nist.parse_stm",
    ".vtt": "captions.parse_captions",
    ".srt": "captions.parse_captions",
    ".sbv": "captions.parse_captions",
    ".csv": "table.parse_csv",
    ".tsv": "table.parse_csv",
    ".json": "native.parse_json",
    ".ctm": "nist.parse_ctm",
    ".mlf": "labels.parse_mlf",
    ".rec": "labels.parse_lab",
}
_NAMING_RECORDINGS = {"ctm", "stm", "rttm", "mlf"}
_DOCUMENTS = {".doc", ".docx", ".odt", ".pages", ".pdf", ".rtf", ".xls", ".xlsx", ".ods"}
_PRAAT = re.compile(r'\s*(?:File type = )?"(?:ooTextFile|Praat chronological)')
_MARKED_UP = re.compile(r"\s*(?:\{\\rtf|%PDF-|<\?xml|<!DOCTYPE|<html)", re.IGNORECASE)

EXTENSIONS = {name: f".{name}" for name in _WRITERS} | {"textgrid": ".TextGrid", "html": ".html"}
TRANSCRIPT_SUFFIXES = tuple(_READERS)


def _load(place: str) -> Callable[..., Any]:
    module, name = place.split(".")
    function: Callable[..., Any] = getattr(import_module(f"sonorant.formats.{module}"), name)
    return function


def read_recordings(path: StrPath, *, any_name: bool = False) -> dict[str, Transcript]:
    """The transcripts in a file by recording: STM, CTM and MLF files may hold many.

    With `any_name`, a file whose extension is not known is taken for text.
    """
    file = Path(path)
    suffix = file.suffix.lower()
    if suffix not in _READERS and (suffix in _DOCUMENTS or not any_name):
        remedy = f"Save it as one of {', '.join(_READERS)}."
        raise SonorantError("is not named as a kind of transcript", remedy, path=file)
    try:
        with _without_collecting():
            result = _read(file, suffix if suffix in _READERS else ".txt")
    except SonorantError as error:
        error.path = file
        raise
    return result if isinstance(result, dict) else {file.stem: result}


@contextmanager
def _without_collecting() -> Iterator[None]:
    """A long transcript is millions of objects, which the collector would visit time and again."""
    if paused := gc.isenabled():
        gc.disable()
    try:
        yield
    finally:
        if paused:
            gc.enable()


def _read(file: Path, suffix: str) -> Any:
    parse = _load(_READERS[suffix])
    if suffix == ".textgrid":  # it may be binary
        return parse(file)
    text = read_text(file)
    if suffix in (".txt", ".lab"):
        parse = _by_content(text) or parse
    return parse(text, file.stem) if suffix == ".eaf" else parse(text)


def _by_content(text: str) -> Callable[..., Any] | None:
    """Editors and spreadsheets add .txt to whatever they save, and its markup is no speech."""
    if _MARKED_UP.match(text):
        raise SonorantError("is a formatted document, not plain text", "Save it as plain text.")
    if _PRAAT.match(text):
        return _load("textgrid.parse_textgrid")
    if _load("captions.looks_like_captions")(text):
        return _load(_READERS[".srt"])
    if "\t" in text and _load("table.looks_like_table")(text):
        return _load(_READERS[".tsv"])
    return None


def read_transcript(
    path: StrPath, *, name: str | None = None, any_name: bool = False
) -> Transcript:
    """Of a file that covers several recordings, the one called `name`, or as the file is."""
    recordings = read_recordings(path, any_name=any_name)
    if len(recordings) <= 1:
        return next(iter(recordings.values()), Transcript())
    name = name or Path(path).stem
    for key, transcript in recordings.items():
        if name in (key, PurePosixPath(key).name):
            return transcript
    cause = f"covers {len(recordings)} recordings, and none is called {name!r}"
    raise SonorantError(cause, "Name the audio file as the transcript does.", path=path)


def render(transcript: Transcript, format: str, *, name: str) -> str:
    """The text of a file in `format`. Some formats call the recording by `name`."""
    if format not in _WRITERS:
        raise UsageError(
            f"there is no text format {format!r}", f"Choose from {', '.join(_WRITERS)}."
        )
    text: str = _load(_WRITERS[format])(transcript, *[name] * (format in _NAMING_RECORDINGS))
    return text
