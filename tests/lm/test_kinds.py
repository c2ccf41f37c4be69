"""What holds for every kind that is trained on plain text."""

import copy
import json
from itertools import chain

import numpy as np
import pytest
from next_word import (
    GROUPS,
    assert_sums_to_one,
    assert_survives_saving,
    sample_sentences,
    text_file,
)

import sonorant
from sonorant.archive import read_archive, write_archive
from sonorant.errors import SonorantError, UsageError
from sonorant.lm.language_model import FirstPassModel, load_language_model, passes
from sonorant.lm.stored import packed, unpacked

STORED = [
    "class:classes=3",
    "dbn:classes=3",
    "dbn:classes=4:tables=noisy-or",
    "dbn:classes=4:word-parents=c+1,w-1:class-parents=c-1,w-2",
    "dbn:classes=4:word-parents=w-2,c+1:class-parents=c-1:tables=noisy-or",
    "ctw",
    "disfluency",
]
NAMES = ["ngram", "katz", "class", "dbn", "syllable", "ctw", "weighted", "disfluency"]
HISTORIES = [
    ["the", "cat", "sees", "a", "dog"],
    ["uh", "the", "the", "uh", "cat", "the", "cat", "emu", "sees", "sees"],
    ["a", "dog", "likes", "a", "dog", "likes", "unheard", "</s>", "<s>"],
]


@pytest.fixture(scope="module")
def texts(tmp_path_factory):
    folder, spoken = tmp_path_factory.mktemp("texts"), sample_sentences(60, seed=1)
    for sentence in spoken[::3]:
        sentence[1:1] = ["uh", sentence[0]]
    (folder / "words").write_text("\n".join(chain(["unheard", "uh"], *GROUPS)))
    return [text_file(folder / "large", sample_sentences(300)), text_file(folder / "small", spoken)]


def train(texts, kind, **options):
    words = texts[0].with_name("words")
    return sonorant.lm_train(texts, kind=kind, tokenised=True, vocabulary=words, **options)


@pytest.mark.parametrize("kind", ["ngram", "katz", "weighted", *STORED])
def test_sums_to_one_and_is_saved(kind, texts, tmp_path):
    model = assert_survives_saving(train(texts, kind), HISTORIES, tmp_path)
    assert_sums_to_one(model, HISTORIES)


@pytest.mark.parametrize("order", [1, 2, 5])
@pytest.mark.parametrize("kind", ["katz", "weighted", "class", "dbn", "ctw", "disfluency"])
def test_other_orders(kind, order, texts):
    assert_sums_to_one(train(texts, kind, order=order), HISTORIES[1:2])


@pytest.mark.parametrize("kind", NAMES)
@pytest.mark.parametrize("content", ["word", "uh", "a a a a\na a", "one two\nthree"])
def test_the_least_of_texts(kind, content, tmp_path):
    (tmp_path / "text").write_text(content)
    model = sonorant.lm_train([tmp_path / "text"] * 2, kind=kind)
    model = assert_survives_saving(model, HISTORIES, tmp_path)
    assert np.isfinite(np.concatenate(model.log_probabilities([[], *HISTORIES[:2]]))).all()
    assert model.log_probabilities([]) == []
    if kind != "syllable":
        assert_sums_to_one(model, [["a", "a", "word"]])


@pytest.mark.parametrize("kind", NAMES)
def test_commands(kind, texts, tmp_path, run):
    own, ngram, mixed = (tmp_path / name for name in ("own.arpa", "ngram.arpa", "mixed"))
    test = text_file(tmp_path / "test", sample_sentences(40, seed=2))
    assert run("lm", "train", *texts, "-o", own, "--kind", kind)[0] == 0
    assert run("lm", "train", *texts, "-o", ngram, "--order", "1")[0] == 0
    assert run("lm", "mix", own, ngram, "--fit", test, "-o", mixed)[0] == 0
    alone, unigram, both = (
        json.loads(run("lm", "perplexity", path, test, "--json")[1])["perplexity"]
        for path in (own, ngram, mixed)
    )
    assert both < 1.01 * alone < 0.5 * unigram
    assert isinstance(passes(load_language_model(mixed))[0], FirstPassModel)


def test_a_mixture_of_different_vocabularies(texts, tmp_path):
    other = text_file(tmp_path / "other", [["the", "emu", "runs"]])
    parts = [train(texts, "class:classes=3"), sonorant.lm_train(other)]
    inner = sonorant.lm_mix(parts, weights=[3, 1])
    own = [np.exp(part.log_probabilities([["the"]])[0]) for part in parts]
    assert np.exp(inner.log_probabilities([["the"]])[0]) == pytest.approx(np.dot([0.75, 0.25], own))
    outer = assert_survives_saving(sonorant.lm_mix([inner, train(texts, "ctw")]), [[]], tmp_path)
    assert_sums_to_one(outer, HISTORIES)
    assert {"emu", "horse"} <= set(outer.first_pass().vocabulary)


