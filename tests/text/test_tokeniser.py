import random
import unicodedata

import pytest

from sonorant.text.tokeniser import MAX_READINGS, Tokeniser
from sonorant.text.tokens import Token, normalise

KNOWN = {"goin'", "'em", "'cause", "well-known", "l'", "eau", "us", "nasa", "a.", "中文", "it's"}


def tokenise(text, language="en"):
    return Tokeniser(language, KNOWN.__contains__).tokenise(text)


def said(token):
    return [" ".join(reading) for reading in token.readings]


@pytest.mark.parametrize(
    ("text", "readings"),
    [
        ("$43,000", ["forty three thousand dollars"]),
        ("$3.50", ["three dollars and fifty cents", "three fifty"]),
        ("£0.20", ["twenty pence"]),
        ("$1", ["one dollar", "a dollar"]),
        ("$2.5bn", ["two point five billion dollars"]),
        ("1990s", ["nineteen nineties"]),
        ("'80s", ["eighties"]),
        ("1905", ["nineteen oh five"]),
        ("2024", ["twenty twenty four", "two thousand and twenty four"]),
        ("120", ["one hundred twenty", "a hundred and twenty", "one twenty", "one two oh"]),
        ("1,500", ["one thousand five hundred", "fifteen hundred"]),
        ("3rd", ["third"]),
        ("21st", ["twenty first"]),
        ("4", ["four", "fourth"]),
        ("10:30", ["ten thirty", "half past ten"]),
        ("16:45", ["sixteen forty five", "quarter to five"]),
        ("9:05am", ["nine oh five a. m"]),
        ("50%", ["fifty percent"]),
        ("0.05", ["zero point zero five", "point oh five"]),
        ("-7", ["minus seven"]),
        ("007", ["zero zero seven", "oh oh seven"]),
        ("555-0123", ["five five five zero one two three", "five five five oh one two three"]),
        ("10–20%", ["ten to twenty percent"]),
        ("3/4", ["three quarters"]),
        ("2020-03-01", ["march first twenty twenty"]),
        ("5kg", ["five kilograms"]),
        ("Dr.", ["doctor", "drive"]),
        ("e.g.", ["for example", "e g"]),
        ("U.S.A.", ["u s a."]),
        ("XKCD", ["x k c d"]),
        ("XIV", ["fourteen", "the fourteenth"]),
        ("R&D", ["r and d"]),
        ("mp3", ["m p three"]),
        ("10-year-old", ["ten year old"]),
        ("well-known", ["well-known"]),
        ("well-fed", ["well fed"]),
        ("l’eau", ["l' eau"]),
        ("goin’", ["goin'"]),
        ("４２", ["forty two"]),
    ],
)
def test_a_token_keeps_its_spelling_and_has_its_readings(text, readings):
    _, token, _ = tokenise(f'say "{text}", then')
    assert token.text == text
    assert set(readings) <= set(said(token))
    assert said(token)[0] == readings[0]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("'single quotes' goin' over", "single|quotes|goin'|over"),
        ("‘I was goin’ home,’ he said", "I|was|goin’|home|he|said"),
        ("'Stop goin' home!' the dogs' owner said", "Stop|goin'|home|the|dogs'|owner|said"),
        ("Sir,-For now.-Go,'em", "Sir|For|now|Go|'em"),
        ("'cause and effect' is it", "cause|and|effect|is|it"),
        ("get 'em 'cause it's late", "get|'em|'cause|it's|late"),
        ("he said—'no'—twice", "he|said|no|twice"),
        ("yes—no--maybe…so,then–end.Next", "yes|no|maybe|so|then|end|Next"),
        ("(an aside) _here_ - *now*", "an|aside|here|now"),
        ("=SUM(A1) --> <b>", "=SUM(A1)|<b>"),
        ("one\r\ntwo\u00a0three", "one|two|three"),
        ("so did I. J. Smith", "so|did|I|J.|Smith"),
        ("我学中文。OK", "我|学|中文|OK"),
        ("きょうは", "きょ|う|は"),
        ("ไม่ดี", "ไม่|ดี"),
        ("हिन्दी में।", "हिन्दी|में"),
    ],
)
def test_splitting(text, words):
    assert [token.text for token in tokenise(text)] == words.split("|")


def test_non_speech_and_fragments():
    assert tokenise("[door slams]<noise> (Inaudible) wor- (music box)") == [
        Token("[door slams]", ()),
        Token("<noise>", ()),
        Token("(Inaudible)", ()),
        Token("wor-", (("wor",),), fragment=True),
        Token("music", (("music",),)),
        Token("box", (("box",),)),
    ]


def test_a_currency_may_follow_the_next_word():
    amount, scale = tokenise("$5 million")
    assert "five" in said(amount)
    assert said(scale)[0] == "million dollars"


def test_known_capitals_are_spelled_only_where_they_stand_out():
    assert said(tokenise("the US")[1]) == ["us", "u s"]
    assert said(tokenise("TELL US")[1]) == ["us"]


@pytest.mark.parametrize(
    ("language", "text", "reading"),
    [
        ("nl", "21", "eenentwintig"),
        ("nl", "3,5%", "drie komma vijf procent"),
        ("de-AT", "1.000", "eintausend"),
        ("fr", "10\u202f000", "dix mille"),
        ("fr", "1er", "premier"),
        ("ru", "2", "две"),
        ("ru", "вол+ос", "волос"),
        ("cmn", "23", "二 十 三"),
        (None, "23", "23"),
    ],
)
def test_other_languages(language, text, reading):
    (token,) = tokenise(text, language)
    assert reading in said(token)


def test_accents_case_and_apostrophes_normalise():
    assert normalise(unicodedata.normalize("NFD", "L’ÉTÉ")) == "l'été"
    assert normalise("ﬁ\xadn") == "fin"


@pytest.mark.parametrize("language", ["en", "ru", "zh", None])
def test_any_text_gives_usable_tokens(language):
    generator = random.Random(1)
    parts = [*"aIXs019$%.,:/-–'’\"()[] &#°²½٣é中я+\u0301\xad", "000", "th", "pm", "9" * 20]
    tokeniser = Tokeniser(language, KNOWN.__contains__)
    for _ in range(2000):
        text = "".join(generator.choices(parts, k=generator.randint(1, 9)))
        position = 0
        for token in tokeniser.tokenise(text):
            position = text.index(token.text, position) + len(token.text)
            assert token.text and len(token.readings) <= MAX_READINGS
            assert token.readings or token.text[0] in "[("
            assert all(reading and all(reading) for reading in token.readings), text
