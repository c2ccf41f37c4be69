"""How a batch's time and memory grow with its files, and what a second run costs.

python benchmarks/batches.py DATA MODEL WORK [RUN...] [--files 1000 10000]

MODEL is one of AN4. The files are AN4's 50 shortest test utterances as WAV, linked many times:
50 to a speaker's folder, or for `flat` all in one folder. WORK keeps the corpora between runs.
"""

import argparse
import shutil
from pathlib import Path

from measure import SONORANT, report, timed, wav_copy

RUNS = {
    "align": ("speakers", "align"),
    "align-flat": ("flat", "align"),
    "align-html": ("speakers", "align", "-f", "html"),
    "transcribe": ("speakers", "transcribe", "-f", "json"),
}
_EACH = 50


def linked(sounds: list[Path], folder: Path, count: int, *, flat: bool) -> Path:
    for number in range(0 if folder.exists() else count):
        sound = sounds[number % len(sounds)]
        name = folder / ("" if flat else f"{number // _EACH:04}") / f"{number:06}"
        name.parent.mkdir(parents=True, exist_ok=True)
        for suffix in (".wav", ".lab"):
            name.with_suffix(suffix).symlink_to(sound.with_suffix(suffix).absolute())
    return folder


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    for name in ("data", "model", "work"):
        parser.add_argument(name, type=Path)
    parser.add_argument("runs", nargs="*", default=list(RUNS))
    parser.add_argument("--files", nargs="+", type=int, default=[1000, 10_000])
    given = parser.parse_args()
    copies = wav_copy(given.data / "an4/test", given.work / "an4").rglob("*.wav")
    sounds = sorted(copies, key=lambda path: (path.stat().st_size, path))[:_EACH]
    report("mean seconds a file", sum(s.stat().st_size for s in sounds) / 32000 / len(sounds))
    for run in given.runs:
        layout, command, *options = RUNS[run]
        for count in given.files:
            corpus = linked(sounds, given.work / f"{layout}-{count}", count, flat=layout == "flat")
            shutil.rmtree(out := given.work / "out", ignore_errors=True)
            line = [*SONORANT, command, corpus, "-o", out, "--model", given.model, *options]
            report(f"{run}, {count} files", timed(line))
            report(f"{run}, {count} files, again", timed(line))
