"""What the stretches of a text between spaces say, and where its sentences end."""

import re
from collections.abc import Callable
from functools import cache

from sonorant.text.tokeniser import MAX_TOKEN_LENGTH, NON_SPEECH, Tokeniser
from sonorant.text.tokens import APOSTROPHES, Reading

_STOPS = ".!?…։؟।።。！？"
_UNSPACED_STOPS = "。！？"
_OPENERS = f'"“„«‹([_*¿¡-{APOSTROPHES}'
_CLOSERS = f'"”“»›)]_*」』{APOSTROPHES}'
_SILENT = '"“”„«»,;!?'  # nothing that is said depends on these at a word's edge


class Flag:
    """Bits that describe a chunk."""

    NONE = 0
    MAY_END = 1  # a sentence, unless the next chunk continues it
    CONTINUES = 2
    NEEDS_CONTEXT = 4


def plain(text: str) -> str:
    """The text without notes such as [laughs], and with a space at every dash and stop."""
    text = NON_SPEECH.sub(" ", text).replace("—", " — ")
    for stop in _UNSPACED_STOPS:
        text = text.replace(stop, f"{stop} ")
    return text


class Chunks:
    """Reads chunks out of context, so that a large text needs each distinct one read only once."""

    def __init__(self, tokeniser: Tokeniser, known: Callable[[str], bool] | None) -> None:
        self._tokeniser, self._known = tokeniser, known
        self._cached_words = cache(self.words)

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
        core, ending = chunk.strip(_SILENT), chunk.rstrip(_CLOSERS)
        if ending and ending[-1] in _STOPS:
            stem = ending[:-1].lstrip(_OPENERS)
            if ending[-1] != "." or not self._tokeniser.is_abbreviated(stem):
                flags |= Flag.MAY_END
                if core[-1:] == "." and core[:-1].isalpha() and len(core) > 3:
                    core = core[:-1]
        if core.isalpha():
            is_plain = core.isascii() and core[1:].islower()
            return self._cached_words(core.lower() if is_plain else core), flags
        words = self._cached_words(core)
        # An apostrophe at a word's edge may be a quote, and "$5" may be followed by "million".
        if re.search("[$£€]", core) or any("'" in (word[0], word[-1]) for word in words):
            flags |= Flag.NEEDS_CONTEXT
        return words, flags
