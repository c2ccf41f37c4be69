import struct
from math import inf

import av
import numpy as np
import pytest
from media import encode, syllables

from sonorant.audio import Audio
from sonorant.errors import SonorantError, UsageError

NEEDS_TRUE_DELAY = pytest.mark.xfail(
    int(av.__version__[:2]) >= 19, reason="its encoder writes too short a delay at this rate"
)


def clicks(rate, times=(0.5, 2.5)):
    time = np.arange(3 * rate) / rate
    return sum(0.8 * np.exp(-(((time - at) / 0.0004) ** 2)) for at in times)


def click_near(samples, time):
    first = round((time - 0.3) * 16000)
    return (first + np.argmax(samples[first : first + 9600])) / 16000


@pytest.mark.parametrize(
    ("name", "codec", "rate", "start"),
    [
        ("a.wav", "pcm_u8", 8000, 0),
        ("a.wav", "pcm_s24le", 22050, 0),
        ("a.wav", "pcm_s32le", 44100, 0),
        ("a.wav", "pcm_f64le", 96000, 0),
        ("a.wav", "pcm_mulaw", 8000, 0),
        ("a.aiff", "pcm_s16be", 16000, 0),
        ("a.flac", "flac", 44100, 0),
        ("a.mp3", "libmp3lame", 44100, 0),
        pytest.param("a.mp3", "libmp3lame", 8000, 0, marks=NEEDS_TRUE_DELAY),
        ("a.m4a", "aac", 44100, 0),
        ("a.opus", "libopus", 48000, 0),
        ("a.webm", "libopus", 48000, 0),
        ("a.mp4", "aac", 48000, 0),
        ("a.mp4", "aac", 48000, 0.75),
        ("a.mkv", "aac", 48000, 0),
        ("a.mkv", "libopus", 48000, 0.75),
    ],
)
def test_clicks_come_out_on_time(tmp_path, name, codec, rate, start):
    video = name.endswith(("mp4", "mkv"))
    audio = Audio(encode(tmp_path / name, clicks(rate), rate, codec, start=start, video=video))
    samples = audio.read()
    for time in (start + 0.5, start + 2.5):
        assert click_near(samples, time) == pytest.approx(time, abs=0.001)
    assert samples.max() == pytest.approx(0.8, abs=0.15)
    assert len(samples) / 16000 == pytest.approx(start + 3, abs=0.03)
    assert samples.dtype == np.float32
    assert not audio.faults


@pytest.mark.parametrize("length", [1, 5, 31, 1000, 600_001])
@pytest.mark.parametrize("rate", [8000, 44100])
def test_resampling_keeps_the_length_and_the_wave(rate, length):
    samples = Audio(np.sin(2 * np.pi * 440 * np.arange(length) / rate), rate).read()
    assert len(samples) == round(length * 16000 / rate)
    expected = np.sin(2 * np.pi * 440 * np.arange(len(samples)) / 16000)
    np.testing.assert_allclose(samples[50:-50], expected[50:-50], atol=1e-3)


def test_rate_and_layout_may_change_midway(tmp_path):
    first = encode(tmp_path / "1.aac", clicks(48000), 48000, "aac")
    second = encode(tmp_path / "2.aac", np.c_[clicks(16000), -clicks(16000)], 16000, "aac")
    (tmp_path / "both.aac").write_bytes(first.read_bytes() + second.read_bytes())
    expected = np.concatenate([Audio(first).read(), Audio(second).read()])
    audio = Audio(tmp_path / "both.aac")
    assert len(audio.read()) == len(expected)
    assert click_near(audio.read(), 5.6) == click_near(expected, 5.6)
    assert not audio.faults


@pytest.mark.parametrize("other", ["zeros", "hiss", "loud hiss", "hum", "opposite", "same"])
def test_one_voice_in_stereo_is_the_same_as_mono(other):
    voice = np.r_[np.zeros(70 * 16000, np.float32), syllables(2)]  # after two blocks of silence
    noise = np.random.default_rng(1).standard_normal(len(voice)) * (np.arange(len(voice)) > 9999)
    hum = 0.3 * np.sin(2 * np.pi * 50 * np.arange(len(voice)) / 16000) + 1e-4 * noise
    second = {"zeros": 0 * voice, "hiss": 1e-3 * noise, "loud hiss": 0.2 * noise, "hum": hum}
    second |= {"opposite": -voice, "same": voice}
    pair = np.c_[voice, -voice] if other == "opposite" else np.c_[second[other], voice]
    np.testing.assert_allclose(np.concatenate(list(Audio(pair, 16000).blocks())), voice, atol=1e-6)


