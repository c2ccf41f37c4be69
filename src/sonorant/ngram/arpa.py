"""The ARPA text format for back-off n-gram models."""

import bz2
import gzip
import lzma
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import partial
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np

from sonorant.errors import SonorantError
from sonorant.files import atomic_write, read_text
from sonorant.jit import lean_kernel
from sonorant.ngram.fields import empty_table, read_word, spellings
from sonorant.ngram.model import (
    BEGIN,
    END,
    MAX_ORDER,
    NEVER,
    UNKNOWN,
    NgramModel,
    find_keys,
    node_keys,
)
from sonorant.parallel import parallel_map
from sonorant.types import Array, Floats, Ints, StrPath

_LN_10 = float(np.log(10))
_BLOCK_BYTES = 1 << 22  # text is parsed and printed a block at a time, on all cores
_NUMBER_BYTES = 12  # a sign, two digits, a point, six decimals and separators
# Each block is compressed alone, since all three formats may be joined end to end.
_PACKERS: dict[str, Callable[[bytes], bytes]] = {
    ".gz": partial(gzip.compress, compresslevel=3, mtime=0),
    ".xz": partial(lzma.compress, preset=1),
    ".bz2": bz2.compress,
}
_DATA = re.compile(rb"^[ \t]*\\data\\[ \t]*$", re.MULTILINE | re.IGNORECASE)
_HEADING = re.compile(rb"\\(?:(\d{1,9})-grams:|end\\)[ \t]*$", re.MULTILINE | re.IGNORECASE)
_COUNT = re.compile(rb"\s*ngram\s+(\d{1,9})\s*=\s*(\d{1,18})\s*", re.IGNORECASE)
# The starts of KenLM's, Sphinx's two, SRILM's and IRSTLM's files.
_BINARY = re.compile(rb"mmap lm |Trie Language Model|(?s:.{4})Darpa Trigram|SRILM_BINARY|Q?blmt")
_UNFINISHED = re.compile(rb"\s*+[iq]ARPA\b")  # its weights look like ARPA's, and are not
_MARKERS = {marker: marker for marker in (UNKNOWN, BEGIN, END)}
_MARKERS |= {"!!unk": UNKNOWN, "!enter": BEGIN, "!exit": END}  # HTK's
_CONTROL = re.compile(r"[\0- ]")
_NEWLINE, _SPACE = ord("\n"), ord(" ")
_POWERS_OF_TEN = 10.0 ** np.arange(-300, 301)
_WIDTH, _NEW_WORD, _POSITIVE, _NO_NUMBER = range(1, 5)
_FAULTS = {
    _WIDTH: "expected a weight and {order} word(s)",
    _NEW_WORD: "a word is not among the 1-grams",
    _POSITIVE: "a log probability is above zero",
    _NO_NUMBER: "a weight is not a base-10 logarithm",
}


class _Ngrams(NamedTuple):
    """A section's entries, in the file's order."""

    words: Ints  # (entries, order)
    weights: Floats
    backoffs: Floats
    lines: Ints


class _MalformedError(Exception):
    def __init__(self, line: int, cause: str) -> None:
        super().__init__(f"line {line}: {cause}")


def read_arpa(path: StrPath) -> NgramModel:
    """Read a plain or compressed ARPA file. Words keep their case, except <s>, </s> and <unk>."""
    _refuse_other_formats(Path(path))
    try:
        return _build(*_parse(read_text(path).encode()))
    except _MalformedError as error:
        raise SonorantError(str(error), "Give a whole ARPA language model.", path=path) from None


def _refuse_other_formats(path: Path) -> None:
    with suppress(OSError):
        if path.is_file():  # a pipe can be read only once
            with path.open("rb") as file:
                if _BINARY.match(file.read(32)):
                    remedy = "Give the ARPA file that it was made from."
                    raise SonorantError("is another toolkit's binary model", remedy, path=path)


