from itertools import pairwise
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import onnx
import pytest
from onnx import helper, numpy_helper
from scipy import signal

from sonorant.audio import Audio
from sonorant.errors import SonorantError, UsageError
from sonorant.meetings.channels import open_channels
from sonorant.meetings.room import pipeline
from sonorant.meetings.room.clustering import NO_LINKS, Groups, Judge, find_speakers
from sonorant.meetings.room.frames import frames_in
from sonorant.meetings.room.listening import segment, window_counts
from sonorant.meetings.room.microphones import Microphones
from sonorant.meetings.room.pipeline import RoomOptions, room_meeting
from sonorant.meetings.room.rover import vote
from sonorant.meetings.room.streams import Stream
from sonorant.meetings.room.voices import CHUNK, VoiceSpace
from sonorant.meetings.room.words import recognise
from sonorant.pretrained import store
from sonorant.pretrained.segmentation import SegmentationNetwork
from sonorant.scoring.der import diarization_seconds
from sonorant.transcript import Mark, Word

RATE = 16000
EXAMPLES = Path(__file__).parents[3] / "examples/corpus"
DELAYS = {"anna": [0, 4, 9, 5], "ben": [7, 8, 0, 1]}


def sentences(name):
    for path in sorted((EXAMPLES / name).glob("*.opus")):
        samples = Audio(path).read(RATE)
        loud = np.flatnonzero(np.abs(samples) > 0.05 * np.abs(samples).max())
        yield 0.05 * samples[loud[0] : loud[-1]] / samples.std()


