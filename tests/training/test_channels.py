import numpy as np
import pytest
import toy
from scipy import signal

import sonorant
from sonorant.errors import SonorantError


def muffled(sentence):
    samples = signal.lfilter([0.1], [1, -0.9], sentence.samples).astype(np.float32)
    return sentence._replace(samples=samples)


@pytest.fixture(scope="module")
def corpora(tmp_path_factory):
    folder = tmp_path_factory.mktemp("corpora")
    for speaker in range(6):
        for n in range(10):
            said = toy.say(toy.random_words(5, 100 * speaker + n), speaker, n)
            name, said = ("wall", muffled(said)) if speaker % 2 else ("studio", said)
            toy.save(said, folder / f"{name}/{speaker}/{n}")
    return [folder / "studio", folder / "wall"]


@pytest.mark.parametrize(
    ("transforms", "trees"), [("own", "shared"), ("shared", "own"), ("own", "own")]
)
def test_each_voice_is_heard_with_its_corpus_s_parts(
    corpora, toy_folder, tmp_path, transforms, trees
):
    options = {
        "dictionary": toy_folder / "toy.dict",
        "robust": f"channels:{transforms=!s}:{trees=!s}",
    }
    sonorant.train(corpora, tmp_path / "both.model", **options)
    model = sonorant.load_model(tmp_path / "both.model")
    assert sonorant.info(model)["corpora"] == ["studio", "wall"]
    said = toy.say(toy.random_words(16, 7), 2, 99)
    for own, heard in zip(model.channel_models, (said, muffled(said)), strict=True):
        assert np.array_equal(own.projection, model.projection) == (transforms == "shared")
        assert model.for_channel([heard.samples]) is own
        (result,) = sonorant.transcribe(heard.samples, rate=toy.RATE, model=model)
        assert (
            sonorant.score_wer(
                sonorant.align(heard.samples, said.text, rate=toy.RATE, model=model), [result]
            ).wer
            < 15
        )
    hiss = np.diff(said.samples, 4)
    assert model.for_channel([hiss]) is model


def test_one_corpus_is_refused(toy_folder):
    with pytest.raises(SonorantError, match="needs 2 to 16 corpora"):
        sonorant.train(toy_folder / "corpus", dictionary=toy_folder / "toy.dict", robust="channels")


def test_only_gaussians_are_trained_for_each_corpus(corpora, toy_folder):
    options = {"dictionary": toy_folder / "toy.dict", "robust": "channels"}
    with pytest.raises(SonorantError, match="only Gaussians"):
        sonorant.train(corpora, acoustic="codebook", **options)


def test_a_corpus_of_one_word_cannot_have_trees_of_its_own(corpora, toy_folder, tmp_path):
    toy.save(toy.say(["masi"]), tmp_path / "tiny/word")
    options = {"dictionary": toy_folder / "toy.dict", "robust": "channels:trees=own"}
    with pytest.raises(SonorantError, match=r"tiny' has .* too little"):
        sonorant.train([corpora[0], tmp_path / "tiny"], **options)


def test_adapting_starts_from_the_nearest_corpus_s_parts_or_leaves_them_all(
    corpora, toy_folder, tmp_path
):
    model = sonorant.train(corpora, dictionary=toy_folder / "toy.dict", robust="channels")
    for n in range(8):
        toy.save(muffled(toy.say(toy.random_words(5, n), 3, 50 + n)), tmp_path / f"new/{n}")
    adapted = sonorant.adapt(model, tmp_path, method="map")
    np.testing.assert_array_equal(adapted.projection, model.channels[1].projection)
    assert sonorant.adapt(model, tmp_path / "new/0.wav").channels is model.channels
