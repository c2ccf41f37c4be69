"""Give a lattice's links the weights of another language model."""

from collections.abc import Callable, Sequence
from functools import cache
from itertools import islice

import numpy as np

from sonorant.search.backoff import SENTENCE_BREAK, BackoffAutomaton, step
from sonorant.search.lattice import NO_WORD, Lattice
from sonorant.types import Array, Doubles, Ints

_LEAST = -30.0  # log-probability of what the new model rules out: some path must be left
_MOST_STATES = 40  # histories that go on from one node


def expanded(lattice: Lattice, model: BackoffAutomaton, tokens: Ints, share: float) -> Lattice:
    """Split each node by the model's state. `tokens` has the model's token for each word.

    The new weights count for `share`, and the old ones for the rest.
    """

    @cache
    def move(state: int, word: int) -> tuple[float, int]:
        if word == NO_WORD:
            return 0.0, state
        weight, then = step(model, state, int(tokens[word]) if word >= 0 else word)
        return max(weight, _LEAST), then if then >= 0 else model.start

    last, scale = len(lattice.frames) - 1, share * lattice.language_weight
    offsets = np.searchsorted(lattice.sources, np.arange(last + 1)).tolist()
    targets, words = lattice.targets.tolist(), lattice.words.tolist()
    kept_weights = (lattice.weights - scale * lattice.language).tolist()
    scores: list[dict[int, float]] = [{model.start: 0.0}, *({} for _ in range(last))]
    numbers: dict[tuple[int, int], int] = {}
    made = []
    for node in range(last):
        for state in sorted(scores[node], key=scores[node].__getitem__)[-_MOST_STATES:]:
            source = numbers[node, state] = len(numbers)
            for link in range(offsets[node], offsets[node + 1]):
                target, (weight, then) = targets[link], move(state, words[link])
                if target == last:
                    weight, then = weight + move(then, SENTENCE_BREAK)[0], 0
                offer = scores[node][state] + kept_weights[link] + scale * weight
                scores[target][then] = max(offer, scores[target].get(then, offer))
                made.append((link, source, (target, then), weight))
    numbers[last, 0] = len(numbers)
    rows = [(link, source, numbers[key], w) for link, source, key, w in made if key in numbers]
    links, sources, ends, weights = map(np.array, zip(*rows, strict=True))
    nodes = np.array([node for node, _ in numbers])
    return _mixed(lattice.rewired(nodes, links, sources, ends), weights, share)


def from_best_paths(
    lattice: Lattice,
    score: Callable[[list[list[int]]], Sequence[Doubles]],
    share: float,
    count: int,
) -> Lattice:
    """The `count` best paths side by side. `score` gives the log-probabilities of each of several
    sentences' words, and of its end."""
    paths = [path for _, path in islice(lattice.paths(), count)]
    links, ends = np.concatenate(paths), np.cumsum([len(path) for path in paths])
    sentences: list[list[int]] = [[]]
    owners, lasts = [], set((ends - 1).tolist())
    for place, word in enumerate(lattice.words[links].tolist()):
        if word >= 0:
            sentences[-1].append(word)
            owners.append(place)
        for _ in range((word == SENTENCE_BREAK) + (place in lasts)):
            sentences.append([])
            owners.append(place)
    weights = np.maximum(np.concatenate(score(sentences[:-1])), _LEAST)

    sources = np.arange(len(links))  # a node before each link, but all paths share the first
    sources[ends[:-1]] = 0
    targets = np.arange(1, len(links) + 1)
    targets[ends - 1] = len(links)
    nodes, order = np.append(lattice.sources[links], -1), np.argsort(sources, kind="stable")
    sums: Array = np.bincount(owners, weights, len(links))
    side_by_side = lattice.rewired(nodes, links[order], sources[order], targets[order])
    return _mixed(side_by_side, sums[order], share)


def _mixed(lattice: Lattice, weights: Doubles, share: float) -> Lattice:
    return lattice._replace(language=share * weights + (1 - share) * lattice.language)
