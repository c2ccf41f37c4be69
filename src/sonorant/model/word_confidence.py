"""How likely a recognised word is right, and how likely it stands for a word outside the lexicon.

Both are logistic regressions on the same clues. benchmarks/recognition.py fits their weights.
"""

import numpy as np

from sonorant.model.phone_loop import MOST_EXCESS, FreePhones
from sonorant.search.lattice import Lattice
from sonorant.types import Array, Bools, Doubles, Ints

_SURE = 1e-3  # posteriors are kept this far from 0 and 1
_VETOED = 0.4  # the share of such words that are right, in read English
_UNKNOWN_ABOVE = 0.2

# fmt: off
RIGHT = np.array([
    0.536, 0.726, -0.088, -0.103, -0.106,  # the word
    -0.043, 0.072, 0.001, -0.001, 0.016,  # the one before
    0.029, 0.048, 0.025, -0.028, -0.057,  # the one after
    -0.824, 0.072, 0.15, -0.089, -0.554, 0.717,  # the word again
    0.558, -0.084, 1.154,  # the piece, and the bias
    -0.121, 0.016, 0.017, -0.012, -0.261, -0.001, -0.042, -0.074, -0.02, -0.027,  # their products
    -0.002, -0.003, -0.053, 0.0, -0.032, -0.115, 0.265,
    0.012, -0.034, 0.108, 0.175, -0.151, -0.053,
])
UNKNOWN = np.array([
    -0.186, 0.07, 0.143, 0.321, 1.345,  # the word
    0.051, -0.083, -0.082, 0.105, 0.0,  # the one before
    -0.064, -0.154, -0.278, 0.049, 0.133,  # the one after
    0.755, -0.947, -0.024, 0.007, -0.228, -0.91,  # the word again
    0.409, -0.115, -1.854,  # the piece, and the bias
])
# fmt: on


def word_clues(lattice: Lattice, links: Ints, free: FreePhones) -> Doubles:
    """A row for each of a path's links that have words."""
    if not len(links):
        return np.zeros((0, len(UNKNOWN)))
    starts, ends = lattice.starts[links], lattice.ends[links]
    lengths = np.maximum(ends - starts, 1)
    rows, others, shared = _overlaps(lattice, starts, ends)
    same = lattice.words[others] == lattice.words[links[rows]]

    def posterior(acoustic_scale: float, language_scale: float) -> Doubles:
        """The word's posterior at each of its frames, on average (Wessel and others 2001)."""
        acoustic = acoustic_scale * lattice.acoustic / lattice.language_weight
        shares = lattice.posteriors(1.0, acoustic + language_scale * lattice.language)
        totals = np.bincount(rows, shares[others] * shared * same, len(links))
        means: Doubles = np.clip(totals / lengths, _SURE, 1 - _SURE)
        return means

    sharp, flat, worded = posterior(1.0, 1.0), posterior(0.4, 0.4), posterior(0.5, 1.0)
    rivals = np.log1p(np.bincount(rows, shared * ~same, len(links)) / lengths)
    lead = np.clip(free.leads(lattice)[links] / lengths, -3, 6)
    surprise = np.minimum(-lattice.language[links], 15) / 5
    misfit = (lattice.ceiling[ends] - lattice.ceiling[starts] - lattice.acoustic[links]) / lengths
    middles = [(phone.start + phone.end) / 2 for phone in free.phones]
    phones = np.searchsorted(middles, ends) - np.searchsorted(middles, starts)

    local = np.column_stack([_odds(sharp), _odds(flat), rivals, lead, surprise])
    around = np.pad(local, ((1, 1), (0, 0)), mode="edge")
    own = sharp, flat, _odds(worded), np.minimum(misfit, 15), np.log(lengths), np.log1p(phones)
    overall = np.tile([flat.mean(), lead.mean(), 1.0], (len(links), 1))
    return np.column_stack([local, around[:-2], around[2:], *own, overall])


def with_products(clues: Doubles) -> Doubles:
    """The other clues count differently for a word that the lattice is sure of."""
    return np.hstack([clues, clues[:, :-1] * clues[:, 1:2]])


def confidences(clues: Doubles, excesses: Doubles) -> Doubles:
    """A small vocabulary leaves a wrong word without rivals, so the phone loop has a veto."""
    right = _probability(with_products(clues), RIGHT)
    return np.where(excesses > MOST_EXCESS, np.minimum(right, _VETOED), right)


def likely_unknown(clues: Doubles, excesses: Doubles) -> Bools:
    return (_probability(clues, UNKNOWN) > _UNKNOWN_ABOVE) | (excesses > MOST_EXCESS)


def _probability(clues: Doubles, weights: Doubles) -> Doubles:
    result: Doubles = 1 / (1 + np.exp(-clues @ weights))
    return result


def _odds(probabilities: Doubles) -> Doubles:
    return np.log(probabilities / (1 - probabilities))


def _overlaps(lattice: Lattice, starts: Ints, ends: Ints) -> tuple[Array, Array, Array]:
    """Each pair of one of these spans and a link that shares frames with it, and how many."""
    firsts = np.searchsorted(ends, lattice.starts, side="right")
    counts = np.maximum(np.searchsorted(starts, lattice.ends) - firsts, 0)
    links = np.repeat(np.arange(len(counts)), counts)
    rows = np.arange(len(links)) - np.repeat(counts.cumsum() - counts - firsts, counts)
    last = np.minimum(lattice.ends[links], ends[rows])
    return rows, links, last - np.maximum(lattice.starts[links], starts[rows])
