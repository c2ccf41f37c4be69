import numpy as np
import pytest

from sonorant.dsp.correlation import at_lags, peak, phase_transform


def cross_spectrum(first, second):
    return np.fft.rfft(first, 256) * np.fft.rfft(second, 256).conj()


def test_correlation_is_the_sum_of_products():
    a, b = np.random.default_rng(0).normal(size=(2, 100))
    expected = np.correlate(a, b, "full")[69:130]
    assert at_lags(cross_spectrum(a, b), 30) == pytest.approx(expected, abs=1e-4)


def test_a_later_signal_has_a_positive_lag():
    a = np.random.default_rng(0).normal(size=100)
    lag, _ = peak(at_lags(phase_transform(cross_spectrum(np.roll(a, 7), a)), 30))
    assert lag == pytest.approx(7, abs=0.2)
