"""Scripts that put no spaces between words."""

import re
import unicodedata
from collections.abc import Callable, Iterator

from sonorant.text.tokens import normalise

UNSPACED = (  # Thai and Lao, Myanmar, Khmer, kana, Han
    "\u0e01-\u0e4e\u0e81-\u0ecd\u1000-\u103f\u1780-\u17d3\u3005-\u3007\u3041-\u30fa\u30fc-\u30ff"
    "\u3400-\u9fff\uf900-\ufaff\uff66-\uff9f\U00020000-\U000323af"
)
_JOINS_PREVIOUS = "ゃゅょぁぃぅぇぉャュョァィゥェォーะาำະາຳ"
_JOINS_NEXT = "เแโใไເແໂໃໄ\u17d2\u1039"
_LONGEST_WORD = 12  # in grapheme clusters


def is_unspaced(word: str) -> bool:
    """Whether it is in a script that puts no spaces between words."""
    return bool(re.fullmatch(f"[{UNSPACED}]+", word))


def unspaced_words(run: str, known: Callable[[str], bool]) -> Iterator[str]:
    """Cut such text into the longest known words, or else characters."""
    clusters: list[str] = []
    for character in run:
        joins = character in _JOINS_PREVIOUS or unicodedata.category(character)[0] == "M"
        if clusters and (joins or clusters[-1][-1] in _JOINS_NEXT):
            clusters[-1] += character
        else:
            clusters.append(character)
    start = 0
    while start < len(clusters):
        end = min(start + _LONGEST_WORD, len(clusters))
        while end > start + 1 and not known(normalise("".join(clusters[start:end]))):
            end -= 1
        yield "".join(clusters[start:end])
        start = end
