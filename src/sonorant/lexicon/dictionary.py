"""Pronunciation dictionaries: how they are held, and the dialects in which they are written."""

import re
import unicodedata
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain, count
from typing import NamedTuple, Self

import numpy as np

from sonorant.errors import SonorantError
from sonorant.files import read_text
from sonorant.ngram.packing import integers, narrowed
from sonorant.text.escapes import unescaped
from sonorant.text.tokens import normalise
from sonorant.types import Array, State, StrPath

MAX_PHONES = 4000
_LEAST_PROBABILITY = 1e-4
_ENOUGH_LINES = 10  # to tell words from phones

_LAYOUT = "Each line needs a word, then its phones with spaces between them."
_COMMENT_LINE = re.compile(r"\n[ \t]*(?:;;|##|#[ \t]|//[ \t]).*")
_COMMENT_TAIL = re.compile(r"#(?<=[ \t]#).*")
# A row of column names, and any title above it.
_HEADER = re.compile(
    r"\A(?:.*\n){0,8}?\W?(?:word|spelling|orthography)s?[^\w\n]+"
    r"(?:pronunciation|phone|ipa|transcription|prob).*",
    re.IGNORECASE,
)
_NO_NUMBER = re.compile(r"(?i:-?nan|#?n/a|null|none|-?inf)|NA|-")
_EXTRA_COLUMN = re.compile(r"\t *+[^\s\d\[]\S*+ ++\S[^\t\n]*+\t[\t ]*+\S")
_VARIANT_NUMBER = re.compile(r"\((?<=\S\()\d+\)$", re.MULTILINE)
_ESCAPED = re.compile(r"^(?:\\['\"]|[^\\\n]*+\\[23][0-7]{2}).*", re.MULTILINE)  # by HTK
_DECIMAL = re.compile(r"-?(?:\d+[.,]\d*|\.\d+|\d+(?=[eE]-\d))(?:[eE][-+]?\d+)?")
# Silence, noise, and the breaks between syllables and words: none is a phone.
_MARKER = re.compile(r"(?i:sil|spn|nsn|pau)|sp|<.+>|\+.+\+|\[.*\]|[.‿|ˈˌ]")


class Pronunciation(NamedTuple):
    phones: tuple[str, ...]
    probability: float = 1.0  # relative to the word's likeliest


class Rows(NamedTuple):
    """Pronunciations in flat arrays."""

    owners: Array  # each one's word
    lengths: Array
    probabilities: Array
    phones: Array  # all their phones, end to end

    def take(self, rows: Array) -> "Rows":
        lengths = self.lengths[rows]
        shifts = (np.cumsum(self.lengths) - self.lengths)[rows] - (np.cumsum(lengths) - lengths)
        phones = self.phones[np.repeat(shifts, lengths) + np.arange(lengths.sum())]
        return Rows(self.owners[rows], lengths, self.probabilities[rows], phones)


