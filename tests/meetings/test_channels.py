import tracemalloc

import numpy as np
import pytest
from conversation import RATE, conversation, save
from scipy import signal

from sonorant.audio import Audio
from sonorant.audio_out import write_audio
from sonorant.decoding.source import Block
from sonorant.dsp.correlation import at_lags, peak, phase_transform
from sonorant.errors import SonorantError, UsageError
from sonorant.meetings.channels import open_channels
from sonorant.meetings.derived_audio import DerivedAudio
from sonorant.meetings.kinds import are_close, one_for_each_wearer
from sonorant.meetings.tracks import read_tracks


@pytest.fixture(scope="module")
def sound():
    return conversation(turns=18)[0]


def opened(tracks, **options):
    return open_channels([Audio(np.asarray(track).T, RATE) for track in tracks], **options)


@pytest.mark.parametrize(("late", "ppm"), [(0, 100), (3.21, -100), (11.0, 0), (0.05, 40)])
def test_offset_and_drift_are_undone(sound, late, ppm):
    whole = sound[1, : len(sound[1]) // 50_000 * 50_000]
    drifted = signal.resample(whole, round(len(whole) * (1 + ppm * 1e-6)))
    channels = opened([sound[0], drifted[round(late * RATE) :], sound[2]])
    assert not channels.doubts
    lags = []
    for start in 12, len(whole) // RATE - 5:
        true = whole[start * RATE : (start + 4) * RATE]
        ours, theirs = np.fft.rfft([channels.read(start, start + 4)[1], true], 2 * len(true))
        lags.append(float(peak(at_lags(phase_transform(ours * theirs.conj()), 400))[0]))
    assert abs(lags[0] - lags[1]) < 1 and abs(lags[0]) < 0.005 * RATE


def test_files_in_step_are_read_as_they_are(sound):
    channels = opened([sound[0], sound[1:, :-RATE]])
    assert channels.names == ["channel-1", "channel-2-1", "channel-2-2"]
    assert np.array_equal(channels.read(1, 2), sound[:, RATE : 2 * RATE])
    assert not channels.read(channels.duration - 1, np.inf)[1:].any()


def test_speech_before_the_first_file_starts_is_kept(sound):
    channels = opened([sound[0, 8 * RATE :], sound[1]])
    assert channels.duration == pytest.approx(sound.shape[1] / RATE, abs=0.01)
    assert np.array_equal(channels.read(0, 5)[1], sound[1, : 5 * RATE])


def test_channels_of_another_rate(sound):
    channels = open_channels(Audio(signal.resample_poly(sound.T, 3, 1), 3 * RATE))
    assert np.corrcoef(channels.read(0, 9)[2], sound[2, : 9 * RATE])[0, 1] > 0.99


def test_bad_channels_are_reported(sound):
    hiss = np.random.default_rng(0).normal(0, 0.01, sound.shape[1])
    tracks = [0 * hiss, sound[0], (100 * sound[1]).clip(-1, 1), hiss, -0.5 * sound[0]]
    channels = opened([tracks], names=list("abcde"))
    assert (channels.names, channels.places) == (["b", "c"], [1, 2])
    expected = (
        "1 of audio is dead",
        "4 of audio is dead",
        "5 of audio duplicates",
        "3 of audio is clip",
    )
    assert all(part in doubt for part, doubt in zip(expected, channels.doubts, strict=True))


def test_a_file_of_another_meeting_is_left_out(sound, tmp_path):
    stranger = conversation(wearers=1, turns=18, seed=5)[0][0]
    paths = save(tmp_path, [stranger, *sound])
    channels = open_channels([*paths, tmp_path / "absent.wav"])
    assert channels.names == ["1", "2", "3"]
    assert [failure.path for failure in channels.failures] == [tmp_path / "absent.wav", paths[0]]
    assert "same meeting" in open_channels(paths[:2]).doubts[0]


def test_tracks_without_crosstalk_belong_together():
    channels = opened(conversation(crosstalk=0, turns=18)[0])
    assert (len(channels), channels.doubts, channels.failures) == (3, [], [])


def test_kinds(sound):
    hiss = np.random.default_rng(0).normal(0, 1e-4, sound.shape)
    table = [np.roll(sound.sum(axis=0), n) + 20 * own for n, own in enumerate(hiss)]
    assert (
        are_close(opened(sound))
        and not are_close(opened([table]))
        and not are_close(opened(sound[:1]))
    )
    stereo = [sound[0], signal.lfilter([1, 0, 0, 0.5], 1, sound[0]) + hiss[0]]
    assert len(opened([stereo, sound[1]])) == 3
    assert len(one_for_each_wearer(opened([stereo, sound[1]]))) == 2


def test_a_recorder_that_starts_late_or_stops_early_is_still_of_its_kind(sound):
    hiss = np.random.default_rng(0).normal(0, 5e-4, sound.shape)
    table = [np.roll(sound.sum(axis=0), n) + own for n, own in enumerate(hiss)]
    channels = opened([signal.lfilter([1, 0, 0, 0.5], 1, table[0]), table[1][8 * RATE : -5 * RATE]])
    assert len(channels) == 2 and not are_close(channels)
    noisier = signal.lfilter([1, 0, 0, 0.5], 1, sound[0]) + hiss[0] / 5
    twins = opened([noisier, sound[0, : -5 * RATE]])
    assert len(twins) == 2 and one_for_each_wearer(twins).places == [0]
    assert are_close(opened([sound[0], sound[1, 8 * RATE : -5 * RATE]]))


def test_silence_is_dead_and_not_clipped():
    assert opened([np.zeros(RATE)]).doubts == ["audio is dead: it holds no sound"]


def test_decoded_blocks_are_not_hoarded(monkeypatch):
    shape = 8, RATE * 10
    blocks = (Block(samples=np.ones(shape, np.float32), rate=RATE) for _ in range(20))
    audio = Audio(np.zeros((9, 8)), RATE)
    monkeypatch.setattr(Audio, "stored_blocks", lambda _: blocks)
    tracemalloc.start()
    tracks = read_tracks(audio)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert [track.length for track in tracks] == [20 * shape[1]] * 8
    assert peak < 6 * 4 * np.prod(shape)


def test_refusals(sound, tmp_path):
    with pytest.raises(UsageError, match="17 channels"):
        opened([np.zeros((17, 99))])
    with pytest.raises(UsageError, match="2 names for 3"):
        opened(sound, names=["a", "b"])
    with pytest.raises(SonorantError, match="absent"):
        open_channels(tmp_path / "absent.wav")


def test_too_long_a_file_is_refused_unread(sound, tmp_path, monkeypatch):
    write_audio(path := tmp_path / "long.wav", [sound[0]], RATE, 1)
    monkeypatch.setattr("sonorant.meetings.tracks.MOST_HOURS", 1e-3)
    monkeypatch.delattr(Audio, "stored_blocks")
    with pytest.raises(SonorantError, match="is longer than"):
        read_tracks(Audio(path))


def test_derived_audio_reads_like_its_samples(sound):
    derived = DerivedAudio(lambda: np.array_split(sound[0], 7), RATE)
    assert derived.duration() == sound.shape[1] / RATE
    assert np.array_equal(derived.read(8000), Audio(sound[0], RATE).read(8000))
