import random

import numpy as np
import pytest

from sonorant.lexicon.dictionary import Dictionary, Pronunciation
from sonorant.lexicon.graphones import align_letters
from sonorant.lexicon.letter_to_sound import _PATHS, LetterToSound, _search
from sonorant.ngram.kneser_ney import estimate
from sonorant.search.backoff import follow


def sounds(word):
    """An invented spelling: soft c, x for two phones, silent h."""
    table = {"x": ["K", "S"], "h": [], "c": ["K"]}
    return [
        ["S"] if word[i : i + 2] == "ce" else table.get(letter, [letter.upper()])
        for i, letter in enumerate(word)
    ]


def phones(word):
    return tuple(phone for run in sounds(word) for phone in run)


def words(seed, count):
    generator = random.Random(seed)
    return [
        "".join(generator.choice("cxhbtm") + generator.choice("aeo") for _ in range(length))
        for length in generator.choices([2, 3, 4], k=count)
    ]


@pytest.fixture(scope="module")
def model():
    return LetterToSound.train(Dictionary({w: [Pronunciation(phones(w))] for w in words(0, 800)}))


def test_em_finds_the_true_alignment():
    sample = words(0, 500)
    runs = align_letters(
        np.array([ord(letter) for word in sample for letter in word], np.int32),
        np.array([len(word) for word in sample]),
        np.array([ord(phone) for word in sample for phone in phones(word)], np.int32),
        np.array([len(phones(word)) for word in sample]),
    )
    assert runs.tolist() == [len(run) for word in sample for run in sounds(word)]


def test_a_regular_spelling_is_learned_and_stored(model):
    restored = LetterToSound.from_state(model.state())
    for word in words(1, 200):
        assert restored.guess(word)[0] == Pronunciation(phones(word))


def test_unknown_letters_and_absurd_words(model):
    assert model.guess("bé-tø") == model.guess("beto") != ()
    assert model.guess("привет") == model.guess("") == model.guess("ba" * 1000) == ()


def test_nothing_to_learn_from():
    assert LetterToSound.train(Dictionary({"<unk>": [Pronunciation(("a",))], "b": []})) is None


def test_search_finds_what_enumeration_finds():
    generator = random.Random(0)
    automaton = estimate([generator.choices("abcdef", k=5) for _ in range(40)], 3).compile()
    ranges = np.array([[3, 6], [6, 9], [3, 6]], np.int32)
    paths = [(0.0, automaton.start, [])]
    for low, high in ranges:
        paths = [
            (score + weight, target, [label, *labels])
            for score, state, labels in paths
            for label in range(low, high)
            for weight, target in [follow(automaton, state, label)]
        ]
    expected = {tuple(ls): score + automaton.final_weights[state] for score, state, ls in paths}
    scores, paths = np.empty((4, _PATHS)), np.zeros((4, _PATHS, 3), np.int32)
    labels, totals = np.zeros((1, _PATHS, 3), np.int32), np.empty((1, _PATHS))
    lengths, seen = np.array([3], np.int32), np.zeros(9, np.int64)
    _search(automaton, ranges[None], lengths, seen, scores, paths, labels, totals)
    found = dict(zip(map(tuple, labels[0, :27].tolist()), totals[0], strict=False))
    assert found == pytest.approx(expected)


def test_words_are_guessed_together_as_they_are_alone(model):
    wanted = words(2, 300)
    wanted += [word[n:] for word in wanted[:40] for n in (1, 2)] + ["", "привет"]
    together = model.guess_all(wanted)
    for word in wanted:
        assert together[word] == model.guess(word)
