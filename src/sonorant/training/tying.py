"""Tie the states of phones in context by decision trees (Young, Odell and Woodland 1994)."""

import heapq
from collections.abc import Iterable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from sonorant.acoustic.moments import variance_floor
from sonorant.jit import kernel
from sonorant.model.hmms import FIRST_PHONE, LEAF, PAUSE, PLACE_COLUMN, PLACES, Hmms, Place, Tree
from sonorant.search.graph import group_arcs
from sonorant.types import Array, Bools, Doubles, Ints

MOST_PHONES, MOST_SEGMENTS = 16_000, 60_000  # for which a context's key has room

_FEWEST_FRAMES = 40.0  # in a leaf
_MOST_CLUSTERED = 300  # the commonest phones: the time is cubic in their number
_LEAST_GAIN = 200.0  # in log-likelihood; less is what chance gives
_BITS, _SHIFTS = np.array([14, 14, 14, 18, 3]), np.array([49, 35, 21, 3, 0])  # of a context's key
_PLACE_QUESTIONS = (
    {Place.FIRST, Place.ALONE},
    {Place.LAST, Place.ALONE},
    {Place.INSIDE},
    {Place.ALONE},
)
_PLACE_QUESTION_COUNT = len(_PLACE_QUESTIONS)


class ContextMoments(NamedTuple):
    """The moments of each state in each context that occurs."""

    contexts: Ints  # (left, centre, right, site, position in the unit)
    moments: Doubles


class _Split(NamedTuple):
    loss: float  # the gain, negated for the heap
    node: int
    column: int
    question: int


def context_keys(contexts: Ints) -> Array:
    """One number for each row of five, in the rows' order."""
    keys: Array = contexts.astype(np.int64) @ (1 << _SHIFTS)
    return keys


def contexts_of(keys: Array) -> Ints:
    contexts: Ints = (keys[:, None] >> _SHIFTS & (1 << _BITS) - 1).astype(np.int32)
    return contexts


def phone_questions(seen: ContextMoments, roots: Ints) -> list[set[int]]:
    """Sets of units that sound alike, at their start, middle or end: every cluster that forms
    as they are merged, the closest first."""
    questions = []
    floor = variance_floor(seen.moments)
    centres, positions = seen.contexts[:, 1], seen.contexts[:, 4]
    for position in range(3):
        here = (positions == position) | (centres == PAUSE)
        totals = _sum_by(seen.moments, np.flatnonzero(here), centres.copy(), len(roots))
        clusters = [c for c in _families(roots) if totals[list(c), 0].sum() > 0]
        clusters = sorted(clusters, key=lambda c: -totals[list(c), 0].sum())[:_MOST_CLUSTERED]
        moments = np.array([totals[list(cluster)].sum(axis=0) for cluster in clusters])
        while len(clusters) > 2:
            a, b = _closest(moments, floor)
            moments[a] += moments[b]
            clusters[a] = clusters[a] | clusters[b]
            del clusters[b]
            moments = np.delete(moments, b, axis=0)
            questions.append(clusters[a])
    return questions


def with_segments(context_free: Hmms, seen: ContextMoments) -> Hmms:
    """Give states of its own to each segment that occurs.

    Where that would starve a phone's states, which unlisted words need, its commonest segment
    goes on using them.
    """
    roots, nodes, questions = context_free.tree
    own, (_, centres, _, sites, positions) = context_free.segment_roots.copy(), seen.contexts.T
    segments, phones = sites // PLACES, roots[centres, 0]
    frames = seen.moments[:, 0] * (positions == 0)
    counts, phone_of = np.bincount(segments, frames, len(own)), np.zeros(len(own), np.int32)
    counts[0], phone_of[segments] = 0, phones
    left = np.bincount(phones, frames * (segments == 0), len(nodes))
    for phone in np.unique(phone_of[counts > 0]):
        if left[phone] < _FEWEST_FRAMES:
            counts[np.argmax(counts * (phone_of == phone))] = 0
    size = context_free.sizes[-1]
    added = len(nodes) + np.arange(size * np.count_nonzero(counts))
    own[counts > 0, :size] = added.reshape(-1, size)
    nodes = np.concatenate([nodes, np.full((len(added), 4), LEAF, np.int32)])
    nodes[added, 1] = added
    return replace(context_free, tree=Tree(roots, nodes, questions), segment_roots=own)


