from itertools import product

import numpy as np
import pytest

from sonorant.search.best_states import best_states


@pytest.mark.parametrize("seed", range(5))
def test_best_states_agrees_with_brute_force(seed):
    random = np.random.default_rng(seed)
    scores, transitions = random.normal(size=(6, 3)), random.normal(size=(3, 3))
    transitions[0, 2] = -np.inf

    def worth(path):
        return scores[range(6), path].sum() + transitions[path[:-1], path[1:]].sum()

    assert tuple(best_states(scores, transitions)) == max(product(range(3), repeat=6), key=worth)
