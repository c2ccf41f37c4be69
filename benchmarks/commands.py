"""Time every command, and its Python function, on a small and a large input. Prints Markdown.

commands.py DATA WORK [ROW...] [--languages FOLDER] [--only command|function]

A ROW is a name in ROWS, or the start of several. FOLDER holds the `nl` and `ru` corpora that
languages.py makes; without it, their rows are left out. Inputs are made once and kept in WORK.

A command's figures are for its whole process. A function is timed in a process that has called it
once on the small input, so the difference between the two is start-up. The small input of
the Russian and Dutch rows is English.
"""

import argparse
import gc
import json
import lzma
import os
import shutil
import sys
import time
from collections.abc import Callable
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import av
import numpy as np
from measure import RATE, SONORANT, decode, encode, speech, timed

OUT = object()  # stands for a path that does not exist yet


def made(name: str) -> Callable:
    """An input that is kept in WORK under this name, and made when it is first asked for."""

    def decorate(make: Callable) -> property:
        def path(inputs: "Inputs") -> Path:
            kept, unfinished = inputs.work / "inputs" / name, inputs.work / "unfinished" / name
            if not kept.exists():
                _remove(unfinished)
                make(inputs, unfinished)
                kept.parent.mkdir(exist_ok=True)
                unfinished.rename(kept)
            return kept

        return property(path)

    return decorate


