import numpy as np
import pytest

from sonorant.dsp.runs import bridged, covered, runs, widened


def flags_of(text):
    return np.array([mark == "#" for mark in text], bool)


@pytest.mark.parametrize("share", [0, 0.5, 1])
def test_covering_undoes_runs(share):
    flags = np.random.default_rng(0).random(200) < share
    assert np.array_equal(covered(np.array(runs(flags)), len(flags)), flags)


def test_runs_are_widened_and_only_inner_gaps_are_bridged():
    flags = flags_of(".#..#...##.")
    assert runs(flags) == [(1, 2), (4, 5), (8, 10)]
    assert np.array_equal(widened(flags, 1), flags_of("######.####"))
    assert np.array_equal(bridged(flags, 3), flags_of(".####...##."))
