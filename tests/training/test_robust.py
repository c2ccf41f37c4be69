from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
import toy
from rapidfuzz.distance import Levenshtein

import sonorant
from sonorant.audio_out import write_audio
from sonorant.dsp.noises import Noise
from sonorant.errors import UsageError
from sonorant.features.mfcc import Mfcc
from sonorant.model.combination import Combining, band_weights, summed
from sonorant.model.enhancing import Enhancing
from sonorant.model.prediction import Prediction
from sonorant.model.speech import Speech
from sonorant.tasks.shared_work import SharedWork
from sonorant.training import conditions
from sonorant.training.predictive import Predictive
from sonorant.training.robust import Combination, Enhancement, Matched, MultiCondition
from sonorant.training.training_set import Example, TrainingSet, Voiced, make_groups
from sonorant.workers.workers import Workers

WHITE = Noise.named("white", toy.RATE).part("test")
SENTENCES = [toy.say(toy.random_words(6, 900 + n), 7, n) for n in range(8)]
CLEAN = [sentence.samples for sentence in SENTENCES]
NOISY = [WHITE.added(samples, 10, n) for n, samples in enumerate(CLEAN)]


@pytest.fixture(scope="module")
def train(toy_folder):
    shared = SharedWork(keep_samples=True)

    def train(robust, output=None, **options):
        options |= {"dictionary": toy_folder / "toy.dict", "start": "flat", "shared": shared}
        return sonorant.train(toy_folder / "corpus", output, robust=robust, **options)

    return train


def errors(model, pieces):
    """Without the voice detector, which does not take toy speech for a voice."""
    recogniser, speech = sonorant.compile_recogniser(model).recogniser, Speech(model, pieces)
    heard = [[token.text for token in recogniser.tokens(speech, i)] for i in range(len(pieces))]
    return sum(map(Levenshtein.distance, heard, (s.text.split() for s in SENTENCES)))


@pytest.mark.parametrize(
    "robust",
    [
        "enhancement",
        "combination",
        "masking",
        "multi-condition:snrs=10:copies=1",
        "predictive:snrs=10",
        "matched",
    ],
)
def test_each_method_helps_in_noise_and_survives_awkward_sound(train, tmp_path, robust):
    train(robust, tmp_path / "a.model")
    model = sonorant.load_model(tmp_path / "a.model")
    assert errors(model, NOISY) < 0.6 * errors(train("none"), NOISY)
    if not robust.startswith("matched"):
        assert errors(model, CLEAN) <= 2
    no_pause = toy.say(["sumash"], margin=0).samples
    for samples in (CLEAN[0][:0], 0 * CLEAN[0], np.sign(CLEAN[0]), no_pause, no_pause[:50]):
        speech = Speech(model, [samples])
        states = np.arange(speech.scorer.state_count, dtype=np.int32)
        assert np.isfinite(speech.scorer.score(speech.features[0], states)).all()


def test_combination_suits_a_model_that_was_not_trained_for_it(toy_model):
    plain = replace(toy_model, compensation=None)
    assert errors(replace(plain, compensation=Combining()), NOISY) < 0.6 * errors(plain, NOISY)


def test_frames_are_summed_as_their_sounds_are():
    front_end, sounds = Mfcc(), [Noise.synthetic(n, toy.RATE).samples[:32000] for n in (0, 1)]
    one, other = (sound / np.diff(sound).std() for sound in sounds)
    weights = band_weights(front_end)
    found = summed(front_end(one), front_end(other), weights, np.linalg.pinv(weights))
    wanted = front_end(one + other).mean(axis=0)
    assert np.abs(found.mean(axis=0) - wanted).max() < 0.2
    assert np.abs(front_end(one).mean(axis=0) - wanted).max() > 1


def test_the_default_enhances_only_noisy_speech(toy_model):
    assert isinstance(toy_model.compensation, Enhancing)
    assert toy_model.compensation.suit(toy_model, CLEAN)[1] is CLEAN
    cleaned = toy_model.compensation.suit(toy_model, NOISY)[1][0]
    assert (cleaned - CLEAN[0]).std() < 0.7 * (NOISY[0] - CLEAN[0]).std()


def test_prediction_against_plain_regression_and_at_known_conditions():
    rng = np.random.default_rng(0)
    noises, means, new = rng.normal(size=(12, 3)), rng.normal(size=(12, 5)), rng.normal(size=3)
    spread = np.tile(1 - 0.01 * noises.var(axis=0), (12, 1))
    linear = Prediction("linear", 0.5, tuple("abcdefghijkl"), noises, spread, np.zeros(0))
    centred = noises - noises.mean(axis=0)
    slopes = np.linalg.solve(centred.T @ centred + 0.5 * 12 * np.eye(3), centred.T @ means)
    wanted = means.mean(axis=0) + (new - noises.mean(axis=0)) @ slopes
    np.testing.assert_allclose(linear.weights(new) @ means, wanted, atol=1e-5)
    sure = replace(linear, form="probabilistic", ridge=1e-12)
    np.testing.assert_allclose(sure.weights(noises[4]) @ means, means[4], atol=1e-3)


