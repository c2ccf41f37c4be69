import numpy as np
import pytest

from sonorant.dsp.end_points import end_points, muted_frames


def background(count):
    energies = np.random.default_rng(0).gamma(8, 1 / 8, (count, 20)).astype(np.float32)
    energies[:, 0] *= 1e4  # hum
    return energies


def test_a_word_holds_its_weak_fricative_and_its_closure_but_no_click():
    energies = background(300)
    energies[100:110, 15:] *= 30
    energies[110:130] *= 1e3
    energies[140:160] *= 1e3
    energies[250:252] *= 1e3
    spans, noise = end_points(energies, 0.01)
    assert spans.tolist() == [[pytest.approx(100, abs=1), pytest.approx(160, abs=1)]]
    assert noise[1:] == pytest.approx(1, abs=0.2)


def test_digital_silence_does_not_turn_the_background_into_a_word():
    energies = background(200)
    energies[:50] = 1e-12
    energies[100:130] *= 1e3
    muted = muted_frames(np.sqrt(energies.sum(axis=1)).repeat(80), 200)
    spans, noise = end_points(energies, 0.01, muted)
    assert spans.tolist() == [[pytest.approx(100, abs=1), pytest.approx(130, abs=1)]]
    assert noise[1:] == pytest.approx(1, abs=0.2)


def test_a_steady_sound_between_digital_silences_is_kept():
    energies = np.pad(background(50), ((30, 30), (0, 0)), constant_values=1e-12)
    assert end_points(energies, 0.01, energies[:, 0] < 1).spans.tolist() == [[29, 81]]


def test_steady_noise_holds_no_word():
    assert not len(end_points(background(300), 0.01).spans)


def test_a_word_that_fills_its_recording_is_kept_whole():
    energies = background(25) * np.geomspace(1e3, 1, 25, dtype=np.float32)[:, None]
    spans, noise = end_points(energies, 0.01)
    assert spans.tolist() == [[0, 25]] and not noise.any()
