import itertools
import math
import random

import numpy as np
import pytest

from sonorant.errors import SonorantError
from sonorant.ngram.arpa import read_arpa, write_arpa
from sonorant.ngram.kneser_ney import estimate
from sonorant.search.backoff import follow

SMALL = """Beginning of data mark: \\data\\
\\1-grams:

\\data\\
ngram 1=4
ngram 2=2

\\1-grams:
-1.0 <UNK>
-99 <s> -0.5
-0.5 </s>
-0.3\tÉté\t-0.2

\\2-grams:
-0.1 Été </s>
-0.2 <s> Été
\\end\\
"""


def read(tmp_path, text, encoding="utf-8"):
    (tmp_path / "m.arpa").write_bytes(text.encode(encoding))
    return read_arpa(tmp_path / "m.arpa")


def test_a_preamble_and_any_encoding(tmp_path):
    model = read(tmp_path, SMALL.replace("\n", "\r\n"), "utf-16")
    assert (model.vocabulary, model.order) == (["<unk>", "<s>", "</s>", "Été"], 2)
    automaton = model.compile()
    assert follow(automaton, automaton.start, 0)[0] == pytest.approx(-1.5 * math.log(10))


@pytest.mark.parametrize("seed", range(5))
def test_models_with_gaps_score_as_the_format_defines(tmp_path, seed):
    generator = random.Random(seed)
    grams = {
        gram: (-generator.random(), generator.choice([0, -generator.random()]) * (n < 4))
        for n in range(1, 5)
        for gram in itertools.product("abc", repeat=n)
        if n == 1 or generator.random() < 0.3
    }
    text = "\\data\\\n" + "".join(
        f"ngram {n}={sum(len(gram) == n for gram in grams)}\n" for n in range(1, 5)
    )
    for n in range(1, 5):
        rows = [f"{p} {' '.join(g)} {b or ''}\n" for g, (p, b) in grams.items() if len(g) == n]
        text += f"\\{n}-grams:\n" + "".join(generator.sample(rows, len(rows)))
    model = read(tmp_path, text + "\\end\\")

    def score(gram):
        return (
            grams[gram][0] if gram in grams else grams.get(gram[:-1], (0, 0))[1] + score(gram[1:])
        )

    automaton = model.compile()
    state, history = automaton.start, ()
    for word in generator.choices("abc", k=300):
        history = (*history[-3:], word)
        weight, state = follow(automaton, state, model.vocabulary.index(word))
        assert weight == pytest.approx(score(history) * math.log(10), abs=1e-4)


@pytest.mark.parametrize("name", ["m.arpa", "m.arpa.gz", "m.arpa.xz", "m.arpa.BZ2"])
def test_what_is_written_is_read_back(tmp_path, name):
    words = np.random.default_rng(0).zipf(1.3, (3000, 8)) % 500
    model = estimate(([f"é{word}" for word in row] for row in words), 4)
    write_arpa(model, tmp_path / name)
    again = read_arpa(tmp_path / name)
    assert again.vocabulary == model.vocabulary
    for field in ("parents", "words", "weights", "backoffs"):
        assert np.allclose(getattr(again, field), getattr(model, field), rtol=0, atol=1e-4)


def test_an_order_may_be_empty(tmp_path):
    write_arpa(estimate([["a"]], 5), tmp_path / "m.arpa")
    model = read_arpa(tmp_path / "m.arpa")
    assert [level.stop - level.start for level in model.levels()] == [4, 2, 1, 0, 0]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("ngram 2=2", "ngram 2=3", "line 14: 2 2-grams follow, not 3"),
        ("ngram 2=2", "ngram two", "line 6"),
        ("-0.5 </s>", "x </s>", "line 11"),
        ("-0.5 </s>", "nan </s>", "line 11"),
        ("-0.5 </s>", "0.5 </s>", "line 11"),
        ("-0.2 <s> Été", "-0.2 <s>", "line 16"),
        ("-0.2 <s> Été", "-0.2 <s> new", "line 16: a word is not among"),
        ("-0.2 <s> Été", "-0.2 Été </s>", "line 16: this n-gram is listed twice"),
        ("Beginning", "iARPA\n", "IRSTLM"),
        ("Beginning", "mmap lm \0", "binary model"),
        ("\\end\\", "", "without an .end"),
        ("\n\\data\\", "", "without a .data"),
    ],
)
def test_malformed_files_are_refused_by_line(tmp_path, old, new, message):
    with pytest.raises(SonorantError, match=message):
        read(tmp_path, SMALL.replace(old, new))


def test_htks_markers(tmp_path):
    htk = SMALL.replace("<s>", "!ENTER").replace("</s>", "!EXIT").replace("<UNK>", "!!UNK")
    assert read(tmp_path, htk).vocabulary == read(tmp_path, SMALL).vocabulary


def test_other_tools_files(data):
    paths = [data / "an4/an4.lm", *(data / "formats/pocketsphinx").glob("*.lm*")]
    assert sorted(len(read_arpa(path).vocabulary) for path in paths) == [91, 91, 107, 400]
