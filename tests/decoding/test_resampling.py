import gc

import av
import numpy as np
import pytest

from sonorant.decoding.resampling import resample

RATES = [(48000, 16000), (44100, 16000), (8000, 16000), (16000, 44100), (44101, 16000)]


def joined(blocks, rate, new_rate):
    return np.concatenate([np.zeros(0, np.float32), *resample(blocks, rate, new_rate)])


@pytest.mark.parametrize(("rate", "new_rate"), RATES)
def test_samples_are_those_of_ffmpeg(rate, new_rate):
    samples = np.random.default_rng(0).standard_normal(rate // 2, np.float32)
    frame = av.AudioFrame.from_ndarray(np.pad(samples, (0, 500))[None], "flt", "mono")
    frame.sample_rate = rate
    (theirs,) = av.AudioResampler("flt", "mono", new_rate).resample(frame)
    ours = joined([samples], rate, new_rate)
    assert ours == pytest.approx(theirs.to_ndarray()[0, : len(ours)], abs=1e-4)


@pytest.mark.parametrize(("rate", "new_rate"), [*RATES, (768_000, 1000), (1000, 48000)])
def test_the_sizes_of_the_blocks_change_nothing(rate, new_rate):
    rng = np.random.default_rng(1)
    for count in 0, 1, 7, 333, 30_000:
        samples = rng.standard_normal(count, np.float32)
        whole = joined([samples], rate, new_rate)
        assert len(whole) == round(count * new_rate / rate)
        blocks = np.split(samples, np.sort(rng.integers(0, count + 1, 30)))
        assert np.array_equal(joined(blocks, rate, new_rate), whole)


def test_nothing_is_left_for_the_garbage_collector():
    blocks = [np.ones(1000, np.float32)]
    joined(blocks, 48000, 16000)
    gc.collect()
    joined(blocks, 48000, 16000)
    assert gc.collect() == 0
