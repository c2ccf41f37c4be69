import numpy as np
import pytest
import toy
from scipy import linalg, signal

from sonorant.audio import Audio
from sonorant.dsp import enhancement, subspace
from sonorant.dsp.enhancement import EnhancedAudio, enhanced, enhanced_blocks, weighting_named
from sonorant.dsp.noise_tracking import track_noise
from sonorant.dsp.noises import Noise
from sonorant.dsp.smoothing import smoothed
from sonorant.dsp.stft import power, stft
from sonorant.dsp.subspace import ORDER, SingularSpectrum

RATE = toy.RATE
SPEECH = toy.say(toy.random_words(8, 0)).samples
NOISY = Noise.synthetic(2, RATE).added(SPEECH, 5, 0)
NAMES = "learned", "least-squares", "minimum-variance", "time-domain"


def snr(clean, found):
    return 10 * np.log10(np.sum(clean**2) / np.sum((found - clean) ** 2))


def test_it_is_the_weighted_svd_of_a_hankel_matrix(monkeypatch):
    """One band's spectrum stands for a periodic signal, whose matrix is built here in full."""
    monkeypatch.setattr(subspace, "track_noise", np.ones_like)
    powers = np.random.default_rng(0).exponential(3, (1, 257)).astype(np.float32)
    spectrum = SingularSpectrum(powers, RATE)
    band = spectrum.bands[4]
    width = band.stop - band.start
    angles, count = (np.arange(width) + 0.5) * np.pi / width, 4 * width
    waves = np.cos(np.outer(np.arange(-ORDER, count + ORDER), angles) + np.arange(width) ** 2)
    amplitudes = np.sqrt(2 * powers[0, band] / width / count)
    samples = waves @ amplitudes
    hankel = linalg.hankel(samples[:count], samples[count - 1 : count + ORDER - 1])
    left, values, right = np.linalg.svd(hankel, full_matrices=False)
    np.testing.assert_allclose(np.sort(spectrum.values[0, 4])[::-1], values**2, rtol=1e-4)

    kept = np.fliplr(left * (values * np.maximum(1 - 1 / values**2, 0.07)) @ right)
    averaged = [kept.diagonal(ORDER - 1 - n).mean() for n in range(ORDER, count)]
    gains = spectrum.gains(subspace.minimum_variance(spectrum))[0, band]
    np.testing.assert_allclose(averaged, (waves @ (gains * amplitudes))[ORDER:count], atol=1e-5)


def test_smoothing_against_brute_force():
    values = np.random.default_rng(0).random((9, 3), np.float32)
    weights = 0.7 ** np.abs(np.subtract.outer(range(9), range(9)))
    expected = weights @ values / weights.sum(axis=1, keepdims=True)
    np.testing.assert_allclose(smoothed(values, 0.7), expected, rtol=1e-5)


def test_changing_coloured_noise_is_followed_under_speech():
    speech = toy.say(toy.random_words(25, 1)).samples
    noise = signal.lfilter([1], [1, -0.9], np.random.default_rng(0).normal(size=len(speech)))
    noise = (noise * np.geomspace(0.0005, 0.004, len(speech))).astype(np.float32)
    found = track_noise(power(stft(speech + noise, 512, 256)))
    errors = 10 * np.log10(found / smoothed(power(stft(noise, 512, 256)), 0.95))
    assert np.median(np.abs(errors)) < 1.5


@pytest.mark.parametrize("name", NAMES)
def test_noise_is_removed_at_any_gain(name):
    found = enhanced(NOISY, RATE, weighting_named(name))
    assert snr(SPEECH, found) > snr(SPEECH, NOISY) + 3
    assert snr(found, 1e6 * enhanced(NOISY / 1e6, RATE, weighting_named(name))) > 40


def test_clean_speech_is_left_nearly_alone_even_without_a_pause():
    assert snr(SPEECH, enhanced(SPEECH, RATE)) > 20
    word = toy.say(["sumash"], margin=0).samples
    assert snr(word, enhanced(word, RATE)) > 12


def test_digital_silence_does_not_hide_the_noise():
    found = enhanced(np.pad(NOISY, RATE), RATE)
    assert not found[: RATE - 512].any()
    assert snr(SPEECH, found[RATE:-RATE]) > snr(SPEECH, enhanced(NOISY, RATE)) - 0.5


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("rate", [1000, 8000, 11025, 44100, 192_000])
def test_awkward_sound_stays_finite_and_no_louder(rate):
    click = np.eye(1, 5000, 2000, np.float32)[0]
    clipped, tone = np.clip(50 * NOISY[:9000], -1, 1), np.sin(np.arange(9000, dtype=np.float32))
    for samples in (
        NOISY[:0],
        NOISY[:1],
        NOISY[:300],
        0 * click,
        0 * click + 1,
        click,
        clipped,
        tone,
    ):
        found = enhanced(samples, rate)
        assert found.shape == samples.shape and found.dtype == np.float32
        assert np.sum(found**2) <= 1.01 * np.sum(samples**2)


def test_a_stream_gives_what_the_whole_does(monkeypatch):
    monkeypatch.setattr(enhancement, "_CHUNK", 210)
    sound = np.stack([np.tile(NOISY, 4), np.tile(SPEECH, 4)])
    blocks = np.split(sound, [0, 10, 70_000, 70_001], axis=1)
    found = np.concatenate(list(enhanced_blocks(blocks, RATE, jobs=2)), axis=1)
    for channel, own in zip(sound, found, strict=True):
        assert snr(enhanced(channel, RATE), own) > 35


def test_enhanced_audio_keeps_its_clock():
    clean, noisy = Audio(SPEECH[::2], 8000), Audio(NOISY[::2], 8000)
    assert EnhancedAudio(noisy).duration() == noisy.duration()
    assert snr(clean.read(), EnhancedAudio(noisy).read()) > snr(clean.read(), noisy.read()) + 3


def test_readers_of_every_channel_get_enhanced_audio_too():
    blocks = list(EnhancedAudio(Audio(np.stack([NOISY, -NOISY], axis=1), RATE)).stored_blocks())
    left, right = np.hstack([block.samples for block in blocks])
    assert {block.rate for block in blocks} == {RATE}
    assert min(snr(SPEECH, left), snr(SPEECH, -right)) > snr(SPEECH, NOISY) + 3
