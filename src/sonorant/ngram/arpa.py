"""The ARPA text format for back-off n-gram models."""

import gzip
import re
from collections import defaultdict
from collections.abc import Iterator
from itertools import count, pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np

from sonorant.errors import SonorantError
from sonorant.files import atomic_write, read_text
from sonorant.jit import kernel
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
from sonorant.types import Array, Floats, Ints, StrPath

_LN_10 = float(np.log(10))
_BLOCK_BYTES = 1 << 18  # text is split and written a block at a time, to bound memory
_NUMBER_BYTES = 12  # a sign, two digits, a point, six decimals and separators
_DATA = re.compile(rb"^[ \t]*\\data\\[ \t]*$", re.MULTILINE | re.IGNORECASE)
_HEADING = re.compile(rb"\\(?:(\d{1,9})-grams:|end\\)[ \t]*$", re.MULTILINE | re.IGNORECASE)
_COUNT = re.compile(rb"\s*ngram\s+(\d{1,9})\s*=\s*(\d{1,18})\s*", re.IGNORECASE)
_IS_SPACE = np.array([bytes([byte]).isspace() for byte in range(256)])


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
    try:
        return _build(*_parse(read_text(path).encode()))
    except _MalformedError as error:
        raise SonorantError(str(error), "Give a whole ARPA language model.", path=path) from None


def _parse(text: bytes) -> tuple[list[str], list[_Ngrams]]:
    if not (data := _DATA.search(text)):
        raise _MalformedError(text.count(b"\n") + 1, "the file ends without a \\data\\ line")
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

    ids: defaultdict[bytes, int] = defaultdict(count().__next__)
    sections: list[_Ngrams] = []
    for order, (heading, following) in enumerate(pairwise(headings), 1):
        if order > MAX_ORDER:
            raise _MalformedError(line, f"orders above {MAX_ORDER} are not supported")
        if int(heading[1]) != order or order not in declared:
            raise _MalformedError(line, f"did not expect {int(heading[1])}-grams here")
        start, blocks = line, []
        for block in _blocks(text, heading.end(), following.start()):
            blocks.append(_entries(block, order, line, ids))
            line += block.count(b"\n")
        sections.append(_Ngrams(*map(np.concatenate, zip(*blocks, strict=True))))
        if (found := len(sections[-1].lines)) != (expected := declared.pop(order)):
            raise _MalformedError(
                start, f"{found} {order}-grams follow, not {expected} as declared"
            )
    if any(declared.values()) or not ids:
        raise _MalformedError(line, f"the {len(sections) + 1}-grams are missing")
    words = [word.decode() for word in ids]
    for index, word in enumerate(words):
        if word.lower() in (UNKNOWN, BEGIN, END) and word.lower().encode() not in ids:
            words[index] = word.lower()
    return words, sections


def _blocks(text: bytes, start: int, end: int) -> Iterator[bytes]:
    while start < end:
        stop = text.find(b"\n", start + _BLOCK_BYTES, end) + 1 or end
        yield text[start:stop]
        start = stop


def _entries(block: bytes, order: int, line: int, ids: defaultdict[bytes, int]) -> _Ngrams:
    """Parse whole lines, of which the first is number `line`, without a Python loop over them."""
    codes = np.frombuffer(b" " + block + b"\n", np.uint8)
    spaces = _IS_SPACE.take(codes)
    ends = np.searchsorted(np.flatnonzero(spaces[:-1] > spaces[1:]), np.flatnonzero(codes == 10))
    widths = np.diff(ends, prepend=0)
    rows = np.flatnonzero(widths)
    starts, widths, lines = (ends - widths)[rows], widths[rows], (rows + line).astype(np.int32)
    backs_off = widths == order + 2
    _require(backs_off | (widths == order + 1), lines, f"expected a weight and {order} word(s)")

    fields = np.fromiter(block.split(), object, ends[-1])
    known = len(ids)
    spellings = fields[(starts[:, None] + np.arange(1, order + 1)).ravel()].tolist()
    words = np.fromiter(map(ids.__getitem__, spellings), np.int32).reshape(-1, order)
    if order > 1 and len(ids) > known:
        _require(words.max(axis=1) < known, lines, "a word is not among the 1-grams")
    weights = _weights(fields[starts], lines)
    _require(weights < 1e-3, lines, "a log probability is above zero")
    backoffs = np.zeros_like(weights)
    backoffs[backs_off] = _weights(fields[starts[backs_off] + order + 1], lines[backs_off])
    return _Ngrams(words, weights, backoffs, lines)


def _weights(fields: Array, lines: Ints) -> Floats:
    try:
        values = np.fromiter(map(float, fields.tolist()), np.float64, len(fields))
    except ValueError:
        values = np.array([_number_or_nan(field) for field in fields])
    _require(values < 100, lines, "a weight is not a base-10 logarithm")
    weights: Floats = (np.maximum(values, -99) * _LN_10).astype(np.float32)
    return weights


def _number_or_nan(field: bytes) -> float:
    try:
        return float(field)
    except ValueError:
        return np.nan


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
    """Write the model, compressed if the name ends in .gz."""
    if spaced := [word for word in model.vocabulary if len(word.encode().split()) != 1]:
        raise SonorantError(f"an ARPA file cannot hold the word {spaced[0]!r}", path=path)
    spellings = [word.encode() for word in model.vocabulary]
    letters = np.frombuffer(b"".join(spellings), np.uint8)
    offsets = np.cumsum([0, *map(len, spellings)])
    longest_line = 2 * _NUMBER_BYTES + model.order * (1 + max(map(len, spellings)))
    buffer = np.empty(_BLOCK_BYTES + longest_line, np.uint8)
    trie = model.parents, model.words, model.weights, model.backoffs
    levels = list(enumerate(model.levels(), 1))
    compressed = Path(path).suffix.lower() == ".gz"
    with (
        atomic_write(path) as temporary,
        gzip.open(temporary, "wb", 3) if compressed else temporary.open("wb") as file,
    ):
        counts = "".join(f"ngram {n}={level.stop - level.start}\n" for n, level in levels)
        file.write(f"\\data\\\n{counts}".encode())
        for n, level in levels:
            file.write(f"\n\\{n}-grams:\n".encode())
            node, history = level.start, np.empty(n, np.int32)
            while node < level.stop:
                node, used = _print_ngrams(
                    *trie, letters, offsets, node, level.stop, history, n < model.order, buffer
                )
                file.write(buffer[:used].tobytes())
        file.write(b"\n\\end\\\n")


@kernel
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
) -> tuple[int, int]:
    """Print lines until a block is full. Returns the next node and the number of bytes."""
    used = 0
    while node < stop and used < _BLOCK_BYTES:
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
    return node, used


@kernel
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
