"""Kaldi data folders: wav.scp and text, with or without utt2spk and segments."""

import os
import re
from collections import defaultdict
from math import inf
from pathlib import Path, PurePosixPath

from sonorant.audio import Audio
from sonorant.corpus.recording import Corpus, Recording
from sonorant.errors import SonorantError
from sonorant.files import read_text
from sonorant.formats.fields import seconds, span
from sonorant.transcript import Transcript, Utterance

Table = dict[str, tuple[int, str]]  # a line's first field: its number, and the rest of it


def is_kaldi(folder: Path) -> bool:
    return (folder / "wav.scp").is_file()


def read_kaldi(folder: Path, *, transcribed: bool) -> Corpus:
    corpus = Corpus()
    listing = folder / "wav.scp"
    sources = read_table(listing, corpus.problems)
    transcripts = kaldi_transcripts(folder, corpus.problems) if transcribed else {}
    segmented = (folder / "segments").exists()
    speakers = {} if segmented else read_table(folder / "utt2spk", corpus.problems, optional=True)
    for key, (line, source) in sources.items():
        transcript = transcripts.pop(key, None)
        if source.endswith("|") or source == "-":
            cause = f"line {line}: {key} is a shell command, and those are never run"
            remedy = "Give the audio file's path: any format is read as it is."
            corpus.problems.append(SonorantError(cause, remedy, path=listing))
        elif transcribed and not (transcript and transcript.text):
            remedy = "Give its words in the file called text."
            corpus.problems.append(SonorantError(f"{key} has no transcript", remedy, path=listing))
        else:
            name = PurePosixPath(re.sub(r"^\.|[/\\\0]|(?<=^.):", "_", key))  # never another folder
            audio, speaker = Audio(locate(source, folder)), speakers.get(key, (0, ""))[1]
            text = folder / "text" if transcript else None
            corpus.recordings.append(Recording(name, audio, speaker, transcript, text))
    for key in transcripts:
        corpus.problems.append(SonorantError(f"{key} has no audio", "Add it.", path=listing))
    return corpus


def kaldi_transcripts(folder: Path, problems: list[SonorantError]) -> dict[str, Transcript]:
    """By recording."""
    texts = {
        key: " ".join(said.split())
        for key, (_, said) in read_table(folder / "text", problems).items()
    }
    listing = folder / "segments"
    if not listing.exists():
        return {key: Transcript((Utterance(said),)) for key, said in texts.items()}
    speakers = read_table(folder / "utt2spk", problems, optional=True)
    recordings = defaultdict(list)
    for key, (line, rest) in read_table(listing, problems).items():
        try:
            said = texts.pop(key, "")
            if len(fields := rest.split()) not in (3, 4):
                raise SonorantError(
                    f"line {line} is malformed", "Give: utterance recording start end."
                )
            if not said:
                raise SonorantError(
                    f"{key} has no transcript", "Give its words in the file called text."
                )
            recording, start, end, *channel = fields
            open_ended = seconds(end, line) == -1
            times = (seconds(start, line), inf) if open_ended else span(start, end, line)
            side = int(seconds(channel[0], line)) if channel else None
            side = None if (side or 0) < 0 else side  # Kaldi's own mark for none
            recordings[recording].append(
                Utterance(said, *times, speakers.get(key, (0, ""))[1], side)
            )
        except SonorantError as error:
            error.path = listing
            problems.append(error)
    problems += [SonorantError(f"{key} has no times", "Add them.", path=listing) for key in texts]
    return {
        key: Transcript(tuple(sorted(utterances, key=lambda utterance: utterance.start)))
        for key, utterances in recordings.items()
    }


def read_table(path: Path, problems: list[SonorantError], *, optional: bool = False) -> Table:
    table: Table = {}
    if optional and not path.exists():
        return table
    for number, line in enumerate(read_text(path).split("\n"), 1):
        if fields := line.split(maxsplit=1):
            if fields[0] in table:
                cause = f"line {number} repeats {fields[0]}"
                problems.append(SonorantError(cause, "Give each line its own name.", path=path))
            else:
                table[fields[0]] = number, "".join(fields[1:]).strip()
    return table


def locate(source: str, folder: Path) -> Path:
    """Relative paths start where the recipe runs, which is usually above the data folder."""
    bases = (Path(), folder, *folder.absolute().parents[:3])
    return next((base / source for base in bases if os.path.exists(base / source)), Path(source))  # noqa: PTH110
