"""A back-off n-gram model, held as a trie in flat arrays."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np

from sonorant.search.backoff import BackoffAutomaton
from sonorant.types import Array, Floats, Ints, State

UNKNOWN, BEGIN, END = "<unk>", "<s>", "</s>"
NEVER = -99 * float(np.log(10))  # the weight that ARPA files give to what cannot occur
MAX_ORDER = 32

_STEPS_PER_NAT = 16  # stored weights are rounded to this grid, which deflates to under a byte each


@dataclass(frozen=True, eq=False)
class NgramModel:
    """Node 0 is the empty history, node 1 + w the word w, and each later node a longer n-gram.

    Nodes are sorted by parent, then word, so each order is a contiguous run. Weights are natural
    logarithms.
    """

    vocabulary: list[str]
    order: int
    parents: Ints  # the n-gram without its last word
    words: Ints  # its last word
    weights: Floats
    backoffs: Floats

    @classmethod
    def from_levels(cls, vocabulary: list[str], *columns: list[Array]) -> Self:
        """Join the parents, words, weights and back-offs of the root and of each order."""
        return cls(vocabulary, len(columns[0]) - 1, *(np.concatenate(part) for part in columns))

    def levels(self) -> Iterator[slice]:
        """The nodes of each order, from unigrams up."""
        start = 1
        for _ in range(self.order):
            end = int(np.searchsorted(self.parents, np.int32(start)))
            yield slice(start, end)
            start = end

    def compile(self) -> BackoffAutomaton:
        """Labels index the vocabulary. <s> becomes the start state and </s> the final weights."""
        begin, end = (
            self.vocabulary.index(word) if word in self.vocabulary else -2 for word in (BEGIN, END)
        )
        levels = list(self.levels())
        suffixes = self.suffixes()

        # A history needs a state only if it predicts differently from its suffix.
        is_state = self.backoffs != 0
        is_state[levels[-1]] = False
        is_state[self.parents[1:]] = True
        is_state[0] = True
        states = np.flatnonzero(is_state)
        state_of = np.cumsum(is_state, dtype=np.int32) - np.int32(1)

        finals = np.full(len(is_state), np.nan, np.float32)
        finals[0] = 0
        endings = np.flatnonzero(self.words == end)
        finals[self.parents[endings]] = self.weights[endings]
        for level in levels:
            shorter = suffixes[level]
            state_of[level] = np.where(is_state[level], state_of[level], state_of[shorter])
            backed_off = self.backoffs[level] + finals[shorter]
            finals[level] = np.where(np.isnan(finals[level]), backed_off, finals[level])

        is_arc = (self.words != begin) & (self.words != end)
        is_arc[0] = False
        offsets = np.zeros(len(states) + 1, np.int32)
        offsets[1:] = np.bincount(state_of[self.parents[is_arc]], minlength=len(states)).cumsum()
        backoff_states = state_of[suffixes[states]]
        backoff_states[0] = -1
        return BackoffAutomaton(
            offsets,
            self.words[is_arc],
            self.weights[is_arc],
            state_of[is_arc],
            backoff_states,
            self.backoffs[states],
            finals[states],
            int(state_of[1 + begin]) if begin >= 0 else 0,
        )

    def suffixes(self) -> Ints:
        """For each node, the longest proper suffix of its n-gram that is a node too."""
        size = len(self.vocabulary)
        keys = node_keys(self.parents, self.words, size)
        suffixes = np.zeros(len(keys), np.int32)
        for level in list(self.levels())[1:]:
            nodes = np.arange(level.start, level.stop)
            histories = suffixes[self.parents[level]]
            while len(nodes):  # ends at the empty history, which every word follows
                wanted = node_keys(histories, self.words[nodes], size)
                suffixes[nodes], found = find_keys(keys[: level.start], wanted)
                nodes, histories = nodes[~found], suffixes[histories[~found]]
        return suffixes

    def state(self) -> State:
        """A compact form, in which each probability is rounded by up to 3%."""
        children = np.bincount(self.parents[1:], minlength=len(self.parents))
        return {
            "vocabulary": self.vocabulary,
            "order": self.order,
            "children": narrowed(children),
            "words": narrowed(self.words[1:]),
            "weights": _rounded(self.weights),
            "backoffs": _rounded(self.backoffs),
        }

    @classmethod
    def from_state(cls, state: State) -> Self:
        vocabulary, order = list(state["vocabulary"]), int(state["order"])
        children, words, weights, backoffs = (
            integers(state[name]) for name in ("children", "words", "weights", "backoffs")
        )
        size = len(children)
        if not (
            0 < order <= MAX_ORDER
            and size == len(words) + 1 == len(weights) == len(backoffs) == children.sum() + 1
            and children.min() >= 0
            and 0 < len(vocabulary) == children[0]
            and 0 <= words.min() <= words.max() < len(vocabulary)
        ):
            raise ValueError("the n-gram arrays do not fit together")
        root = np.full(1, -1, np.int32)
        model = cls(
            vocabulary,
            order,
            np.concatenate([root, np.repeat(np.arange(size, dtype=np.int32), children)]),
            np.concatenate([root, words.astype(np.int32)]),
            np.divide(weights, -_STEPS_PER_NAT, dtype=np.float32),
            np.divide(backoffs, -_STEPS_PER_NAT, dtype=np.float32),
        )
        ascending = (model.words[1:] > model.words[:-1]) | (model.parents[1:] > model.parents[:-1])
        if not ascending.all() or list(model.levels())[-1].stop != size:
            raise ValueError("the n-grams do not form a sorted trie")
        return model


def node_keys(parents: Array, words: Array, size: int) -> Array:
    """Numbers that sort as nodes do, for a vocabulary of `size` words."""
    keys: Array = parents.astype(np.int64) * size + words
    return keys


def find_keys(keys: Array, wanted: Array) -> tuple[Array, Array]:
    """Where each wanted key is among the sorted `keys`, and whether it is there at all."""
    places = np.searchsorted(keys, wanted)
    if not len(keys):
        return places, np.zeros(len(wanted), bool)
    return places, keys.take(places, mode="clip") == wanted


def narrowed(values: Array) -> Array:
    """Non-negative integers in the smallest type that holds them."""
    return values.astype(np.min_scalar_type(int(values.max(initial=0))))


def integers(stored: object) -> Array:
    """A stored value that must be a row of integers."""
    if not (isinstance(stored, np.ndarray) and stored.ndim == 1 and stored.dtype.kind in "iu"):
        raise ValueError("expected a row of integers")
    return stored


def _rounded(weights: Floats) -> Array:
    steps: Array = np.rint(np.maximum(weights, NEVER) * -_STEPS_PER_NAT).astype(np.int16)
    return steps