def _parse(text: bytes) -> tuple[list[str], list[_Ngrams]]:
    if not (data := _DATA.search(text)):
        raise _MalformedError(text.count(b"\n") + 1, "the file ends without a \\data\\ line")
    if _UNFINISHED.match(text):
        raise _MalformedError(
            1, "this is IRSTLM's own format, which its compile-lm makes into ARPA"
        )
    headings = [
        heading
        for heading in _HEADING.finditer(text, data.end())
        if text[max(0, heading.start() - 80) : heading.start()].rstrip(b" \t").endswith(b"\n")
    ]
    ends = [heading[1] is None for heading in headings]
    if not any(ends):
        raise _MalformedError(text.count(b"\n") + 1, "the file ends without an \\end\\ line")
    del headings[ends.index(True) + 1 :]

    declared = {}
    line = text.count(b"\n", 0, data.end())
    for row in text[data.end() : headings[0].start()].split(b"\n"):
        line += 1
        if match := _COUNT.fullmatch(row):
            declared[int(match[1])] = int(match[2])
        elif row.strip():
            raise _MalformedError(line, "expected a count such as 'ngram 1=100'")

    sections: list[_Ngrams] = []
    for order, (heading, following) in enumerate(pairwise(headings), 1):
        if order > MAX_ORDER:
            raise _MalformedError(line, f"orders above {MAX_ORDER} are not supported")
        if int(heading[1]) != order or order not in declared:
            raise _MalformedError(line, f"did not expect {int(heading[1])}-grams here")
        start, span = line, (heading.end(), following.start())
        if order == 1:  # in one block, since it fills the table of words
            table = empty_table(text.count(b"\n", *span), span[1] - span[0])
        section, line = _section(
            text, [span] if order == 1 else _blocks(text, *span), order, line, table
        )
        sections.append(section)
        if (found := len(sections[-1].lines)) != (expected := declared.pop(order)):
            raise _MalformedError(
                start, f"{found} {order}-grams follow, not {expected} as declared"
            )
    if any(declared.values()) or not sections or not len(sections[0].lines):
        raise _MalformedError(line, f"the {len(sections) + 1}-grams are missing")
    words = spellings(*table[1:], int(sections[0].words.max()) + 1)
    for index, word in enumerate(words):
        if (marker := _MARKERS.get(word.lower())) and marker not in words:
            words[index] = marker
    return words, sections


def _blocks(text: bytes, start: int, end: int) -> Iterator[tuple[int, int]]:
    while start < end:
        stop = text.find(b"\n", start + _BLOCK_BYTES, end) + 1 or end
        yield start, stop
        start = stop


def _section(
    text: bytes,
    blocks: Iterable[tuple[int, int]],
    order: int,
    line: int,
    table: tuple[Ints, Array, Array],
) -> tuple[_Ngrams, int]:
    """The entries of blocks that start on this line, and the line on which they end."""
    data = np.frombuffer(text, np.uint8)

    def parse(block: tuple[int, int]) -> tuple[_Ngrams, int, int]:
        room = (block[1] - block[0]) // (2 * order + 2) + 1
        floats, lines = np.empty((2, room), np.float32), np.empty(room, np.int32)
        ngrams = _Ngrams(np.empty((room, order), np.int32), floats[0], floats[1], lines)
        words, weights, backoffs, _ = ngrams
        count, passed, fault = _read_ngrams(data, *block, *table, words, weights, backoffs, lines)
        return _Ngrams._make(column[:count] for column in ngrams), passed, fault

    parts = []
    for ngrams, passed, fault in parallel_map(parse, blocks):
        ngrams.lines[:] += line
        line += passed
        if fault:
            raise _MalformedError(line, _FAULTS[fault].format(order=order))
        parts.append(ngrams)
    return _Ngrams(*map(np.concatenate, zip(*parts, strict=True))), line


