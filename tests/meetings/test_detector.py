import numpy as np
import pytest
from conversation import RATE, conversation

import sonorant
from sonorant.acoustic.network import Network
from sonorant.acoustic.network_training import train_network
from sonorant.acoustic.pca import pca
from sonorant.archive import write_archive
from sonorant.errors import UsageError
from sonorant.meetings import detector as module
from sonorant.meetings.cues import FEATURES, NEED_EQUAL_GAINS, Cues
from sonorant.meetings.detector import COMBINATIONS, load_detector, read_detectors
from sonorant.meetings.detector_training import train_detector
from sonorant.meetings.measurements import STEP, measure
from sonorant.transcript import Transcript, Utterance


def example(seed, wearers=3):
    sound, truth = conversation(wearers, seed=seed)
    cues = Cues(measure(sound))
    speaking = np.zeros((wearers, cues.frame_count), bool)
    for u in truth.utterances:
        speaking[int(u.speaker), round(u.start / STEP) : round(u.end / STEP)] = True
    return cues, speaking, truth


def error(detector, cues, truth):
    channels = range(cues.channel_count)
    turns = (Utterance("", *span, str(n)) for n in channels for span in detector.spans(cues, n))
    return sonorant.score_der(truth, Transcript(tuple(turns)), by_name=True).der


def test_pca_agrees_with_the_singular_values():
    random = np.random.default_rng(0)
    frames = (random.normal(size=(500, 6)) @ random.normal(size=(6, 6)) + 3).astype(np.float32)
    left, values, _ = np.linalg.svd(frames - frames.mean(axis=0), full_matrices=False)
    assert np.abs(pca(frames, 3)(frames)) == pytest.approx(np.abs(left * values)[:, :3], abs=1e-3)


def test_a_network_learns_what_no_line_can():
    pytest.importorskip("optax")
    points = np.random.default_rng(0).normal(size=(4000, 2)).astype(np.float32)
    labels, frames = (points.prod(axis=1) > 0).astype(np.int32), 50 * points + 200
    network = Network.from_state(train_network(frames, labels, 2, hidden=(16,), batch=32).state())
    assert (network.score(frames, np.arange(2)).argmax(axis=0) == labels).mean() > 0.95
    assert np.exp(network.log_posteriors(frames)).sum(axis=1) == pytest.approx(1, abs=1e-4)


def test_cross_channel_features_of_a_known_leak():
    own = np.random.default_rng(0).normal(size=2 * RATE).astype(np.float32)
    measured = measure(np.array([own, np.roll(own, 48) / 10]))
    expected = [np.log(0.1)] * 2 + [np.log(10)] * 2 + [1, 1]
    assert np.median(measured.correlations[0], axis=0) == pytest.approx(expected, abs=0.05)
    assert np.median(measured.delays[:, :, 0], axis=1) == pytest.approx([-3, 3], abs=0.05)
    energy = Cues(measured).frames(["energy"], 0)
    assert np.median(energy) == pytest.approx(np.log(100), abs=0.05)


def test_only_three_features_depend_on_gains():
    sound = conversation(turns=4)[0]
    cues = [Cues(measure(sound * np.float32([[gain], [1], [1]]))) for gain in (1, 8)]
    same = {n for n in FEATURES if np.allclose(*(c.frames([n], 0) for c in cues), atol=0.02)}
    assert set(FEATURES) - same == NEED_EQUAL_GAINS
    assert set(load_detector().features) == same


@pytest.mark.parametrize("combination", COMBINATIONS)
def test_training_and_storing(combination, tmp_path):
    if combination == "mlp":
        pytest.importorskip("optax")
    features = ["energy-normalised", "delay", "level"]
    trained = train_detector([example(seed)[:2] for seed in (1, 2)], features, combination)
    write_archive({"own": trained.state()}, tmp_path / "own.detectors")
    cues, _, truth = example(3)
    assert error(load_detector(tmp_path / "own.detectors"), cues, truth) < 5


@pytest.mark.parametrize("wearers", [1, 2, 7])
def test_the_default_takes_any_number_of_channels(wearers, monkeypatch):
    monkeypatch.setattr(module, "_BLOCK", 300)
    cues, _, truth = example(4, wearers)
    assert error(load_detector(), cues, truth) < 2


def test_every_feature_and_combination_is_bundled():
    cues, _, truth = example(5)
    errors = {name: error(detector, cues, truth) for name, detector in read_detectors().items()}
    assert {*FEATURES, *COMBINATIONS} <= set(errors)
    assert errors["mlp"] <= min(errors["cepstra"], 2)


def test_a_damaged_file_is_refused(tmp_path):
    write_archive({"own": read_detectors()["energy"].state()}, path := tmp_path / "own.detectors")
    whole = path.read_bytes()
    path.write_bytes(whole[:35] + b"\xff" * 20 + whole[55:])  # within the first packed array
    with pytest.raises(UsageError, match="is not a file of speech detectors"):
        load_detector(path)
