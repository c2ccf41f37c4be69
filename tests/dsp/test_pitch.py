import numpy as np
import pytest

from sonorant.dsp.harmonics import separate_harmonics
from sonorant.dsp.pitch import track_pitch


def buzz(hertz, rate, *, lowest=1):
    phase = 2 * np.pi * np.cumsum(hertz) / rate
    return sum(np.sin(n * phase) / n for n in range(lowest, 9)).astype(np.float32)


@pytest.mark.parametrize("rate", [8000, 16000, 44100])
@pytest.mark.parametrize("lowest", [1, 3])
def test_a_glide_is_followed_even_without_its_fundamental(rate, lowest):
    hertz = np.geomspace(75, 380, 2 * rate)
    noise = np.random.default_rng(0).normal(0, 0.03, len(hertz)).astype(np.float32)
    found = track_pitch(buzz(hertz, rate, lowest=lowest) + noise, rate).hertz
    truth = hertz[rate // 200 :: rate // 100]
    assert np.abs(found / truth - 1)[4:-4].max() < 0.015


def test_noise_and_silence_are_unvoiced():
    noise = np.random.default_rng(0).normal(0, 0.5, 8000).astype(np.float32)
    pitch = track_pitch(np.r_[noise, buzz(np.full(8000, 120), 16000), 0 * noise], 16000)
    assert not pitch.hertz[:46].any() and not pitch.hertz[104:].any()
    assert pitch.hertz[54:96] == pytest.approx(120, abs=0.3)
    assert pitch.periodicity[:46].max() < 0.4 < 0.9 < pitch.periodicity[54:96].min()


@pytest.mark.parametrize("length", [0, 1, 159, 160, 161, 1000])
def test_any_length_has_a_frame_for_each_step_begun(length):
    assert track_pitch(np.zeros(length, np.float32), 16000).hertz.tolist() == [0] * -(
        -length // 160
    )


@pytest.mark.parametrize("order", [1, -1])
def test_harmonics_go_to_the_voice_of_their_pitch(order):
    strong, weak = buzz(np.full(16000, 210), 16000), 0.4 * buzz(np.full(16000, 125), 16000)
    first, second = separate_harmonics(strong + weak, 16000, (200, 120)[::order])[::order]
    assert np.std(first - strong) < 0.7 * np.std(weak)
    assert np.std(second - weak) < 0.3 * np.std(strong)


def test_a_ringing_harmonic_far_above_one_voice_is_not_its_pitch():
    samples = buzz(np.full(16000, 110), 16000)
    samples[6000:9000] += 12 * np.sin(2 * np.pi * 440 * np.arange(3000) / 16000)
    assert track_pitch(samples, 16000).hertz.max() > 400
    found = track_pitch(samples, 16000, one_voice=True).hertz
    assert found.max() < 280 and found[42:52].all()


def test_silence_can_be_judged_by_the_greatest_sample():
    samples = 0.005 * buzz(np.full(48000, 120), 16000)
    samples[0] = 1
    assert track_pitch(samples, 16000).hertz[10:-10].all()
    assert not track_pitch(samples, 16000, by_peaks=True).hertz.any()