@pytest.mark.parametrize("weights", [[1e308, 1e308], [1, 1e-320]])
def test_any_weights_give_a_mixture_that_opens(weights, texts, tmp_path):
    mixed = sonorant.lm_mix([train(texts, "ctw"), train(texts, "ngram")], weights=weights)
    assert_survives_saving(mixed, HISTORIES, tmp_path)


def test_every_part_of_a_mixture_guides_the_search(texts, tmp_path):
    own = text_file(tmp_path / "own", [["sees", "this", "the"]] * 20)
    general = train(texts, "ngram")
    mixed = sonorant.lm_mix([sonorant.lm_train(own, kind="class"), general], weights=[9, 1])
    assert np.exp(mixed.first_pass().log_probabilities([["sees", "this", "the"]])[0]).min() > 0.8


def test_a_mixture_of_one_text_searches_with_one_trigram(texts, tmp_path):
    for kind in ("ngram", "class"):
        train(texts, kind, output=tmp_path / kind)
    mixed = sonorant.lm_mix([tmp_path / "ngram", tmp_path / "class"])
    assert mixed.first_pass() is mixed.parts[0]


@pytest.mark.parametrize("kind", ["dbn", "disfluency"])
def test_one_long_line_is_enough_to_hold_some_out(kind, tmp_path):
    """Each word but x tells the one two later."""
    line = text_file(tmp_path / "line", [["a", "x", "b", "x", "c", "x"] * 300])
    assert sonorant.lm_perplexity(sonorant.lm_train(line, kind=kind), line)["perplexity"] < 1.2


def test_a_long_spelled_word_is_unlikely_but_possible(texts, tmp_path):
    model = sonorant.lm_train(texts, kind="syllable")
    figures = sonorant.lm_perplexity(model, text_file(tmp_path / "a", [["the", "xq" * 40]]))
    assert figures["impossible"] == 0 and figures["log10_probability"] < -100
    with pytest.raises(SonorantError, match="spaces"):
        sonorant.lm_perplexity(model, text_file(tmp_path / "a", [["xq" * 400]]), tokenised=True)


def test_a_name_that_promises_arpa_is_warned_of(texts, tmp_path, caplog):
    train(texts, "ngram", output=tmp_path / "a.arpa")
    train(texts, "ctw", output=tmp_path / "a.lm")
    assert not caplog.records
    train(texts, "ctw", output=tmp_path / "b.arpa.gz")
    assert "not ARPA" in caplog.text


def test_a_stored_part_must_have_words(texts):
    stored = packed(train(texts, "ngram"))
    stored["state"]["vocabulary"] = list(range(len(stored["state"]["vocabulary"])))
    with pytest.raises(ValueError, match="words"):
        unpacked(stored)


def places_of_arrays(state, path=()):
    if isinstance(state, np.ndarray):
        yield path
    elif isinstance(state, dict | list):
        for key in state if isinstance(state, dict) else range(len(state)):
            yield from places_of_arrays(state[key], (*path, key))


@pytest.mark.parametrize("kind", [*STORED, "syllable"])
def test_a_damaged_file_is_refused_or_harmless(kind, texts, tmp_path):
    train(texts, kind, output=tmp_path / "lm")
    whole = read_archive(tmp_path / "lm")
    faults = [lambda a: a[..., :-1], lambda a: a * np.nan, lambda a: a.astype(int) + 10**6]
    refused = 0
    for *path, last in places_of_arrays(whole):
        for fault in faults:
            part = state = copy.deepcopy(whole)
            for key in path:
                part = part[key]
            part[last] = fault(part[last])
            write_archive(state, tmp_path / "damaged", compress=False)
            try:
                model = load_language_model(tmp_path / "damaged")
            except SonorantError:
                refused += 1
            else:
                assert not np.isnan(np.concatenate(model.log_probabilities(HISTORIES))).any()
    assert refused


def test_other_files_are_named_for_what_they_are(tmp_path):
    for state, message in [
        ({"format": "sonorant model"}, "it holds a sonorant model"),
        ({"format": "sonorant language model", "version": 99}, "Upgrade"),
    ]:
        write_archive(state, tmp_path / "lm")
        with pytest.raises(SonorantError, match=message):
            load_language_model(tmp_path / "lm")
    (tmp_path / "lm").write_bytes((tmp_path / "lm").read_bytes()[:50])
    with pytest.raises(SonorantError, match="damaged"):
        load_language_model(tmp_path / "lm")


@pytest.mark.parametrize(
    "kind",
    [
        "class:classes=0",
        "class:colour=red",
        "dbn:word-parents=w+1",
        "dbn:word-parents=c+1:class-parents=w-1",
        "dbn:class-parents=c-1,c-1",
        "syllable:whole=0",
        "weighted:like=missing",
    ],
)
def test_settings_that_cannot_work(kind, texts):
    with pytest.raises(UsageError):
        train(texts, kind)


def test_only_ngrams_can_be_closed(texts):
    for kind in ("katz", "weighted"):
        assert train(texts, kind, closed=True).log_probabilities([["emu"]])[0][0] < -200
    with pytest.raises(UsageError, match="--closed"):
        train(texts, "ctw", closed=True)
