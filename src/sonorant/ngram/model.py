"""A back-off n-gram model, held as a trie in flat arrays."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from sonorant.jit import kernel
from sonorant.ngram.packing import byte_planes, from_byte_planes
from sonorant.ngram.walk import ABSENT, score_sentences
from sonorant.search.backoff import BackoffAutomaton
from sonorant.search.sorted_runs import first_from
from sonorant.types import Array, Doubles, Floats, Ints, State

UNKNOWN, BEGIN, END = "<unk>", "<s>", "</s>"
NEVER = -99 * float(np.log(10))  # the weight that ARPA files give to what cannot occur
MAX_ORDER = 32
_LARGEST_WEIGHT = 1000.0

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

    def __str__(self) -> str:
        sizes = (level.stop - level.start for level in self.levels())
        return ", ".join(f"{size:,} {n}-grams" for n, size in enumerate(sizes, 1))

    def levels(self) -> Iterator[slice]:
        """The nodes of each order, from unigrams up."""
        start = 1
        for _ in range(self.order):
            end = int(np.searchsorted(self.parents, np.int32(start)))
            yield slice(start, end)
            start = end

    @cached_property
    def labels(self) -> dict[str, int]:
        """Each word's place in the vocabulary."""
        return {word: label for label, word in enumerate(self.vocabulary)}

    def log_probabilities(self, sentences: Sequence[Sequence[str]]) -> list[Doubles]:
        """Each word's, then the sentence end's. Unknown words count as <unk>."""
        unknown = self.labels.get(UNKNOWN, ABSENT)
        return score_sentences(self._automaton, sentences, self.labels, unknown=unknown, restart=0)

    def follow(self, histories: Array, words: Array) -> tuple[Doubles, Ints]:
        """Each word's weight after its history's node, and the longest n-gram that was found.

        A word that is not in the vocabulary gets minus infinity and the empty history.
        """
        weights, nodes = np.empty(len(words)), np.empty(len(words), np.int32)
        trie = self._first_children, self.words, self.weights, self.backoffs, self.suffixes
        _follow(*trie, histories.astype(np.int32), words.astype(np.int32), weights, nodes)
        return weights, nodes

    def compile(self) -> BackoffAutomaton:
        """Labels index the vocabulary. <s> becomes the start state and </s> the final weights."""
        return self._automaton

    @cached_property
    def _automaton(self) -> BackoffAutomaton:
        begin, end = (self.labels.get(word, ABSENT) for word in (BEGIN, END))
        levels, suffixes = list(self.levels()), self.suffixes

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

    @cached_property
    def suffixes(self) -> Ints:
        """For each node, the longest proper suffix of its n-gram that is a node too."""
        suffixes = np.zeros(len(self.words), np.int32)
        trie = self._first_children, self.words, self.weights, self.backoffs, suffixes
        for level in list(self.levels())[1:]:
            unused = np.empty(level.stop - level.start)
            histories = suffixes[self.parents[level]]
            _follow(*trie, histories, self.words[level], unused, suffixes[level])
        return suffixes

    @cached_property
    def _first_children(self) -> Ints:
        firsts = np.ones(len(self.parents) + 1, np.int32)
        firsts[1:] += np.bincount(self.parents[1:], minlength=len(self.parents)).cumsum()
        return firsts

    def state(self, *, exact: bool = False) -> State:
        """A form that deflates well. Unless `exact`, each probability is rounded by up to 3%.

        A word is stored as its distance from the one before it among its siblings, which is small
        if the commonest words come first in the vocabulary.
        """
        is_sibling = self.parents[1:] == self.parents[:-1]
        return {
            "vocabulary": self.vocabulary,
            "order": self.order,
            "children": byte_planes(np.diff(self._first_children)),
            "gaps": byte_planes(self.words[1:] - is_sibling * (self.words[:-1] + 1)),
            "weights": self.weights if exact else byte_planes(_rounded(self.weights)),
            "backoffs": self.backoffs if exact else byte_planes(_rounded(self.backoffs)),
        }

    @classmethod
    def from_state(cls, state: State) -> Self:
        vocabulary, order = list(state["vocabulary"]), int(state["order"])
        children, words = from_byte_planes(state["children"]), from_byte_planes(state["gaps"])
        weights, backoffs = _logarithms(state["weights"]), _logarithms(state["backoffs"])
        size = len(children)
        if not (
            0 < order <= MAX_ORDER
            and size == len(words) + 1 == len(weights) == len(backoffs) == children.sum() + 1
            and children.min() >= 0
            and 0 < len(vocabulary) == children[0]
            and set(map(type, vocabulary)) == {str}
        ):
            raise ValueError("the n-gram arrays do not fit together")
        sums = np.append(0, np.cumsum(words + np.int64(1)))
        words = sums[1:] - 1 - np.repeat(sums[children.cumsum() - children], children)
        if not 0 <= words.min() <= words.max() < len(vocabulary):
            raise ValueError("an n-gram's word is not in the vocabulary")
        root = np.full(1, -1, np.int32)
        model = cls(
            vocabulary,
            order,
            np.concatenate([root, np.repeat(np.arange(size, dtype=np.int32), children)]),
            np.concatenate([root, words.astype(np.int32)]),
            weights,
            backoffs,
        )
        ascending = (model.words[1:] > model.words[:-1]) | (model.parents[1:] > model.parents[:-1])
        if not ascending.all() or list(model.levels())[-1].stop != size:
            raise ValueError("the n-grams do not form a sorted trie")
        return model


@kernel
def _follow(
    first_children: Ints,
    words: Ints,
    weights: Floats,
    backoffs: Floats,
    suffixes: Ints,
    histories: Ints,
    wanted: Ints,
    found_weights: Doubles,
    found_nodes: Ints,
) -> None:
    for i in range(len(wanted)):
        history, word, weight, node = histories[i], wanted[i], 0.0, 0
        while history and not node:
            end = first_children[history + 1]
            child = first_from(words, first_children[history], end, word)
            if child < end and words[child] == word:
                node = child
            else:
                weight += backoffs[history]
                history = suffixes[history]
        if not node and word >= 0:
            node = 1 + word
        found_weights[i], found_nodes[i] = weight + weights[node] if node else -np.inf, node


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


def _logarithms(stored: object) -> Floats:
    if isinstance(stored, np.ndarray) and stored.ndim == 1 and stored.dtype == np.float32:
        if not (stored < _LARGEST_WEIGHT).all():
            raise ValueError("a weight is not a logarithm")
        return stored
    return np.divide(from_byte_planes(stored), -_STEPS_PER_NAT, dtype=np.float32)


def _rounded(weights: Floats) -> Array:
    steps: Array = np.rint(np.maximum(weights, NEVER) * -_STEPS_PER_NAT).astype(np.int16)
    return steps
