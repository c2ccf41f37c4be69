"""What the stretches of a text between spaces say, and where its sentences end."""

import re
from collections.abc import Callable
from functools import cache

from sonorant.text.punctuation import NON_SPEECH
from sonorant.text.tokeniser import MAX_TOKEN_LENGTH, Tokeniser
from sonorant.text.tokens import APOSTROPHES, Reading

_STOPS = ".!?…։؟।።。！？"
_UNSPACED_STOPS = "。！？"
_OPENERS = f'"“„«‹([_*¿¡-{APOSTROPHES}'
_CLOSERS = f'"”“»›)]_*」』{APOSTROPHES}'
_FROM_BRACKET = re.compile(r"[\[<{(【+*].*")  # far quicker to search for than the notes themselves
# Most chunks are a word or a hyphenated one in punctuation, which needs no tokeniser.
_ORDINARY = re.compile(
    r"""["“(]*(['‘]?)([A-Za-z][a-z]+(?:-[A-Za-z][a-z]+)*)(['’]?)[.,;:!?"”)]*(['’]?)["”]?"""
)


class Flag:
    """Bits that describe a chunk."""

    NONE = 0
    MAY_END = 1  # a sentence, unless the next chunk continues it
    CONTINUES = 2
    NEEDS_CONTEXT = 4


def plain(text: str) -> str:
    """The text without notes such as [laughs], and with a space at every dash and stop."""
    text = _FROM_BRACKET.sub(lambda rest: NON_SPEECH.sub(" ", rest[0]), text)
    text = text.replace("—", " — ").replace("--", " -- ")
    for stop in _UNSPACED_STOPS:
        text = text.replace(stop, f"{stop} ")
    return text


class Chunks:
    """Reads chunks out of context, so that a large text needs each distinct one read only once."""

    def __init__(self, tokeniser: Tokeniser, known: Callable[[str], bool] | None) -> None:
        self._tokeniser, self._known = tokeniser, known
        self._ordinary = cache(self._read_ordinary)

    def words(self, text: str) -> Reading:
        """The likeliest reading of each token, or the likeliest in known words."""
        words: list[str] = []
        for token in self._tokeniser.tokenise(text):
            if readings := token.readings:
                said = readings[0]
                if self._known and len(readings) > 1:
                    said = next((r for r in readings if all(map(self._known, r))), said)
                words += (word for word in said if len(word) <= MAX_TOKEN_LENGTH)
        return tuple(words)

    def read(self, chunk: str) -> tuple[Reading, int]:
        """A chunk's words and flags."""
        flags = Flag.CONTINUES if chunk.lstrip(_OPENERS)[:1].islower() else Flag.NONE
        ending, is_abbreviated = chunk.rstrip(_CLOSERS), False
        if ending and ending[-1] in _STOPS:
            stem = ending[:-1].lstrip(_OPENERS)
            is_abbreviated = ending[-1] == "." and self._tokeniser.is_abbreviated(stem)
            flags |= Flag.NONE if is_abbreviated else Flag.MAY_END
        if not is_abbreviated and (match := _ORDINARY.fullmatch(chunk)):
            word, is_elided = match[2].lower(), self._tokeniser.is_elided
            if not ((match[1] and is_elided(f"'{word}")) or (match[3] and is_elided(f"{word}'"))):
                return self._ordinary(word), flags
        words = self.words(chunk)
        # An apostrophe at a word's edge may be a quote, and "$5" may be followed by "million".
        if re.search("[$£€]", chunk) or any("'" in (word[0], word[-1]) for word in words):
            flags |= Flag.NEEDS_CONTEXT
        return words, flags

    def _read_ordinary(self, word: str) -> Reading:
        if len(word) > MAX_TOKEN_LENGTH or self._tokeniser.expansions(word):
            return self.words(word)
        return (word,) if self._known and self._known(word) else tuple(word.split("-"))
