"""HTK's corpora: script files that list recordings, and master label files for their text."""

import os
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from fnmatch import translate
from itertools import takewhile
from pathlib import Path, PurePosixPath
from typing import NamedTuple
from unicodedata import normalize

from sonorant.audio import Audio
from sonorant.corpus.audio_range import AudioRange
from sonorant.corpus.feature_file import FEATURE_SUFFIXES, FeatureFile, sound_or_features
from sonorant.corpus.kaldi import locate
from sonorant.corpus.recording import Corpus, Recording
from sonorant.errors import SonorantError
from sonorant.files import read_text
from sonorant.formats.fields import joined
from sonorant.formats.labels import MlfEntry, mlf_entries, parse_lab
from sonorant.transcript import Transcript, Utterance, Word

SCRIPT_SUFFIXES = ".scp", ".script", ".list", ".lst"
MOST_WILDCARDS = 10_000  # patterns with one after their start: each is tried on each recording
_MOST_FOLDERS, _LONGEST_PATH = 32, 4096
_FIELD = re.compile(r""""([^"]*+)"|'([^']*+)'|(\S+)""")
_EXTENDED = re.compile(r"(?:([^=]+)=)?(.+?)(?:\[(\d{1,15}), ?(\d{1,15})\])?")
_LONGEST, _PAUSE = 15.0, 0.2  # seconds of timed labels after which a pause ends an utterance


class Listed(NamedTuple):
    """One line of a script."""

    audio: Audio
    alias: str = ""  # the logical name before `=`
    target: str = ""  # HCopy's second column
    start: Path = Path()  # of the line's relative paths


class _Found(NamedTuple):
    path: Path
    entry: MlfEntry
    contested: bool = False  # by another entry, with other labels


def is_script(path: Path) -> bool:
    return path.suffix.lower() in SCRIPT_SUFFIXES


def is_mlf(path: Path) -> bool:
    return path.suffix.lower() == ".mlf"


def read_script(path: Path, problems: list[SonorantError]) -> list[Listed]:
    listed = []
    for number, line in enumerate(map(str.strip, read_text(path).split("\n")), 1):
        if line and not line.startswith("#"):
            try:
                listed.append(_listed(line, path.parent))
            except SonorantError as error:
                cause = f"line {number}: {error.cause}"
                problems.append(SonorantError(cause, error.remedy, path=path))
    if not listed and not problems:
        raise SonorantError("lists no files", "Give a path on each line.", path=path)
    return listed


def feature_files(folder: Path) -> list[Listed]:
    paths = (p for p in folder.rglob("[!.]*") if p.suffix.lower() in (*FEATURE_SUFFIXES, ".htk"))
    return [Listed(sound_or_features(path)) for path in sorted(paths)]


def _listed(line: str, folder: Path) -> Listed:
    if line.endswith("|"):
        raise SonorantError("this is a shell command, and those are never run", "Give a path.")
    if whole := _entry(line, folder):  # its spaces may belong to the path
        return whole
    fields = ["".join(parts) for parts in _FIELD.findall(line)]
    if len(fields) <= 2:
        # Of HCopy's source and target, the sound is the better one, while it is there.
        for index, field in enumerate(fields):
            if entry := _entry(field, folder):
                return entry._replace(target="".join(fields[index + 1 :]).replace("\\", "/"))
    remedy = "Give one path, or a source and a target. Relative ones start here or at the script."
    raise SonorantError(f"there is no file {line[:200]!r}", remedy)


def _entry(text: str, folder: Path) -> Listed | None:
    for spelled in dict.fromkeys((text, text.replace("\\", "/"))):
        if os.path.isfile(path := locate(spelled, folder)):  # noqa: PTH113
            return Listed(sound_or_features(path), start=_start(path, spelled))
        match = _EXTENDED.fullmatch(spelled)
        if match and os.path.isfile(path := locate(match[2], folder)):  # noqa: PTH113
            audio = sound_or_features(path)
            if match[3]:
                first, end = int(match[3]), int(match[4]) + 1
                if end <= first:
                    raise SonorantError("the range ends before it starts", "Write [first,last].")
                part = FeatureFile if isinstance(audio, FeatureFile) else AudioRange
                audio = part(path, first, end)
            return Listed(audio, match[1] or "", start=_start(path, match[2]))
    return None


def _start(found: Path, spelled: str) -> Path:
    return Path(*found.parts[: -len(Path(spelled).parts)])


def recordings_of(listed: Sequence[Listed], root: Path | None = None) -> list[Recording]:
    """Named from `root`, or else from the folder that holds them all. A folder is a speaker."""
    paths = [Path(os.path.abspath(entry.audio.path or "")) for entry in listed]  # noqa: PTH100
    folders = [path.parent.parts[1:] for path in paths]
    depth = len(Path(os.path.abspath(root)).parts[1:]) if root else _shared(folders)  # noqa: PTH100
    recordings = []
    for entry, path, folder in zip(listed, paths, folders, strict=True):
        name = PurePosixPath(*folder[depth:], path.stem)
        # A logical name never leads out of the output folder.
        if parts := [p for p in re.split(r"[/:\0]", entry.alias) if p.strip(".")]:
            name = PurePosixPath(*(parts[:-1] or folder[depth:]), PurePosixPath(parts[-1]).stem)
        recordings.append(Recording(name, entry.audio, "/".join(name.parts[:-1])))
    return recordings


