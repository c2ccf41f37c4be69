"""From a user's text to tokens, each with the ways in which it may have been said."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import lru_cache, partial
from heapq import nsmallest
from itertools import chain, groupby

from sonorant.text.english import EnglishSpeller
from sonorant.text.languages import primary_language
from sonorant.text.lithuanian import LithuanianSpeller
from sonorant.text.numbers import Speller
from sonorant.text.punctuation import BREAK, NON_SPEECH, SPOKEN_SIGNS, peel, without_quotes
from sonorant.text.tokens import APOSTROPHES, Reading, Token, is_letter, normalise
from sonorant.text.unspaced import UNSPACED, unspaced_words

MAX_READINGS = 8
MAX_TOKEN_LENGTH = 200  # anything longer is no word, and is not expanded
_CACHED_CHUNKS = 1 << 17

_THIN_SPACE = "\xa0\u2009\u202f"
_GROUPED_CHUNK = re.compile(rf"(?:\d[{_THIN_SPACE}](?=\d{{3}}(?!\d))|\S)+")
_INITIALS = re.compile(r"(?:[^\W\d_]\.)+[^\W\d_]\.?")
_ROMAN = re.compile("(?=..)(XL|L?X{0,3})(IX|IV|V?I{0,3})")
_ROMAN_VALUES = {"I": 1, "V": 5, "X": 10, "L": 50}
_SCALE_WORDS = ("thousand", "million", "billion", "trillion")


class Tokeniser:
    """Splits text for one language, preferring the words for which `known` is true."""

    def __init__(self, language: str | None, known: Callable[[str], bool] | None = None) -> None:
        code = primary_language(language)
        self._english = code == "en"
        speller = LithuanianSpeller if code == "lt" else Speller
        self._speller = EnglishSpeller() if self._english else speller(code)
        self._known = known or (lambda word: False)
        self._chunk = {
            mixed_case: lru_cache(_CACHED_CHUNKS)(partial(self._split_chunk, mixed_case))
            for mixed_case in (False, True)
        }

    def tokenise(self, text: str) -> list[Token]:
        split_chunk = self._chunk[not text.isupper()]
        tokens: list[Token] = []
        for index, part in enumerate(NON_SPEECH.split(text)):
            if index % 2:
                tokens.append(Token(part, ()))
                continue
            grouped = any(space in part for space in _THIN_SPACE)
            chunks = _GROUPED_CHUNK.findall(part) if grouped else part.split()
            if any(mark in part for mark in APOSTROPHES):
                chunks = without_quotes(chunks, self.is_elided)
            tokens += chain.from_iterable(map(split_chunk, chunks))
        if self._english and any(sign in text for sign in "$£€"):
            self._move_currencies(tokens)
        return tokens

    def integer(self, digits: str) -> tuple[Reading, ...]:
        """The readings of a number that is known not to be a date or an ordinal."""
        return self._phrases(self._speller.integer(digits))

    def is_elided(self, word: str) -> bool:
        """Whether the apostrophe at this word's edge may stand for something left out."""
        pattern = r"'\d\ds?|.{2,}in'" if self._english else r"'(?:\d\d|[kmnrst]|ns|s-.+)"
        return self._known(word) or bool(re.fullmatch(pattern, word))

    def _move_currencies(self, tokens: list[Token]) -> None:
        """In "$5 million", the dollars are said after the million."""
        for index in range(1, len(tokens)):
            sign, scale = tokens[index - 1].text[0], tokens[index].text.lower()
            if sign in "$£€" and scale in _SCALE_WORDS:
                names, amount = self._speller.sign(sign), tokens[index - 1]
                said = [f"{scale} {name}" for name in [*names, ""]]
                tokens[index] = replace(tokens[index], readings=self._phrases(said))
                bare_first = sorted(amount.readings, key=lambda r: not set(names).isdisjoint(r))
                tokens[index - 1] = replace(amount, readings=tuple(bare_first))

    def _split_chunk(self, mixed_case: bool, chunk: str) -> tuple[Token, ...]:
        """The tokens of a stretch of text between spaces."""
        if chunk.isascii() and (word := chunk.rstrip(",;:!?")).isalpha() and word.islower():
            return (Token(word, self._word(word)),)
        tokens: list[Token] = []
        for piece in BREAK.split(chunk):
            runs = [piece] if piece.isascii() else re.split(f"([{UNSPACED}]+)", piece)
            for index, run in enumerate(runs):
                if index % 2:
                    words = unspaced_words(run, self._known)
                    tokens += (Token(word, ((normalise(word),),)) for word in words)
                elif token := self._token(run, mixed_case):
                    tokens.append(token)
        return tuple(tokens)

    def _token(self, piece: str, mixed_case: bool) -> Token | None:
        lead, text, trail = peel(piece)
        key = normalise(text)
        if not key or (len(key) > 1 and not key.strip(SPOKEN_SIGNS)):
            return None  # punctuation, or a ruled line
        if len(key) > MAX_TOKEN_LENGTH:
            return Token(text, ((key,),))
        before, after = normalise(lead[-1:]), normalise(trail[:1])
        if after == "-" and is_letter(key[-1]):
            return Token(text + trail[0], self._compound(key)[:1], fragment=True)
        if before == "'" or (before in ("-", ".") and key[0].isdecimal()):
            text = lead[-1] + text
        if (
            after == "'"
            or (after == "." and self.is_abbreviated(text))
            or (after == ")" and text.count("(") > text.count(")"))
        ):
            text += trail[0]
        readings = self._readings(text, mixed_case)
        if self._english and text == "No" and after == ".":
            readings += (("number",),)
        return Token(text, tuple(dict.fromkeys(readings))[:MAX_READINGS])

    def is_abbreviated(self, text: str) -> bool:
        """Whether a full stop after this text is part of it."""
        key = normalise(text)
        if len(key) == 1:
            return text.isupper() and text != "I"
        return bool(_INITIALS.fullmatch(key.lstrip("0123456789:")) or self.expansions(f"{key}."))

    def expansions(self, key: str) -> tuple[Reading, ...]:
        """What a normalised abbreviation stands for."""
        phrases = self._speller.abbreviation(key)
        return self._phrases(phrases) if phrases else ()

    def _readings(self, text: str, mixed_case: bool) -> tuple[Reading, ...]:
        key = normalise(text)
        if _INITIALS.fullmatch(key) or (len(key) == 2 and key[1] == "."):
            return (*self.expansions(key), self._spelled(key))
        readings = self._word(key) if key.isalpha() else self._compound(key)
        capitals = re.fullmatch(r"([^\W\d_]{2,6}?)('?s)?", text.replace("’", "'"))
        if capitals and capitals[1].isupper():
            letters, known = normalise(capitals[1]), self._known(key)
            if not known or (mixed_case and len(letters) <= 3):
                *start, last = self._spelled(letters)
                spelled = (*start, f"{last}'s" if capitals[2] else last)
                readings = (
                    (*readings, spelled) if known else _said_or_spelled(readings, spelled, letters)
                )
            if _ROMAN.fullmatch(text):
                readings = self._phrases(self._speller.roman(_roman_value(text))) + readings
        return readings

    def _word(self, word: str) -> tuple[Reading, ...]:
        expansions = self.expansions(word)
        if expansions and not self._known(word):
            return expansions
        return tuple(dict.fromkeys([*expansions, (word,)]))

    def _spelled(self, letters: str) -> Reading:
        return tuple(self._letter(letter) for letter in letters if letter != ".")

    def _letter(self, letter: str) -> str:
        """CMUdict lists the name of a letter with a full stop, apart from a word such as "a"."""
        return f"{letter}." if self._known(f"{letter}.") else letter

    def _compound(self, key: str) -> tuple[Reading, ...]:
        """Readings of a token that holds more than letters."""
        whole = ((key,),) if self._known(key) else ()
        key = re.sub(r"\d", lambda digit: str(int(digit[0])), re.sub(r"\s", " ", key))
        if re.search(r"\d", key):
            if said := self._speller.number(key):
                return whole + self._phrases(said)
        elif listed := self.expansions(key) or whole:
            return listed
        elif (bare := key.strip("'")) != key and not self.is_elided(key):  # a stray quote
            return self._word(bare) if bare.isalpha() else self._compound(bare)
        pieces = _pieces(key)
        readings: list[tuple[int, Reading]] = [(0, ())]
        for index, piece in enumerate(pieces):
            if piece[0].isdecimal():
                read = self._speller.integer if piece.isdecimal() else self._speller.number
                options = self._phrases(read(piece)) or self._groups(piece)
            elif piece in SPOKEN_SIGNS or piece.isnumeric():
                options = self._phrases(self._speller.sign(piece))
            elif len(piece) == 1 and piece.isalpha():
                options = ((self._letter(piece) if piece != "a" or index != 2 else piece,),)
            elif any(map(is_letter, piece)):
                options = (self._clitics(piece),)
                if len(piece) <= 3 and piece.isalpha() and re.search(r"\d", key) and "-" not in key:
                    options = _said_or_spelled(options, self._spelled(piece), piece)
            elif self._english and piece in "./" and 0 < index < len(pieces) - 1:
                options = ((), *self._phrases(self._speller.sign(piece)))
            else:
                continue
            extended = (
                (cost + rank, start + option)
                for cost, start in readings
                for rank, option in enumerate(options)
            )
            readings = nsmallest(MAX_READINGS, extended, key=lambda reading: reading[0])
        return whole + tuple(reading or (key,) for _, reading in readings)

    def _groups(self, digits: str) -> tuple[Reading, ...]:
        """Numbers such as 1.2.3, one group after the other."""
        groups = [self._speller.integer(group)[0] for group in re.findall(r"\d+", digits)]
        return self._phrases([" ".join(groups), *([" point ".join(groups)] * self._english)])

    def _clitics(self, word: str) -> Reading:
        """The word, or its parts on either side of an apostrophe if only those are known."""
        if self._known(word) or "'" not in word:
            return (word,)
        if (bare := word.strip("'")) != word and not self.is_elided(word):
            return self._clitics(bare)
        head, _, rest = word.partition("'")
        if head and len(rest) > 2 and self._known(f"{head}'"):
            return (f"{head}'", *self._clitics(rest))
        stem, _, tail = word.rpartition("'")
        if tail and self._known(stem) and self._known(f"'{tail}"):
            return (stem, f"'{tail}")
        return (word,)

    def _phrases(self, phrases: Iterable[str]) -> tuple[Reading, ...]:
        """A speller's phrases in the dictionary's words."""
        readings = (tuple(self._words(normalise(phrase).split())) for phrase in phrases)
        return tuple(dict.fromkeys(filter(None, readings)))

    def _words(self, words: Sequence[str]) -> Iterator[str]:
        for word in words:
            if len(word) == 2 and word[1] == ".":
                yield self._letter(word[0])
            elif not word.isascii() and re.match(f"[{UNSPACED}]", word):
                yield from unspaced_words(word, self._known)
            elif "-" in word and (self._english or not self._known(word)):
                yield from filter(None, word.split("-"))
            else:
                yield word.rstrip(",")


def _said_or_spelled(
    said: tuple[Reading, ...], spelled: Reading, letters: str
) -> tuple[Reading, ...]:
    """Letters with no vowel among them are more likely spelled out."""
    return (*said, spelled) if re.search("[aeiouy]|[^a-z]", letters) else (spelled, *said)


def _pieces(key: str) -> list[str]:
    """Runs of letters, numbers with their signs and endings, and each other character."""
    pieces: list[str] = []
    number = r"([$£€]?\d+(?:[.,]\d+)*(?:%|(?:st|nd|rd|th|'?s)\b)?)"
    for index, part in enumerate(re.split(number, key)):
        if index % 2:
            pieces.append(part.lstrip("$£€"))
            pieces += part[: len(part) - len(pieces[-1])]  # a currency is said after its amount
            continue
        for in_word, run in groupby(part, lambda c: is_letter(c) or c in "'\u200c\u200d"):
            characters = "".join(run)
            pieces += [characters] if in_word else characters
    return pieces


def _roman_value(numeral: str) -> int:
    values = [_ROMAN_VALUES[letter] for letter in numeral]
    return sum(-v if v < after else v for v, after in zip(values, [*values[1:], 0], strict=True))
