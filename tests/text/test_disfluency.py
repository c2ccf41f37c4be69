import pytest

from sonorant.text.disfluency import without_disfluencies
from sonorant.transcript import Utterance, Word


def tidy(text, language="en"):
    words = tuple(Word(word, i / 4, (i + 1) / 4) for i, word in enumerate(text.split()))
    return without_disfluencies(Utterance(text, words=words), language)


@pytest.mark.parametrize(
    ("said", "shown"),
    [
        ("Um, so we left.", "So we left."),
        ("We left, uh.", "We left."),
        ("Uh. Hmm.", ""),
        ("I I I think the the cat left.", "I think the cat left."),
        ("The, uh, the cat left.", "The cat left."),
        ("It it was in the in the box.", "It was in the box."),
        ("We were going we were going to win.", "We were going to win."),
        ("I-I saw w-w-what it was.", "I saw what it was."),
        ("Th- the wor- the world.", "The world."),
        ("Is th that s sensible?", "Is that sensible?"),
        ("“Um, yes,” she said.", "“Yes,” she said."),
    ],
)
def test_disfluencies_go(said, shown):
    assert tidy(said).text == shown


@pytest.mark.parametrize(
    "said",
    [
        "He had had enough.",
        "Dial five five five, then 2 2.",
        "I know that that is very very good.",
        "No, no, no. Bye bye.",
        "I told you you were right, so log in in the morning.",
        "When I saw it, it was late.",
        "So do I. I agree.",
        "The pre- and post-war so-so re-read.",
        "Take 5 mm to the ER, uh-huh, uh-oh.",
        "Vitamin C can help an A A battery.",
        "Over and over and over, more and more and more.",
        "New York, New York.",
    ],
)
def test_meant_words_stay(said):
    assert tidy(said).text == said


@pytest.mark.parametrize(
    ("language", "said", "shown"),
    [
        ("de", "Äh, er kommt um acht.", "Er kommt um acht."),
        ("nl", "Ik ik denk dat dat er eh is.", "Ik denk dat dat er is."),
        ("fr", "Euh, nous nous levons.", "Nous nous levons."),
        ("pt", "Tenho um carro.", "Tenho um carro."),
        ("pl", "Jestem w Warszawie w wodzie.", "Jestem w Warszawie w wodzie."),
    ],
)
def test_each_language_keeps_its_own_words(language, said, shown):
    assert tidy(said, language).text == shown


def test_the_words_that_stay_keep_their_times():
    assert [(word.text, word.start) for word in tidy("Uh, I I go").words] == [
        ("I", 0.5),
        ("go", 0.75),
    ]
