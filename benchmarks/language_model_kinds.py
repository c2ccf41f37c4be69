"""The kinds of language model: perplexity, speed, and word error after rescoring.

    python benchmarks/language_model_kinds.py DATA WORK CMUDICT novels [--kinds KIND...]

The other parts are `overlap`, `meetings`, `style`, `french`, `lithuanian`, `spelling`, `clustering`
and `clean-up`. WORK keeps texts, the acoustic model and 50-best lists between runs.
"""

import json
import math
import re
import time
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from pathlib import Path

import numpy as np
from accuracy import hear, said
from measure import SONORANT, report, timed
from rapidfuzz.distance import Levenshtein
from recognition import Bench
from splits import first_seconds

import sonorant
from sonorant.corpus.layouts import read_corpus
from sonorant.files import read_text
from sonorant.lm.material import Material
from sonorant.lm.mixture import Mixture
from sonorant.lm.text import Text
from sonorant.lm.weights import fit_weights
from sonorant.ngram.kneser_ney import estimate
from sonorant.search.backoff import SENTENCE_BREAK
from sonorant.text.disfluency import is_hesitation, without_disfluencies
from sonorant.text.pieces import JOIN, Splitter
from sonorant.transcript import Utterance, Word

BEST = 50
DEVELOPMENT_SECONDS = 80  # of each speaker in read-english/more
SPELLED_SECONDS = 60  # of each test speaker
LETTERS = "syllable:whole=1000000:least=1000000"
SPOKEN_WORDS = 50_000
TABLE = ["ngram", "ngram/4", "katz", "class", "dbn", "dbn:tables=noisy-or"]
TABLE += ["dbn:word-parents=c+1:class-parents=c-1,c-2", "syllable", "ctw/3", "ctw", "disfluency"]
SHARES = np.linspace(0, 1, 11)  # of the second model in rescoring


def sentences_in(*paths: Path, language: str = "en") -> list[list[str]]:
    return list(Material(paths, language=language).read().sentences())


def written(path: Path, sentences: list) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(" ".join(sentence) + "\n" for sentence in sentences))
    return path


def read(path: Path) -> list[list[str]]:
    return [line.split() for line in path.read_text().splitlines()]


@dataclass
class Task:
    """Tokenised texts and one vocabulary, the words seen twice in training, for all of a table."""

    folder: Path

    def fill(self, train: list, held_out: list, test: list) -> "Task":
        text = Text.from_sentences(train)
        twice = text.commonest()[: int((text.counts()[3:] > 1).sum())]
        parts = {"held-out": held_out, "test": test, "words": [[word] for word in twice]}
        for name, sentences in (parts | {"train": train}).items():
            written(self[name], sentences)
        return self

    def __getitem__(self, name: str) -> Path:
        return self.folder / f"{name}.txt"

    def train(self, kind: str, texts: list[Path] | None = None, **options) -> "Scored":
        options = {"vocabulary": self["words"], "tokenised": True} | options
        start = time.process_time()
        model = sonorant.lm_train(texts or self["train"], kind=kind, **options)
        return Scored(model, time.process_time() - start)

    @cached_property
    def trigram(self) -> "Scored":
        return self.train("ngram")

    def row(self, name: str, model: "Scored", lists: "Lists | None" = None) -> None:
        """The model alone, and mixed with the Kneser-Ney trigram of the same text."""
        model.model.log_probabilities([["a"]])  # loads kernels and builds indexes
        start = time.process_time()
        model.log_probabilities(test := read(self["test"]))
        speed = sum(map(len, test)) / (time.process_time() - start)
        figures = {"model": str(model.model), "training_seconds": round(model.seconds, 1)}
        figures |= {"words_a_second": round(speed)} | self.figures(model, lists)
        if model is not self.trigram:
            parts = [model, self.trigram]
            shares = fit_weights(parts, read(self["held-out"]))
            mixed = self.figures(Mixture(parts, shares), lists)
            mixed.pop("times_real_time", None)  # the parts' scores are remembered by now
            figures["mixed"] = {"share": round(shares[0], 2)} | mixed
        report(f"{self.folder.name}: {name}", figures)

    def figures(self, model, lists: "Lists | None" = None) -> dict:
        held_out, test = (
            sonorant.lm_perplexity(model, self[name], tokenised=True)
            for name in ("held-out", "test")
        )
        return {
            "held_out": round(held_out["perplexity"], 1),
            "perplexity": round(test["perplexity"], 1),
            "known": round(test["perplexity_known"], 1),
        } | (lists.rescored(model) if lists else {})


