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
    0.381, 0.114, 0.132, -0.109, -0.079,  # the word
    0.025, -0.004, -0.026, -0.066, -0.0,  # the one before
    -0.033, 0.017, -0.105, -0.044, 0.101,  # the one after
    0.311, 0.751, 0.164, -0.09, -0.761, 0.972,  # the word again
    0.418, -0.134, 0.366,  # the piece, and the bias
])
UNKNOWN = np.array([
    -0.139, 0.008, 0.082, 0.288, 1.139,  # the word
    0.047, -0.139, -0.19, 0.161, -0.017,  # the one before
    -0.047, -0.039, -0.035, 0.028, -0.038,  # the one after
    1.527, -1.443, -0.103, -0.032, 0.043, -0.992,  # the word again
    0.295, 0.277, -2.616,  # the piece, and the bias
])
# fmt: on


def word_clues(lattice: Lattice, links: Ints, free: FreePhones) -> Doubles:
    """A row for each of a path's links that have words."""
    if not len(links):
        return np.zeros((0, len(RIGHT)))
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


def confidences(clues: Doubles, excesses: Doubles) -> Doubles:
    """A small vocabulary leaves a wrong word without rivals, so the phone loop has a veto."""
    right = _probability(clues, RIGHT)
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
