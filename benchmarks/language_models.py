"""N-gram models against KenLM: perplexity, and the time from text to ARPA file.

    python benchmarks/language_models.py DATA KENLM_BIN WORK [--words 40000000]

KENLM_BIN holds `lmplz` and `query`. Both toolkits get the same tokens. With --words, the text is
synthetic: sampled from a trigram of the novels, since repeated text has no rare n-grams.
"""

import argparse
import subprocess
import time
from pathlib import Path

import numba
import numpy as np
from measure import SONORANT, report, timed

import sonorant
from sonorant.files import read_text
from sonorant.lm.training import sentences_of
from sonorant.ngram.arpa import read_arpa
from sonorant.ngram.model import BEGIN, END


@numba.njit
def draw(firsts, sums, shares, words, suffixes, begin, end, count):
    """An interpolated model takes a history's own share of a word, or else shortens the history."""
    np.random.seed(0)
    drawn, node = np.empty(count, np.int32), 1 + begin
    for i in range(count):
        chance = np.random.random()
        while chance >= shares[node]:
            node, chance = suffixes[node], np.random.random()
        low, high = firsts[node], firsts[node + 1]
        node = min(low + np.searchsorted(sums[low:high], sums[low - 1] + chance), high - 1)
        drawn[i] = words[node]
        if drawn[i] == end:
            node = 1 + begin
    return drawn


def sample(arpa: Path, count: int, target: Path) -> None:
    model = read_arpa(arpa)
    parents, size = np.maximum(model.parents, 0), len(model.parents)
    lower = model.follow(model.suffixes[parents], model.words)[0] + model.backoffs[parents]
    own = np.maximum(np.exp(model.weights) - np.where(parents > 0, np.exp(lower), 0), 0)
    own[[0, 1 + model.labels["<unk>"]]] = 0
    firsts = np.searchsorted(model.parents, np.arange(size + 1))
    begin, end = model.labels[BEGIN], model.labels[END]
    trie = firsts, own.cumsum(), np.bincount(parents, own, size), model.words, model.suffixes
    drawn = draw(*trie, begin, end, count + count // 8)
    drawn = drawn[: np.searchsorted(np.cumsum(drawn != end), count) + 1]
    spellings = np.array(["\n" if w == END else f"{w} " for w in model.vocabulary], object)
    text = "".join(spellings[drawn].tolist())
    target.write_text("".join(f"{line}\n" for line in text.split("\n") if line))


def query(kenlm: Path, arpa: Path, text: Path) -> float:
    with text.open() as lines:
        command = [kenlm / "query", "-v", "summary", arpa]
        done = subprocess.run(command, stdin=lines, capture_output=True, text=True, check=True)
    return float(done.stdout.split("including OOVs:")[1].split()[0])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("data", "kenlm", "work"):
        parser.add_argument(name, type=Path)
    parser.add_argument("--words", type=int)
    parser.add_argument("--order", type=int, default=3)
    parser.add_argument("--prepare", action="store_true", help="Only make the texts.")
    args = parser.parse_args()
    args.work.mkdir(parents=True, exist_ok=True)
    train, test, ours, theirs = (args.work / n for n in ("train", "test", "ours.lm", "theirs.lm"))
    for path in (train, test):
        if not path.exists():
            raw = read_text(args.data / f"text/novels-{path.name}.txt.xz")
            path.with_suffix(".txt").write_text(raw)
            path.write_text("".join(" ".join(s) + "\n" for s in sentences_of([raw], language="en")))
    text = args.work / f"synthetic-{args.words}" if args.words else train
    if not text.exists():
        sonorant.lm_train(train, ours, tokenised=True)
        sample(ours, args.words, text)
    if args.prepare:
        return

    build = [*SONORANT, "lm", "train", "-o", ours, "--order", args.order]
    timed([*build, test, "--tokenised"])  # compiles the kernels
    if not args.words:
        report("sonorant, normalising raw text", timed([*build, train.with_suffix(".txt")]))
    report("sonorant", timed([*build, text, "--tokenised"]))
    lmplz = [args.kenlm / "lmplz", "-o", args.order, "-S", "2G", "-T", args.work]
    lmplz += ["--text", text, "--arpa", theirs, *["--discount_fallback"] * bool(args.words)]
    report("lmplz", timed(lmplz))
    if args.words:
        return
    perplexities = {
        "sonorant": sonorant.lm_perplexity(ours, test, tokenised=True)["perplexity"],
        "kenlm": query(args.kenlm, theirs, test),
        "kenlm reading ours": query(args.kenlm, ours, test),
    }
    report("perplexity", perplexities)
    for name, path in (("ours", ours), ("theirs", theirs)):
        start = time.perf_counter()
        read_arpa(path).compile()
        report(f"seconds to read and compile {name}", round(time.perf_counter() - start, 2))


if __name__ == "__main__":
    main()
