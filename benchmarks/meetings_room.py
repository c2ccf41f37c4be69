"""Meetings from room microphones: who spoke when, word error, speed and memory.

    python benchmarks/meetings_room.py turns MEETINGS      DER and overlap F1 for each detector
    python benchmarks/meetings_room.py excerpts DATA       the same on real meetings
    python benchmarks/meetings_room.py words MEETINGS      word error for each --combine
    python benchmarks/meetings_room.py separation MEETINGS word error for each --separate
    python benchmarks/meetings_room.py speed MEETINGS      four channels, without the recogniser
    python benchmarks/meetings_room.py memory MEETINGS     an hour of eight; the first --seconds are
                                                           recognised

MEETINGS is one split of `recipes/meeting_simulator.py`. DER counts overlap and has a 0.25 s collar;
overlap F1 is over frames, with none. Word error is speaker-attributed (cpWER).
"""

import argparse
import resource
import tempfile
import time
import wave
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain
from pathlib import Path

import numpy as np
from measure import report

from sonorant.audio import Audio
from sonorant.dsp.runs import runs
from sonorant.formats.registry import read_transcript
from sonorant.formats.rttm import parse_rttm
from sonorant.meetings.channels import Channels, open_channels
from sonorant.meetings.room import pipeline
from sonorant.meetings.room.frames import RATE, STEP, activity
from sonorant.meetings.room.microphones import Microphones
from sonorant.meetings.room.pipeline import RoomOptions
from sonorant.meetings.room.words import recognise
from sonorant.meetings.turns import Hear
from sonorant.scoring.der import diarization_seconds
from sonorant.scoring.speaker_wer import speaker_word_counts
from sonorant.scoring.spelling import split_words
from sonorant.tasks.choose_recogniser import NO_ALIGNER, choose_recogniser
from sonorant.tasks.meeting_hearing import hearing
from sonorant.transcript import Mark, Transcript, Utterance