class Dictionary(Mapping[str, tuple[Pronunciation, ...]]):
    """Pronunciations by normalised word, the likeliest first. A noise word has none.

    Entries lie in flat arrays and become Python objects only when they are looked up.
    """

    def __init__(self, entries: Mapping[str, Sequence[Pronunciation]] | None = None) -> None:
        self._arrange(*_flatten(entries or {}))

    def _hold(self, words: list[str], phones: tuple[str, ...], rows: Rows) -> Self:
        self.words, self.phones, self.rows = words, phones, rows
        self._first_rows = np.append(0, np.bincount(rows.owners, minlength=len(words)).cumsum())
        self._first_phones = np.append(0, rows.lengths.cumsum())
        return self

    def _arrange(self, words: list[str], phones: list[str], rows: Rows) -> Self:
        """Hold rows that come in any order, and whose words and phones may be listed twice."""
        words, word_ids = _sorted_set(words)
        used = np.flatnonzero(np.bincount(rows.phones))
        phone_ids = np.zeros(len(phones), np.int32)
        phones, phone_ids[used] = _sorted_set([phones[index] for index in used])
        rows = rows._replace(owners=word_ids[rows.owners], phones=phone_ids[rows.phones])
        order = np.argsort(rows.owners, kind="stable")
        return self._hold(words, tuple(phones), rows.take(order[rows.lengths[order] > 0]))

    def _find(self, word: object) -> int | None:
        if not isinstance(word, str):
            return None
        index = bisect_left(self.words, word)
        return index if index < len(self.words) and self.words[index] == word else None

    def __contains__(self, word: object) -> bool:
        return self._find(word) is not None

    def __getitem__(self, word: str) -> tuple[Pronunciation, ...]:
        if (index := self._find(word)) is None:
            raise KeyError(word)
        variants = []
        for row in range(self._first_rows[index], self._first_rows[index + 1]):
            ids = self.rows.phones[self._first_phones[row] : self._first_phones[row + 1]]
            phones = tuple(map(self.phones.__getitem__, ids.tolist()))
            variants.append(Pronunciation(phones, float(self.rows.probabilities[row])))
        return ranked(variants)

    def __iter__(self) -> Iterator[str]:
        return iter(self.words)

    def __len__(self) -> int:
        return len(self.words)

    def updated(self, entries: Mapping[str, Sequence[Pronunciation]]) -> "Dictionary":
        """A copy in which these words' entries are replaced or added."""
        words, phones, new = _flatten(entries)
        replaced = [index for index in map(self._find, words) if index is not None]
        old = self.rows.take(np.flatnonzero(~np.isin(self.rows.owners, replaced)))
        new = new._replace(owners=new.owners + len(self), phones=new.phones + len(self.phones))
        rows = Rows(*map(np.concatenate, zip(old, new, strict=True)))
        return Dictionary()._arrange(self.words + words, [*self.phones, *phones], rows)

    def state(self) -> State:
        return {
            "words": np.frombuffer("".join(f"{word}\n" for word in self).encode(), np.uint8),
            "phones": list(self.phones),
            "variants": narrowed(np.diff(self._first_rows)),
            "lengths": narrowed(self.rows.lengths),
            "probabilities": self.rows.probabilities,
            "phone_ids": narrowed(self.rows.phones),
        }

    @classmethod
    def from_state(cls, state: State) -> Self:
        words = integers(state["words"]).tobytes().decode().split("\n")[:-1]
        phones = tuple(map(str, state["phones"]))
        variants, lengths, ids = (
            integers(state[name]).astype(np.int32) for name in ("variants", "lengths", "phone_ids")
        )
        probabilities = np.asarray(state["probabilities"], np.float64)
        if not (
            len(variants) == len(words)
            and (variants.sum(),) == lengths.shape == probabilities.shape
            and lengths.sum() == len(ids)
            and (variants >= 0).all()
            and ((lengths > 0) & (probabilities > 0) & np.isfinite(probabilities)).all()
            and ((ids >= 0) & (ids < len(phones))).all()
            and words == sorted(words)
        ):
            raise ValueError("the dictionary's arrays do not fit together")
        owners = np.repeat(np.arange(len(words)), variants)
        return cls()._hold(words, phones, Rows(owners, lengths, probabilities, ids))


def ranked(variants: Iterable[Pronunciation]) -> tuple[Pronunciation, ...]:
    """Each variant once, the likeliest first and with a probability of 1."""
    best: dict[tuple[str, ...], float] = {}
    for phones, probability in sorted(variants, key=lambda variant: -variant.probability):
        best.setdefault(phones, probability)
    top = max(best.values(), default=1.0)
    return tuple(Pronunciation(phones, probability / top) for phones, probability in best.items())


def _sorted_set(names: list[str]) -> tuple[list[str], Array]:
    """The distinct names in order, and where each of `names` is among them."""
    order = np.fromiter(sorted(range(len(names)), key=names.__getitem__), np.int64, len(names))
    ordered = np.fromiter(names, object, len(names))[order]
    is_new = np.ones(len(names), bool)
    is_new[1:] = ordered[1:] != ordered[:-1]
    places = np.empty(len(names), np.int64)
    places[order] = is_new.cumsum() - 1
    return ordered[is_new].tolist(), places


def _numbered(names: Iterable[str]) -> tuple[list[str], Array]:
    ids: defaultdict[str, int] = defaultdict(count().__next__)
    numbers = np.fromiter(map(ids.__getitem__, names), np.int32)
    return list(ids), numbers


