"""Template and knowledge-based recognition: word error, rejection, size and speed.

    python benchmarks/templates.py DATA WORK kernel own rejection phrases digits an4 [--development]

`kernel` needs `dtaidistance`. `fit` prints the weights of model/template_likeness.py, from
development speech, and needs `scikit-learn`. All runs are on one core.
"""

import argparse
import time
import timeit
from dataclasses import replace
from functools import cache, partial
from pathlib import Path

import numpy as np
from accuracy import text_of, word_error
from measure import RATE, report, write_wav
from splits import (
    hold_out_speakers,
    hold_out_takes,
    take,
)

import sonorant
from sonorant.corpus.layouts import Corpus, read_corpus
from sonorant.dsp.warping import Warping
from sonorant.model.templates import TimeMatching
from sonorant.tasks.recognise import Extras, recognise
from sonorant.tasks.shared_work import SharedWork
from sonorant.types import no_progress

ENROLLED = 5, 6, 7  # takes
FIVE = ("zero", "two", "four", "six", "eight")


def changed(model, keep=lambda number, template: True, **settings):
    templates = tuple(t for n, t in enumerate(model.matcher.templates) if keep(n, t))
    return replace(model, matcher=replace(model.matcher, templates=templates, **settings))


def hear(model, pieces: list) -> list:
    return sonorant.compile_recogniser(model).hear(pieces, [0.0] * len(pieces))


def texts(model, pieces: list) -> list[str]:
    return list(map(text_of, hear(model, pieces)))


def joined(said: list, phrases: list[str]) -> list:
    """Each phrase, as often as its words were said."""
    return [
        (phrase, np.concatenate(row))
        for phrase in phrases
        for row in zip(*([s for t, s in said if t == w] for w in phrase.split()), strict=True)
    ]


