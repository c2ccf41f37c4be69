"""Close microphones: diarization error, speaker-attributed word error, speed and memory.

    python benchmarks/meetings_close.py DATA MEETINGS [detectors words real speed memory]

MEETINGS is one split of the output of recipes/meeting_simulator.py, such as its `test`.
"""

import csv
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from measure import RATE, SONORANT, report, timed, write_wav

import sonorant
from sonorant.formats.registry import read_transcript
from sonorant.meetings.channels import Channels, open_channels
from sonorant.meetings.close import as_turns, close_turns, hear_turns
from sonorant.meetings.cues import Cues
from sonorant.meetings.detector import load_detector, read_detectors
from sonorant.meetings.measurements import measure_channels
from sonorant.meetings.turns import Turn
from sonorant.scoring.spelling import split_words
from sonorant.tasks.choose_recogniser import choose_recogniser
from sonorant.tasks.meeting import with_words
from sonorant.tasks.meeting_hearing import hearing
from sonorant.transcript import Transcript, Utterance, Word

KINDS = "headset", "lapel"
WHOLE = 2  # meetings whose channels are also recognised whole, which is slow
NEAR = 0.5  # seconds by which a recognised word may miss the true one


def simulated(meetings: Path, kind: str) -> Iterator[tuple[Channels, Transcript]]:
    for folder in sorted(meetings.iterdir()):
        yield (
            open_channels(sorted((folder / kind).iterdir())),
            read_transcript(folder / "truth.json"),
        )


def detectors(data: Path, meetings: Path) -> None:
    """DER with a collar of 0.25 s, overlap included, over the whole of each meeting."""
    table: dict[str, dict[str, float]] = {}
    for kind in KINDS:
        cases = [(c, Cues(measure_channels(c)), truth) for c, truth in simulated(meetings, kind)]
        truths = [truth for *_, truth in cases]
        uem = {str(n): [(0, truth.duration)] for n, truth in enumerate(truths, 1)}
        for name, detector in read_detectors().items():
            found = []
            for channels, cues, _ in cases:
                turns = as_turns(channels, [detector.spans(cues, n) for n in range(len(channels))])
                found.append(Transcript(tuple(Utterance("", *t[1:3], t.speaker) for t in turns)))
            errors = sonorant.score_der(truths, found, uem=uem, by_name=True)
            exact = sonorant.score_der(truths, found, uem=uem, by_name=True, collar=0)
            row = {kind: round(errors.der, 2), f"{kind}, no collar": round(exact.der, 2)}
            table.setdefault(name, {}).update(row)
    for name, row in table.items():
        report(f"DER of {name}", row)


def words(data: Path, meetings: Path) -> None:
    hear, detector = hearing(choose_recogniser(align_model="none")), load_detector()
    for kind in KINDS:
        truths, results = [], {"detected": [], "true": [], "whole": []}
        for channels, truth in simulated(meetings, kind):
            truths.append(truth)
            names = channels.names
            true = [[(u.start, u.end) for u in truth.utterances if u.speaker == n] for n in names]
            ways = {"detected": close_turns(channels, detector), "true": as_turns(channels, true)}
            if len(truths) <= WHOLE:
                ways["whole"] = [
                    Turn(name, 0, channels.duration, n) for n, name in enumerate(names)
                ]
            for way, turns in ways.items():
                results[way].append(with_words(Transcript(), hear_turns(channels, turns, hear), {}))
        for way, found in results.items():
            for count in sorted({WHOLE, len(found)}):
                errors = sonorant.score_speaker_wer(truths[:count], found[:count], by_name=True)
                figures = {"wer": round(errors.wer, 2), "in overlap": round(errors.overlap.wer, 2)}
                report(
                    f"{kind}, {way} segments, {count} meetings", figures | {"words": errors.words}
                )


def real(data: Path, meetings: Path) -> None:
    """An output word is crosstalk if, nearby, another speaker said it and the wearer did not; or
    if the wearer said nothing there and another speaker did."""
    folder, recogniser = data / "meetings/headset-pairs", sonorant.load_recogniser()
    hear, counts = hearing(choose_recogniser(recogniser)), Counter()
    for clip, *wearers in csv.reader(
        (folder / "wearers.tsv").read_text().splitlines()[1:], "excel-tab"
    ):
        rows = csv.reader((folder / f"{clip}.words.tsv").read_text().splitlines()[1:], "excel-tab")
        true = [(who, Word(text, float(start), float(end))) for start, end, who, text in rows]
        audio, options = folder / f"{clip}.flac", {"mics": "close", "names": wearers}
        (turns,) = sonorant.meeting(audio, formats="rttm", **options)
        (said,) = sonorant.meeting(audio, model=recogniser, **options)
        channels = open_channels(audio, names=wearers)
        whole = [Turn(name, 0, channels.duration, n) for n, name in enumerate(wearers)]
        outputs = {
            "default": [(u.speaker, word) for u in said.utterances for word in u.words],
            "whole channels": hear_turns(channels, whole, hear),
        }
        for way, output in outputs.items():
            counts[f"words, {way}"] += len(output)
            counts[f"crosstalk, {way}"] += sum(is_crosstalk(*pair, true) for pair in output)
        moments = np.arange(0.005, turns.duration, 0.01)
        for wearer in wearers:
            own = during([word for who, word in true if who == wearer], moments)
            found = during([u for u in turns.utterances if u.speaker == wearer], moments)
            counts.update(
                spoken=int(own.sum()), found=int(found.sum()), right=int((own & found).sum())
            )
    recall, precision = (round(100 * counts["right"] / counts[n], 1) for n in ("spoken", "found"))
    report("real headsets", dict(counts) | {"recall": recall, "precision": precision})


def during(spans: list, moments: np.ndarray) -> np.ndarray:
    return np.any(
        [(s.start <= moments) & (moments < s.end) for s in spans] or [moments < 0], axis=0
    )


def is_crosstalk(speaker: str, word: Word, true: list[tuple[str, Word]]) -> bool:
    near = [(who, w) for who, w in true if w.start - NEAR < word.end and word.start < w.end + NEAR]
    sayers = {who for who, w in near if split_words(w.text) == split_words(word.text)}
    talkers = {who for who, w in true if w.start < word.end and word.start < w.end}
    return bool(sayers or talkers) and speaker not in (sayers or talkers)


def speed(data: Path, meetings: Path) -> None:
    """Four lapels, everything but recognition, as a whole process."""
    folder = min(meetings.iterdir())
    duration = read_transcript(folder / "truth.json").duration
    with tempfile.TemporaryDirectory() as output:
        run = timed([*SONORANT, "meeting", folder / "lapel", "-f", "rttm", "-o", output])
    report("four channels", run | {"times real time": round(duration / run["seconds"])})


def memory(data: Path, meetings: Path) -> None:
    """An hour of eight channels, recognition included: headsets and lapels as eight wearers."""
    with tempfile.TemporaryDirectory() as folder:
        for number, path in enumerate(sorted(min(meetings.iterdir()).glob("*/*.wav"))):
            samples = sonorant.Audio(path).read()
            write_wav(
                Path(folder, f"in/{number}.wav"), samples, repeats=3600 * RATE // len(samples)
            )
        command = [*SONORANT, "meeting", f"{folder}/in", "--mics", "close", "-o", f"{folder}/out"]
        report("an hour of eight channels", timed(command))


if __name__ == "__main__":
    for part in sys.argv[3:] or ["detectors", "words", "real", "speed", "memory"]:
        globals()[part](Path(sys.argv[1]), Path(sys.argv[2]))