@lean_kernel
def _read_ngrams(
    data: Array,
    at: int,
    stop: int,
    table: Ints,
    letters: Array,
    offsets: Array,
    words: Ints,
    weights: Floats,
    backoffs: Floats,
    lines: Ints,
) -> tuple[int, int, int]:
    """Read whole lines. Returns how many n-grams and lines came before any fault, and that."""
    order = words.shape[1]
    count = line = field = known = 0
    while at < stop:
        if data[at] <= _SPACE:
            if data[at] == _NEWLINE:
                if 0 < field <= order:
                    return count, line, _WIDTH
                count, line, field = count + (field > 0), line + 1, 0
            at += 1
            continue
        if 0 < field <= order:
            word, at = read_word(data, at, table, letters, offsets, known if order == 1 else -1)
            if word < 0:
                return count, line, _NEW_WORD
            words[count, field - 1], known = word, max(known, word + 1)
        elif field > order + 1:
            return count, line, _WIDTH
        else:
            value, at = _read_number(data, at)
            if value >= 100:
                return count, line, _NO_NUMBER
            weight = max(value, -99.0) * _LN_10
            if field:
                backoffs[count] = weight
            elif weight > 1e-3:
                return count, line, _POSITIVE
            else:
                weights[count], backoffs[count], lines[count] = weight, 0, line
        field += 1
    return count, line, 0


@lean_kernel
def _read_number(data: Array, at: int) -> tuple[float, int]:
    """A decimal number or -inf, and where it ends. Anything else gives plus infinity."""
    sign = -1.0 if data[at] == ord("-") else 1.0
    if data[at] == ord("-") or data[at] == ord("+"):
        at += 1
    if (
        data[at] | 32 == ord("i")
        and data[at + 1] | 32 == ord("n")
        and data[at + 2] | 32 == ord("f")
    ):
        while data[at] > _SPACE:
            at += 1
        return sign * np.inf, at
    value, digits, point = 0.0, 0, -1
    while ord("0") <= data[at] <= ord("9") or (data[at] == ord(".") and point < 0):
        if data[at] == ord("."):
            point = digits
        else:
            value, digits = 10 * value + (data[at] - ord("0")), digits + 1
        at += 1
    power = 0
    if data[at] | 32 == ord("e"):
        negative = data[at + 1] == ord("-")
        at += 2 if negative or data[at + 1] == ord("+") else 1
        while ord("0") <= data[at] <= ord("9"):
            power, at = min(10 * power + data[at] - ord("0"), 200), at + 1
        power = -power if negative else power
    if data[at] > _SPACE or not 0 < digits <= 100:
        return np.inf, at
    return sign * value * _POWERS_OF_TEN[300 + power - (digits - point if point >= 0 else 0)], at


def _require(holds: Array, lines: Array, cause: str) -> None:
    if not holds.all():
        raise _MalformedError(int(lines[holds.argmin()]), cause)


