import av
import numpy as np
import pytest
from htk_files import waveform

from sonorant.audio import Audio
from sonorant.corpus.audio_range import AudioRange
from sonorant.decoding import ffmpeg, htk, wav
from sonorant.decoding.source import full_scale
from sonorant.errors import SonorantError

RATE = 16000
SAMPLES = np.random.default_rng(0).normal(0, 3000, 30 * RATE).astype("i2")
CODECS = {"wav": "pcm_s16le", "flac": "flac", "mp3": "libmp3lame", "aiff": "pcm_s16be"}


@pytest.fixture(scope="module", params=[*CODECS, "htk"])
def path(request, tmp_path_factory):
    path = tmp_path_factory.mktemp("long") / f"a.{request.param}"
    if request.param not in CODECS:
        path.write_bytes(waveform(SAMPLES))
        return path
    frame = av.AudioFrame.from_ndarray(SAMPLES[None], format="s16", layout="mono")
    frame.sample_rate = RATE
    with av.open(path, "w") as file:
        stream = file.add_stream(CODECS[request.param], rate=RATE, layout="mono")
        file.mux([*stream.encode(frame), *stream.encode(None)])
    return path


def test_a_range_has_the_samples_of_the_whole_file(path):
    whole = Audio(path).read()
    for first in (0, 777, 5 * RATE + 1, 20 * RATE - 3, len(whole) - 999):
        part = AudioRange(path, first, first + 999)
        np.testing.assert_allclose(part.read(), whole[first : first + 999], atol=1e-6)
        assert not part.faults
    with pytest.raises(SonorantError, match=f"has {len(whole)} samples"):
        AudioRange(path, 10**14, 10**15).read()


def test_what_lies_far_before_a_range_is_not_decoded(path, monkeypatch):
    decoded = []

    def counting(samples, report):
        decoded.append(samples.size)
        return full_scale(samples, report)

    for module in (ffmpeg, htk, wav):
        monkeypatch.setattr(module, "full_scale", counting)
    AudioRange(path, 28 * RATE, 29 * RATE).read()
    assert RATE <= sum(decoded) < 5 * RATE
