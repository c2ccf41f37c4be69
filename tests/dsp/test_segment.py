import numpy as np
import pytest

from sonorant.dsp.segment import SPEECH, cut_at_pauses
from sonorant.transcript import Mark

RATE = 8000


def talk(rng, seconds):
    """Noise bursts for words, with stop closures inside them, and where the words are."""
    parts, spoken = [], []
    while sum(map(len, parts)) < seconds * RATE:
        word = rng.normal(0, rng.uniform(0.01, 0.3), int(rng.uniform(1, 3) * RATE))
        word[RATE // 2 : RATE // 2 + 400] = 0
        pause = rng.normal(0, 1e-4, int(rng.uniform(0.25, 0.6) * RATE))
        parts += word, pause
        spoken += np.ones(len(word), bool), np.zeros(len(pause), bool)
    return np.concatenate(parts).astype(np.float32), np.concatenate(spoken)


@pytest.mark.parametrize("seed", range(30))
def test_pieces_hold_every_sample_once_whatever_the_blocks(seed):
    rng = np.random.default_rng(seed)
    samples = rng.normal(size=rng.choice([1, 79, 8000, 8001, 10667, 60000])).astype(np.float32)
    blocks = np.split(samples, np.sort(rng.integers(0, len(samples) + 1, rng.integers(40))))
    pieces = list(cut_at_pauses(blocks, RATE, longest=1))
    lengths = [len(piece) for _, piece in pieces]
    assert np.array_equal(np.concatenate([piece for _, piece in pieces]), samples)
    assert [round(start * RATE) for start, _ in pieces] == [0, *np.cumsum(lengths)[:-1]]
    assert min(RATE // 3, len(samples)) <= min(lengths) <= max(lengths) <= RATE
    assert lengths == [len(piece) for _, piece in cut_at_pauses([samples], RATE, longest=1)]


def test_no_samples_give_no_pieces():
    assert list(cut_at_pauses([np.zeros(0, np.float32)], RATE, longest=5)) == []


@pytest.mark.parametrize("hum", [0, 0.2])
def test_cuts_fall_in_pauses(hum):
    samples, spoken = talk(np.random.default_rng(0), 200)
    samples += hum * np.sin(2 * np.pi * 50 * np.arange(len(samples)) / RATE)
    cuts = [round(start * RATE) for start, _ in cut_at_pauses([samples], RATE, longest=12)][1:]
    assert len(cuts) > 16
    assert not spoken[cuts].any()


def test_a_segmenter_finds_the_pauses_that_noise_hides():
    class Knowing:
        def segment(self, samples, rate):
            return [Mark(SPEECH, 0, 6.0), Mark(SPEECH, 6.4, 20)]

    noise = np.random.default_rng(0).normal(size=14 * RATE).astype(np.float32)
    _, (cut, _) = cut_at_pauses([noise], RATE, longest=10, segmenter=Knowing())
    assert 6.0 < cut < 6.4


def test_blocks_are_drawn_only_as_needed():
    blocks = iter([np.zeros(RATE, np.float32)] * 100)
    next(cut_at_pauses(blocks, RATE, longest=9))
    assert len(list(blocks)) > 85
