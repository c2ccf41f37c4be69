import numpy as np
import pytest
from scipy import signal

from sonorant.dsp.beamforming import delay_and_sum, mvdr
from sonorant.dsp.decorrelation import decorrelate
from sonorant.dsp.dereverberation import dereverberate
from sonorant.dsp.spatial import fit_sources, source_shares
from sonorant.dsp.stft import istft, stft


@pytest.fixture
def random():
    return np.random.default_rng(0)


def gaussian(random, *shape):
    return (random.normal(size=shape) + 1j * random.normal(size=shape)).astype(np.complex64)


def decibels(wanted, found):
    return 20 * np.log10(np.linalg.norm(wanted) / np.linalg.norm(found - wanted))


@pytest.mark.parametrize("length", [1, 63, 64, 65, 1000])
def test_the_transform_inverts(random, length):
    samples = random.normal(size=(2, length)).astype(np.float32)
    assert istft(stft(samples, 256, 64), 64, length) == pytest.approx(samples, abs=1e-5)


def test_frames_are_centred_on_their_hops():
    click = np.zeros(1000, np.float32)
    click[5 * 64 + 32] = 1
    assert np.abs(stft(click, 256, 64))[:, 0].argmax() == 5


def test_delay_and_sum_follows_a_change_of_speaker(random):
    speech = random.normal(size=64000).astype(np.float32)
    heard = [
        np.r_[np.roll(speech, before)[:32000], np.roll(speech, after)[32000:]]
        for before, after in [(0, 0), (3, -8), (-40, 11), (7, 90)]
    ]
    noisy = (heard + random.normal(0, 0.5, (4, 64000))).astype(np.float32)
    gain = decibels(speech, delay_and_sum(noisy)) - decibels(speech, noisy[0])
    assert gain == pytest.approx(10 * np.log10(4), abs=0.7)


def test_dereverberation_undoes_a_known_echo(random):
    dry = gaussian(random, 5, 2, 2000) * random.lognormal(0, 1, (5, 1, 2000)).astype(np.float32)
    wet = signal.lfilter([1], [1, 0, 0, -0.5j], dry).astype(np.complex64)
    assert decibels(dry, dereverberate(wet, taps=3)) > decibels(dry, wet) + 12
    assert np.array_equal(dereverberate(wet[..., :10], taps=3), wet[..., :10])


def test_two_sources_are_found_and_beamformed_apart(random):
    active = np.array([np.arange(600) < 400, np.arange(600) >= 200, np.ones(600)], np.float32)
    voices = gaussian(random, 2, 20, 1, 600) * random.lognormal(0, 1.5, (2, 20, 1, 600))
    images = gaussian(random, 2, 20, 4, 1) * voices * active[:2, None, None]
    spectra = (images.sum(axis=0) + 0.03 * gaussian(random, 20, 4, 600)).astype(np.complex64)
    sources = fit_sources(spectra, active, rounds=5)
    assert sources.masks.sum(axis=1) == pytest.approx(1, abs=1e-4)
    total = spectra @ spectra.conj().mT
    assert decibels(total, sources.covariances.sum(axis=1)) > 60

    shares = source_shares(spectra, sources.shapes)
    assert shares[0, :200].mean() > 0.8 and shares[0, 400:].mean() < 0.02
    own = sources.covariances[:, 0]
    beam = mvdr(spectra, own, total - own)
    assert max(decibels(images[0, :, channel], beam) for channel in range(4)) > 12


def test_decorrelation_cancels_crosstalk(random):
    voices = signal.lfilter([1], [1, -0.8], random.normal(size=(2, 32000))).astype(np.float32)
    mixed = voices + 0.6 * np.array([np.roll(voices[1], 5), np.roll(voices[0], 9)])
    wanted = voices - 0.36 * np.roll(voices, 14, axis=1)  # each voice alone, but coloured
    wanted *= (mixed.std(axis=1) / wanted.std(axis=1))[:, None]
    assert decibels(wanted, decorrelate(mixed, taps=32)) > 18
