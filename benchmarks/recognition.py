"""Recognition with a trained model: word error, speed, confidence and unknown words.

    python benchmarks/recognition.py DATA WORK CMUDICT speed confidence unknown an4 discriminative

WORK keeps the models and WAV copies between runs. `speed` needs `pocketsphinx`, and `confidence`
needs `scikit-learn`. `fit` prints the weights of model/word_confidence.py, from development speech.
"""

import argparse
import time
from dataclasses import replace
from functools import cached_property
from pathlib import Path

import numpy as np
from accuracy import confidence_figures, correct, hear, said, word_error
from measure import RATE, SONORANT, decode, report, timed, wav_copy
from splits import (
    first_seconds,
    hold_out_speakers,
)

import sonorant
from sonorant.corpus.layouts import Corpus, read_corpus
from sonorant.lm.language_model import load_language_model
from sonorant.model.word_confidence import with_products

REMOVED_SHARE = 0.05  # of the word types
UNKNOWN_SECONDS, RIGHT_SECONDS = 80, 200  # of each development speaker


class Bench:
    PARTS = "speed", "confidence", "unknown", "an4", "discriminative", "fit"

    def __init__(self, data: Path, work: Path, dictionary: Path) -> None:
        self.data, self.work, self.dictionary = data, work, dictionary

    @classmethod
    def main(cls, description: str) -> None:
        arguments = cls.parser(description).parse_args()
        bench = cls(arguments.data, arguments.work, arguments.dictionary)
        for part in arguments.parts:
            getattr(bench, part.replace("-", "_"))()

    @classmethod
    def parser(cls, description: str) -> argparse.ArgumentParser:
        parser = argparse.ArgumentParser(description=description)
        for name in ("data", "work", "dictionary"):
            parser.add_argument(name, type=Path)
        parser.add_argument("parts", nargs="+", choices=cls.PARTS)
        return parser

    def corpus(self, name: str) -> Path:
        return wav_copy(self.data / name, self.work / name)

    def model(self, *, discriminative: bool = False) -> Path:
        path = self.work / ("mmi.model" if discriminative else "ml.model")
        if not path.exists():
            corpus = self.corpus("read-english/train")
            # In a process of its own: a child's peak memory starts from its parent's.
            options = ["--dictionary", self.dictionary, *["--discriminative"] * discriminative]
            report(path.name, timed([*SONORANT, "train", corpus, "-o", path, *options]))
        return path

    @cached_property
    def trigram(self) -> Path:
        path = self.work / "trigram.arpa"
        if not path.exists():
            texts = [self.data / "text/novels-train.txt.xz", self.data / "read-english/train"]
            timed([*SONORANT, "lm", "train", *texts, "-o", path, "--order", "3"])
        return path

    def speed(self) -> None:
        from pocketsphinx import Decoder

        ours = self.run("read-english/test", self.model(), self.trigram)
        fifth = sorted(self.corpus("read-english/test").rglob("*.wav"))[::5]
        audio = [np.rint(decode(path) * 32768).astype(np.int16) for path in fifth]
        decoder, start, heard = Decoder(samprate=RATE, loglevel="FATAL"), time.process_time(), []
        for samples in audio:
            decoder.start_utt()
            decoder.process_raw(samples.tobytes(), full_utt=True)
            decoder.end_utt()
            heard.append(decoder.hyp().hypstr if decoder.hyp() else "")
        per_core = sum(map(len, audio)) / RATE / (time.process_time() - start)
        outputs = [self.work / "out" / path.parent.name / f"{path.stem}.txt" for path in fifth]
        report("sonorant, from ARPA to text", ours)
        report(
            "every fifth file",
            {
                "pocketsphinx_per_core": round(per_core, 1),
                "speed_ratio": round(ours["per_core"] / per_core, 1),
                "pocketsphinx_wer": word_error(labels(fifth), heard),
                "sonorant_wer": word_error(labels(fifth), [path.read_text() for path in outputs]),
            },
        )

    def discriminative(self) -> None:
        model = self.model(discriminative=True)
        report("boosted MMI", self.run("read-english/test", model, self.trigram))

    def an4(self) -> None:
        for mmi in (False, True):
            path, words = self.work / "an4.model", self.data / "an4/an4.dic"
            sonorant.train(self.corpus("an4/train"), path, dictionary=words, discriminative=mmi)
            report(
                "an4" + ", boosted MMI" * mmi, self.run("an4/test", path, self.data / "an4/an4.lm")
            )

    def run(self, name: str, model: Path, lm: Path) -> dict:
        corpus, output = self.corpus(name), self.work / "out"
        result = timed(
            [*SONORANT, "transcribe", corpus, "--model", model, "--lm", lm, "-o", output, "--redo"]
        )
        files = sorted(corpus.rglob("*.wav"))
        texts = [(output / f.relative_to(corpus)).with_suffix(".txt").read_text() for f in files]
        seconds = sum(sonorant.Audio(file).duration() for file in files)
        return result | {
            "wer": word_error(labels(files), texts),
            "times_real_time": round(seconds / result["seconds"], 1),
            "per_core": round(seconds / result["cpu_seconds"], 1),
        }

    def confidence(self) -> None:
        recordings = read_corpus([self.corpus("read-english/test")]).recordings
        heard = heard_with(self.model(), load_language_model(self.trigram), recordings)
        report("confidence", confidence_figures(recordings, heard))

    def unknown(self) -> None:
        recordings = read_corpus([self.corpus("read-english/test")]).recordings
        heard, missing, removed = self.without_words(recordings)
        hits = np.concatenate([overlap(h.unknown, m) for h, m in zip(heard, missing, strict=True)])
        taken = [[word for word in m if word.text.lower() in removed] for m in missing]
        strict = np.concatenate([overlap(h.unknown, t) for h, t in zip(heard, taken, strict=True)])
        found = np.concatenate([overlap(t, h.unknown) for h, t in zip(heard, taken, strict=True)])
        report(
            "unknown words",
            {
                "removed_types": len(removed),
                "removed_tokens": len(found),
                "recall_of_removed": round(found.mean(), 3),
                "precision_for_any_unknown_word": round(hits.mean(), 3),
                "precision_for_removed_alone": round(strict.mean(), 3),
            },
        )

    def fit(self) -> None:
        from sklearn.linear_model import LogisticRegression

        def show(name: str, clues: list, truths: list) -> None:
            regression = LogisticRegression(fit_intercept=False, max_iter=5000)
            regression.fit(np.concatenate(clues), np.concatenate(truths))
            report(name, regression.coef_[0].round(3).tolist())

        more = read_corpus([self.corpus("read-english/more")]).recordings

        heard, missing, _ = self.without_words(first_seconds(more, UNKNOWN_SECONDS))
        truths = [overlap(h.words, m) for h, m in zip(heard, missing, strict=True)]
        show("UNKNOWN", [h.clues for h in heard], truths)

        recordings = first_seconds(more, RIGHT_SECONDS)
        heard = heard_with(self.model(), load_language_model(self.trigram), recordings)
        training, an4 = hold_out_speakers(read_corpus([self.corpus("an4/train")]).recordings)
        model = sonorant.train(Corpus(training), dictionary=self.data / "an4/an4.dic")
        heard += heard_with(model, self.data / "an4/an4.lm", an4)
        truths = [correct(r, h) for r, h in zip(recordings + an4, heard, strict=True)]
        show("RIGHT", [with_products(h.clues) for h in heard], truths)

    def without_words(self, recordings: list) -> tuple[list, list, set]:
        """What is heard without some words; each recording's unknown words; and those removed."""
        lm, model = load_language_model(self.trigram), sonorant.load_model(self.model())
        types = sorted({w for r in recordings for w in said(r)} & set(lm.vocabulary))
        count = round(REMOVED_SHARE * len(types))
        removed = set(np.random.default_rng(0).choice(types, count, replace=False).tolist())
        lm = replace(lm, vocabulary=[f"<{w}>" if w in removed else w for w in lm.vocabulary])
        known = set(lm.vocabulary)
        aligned = [sonorant.align(r.audio, r.transcript, model=model)[0] for r in recordings]
        missing = [[w for w in t.words if w.text and w.text.lower() not in known] for t in aligned]
        return heard_with(model, lm, recordings), missing, removed


def heard_with(model, lm, recordings: list) -> list:
    return hear(sonorant.compile_recogniser(model, lm=lm), recordings, jobs=None)


def labels(files: list[Path]) -> list[str]:
    return [file.with_suffix(".lab").read_text() for file in files]


def overlap(spans: list, others: list) -> np.ndarray:
    """Whether each span shares at least half of itself, or of another, with that other."""

    def meet(a, b) -> bool:
        shared = min(a.end, b.end) - max(a.start, b.start)
        return shared > 0.5 * min(a.end - a.start, b.end - b.start)

    return np.array([any(meet(span, other) for other in others) for span in spans], bool)


if __name__ == "__main__":
    Bench.main(__doc__)
