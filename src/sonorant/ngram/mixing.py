"""One back-off model that is the weighted sum of several."""

from collections.abc import Sequence
from itertools import chain

import numpy as np

from sonorant.ngram.model import NEVER, UNKNOWN, NgramModel, node_keys
from sonorant.ngram.pruning import set_backoffs
from sonorant.types import Array, Doubles


def mix(models: Sequence[NgramModel], shares: Sequence[float]) -> NgramModel:
    """Every n-gram of any model gets exactly the weighted sum; the others come by backing off.

    The vocabulary is the union. A model adds nothing for a word that it lacks.
    """
    vocabulary = list(dict.fromkeys(chain.from_iterable(model.vocabulary for model in models)))
    size, parts = len(vocabulary), [_Part(model, vocabulary) for model in models]
    parents, words = [np.full(1, -1, np.int32)], [np.full(1, -1, np.int32)]
    weights, start = [np.zeros(1, np.float32)], 1
    for _ in range(max(model.order for model in models)):
        own_keys = [part.next_keys() for part in parts]
        keys = np.sort(np.concatenate(own_keys), kind="stable")
        keys = keys[np.diff(keys, prepend=-1) > 0]
        parents.append((keys // size).astype(np.int32))
        words.append((keys % size).astype(np.int32))
        total = np.full(len(keys), np.exp(NEVER))
        for part, own, share in zip(parts, own_keys, shares, strict=True):
            part.places = np.append(part.places, start + np.searchsorted(keys, own))
            total += share * part.extend(parents[-1], words[-1])
        weights.append(np.log(total).astype(np.float32))
        start += len(keys)
    backoffs = list(map(np.zeros_like, weights))
    mixed = NgramModel.from_levels(vocabulary, parents, words, weights, backoffs)
    set_backoffs(mixed)
    return mixed


class _Part:
    """How one model's nodes and the mixture's correspond, as the mixture grows an order a time."""

    def __init__(self, model: NgramModel, vocabulary: list[str]) -> None:
        self._model, self._levels = model, model.levels()
        self._own_words = np.array([model.labels.get(word, -1) for word in vocabulary], np.int32)
        self._mixed_words = np.argsort(self._own_words)[-len(model.vocabulary) :]
        self._histories = np.zeros(1, np.int32)  # for each node of the mixture, the model's
        self.places: Array = np.zeros(1, np.int64)  # for each node of the model, the mixture's

    def next_keys(self) -> Array:
        level, model = next(self._levels, slice(0)), self._model
        parents, words = self.places[model.parents[level]], self._mixed_words[model.words[level]]
        return node_keys(parents, words, len(self._own_words))

    def extend(self, parents: Array, words: Array) -> Doubles:
        """The model's probabilities for the mixture's next order."""
        own = self._own_words[words]
        asked = np.where(own < 0, self._model.labels.get(UNKNOWN, -1), own)
        weights, nodes = self._model.follow(self._histories[parents], asked)
        self._histories = np.append(self._histories, nodes)
        return np.where(own < 0, 0, np.exp(weights))