def test_a_model_gains_a_condition_with_any_front_end(train, tmp_path):
    hum = np.sin(np.arange(40_000) * 0.3) + Noise.synthetic(1, toy.RATE).samples[:40_000]
    write_audio(tmp_path / "noises/hum.wav", [0.1 * hum.astype(np.float32)], toy.RATE, 1)
    options = {"features": "lpcc", "noises": tmp_path / "noises"}
    old = train("predictive:snrs=50:form=linear", tmp_path / "old.model", **options)
    write_audio(tmp_path / "noises/hum.wav", [0.1 * hum[::-1].astype(np.float32)], toy.RATE, 1)
    new = train(f"predictive:snrs=50/10:update={tmp_path / 'old.model'}", **options)
    # White noise at 50 dB is there once, but another hum does not take the place of the first.
    kinds = sorted(name.split()[0] for name in new.compensation.conditions)
    assert kinds == ["clean", "hum", "hum", "hum", "white", "white"]
    assert new.compensation.form == "linear"
    assert np.array_equal(new.scorer.means, old.scorer.means)
    assert errors(new, NOISY) < errors(old, NOISY)


@pytest.mark.parametrize("method", [Matched(snr=10), MultiCondition(snrs="10", copies=1)])
def test_models_that_learn_from_samples_hear_the_noise_too(toy_model, method):
    example = Example(toy_model.front_end(CLEAN[0]), [], sound=CLEAN[0])
    workers, voiced = Workers(), Voiced([example], toy_model.voice)
    ((groups, _),) = make_groups(workers, lambda group: ([group], None), [voiced])
    _, data = method.prepare(toy_model, TrainingSet(workers, groups))
    *_, heard = data.map(lambda _, examples: examples[0].samples())
    noise = heard - CLEAN[0]
    assert 0.25 < noise.std() / CLEAN[0].std() < 0.4
    assert np.array_equal(example.samples(), CLEAN[0])


def test_damaged_predictions_are_refused(toy_model):
    changes = np.zeros((1, 2, *toy_model.scorer.means.shape), np.int8)
    good = Prediction("linear", 0.3, ("clean",), np.zeros((1, 3)), np.ones((1, 3)), changes).state()
    for damage in ({"ridge": np.inf}, {"noise_variances": -np.ones((1, 3))}):
        with pytest.raises(ValueError, match="inconsistent"):
            Prediction.from_state(good | damage)
    with pytest.raises(UsageError, match="do not fit"):
        Prediction.from_state(good).suit(toy_model, CLEAN)


def test_a_folder_of_noises_is_bounded_and_may_hold_a_silent_file(tmp_path, monkeypatch, caplog):
    write_audio(tmp_path / "silent.wav", [0 * NOISY[0]], toy.RATE, 1)
    with pytest.raises(UsageError, match="no noise"):
        conditions.training_noises(tmp_path, [], toy.RATE)
    write_audio(tmp_path / "hiss.wav", [0.1 * WHITE.samples], toy.RATE, 1)
    monkeypatch.setattr(conditions, "_MOST_SECONDS_IN_ALL", 4)
    _, hiss = conditions.training_noises(tmp_path, [], toy.RATE)
    assert len(hiss.samples) <= 2 * toy.RATE and "silent.wav" in caplog.text


@pytest.mark.parametrize("method", [Enhancement(), Combination(), Predictive()])
def test_a_method_that_the_recogniser_would_not_use_says_so(toy_model, method, caplog):
    method.finish(toy_model, [])
    assert not caplog.text
    method.finish(replace(toy_model, matcher=SimpleNamespace(has_templates=True)), [])
    assert "Use `" in caplog.text


@pytest.mark.parametrize(
    ("robust", "options", "message"),
    [
        ("multi-condition:snrs=10/loud", {}, "no signal-to-noise ratio"),
        ("multi-condition:copies=0", {}, "copies"),
        ("multi-condition", {"noises": "nowhere"}, "does not exist"),
        ("matched:noise=nowhere", {}, "no recording"),
        ("predictive:ridge=0", {}, "regularise"),
        ("predictive:snrs=" + "/".join(map(str, range(40))), {}, "300 conditions"),
        ("predictive:update=english", {}, "is no file"),
        ("masking:level=1", {}, "decibels"),
        ("combination", {"features": "lpcc"}, "linear"),
    ],
)
def test_wrong_requests(train, robust, options, message):
    with pytest.raises(UsageError, match=message):
        train(robust, **options)
