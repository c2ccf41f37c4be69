"""Reads either side of a comparison, from a file, a folder or transcripts, by recording name."""

import logging
import re
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import TypeVar

from sonorant.choices import check_exists
from sonorant.corpus.choosing import choose_transcript
from sonorant.corpus.folders import scan
from sonorant.corpus.kaldi import kaldi_transcripts, read_table
from sonorant.corpus.layouts import PAPERWORK
from sonorant.corpus.ledger import Ledger
from sonorant.errors import SonorantError
from sonorant.files import read_text
from sonorant.formats.registry import TRANSCRIPT_SUFFIXES, read_recordings
from sonorant.scoring.boundaries import Labels, labels_of
from sonorant.scoring.nist import ctm_segments, speaker_in, stm_segments, trn_segments
from sonorant.scoring.segments import Segment, timed_words, turns
from sonorant.transcript import Transcript
from sonorant.types import StrPath

logger = logging.getLogger(__name__)

Source = StrPath | Transcript | Sequence[Transcript] | Mapping[str, Transcript]
Texts = dict[str, list[Segment]]
Content = TypeVar("Content")

_NIST = {".stm": stm_segments, ".ctm": ctm_segments, ".trn": trn_segments}
_TIMED = (".textgrid", ".json", ".eaf", ".mlf", ".csv", ".tsv", ".ctm", ".rec", ".lab")
_RESULTS = (".json", ".ctm", ".textgrid", ".eaf", ".csv", ".stm", ".mlf", ".txt", ".vtt", ".srt")
_NAME = r"(?=\S*[\d_])(?=\S*[^\d\s.:)])[\w./-]+"  # of an utterance: utt1, but not "1." or "The"


def read_texts(source: Source, *, reference: bool, expected: Collection[str] = ()) -> Texts:
    """`expected` are the other side's names, which settle what a file's layout leaves open."""
    cut = turns if reference else timed_words

    def read(path: Path) -> Texts:
        suffix = path.suffix.lower()
        if suffix in _NIST:
            return parse_file(_NIST[suffix], path) or {path.stem: []}
        return {name: cut(transcript) for name, transcript in read_recordings(path).items()}

    if (path := path_of(source)) is None:
        return {name: cut(transcript) for name, transcript in keyed(source).items()}
    if (path / "text").is_file():
        utterances = _kaldi(path / "text")
        if not (path / "segments").is_file() or not utterances.keys().isdisjoint(expected):
            return utterances
        problems: list[SonorantError] = []
        recordings = kaldi_transcripts(path, problems)
        _raise_first(problems)
        return {name: cut(transcript) for name, transcript in recordings.items()}
    if not path.is_dir():
        return _listing(path, expected) or read(path)
    texts = read_folder(path, read, None if reference else _RESULTS)
    return {
        name: [s if s.speaker else replace(s, speaker=name.rpartition("/")[0]) for s in segments]
        for name, segments in texts.items()
    }


def read_labels(source: Source) -> dict[str, Labels]:
    def read(path: Path) -> dict[str, Labels]:
        return {name: labels_of(transcript) for name, transcript in read_recordings(path).items()}

    if (path := path_of(source)) is None:
        return {name: labels_of(transcript) for name, transcript in keyed(source).items()}
    return read_folder(path, read, _TIMED) if path.is_dir() else read(path)


def path_of(source: Source) -> Path | None:
    return check_exists(source) if isinstance(source, str | PathLike) else None


def keyed(source: Source) -> Mapping[str, Transcript]:
    if isinstance(source, Mapping):
        return source
    transcripts = source if isinstance(source, Sequence) else [source]
    return {str(n): t for n, t in enumerate(transcripts, 1) if isinstance(t, Transcript)}


def read_folder(
    root: Path, read: Callable[[Path], dict[str, Content]], preferred: Sequence[str] | None
) -> dict[str, Content]:
    """Of several files with one name, the `preferred` kind; by default, as a corpus is read."""
    problems: list[SonorantError] = []
    found: dict[str, Content] = {}
    ledger = Ledger()
    for group in scan(root, problems):
        paths = group.texts
        if not paths or (not group.audio and PAPERWORK.match(group.name.name)):
            continue
        if preferred:
            paths = [p for kind in preferred for p in paths if p.suffix.lower() == kind] or paths
        elif len(paths) > 1:
            paths = [choose_transcript(paths, ledger)[1]]
        recordings = _first_readable(paths, read)
        if len(recordings) == 1:
            recordings = {str(group.name): recordings.popitem()[1]}
        found |= recordings
    _raise_first(problems)
    return found


def _first_readable(paths: list[Path], read: Callable[[Path], Content]) -> Content:
    for path in paths[:-1]:
        try:
            return read(path)
        except SonorantError as error:
            logger.warning("%s: %s, so another file of that name is used", path, error.cause)
    return read(paths[-1])


def _listing(path: Path, expected: Collection[str]) -> Texts | None:
    """A file of named utterances, trn or Kaldi's, which its extension need not give away."""
    suffix = path.suffix.lower()
    if suffix in _NIST or (suffix in TRANSCRIPT_SUFFIXES and suffix != ".txt"):
        return None
    lines = [line.strip() for line in read_text(path).split("\n")]
    lines = [line for line in lines if line and not line.startswith(";;")]

    def are_names(names: list[str]) -> bool:
        likely = {name for name in names if re.fullmatch(_NAME, name)}
        several = len(likely) > max(1, len(names) / 2)
        return several or (bool(names) and set(names) <= set(expected) - {path.stem})

    endings = [line.rpartition("(")[2][:-1] for line in lines if line.endswith(")")]
    if (
        path.name != "text"
        and len(endings) == len(lines)
        and (suffix != ".txt" or are_names(endings))
    ):
        return parse_file(trn_segments, path) or {path.stem: []}
    if path.name == "text" or are_names([line.split()[0] for line in lines]):
        return _kaldi(path)
    return None if suffix == ".txt" else {path.stem: [Segment(" ".join(lines))]}


def _kaldi(path: Path) -> Texts:
    problems: list[SonorantError] = []
    texts = read_table(path, problems)
    speakers = read_table(path.with_name("utt2spk"), problems, optional=True)
    _raise_first(problems)
    return {
        name: [Segment(said, speakers[name][1] if name in speakers else speaker_in(name))]
        for name, (_, said) in texts.items()
    }


def parse_file(parse: Callable[[str], Content], path: Path) -> Content:
    try:
        return parse(read_text(path))
    except SonorantError as error:
        error.path = path
        raise


def _raise_first(problems: list[SonorantError]) -> None:
    """A figure over some of the files would look like one over all of them."""
    if problems:
        raise problems[0]