class Bench:
    def __init__(self, data: Path, work: Path, development: bool) -> None:
        self.data, self.work, self.development = data, work, development
        self.rng, self.training = np.random.default_rng(0), self.corpus("digits/train")
        self.tests = hold_out_takes(self.training)[1] if development else self.corpus("digits/test")
        self.speakers = sorted({r.speaker for r in self.tests})
        self.noises = [sonorant.Audio(p).read() for p in sorted(data.glob("noise/*.opus"))]
        self.said = cache(self.said)

    def corpus(self, name: str) -> list:
        return read_corpus([self.data / name]).recordings

    def model(self, name: str, recordings: list, **options) -> Path:
        path = self.work / f"{name}.model"
        if not path.exists():
            self.work.mkdir(parents=True, exist_ok=True)
            sonorant.train(Corpus(recordings), path, jobs=1, **options)
        return path

    def enrolled(self, speaker: str) -> list:
        return [r for r in self.training if r.speaker == speaker and take(r.name) in ENROLLED]

    def own_model(self, speaker: str):
        own = self.enrolled(speaker)
        return sonorant.load_model(self.model(speaker, own, acoustic="dtw"))

    def said(self, speaker: str) -> list:
        return [(r.transcript.text, r.audio.read()) for r in self.tests if r.speaker == speaker]

    def noise(self, count: int) -> np.ndarray:
        noise = self.noises[self.rng.integers(len(self.noises))]
        noise = np.resize(np.roll(noise, self.rng.integers(len(noise))), count)
        return noise / noise.std()

    def noisy(self, said: list, decibels: float) -> list:
        """With half a second of the noise before and after."""
        return [
            (text, np.pad(own, RATE // 2) + self.noise(len(own) + RATE) * float(level))
            for text, own in said
            for level in [own.std() / 10 ** (decibels / 20)]
        ]

    def strings(self, said: list) -> list:
        """Five recordings end to end: there is no pause, but no coarticulation either."""
        rows = self.rng.permutation(len(said)).reshape(-1, 5)
        return [
            (" ".join(said[i][0] for i in row), np.concatenate([said[i][1] for i in row]))
            for row in rows
        ]

    def sentences(self, count: int) -> list:
        name = "read-english/more" if self.development else "read-english/test"
        recordings = self.corpus(name)
        return [r.audio.read()[: 2 * RATE] for r in recordings[:: len(recordings) // count][:count]]

    def kernel(self) -> None:
        from dtaidistance import dtw, dtw_ndim

        shapes = [(50, 45, 13, None), (50, 45, 39, None), (500, 450, 13, None), (500, 450, 13, 30)]
        for n, m, size, window in [*shapes, (50, 45, 1, None), (1000, 900, 1, None)]:
            a, b = (self.rng.normal(size=(count, size)).squeeze() for count in (n, m))
            ours = partial(Warping(window).distance, a, b)
            theirs = partial((dtw_ndim if size > 1 else dtw).distance_fast, a, b, window=window)
            difference, number = abs(ours() / theirs() - 1), 1 + 200_000 // (n * m)
            times = [
                min(timeit.repeat(f, number=number, repeat=30)) / number for f in (ours, theirs)
            ]
            result = {
                "us": [round(1e6 * t, 1) for t in times],
                "ratio": round(times[1] / times[0], 1),
            }
            report(f"{n} x {m} x {size}, window {window}", result | {"difference": difference})

    def own(self) -> None:
        """Three of each speaker's own recordings of each digit, and no dictionary."""
        models = {speaker: self.own_model(speaker) for speaker in self.speakers}
        alone = {"connected": False, "reject": 0}
        rows = {
            "default": (changed, list),
            "no rejection": (partial(changed, reject=0), list),
            "two recordings": (partial(changed, keep=lambda n, _: n % 3 < 2), list),
            "one recording": (partial(changed, keep=lambda n, _: n % 3 < 1), list),
            "isolated, non-linear": (partial(changed, **alone), list),
            "isolated, linear": (partial(changed, matching=TimeMatching("linear"), **alone), list),
            "isolated, none": (partial(changed, matching=TimeMatching("none"), **alone), list),
            "strings of five": (changed, self.strings),
            "noise at 30 dB": (changed, partial(self.noisy, decibels=30)),
            "noise at 15 dB": (changed, partial(self.noisy, decibels=15)),
        }
        for name, (vary, condition) in rows.items():
            truths, found, seconds, spent = [], [], 0.0, 0.0
            for speaker, model in models.items():
                said, pieces = zip(*condition(self.said(speaker)), strict=True)
                start = time.process_time()
                found += texts(vary(model), pieces)
                spent, seconds = (
                    spent + time.process_time() - start,
                    seconds + sum(map(len, pieces)),
                )
                truths += said
            report(
                name, {"wer": word_error(truths, found), "per_core": round(seconds / RATE / spent)}
            )
        size = np.mean([(self.work / f"{speaker}.model").stat().st_size for speaker in models])
        parameters = np.mean([model.matcher.size for model in models.values()])
        report("size", {"file_kb": round(size / 1000), "parameters": round(parameters)})

    def rejection(self) -> None:
        """Five digits are the commands. The share of other sounds that give no word."""
        sentences, silent = self.sentences(60), {}
        for index, speaker in enumerate(self.speakers):
            model = changed(self.own_model(speaker), lambda _, t: t.text in FIVE)
            for name, pieces in {
                "commands": [own for text, own in self.said(speaker) if text in FIVE],
                "the other digits": [own for text, own in self.said(speaker) if text not in FIVE],
                "2 s of read English": sentences[index :: len(self.speakers)],
                "3 s of noise": [0.03 * self.noise(3 * RATE) for _ in range(20)],
            }.items():
                silent.setdefault(name, []).extend(not text for text in texts(model, pieces))
        report("rejected", {name: round(100 * np.mean(own), 1) for name, own in silent.items()})

    def phrases(self) -> None:
        """Commands of three digits, joined from recordings; and the same with one digit changed."""
        commands, found = ["one two three", "one two four", "nine five zero", "seven six eight"], {}
        misses = ["one two eight", "one six four", "seven five zero", "seven six nine"]
        for speaker in self.speakers:
            own = self.enrolled(speaker)
            enrolled = joined([(r.transcript.text, r.audio.read()) for r in own], commands)
            for number, (text, samples) in enumerate(enrolled):
                write_wav(self.work / speaker / f"{number}.wav", samples)
                (self.work / speaker / f"{number}.lab").write_text(text)
            recordings = read_corpus([self.work / speaker]).recordings
            model = sonorant.load_model(self.model(f"{speaker}-3", recordings, acoustic="dtw"))
            for name, wanted in {
                "commands right": commands,
                "near misses rejected": misses,
            }.items():
                said, pieces = zip(*joined(self.said(speaker), wanted), strict=True)
                pairs = zip(said, texts(model, pieces), strict=True)
                found.setdefault(name, []).extend(b == a * (a in commands) for a, b in pairs)
        report("phrases", {name: round(100 * np.mean(own), 1) for name, own in found.items()})

    def fit(self) -> None:
        from sklearn.linear_model import LogisticRegression

        assert self.development
        clues, truths, sentences = [], [], self.sentences(60)
        for index, speaker in enumerate(self.speakers):
            whole, said = self.own_model(speaker), self.said(speaker)
            others = [*sentences[index::6], *(0.03 * self.noise(3 * RATE) for _ in range(25))]
            noisy = self.noisy(said, 30)[::2] + self.noisy(said, 15)[1::2]
            trials = said + said + noisy + [("", piece) for piece in others]
            for known, most in ((index % 2, 3), (1 - index % 2, 2), (index < 3, 1)):
                model = changed(
                    whole,
                    lambda n, t, k=known, m=most: (t.text in FIVE) == k and n % 3 < m,
                    reject=0,
                )
                heard = hear(model, [piece for _, piece in trials])
                for (text, _), own in zip(trials, heard, strict=True):
                    clues += list(own.clues)
                    truths += [warp.text == text for warp in own.warps]
        regression = LogisticRegression(C=100, fit_intercept=False, max_iter=2000).fit(
            clues, truths
        )
        report("LIKENESS", regression.coef_[0].round(2).tolist())

    def digits(self) -> None:
        training = hold_out_takes(self.training)[0] if self.development else self.training
        self.table("digits", training, self.tests, None, language="en")

    def an4(self) -> None:
        training, tests = self.corpus("an4/train"), self.corpus("an4/test")
        if self.development:
            training, tests = hold_out_speakers(training)
        words, lm = self.data / "an4/an4.dic", self.data / "an4/an4.lm"
        self.table("an4", training, tests, lm, dictionary=words)

    def table(self, corpus: str, training: list, tests: list, lm, **options) -> None:
        name = corpus + "-development" * self.development
        options["shared"] = SharedWork()
        paths = {
            kind: self.model(f"{name}-{kind}", training, acoustic=kind, start="flat", **options)
            for kind in ("dtw", "knowledge")
        }
        models = {kind: sonorant.load_model(path) for kind, path in paths.items()}
        models["gmm"] = replace(models["knowledge"], matcher=None)
        for kind, model in models.items():
            start, transcriber = time.process_time(), sonorant.compile_recogniser(model, lm=lm)
            run = recognise(
                tests, transcriber, Extras(), channel=None, jobs=1, progress=no_progress
            )
            found = [transcript for _, transcript in run]
            result = {
                "wer": word_error([r.transcript.text for r in tests], [t.text for t in found]),
                "per_core": round(sum(t.duration for t in found) / (time.process_time() - start)),
            }
            if model.matcher:
                result["parameters"] = model.matcher.size
                result["file_kb"] = paths[kind].stat().st_size // 1000
            if kind == "knowledge":
                result |= shortlists(transcriber, tests)
            report(f"{corpus}: {kind}", result)


def shortlists(transcriber, recordings: list) -> dict:
    """The share of the vocabulary that is listed, and of the spoken words."""
    recogniser, rate = transcriber.recogniser, transcriber.model.front_end.rate
    words = np.array([recogniser.vocabulary[s.word].lower() for s in recogniser.spellings])
    real = np.array([spelling.word >= 0 for spelling in recogniser.spellings])
    known, shares, listed = set(words[real]), [], []
    for recording in recordings:
        kept = set(words[real & transcriber.shortlist(recording.audio.read(rate), rate)])
        shares.append(len(kept) / len(known))
        listed += [w in kept for w in recording.transcript.text.lower().split() if w in known]
    return {"listed": round(100 * np.mean(shares), 1), "spoken": round(100 * np.mean(listed), 1)}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("work", type=Path)
    parts = ["kernel", "own", "rejection", "phrases", "digits", "an4", "fit"]
    parser.add_argument("parts", nargs="+", choices=parts)
    parser.add_argument("--development", action="store_true")
    arguments = parser.parse_args()
    bench = Bench(arguments.data, arguments.work, arguments.development)
    for part in arguments.parts:
        getattr(bench, part)()