def test_a_quiet_second_talker_who_says_little_is_kept():
    left = np.r_[syllables(60), np.zeros(16000)]
    right = np.r_[np.zeros(60 * 16000), 0.05 * syllables(1, seed=1)]
    audio = Audio(np.c_[left, right], 16000)
    np.testing.assert_allclose(audio.read(), (left + right) / 2, atol=1e-6)
    np.testing.assert_allclose(audio.read(channel=1), right, atol=1e-6)


def test_excerpts_are_slices_of_the_whole():
    audio = Audio(syllables(80, 8000), 8000)
    whole = audio.read()
    random = np.random.default_rng(0)
    spans = [(at, at + random.exponential(9)) for at in np.sort(random.uniform(0, 85, 40))]
    spans += [(90, inf)]
    for (start, end), excerpt in zip(spans, audio.excerpts(spans), strict=True):
        expected = whole[round(start * 16000) : round(min(end, 99) * 16000)]
        np.testing.assert_array_equal(excerpt, expected)


def test_samples_that_are_not_numbers_become_silence(tmp_path):
    audio = Audio(encode(tmp_path / "a.wav", [0.5, np.nan, np.inf, -0.5], codec="pcm_f32le"))
    assert audio.read().tolist() == [0.5, 0, 0, -0.5]
    assert "not numbers" in audio.faults[0]


CODECS = {"wav": "pcm_s16le", "flac": "flac", "mp3": "libmp3lame", "opus": "libopus"}
CODECS |= {"aiff": "pcm_s16be", "webm": "libopus"}


@pytest.mark.parametrize("kind", CODECS)
def test_a_truncated_file_says_so(tmp_path, caplog, kind):
    path = encode(tmp_path / f"a.{kind}", syllables(8), codec=CODECS[kind])
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 6 // 10])
    assert 3 < len(Audio(path).read()) / 16000 < 6
    assert "cut short" in caplog.text


