"""Making n-gram models smaller, by relative entropy (Stolcke 1998)."""

import numpy as np

from sonorant.errors import UsageError
from sonorant.ngram.model import BEGIN, END, NEVER, UNKNOWN, NgramModel
from sonorant.types import Array, Bools, Doubles

_LEAST_MASS = 1e-7  # what is left for backing off is no more exact than this


def prune(
    model: NgramModel, *, threshold: float | None = None, most_ngrams: int | None = None
) -> NgramModel:
    """Drop each n-gram whose loss raises perplexity by a smaller share than `threshold`, and
    the least useful others until `most_ngrams` are left. Single words always stay.
    """
    size = len(model.vocabulary)
    if most_ngrams is not None and most_ngrams < size:
        raise UsageError(
            f"{most_ngrams} n-grams are fewer than the model's {size} words",
            "Allow more, or train with a smaller vocabulary.",
        )
    too_large = most_ngrams is not None and most_ngrams < len(model.words) - 1
    if threshold is None and not too_large:
        return model
    costs = _costs(model)
    costs[: 1 + size] = np.inf
    # An n-gram keeps its prefix and its suffix, which other tools' readers expect to find.
    for level in reversed(list(model.levels())[1:]):
        for shorter in (model.parents, model.suffixes):
            np.maximum.at(costs, shorter[level], costs[level].copy())
    keep = costs >= (-np.inf if threshold is None else np.log1p(threshold))
    if most_ngrams is not None and too_large:
        keep &= costs > np.partition(costs, -most_ngrams - 2)[-most_ngrams - 2]
    return _only(model, keep)


def without_unknown(model: NgramModel, *, closed: bool) -> NgramModel:
    """Drop the longer n-grams that hold <unk>. In a closed model, <unk> cannot occur at all."""
    keep = model.words != model.labels[UNKNOWN]
    for level in model.levels():
        keep[level] &= keep[model.parents[level]]
    unknown = 1 + model.labels[UNKNOWN]
    keep[unknown] = True
    return _only(model, keep, impossible=unknown if closed else None)


def set_backoffs(model: NgramModel) -> None:
    """Give a model under construction the back-off weights with which it sums to one."""
    model.backoffs[:] = 0
    for level in list(model.levels())[1:]:
        parents = model.parents[level]
        lower = np.exp(model.follow(model.suffixes[parents], model.words[level])[0])
        own = np.exp(model.weights[level], dtype=np.float64)
        left, lower_left = (_left_over(np.bincount(parents, mass)) for mass in (own, lower))
        model.backoffs[: len(left)] += np.log(left / lower_left)


def _left_over(mass: Array) -> Array:
    left: Array = np.maximum(1 - mass, _LEAST_MASS)
    return left


def _only(model: NgramModel, keep: Bools, impossible: int | None = None) -> NgramModel:
    parents = (np.cumsum(keep, dtype=np.int32) - np.int32(1))[model.parents[keep]]
    parents[0] = -1
    weights = model.weights[keep]
    if impossible is not None:
        unigrams = weights[1 : 1 + len(model.vocabulary)]
        weights[impossible] = NEVER
        unigrams -= np.log(np.exp(unigrams, dtype=np.float64).sum())
    order = sum(bool(keep[level].any()) for level in model.levels())
    smaller = NgramModel(
        model.vocabulary, order, parents, model.words[keep], weights, np.zeros_like(weights)
    )
    set_backoffs(smaller)
    return smaller


def _costs(model: NgramModel) -> Doubles:
    """For each node, the relative entropy between the model with it and without it."""
    parents = np.maximum(model.parents, 0)
    own_weights = model.weights.astype(np.float64)
    lower_weights = model.follow(model.suffixes[parents], model.words)[0]
    own, lower = np.exp(own_weights), np.exp(lower_weights)
    own[0] = lower[: 1 + len(model.vocabulary)] = lower_weights[0] = 0
    left, lower_left = (_left_over(np.bincount(parents, mass))[parents] for mass in (own, lower))
    new_backoffs = np.log((left + own) / (lower_left + lower))
    change = own * (lower_weights + new_backoffs - own_weights)
    change += left * (new_backoffs - np.log(left / lower_left))
    costs: Doubles = -_visits(model, own, lower)[parents] * change
    return costs


def _visits(model: NgramModel, own: Doubles, lower: Doubles) -> Doubles:
    """How often each history is asked for a word, in text that the model itself would produce.

    Multiplying the lower orders, as Stolcke does, goes wrong with Kneser-Ney, whose lower orders
    are not frequencies.
    """
    size, parents, suffixes = len(own), np.maximum(model.parents, 0), model.suffixes
    backoffs = np.exp(model.backoffs, dtype=np.float64)
    shadowed = backoffs[parents] * lower  # what backing off would give, were the n-gram not there
    endings = np.flatnonzero(model.words == model.labels.get(END, -2))
    visits = np.zeros(size)
    visits[0] = 1
    for step in range(model.order + 3):
        if step:
            asked = visits[parents]
            visits = np.maximum(asked * own - np.bincount(suffixes, asked * shadowed, size), 0)
            ended, visits[endings] = visits[endings].sum(), 0
            visits[1 + model.labels.get(BEGIN, -1)] += ended
        for level in reversed(list(model.levels())):
            passed = visits[level] * backoffs[level]
            visits[: level.start] += np.bincount(suffixes[level], passed, level.start)
    return visits
