"""The search, over scripted scores: each frame holds the log-probabilities of its tokens."""

import string
from itertools import pairwise
from types import SimpleNamespace

import numpy as np
import pytest

from sonorant.errors import UsageError
from sonorant.pretrained import transducer
from sonorant.pretrained.languages import foreign_tokens
from sonorant.pretrained.spelling import spell
from sonorant.pretrained.transducer import Emission, Hints, Transducer
from sonorant.pretrained.vocabulary import Vocabulary

TOKENS = [" ", ".", "'", "-", *string.ascii_lowercase, "и", "ω", ""]
TOKENS[4:4] = " the", " Kal", " cal", "dee", "di", "um", " New", " york", " mark", "ей"


@pytest.fixture
def hear(monkeypatch):
    def session(path):
        def run(_, inputs):
            if "sum" in inputs:
                return inputs["sum"].copy(), np.array([0.0])
            return 0, inputs["state"]

        return SimpleNamespace(run=run, get_inputs=lambda: [None, SimpleNamespace(shape=[1])])

    monkeypatch.setattr(transducer, "open_session", session)

    def hear(script, terms=(), barred=None):
        frames = np.full((len(script), len(TOKENS)), -30.0)
        for frame, choices in zip(frames, script, strict=True):
            for token, score in ({choices: 0} if isinstance(choices, str) else choices).items():
                frame[TOKENS.index(token)] = score
        hints = Hints(Vocabulary(terms, TOKENS), barred)
        search = Transducer(transducer.Path(), TOKENS, len(TOKENS) - 1, [1])
        words = spell(search.decode(frames, hints), TOKENS, 0.08, 9)
        return " ".join(word.text for word in words)

    return hear


KALDI = [" the", {" cal": -0.2, " Kal": -1}, "", {"dee": -0.2, "di": -1.5}]


def test_a_term_wins_where_it_is_nearly_the_best(hear):
    assert hear([*KALDI, "."]) == "the caldee."
    assert hear([*KALDI, "."], ["KALDI"]) == "the KALDI."
    assert hear([*KALDI, "'", "s"], ["Kaldi"]) == "the Kaldi's"
    assert hear(KALDI, ["Kaldi", "Kaldium"]) == "the Kaldi"


def test_a_term_is_not_forced_on_other_sounds(hear):
    assert hear([" the", {" cal": 0, " Kal": -4}, {"dee": 0, "di": -4}], ["Kaldi"]) == "the caldee"
    assert hear([" the", "", "", " the"], ["Kaldi"]) == "the the"


def test_part_of_a_term_or_of_a_word_earns_nothing(hear):
    assert hear([*KALDI, " the"], ["Kaldium"]) == "the caldee the"
    assert hear([*KALDI, "um"], ["Kaldi"]) == "the caldeeum"


def test_terms_take_the_users_capitals_but_common_words_do_not(hear):
    assert hear([" New", " york", " mark"], ["New  York", "Mark"]) == "New York mark"


def test_terms_that_cannot_be_written_are_named(caplog):
    Vocabulary(["c++"], TOKENS)
    assert "cannot write +" in caplog.text
    with pytest.raises(UsageError, match="one term a line"):
        Vocabulary(["a" * 200], TOKENS)


def test_a_language_bars_other_scripts(hear):
    script = [" the", {"ей": 0, "ω": -1, "y": -2}]
    heard = [hear(script, barred=foreign_tokens(TOKENS, code)) for code in ("ru", "el", "en-GB")]
    assert heard == ["theей", "theω", "they"]


@pytest.mark.parametrize("seed", range(20))
def test_words_are_in_order_and_inside_the_audio(seed):
    rng = np.random.default_rng(seed)
    frames = np.sort(rng.integers(-2, 12, 60)).tolist()
    emissions = [Emission(rng.integers(14), frame, rng.integers(5), 0.5) for frame in frames]
    words = spell(emissions, TOKENS, 0.08, 0.9)
    assert words
    assert all(0 <= word.start < word.end <= 0.9 for word in words)
    assert all(before.end <= after.start for before, after in pairwise(words))


def test_confidence_and_times_ignore_punctuation():
    tokens = (" cal", 2, 1, 0.5), ("di", 3, 2, 0.8), (".", 9, 4, 0.1)
    (word,) = spell([Emission(TOKENS.index(t), *rest) for t, *rest in tokens], TOKENS, 1, 20)
    assert (word.text, word.start, word.end, word.confidence) == ("caldi.", 2, 5, 0.4)
