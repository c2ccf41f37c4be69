"""Weighted counting: a large text counts as far as its style is that of a small one."""

import logging
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np

from sonorant.choices import check_exists
from sonorant.lm.material import DEFAULT_ORDER, Material
from sonorant.lm.text import BEGIN_ID, Text
from sonorant.lm.training import train_ngram
from sonorant.ngram.expected import WeightedCounts
from sonorant.ngram.model import NgramModel
from sonorant.ngram.pruning import without_unknown
from sonorant.types import Array, Doubles

logger = logging.getLogger(__name__)

Point = tuple[float, ...]

# The log-odds that a token counts: a constant, then the weight of each clue to its style.
_START: Point = (-2.0, 1.0, 0.5)
_STEPS = (1.0, 0.5, 0.5)
_MOST_TRIALS = 20
_LEAST_WEIGHT = 1e-6


@dataclass(frozen=True)
class Weighted:
    like: Path | None = None  # the text whose style is wanted; by default the one of fewest words

    def __post_init__(self) -> None:
        if self.like is not None:
            check_exists(self.like)

    def train(self, material: Material) -> NgramModel:
        order = material.order or DEFAULT_ORDER
        paths = [
            p for p in material.paths if not (self.like and p.resolve() == self.like.resolve())
        ]
        texts = [material.only(path).read() for path in [*paths, *filter(None, [self.like])]]
        if self.like is None:
            texts.sort(key=lambda text: -len(text.tokens))
        whole = material.limited(Text.joined(texts))
        if len(texts) == 1:
            logger.warning("One text has no style to be weighted by. Give a small spoken one too.")
            return train_ngram(whole, order=order, closed=material.closed)
        cut = len(whole.tokens) - len(texts[-1].tokens)
        large, small = (Text(part, whole.vocabulary) for part in np.split(whole.tokens, [cut]))
        model = _weighted(large, small, order)
        return without_unknown(model, closed=True) if material.closed else model


def _weighted(large: Text, small: Text, order: int) -> NgramModel:
    rest, held_out = small.split()
    best = _Weighting(large, rest, order).best_for(held_out) if len(held_out.tokens) else _START
    logger.debug("Log-odds of counting: %s", best)
    return _Weighting(large, small, order).model(best)


class _Weighting:
    def __init__(self, large: Text, small: Text, order: int) -> None:
        self._clues, self._small_size = _style(large, small), len(small.tokens)
        self._counts = WeightedCounts(
            np.append(large.tokens, small.tokens), large.vocabulary, order
        )

    def best_for(self, held_out: Text) -> Point:
        sentences = list(held_out.sentences())
        return _descend(lambda p: -np.concatenate(self.model(p).log_probabilities(sentences)).sum())

    def model(self, point: Point) -> NgramModel:
        odds = point[0] + np.array(point[1:]) @ self._clues
        weights = np.maximum(1 / (1 + np.exp(-odds.clip(-30))), _LEAST_WEIGHT)
        return self._counts.estimate(np.append(weights, np.ones(self._small_size)))


def _style(large: Text, small: Text) -> Doubles:
    """For each token of the large text, by how much its sentence and its word are likelier in the
    small one, in nats a word."""
    background = (large.counts() + 0.5) / (len(large.tokens) + 0.5 * len(large.vocabulary))
    prior = np.count_nonzero(small.counts())  # Witten-Bell
    own = (small.counts() + prior * background) / (len(small.tokens) + prior)
    words: Array = np.log(own / background)[large.tokens]
    numbers = np.cumsum(large.tokens == BEGIN_ID) - 1
    sentences = np.bincount(numbers, words) / np.bincount(numbers)
    return np.stack([sentences[numbers], words])


def _descend(loss: Callable[[Point], float]) -> Point:
    """Step along each axis while that helps, until nothing does."""
    tried, best, before = cache(loss), _START, None
    while best != before:
        before = best
        for axis, size in enumerate(_STEPS):
            for step in (size, -size):
                while tried.cache_info().currsize < _MOST_TRIALS:
                    moved = (*best[:axis], best[axis] + step, *best[axis + 1 :])
                    if tried(moved) >= tried(best):
                        break
                    best = moved
    return best