def _flatten(entries: Mapping[str, Sequence[Pronunciation]]) -> tuple[list[str], list[str], Rows]:
    if isinstance(entries, Dictionary):
        return entries.words, list(entries.phones), entries.rows
    variants = list(chain.from_iterable(entries.values()))
    phones, ids = _numbered(chain.from_iterable(variant.phones for variant in variants))
    rows = Rows(
        np.repeat(np.arange(len(entries)), np.fromiter(map(len, entries.values()), np.int64)),
        np.array([len(variant.phones) for variant in variants], np.int64),
        np.maximum([variant.probability for variant in variants], _LEAST_PROBABILITY),
        ids,
    )
    return [normalise(word).replace("\n", " ") for word in entries], phones, rows


def read_dictionary(path: StrPath) -> Dictionary:
    """Read a dictionary in the manner of MFA, Kaldi, CMUdict, Sphinx, HTK or WikiPron."""
    text = _tidied(read_text(path))
    if "\t" in text and (extra := _EXTRA_COLUMN.search(text)):
        line = text.count("\n", 0, extra.start()) + 1
        raise SonorantError(f"line {line}: a column follows the phones", _LAYOUT, path=path)
    widths = np.fromiter(map(len, map(str.split, text.split("\n"))), np.int64)
    lines = np.flatnonzero(widths)
    if not len(lines):
        raise SonorantError("the dictionary has no entries", _LAYOUT, path=path)

    # Fields are judged once for each distinct spelling, and lines are handled all at once.
    fields = np.fromiter(text.split(), object, widths.sum())
    heads = widths[lines].cumsum() - widths[lines]
    spellings = fields[heads].tolist()
    symbols, ids = _numbered(np.delete(fields, heads).tolist())
    widths = widths[lines] - 1
    starts = widths.cumsum() - widths
    owners = np.repeat(np.arange(len(lines)), widths)

    def refuse(rows: Array, cause: str) -> None:
        if len(rows):
            where = f"line {lines[rows[0]] + 1}: {spellings[rows[0]][:40]!r}"
            raise SonorantError(f"{where} {cause}", _LAYOUT, path=path)

    refuse(np.flatnonzero(widths == 0), "has no phones")
    is_decimal = np.array([bool(_DECIMAL.fullmatch(symbol)) for symbol in symbols])
    columns, probabilities = _number_columns(symbols, is_decimal, ids, starts, widths)
    refuse(np.flatnonzero(columns == widths), "has no phones")
    if (columns > 0).mean() >= 0.5:
        is_missing = np.array([bool(_NO_NUMBER.fullmatch(symbol)) for symbol in symbols])
        refuse(np.flatnonzero(is_missing[ids[starts]]), "has no probability in 0..1")
    if len(lines) >= _ENOUGH_LINES:
        # Phones recur and words do not, so a line or a column that is otherwise is something else.
        is_lone = (np.bincount(ids) == 1) & ~is_decimal
        is_word = np.array([bool(re.fullmatch(r"\W?[^\W\d]{3,}\W?", s)) for s in symbols])
        is_prose = (is_lone & is_word)[ids]
        if is_prose[starts + widths - 1].mean() > 0.4 and 4 * len(set(spellings)) < 3 * len(lines):
            raise SonorantError("the words seem to come after their phones", _LAYOUT, path=path)
        lasts = ids[starts + widths - 1]
        if len(whole := np.flatnonzero((widths - columns == 1) & is_lone[lasts])) > len(lines) / 2:
            unspaced = [row for row in whole if _is_unspaced(spellings[row], symbols[lasts[row]])]
            if len(unspaced) > len(lines) / 2:
                refuse(np.array(unspaced), "has no spaces between its phones")
        titled = 2 * is_prose[: widths[0]].sum() >= widths[0] and is_prose.mean() < 0.1
        if titled and not _MARKER.fullmatch(symbols[ids[0]]):
            refuse(owners[:1], "seems to start a title, which needs # and a space before it")
    refuse(np.flatnonzero((probabilities < 0) | (probabilities > 1)), "has no probability in 0..1")
    is_phone = ~np.array([bool(_MARKER.fullmatch(symbol)) for symbol in symbols])[ids]
    for column in range(columns.max()):
        is_phone[starts[columns > column] + column] = False
    ids, owners = ids[is_phone], owners[is_phone]
    refuse(owners[is_decimal[ids]], "has a number among its phones")

    rows = Rows(
        np.arange(len(lines)),
        np.bincount(owners, minlength=len(lines)),
        np.maximum(probabilities, _LEAST_PROBABILITY),
        ids,
    )
    listed = _VARIANT_NUMBER.sub("", "\n".join(spellings))
    if "\\" in listed:
        listed = _ESCAPED.sub(lambda word: "_".join(unescaped(word[0]).split()), listed)
    words = normalise(listed).split("\n")
    phones = [unicodedata.normalize("NFC", symbol) for symbol in symbols]
    dictionary = Dictionary()._arrange(words, phones, rows)
    if len(dictionary.phones) > MAX_PHONES:
        cause = f"it has {len(dictionary.phones)} different phones, and the limit is {MAX_PHONES}"
        raise SonorantError(cause, _LAYOUT, path=path)
    return dictionary