class Labels:
    """Master label files, searched by a recording's path.

    An entry that names the recording wins over a wildcard. Corpora move, and HTK's labels lie
    elsewhere than the sound, so folders need to agree only as far as they tell recordings apart.
    """

    def __init__(self, paths: Sequence[Path]) -> None:
        self._paths = paths
        # By the last parts of their patterns: all of them, and fewer.
        self._whole: dict[tuple[str, ...], _Found] = {}
        self._endings: dict[tuple[str, ...], _Found] = {}
        self._general: list[tuple[re.Pattern[str], _Found]] = []
        for path in paths:
            try:
                for entry in mlf_entries(read_text(path)):
                    self._add(_Found(path, entry))
            except SonorantError as error:
                raise SonorantError(error.cause, error.remedy, path=path) from None

    def _add(self, found: _Found) -> None:
        if len(pattern := found.entry.pattern) > _LONGEST_PATH:
            raise SonorantError(f"{pattern[:40]!r}... is too long for a path", "Correct it.")
        key = _key(pattern)
        parts = key.parts[key.parts[:1] == ("*",) :][-_MOST_FOLDERS:]
        if found.entry.folder or {"*", "?"} & set("".join(parts) or "*"):
            if len(self._general) == MOST_WILDCARDS:
                raise SonorantError(f"has over {MOST_WILDCARDS} wildcards", "Name each file.")
            self._general.append((re.compile(translate(str(key).replace("[", "[[]"))), found))
            return
        for first in range(len(parts)):
            table = self._endings if first else self._whole
            if table.setdefault(parts[first:], found).entry.labels != found.entry.labels:
                table[parts[first:]] = table[parts[first:]]._replace(contested=True)

    def transcript(
        self, recording: Recording, target: str = "", *, has_namesake: bool = False
    ) -> tuple[Transcript, Path]:
        """By the recording's own name, or else by that of HCopy's `target` for it."""
        path, name = recording.audio.path, recording.name
        assert path
        own = PurePosixPath(path.absolute()) if name.name == path.stem else f"/{name}.lab"
        fewest = len(name.parts) if has_namesake else 1
        for key in map(_key, filter(None, (str(own), target))):
            for found in self._candidates(key, fewest):
                if found.contested:
                    cause = f"fits several entries in {found.path}, which differ"
                    raise SonorantError(cause, "Give it one, with its folder.", path=path)
                if labelled := _labelled(found, key):
                    if not labelled[0].text:
                        raise SonorantError("has no labels but silence", "Add them.", path=path)
                    return _in_utterances(labelled[0]), labelled[1]
        files = " or ".join(map(str, self._paths))
        remedy = f'Add its labels there, under "*/{name if has_namesake else name.name}.lab".'
        raise SonorantError(f"has no labels in {files}", remedy, path=path)

    def _candidates(self, key: PurePosixPath, fewest: int) -> Iterator[_Found]:
        endings = [key.parts[first:] for first in range(len(key.parts))]
        yield from (self._whole[parts] for parts in endings if parts in self._whole)
        yield from (f for rule, f in self._general if rule.match(str(key)) or rule.match(key.name))
        yield from (self._endings[p] for p in endings if len(p) >= fewest and p in self._endings)


def _labelled(found: _Found, key: PurePosixPath) -> tuple[Transcript, Path] | None:
    """An entry's own labels, or those in the folder that it points to."""
    if not found.entry.folder:
        return found.entry.transcript(), found.path
    folder = locate(found.entry.folder, found.path.parent)
    for depth in range(1, len(key.parts) if found.entry.nested else 2):
        if os.path.isfile(file := folder / f"{'/'.join(key.parts[-depth:])}.lab"):  # noqa: PTH113
            return parse_lab(read_text(file), labels=True), file
    return None


def _shared(rows: Sequence[Sequence[str]]) -> int:
    """How many parts they all start with."""
    return sum(1 for _ in takewhile(lambda parts: len(set(parts)) == 1, zip(*rows, strict=False)))


def _key(name: str) -> PurePosixPath:
    """Without the extension."""
    path = PurePosixPath(normalize("NFC", name).replace("\\", "/"))
    return path.parent / path.stem


def _in_utterances(transcript: Transcript) -> Transcript:
    """Long timed labels are cut at their pauses."""
    if (
        len(transcript.utterances) == 1
        and (words := transcript.words)
        and words[-1].end > 2 * _LONGEST
    ):
        return replace(transcript, utterances=tuple(_divided(words)))
    return transcript


def _divided(words: Sequence[Word]) -> Iterator[Utterance]:
    start, first = max(words[0].start - 1, 0.0), 0
    for index, word in enumerate(words, 1):
        gap = words[index].start - word.end if index < len(words) else None
        length = word.end - start
        if gap is None:
            yield Utterance(joined(words[first:]), start, word.end + _PAUSE)
        elif gap > 2 or length > 2 * _LONGEST or (length > _LONGEST and gap >= _PAUSE):
            margin = min(max(gap, 0) / 2, 1.0)
            yield Utterance(joined(words[first:index]), start, word.end + margin)
            start, first = words[index].start - margin, index


def unmixed(corpus: Corpus) -> Corpus:
    """With only the commonest form of recording: sound, or features of one kind and size."""
    if not any(isinstance(recording.audio, FeatureFile) for recording in corpus.recordings):
        return corpus
    forms: defaultdict[str, list[Recording]] = defaultdict(list)
    problems = list(corpus.problems)
    for recording in corpus.recordings:
        try:
            audio = recording.audio
            form = audio.header.describe() if isinstance(audio, FeatureFile) else "sound"
            forms[form].append(recording)
        except SonorantError as error:
            problems.append(error)
    usual = max(forms, key=lambda form: len(forms[form]), default="")
    problems += [
        SonorantError(f"holds {form}, and most others {usual}", "Give it apart.", path=r.audio.path)
        for form, recordings in forms.items()
        if form != usual
        for r in recordings
    ]
    return Corpus(forms[usual], problems)
