"""Distributions that depend on several columns of a row, and back off by dropping the last."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from sonorant.jit import inlined, lean_kernel
from sonorant.lm.syntax.events import Events
from sonorant.search.sorted_runs import first_from
from sonorant.types import Array, Doubles, Floats, Ints

MAX_LEVELS = 8
_GROWTH = 0.45  # discounts grow as this power of the count, as a Pitman-Yor process has them


class Sparse(NamedTuple):
    """Row r holds keys[starts[r]:starts[r + 1]], in rising order, each with a value."""

    starts: Ints
    keys: Ints
    values: Floats

    def rows(self) -> Array:
        """The row of each key."""
        return np.repeat(np.arange(len(self.starts) - 1), np.diff(self.starts))


def sparse(rows: Array, keys: Array, values: Array, height: int) -> Sparse:
    """From entries that are sorted by row and key."""
    starts = np.append(0, np.bincount(rows, minlength=height).cumsum())
    return Sparse(starts.astype(np.int32), keys.astype(np.int32), values.astype(np.float32))


def from_dense(matrix: Array) -> Sparse:
    rows, keys = np.nonzero(matrix)
    return sparse(rows, keys, matrix[rows, keys], len(matrix))


class Level(NamedTuple):
    """One more column of context, and how little its counts are trusted."""

    column: int
    discount: float  # taken from a count of one
    least: float = 0.0  # a context with a lower count is not kept


class Table(NamedTuple):
    """A tree of contexts. Node 0 is the empty one, and entry k of `longer` leads to node k + 1."""

    columns: Ints
    longer: Sparse  # node -> the next column's value, and that context's back-off weight
    outcomes: Sparse  # node -> outcome, and the probability that the context itself gives it


def estimate(events: Events, levels: Sequence[Level], outcome: int) -> Table:
    """Kneser-Ney for fractional counts: a shorter context counts what was discounted."""
    # Each event goes down the tree for as long as its context is common enough to be kept.
    active, nodes, size = np.arange(len(events.counts)), np.zeros(len(events.counts), np.int64), 1
    parents, values, stopped = [], [], []
    for level in levels:
        above, value, places = _pairs(nodes[active], events.rows[active, level.column])
        is_kept = np.bincount(places, events.counts[active]) >= level.least
        goes_on = is_kept[places]
        stopped.append(active[~goes_on])
        active = active[goes_on]
        nodes[active] = (size - 1 + is_kept.cumsum())[places[goes_on]]
        parents.append(above[is_kept])
        values.append(value[is_kept])
        size += len(values[-1])
    parent = np.concatenate([[0], *parents]).astype(np.int64)

    own, entries = np.zeros(size), []
    contexts, outcomes, passed = nodes[:0], events.rows[:0, outcome], events.counts[:0]
    for level, ended in zip(levels[::-1], [active, *stopped[:0:-1]], strict=True):
        contexts, outcomes, places = _pairs(
            np.append(parent[contexts], nodes[ended]),
            np.append(outcomes, events.rows[ended, outcome]),
        )
        counts = np.bincount(places, np.append(passed, events.counts[ended]))
        passed = np.minimum(counts, counts**_GROWTH)
        chances = (counts - level.discount * passed) / np.bincount(contexts, counts)[contexts]
        own += np.bincount(contexts, chances, size)
        entries.append((contexts.astype(np.int32), outcomes, chances.astype(np.float32)))
    contexts, outcomes, chances = map(np.concatenate, zip(*reversed(entries), strict=True))
    return Table(
        np.array([level.column for level in levels], np.int32),
        sparse(parent[1:], np.concatenate(values), np.maximum(1 - own[1:], 0), size),
        sparse(contexts, outcomes, chances, size),
    )


def no_table() -> Table:
    nothing = from_dense(np.zeros((1, 1)))
    return Table(np.zeros(0, np.int32), nothing, nothing)


def _pairs(first: Array, second: Array) -> tuple[Array, Ints, Array]:
    """The distinct pairs in order, and which of them each given pair is."""
    keys, places = np.unique(first << 32 | second, return_inverse=True)
    return keys >> 32, keys.astype(np.int32), places


def distributions(table: Table, rows: Ints, size: int) -> Doubles:
    """The probabilities of all `size` outcomes for each row, with no base distribution."""
    result = np.zeros((len(rows), size))
    _fill(table, rows, np.empty(MAX_LEVELS, np.int32), result)
    return result


@lean_kernel
def _fill(table: Table, rows: Ints, path: Ints, result: Doubles) -> None:
    for index in range(len(rows)):
        add_outcomes(table, path, find_contexts(table, rows[index], path), result[index])


@inlined
def _find(matrix: Sparse, row: int, key: int) -> int:
    end = matrix.starts[row + 1]
    entry = first_from(matrix.keys, matrix.starts[row], end, key)
    return entry if entry < end and matrix.keys[entry] == key else -1


@inlined
def find_contexts(table: Table, row: Ints, path: Ints) -> int:
    """Put the nodes of the row's known contexts in `path`, and say how many there are."""
    node = 0
    for depth in range(len(table.columns)):
        node = _find(table.longer, node, row[table.columns[depth]]) + 1
        if not node:
            return depth
        path[depth] = node
    return len(table.columns)


@inlined
def probability(table: Table, path: Ints, depth: int, outcome: int, base: float) -> float:
    is_seen = True  # what a context has not seen, no longer one has
    for level in range(depth):
        base *= table.longer.values[path[level] - 1]
        if is_seen:
            entry = _find(table.outcomes, path[level], outcome)
            is_seen = entry >= 0
            if is_seen:
                base += table.outcomes.values[entry]
    return base


@inlined
def add_outcomes(table: Table, path: Ints, depth: int, into: Doubles) -> float:
    """Add the contexts' probabilities, and return the weight that is left for the base."""
    weight = 1.0
    for level in range(depth - 1, -1, -1):
        node = path[level]
        for entry in range(table.outcomes.starts[node], table.outcomes.starts[node + 1]):
            into[table.outcomes.keys[entry]] += weight * table.outcomes.values[entry]
        weight *= table.longer.values[node - 1]
    return weight
