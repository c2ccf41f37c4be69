"""The language models that parse: perplexity, speed, word error, and what EM does.

    python benchmarks/syntax_models.py DATA WORK CMUDICT treebank [--kinds KIND...]

The other parts are `em`, `no-trees`, `novels` and `lengths`. WORK is that of
language_model_kinds.py, whose texts and 50-best lists are used.
"""

import random
import resource
import time
from functools import cached_property
from pathlib import Path

from language_model_kinds import Kinds, Task, read, written
from measure import report

from sonorant.lm.material import Material
from sonorant.lm.stored import write_language_model
from sonorant.lm.syntax.sources import read_sources
from sonorant.lm.syntax.treebank import Tree

GRAMMARS = ["pcfg", "earley", "left-corner"]
BLOCK = 50  # neighbouring trees, which share their subject, stay together


def words_of(trees: list[Tree]) -> list[list[str]]:
    return [[leaf.word for leaf in tree.leaves()] for tree in trees]


def bracketed(tree: Tree) -> str:
    return f"({tree.label} {tree.word or ' '.join(map(bracketed, tree.children))})"


def treebank_file(path: Path, trees: list[Tree]) -> Path:
    return written(path, [[bracketed(tree)] for tree in trees])


class Syntax(Kinds):
    PARTS = "treebank", "em", "no-trees", "novels", "lengths"

    @cached_property
    def trees(self) -> dict[str, list[Tree]]:
        """Of every ten blocks, the fifth is held out and the tenth is for testing."""
        parts = {"train": [], "held-out": [], "test": []}
        trees = read_sources(Material([self.data / "text/treebank.mrg.xz"])).trees
        for index, tree in enumerate(trees):
            parts[{4: "held-out", 9: "test"}.get(index // BLOCK % 10, "train")].append(tree)
        return parts

    @cached_property
    def masc(self) -> Task:
        return Task(self.work / "treebank").fill(*map(words_of, self.trees.values()))

    def treebank(self, kinds: list[str]) -> None:
        trees = treebank_file(self.work / "treebank/train.mrg", self.trees["train"])
        for kind in kinds or ["ngram", "katz", *GRAMMARS]:
            model = self.masc.trigram if kind == "ngram" else self.masc.train(kind, [trees])
            self.masc.row(kind, model, self.lists)

    def em(self, kinds: list[str]) -> None:
        """A quarter of the training sentences keep their trees, and the rest are plain text."""
        train, folder = self.trees["train"], self.work / "treebank"
        rest = words_of([tree for index, tree in enumerate(train) if index % 4])
        files = [treebank_file(folder / "few.mrg", train[::4]), written(folder / "rest.txt", rest)]
        for kind in kinds or GRAMMARS:
            for spec in (f"{kind}:passes={passes}" for passes in range(4)):
                self.masc.row(spec, self.masc.train(spec, files))

    def no_trees(self, kinds: list[str]) -> None:
        for kind in kinds or GRAMMARS:
            self.masc.row(f"{kind} without trees", self.masc.train(kind))

    def novels(self, kinds: list[str]) -> None:
        """The whole treebank and the novels, with the novels' vocabulary and test text."""
        novels, task = self.task("novels"), Task(self.work / "treebank-and-novels")
        trees = [tree for part in self.trees.values() for tree in part]
        written(task["train"], words_of(trees) + read(novels["train"]))
        for name in ("words", "held-out", "test"):
            written(task[name], read(novels[name]))
        files = [treebank_file(task.folder / "all.mrg", trees), novels["train"]]
        for kind in kinds or ["ngram", "katz", *GRAMMARS]:
            model = task.trigram if kind == "ngram" else task.train(kind, files)
            task.row(kind, model, self.lists)
            if kind in GRAMMARS:
                write_language_model(model.model, path := task.folder / kind)
                peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss >> 10
                report(f"{kind}: megabytes", {"file": path.stat().st_size >> 20, "peak": peak})

    def lengths(self, kinds: list[str]) -> None:
        """One sentence of shuffled words."""
        trees = treebank_file(self.work / "treebank/train.mrg", self.trees["train"])
        words = [word for sentence in words_of(self.trees["test"]) for word in sentence]
        for kind in kinds or GRAMMARS:
            model, seconds = self.masc.train(kind, [trees]).model, {}
            model.log_probabilities([words[:10]])
            for length in (100, 1000, 10_000):
                start = time.process_time()
                model.log_probabilities([random.Random(0).choices(words, k=length)])
                seconds[length] = round(time.process_time() - start, 3)
            report(f"{kind}: seconds by length", seconds)


if __name__ == "__main__":
    Syntax.main(__doc__)
