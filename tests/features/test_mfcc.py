import kaldi_native_fbank as knf
import numpy as np
import pytest

from sonorant.features.context import derivatives, project
from sonorant.features.mfcc import Mfcc
from sonorant.features.normalise import normalise


def sound(count, seed=0):
    rng = np.random.default_rng(seed)
    swell = 1.1 + np.sin(np.arange(count) / 700)
    return (swell * np.convolve(rng.normal(0, 0.1, count), [1, 0.8, 0.3])[:count]).astype("f4")


@pytest.mark.parametrize("rate", [8000, 16000])
@pytest.mark.parametrize("count", [479, 480, 559, 560, 561, 50_000])
def test_agrees_with_kaldi(rate, count):
    options = knf.MfccOptions()
    options.frame_opts.samp_freq, options.frame_opts.window_type = rate, "hamming"
    options.frame_opts.dither, options.frame_opts.snip_edges = 0, False
    options.raw_energy, options.cepstral_lifter, options.mel_opts.num_bins = False, 0, 23
    peer = knf.OnlineMfcc(options)
    peer.accept_waveform(rate, sound(count))
    peer.input_finished()
    expected = [peer.get_frame(t) for t in range(peer.num_frames_ready)]
    np.testing.assert_allclose(Mfcc(rate, dither=0)(sound(count)), expected, atol=2e-3)


@pytest.mark.parametrize("count", [0, 1, 79, 1600])
def test_short_or_silent_audio_gives_finite_frames(count):
    (frames,) = normalise([Mfcc()(np.zeros(count, "f4"))])
    assert len(frames) == max(1, count // 160)
    assert np.isfinite(frames).all()


def test_normalised_frames_ignore_gain_and_surrounding_silence():
    speech = sound(32_000)
    (plain,) = normalise([Mfcc()(speech)])
    (padded,) = normalise([Mfcc()(np.pad(0.01 * speech, (0, 320_000)))])
    assert np.abs(padded[:195] - plain[:195]).mean() < 0.1


def test_derivatives_of_a_parabola():
    time = np.arange(20, dtype="f4")
    features = project(np.stack([time**2, 3 * time], axis=1), derivatives(2))
    np.testing.assert_allclose(features[10], [100, 30, 20, 3, 2, 0], atol=1e-4)
    assert project(Mfcc()(sound(1600)), derivatives(13)).shape == (10, 39)
