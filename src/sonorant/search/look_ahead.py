"""What a language model will say of the best word below a node of a prefix tree.

Pronunciations are numbered in the tree's order, so those below a node are a range. With each
state's arcs sorted by that number, the look-ahead of any order is a minimum over a slice.
"""

from typing import NamedTuple

import numpy as np

from sonorant.search.backoff import BackoffAutomaton
from sonorant.types import Array, Floats, Ints

STEPS_PER_NAT = 8  # costs are small integers, whose minimum vectorises


class LookAhead(NamedTuple):
    offsets: Ints  # the entries of state s are offsets[s]:offsets[s + 1], sorted by label
    labels: Ints
    costs: Array


def look_ahead(model: BackoffAutomaton, scale: float, words: Ints, weights: Floats) -> LookAhead:
    """Label i spells the model's token `words[i]`, and adds `weights[i]` to its scaled weight."""
    size = 1 + max(model.labels.max(initial=0), words.max())
    words = np.where(words < 0, size, words)  # a sentence break is on no arc
    counts = np.bincount(words, minlength=size).astype(np.int32)
    repeats = counts[model.labels]
    ends = np.concatenate([np.zeros(1, np.int32), repeats.cumsum(dtype=np.int32)])
    firsts = (counts.cumsum(dtype=np.int32) - counts)[model.labels]
    places = np.repeat(firsts - ends[:-1], repeats) + np.arange(ends[-1], dtype=np.int32)
    labels, offsets = np.argsort(words).astype(np.int32)[places], ends[model.offsets]
    costs = np.repeat(model.weights * np.float32(scale), repeats) + weights[labels]
    limits = np.iinfo(np.int16)
    costs = np.floor(-STEPS_PER_NAT * costs).clip(limits.min, limits.max - 1).astype(np.int16)
    keys = np.repeat(np.arange(len(offsets) - 1) * len(words), np.diff(offsets))
    keys += labels
    order = np.argsort(keys, kind="stable")
    return LookAhead(offsets, labels[order], costs[order])
