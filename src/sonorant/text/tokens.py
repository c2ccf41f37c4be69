"""A word as the user wrote it, and the key under which dictionaries list it."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

Reading = tuple[str, ...]

APOSTROPHES = "'’‘ʼ`´′‛＇"

_PLAIN = str.maketrans(
    {chr(code): chr(code - 0xFEE0) for code in range(0xFF01, 0xFF5F)}  # full-width ASCII
    | {ligature: unicodedata.normalize("NFKC", ligature) for ligature in "ﬀﬁﬂﬃﬄﬅﬆĳ"}
    | dict.fromkeys(APOSTROPHES, "'")
    | dict.fromkeys("‐‑−", "-")
    | dict.fromkeys("\xad\u200b\u200e\u200f\u2060\ufeff\u0640", "")  # invisible, or mere layout
)
# Russian texts mark stress with an accent on the vowel or a plus sign before it.
_CYRILLIC_STRESS = re.compile("\\+(?=[аеёиоуыэюяіїє])|(?<=[аеёиоуыэюяіїє])\u0301")


@dataclass(frozen=True, slots=True)
class Token:
    text: str  # the user's spelling, without surrounding punctuation or quotes
    readings: tuple[Reading, ...]  # ways to say it in normalised words, likeliest first; () if none
    fragment: bool = False  # broken off, as in "wor-"

    def __reduce__(self) -> tuple[object, ...]:
        """Several times quicker than a dataclass's own, and a spilled corpus has millions."""
        return Token, (self.text, self.readings, self.fragment)

    @property
    def likeliest(self) -> tuple[str, ...]:
        """The words that were most likely said: none for a noise or a fragment."""
        return self.readings[0] if self.readings and not self.fragment else ()


def word_counts(tokens: Counter[Token]) -> Counter[str]:
    """Of the words that were most likely said."""
    counts: Counter[str] = Counter()
    for token, count in tokens.items():
        for word in token.likeliest:
            counts[word] += count
    return counts


def words_in(tokens: Iterable[Token]) -> set[str]:
    """Of all their readings."""
    return {word for token in tokens for reading in token.readings for word in reading}


def normalise(word: str) -> str:
    """The dictionary key: lower case, composed, with one kind of apostrophe and hyphen."""
    if word.isascii():
        return word.lower().replace("`", "'")
    word = unicodedata.normalize("NFC", word).replace("İ", "i").lower().translate(_PLAIN)
    return unicodedata.normalize("NFC", _CYRILLIC_STRESS.sub("", word))


def is_letter(character: str) -> bool:
    """Whether it is a letter, or a mark that belongs to one."""
    return unicodedata.category(character)[0] in "LM"


def unaccented(text: str) -> str:
    return "".join(c for c in unicodedata.normalize("NFKD", text) if not unicodedata.combining(c))
