"""What is written and not said: notes, breaks, quotes and other marks around words."""

import re
import unicodedata
from collections.abc import Callable

from sonorant.text.tokens import APOSTROPHES, normalise

_EVENT = (
    r"(?:inaudible|unintelligible|indistinct|indiscernible|unclear|crosstalk|laugh|chuckl|giggl"
    r"|cough|sigh|sneez|sniff|breath|gasp|groan|applau|music|noise|silence|pause|static|beep"
    r"|clears? (?:\w+ )?throat|xxx)(?:e|s|es|ed|ing|ter|se)?"
)
NON_SPEECH = re.compile(
    r"(\[[^\[\]\n]{1,80}\]|<[^<>\s][^<>\n]{0,80}>|\{[^{}\n]{1,80}\}|\(\([^()\n]{0,80}\)\)"
    r"|【[^【】\n]{1,80}】|\+\+\w{1,40}\+\+"
    rf"|[(*](?:(?:all|both|audience|background|long|short) )?{_EVENT}(?: \w+ly| [\d:.]+)?[)*]"
    r"|\(\d?\.\d?\))",
    re.IGNORECASE,
)
# What parts two words even with no space beside it.
BREAK = re.compile(
    r"--+|[—―…\u200b]|\.{2,}|(?<!\d)[–‒]|[–‒](?![\d$£€])|[;!?“”„«»|，。、；：！？「」『』（）《》་।]"
    r"|(?<=[^\d\s])[,:]-?(?=['‘(]?\w)|(?<=\d),(?=[^\W\d])|(?<=[a-z]{2}\.)(?:-|(?=[A-Z][a-z]))"
    r'|(?<=[a-z]{2})(?=\([a-z]{3})|(?<=[a-z]\))(?=[a-z]{3})|"(?![\u05d0-\u05ea])'
)
SPOKEN_SIGNS = "%&+=@#°$£€¥₹¢×÷±§"
_QUOTE_REACH = 40  # words within which a closing quote is looked for


def peel(piece: str) -> tuple[str, str, str]:
    """The punctuation before a word, the word, and the punctuation after it."""

    def is_spoken(character: str) -> bool:
        return character in SPOKEN_SIGNS or (
            unicodedata.category(character)[0] in "LMN" and character not in "ʼ\ufe0f"
        )

    start, end = 0, len(piece)
    while start < end and not is_spoken(piece[start]):
        start += 1
    while end > start and not is_spoken(piece[end - 1]):
        end -= 1
    return piece[:start], piece[start:end], piece[end:]


def without_quotes(chunks: list[str], is_elided: Callable[[str], bool]) -> list[str]:
    """Take off single quotes, so that any apostrophe left at a word's edge belongs to it."""
    words: list[str] = []
    marked: dict[int, tuple[str, str, str]] = {}
    for chunk in chunks:
        if chunk.isalpha() or not any(mark in chunk for mark in APOSTROPHES):
            words.append(chunk)
            continue
        for piece in BREAK.split(chunk):
            marked[len(words)] = peel(piece)
            words.append(piece)

    def closed_later(start: int) -> bool:
        for index in range(start, start + _QUOTE_REACH):
            lead, core, trail = map(normalise, marked.get(index, ("", "", "")))
            if "'" in lead and not core:  # parted from its word by a ! or a dash
                return True
            if index > start and "'" in lead and not is_elided(f"'{core}"):
                break
            if "'" in trail and (trail[0] != "'" or not is_elided(f"{core}'")):
                return True
        return False

    quoted = False
    for index, (lead, core, trail) in marked.items():
        key = normalise(core)
        if "'" in normalise(lead):
            elided = lead[-1] in APOSTROPHES and is_elided(f"'{key}")
            if not elided or (not quoted and lead[-1] != "’" and closed_later(index)):
                lead, quoted = "", bool(core)
        if quoted and "'" in normalise(trail):
            elided = trail[0] in APOSTROPHES and is_elided(f"{key}'")
            if not (elided and closed_later(index + 1)):
                trail, quoted = re.split(f"[{APOSTROPHES}]", trail)[0], False
        words[index] = lead + core + trail
    return words
