"""Reads corpora in every layout that users bring."""

import posixpath
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path, PurePosixPath
from unicodedata import normalize

from sonorant.audio import Audio
from sonorant.choices import check_exists
from sonorant.corpus.choosing import choose_transcript, with_channels
from sonorant.corpus.feature_file import sound_only, sound_or_features
from sonorant.corpus.folders import Namesakes, namesakes, scan
from sonorant.corpus.htk import (
    Labels,
    Listed,
    feature_files,
    is_mlf,
    is_script,
    read_script,
    recordings_of,
    unmixed,
)
from sonorant.corpus.kaldi import is_kaldi, kaldi_transcripts, read_kaldi
from sonorant.corpus.ledger import Ledger
from sonorant.corpus.recording import Corpus as Corpus
from sonorant.corpus.recording import Recording as Recording
from sonorant.errors import SonorantError, UsageError
from sonorant.formats.registry import read_recordings, read_transcript
from sonorant.transcript import Transcript
from sonorant.types import StrPath

PAPERWORK = re.compile(r"read_?me|licen[cs]e|copying|changelog|citation|notes$", re.IGNORECASE)
_NO_TEXT = "has no transcript"


def read_corpus(paths: Sequence[StrPath]) -> Corpus:
    """The recordings that have transcripts, in folders, in HTK's scripts or given one by one.

    Master label files among the paths give the text of all.
    """
    return _Reader(transcribed=True).read(paths)


def find_audio(paths: Sequence[StrPath]) -> Corpus:
    """The recordings, whether or not they have transcripts, which are not read."""
    return _Reader(transcribed=False).read(paths)


def read_any(paths: Sequence[StrPath], *, transcripts: bool = True) -> Corpus:
    """The recordings, which must be sound, with the transcripts of those that have one."""
    return sound_only(_Reader(transcribed=transcripts, required=False).read(paths))


def read_pair(audio: StrPath, text: StrPath) -> Corpus:
    """One recording and its transcript, whatever their names; or a script and its labels."""
    sound, words = _existing(audio), _existing(text)
    if is_mlf(sound):  # HTK's tools take the labels first
        sound, words = words, sound
    recording = Recording(PurePosixPath(sound.stem), sound_or_features(sound), "")
    try:
        if is_mlf(words) and (
            sound.is_dir() or is_script(sound) or len(read_recordings(words)) > 1
        ):
            return read_corpus([sound, words])
        transcript = read_transcript(words, name=sound.stem, any_name=True)
        return unmixed(Corpus([_transcribed(recording, transcript, words)]))
    except SonorantError as error:
        return Corpus(problems=[error])


def read_transcripts(path: StrPath) -> tuple[dict[str, Transcript], list[SonorantError]]:
    """The transcripts of a corpus or a file by recording name, and the problems met.

    No audio is needed, and empty transcripts are kept.
    """
    root = _existing(path)
    problems: list[SonorantError] = []
    if not root.is_dir():
        return read_recordings(root), problems
    if is_kaldi(root) or (root / "text").is_file():
        return kaldi_transcripts(root, problems), problems
    transcripts, ledger = {}, Ledger()
    for group in scan(root, problems):
        if group.texts and (group.audio or not PAPERWORK.match(group.name.name)):
            try:
                transcripts[str(group.name)] = choose_transcript(group.texts, ledger)[0]
            except SonorantError as error:
                problems.append(error)
    return transcripts, problems


def _existing(path: StrPath) -> Path:
    check_exists(path)
    return Path(path)


def _transcribed(recording: Recording, transcript: Transcript, path: Path) -> Recording:
    if not transcript.text:
        raise SonorantError("the transcript is empty", "Write what is said in it.", path=path)
    transcript = with_channels(transcript, path, recording.audio)
    return replace(recording, transcript=transcript, transcript_path=path)


