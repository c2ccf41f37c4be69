import numba
import numpy as np
import pytest

from sonorant.search.sorted_runs import first_from


@numba.njit
def places(labels, start, end, most):
    return [first_from(labels, start, end, label) for label in range(-1, most)]


@pytest.mark.parametrize("share", [0.3, 1])  # with no label missing, it need not search
def test_it_agrees_with_numpy(share):
    labels = np.flatnonzero(np.random.default_rng(0).random(40) < share).astype(np.int32)
    for start, end in (0, len(labels)), (3, 8), (4, 5), (4, 4):
        expected = start + np.searchsorted(labels[start:end], range(-1, 42))
        assert places(labels, start, end, 42) == expected.tolist()