class Scored:
    """A model that remembers its answers, so that mixing it costs no more scoring."""

    def __init__(self, model, seconds: float = math.nan) -> None:
        self.model, self.seconds, self._answers = model, seconds, {}
        self.vocabulary, self.spells = model.vocabulary, getattr(model, "spells", False)

    def log_probabilities(self, sentences: list) -> list:
        keys = list(map(tuple, sentences))
        if new := [key for key in dict.fromkeys(keys) if key not in self._answers]:
            self._answers |= zip(new, self.model.log_probabilities(new), strict=True)
        return [self._answers[key] for key in keys]


@dataclass
class Lists:
    """For each recording, its seconds and its best paths: each with its sentences, acoustic score,
    first-pass log-probability and errors."""

    development: list[dict]
    test: list[dict]

    def rescored(self, model) -> dict:
        """As `transcribe --rescore` does, with the weight that suits the development speech."""
        development = self.word_errors(self.development, model)
        start = time.process_time()
        test = self.word_errors(self.test, model)
        speed = sum(r["seconds"] for r in self.test) / (time.process_time() - start)
        best = int(np.argmin(development))
        return {
            "weight": round(SHARES[best], 1),
            "development_wer": development[best],
            "wer": test[best],
            "wer_at_weight_1": test[-1],
            "times_real_time": round(speed, 1),
        }

    @staticmethod
    def word_errors(recordings: list[dict], model) -> list[float]:
        errors = np.zeros(len(SHARES))
        for recording in recordings:
            paths, acoustic, first, wrong = zip(*recording["paths"], strict=True)
            weights = iter(model.log_probabilities([s for path in paths for s in path]))
            second = [sum(next(weights).clip(-30).sum() for _ in path) for path in paths]
            language = np.outer(SHARES, second) + np.outer(1 - SHARES, first)
            errors += np.take(wrong, (acoustic + recording["scale"] * language).argmax(axis=1))
        return (100 * errors / sum(r["words"] for r in recordings)).round(2).tolist()