def some_channels(meeting: Path, count: int) -> Channels:
    channels = open_channels(meeting / "array.wav")
    return channels.select(range(0, len(channels), len(channels) // count))


def turn_counts(found: np.ndarray, truth: Transcript) -> np.ndarray:
    """Seconds as `diarization_seconds`, whether the number of speakers is right, and 1."""
    seconds = diarization_seconds(
        [Mark(u.speaker, u.start, u.end) for u in truth.utterances],
        [Mark(str(n), a * STEP, b * STEP) for n, row in enumerate(found) for a, b in runs(row)],
        collar=0.25,
        scored=[(0, found.shape[1] * STEP)],
    )[0]
    return np.r_[seconds, len(found) == len(truth.speakers), 1]


def frame_counts(found: np.ndarray, true: np.ndarray) -> np.ndarray:
    """For speech and for overlap: twice the frames that both have, and those that each has."""
    sides = [(found > least, true > least) for least in (0, 1)]
    return np.array([[2 * (a & b).sum(), a.sum() + b.sum()] for a, b in sides])


def turn_figures(counts: np.ndarray) -> dict:
    missed, false_alarm, confusion = (100 * counts[1:4] / counts[0]).round(1)
    der = round(100 * counts[1:4].sum() / counts[0], 1)
    right = f"{counts[4]:.0f} of {counts[5]:.0f}"
    return {
        "der": der,
        "missed": missed,
        "false": false_alarm,
        "confused": confusion,
        "counted": right,
    }


def detectors(cases: list[tuple[str, Channels, Path]], names: list[str]) -> None:
    turns, frames = defaultdict(int), defaultdict(int)
    for group, channels, rttm in cases:
        (truth,) = parse_rttm(rttm.read_text()).values()
        microphones = Microphones(channels, pipeline.MOST_MICROPHONES)
        true = activity(truth, microphones.frames).sum(axis=0)
        for name in names or pipeline.DETECTORS[1:]:
            found = pipeline.who_spoke_when(microphones, RoomOptions(overlap=name))
            turns[group, name] += turn_counts(found.active, truth)
            frames[group, name] += frame_counts(found.counts, true)
    for key, counts in turns.items():
        speech, overlap = (frames[key][:, 0] / np.maximum(frames[key][:, 1], 1)).round(2)
        report(", ".join(key), turn_figures(counts) | {"speech_f1": speech, "overlap_f1": overlap})


def turns(meetings: list[Path], options: argparse.Namespace) -> None:
    count = options.channels
    cases = [(f"{count} channels", some_channels(m, count), m / "truth.rttm") for m in meetings]
    detectors(cases, options.methods)


def excerpts(_: list[Path], options: argparse.Namespace) -> None:
    files = sorted((options.folder / "meetings/excerpts").glob("*.flac"))
    cases = [("all", open_channels(file), file.with_suffix(".rttm")) for file in files]
    unseen = [("dev and tst", *case[1:]) for case in cases if not case[2].name.startswith("trn")]
    detectors(cases + unseen, options.methods)


def word_errors(meetings: list[Path], options: argparse.Namespace, methods: dict) -> None:
    """`methods` has, by name, the options and whether they are given the true turns."""
    hear, words, turns = hearing(choose_recogniser(align_model=NO_ALIGNER)), defaultdict(int), 0
    for meeting in meetings:
        channels = some_channels(meeting, options.channels)
        channels.duration = end = min(channels.duration, options.seconds)
        truth = read_transcript(meeting / "truth.json")
        cut = [
            replace(u, end=min(u.end, end), words=tuple(w for w in u.words if w.end <= end))
            for u in truth.utterances
        ]
        truth = Transcript(tuple(u for u in cut if u.words))
        microphones = Microphones(channels, pipeline.MOST_MICROPHONES)
        found = pipeline.who_spoke_when(microphones, RoomOptions())
        turns += turn_counts(found.active, truth)
        true = activity(truth, microphones.frames)
        ideal = found._replace(active=true, heard=true, seats=None)
        for name, (chosen, told) in methods.items():
            known = ideal if told else found
            combine = pipeline.combination(known, chosen, len(microphones))
            said = recognise(microphones, known.heard, combine, hear)
            heard = Transcript(tuple(Utterance(w.text, w.start, w.end, str(n)) for n, w in said))
            words[name] += speaker_word_counts(truth, heard, split_words)
    report("turns", turn_figures(turns))
    for name, (whole, overlap) in words.items():
        parts = {"all": whole, "overlap": overlap, "elsewhere": whole - overlap}
        rates = {part: round(100 * n[1:].sum() / n[0], 1) for part, n in parts.items()}
        report(name, rates | {"words": int(whole[0]), "overlapped": int(overlap[0])})


def words(meetings: list[Path], options: argparse.Namespace) -> None:
    names = options.methods or pipeline.COMBINATIONS[1:]
    methods = {name: (RoomOptions(combine=name, separate="none"), False) for name in names}
    word_errors(meetings, options, methods)


def separation(meetings: list[Path], options: argparse.Namespace) -> None:
    methods = {
        f"{name}, {kind} overlaps": (RoomOptions(combine="best", separate=name), kind == "true")
        for kind in options.overlaps
        for name in options.methods or pipeline.SEPARATIONS[1:]
    }
    word_errors(meetings, options, methods)


def deaf(pieces: Iterable) -> Iterator[list]:
    return ([] for _ in pieces)


def whole_run(audio: Audio | Path, hear: Hear = deaf) -> dict:
    """Reading the file, the turns, and the beamformed streams."""
    start, cpu = time.perf_counter(), time.process_time()
    channels = open_channels(audio)
    turns, _ = pipeline.room_meeting(channels, hear, RoomOptions())
    return {
        "times_real_time": round(channels.duration / (time.perf_counter() - start)),
        "cpu_seconds": round(time.process_time() - cpu, 1),
        "peak_mb": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss >> 10,
        "speakers": len({turn.speaker for turn in turns}),
    }


def speed(meetings: list[Path], _: argparse.Namespace) -> None:
    sound = some_channels(meetings[0], 4).read(0, np.inf).T
    whole_run(Audio(sound[: 10 * RATE], RATE))  # compiles the kernels, if need be
    report("4 channels", whole_run(Audio(sound, RATE)))


def memory(meetings: list[Path], options: argparse.Namespace) -> None:
    recogniser = hearing(choose_recogniser())

    def hear(pieces: Iterable) -> Iterator[list]:
        def early() -> Iterator:
            left = options.seconds * RATE
            for piece in pieces:
                yield piece
                if (left := left - len(piece[1])) <= 0:
                    return

        return chain(recogniser(early()), deaf(pieces))

    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "hour.wav"
        with wave.open(str(meetings[0] / "array.wav")) as part, wave.open(str(path), "wb") as hour:
            hour.setparams(part.getparams())
            for _ in range(3600 * RATE // part.getnframes()):
                hour.writeframes(part.readframes(part.getnframes()))
                part.rewind()
        report("an hour of 8 channels", whole_run(path, hear))


if __name__ == "__main__":
    tables = {
        table.__name__: table for table in (turns, excerpts, words, separation, speed, memory)
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("table", choices=tables)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--methods", nargs="+", help="only these")
    parser.add_argument("--channels", type=int, choices=[1, 2, 4, 8], default=8)
    parser.add_argument("--overlaps", nargs="+", default=["true", "detected"])
    parser.add_argument("--meetings", type=int, help="only the first so many")
    parser.add_argument("--seconds", type=float, default=np.inf, help="of each, for word error")
    options = parser.parse_args()
    tables[options.table](sorted(options.folder.iterdir())[: options.meetings], options)
