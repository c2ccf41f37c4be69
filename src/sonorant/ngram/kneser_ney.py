"""Interpolated modified Kneser-Ney estimation (Chen and Goodman 1998), with KenLM's conventions."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, count
from typing import NamedTuple

import numpy as np

from sonorant.errors import UsageError
from sonorant.jit import kernel
from sonorant.ngram.model import BEGIN, END, MAX_ORDER, NEVER, UNKNOWN, NgramModel, node_keys
from sonorant.types import Array, Doubles, Ints

_FALLBACK_DISCOUNTS = (0.0, 0.5, 1.0, 1.5)


class _Level(NamedTuple):
    """The distinct n-grams of one order, sorted. Parents and suffixes index the order below."""

    firsts: Ints
    suffixes: Ints
    parents: Ints
    words: Ints
    counts: Ints


def estimate(sentences: Iterable[Sequence[str]], order: int) -> NgramModel:
    """A model of the sentences. Its vocabulary is <unk>, <s>, </s>, then words as they appear."""
    ids: defaultdict[str, int] = defaultdict(count().__next__)
    _, begin, end = (ids[word] for word in (UNKNOWN, BEGIN, END))

    def framed(sentence: Sequence[str]) -> list[int]:
        if BEGIN in sentence or END in sentence:
            sentence = [word for word in sentence if word not in (BEGIN, END)]
        return [begin, *map(ids.__getitem__, sentence), end]

    tokens = np.fromiter(chain.from_iterable(map(framed, sentences)), np.int32)
    return estimate_from_ids(tokens, list(ids), order)


def estimate_from_ids(
    tokens: Ints, vocabulary: list[str], order: int, *, max_ngrams: int | None = None
) -> NgramModel:
    """A model of `tokens`, which index `vocabulary` and run <s> ... </s> <s> ... </s>.

    While there are more than `max_ngrams` n-grams, those seen once are left out, from the highest
    order down to trigrams, and their probability goes to backing off.
    """
    check_order(order)
    size, begin = len(vocabulary), vocabulary.index(BEGIN)
    if len(tokens) and (tokens[0] != begin or tokens.min() < 0 or tokens.max() >= size):
        raise ValueError("tokens must index the vocabulary and start with <s>")
    levels = list(_count(tokens, size, begin, order))
    kept = _select(levels, max_ngrams)

    parents, words = [np.full(1, -1, np.int32)], [np.full(1, -1, np.int32)]
    weights, backoffs = [np.zeros(1, np.float32)], []
    lower: Doubles = np.full(1, 1 / (size - 1))  # uniform over all words but <s>
    nodes, histories = np.zeros(1, np.int32), np.ones(1, bool)
    for n, (level, keep) in enumerate(zip(levels, kept, strict=True), 1):
        counts = level.counts
        if n < order:  # a lower order counts the distinct words that precede it
            preceding = np.bincount(levels[n].suffixes, minlength=len(counts))
            counts = np.where(level.firsts == begin, counts, preceding)
        if n == 1:
            counts[begin] = 0
        capped = np.minimum(counts, 5)
        discounted = (counts - _discounts(capped).take(capped, mode="clip")) * keep
        totals = np.maximum(np.bincount(level.parents, counts, len(lower)), 1)
        left_over = 1 - np.bincount(level.parents, discounted, len(lower)) / totals
        lower = (
            discounted / totals[level.parents] + left_over[level.parents] * lower[level.suffixes]
        )

        backoffs.append(np.log(left_over[histories], dtype=np.float32))
        parents.append(nodes[level.parents[keep]])
        nodes = np.cumsum(keep, dtype=np.int32) + np.int32(sum(map(len, words)) - 1)
        words.append(level.words[keep])
        weights.append(np.log(lower[keep]).astype(np.float32))
        histories = keep
    backoffs.append(np.zeros_like(weights[-1]))
    backoffs[0][0] = 0
    weights[1][begin] = NEVER
    return NgramModel.from_levels(vocabulary, parents, words, weights, backoffs)


def check_order(order: int) -> None:
    if not 0 < order <= MAX_ORDER:
        raise UsageError(f"cannot build a model of order {order}", f"Give 1 to {MAX_ORDER}.")


def _discounts(counts: Array) -> Doubles:
    """What is taken from a count of 0, 1, 2, and 3 or more."""
    seen = np.bincount(counts, minlength=5)[1:5]
    if seen.all():
        k = np.arange(1, 4)
        discounts = k - (k + 1) * seen[0] / (seen[0] + 2 * seen[1]) * seen[1:] / seen[:-1]
        if (discounts > 0).all():
            return np.append(0.0, discounts)
    return np.array(_FALLBACK_DISCOUNTS)  # the text is too small or too repetitive to say


def _select(levels: list[_Level], max_ngrams: int | None) -> list[Array]:
    kept: list[Array] = [np.ones(len(level.counts), bool) for level in levels]
    for n in reversed(range(2, len(levels))):
        if max_ngrams is None or sum(map(np.count_nonzero, kept)) <= max_ngrams:
            break
        kept[n] = levels[n].counts > 1
    return kept


def _count(tokens: Ints, size: int, begin: int, order: int) -> Iterator[_Level]:
    """Each order's n-grams, in time linear in the text.

    If the text's positions are sorted by the (n-1)-gram that starts there, one stable counting
    sort on the word before each sorts them by n-gram.
    """
    every_word = np.arange(size, dtype=np.int32)
    root = np.zeros(size, np.int32)
    counts = np.bincount(tokens, minlength=size).astype(np.int32)
    level = _Level(every_word, root, root, every_word, counts)
    yield level
    positions = np.arange(len(tokens), dtype=np.int32)
    positions = _sort_by_word(tokens, size, positions, positions)[0]
    for _ in range(1, order):
        extends = level.firsts != begin
        positions = positions[np.repeat(extends, level.counts)] - np.int32(1)
        suffixes = np.repeat(np.flatnonzero(extends).astype(np.int32), level.counts[extends])
        positions, suffixes, firsts = _sort_by_word(tokens[positions], size, positions, suffixes)
        is_new = np.ones(len(positions), bool)
        is_new[1:] = (suffixes[1:] != suffixes[:-1]) | (firsts[1:] != firsts[:-1])
        starts = np.flatnonzero(is_new)
        firsts, suffixes = firsts[starts], suffixes[starts]
        span = len(tokens) + size  # more than any index
        parents = np.searchsorted(
            node_keys(level.firsts, level.suffixes, span),
            node_keys(firsts, level.parents[suffixes], span),
        )
        counts = np.diff(starts, append=len(positions)).astype(np.int32)
        level = _Level(firsts, suffixes, parents.astype(np.int32), level.words[suffixes], counts)
        yield level


def _sort_by_word(
    words: Ints, size: int, positions: Ints, suffixes: Ints
) -> tuple[Ints, Ints, Ints]:
    counts = np.bincount(words, minlength=size)
    moved = np.empty_like(positions), np.empty_like(suffixes)
    _scatter(words, np.cumsum(counts) - counts, positions, suffixes, *moved)
    return *moved, np.repeat(np.arange(size, dtype=np.int32), counts)


@kernel
def _scatter(
    words: Ints,
    slots: Array,
    positions: Ints,
    suffixes: Ints,
    to_positions: Ints,
    to_suffixes: Ints,
) -> None:
    for i in range(len(words)):
        slot = slots[words[i]]
        slots[words[i]] = slot + 1
        to_positions[slot] = positions[i]
        to_suffixes[slot] = suffixes[i]
