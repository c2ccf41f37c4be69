import numpy as np
import pytest
from scipy import ndimage

from sonorant.dsp.smoothing import around, averaged, moving_mean, peaks_nearby


@pytest.mark.parametrize("count", [1, 4, 50])
def test_windows_agree_with_scipy(count):
    values = np.random.default_rng(count).random(count)
    means = ndimage.uniform_filter1d(values, 7, mode="nearest")
    for ours in around(values, 3, 3).mean(axis=1), moving_mean(values, 7), averaged(values, 3):
        assert ours == pytest.approx(means)
    assert np.array_equal(peaks_nearby(values, 3), ndimage.maximum_filter1d(values, 7))
