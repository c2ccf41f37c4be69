"""Which differences of spelling count as errors."""

import re
import unicodedata

from sonorant.text.tokens import normalise

# Punctuation that parts words even with no space beside it. A comma between digits does not.
_BREAKS = re.compile(r"--+|\.\.+|[—–―…、。，！？：；「」『』]|(?<!\d),|,(?!\d)")
_SPOKEN = "%‰&#@§-"  # said aloud, or the hyphen of a fragment or a negative number


def split_words(
    text: str, *, keep_case: bool = False, keep_punctuation: bool = False, characters: bool = False
) -> list[str]:
    """The words of `text`, or its characters, as they are compared."""
    spaced = text if keep_punctuation else _BREAKS.sub(" ", text)
    words = [unicodedata.normalize("NFC", w) if keep_case else normalise(w) for w in spaced.split()]
    if not keep_punctuation:
        words = [word if word.isalnum() else _bare(word) for word in words]
    return list("".join(words)) if characters else [word for word in words if word]


def _bare(word: str) -> str:
    marks = [c for c in word if unicodedata.category(c)[0] == "P" and c not in _SPOKEN]
    bare = word.strip("".join(marks))
    return bare if bare.strip("-") else ""
