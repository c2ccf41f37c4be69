"""The cheapest edits between two word networks, with the costs and tie-breaking of NIST sclite."""

from bisect import bisect_right
from itertools import accumulate, chain, pairwise
from math import isqrt
from typing import Literal, NamedTuple

import numpy as np

from sonorant.errors import SonorantError
from sonorant.jit import kernel
from sonorant.scoring.network import Network
from sonorant.types import Floats, Ints

MAX_WORDS = 250_000  # on either side of one pair: a day of speech

# Costs are summed in float32, as sclite's are, because rounding decides some of its ties.
_SUBSTITUTE = np.float32(4)
_MATCH = np.float32(0)
_NEVER = np.float32(np.inf)
_SKIP, _SKIP_OPTIONAL, _SKIP_NOTHING = 3.0, 2.0, 0.001

# Each arc's word number and cost of skipping, and its predecessors as offsets into one array.
_Arcs = tuple[Ints, Floats, Ints, Ints]


class Edit(NamedTuple):
    """One column of an alignment. A side that has no word there is empty."""

    kind: Literal["correct", "substitution", "deletion", "insertion"]
    reference: str
    hypothesis: str


def align_words(reference: Network, hypothesis: Network) -> list[list[Edit]]:
    """The edits of each of the reference's segments.

    Only checkpoints of the cost table are kept; the way back fills each block of rows again.
    """
    height, width = len(reference.words), len(hypothesis.words)
    if max(height, width) - 1 > MAX_WORDS:
        cause = f"one utterance has more than {MAX_WORDS:,} words"
        raise SonorantError(cause, "Score it in parts.")
    numbers: dict[str, int] = {}
    rows, columns = _arcs(reference, numbers, nothing=-1), _arcs(hypothesis, numbers, nothing=-2)
    last_use = np.zeros(height, np.int32)
    for arc, before in enumerate([*reference.before, reference.ends]):
        last_use[before] = arc
    block = max(64, isqrt(height))
    slots = np.zeros(height, np.int32)  # each arc's row in the current table

    def fill(first: int, kept: Ints, kept_rows: Floats, width: int) -> Floats:
        stop = min(first + block, height)
        table = np.empty((len(kept) + stop - first, width), np.float32)
        table[: len(kept)] = kept_rows[:, :width]
        slots[kept] = np.arange(len(kept))
        slots[first:stop] = np.arange(len(kept), len(table))
        _fill(table, slots, first, stop, rows, columns)
        return table

    checkpoints = []
    table = np.empty((0, width), np.float32)
    for first in range(0, height, block):
        kept = np.flatnonzero(last_use[:first] >= first).astype(np.int32)
        checkpoints.append((first, kept, table[slots[kept]]))
        table = fill(*checkpoints[-1], width)

    path = np.zeros((height + width, 2), np.int32)
    path[0] = height, width  # the two arcs that end the networks
    length = _trace(table, slots, checkpoints.pop()[0], rows, columns, path, 1)
    for checkpoint in reversed(checkpoints):
        table = fill(*checkpoint, int(path[length - 1, 1]) + 1)
        length = _trace(table, slots, checkpoint[0], rows, columns, path, length)
    return _edits(reference, hypothesis, path[length - 1 : 0 : -1].tolist())


def _arcs(network: Network, numbers: dict[str, int], *, nothing: int) -> _Arcs:
    words = [numbers.setdefault(word, len(numbers)) if word else nothing for word in network.words]
    skips = [
        _SKIP_NOTHING if not word else _SKIP_OPTIONAL if optional else _SKIP
        for word, optional in zip(network.words, network.optional, strict=True)
    ]
    before = [*network.before, network.ends]
    return (
        np.array(words, np.int32),
        np.array(skips, np.float32),
        np.array([0, *accumulate(map(len, before))], np.int32),
        np.fromiter(chain.from_iterable(before), np.int32),
    )


def _edits(reference: Network, hypothesis: Network, cells: list[list[int]]) -> list[list[Edit]]:
    segments: list[list[Edit]] = [[] for _ in reference.firsts]
    for (last_a, last_b), (a, b) in pairwise(cells):
        edits = segments[max(bisect_right(reference.firsts, a) - 1, 0)]
        said = reference.words[a] if a != last_a else ""
        heard = hypothesis.words[b] if b != last_b else ""
        if said and heard:
            edits.append(Edit("correct" if said == heard else "substitution", said, heard))
        elif said:
            edits.append(Edit("correct" if reference.optional[a] else "deletion", said, ""))
        elif heard:
            edits.append(Edit("correct" if hypothesis.optional[b] else "insertion", "", heard))
    return segments


@kernel
def _fill(table: Floats, slots: Ints, first: int, stop: int, rows: _Arcs, columns: _Arcs) -> None:
    """The least cost of reaching each pair of arcs, for the reference arcs `first` to `stop`."""
    said, delete, row_offsets, row_before = rows
    heard, insert, offsets, before = columns
    width = table.shape[1]
    is_chain = offsets[width] == width - 1
    for b in range(1, width):
        is_chain = is_chain and before[b - 1] == b - 1
    above = np.empty(width, np.float32)
    for a in range(first, stop):
        for b in range(width):
            above[b] = _NEVER
        for p in range(row_offsets[a], row_offsets[a + 1]):
            earlier = table[slots[row_before[p]]]
            for b in range(width):
                above[b] = min(above[b], earlier[b])
        row, word, skip = table[slots[a]], said[a], delete[a]
        left = row[0] = above[0] + skip if a else _MATCH
        diagonal = above[0]
        for b in range(1, width):
            if not is_chain:
                left = diagonal = _NEVER
                for q in range(offsets[b], offsets[b + 1]):
                    left, diagonal = min(left, row[before[q]]), min(diagonal, above[before[q]])
            paired = diagonal + (_MATCH if word == heard[b] else _SUBSTITUTE)
            diagonal = above[b]
            left = row[b] = min(min(paired, diagonal + skip), left + insert[b])


@kernel
def _trace(
    table: Floats, slots: Ints, first: int, rows: _Arcs, columns: _Arcs, path: Ints, length: int
) -> int:
    """Extend `path` backwards until it leaves the block, and return its new length.

    A tie goes to pairing, then to inserting, then to deleting; and to the first alternative.
    """
    said, delete, row_offsets, row_before = rows
    heard, insert, offsets, before = columns
    a, b = path[length - 1, 0], path[length - 1, 1]
    while a >= first and (a or b):
        best, best_a, best_b = _NEVER, a, b
        for p in range(row_offsets[a], row_offsets[a + 1]):
            for q in range(offsets[b], offsets[b + 1]):
                if table[slots[row_before[p]], before[q]] < best:
                    best_a, best_b = row_before[p], before[q]
                    best = table[slots[best_a], best_b]
        if a < len(said):
            best += _MATCH if said[a] == heard[b] else _SUBSTITUTE
            left = above = _NEVER
            left_b, above_a = b, a
            for q in range(offsets[b], offsets[b + 1]):
                if table[slots[a], before[q]] < left:
                    left, left_b = table[slots[a], before[q]], before[q]
            for p in range(row_offsets[a], row_offsets[a + 1]):
                if table[slots[row_before[p]], b] < above:
                    above, above_a = table[slots[row_before[p]], b], row_before[p]
            if left + insert[b] < best:
                best, best_a, best_b = left + insert[b], a, left_b
            if above + delete[a] < best:
                best_a, best_b = above_a, b
        a, b = best_a, best_b
        path[length, 0], path[length, 1] = a, b
        length += 1
    return length