@pytest.mark.parametrize("kind", ["flac", "opus", "mp3"])
def test_damage_in_the_middle_is_reported(tmp_path, kind):
    path = encode(tmp_path / f"a.{kind}", np.r_[syllables(8), clicks(16000)], codec=CODECS[kind])
    data = bytearray(path.read_bytes())
    data[len(data) // 3 : len(data) // 3 + 400] = bytes(400)
    path.write_bytes(data)
    audio = Audio(path)
    samples = audio.read()
    assert "damaged" in audio.faults[0]
    if kind != "mp3":  # which has no time stamps to go by
        assert click_near(samples, 10.5) == pytest.approx(10.5, abs=0.002)


@pytest.mark.parametrize("size", [0, 2000, 0xFFFFFFFF])
def test_a_wav_header_that_was_never_finished_loses_nothing(tmp_path, size):
    path = encode(tmp_path / "a.wav", syllables(1))
    data = bytearray(path.read_bytes())
    at = data.index(b"data") + 4
    data[at : at + 4] = size.to_bytes(4, "little")
    path.write_bytes(data)
    assert len(Audio(path).read()) == 16000


def wav(data, coding=1, bits=16, *, form=b"RIFF", size=None, stride=None, before=b""):
    order, stride = ">" if form == b"RIFX" else "<", stride or bits // 8
    layout = struct.pack(f"{order}IHHIIHH", 16, coding, 1, 8000, 8000 * stride, stride, bits)
    length = struct.pack(f"{order}I", len(data) if size is None else size)
    return form + bytes(4) + b"WAVE" + before + b"fmt " + layout + b"data" + length + data


@pytest.mark.parametrize(
    "content",
    [
        wav(b"\x40\0\xe0\0", form=b"RIFX"),
        wav(b"\x40\0\0\xe0\0\0", bits=24, form=b"RIFX"),
        wav(b"\0\0\x40\0\0\xe0", bits=24, size=0x7FFFEFFF),  # from SoX, through a pipe
        wav(struct.pack("<2d", 0.5, -0.25), 3, 64),
        wav(
            b"\0\x40\0\xe0LIST\0\0\0\0",
            form=b"RF64",
            size=2**32 - 1,
            before=b"ds64" + struct.pack("<I3QI", 28, 0, 4, 2, 0),
        ),
    ],
    ids=range(5),
)
def test_rarer_kinds_of_wav(tmp_path, content):
    (tmp_path / "a.wav").write_bytes(content)
    audio = Audio(tmp_path / "a.wav")
    assert (audio.read(8000).tolist(), audio.faults) == ([0.5, -0.25], [])


@pytest.mark.parametrize("coding", [6, 7])
def test_telephone_samples_are_as_ffmpeg_reads_them_and_a_cut_shows(tmp_path, coding):
    (tmp_path / "a.wav").write_bytes(wav(bytes(range(256)), coding, 8, size=8000))
    header = struct.pack(">4s5I", b".snd", 24, 256, 27 if coding == 6 else 1, 8000, 1)
    (tmp_path / "a.au").write_bytes(header + bytes(range(256)))
    audio = Audio(tmp_path / "a.wav")
    assert np.array_equal(audio.read(8000), Audio(tmp_path / "a.au").read(8000))
    assert "cut short" in audio.faults[0]


@pytest.mark.parametrize(("coding", "bits", "stride"), [(0x40, 4, 64), (0x38, 2, 42)])
def test_adpcm_that_would_come_out_as_noise_is_refused(tmp_path, coding, bits, stride):
    (tmp_path / "a.wav").write_bytes(wav(bytes(10 * stride), coding, bits, stride=stride))
    with pytest.raises(SonorantError, match="ADPCM"):
        Audio(tmp_path / "a.wav").read()


@pytest.mark.parametrize(("bits", "stride", "cause"), [(24, 4, "32-bit slots"), (64, 8, "64-bit")])
def test_an_unknown_full_scale_is_not_guessed_at(tmp_path, bits, stride, cause):
    (tmp_path / "a.wav").write_bytes(wav(bytes(8), bits=bits, stride=stride))
    with pytest.raises(SonorantError, match=cause):
        Audio(tmp_path / "a.wav").read()


def test_metadata_after_the_samples_is_not_sound(tmp_path):
    path = encode(tmp_path / "a.wav", syllables(1))
    path.write_bytes(path.read_bytes() + b"LIST" + (5000).to_bytes(4, "little") + bytes(5000))
    assert len(Audio(path).read()) == 16000


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("list.mp3", "ffconcat version 1.0\nfile other.mp3\n"),
        ("list.m3u8", "#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\nother.mp3\n#EXT-X-ENDLIST\n"),
    ],
)
def test_playlists_are_not_followed(tmp_path, name, text):
    encode(tmp_path / "other.mp3", syllables(1), codec="libmp3lame")
    (tmp_path / name).write_text(text)
    with pytest.raises(SonorantError, match="cannot be read as audio"):
        Audio(tmp_path / name).read()


def test_bad_input_is_named(tmp_path):
    (tmp_path / "empty.wav").touch()
    (tmp_path / "text.wav").write_text("not audio")
    encode(tmp_path / "film.mp4", [0], codec=None, video=True)
    data = encode(tmp_path / "mono.wav", syllables(1)).read_bytes()
    (tmp_path / "header.wav").write_bytes(data[: data.index(b"data") + 8])
    causes = {"empty.wav": "is empty", "text.wav": "cannot be read", "film.mp4": "no audio stream"}
    causes |= {"gone.wav": "does not exist", "header.wav": "no samples", "mono.wav": "no channel 2"}
    for name, cause in causes.items():
        with pytest.raises(SonorantError, match=f"{name}: .*{cause}"):
            Audio(tmp_path / name).read(channel=1)
    with pytest.raises(UsageError, match="rate"):
        Audio(np.zeros(9))
    with pytest.raises(UsageError, match="shape"):
        Audio(np.zeros((2, 999)), 16000)


def test_a_tag_that_is_not_utf_8_does_no_harm(tmp_path):
    path = encode(tmp_path / "a.flac", syllables(1), codec="flac")
    clean, content = Audio(path).read(16000), path.read_bytes()
    assert b"encoder=Lavf" in content
    path.write_bytes(content.replace(b"encoder=Lavf", b"encoder=\xe9\xff\xfe\xe9"))
    assert np.array_equal(Audio(path).read(16000), clean)
