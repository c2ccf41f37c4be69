"""Context-tree weighting over words (Willems, Shtarkov and Tjalkens 1995).

The prediction is the average over every way to prune the tree of histories, each weighted by how
well it would have compressed the training text. The usual add-half estimate is hopeless for so many
symbols, so a node discounts its counts and backs off as Kneser-Ney does.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

import numpy as np

from sonorant.jit import kernel
from sonorant.lm.context_tree import ContextTree, Events, Shares
from sonorant.lm.guided import Guided, guide_for, refuse_closed, stored_guide
from sonorant.lm.material import Material
from sonorant.lm.stored_values import stored_numbers
from sonorant.lm.text import BEGIN_ID, earlier
from sonorant.ngram.kneser_ney import discounts_of
from sonorant.types import Array, Doubles, Ints, State

_ORDER = 4


@dataclass(frozen=True, eq=False)
class WeightedTree(Guided):
    kind: ClassVar[str] = "ctw"
    tree: ContextTree
    stops: Sequence[Array]  # for each context but the longest, the posterior that it is a leaf

    def __str__(self) -> str:
        count = sum(len(depth.contexts) for depth in self.tree.depths)
        return f"{count:,} contexts of up to {len(self.stops)} words"

    def weights(self, tokens: Ints) -> Doubles:
        words, columns = tokens[tokens != BEGIN_ID], _histories(tokens, len(self.tree.depths))
        lower = np.full(len(words), 1 / (self.tree.size - 1))
        total, unspent = np.zeros(len(words)), np.ones(len(words))
        for length, found in enumerate(self.tree.walk(columns, words)):
            if length < len(self.stops):
                spent = unspent[found.rows] * self.stops[length][found.contexts]
                total[found.rows] += spent * found.interpolated(self._leaves[length], lower)
                unspent[found.rows] -= spent
            lower[found.rows] = found.interpolated(self.tree.smoothed[length], lower)
        weights: Doubles = np.log(total + unspent * lower)
        return weights

    @cached_property
    def _leaves(self) -> list[Shares]:
        return [self.tree.shares(depth, depth.counts) for depth in self.tree.depths[:-1]]

    def state(self) -> State:
        return {"guide": self.guide.state(), "tree": self.tree.state(), "stops": list(self.stops)}


@dataclass(frozen=True)
class TreeWeighting:
    def train(self, material: Material) -> WeightedTree:
        refuse_closed(material)
        text = material.text()
        columns = _histories(text.tokens, material.order or _ORDER)
        words = text.tokens[text.tokens != BEGIN_ID]
        tree, events = ContextTree.grown(columns, words, len(text.vocabulary))
        return WeightedTree(guide_for(text), tree, _stops(tree, list(_code_lengths(tree, events))))

    def restore(self, state: State) -> WeightedTree:
        guide = stored_guide(state)
        tree = ContextTree.from_state(state["tree"], len(guide.vocabulary), len(state["stops"]) + 1)
        stops = [
            stored_numbers(stored, len(depth.contexts), most=1)
            for stored, depth in zip(state["stops"], tree.depths, strict=False)
        ]
        return WeightedTree(guide, tree, stops)


def _histories(tokens: Ints, order: int) -> list[Ints]:
    """The first column, the same for all, is the empty history."""
    columns = [earlier(tokens, distance) for distance in range(1, order)]
    return [np.zeros(np.count_nonzero(tokens != BEGIN_ID), np.int32), *columns]


def _code_lengths(tree: ContextTree, events: list[Events]) -> Iterator[Array]:
    """For each context, the nats that its words cost when each is predicted from those before."""
    lower = np.full(len(events[0].pairs), 1 / (tree.size - 1))
    always = np.ones(len(lower), np.bool_)
    for length, (depth, own) in enumerate(zip(tree.depths, events, strict=True)):
        as_leaf = _predict(*own, always, discounts_of(depth.counts), lower)
        yield np.bincount(own.contexts, -np.log(as_leaf))
        if length + 1 < len(events):
            longer = events[length + 1].pairs
            firsts = np.full(longer.max() + 1, len(longer))
            np.minimum.at(firsts, longer, np.arange(len(longer)))
            is_novel = np.bincount(firsts, minlength=len(longer)) > 0
            lower = _predict(*own, is_novel, discounts_of(depth.novel), lower)


def _stops(tree: ContextTree, lengths: list[Doubles]) -> list[Array]:
    """From the leaves up: a node's probability is half its own and half its children's."""
    stops, weighted = [], -lengths[-1]
    for below, own in zip(tree.depths[:0:-1], lengths[-2::-1], strict=True):
        both = np.logaddexp(-own, np.bincount(below.contexts // tree.size, weighted))
        stops.append(np.exp(-own - both).astype(np.float32))
        weighted = both - np.log(2)
    return stops[::-1]


@kernel
def _predict(
    contexts: Ints, pairs: Ints, counted: Array, discounts: Doubles, lower: Doubles
) -> Doubles:
    """Each event's probability, given the `counted` events before it."""
    counts, totals = np.zeros(pairs.max() + 1, np.int32), np.zeros(contexts.max() + 1, np.int32)
    left, predicted = np.zeros(len(totals)), lower.copy()
    for i in range(len(pairs)):
        context, count = contexts[i], counts[pairs[i]]
        taken = discounts[min(count, 3)]
        if totals[context]:
            predicted[i] = (count - taken + left[context] * lower[i]) / totals[context]
        if counted[i]:
            counts[pairs[i]] += 1
            totals[context] += 1
            left[context] += discounts[min(count + 1, 3)] - taken
    return predicted
