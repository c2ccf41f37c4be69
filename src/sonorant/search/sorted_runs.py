"""Binary search within a kernel."""

import numpy as np

from sonorant.jit import inlined
from sonorant.types import Ints


@inlined
def first_from(labels: Ints, start: int, end: int, label: int) -> int:
    """Where `label` is, or would be, among the distinct and sorted labels[start:end]."""
    low, high = np.int64(start), np.int64(end)
    if low < high and labels[high - 1] - labels[low] == high - 1 - low:  # none is missing
        return int(min(max(low + label - labels[low], low), high))
    while low < high:
        middle = (low + high) >> 1
        if labels[np.uint64(middle)] < label:
            low = middle + 1
        else:
            high = middle
    return int(low)