class Inputs:
    def __init__(self, data: Path, work: Path, languages: Path | None) -> None:
        self.data, self.work, self.languages = data, work, languages
        self.corpus = data / "read-english/more"
        self.speaker, self.other = self.corpus / "5694", self.corpus / "2035"
        self.novels, self.novel = (data / f"text/novels-{n}.txt.xz" for n in ("train", "test"))
        self.turns = data / "meetings/turns"
        self.pair = data / "meetings/headset-pairs/ami-es2002a-bc-0526.flac"

    def text(self, recording: Path) -> Path:
        return self.work / "texts" / f"{recording.stem}.txt"

    def _join(self, path: Path, seconds: float, rate: int, channels: int = 1) -> None:
        samples, words = speech(sorted(self.corpus.rglob("*.lab")), seconds)
        encode(path, samples, rate, channels)
        self.text(path).parent.mkdir(exist_ok=True)
        self.text(path).write_text(words)

    @made("sentence.m4a")
    def sentence(self, path):
        self._join(path, 1, 44_100, 2)

    @made("minutes.mp3")
    def minutes(self, path):
        self._join(path, 300, 48_000)

    @made("half-hour.flac")
    def half_hour(self, path):
        self._join(path, 1800, 22_050)

    @made("few")
    def few(self, path):
        for label in sorted(self.speaker.glob("*.lab"))[:10]:
            (path / "reader").mkdir(parents=True, exist_ok=True)
            for file in (label, label.with_suffix(".opus")):
                shutil.copyfile(file, path / "reader" / file.name)

    @made("pairs.flac")
    def pairs(self, path):
        def both(file):
            with av.open(str(file)) as container:
                planar = av.AudioResampler("fltp", "stereo", RATE)
                frames = [f for x in container.decode(audio=0) for f in planar.resample(x)]
            return np.hstack([frame.to_ndarray() for frame in frames])

        files = sorted(self.pair.parent.glob("*.flac"))
        encode(path, np.hstack([both(file) for file in files] * 3), RATE, 2)

    @made("room.flac")
    def room(self, path):
        files = sorted(self.data.glob("meetings/excerpts/*.flac"))
        encode(path, np.concatenate([decode(file) for file in files]), RATE)

    @made("page.txt")
    def page(self, path):
        with lzma.open(self.novel, "rt", encoding="utf-8") as lines:
            path.write_text("".join(islice(lines, 100)), encoding="utf-8")

    @made("novels")
    def library(self, path):
        lines = lzma.decompress(self.novels.read_bytes()).splitlines(keepends=True)
        path.mkdir()
        for start in range(0, len(lines) // 4, 500):
            (path / f"{start}.txt").write_bytes(b"".join(lines[start : start + 500]))

    @made("page.arpa")
    def page_lm(self, path):
        _run("lm", "train", self.page, "-o", path)

    @made("novels.arpa")
    def novels_lm(self, path):
        _run("lm", "train", self.novels, "-o", path)

    @made("meetings.arpa")
    def meetings_lm(self, path):
        _run("lm", "train", self.data / "text/meetings-train.txt.xz", "-o", path)

    @made("few-aligned")
    def few_aligned(self, path):
        _run("align", self.few, "-o", path)

    @made("aligned")
    def aligned(self, path):
        _run("align", self.corpus, "-o", path)

    @made("sentence.sinusoids")
    def sentence_coded(self, path):
        _run("sinusoids", "encode", self.sentence, "-o", path)

    @made("minutes.sinusoids")
    def minutes_coded(self, path):
        _run("sinusoids", "encode", self.minutes, "-o", path)


class Case(NamedTuple):
    size: str
    arguments: Callable[[Inputs], list]  # of command and function alike; last may come options


class Row(NamedTuple):
    command: str
    small: Case
    large: Case
    options: dict = {"output": OUT}  # noqa: RUF012
    needs_languages: bool = False


SENTENCE = Case("3 s, M4A", lambda i: [i.sentence])
MINUTES = Case("5 min, MP3", lambda i: [i.minutes])
HALF_HOUR = Case("30 min, FLAC", lambda i: [i.half_hour])
FEW = Case("10 files", lambda i: [i.few])
CORPUS = Case("2 h, Opus", lambda i: [i.corpus])
READING = Case(SENTENCE.size, lambda i: [i.sentence, i.text(i.sentence)])
PAGE = Case("100 paragraphs", lambda i: [i.page])
NOVELS = Case("4.2 M words", lambda i: [i.novels])


def _with(case: Case, options: Callable[[Inputs], dict]) -> Case:
    return Case(case.size, lambda i: [*case.arguments(i), options(i)])


ROWS = {
    "align": Row("align", FEW, CORPUS),
    "align-long": Row(
        "align", READING, Case(HALF_HOUR.size, lambda i: [i.half_hour, i.text(i.half_hour)])
    ),
    "align-words": Row(
        "align",
        Case("50 words, 8 kHz", lambda i: [i.data / "digits/test/theo"]),
        Case("900 words, 8 kHz", lambda i: [i.data / "digits/train"]),
    ),
    "train": Row("train", FEW, CORPUS),
    "train-russian": Row(
        "train",
        FEW,
        Case("99 min", lambda i: [i.languages / "ru", {"language": "ru"}]),
        needs_languages=True,
    ),
    "adapt": Row(
        "adapt",
        Case(FEW.size, lambda i: ["english", i.few]),
        Case("250 learners' files", lambda i: ["english", i.data / "learners/train"]),
    ),
    "compare": Row(
        "compare",
        Case("300 words", lambda i: [i.data / "digits/test", {"units": "phone"}]),
        Case("900 words, twice", lambda i: [i.data / "digits/train", {"units": "phone,triphone"}]),
    ),
    "transcribe": Row("transcribe", SENTENCE, MINUTES, {"output": OUT, "formats": "srt"}),
    "transcribe-hmm": Row(
        "transcribe",
        _with(SENTENCE, lambda i: {"lm": i.novels_lm}),
        _with(MINUTES, lambda i: {"lm": i.novels_lm}),
        {"output": OUT, "model": "english"},
    ),
    "meeting-close": Row(
        "meeting",
        Case("9 s, two channels", lambda i: [i.pair]),
        Case("4 min: 81 s, three times", lambda i: [i.pairs]),
        {"output": OUT, "mics": "close"},
    ),
    "meeting-room": Row(
        "meeting",
        Case("30 s", lambda i: [i.data / "meetings/excerpts/tst01.flac"]),
        Case("4.5 min", lambda i: [i.room]),
        {"output": OUT, "mics": "room"},
    ),
    "enhance": Row("enhance", SENTENCE, MINUTES),
    "segment": Row("segment", SENTENCE, MINUTES),
    "measure": Row("measure", FEW, Case("31 min, Opus", lambda i: [i.data / "read-english/test"])),
    "assess": Row("assess", READING, Case("250 files", lambda i: [i.data / "learners/test"])),
    "revoice": Row(
        "revoice",
        _with(SENTENCE, lambda i: {"like": i.few}),
        _with(MINUTES, lambda i: {"like": i.few}),
    ),
    "sinusoids-encode": Row("sinusoids encode", SENTENCE, MINUTES),
    "sinusoids-decode": Row(
        "sinusoids decode",
        Case("3 s", lambda i: [i.sentence_coded]),
        Case("5 min", lambda i: [i.minutes_coded]),
    ),
    "lm-train": Row("lm train", PAGE, NOVELS),
    "lm-perplexity": Row(
        "lm perplexity",
        Case(PAGE.size, lambda i: [i.page_lm, i.page]),
        Case("novels, on 0.3 M words", lambda i: [i.novels_lm, i.novel]),
        {},
    ),
    "lm-mix": Row(
        "lm mix",
        Case("two pages", lambda i: [[i.page_lm, i.page_lm]]),
        Case("novels and meetings", lambda i: [[i.novels_lm, i.meetings_lm]]),
    ),
    "lm-prune": Row(
        "lm prune",
        Case(PAGE.size, lambda i: [i.page_lm, {"max_ngrams": 5000}]),
        Case("novels", lambda i: [i.novels_lm, {"max_ngrams": 500_000}]),
    ),
    "score-wer": Row(
        "score wer",
        Case(FEW.size, lambda i: [i.few, i.few_aligned]),
        Case("2 h", lambda i: [i.corpus, i.aligned]),
        {},
    ),
    "score-boundaries": Row(
        "score boundaries",
        Case(FEW.size, lambda i: [i.few_aligned, i.few_aligned]),
        Case("2 h", lambda i: [i.aligned, i.aligned]),
        {},
    ),
    "score-der": Row(
        "score der",
        Case("a meeting", lambda i: [i.turns / "ES2011a.rttm"] * 2),
        Case("18 meetings", lambda i: [i.turns] * 2),
        {},
    ),
    "find": Row(
        "find",
        Case("10 TextGrids", lambda i: ["the old army", i.few_aligned]),
        Case("1.1 M words, no index yet", lambda i: ["a letter from her brother", i.library]),
        {"index": OUT},
    ),
    "check": Row("check", FEW, CORPUS, {}),
    "check-dutch": Row(
        "check",
        FEW,
        Case("1,528 files, Ogg", lambda i: [i.languages / "nl", {"language": "nl"}]),
        {},
        needs_languages=True,
    ),
    "units": Row("units", FEW, CORPUS),
    "info": Row(
        "info", Case("bundled", lambda i: ["english"]), Case("bundled", lambda i: ["english"]), {}
    ),
}


def _remove(path: Path) -> Path:
    shutil.rmtree(path, ignore_errors=True)
    path.unlink(missing_ok=True)
    path.parent.mkdir(parents=True, exist_ok=True)
    return path


def _run(*arguments) -> None:
    if timed([*SONORANT, *arguments])["exit"]:
        sys.exit(f"cannot make an input with {arguments}")


def _call(row: Row, case: Case, inputs: Inputs) -> tuple[list, dict]:
    arguments = case.arguments(inputs)
    options = row.options | (arguments.pop() if isinstance(arguments[-1], dict) else {})
    out = _remove(inputs.work / "outputs")
    out.mkdir()
    return arguments, {key: out / "new" if v is OUT else v for key, v in options.items()}


def time_command(row: Row, case: Case, inputs: Inputs) -> dict:
    arguments, options = _call(row, case, inputs)
    words = [word for a in arguments for word in (a if isinstance(a, list) else [a])]
    for key, value in options.items():
        words += {"formats": "-f"}.get(key, "--" + key.replace("_", "-")), value
    return timed([*SONORANT, *row.command.split(), *words])


def time_calls(row: Row, inputs: Inputs) -> None:
    """This runs in a process of its own."""
    import sonorant

    function, times = getattr(sonorant, row.command.replace(" ", "_")), []
    for case in (row.small, row.small, row.large):
        arguments, options = _call(row, case, inputs)
        gc.collect()
        start, cpu = time.perf_counter(), sum(os.times()[:4])
        function(*arguments, **options)
        times.append((time.perf_counter() - start, sum(os.times()[:4]) - cpu))
    (inputs.work / "calls.json").write_text(json.dumps(times[1:]))


def time_function(name: str, inputs: Inputs) -> list[dict]:
    languages = ["--languages", inputs.languages] if inputs.languages else []
    script = [sys.executable, __file__, inputs.data, inputs.work, name, "--calls", *languages]
    if (process := timed(script))["exit"]:
        return [process] * 2
    times = json.loads((inputs.work / "calls.json").read_text())
    small, large = ({"seconds": wall, "cpu_seconds": cpu, "exit": 0} for wall, cpu in times)
    return [small, large | {"peak_mb": process["peak_mb"]}]


def _cell(run: dict | None) -> str:
    if not run:
        return ""
    peak = f", {run['peak_mb']:,} MB" if "peak_mb" in run else ""
    failed = f", **status {run['exit']}**" if run["exit"] else ""
    return f"{run['seconds']:.2f} ({run['cpu_seconds']:.1f}){peak}{failed}"


def main() -> None:
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("work", type=Path)
    parser.add_argument("rows", nargs="*", default=[""])
    parser.add_argument("--languages", type=Path)
    parser.add_argument("--only", choices=["command", "function"])
    parser.add_argument("--calls", action="store_true", help=argparse.SUPPRESS)
    given = parser.parse_args()
    inputs = Inputs(given.data, given.work, given.languages)
    if given.calls:
        return time_calls(ROWS[given.rows[0]], inputs)
    print("Seconds by the clock (and of CPU time), and peak memory.\n")
    print("| | Small | Command | Function | Large | Command | Function |\n" + "|---" * 7 + "|")
    for name, row in ROWS.items():
        wanted = any(name == r if r in ROWS else name.startswith(r) for r in given.rows)
        if not wanted or (row.needs_languages and not given.languages):
            continue
        cases = row.small, row.large
        for case in cases:
            case.arguments(inputs)
        # The function goes first, so that the command finds its kernels compiled.
        functions = [None] * 2 if given.only == "command" else time_function(name, inputs)
        cells = [f"`{name}`"]
        for case, function in zip(cases, functions, strict=True):
            command = None if given.only == "function" else time_command(row, case, inputs)
            cells += case.size, _cell(command), _cell(function)
        print(f"| {' | '.join(cells)} |", flush=True)
    return None


if __name__ == "__main__":
    main()
