import json
import math
import random
import re

import numpy as np
import pytest
from typer.testing import CliRunner

import sonorant
from sonorant.cli import lm as cli_lm
from sonorant.cli.app import app
from sonorant.errors import SonorantError, UsageError
from sonorant.lm.kinds import KINDS
from sonorant.lm.weights import fit_weights
from sonorant.ngram import pruning
from sonorant.ngram.kneser_ney import estimate


def sample(seed, letters, count=300):
    generator = random.Random(seed)
    sentences = []
    for _ in range(count):
        steps = generator.choices([0, 1, 2, 5], [1, 8, 3, 1], k=generator.randint(1, 6))
        sentences.append([letters[place % len(letters)] for place in np.cumsum(steps)])
    return sentences


def ngrams(model):
    grams = [()]
    for parent, word in zip(model.parents[1:], model.words[1:], strict=True):
        grams.append((*grams[parent], model.vocabulary[word]))
    return grams


def distributions(model, nodes):
    size = len(model.vocabulary)
    weights = model.follow(np.repeat(nodes, size), np.tile(np.arange(size), len(nodes)))[0]
    return np.exp(weights).reshape(-1, size)


def assert_sums_to_one(model):
    assert distributions(model, np.arange(len(model.words))).sum(axis=1) == pytest.approx(1, 1e-4)


def test_a_mixture_is_the_weighted_sum():
    models = [estimate(sample(0, "abcdef"), 3), estimate(sample(1, "gfdcb"), 2)]
    mixed = sonorant.lm_mix(models, weights=[3, 1])
    assert_sums_to_one(mixed)
    assert set(ngrams(mixed)) == {*ngrams(models[0]), *ngrams(models[1])}
    for gram, weight in zip(ngrams(mixed), mixed.weights, strict=True):
        if len(gram) == 3 and "</s>" not in gram:
            words = [word for word in gram if word != "<s>"]
            own = [
                math.exp(m.log_probabilities([words])[0][-2]) * (gram[-1] in m.vocabulary)
                for m in models
            ]
            assert math.exp(weight) == pytest.approx(0.75 * own[0] + 0.25 * own[1], 1e-4)


def test_fitted_weights_find_the_proportions():
    models = [estimate(sample(0, "abc"), 2), estimate(sample(1, "xyz"), 2)]
    weights = fit_weights(models, sample(2, "abc", 400) + sample(3, "xyz", 100))
    assert weights == pytest.approx([0.8, 0.2], abs=0.04)


def test_pruning_costs_are_relative_entropies():
    sentences = sample(0, "abcdefg", 2000)
    model = estimate(sentences, 3)
    costs, grams = pruning._costs(model), ngrams(model)
    tokens = sum(len(sentence) + 1 for sentence in sentences)
    for node in np.argsort(-costs * [len(gram) == 3 for gram in grams])[:5]:
        smaller = pruning._only(model, np.arange(len(grams)) != node)
        p, q = (distributions(m, [model.parents[node]])[0] for m in (model, smaller))
        history = " ".join(grams[node][:2])
        seen = sum(" ".join(["<s>", *s]).count(history) for s in sentences) / tokens
        assert costs[node] == pytest.approx(seen * (p * np.log(p / q)).sum(), rel=0.25)


@pytest.mark.parametrize("options", [{"max_ngrams": 60}, {"max_ngrams": 10}, {"threshold": 1e-3}])
def test_pruned_models_are_whole(options):
    model = estimate(sample(0, "abcdefg"), 4)
    pruned = sonorant.lm_prune(model, **options)
    grams = set(ngrams(pruned))
    assert len(grams) - 1 <= options.get("max_ngrams", len(model.words) // 2)
    assert all(gram[1:] in grams and gram[:-1] in grams for gram in grams)
    assert_sums_to_one(pruned)


@pytest.fixture
def text(tmp_path):
    (tmp_path / "a.txt").write_text("The cat sat. The dog sat, and the cat had 2 naps.\n")
    return tmp_path / "a.txt"


def test_commands(tmp_path, text):
    def run(*words):
        result = CliRunner().invoke(app, ["lm", *map(str, words)], catch_exceptions=False)
        assert result.exit_code == 0
        return result.stdout

    a, b, c = (tmp_path / name for name in ("a.arpa", "b.arpa.gz", "c.arpa"))
    run("train", text, "-o", a, "--max-words", 3)
    run("train", text, "-o", b, "--order", 2)
    figures = json.loads(run("perplexity", a, text, "--json"))
    assert (figures["sentences"], figures["words"], figures["unknown_words"]) == (2, 12, 5)
    assert figures["perplexity"] == pytest.approx(10 ** (-figures["log10_probability"] / 14))
    run("mix", a, b, "--fit", text, "-o", c)
    run("prune", c, "--max-ngrams", 15, "-o", a)
    assert "\ttwo" in a.read_text() and 1 < sonorant.lm_perplexity(a, text)["perplexity"] < 11


@pytest.mark.parametrize(
    "listing",
    [
        ";;; a comment\nTHE DH AH\nTHE(2) DH IY\nCAT K AE T\nEMU IY M Y UW\n",
        "<eps> 0\nthe 1\ncat 2\nemu 3\n#0 4\n",
        '"the",9\n"cat",2\n\nemu;1\n',
    ],
)
def test_a_closed_vocabulary_from_a_dictionary(tmp_path, text, listing):
    (tmp_path / "words").write_text(listing)
    model = sonorant.lm_train(text, vocabulary=tmp_path / "words", closed=True)
    assert model.vocabulary[3:] == ["the", "cat", "emu"]
    assert_sums_to_one(model)
    figures = sonorant.lm_perplexity(model, text)
    assert figures["impossible"] == figures["unknown_words"] == 7


def test_corpus_folders_and_models_in_capitals(tmp_path, text):
    (tmp_path / "corpus/ann").mkdir(parents=True)
    (tmp_path / "corpus/ann/1.lab").write_text("THE CAT SAT")
    model = sonorant.lm_train(tmp_path / "corpus", tokenised=True)
    assert model.vocabulary[3:] == ["THE", "CAT", "SAT"]
    assert sonorant.lm_perplexity(model, text)["unknown_words"] == 5


def test_bad_requests(tmp_path, text):
    for texts, options in [
        (text, {"output": text}),
        (tmp_path, {"output": text}),
        (text, {"kind": "grammar"}),
        (text, {"order": 0}),
        (tmp_path / "missing", {}),
    ]:
        with pytest.raises(UsageError):
            sonorant.lm_train(texts, **options)
    text.write_text("... !\n")
    with pytest.raises(SonorantError, match="no words"):
        sonorant.lm_train(text)


def test_the_help_names_every_kind():
    """It lists them by hand, since importing their table would slow `--help`."""
    assert set(KINDS) <= set(re.findall(r"[\w-]+", cli_lm._KINDS))
