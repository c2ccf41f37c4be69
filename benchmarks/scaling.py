"""What a recording ten times as long costs in time and memory. Prints Markdown.

scaling.py DATA WORK [ROW[=HOURS]...] [--model MODEL]

Each row runs on HOURS of speech (10 by default) and on a tenth of that. The speech is all of
read-english joined end to end, which repeats after 7.8 hours. A meeting's channels are synthetic:
each has ten seconds in turn, and the others' faintly. MODEL is for `transcribe-hmm` and `segment`.
"""

import argparse
import shutil
import wave
from functools import cache
from itertools import cycle
from pathlib import Path

import numpy as np
from measure import RATE, SONORANT, decode, timed

TURN = 10 * RATE
CROSSTALK, NOISE = 0.1, 1e-3


def recording(data: Path, work: Path, hours: float, channels: int) -> Path:
    """With its text beside it."""
    path = work / f"{round(60 * hours)}-minutes-{channels}.wav"
    if path.with_suffix(".txt").exists():
        return path
    parts = (data / "read-english" / part for part in ("more", "test", "train"))
    labels = [label for part in parts for label in sorted(part.rglob("*.lab"))]
    rng, texts, count = np.random.default_rng(0), [], 0
    with wave.open(str(path), "wb") as file:
        file.setparams((channels, 2, RATE, 0, "NONE", ""))
        for label in cycle(labels):
            samples = decode(label.with_suffix(".opus"))[:, None]
            if channels > 1:
                speaking = (count + np.arange(len(samples)))[:, None] // TURN % channels
                samples = samples * np.where(speaking == np.arange(channels), 1, CROSSTALK)
                samples += NOISE * rng.standard_normal(samples.shape, np.float32)
            file.writeframes(np.clip(samples * 32768, -32768, 32767).astype("<i2").tobytes())
            texts.append(label.read_text().strip().lower())
            if (count := count + len(samples)) >= hours * 3600 * RATE:
                break
    path.with_suffix(".txt").write_text("\n".join(texts))
    return path


def main() -> None:
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("work", type=Path)
    parser.add_argument("rows", nargs="*")
    parser.add_argument("--model", default="english")
    given = parser.parse_args()
    work, model = given.work, ["--model", given.model]
    work.mkdir(parents=True, exist_ok=True)

    @cache
    def language_model() -> list:
        if given.model != "english":
            return []
        if not (path := work / "novels.arpa").exists():
            timed([*SONORANT, "lm", "train", given.data / "text/novels-train.txt.xz", "-o", path])
        return ["--lm", path]

    def aligned(audio: Path) -> Path:
        if not (folder := work / "align" / audio.stem).exists():
            timed([*SONORANT, "align", audio, audio.with_suffix(".txt"), "-o", folder])
        return folder

    rows = {
        "align": (1, lambda audio: ["align", audio, audio.with_suffix(".txt")]),
        "transcribe-hmm": (1, lambda a: ["transcribe", a, *model, *language_model(), "-f", "json"]),
        "segment": (1, lambda audio: ["segment", audio, *model]),
        "measure": (1, lambda audio: ["measure", audio, "--alignments", aligned(audio)]),
        "enhance": (1, lambda audio: ["enhance", audio]),
        "revoice": (1, lambda audio: ["revoice", audio, "--pitch", 220, "--formants", 1.1]),
        "transcribe": (1, lambda audio: ["transcribe", audio, "-f", "srt"]),
        "meeting-close": (4, lambda audio: ["meeting", audio, "--mics", "close", "-f", "rttm"]),
        "meeting-room": (4, lambda audio: ["meeting", audio, "--mics", "room", "-f", "rttm"]),
    }
    print("| | Hours | Seconds (of CPU time) | Ratio | Peak MB |\n|---|---|---|---|---|")
    for wanted in given.rows or rows:
        name, _, hours = wanted.partition("=")
        (channels, command), runs = rows[name], []
        for length in (lengths := (float(hours or 10) / 10, float(hours or 10))):
            audio = recording(given.data, work, length, channels)
            shutil.rmtree(output := work / name / audio.stem, ignore_errors=True)
            runs.append(timed([*SONORANT, *command(audio), "-o", output]))
        short, long = runs
        cells = (
            f"`{name}`" + "".join(f", **status {run['exit']}**" for run in runs if run["exit"]),
            "; ".join(f"{length:g}" for length in lengths),
            "; ".join(f"{run['seconds']:.1f} ({run['cpu_seconds']})" for run in runs),
            "{:.1f} ({:.1f})".format(*(long[k] / short[k] for k in ("seconds", "cpu_seconds"))),
            "; ".join(f"{run['peak_mb']:,}" for run in runs),
        )
        print(f"| {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