def _is_unspaced(word: str, phone: str) -> bool:
    """Of a word's only phone, which no other word has. It may be a unit for the whole word."""
    named = word.lower() in phone.lower() or any(map(str.isdigit, phone))
    return min(len(word), len(phone)) > 2 and not named


def _tidied(text: str) -> str:
    """The same lines without comments or a header, and with only spaces between fields."""
    text = _HEADER.sub(
        lambda header: "\n" * header[0].count("\n"),
        _COMMENT_TAIL.sub("", _COMMENT_LINE.sub("\n", f"\n{text}"))[1:],
    )
    sample = [line.strip() for line in text[:20_000].split("\n") if line.strip()]

    def is_usual(pattern: str) -> bool:
        return sum(bool(re.match(pattern, line)) for line in sample) > 0.8 * len(sample)

    if is_usual(r"[^/]+[\s,;]/[^/]+/$"):  # phones between slashes
        text = re.sub(r"(?<=[\s,;])/([^/\n]++)/[ \t]*+$", r"\1", text, flags=re.MULTILINE)
    if is_usual(r"[^\s,;|]+[,;|] ?\S"):  # saved from a spreadsheet
        text = re.sub(r'"?[,;|]+"?|^"|"$', "\t", text, flags=re.MULTILINE)
    elif is_usual(r'"[^"]+"\t'):
        text = re.sub(r'(?<![^\t\n])"|"(?![^\t\n])', "", text)
    elif is_usual(r"\S+\t[^\t]+$"):  # WikiPron's words may hold spaces
        phrase = re.compile(r"^\S+(?: [^\s\d\[]\S*)+(?=\t\S)", re.MULTILINE)
        text = phrase.sub(lambda match: match[0].replace(" ", "_"), text)
    return text


def _number_columns(
    symbols: list[str], is_decimal: Array, ids: Array, starts: Array, widths: Array
) -> tuple[Array, Array]:
    """How many fields come before each line's phones, and its probability.

    HTK has an output column; MFA has a probability, with or without three figures for silence.
    A bare digit is an X-SAMPA phone unless the file shows that it has such columns.
    """
    values = np.array(
        [
            float(symbol.replace(",", ".")) if decimal or symbol.isdecimal() else np.nan
            for symbol, decimal in zip(symbols, is_decimal, strict=True)
        ]
    )
    outputs = np.array([symbol[0] + symbol[-1] == "[]" for symbol in symbols])[ids[starts]]
    outputs &= widths > 1
    leading = ids.take((starts + outputs)[:, None] + np.arange(4), mode="clip")
    first, room = values[leading[:, 0]], widths - outputs
    weighted = is_decimal[leading[:, 0]]
    silences = (room > 4) & ~np.isnan(values)[leading].any(axis=1)
    if weighted.any() or is_decimal[leading[silences]].any() or ((first == 1) & (room > 1)).all():
        weighted |= (first <= 1) & (room > 1)
    return outputs + weighted * np.where(silences, 4, 1), np.where(weighted, first, 1.0)