class _Reader:
    def __init__(self, *, transcribed: bool, required: bool = True) -> None:
        self._transcribed, self._required = transcribed, required
        self._ledger = Ledger()
        self._labels: Labels | None = None
        self._listings: dict[Path, dict[str, Namesakes]] = {}

    def read(self, paths: Sequence[StrPath]) -> Corpus:
        roots = list({Path(path).resolve(): Path(path) for path in paths}.values())
        if self._transcribed and (files := [_existing(root) for root in roots if is_mlf(root)]):
            self._labels, roots = Labels(files), [root for root in roots if not is_mlf(root)]
            if not roots:
                remedy = "Give a script file or a folder of recordings with it."
                raise UsageError("holds labels, but no recordings", remedy, path=files[0])
        if len(roots) == 1:
            _existing(roots[0])
        parts = []
        for root in roots:
            try:
                parts.append(self._folder(root) if _existing(root).is_dir() else self._file(root))
            except SonorantError as error:
                parts.append(
                    Corpus(problems=[SonorantError(error.cause, error.remedy, path=error.path)])
                )
        return unmixed(merged_corpora(roots, parts))

    def _file(self, path: Path) -> Corpus:
        if not (is_script(path) or (self._labels and path.suffix.lower() == ".txt")):
            return self._listed([Listed(sound_or_features(path))], self._labels)
        labels, problems = self._labels, list[SonorantError]()
        if self._transcribed and not labels and path.with_suffix(".mlf").exists():
            labels = Labels([path.with_suffix(".mlf")])
        corpus = self._listed(read_script(path, problems), labels)
        if {problem.cause for problem in corpus.problems} == {_NO_TEXT} and not corpus.recordings:
            remedy = f"Name their master label file too: {path} words.mlf"
            corpus.problems = [SonorantError("its files have no transcripts", remedy, path=path)]
        return Corpus(corpus.recordings, problems + corpus.problems)

    def _listed(
        self, listed: list[Listed], labels: Labels | None, root: Path | None = None
    ) -> Corpus:
        corpus, taken = Corpus(), dict[PurePosixPath, Path | None]()
        recordings = recordings_of(listed, root)
        stems = Counter(name.name for name in {recording.name for recording in recordings})
        for entry, recording in zip(listed, recordings, strict=True):
            path = recording.audio.path
            assert path
            try:
                if recording.name in taken:
                    raise _clash(path, taken[recording.name])
                taken[recording.name] = path
                if labels:
                    has_namesake = stems[recording.name.name] > 1
                    said = labels.transcript(recording, entry.target, has_namesake=has_namesake)
                    recording = _transcribed(recording, *said)
                elif self._transcribed:
                    recording = self._with_text(recording, self._beside(path, recording.name.name))
                corpus.recordings.append(recording)
            except SonorantError as error:
                corpus.problems.append(error)
        return corpus

    def _beside(self, path: Path, stem: str) -> list[Path]:
        if (folder := path.parent) not in self._listings:
            files = [file.name for file in folder.glob("*")]
            self._listings[folder] = namesakes(folder, files, PurePosixPath())
        group = self._listings[folder].get(normalize("NFC", stem))
        return [text for text in group.texts if text != path] if group else []

    def _folder(self, root: Path) -> Corpus:
        if is_kaldi(root):
            return read_kaldi(
                root, transcribed=self._transcribed and (self._required or (root / "text").exists())
            )
        corpus = Corpus()
        groups = list(scan(root, corpus.problems))
        heard = [group for group in groups if group.audio]
        listed = [Listed(Audio(group.audio[0])) for group in heard if self._labels]
        if listed := listed if heard else feature_files(root):
            own = self._listed(listed, self._labels, root)
            return Corpus(own.recordings, corpus.problems + own.problems)
        if not heard:
            raise SonorantError("holds no audio files", "Give a folder of recordings.", path=root)
        for group in heard:
            corpus.problems += [_clash(path, group.audio[0]) for path in group.audio[1:]]
            try:
                corpus.recordings.append(self._recording(group))
            except SonorantError as error:
                corpus.problems.append(error)
        if self._transcribed:
            # A lone file is a transcript only if it is of a kind that this corpus uses.
            kinds = {".lab"} | {group.texts[0].suffix.lower() for group in heard if group.texts}
            corpus.problems += [
                SonorantError("has no audio", "Put a recording of that name beside it.", path=path)
                for group in groups
                if not group.audio and not PAPERWORK.match(group.name.name)
                for path in group.texts[:1]
                if path.suffix.lower() in kinds and not self._ledger.is_ours(path)
            ]
        return corpus

    def _recording(self, group: Namesakes) -> Recording:
        path = group.audio[0]
        recording = Recording(group.name, Audio(path), "/".join(group.name.parts[:-1]))
        return self._with_text(recording, group.texts) if self._transcribed else recording

    def _with_text(self, recording: Recording, texts: list[Path]) -> Recording:
        if texts:
            return _transcribed(recording, *choose_transcript(texts, self._ledger, to_align=True))
        if not self._required:
            return recording
        remedy = (
            f"Put its text in {recording.name.name}.txt, or a TextGrid or subtitles, beside it."
        )
        raise SonorantError(_NO_TEXT, remedy, path=recording.audio.path)


def _clash(path: Path | None, other: Path | None) -> SonorantError:
    return SonorantError(f"would have the same outputs as {other}", "Rename one.", path=path)


def merged_corpora(roots: list[Path], parts: list[Corpus]) -> Corpus:
    """One corpus, in which no two corpora share a speaker and no two recordings a name."""
    folders = [root.resolve() if root.is_dir() else root.parent.resolve() for root in roots]
    several = len(set(folders)) > 1
    # Folders on different drives have no common parent, so the drive is left out.
    places = [PurePosixPath(*folder.parts[1:]) for folder in folders]
    shared = PurePosixPath(posixpath.commonpath(places or [PurePosixPath()]))
    names = [recording.name for part in parts for recording in part.recordings]
    clashing = len(set(names)) < len(names)
    merged = Corpus(problems=[problem for part in parts for problem in part.problems])
    taken: dict[PurePosixPath, Path | None] = {}
    for place, part in zip(places, parts, strict=True):
        label = place.relative_to(shared)
        for recording in part.recordings:
            if several and recording.speaker:
                recording = replace(recording, speaker=str(label / recording.speaker))
            if several:
                recording = replace(recording, corpus=str(label))
            if clashing:
                recording = replace(recording, name=label / recording.name)
            if recording.name not in taken:
                taken[recording.name] = recording.audio.path
                merged.recordings.append(recording)
            elif taken[recording.name] != recording.audio.path:
                merged.problems.append(_clash(recording.audio.path, taken[recording.name]))
    return merged
