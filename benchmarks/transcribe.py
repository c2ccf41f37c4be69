"""Speed, memory and word error of `sonorant transcribe`, beside its peers. Whole processes.

transcribe.py DATA WORK --sets files joined --systems sonorant transformers --peers PYTHON
"""

import argparse
import csv
import shutil
import sys
import wave
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import pysubs2
from measure import RATE, SONORANT, decode, report, timed, write_wav
from rapidfuzz.distance import Levenshtein
from splits import (
    dutch_lines,
)

from sonorant.text.tokeniser import Tokeniser

SETS = "files", "joined", "meetings", "learners", "dutch", "noise", "clip", "three-hours"
SYSTEMS = "sonorant", "sonorant-subtitles", "transformers", "whisper-fastest", "whisper-default"
EMPTY = "zd1-m-cesta", "zav-v-sto"  # Dutch files that hold no samples
HESITATIONS = {"uh", "um", "mm", "hmm", "hm", "mhm", "eh", "ehm"}


def labelled(corpus):
    labels = sorted(corpus.rglob("*.lab"))
    return [(label.with_suffix(".opus"), label.read_text()) for label in labels]


def meeting_words(path):
    with path.with_suffix(".words.tsv").open() as file:
        return " ".join(row["word"] for row in csv.DictReader(file, delimiter="\t"))


def dutch(game, every):
    lines = list(dutch_lines(game))[::every]
    return [(sound, text) for sound, _, text in lines if sound.stem not in EMPTY]


def recordings(name, options):
    """The set's (samples, text) pairs."""
    data, every = options.data, options.every
    read = labelled(data / "read-english" / options.part)
    if name in ("joined", "three-hours"):
        samples = np.concatenate([decode(path) for path, _ in read[::every]])
        copies = 1 if name == "joined" else -(-3 * 3600 * RATE // len(samples))
        yield np.tile(samples, copies), " ".join([text for _, text in read[::every]] * copies)
        return
    if name == "noise":
        yield np.zeros(60 * RATE, np.float32), ""
    sources = {
        "files": lambda: read[::every],
        "clip": lambda: [min(read[:60], key=lambda item: abs(len(decode(item[0])) - 5 * RATE))],
        "meetings": lambda: [(p, meeting_words(p)) for p in data.glob("meetings/excerpts/*.flac")],
        "learners": lambda: labelled(data / "learners/test")[::every],
        "dutch": lambda: dutch(options.dutch, every),
        "noise": lambda: [(path, "") for path in data.glob("noise/*.opus")],
    }
    for path, text in sorted(sources[name]()):
        yield decode(path), text


def prepare(name, options):
    folder = options.work / f"{name}-{options.part}-{options.every}"
    if not (folder / "audio").exists():
        for number, (samples, text) in enumerate(recordings(name, options)):
            write_wav(folder / "draft" / f"{number:04}.wav", samples)
            (folder / f"{number:04}.lab").write_text(text)
        (folder / "draft").rename(folder / "audio")
    return folder


def command(system, audio, output, language, options):
    if system.startswith("sonorant"):
        formats = "txt,srt" if system == "sonorant-subtitles" else "txt"
        return [*SONORANT, "transcribe", audio, "-o", output, "-f", formats]
    model = "nvidia/parakeet-tdt-0.6b-v3" if system == "transformers" else options.whisper
    script = Path(__file__).with_name("transcribe_peers.py")
    return [options.peers, script, system, model, audio, output, language]


def spoken(text, tokeniser):
    """Lower-case words with numbers spelled out and no hesitations, for all systems alike."""
    readings = (token.readings[0] for token in tokeniser.tokenise(text.lower()) if token.readings)
    words = (part for reading in readings for word in reading for part in word.split("-"))
    return [word for word in words if word not in HESITATIONS]


def word_error(folder, output, language):
    tokeniser, errors, words = Tokeniser(language, lambda word: "'" in word), 0, 0
    for label in folder.glob("*.lab"):
        said = spoken(label.read_text(), tokeniser)
        heard = spoken((output / f"{label.stem}.txt").read_text(), tokeniser)
        errors, words = errors + Levenshtein.distance(said, heard), words + len(said)
    return {
        "words": words,
        "errors": errors,
        "wer": round(100 * errors / words, 2) if words else None,
    }


def readability(output):
    cues = [cue for path in output.glob("*.srt") for cue in pysubs2.load(path, format_="srt")]
    readable = sum(1000 * len(cue.plaintext) <= 20 * cue.duration for cue in cues)
    return (
        {"cues": len(cues), "readable_percent": round(100 * readable / len(cues), 1)}
        if cues
        else {}
    )


def seconds(path):
    with wave.open(str(path)) as file:
        return file.getnframes() / RATE


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("work", type=Path)
    parser.add_argument("--sets", nargs="+", choices=SETS, default=SETS[:2])
    parser.add_argument("--systems", nargs="+", choices=SYSTEMS, default=SYSTEMS[:2])
    parser.add_argument("--part", default="test", help="of read-english: test or more")
    parser.add_argument("--every", type=int, default=1, help="use only every Nth recording")
    parser.add_argument("--peers", default=sys.executable, help="the Python that has the peers")
    parser.add_argument("--whisper", help="the folder of faster-whisper's model")
    parser.add_argument("--dutch", type=Path, help="the unpacked usr/share/games/fillets-ng")
    parser.add_argument("--rescore", action="store_true", help="score the outputs of a past run")
    options = parser.parse_args()
    for name in options.sets:
        with ProcessPoolExecutor(1) as apart:  # or its memory would count as the commands'
            folder = apart.submit(prepare, name, options).result()
        language = "nl" if name == "dutch" else "en"
        duration = sum(map(seconds, (folder / "audio").iterdir()))
        for system in options.systems:
            output, result = folder / system, {"audio_seconds": round(duration)}
            if not options.rescore:
                shutil.rmtree(output, ignore_errors=True)
                result |= timed(command(system, folder / "audio", output, language, options))
                result["times_real_time"] = round(duration / result["seconds"], 1)
            result |= word_error(folder, output, language) | readability(output)
            report(f"{folder.name} {system}", result)


if __name__ == "__main__":
    main()