def grow_tree(
    seen: ContextMoments,
    roots: Ints,
    unit_sets: Iterable[set[int]],
    most_leaves: int,
    segment_roots: Ints | None = None,
) -> Tree:
    """Split the leaf that gains most, again and again. The roots are a context-free tree's."""
    singles = [{unit} for unit in range(len(roots))]
    every = [*unit_sets, *_families(roots), *singles]
    distinct = sorted({tuple(sorted(units)) for units in every if units})
    questions = np.zeros((len(_PLACE_QUESTIONS) + len(distinct), max(len(roots), 4)), np.bool_)
    for row, members in enumerate([*_PLACE_QUESTIONS, *distinct]):
        questions[row, list(members)] = True
    floor, columns = variance_floor(seen.moments), seen.contexts.T.copy()
    segments, columns[PLACE_COLUMN] = np.divmod(columns[PLACE_COLUMN], PLACES)
    homes, count = roots[columns[1], columns[4]], roots.max() + 1
    if segment_roots is not None:
        homes = np.maximum(homes, segment_roots[segments, columns[4]])
        count = max(count, segment_roots.max() + 1)
    nodes = [[LEAF] * 4 for _ in range(count)]
    rows_of: dict[int, Array] = {}
    heap: list[_Split] = []

    def consider(node: int, rows: Array) -> None:
        gain, column, question = _best_question(seen.moments, columns, rows, questions, floor)
        if gain > _LEAST_GAIN:
            rows_of[node] = rows
            heapq.heappush(heap, _Split(-gain, node, column, question))

    offsets, order = group_arcs(homes, count)
    for node in range(roots[:FIRST_PHONE].max() + 1, count):
        consider(node, order[offsets[node] : offsets[node + 1]].astype(np.int64))
    for _ in range(most_leaves - len(nodes)):
        if not heap:
            break
        _, node, column, question = heapq.heappop(heap)
        rows = rows_of.pop(node)
        yes = questions[question, columns[column, rows]]
        nodes[node] = [column, question, len(nodes), len(nodes) + 1]
        for side in (yes, ~yes):
            nodes.append([LEAF] * 4)
            consider(len(nodes) - 1, rows[side])
    table = np.array(nodes, np.int32)
    leaves = table[:, 0] == LEAF
    table[leaves, 1] = np.arange(leaves.sum())
    return Tree(roots, table, questions)


def _families(roots: Ints) -> list[set[int]]:
    """The pause, and each base phone's stress and tone variants."""
    families: dict[int, set[int]] = {}
    for unit in (PAUSE, *range(FIRST_PHONE, len(roots))):
        families.setdefault(int(roots[unit, 0]), set()).add(unit)
    return list(families.values())


@kernel
def _sum_by(moments: Doubles, rows: Array, values: Ints, value_count: int) -> Doubles:
    totals = np.zeros((value_count, moments.shape[1]))
    for row in rows:
        _add(totals[values[row]], moments[row])
    return totals


@kernel
def _add(total: Doubles, more: Doubles) -> None:
    for d in range(len(total)):
        total[d] += more[d]


@kernel
def _fit(base: Doubles, sign: float, other: Doubles, floor: Doubles) -> float:
    """Log-likelihood, up to a constant a frame, of one Gaussian on `base + sign * other`."""
    size, count = len(floor), base[0] + sign * other[0]
    volume = 1.0
    for d in range(size):
        mean = (base[1 + d] + sign * other[1 + d]) / count
        variance = (base[1 + size + d] + sign * other[1 + size + d]) / count - mean * mean
        volume *= (variance if variance > floor[d] else floor[d]) / (100 * floor[d])
    return float(-0.5 * count * np.log(volume))


@kernel
def _closest(moments: Doubles, floor: Doubles) -> tuple[int, int]:
    own = np.empty(len(moments))
    least, pair = np.inf, (0, 1)
    for b in range(len(moments)):
        own[b] = _fit(moments[b], 0.0, moments[b], floor)
        for a in range(b):
            loss = own[a] + own[b] - _fit(moments[a], 1.0, moments[b], floor)
            if loss < least:
                least, pair = loss, (a, b)
    return pair


@kernel
def _best_question(
    moments: Doubles, columns: Ints, rows: Array, questions: Bools, floor: Doubles
) -> tuple[float, int, int]:
    best, yes, places = (0.0, 0, 0), np.empty(moments.shape[1]), _PLACE_QUESTION_COUNT
    for column in range(4):
        totals = _sum_by(moments, rows, columns[column], questions.shape[1])
        present = np.nonzero(totals[:, 0])[0]
        if len(present) < 2:
            continue
        whole = np.zeros(moments.shape[1])
        for value in present:
            _add(whole, totals[value])
        unsplit = _fit(whole, 0.0, whole, floor)
        first, end = (0, places) if column == PLACE_COLUMN else (places, len(questions))
        for question in range(first, end):
            count = 0.0
            for value in present:
                count += totals[value, 0] * questions[question, value]
            if min(count, whole[0] - count) < _FEWEST_FRAMES:
                continue
            yes[:] = 0
            for value in present:
                if questions[question, value]:
                    _add(yes, totals[value])
            gain = _fit(yes, 0.0, yes, floor) + _fit(whole, -1.0, yes, floor) - unsplit
            if gain > best[0]:
                best = (gain, column, question)
    return best
