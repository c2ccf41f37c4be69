from dataclasses import replace

import numpy as np
import pytest
import toy

import sonorant
from sonorant.acoustic.gmm import Gmm
from sonorant.model.recogniser import Recogniser
from sonorant.model.speech import Speech
from sonorant.ngram.kneser_ney import estimate
from sonorant.training import discriminative
from sonorant.training.discriminative import extended_baum_welch


def moments(frames):
    return np.concatenate([[len(frames)], frames.sum(axis=0), (frames**2).sum(axis=0)])[None]


def gaussian(rng):
    means, variances = rng.normal(size=(1, 3)), rng.uniform(0.5, 2, (1, 3))
    parts = (part.astype(np.float32) for part in (np.ones(1), means, variances))
    return Gmm(np.array([0, 1], np.int32), *parts)


@pytest.mark.parametrize("seed", range(20))
def test_an_update_favours_one_side_and_keeps_variances_positive(seed):
    rng = np.random.default_rng(seed)
    old = gaussian(rng)
    right, wrong = (rng.normal(rng.normal(0, 3), 3, (rng.integers(400), 3)) for _ in range(2))
    new = extended_baum_welch(old, np.array([moments(right), moments(wrong)]))

    def margin(scorer):
        state = np.zeros(1, np.int32)
        return np.subtract(*(scorer.score(f.astype("f4"), state).sum() for f in (right, wrong)))

    assert np.all(new.variances > 0)
    assert margin(new) > margin(old)


def test_without_rivals_much_data_gives_its_own_moments():
    rng = np.random.default_rng(0)
    frames = rng.normal(0.2, 1.2, (200_000, 3))
    old = replace(gaussian(rng), means=np.zeros((1, 3), "f4"), variances=np.ones((1, 3), "f4"))
    new = extended_baum_welch(old, np.array([moments(frames), moments(frames[:0])]))
    assert np.allclose(new.means, frames.mean(axis=0), atol=0.01)
    assert np.allclose(new.variances, frames.var(axis=0), atol=0.01)


def test_the_lattice_s_best_path_has_the_states_of_the_forced_alignment(toy_model):
    sentence = toy.say(toy.random_words(8, 1), speaker=2)
    speech = Speech(toy_model, [sentence.samples])
    said = speech.match_exactly(0, toy_model.lexicon.tokenise(sentence.text)).alignment
    recogniser = Recogniser(toy_model, estimate([list(toy.WORDS)], 1), discriminative._SEARCH)
    unadapted = replace(toy_model, scorer=speech.scorer)
    rivals = discriminative._rivals(unadapted, recogniser, speech.features[0], said)
    assert np.mean(rivals.right >= 0) > 0.95
    leads = rivals.lead(np.zeros(len(rivals.frames), np.float32))
    assert np.allclose(np.bincount(rivals.frames, leads), 0, atol=1e-6)


def test_training_moves_only_the_adapted_gaussians(toy_folder, toy_model):
    corpus, dictionary = toy_folder / "corpus", toy_folder / "toy.dict"
    model = sonorant.train(corpus, dictionary=dictionary, start="flat", discriminative=True)
    assert np.array_equal(model.scorer.offsets, model.first_pass_scorer.offsets)
    assert np.array_equal(model.first_pass_scorer.means, toy_model.first_pass_scorer.means)
    assert not np.array_equal(model.scorer.means, toy_model.scorer.means)
    sentence = toy.say(toy.random_words(10, 7), speaker=7)
    assert (
        sonorant.transcribe(sentence.samples, rate=toy.RATE, model=model)[0].text == sentence.text
    )
