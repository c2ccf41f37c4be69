import kaldi_native_fbank as knf
import numpy as np
import pytest
from scipy.signal import ShortTimeFFT, lfilter

from sonorant.pretrained.log_mel import log_mel


@pytest.mark.parametrize("length", [3199, 3200, 3201, 16000])
def test_features_match_scipy_with_librosa_style_filters(length):
    samples = np.random.default_rng(0).normal(0, 0.1, length).astype(np.float32)
    transform = ShortTimeFFT(np.hanning(400), 160, 16000, mfft=512)
    power = transform.spectrogram(lfilter([1, -0.97], 1, samples), p0=0, p1=length // 160)
    framing, bands = knf.FrameExtractionOptions(), knf.MelBanksOptions()
    bands.num_bins, bands.low_freq, bands.is_librosa = 128, 0, True
    logs = np.log(knf.MelBanks(bands, framing).get_matrix() @ power + 2.0**-24).T
    expected = (logs - logs.mean(0)) / (logs.std(0, ddof=1) + 1e-5)
    np.testing.assert_allclose(log_mel(samples, 128), expected, atol=2e-3)
