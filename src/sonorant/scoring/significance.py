"""Whether two recognisers' errors on the same utterances differ by more than chance."""

from collections.abc import Sequence

import numpy as np

_DRAWS = 20_000


def paired_p_value(errors: Sequence[int], others: Sequence[int]) -> float:
    """Two-sided, by swapping each utterance's two error counts at random (Noreen 1989)."""
    differences = np.subtract(errors, others)
    sizes, counts = np.unique(np.abs(differences[differences != 0]), return_counts=True)
    kept = np.random.default_rng(0).binomial(counts, 0.5, (_DRAWS, len(counts)))
    as_far = np.abs((2 * kept - counts) @ sizes) >= abs(differences.sum())
    return float((1 + as_far.sum()) / (1 + _DRAWS))


def holm(p_values: Sequence[float]) -> list[float]:
    """Adjusted for the number of comparisons that were made (Holm 1979)."""
    order, adjusted = np.argsort(p_values), np.empty(len(p_values))
    scaled = np.take(p_values, order) * np.arange(len(order), 0, -1)
    adjusted[order] = np.maximum.accumulate(scaled).clip(max=1)
    return [float(p) for p in adjusted]
