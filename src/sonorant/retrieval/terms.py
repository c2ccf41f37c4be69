"""The words that a text is indexed and sought by."""

import re
from functools import lru_cache
from itertools import groupby, pairwise

from sonorant.text.tokens import is_letter, normalise, unaccented
from sonorant.text.unspaced import is_unspaced

# An apostrophe stays only before an English ending, so that "eau" is found in "l'eau".
_ENDING = r"(?:s|t|d|m|ll|re|ve)\b"
_PLAIN, _ELISION = re.compile(rf"[a-z0-9]+(?:'{_ENDING})*"), re.compile(f"'(?!{_ENDING})")
_THOUSANDS = re.compile(r",(?<=\d,)(?=\d{3}(?!\d))")
_STROKED = str.maketrans("łøđħı", "lodhi")  # Unicode does not take these apart
_LAST_ACCENTED = "\u04ff"  # in later scripts, marks are vowels


def terms_of(text: str) -> list[str]:
    """In lower case and without accents. Unspaced scripts give characters and their pairs."""
    text = _THOUSANDS.sub("", text)
    if text.isascii():
        return _PLAIN.findall(normalise(text))
    return [term for word in text.split() for term in _terms_in(word)]


@lru_cache(1 << 16)
def _terms_in(written: str) -> tuple[str, ...]:
    text = _ELISION.sub(" ", normalise(written).casefold().translate(_STROKED))
    text = "".join(c if is_letter(c) or c.isdigit() or c == "'" else " " for c in text)
    if text.isascii():
        return tuple(_PLAIN.findall(text))
    terms: list[str] = []
    for word in text.split():
        for unspaced, run in groupby(word.strip("'"), is_unspaced):
            part = "".join(run)
            if unspaced:
                terms += [*part, *map("".join, pairwise(part))]
            elif plain := unaccented(part) if max(part) <= _LAST_ACCENTED else part:
                terms.append(plain)
    return tuple(terms)
