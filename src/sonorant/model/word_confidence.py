"""How likely a recognised word is right, and how likely it stands for a word outside the lexicon.

Both are logistic regressions on the same clues. benchmarks/recognition.py fits their weights.
"""

import numpy as np

from sonorant.model.phone_loop import FreePhones
from sonorant.search.lattice import Lattice
from sonorant.types import Array, Doubles, Ints

_SURE = 1e-3  # posteriors are kept this far from 0 and 1
_FLATTENING = 0.4  # of the second posterior, which sees further down the lattice

RIGHT = np.zeros(22)
UNKNOWN = np.zeros(22)


def word_clues(lattice: Lattice, links: Ints, free: FreePhones) -> Doubles:
    """A row for each of a path's links that have words."""
    if not len(links):
        return np.zeros((0, len(RIGHT)))
    starts, ends = lattice.starts, lattice.ends
    lengths = np.maximum(ends - starts, 1)[links]
    overlaps = _overlaps(starts, ends, links)
    rows, others, shared = overlaps
    same = np.maximum(lattice.words[others], -1) == lattice.words[links[rows]]

    def agreement(scale: float) -> Doubles:
        """The word's posterior at each of its frames, on average (Wessel and others 2001)."""
        shares = lattice.posteriors(scale / lattice.language_weight)[others] * shared * same
        return np.clip(np.bincount(rows, shares, len(links)) / lengths, _SURE, 1 - _SURE)

    sharp, flat = agreement(1.0), agreement(_FLATTENING)
    rivals = np.log1p(np.bincount(rows, shared * ~same, len(links)) / lengths)
    lead = np.clip(free.leads(lattice)[links] / lengths, -3, 6)
    misfit = ((lattice.ceiling[ends] - lattice.ceiling[starts] - lattice.acoustic)[links] / lengths)
    surprise = np.minimum(-lattice.language[links], 15) / 5
    own = np.column_stack([np.log(sharp / (1 - sharp)), np.log(flat / (1 - flat)), rivals, lead, surprise])
    padded = np.pad(own, ((1, 1), (0, 0)), mode="edge")
    whole = [np.full(len(links), values.mean()) for values in (flat, lead)]
    return np.column_stack(
        [own, padded[:-2], padded[2:], sharp, flat, np.minimum(misfit, 15), np.log(lengths), *whole, np.ones(len(links))]
    )


def probability(clues: Doubles, weights: Doubles) -> Doubles:
    result: Doubles = 1 / (1 + np.exp(-clues @ weights))
    return result


def _overlaps(starts: Ints, ends: Ints, links: Ints) -> tuple[Array, Array, Array]:
    """Each pair of a place in `links` and any link that shares frames with it, and how many."""
    firsts = np.searchsorted(ends[links], starts, side="right")
    counts = np.maximum(np.searchsorted(starts[links], ends) - firsts, 0)
    others = np.repeat(np.arange(len(starts)), counts)
    rows = np.arange(len(others)) - np.repeat(counts.cumsum() - counts - firsts, counts)
    shared = np.minimum(ends[others], ends[links[rows]])
    return rows, others, shared - np.maximum(starts[others], starts[links[rows]])