def _build(vocabulary: list[str], sections: list[_Ngrams]) -> NgramModel:
    """Sort the entries into a trie, adding any history that the file uses but does not list."""
    size = len(vocabulary)
    parents, words = [np.full(1, -1, np.int32)], [np.full(1, -1, np.int32)]
    weights, backoffs = [np.zeros(1, np.float32)], [np.zeros(1, np.float32)]
    histories = [np.zeros(len(section.lines), np.int64) for section in sections]
    for n, section in enumerate(sections):
        own, *longer = (
            node_keys(history, later.words[:, n], size)
            for history, later in zip(histories[n:], sections[n:], strict=True)
        )
        order = np.argsort(own, kind="stable")
        keys = own[order]
        _require(np.diff(keys) > 0, section.lines[order[1:]], "this n-gram is listed twice")
        weight, backoff = section.weights[order], section.backoffs[order]
        found = [find_keys(keys, wanted) for wanted in longer]
        if not all(there.all() for _, there in found):
            missing = np.setdiff1d(np.concatenate(longer), keys)
            places = np.searchsorted(keys, missing)
            keys = np.insert(keys, places, missing)
            weight, backoff = np.insert(weight, places, np.nan), np.insert(backoff, places, 0)
            found = [find_keys(keys, wanted) for wanted in longer]
        histories[n + 1 :] = [places + sum(map(len, words)) for places, _ in found]
        parents.append((keys // size).astype(np.int32))
        words.append((keys % size).astype(np.int32))
        weights.append(weight)
        backoffs.append(backoff)
    model = NgramModel.from_levels(vocabulary, parents, words, weights, backoffs)
    _weigh_added_histories(model)
    return model


def _weigh_added_histories(model: NgramModel) -> None:
    """Give each added n-gram the weight that backing off gave it, so that nothing changes."""
    if not np.isnan(model.weights).any():
        return
    size = len(model.vocabulary)
    keys, suffixes = node_keys(model.parents, model.words, size), model.suffixes
    for level in model.levels():
        nodes = level.start + np.flatnonzero(np.isnan(model.weights[level]))
        histories = model.parents[nodes]
        model.weights[nodes] = 0
        while len(nodes):
            model.weights[nodes] += model.backoffs[histories]
            histories = suffixes[histories]
            places, found = find_keys(keys, node_keys(histories, model.words[nodes], size))
            model.weights[nodes[found]] += model.weights[places[found]]
            nodes, histories = nodes[~found], histories[~found]


def write_arpa(model: NgramModel, path: StrPath) -> None:
    """Write the model, compressed if the name ends in .gz, .xz or .bz2."""
    if spaced := [word for word in model.vocabulary if not word or _CONTROL.search(word)]:
        raise SonorantError(f"an ARPA file cannot hold the word {spaced[0]!r}", path=path)
    encoded = [word.encode() for word in model.vocabulary]
    letters = np.frombuffer(b"".join(encoded), np.uint8)
    offsets = np.cumsum([0, *map(len, encoded)])
    longest_line = 2 * _NUMBER_BYTES + model.order * (1 + max(map(len, encoded)))
    lines = 1 + _BLOCK_BYTES // longest_line
    trie = model.parents, model.words, model.weights, model.backoffs
    levels = list(enumerate(model.levels(), 1))
    packed = _PACKERS.get(Path(path).suffix.lower(), bytes)

    def printed(block: tuple[int, int, int]) -> bytes:
        n, start, stop = block
        out, ngram = np.empty(lines * longest_line, np.uint8), np.empty(n, np.int32)
        used = _print_ngrams(*trie, letters, offsets, start, stop, ngram, n < model.order, out)
        return packed(out[:used].tobytes())

    with atomic_write(path) as temporary, temporary.open("wb") as file:
        counts = "".join(f"ngram {n}={level.stop - level.start}\n" for n, level in levels)
        file.write(packed(f"\\data\\\n{counts}".encode()))
        for n, level in levels:
            file.write(packed(f"\n\\{n}-grams:\n".encode()))
            bounds = pairwise([*range(level.start, level.stop, lines), level.stop])
            file.writelines(parallel_map(printed, ((n, *pair) for pair in bounds)))
        file.write(packed(b"\n\\end\\\n"))


@lean_kernel
def _print_ngrams(
    parents: Ints,
    words: Ints,
    weights: Floats,
    backoffs: Floats,
    letters: Array,
    offsets: Array,
    node: int,
    stop: int,
    ngram: Ints,
    with_backoffs: bool,
    out: Array,
) -> int:
    """Returns the number of bytes."""
    used = 0
    while node < stop:
        ancestor = node
        for k in range(len(ngram) - 1, -1, -1):
            ngram[k] = words[ancestor]
            ancestor = parents[ancestor]
        used = _print_weight(weights[node], out, used)
        for k in range(len(ngram)):
            out[used] = ord(" ") if k else ord("\t")
            used += 1
            for i in range(offsets[ngram[k]], offsets[ngram[k] + 1]):
                out[used] = letters[i]
                used += 1
        if with_backoffs and backoffs[node] != 0:
            out[used] = ord("\t")
            used = _print_weight(backoffs[node], out, used + 1)
        out[used] = ord("\n")
        used += 1
        node += 1
    return used


@lean_kernel
def _print_weight(weight: float, out: Array, at: int) -> int:
    millionths = int(min(abs(weight), -NEVER) / _LN_10 * 1e6 + 0.5)
    if weight < 0:
        out[at] = ord("-")
        at += 1
    end = at + (9 if millionths >= 10_000_000 else 8)
    for i in range(end - 1, at - 1, -1):
        if i == end - 7:
            out[i] = ord(".")
        else:
            out[i] = ord("0") + millionths % 10
            millionths //= 10
    return end
