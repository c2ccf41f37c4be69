"""How often each outcome followed each context, where a context is any row of numbers.

The first column matters most, and backing off drops the last one first.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from sonorant.lm.stored_values import stored_indices
from sonorant.ngram.kneser_ney import discounts_of
from sonorant.ngram.model import MAX_ORDER, find_keys, node_keys
from sonorant.ngram.packing import narrowed
from sonorant.types import Array, Doubles, Ints, State


class Depth(NamedTuple):
    """The contexts of one length. Keys are sorted."""

    contexts: Array  # keys of the context one shorter, and the value that extends it
    pairs: Array  # keys of a context and an outcome
    counts: Array  # of each pair
    novel: Array  # how many contexts one longer had the outcome; at the last depth, the counts


class Shares(NamedTuple):
    """Modified Kneser-Ney at one depth."""

    own: Doubles  # for each pair
    left: Doubles  # for each context, to be shared as the depth above does


class Found(NamedTuple):
    """The rows of a query whose context of some length is known."""

    rows: Array
    contexts: Array
    pairs: Array
    is_pair: Array

    def interpolated(self, shares: Shares, lower: Doubles) -> Doubles:
        own = shares.own.take(self.pairs, mode="clip") * self.is_pair
        result: Doubles = own + shares.left[self.contexts] * lower[self.rows]
        return result


class Events(NamedTuple):
    """Where each event of the training text falls at one depth."""

    contexts: Array
    pairs: Array


@dataclass(frozen=True, eq=False)
class ContextTree:
    size: int  # more than any value or outcome
    depths: Sequence[Depth]

    @classmethod
    def grown(cls, columns: Sequence[Ints], outcomes: Ints, size: int) -> tuple[Self, list[Events]]:
        depths: list[Depth] = []
        events: list[Events] = []
        within = np.zeros(len(outcomes), np.int32)
        for column in columns:
            contexts, within = _numbered(node_keys(within, column, size))
            pairs, places = _numbered(node_keys(within, outcomes, size))
            if depths:
                shorter = np.empty(len(pairs), np.int32)
                shorter[places] = events[-1].pairs
                depths[-1] = depths[-1]._replace(novel=np.bincount(shorter))
            counts = np.bincount(places)
            depths.append(Depth(contexts, pairs, counts, counts))
            events.append(Events(within, places))
        return cls(size, depths), events

    def shares(self, depth: Depth, counts: Array) -> Shares:
        owners = depth.pairs // self.size
        taken, totals = discounts_of(counts).take(counts, mode="clip"), np.bincount(owners, counts)
        return Shares((counts - taken) / totals[owners], np.bincount(owners, taken) / totals)

    @cached_property
    def smoothed(self) -> list[Shares]:
        return [self.shares(depth, depth.novel) for depth in self.depths]

    def walk(self, columns: Sequence[Ints], outcomes: Ints) -> Iterator[Found]:
        rows, contexts = np.arange(len(outcomes)), np.zeros(len(outcomes), np.int64)
        for depth, column in zip(self.depths, columns, strict=True):
            contexts, known = find_keys(depth.contexts, contexts * self.size + column[rows])
            rows, contexts = rows[known], contexts[known]
            pairs = find_keys(depth.pairs, contexts * self.size + outcomes[rows])
            yield Found(rows, contexts, *pairs)

    def state(self) -> State:
        return {
            "depths": [
                {
                    "contexts": key_steps(depth.contexts),
                    "pairs": key_steps(depth.pairs),
                    "counts": narrowed(depth.counts - 1),
                    "novel": narrowed(depth.novel - 1),
                }
                for depth in self.depths
            ]
        }

    @classmethod
    def from_state(cls, state: State, size: int, length: int) -> Self:
        if not 0 < len(state["depths"]) == length <= 2 * MAX_ORDER:
            raise ValueError("a tree has the wrong depth")
        depths = []
        for stored in state["depths"]:
            contexts, pairs = stored_keys(stored["contexts"]), stored_keys(stored["pairs"])
            owners = pairs // size
            if owners[-1] != len(contexts) - 1 or np.diff(owners, prepend=-1).max() > 1:
                raise ValueError("the contexts do not fit their counts")
            counts, novel = (
                stored_indices(stored[name], 2**31 - 1, len(pairs)) + 1
                for name in ("counts", "novel")
            )
            depths.append(Depth(contexts, pairs, counts, novel))
        return cls(size, depths)


def key_steps(keys: Array) -> Array:
    """Sorted keys in a form that deflates well."""
    return narrowed(np.diff(keys, prepend=-1) - 1)


def stored_keys(steps: object) -> Array:
    keys: Array = np.cumsum(stored_indices(steps, 2**62, None) + 1) - 1
    if keys.min(initial=0) < 0:
        raise ValueError("a key is out of range")
    return keys


def _numbered(keys: Array) -> tuple[Array, Ints]:
    distinct, numbers = np.unique(keys, return_inverse=True)
    return distinct, numbers.astype(np.int32)