class Kinds(Bench):
    PARTS = "novels", "overlap", "meetings", "style", "french", "lithuanian", "spelling"
    PARTS += "clustering", "clean-up"

    @classmethod
    def main(cls, description: str) -> None:
        parser = cls.parser(description)
        parser.add_argument("--kinds", nargs="+", default=[])
        arguments = parser.parse_args()
        bench = cls(arguments.data, arguments.work, arguments.dictionary)
        for part in arguments.parts:
            getattr(bench, part.replace("-", "_"))(arguments.kinds)

    def task(self, name: str, language: str = "en") -> Task:
        """The last twentieth of the training text is held out, for weights and settings."""
        task = Task(self.work / name)
        if not task["train"].exists():
            train, test = (
                sentences_in(self.data / f"text/{name}-{part}.txt.xz", language=language)
                for part in ("train", "test")
            )
            cut = len(train) - len(train) // 20
            task.fill(train[:cut], train[cut:], test)
        return task

    def recordings(self, name: str, most_seconds: float = math.inf) -> list:
        return first_seconds(read_corpus([self.corpus(name)]).recordings, most_seconds)

    @cached_property
    def lists(self) -> Lists:
        """Read English, decoded once with the trigram of the novels."""
        path = self.work / "lists.json"
        if not path.exists():
            trigram = self.task("novels").trigram.model
            transcriber = sonorant.compile_recogniser(self.model(), lm=trigram)
            sets = ("read-english/more", DEVELOPMENT_SECONDS), ("read-english/test", math.inf)
            lists = [
                [best_paths(*pair) for pair in heard(transcriber, self.recordings(*chosen))]
                for chosen in sets
            ]
            path.write_text(json.dumps(lists))
        return Lists(*json.loads(path.read_text()))

    def overlap(self, kinds: list[str]) -> None:
        """How many test utterances share a run of eight words with the language models' text."""
        text = " ".join(self.task("novels")["train"].read_text().split())
        utterances = self.transcripts("read-english/test")
        runs = [{(*words[n : n + 8],) for n in range(len(words) - 7)} for words in utterances]
        words = text.split() + [w for s in self.transcripts("read-english/train") for w in s]
        shared = set().union(*runs).intersection(zip(*(words[n:] for n in range(8)), strict=False))
        found = sum(not shared.isdisjoint(own) for own in runs)
        report("overlap", {"utterances": len(runs), "sharing": found, "runs": sorted(shared)})
        for name, recordings in vars(self.lists).items():
            errors = sum(r["paths"][0][3] for r in recordings)
            least = sum(min(path[3] for path in r["paths"]) for r in recordings)
            count = sum(r["words"] for r in recordings)
            rates = {"first_pass": 100 * errors / count, "best_in_list": 100 * least / count}
            report(name, {"words": count} | {key: round(x, 2) for key, x in rates.items()})

    def novels(self, kinds: list[str]) -> None:
        task = self.task("novels")
        self.table(task, kinds, self.lists)
        if not kinds:  # with the acoustic model's transcripts as the small text
            spoken = written(task["spoken"], self.transcripts("read-english/train"))
            task.row("weighted", task.train("weighted", [task["train"], spoken]), self.lists)

    def transcripts(self, name: str) -> list[list[str]]:
        return list(map(said, self.recordings(name)))

    def meetings(self, kinds: list[str]) -> None:
        self.table(self.task("meetings"), kinds)

    def tagged(self, name: str, language: str, train: str, held_out: str | None) -> Task:
        """Without a text to hold out, the last tenth of the training text is."""
        train, held, test = (
            part and sentences_in(self.data / f"text/{name}-ud-{part}.conllu.xz", language=language)
            for part in (train, held_out, "test")
        )
        cut = len(train) - (0 if held else len(train) // 10)
        return Task(self.work / name).fill(train[:cut], held or train[cut:], test)

    def french(self, kinds: list[str]) -> None:
        task = self.tagged("fr_sequoia", "fr", "train", "dev")
        source = [self.data / "text/fr_sequoia-ud-train.conllu.xz"]
        self.table(task, kinds or ["ngram", "katz", "class", "dbn", "ctw"])
        for kind in [] if kinds else ["class", "class:features=no", "dbn"]:
            task.row(f"{kind}, tags", task.train(kind, source, tokenised=False, language="fr"))

    def lithuanian(self, kinds: list[str]) -> None:
        """Bits for each letter and word end. The word model spells its unknown words with letter
        5-grams of the training text's distinct words, or with all letters equally likely."""
        task = self.tagged("lt_alksnis", "lt", "dev", None)
        seen, listed = {w for s in read(task["train"]) for w in s}, set(task.trigram.vocabulary)
        letters = estimate(map(list, sorted(seen)), 5)
        for name in ("held-out", "test"):
            text = read(task[name])
            words = [word for sentence in text for word in sentence]
            unseen = [word for word in words if word not in seen]
            unlisted = [list(word) for word in words if word not in listed]
            bits = -1 / math.log(2) / sum(len(word) + 1 for word in words)
            even = -sum(len(w) + 1 for w in unlisted) * math.log(len(letters.vocabulary) - 1)
            of_words = total(task.trigram, text)
            figures = {"words": len(words), "unseen": len(unseen)}
            figures["word_bits_even_letters"] = round(bits * (of_words + even), 3)
            figures["word_bits"] = round(bits * (of_words + total(letters, unlisted)), 3)
            for kind in kinds or ["syllable"]:
                kind, _, order = kind.partition("/")
                model = task.train(kind, vocabulary=None, order=int(order or 0) or None).model
                pieces = {piece.removesuffix(JOIN) for piece in model.pieces.vocabulary}
                split = Splitter(sorted(seen))
                figures[f"{kind}/{model.pieces.order}"] = {
                    "bits": round(bits * total(model, text), 3),
                    "covered_by_syllables": share(pieces.issuperset(split(w)) for w in unseen),
                    "covered_with_letters": share(pieces.issuperset(w) for w in unseen),
                }
            mixed = Mixture([model, task.train(LETTERS, vocabulary=None, order=7)], np.full(2, 0.5))
            figures["mixed_with_letters"] = round(bits * total(mixed, text), 3)
            report(f"lithuanian: {name}", figures)

    def style(self, kinds: list[str]) -> None:
        """The novels and the first 50,000 words of the meetings, measured on other meetings."""
        novels, meetings = self.task("novels")["train"], self.task("meetings")
        spoken = read(meetings["train"])
        spoken = spoken[: np.searchsorted(np.cumsum(list(map(len, spoken))), SPOKEN_WORDS)]
        task = Task(self.work / "style")
        if not task["train"].exists():
            task.fill(read(novels) + spoken, read(meetings["held-out"]), read(meetings["test"]))
        small = written(task["spoken"], spoken)
        models = {"novels": [novels], "meetings": [small], "pooled": None}
        models = {name: task.train("ngram", texts) for name, texts in models.items()}
        models["weighted"] = task.train("weighted", [novels, small])
        # The weight is fitted within the same 50,000 words.
        cut = len(spoken) - len(spoken) // 10
        rest = task.train("ngram", [written(task["rest"], spoken[:cut])])
        shares = fit_weights([models["novels"], rest], spoken[cut:])
        models["interpolated"] = Mixture([models["novels"], models["meetings"]], shares)
        for name, model in models.items():
            seconds = round(getattr(model, "seconds", 0), 1)
            report(f"style: {name}", task.figures(model) | {"training_seconds": seconds})

    def clustering(self, kinds: list[str]) -> None:
        """The whole command, from the compressed raw text to the model's file."""
        command = [*SONORANT, "lm", "train", self.data / "text/novels-train.txt.xz", "--kind"]
        report("clustering", timed([*command, "class:classes=200", "-o", self.work / "class.lm"]))

    def clean_up(self, kinds: list[str]) -> None:
        """Which words are said again at once after a break that the transcribers marked."""
        model = self.task("meetings").train("disfluency", vocabulary=None).model
        lines = read_text(self.data / "text/meetings-test.txt.xz").splitlines()
        sentences, truths = zip(*filter(lambda pair: pair[0], map(marked, lines)), strict=True)
        found = {"model": model.disfluent(sentences), "rules": list(map(ruled_out, sentences))}
        judged = np.array([not is_hesitation(word, "en") for s in sentences for word in s])
        truth = np.concatenate(truths)[judged]
        for name, rows in found.items():
            dropped = np.concatenate(rows)[judged]
            right = int((dropped & truth).sum())
            figures = {"precision": right / dropped.sum(), "recall": right / truth.sum()}
            figures["f1"] = 2 * right / (dropped.sum() + truth.sum())
            counts = {"marked": int(truth.sum()), "wrongly_dropped": int(dropped.sum()) - right}
            report(f"clean-up: {name}", {k: round(x, 3) for k, x in figures.items()} | counts)

    def spelling(self, kinds: list[str]) -> None:
        """Recognition with the trigram and the syllable model of the same 5,000 whole words."""
        task, recordings = (
            self.task("novels"),
            self.recordings("read-english/test", SPELLED_SECONDS),
        )
        for kind in kinds or ["ngram", "syllable"]:
            lm = task.train(kind, vocabulary=None, max_words=5000).model
            listed, errors, unlisted, count = set(lm.vocabulary), 0, [], 0
            for recording, found in heard(
                sonorant.compile_recogniser(self.model(), lm=lm), recordings
            ):
                truth, words = said(recording), [word.text for word in found.words]
                errors, count = errors + Levenshtein.distance(truth, words), count + len(truth)
                unlisted += [(word, word in words) for word in truth if word not in listed]
            spelled = [word for word, right in unlisted if right]
            figures = {"words": count, "wer": round(100 * errors / count, 1)}
            figures |= {"unlisted": len(unlisted), "spelled": len(spelled), "some": spelled[:12]}
            report(f"spelling: {kind}", figures)

    def table(self, task: Task, kinds: list[str], lists: Lists | None = None) -> None:
        """A kind may be followed by an order, as in `ctw/5`."""
        for name in kinds or TABLE:
            kind, _, order = name.partition("/")
            task.train(kind, [written(task["few"], read(task["held-out"])[:30])])  # loads kernels
            model = task.trigram if name == "ngram" else None
            task.row(name, model or task.train(kind, order=int(order) if order else None), lists)


def total(model, sentences: list) -> float:
    return float(np.concatenate(model.log_probabilities(sentences)).sum())


def share(truths) -> float:
    return round(float(np.mean(list(truths))), 3)


def marked(line: str) -> tuple[list[str], list[bool]]:
    """An utterance's whole words, and which of them come again straight after a dash."""
    words, breaks = [], []
    for token in line.split():
        if token == "-":
            breaks.append(len(words))
        elif re.fullmatch(r"[a-z][a-z']*", token):
            words.append(token)
    again = [False] * len(words)
    for place in breaks:
        before, after = (
            [n for n in side if not is_hesitation(words[n], "en")]
            for side in (range(place), range(place, len(words)))
        )
        for length in range(1, len(before) + 1):
            if [words[n] for n in before[-length:]] == [words[n] for n in after[:length]]:
                again[before[-length] : place] = [True] * (place - before[-length])
                break
    return words, again


def ruled_out(sentence: list[str]) -> list[bool]:
    words = tuple(Word(text, n / 4, (n + 1) / 4) for n, text in enumerate(sentence))
    kept = {word.start for word in without_disfluencies(Utterance("", words=words), "en").words}
    return [word.start not in kept for word in words]


def heard(transcriber, recordings: list):
    return zip(recordings, hear(transcriber, recordings), strict=True)


def best_paths(recording, found) -> dict:
    truth, lattice, paths = said(recording), found.lattice, []
    for _, path in islice(lattice.paths(), BEST):
        sentences = [[]]
        for word in lattice.words[path].tolist():
            if word == SENTENCE_BREAK:
                sentences.append([])
            elif word >= 0:
                sentences[-1].append(found.vocabulary[word])
        errors = Levenshtein.distance(truth, [word for s in sentences for word in s])
        paths.append(
            (sentences, lattice.acoustic[path].sum(), lattice.language[path].sum(), errors)
        )
    seconds, scale = recording.audio.duration(), lattice.language_weight
    return {"seconds": seconds, "words": len(truth), "scale": scale, "paths": paths}


if __name__ == "__main__":
    Kinds.main(__doc__)