@pytest.fixture(scope="module")
def scene():
    """Four channels of two people who take turns and at last overlap; and their turns."""
    random, sound, truth, at = np.random.default_rng(0), np.zeros((4, 40 * RATE)), [], RATE // 2
    tails = random.normal(0, 0.01, (2, 4, 2000)) * np.exp(-np.arange(2000) / 500)
    for number, pair in enumerate(zip(sentences("anna"), sentences("ben"), strict=True)):
        for (name, delays), samples, responses in zip(DELAYS.items(), pair, tails, strict=True):
            responses[range(4), delays] = 1
            heard = signal.fftconvolve(samples[None], responses)
            sound[:, at : at + heard.shape[1]] += heard
            truth.append(Mark(name, at / RATE, (at + len(samples)) / RATE))
            at += len(samples) + (RATE if number < 2 else -3 * RATE // 2)
    sound = sound[:, : at + 2 * RATE]
    return sound + random.normal(0, [[0.003], [0.003], [0.001], [0.003]], sound.shape), truth


def opened(sound):
    return open_channels(Audio(np.transpose(sound), RATE))


def error_rate(truth, turns, **options):
    found = [Mark(*turn[:3]) for turn in turns]
    speech, *errors = diarization_seconds(truth, found, collar=0.25, **options)[0]
    return sum(errors) / speech


def hear_sound(pieces):
    """A word for each loud quarter of a second."""
    for start, samples in pieces:
        levels = samples[: len(samples) // 4000 * 4000].reshape(-1, 4000).std(axis=1)
        loud = np.flatnonzero(levels > 0.2 * levels.max(initial=0))
        yield [Word("la", start + n / 4, start + (n + 1) / 4, 0.9) for n in loud.tolist()]


@pytest.fixture(autouse=True)
def offline(monkeypatch):
    def refuse(*_, **__):
        raise OSError("no network")

    monkeypatch.setattr("huggingface_hub.try_to_load_from_cache", lambda *_: None)
    monkeypatch.setattr("huggingface_hub.hf_hub_download", refuse)


@pytest.mark.parametrize(("count", "limit"), [(1, 0.15), (2, 0.1), (4, 0.05)])
def test_speakers_are_found_offline_and_it_says_so(scene, count, limit, caplog):
    turns, words = room_meeting(opened(scene[0][:count]), None, RoomOptions())
    assert {turn.speaker for turn in turns} == {"speaker-1", "speaker-2"} and not words
    assert error_rate(scene[1], turns) < limit
    assert "bundled HMM alone" in caplog.text


def test_a_detector_that_was_asked_for_is_not_replaced(scene):
    with pytest.raises(SonorantError, match=r"could not be downloaded \(no network\).*hmm"):
        room_meeting(opened(scene[0][:1]), None, RoomOptions(overlap="pyannote"))


@pytest.mark.parametrize(
    "options",
    [{"combine": name} for name in pipeline.COMBINATIONS[1:]]
    + [{"separate": name} for name in pipeline.SEPARATIONS[3:]]
    + [{"combine": "best", "separate": "none"}],
    ids=str,
)
def test_every_method_puts_words_under_their_speakers(scene, options):
    sound, truth = scene
    _, words = room_meeting(opened(sound[:3]), hear_sound, RoomOptions(overlap="hmm", **options))
    names = {"anna": "speaker-1", "ben": "speaker-2"}
    right = [
        any(names[t.label] == name and t.start - 0.3 < word.start < t.end + 0.1 for t in truth)
        for name, word in words
    ]
    assert np.mean(right) > 0.95
    assert sum(right) > 0.75 * 4 * sum(turn.end - turn.start for turn in truth)
    assert all(a.start <= b.start for (_, a), (_, b) in pairwise(words))


def test_speech_that_the_turns_miss_is_still_recognised(scene, monkeypatch):
    sound, truth = scene
    lost, refine = truth[2], pipeline.refine

    def careless(*arguments):
        active = refine(*arguments)
        active[:, frames_in(lost.start - 0.4) : frames_in(lost.end + 0.4)] = False
        return active

    monkeypatch.setattr(pipeline, "refine", careless)
    _, words = room_meeting(opened(sound), hear_sound, RoomOptions(overlap="hmm"))
    names = [name for name, word in words if lost.start < word.start < lost.end]
    assert set(names) == {"speaker-1"} and len(names) > 3 * (lost.end - lost.start)


def test_speakers_take_the_names_of_their_samples(scene):
    voices = {n: Audio(np.concatenate(list(sentences(n))), RATE) for n in ("ben", "anna")}
    turns, _ = room_meeting(opened(scene[0]), None, RoomOptions(overlap="hmm", voices=voices))
    assert error_rate(scene[1], turns, by_name=True) < 0.05
    silent = RoomOptions(voices={"cy": Audio(np.zeros(RATE), RATE)})
    with pytest.raises(SonorantError, match="too little speech"):
        room_meeting(opened(scene[0]), None, silent)


@pytest.mark.parametrize("count", [1, 3])
def test_a_given_number_of_speakers_is_kept(scene, count):
    turns, _ = room_meeting(opened(scene[0][:1]), None, RoomOptions(overlap="hmm", speakers=count))
    assert len({turn.speaker for turn in turns}) == count


def test_the_best_channel_is_the_least_noisy_whatever_its_gain(scene):
    sound = scene[0] * [[1], [4], [0.1], [1]]
    assert Microphones(opened(sound), 8).order[0] == 2
    sound[2, 5 * RATE :] = 0  # a recorder that stopped early
    assert Microphones(opened(sound), 8).order[-1] == 2


@pytest.mark.parametrize("seconds", [0.001, 0.1, 1.2])
@pytest.mark.parametrize("gain", [0, 1])
@pytest.mark.parametrize("count", [1, 2])
def test_scraps_of_sound_and_silence(scene, seconds, gain, count):
    channels = opened(gain * scene[0][:count, RATE : RATE + round(seconds * RATE)])
    turns, words = room_meeting(channels, hear_sound, RoomOptions(overlap="hmm"))
    assert all(0 <= x.start < x.end <= seconds for x in [*turns, *(word for _, word in words)])
    assert gain or not (turns or words)


@pytest.mark.parametrize(
    "options",
    [
        {"combine": "sum"},
        {"overlap": "ear"},
        {"separate": "all"},
        {"speakers": 0},
        {"combine": "rover", "separate": "harmonic"},
    ],
)
def test_wrong_options_are_refused(options):
    with pytest.raises(UsageError):
        RoomOptions(**options)


@pytest.mark.parametrize(("same_sound", "speakers"), [(True, [0]), (False, [0, 1])])
def test_a_word_in_two_streams_is_kept_twice_only_if_two_said_it(same_sound, speakers):
    tones = np.sin(np.outer([0.1, 0.1 if same_sound else 0.17], np.arange(64 * 256)))
    microphones = Microphones(opened(tones[:1]), 1)
    streams = [Stream(0, tones[0].astype("f")), Stream(1, 0.3 * tones[1].astype("f"))]

    def hear(pieces):
        return ([Word("yes", 0.3, 0.6)] for _ in pieces)

    said = recognise(microphones, np.ones((2, 64), bool), lambda *_: streams, hear)
    assert [speaker for speaker, _ in said] == speakers


def test_voting_beats_every_hypothesis():
    def heard(text):
        return [Word(word, n, n + 1) for n, word in enumerate(text.split()) if word != "-"]

    texts = "the cap sat - down uh", "- cat sat right down", "The cat sad right down"
    assert [w.text for w in vote([heard(text) for text in texts])] == [
        *("the", "cat", "sat", "right", "down")
    ]


def test_clustering_recovers_the_speakers_of_a_long_meeting():
    random = np.random.default_rng(0)
    means, owners = random.normal(0, 2, (7, 30)), random.integers(7, size=700)
    voices = CHUNK * (means[owners] + random.normal(size=(700, 30)))
    judge = Judge(VoiceSpace(None, None, np.full(30, 4.0), 0.1), None)
    found = find_speakers(
        Groups(np.full(700, 1.0 * CHUNK), voices, voices[:, :0]), judge, None, NO_LINKS
    )
    assert sorted(found.frames / CHUNK) == sorted(np.bincount(owners))


@pytest.mark.parametrize(("network", "hmm", "count"), [(1, 0, 1), (2, 1, 2), (1, 2, 2)])
def test_the_hmm_adds_speakers_but_takes_none_away(network, hmm, count, monkeypatch):
    own = np.eye(3)[[hmm]]
    model = SimpleNamespace(
        probabilities=lambda _: own, network=SimpleNamespace(log_priors=np.zeros(3))
    )
    monkeypatch.setattr(pipeline, "bundled_overlap", lambda **_: model)
    monkeypatch.setattr(pipeline, "window_counts", lambda _: 0.2 + 0.4 * np.eye(3)[[network]])
    found = pipeline.count_speakers(SimpleNamespace(cues={"speech": None}), ["window"])
    assert found.argmax() == count


def test_the_networks_frames_land_on_the_meetings_clock(tmp_path):
    """A network of the same shape, which calls positive samples overlap and others silence."""
    weights = np.zeros((7, 1, 991), np.float32)
    weights[0], weights[4] = -1, 1
    graph = helper.make_graph(
        [
            helper.make_node("Conv", ["input_values", "weights"], ["sums"], strides=[270]),
            helper.make_node("Transpose", ["sums"], ["frames"], perm=[0, 2, 1]),
            helper.make_node("LogSoftmax", ["frames"], ["logits"]),
        ],
        "tiny",
        [helper.make_tensor_value_info("input_values", onnx.TensorProto.FLOAT, None)],
        [helper.make_tensor_value_info("logits", onnx.TensorProto.FLOAT, None)],
        [numpy_helper.from_array(weights, "weights")],
    )
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)
    onnx.save(model, tmp_path / "tiny.onnx")
    sound = np.random.default_rng(0).normal(-0.1, 0.01, (1, 23 * RATE))
    sound[0, 700 * 256 : 900 * 256] *= -1
    windows = segment(Microphones(opened(sound), 1), SegmentationNetwork(tmp_path / "tiny.onnx"))
    overlapped = np.flatnonzero(window_counts(windows).argmax(axis=1) == 2)
    assert overlapped.tolist() == list(range(700, 900))


def test_a_download_that_is_not_the_expected_file_is_refused(tmp_path, monkeypatch):
    (file := tmp_path / "model.onnx").write_bytes(b"")
    monkeypatch.setattr("huggingface_hub.hf_hub_download", lambda *_, **__: str(file))
    empty = "e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855"
    assert store.fetched("some/model", "model.onnx", empty) == file
    with pytest.raises(SonorantError, match="not the version"):
        store.fetched("some/model", "model.onnx", "0" * 64)
