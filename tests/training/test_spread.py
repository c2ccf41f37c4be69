"""Training on a cluster, or with features on disk, gives what one machine's memory does."""

import logging
import shutil

import numpy as np
import pytest

import sonorant
from sonorant.errors import SonorantError
from sonorant.training.shards import summed
from sonorant.workers.cluster import Cluster

# Between them, these use every kind of step: new groups, a further scorer's frames, held values.
NOISY = {"robust": "multi-condition:copies=1:snrs=20", "acoustic": "codebook:realignments=1"}
RIVALS = {"units": "word:least=2", "transform": "pca", "discriminative": True}


@pytest.fixture(autouse=True)
def as_if_large(monkeypatch):
    monkeypatch.setattr("sonorant.training.shards._SHARD_FRAMES", (3000, 3000))
    monkeypatch.setattr("sonorant.tasks.voice_runs._SHORTEST", 20)


@pytest.fixture
def trained(toy_folder, tmp_path):
    def trained(**options):
        path, dictionary = tmp_path / "model", toy_folder / "toy.dict"
        speakers = sorted((toy_folder / "corpus").iterdir())[:3]
        sonorant.train(speakers, path, dictionary=dictionary, start="flat", **options)
        return path.read_bytes()

    return trained


def test_the_model_is_the_same_from_disk_and_from_a_cluster(trained, cluster, caplog):
    caplog.set_level(logging.INFO, "sonorant")
    usual = trained(**NOISY)
    assert "outgrow" not in caplog.text
    assert trained(**NOISY, memory=0.001) == usual
    assert "outgrow" in caplog.text
    assert trained(**NOISY, cluster=cluster) == usual


def test_killed_workers_change_nothing_and_no_frames_reach_the_client(
    trained, cluster, kill_worker, monkeypatch
):
    moments, shapes = (
        [("Training phones in context", 3), ("Training with speaker adaptation", 20)],
        [],
    )

    def progress(stage, done, total):
        if moments and (stage, done) == moments[0]:
            del moments[0]
            kill_worker()

    def opened(self, outcome, real=Cluster._opened):
        shapes.extend(shapes_in(found := real(self, outcome)))
        return found

    monkeypatch.setattr(Cluster, "_opened", opened)
    assert trained(**RIVALS, cluster=cluster, progress=progress) == trained(**RIVALS, memory=0)
    assert not moments
    frames = [shape for shape in shapes if shape[-1:] in [(13,), (40,)] and len(shape) == 2]
    assert shapes and set(frames) == {(41, 40)}  # the speakers' transforms


def test_recordings_that_change_before_they_are_read_again_are_noticed(
    toy_folder, tmp_path, cluster, kill_worker
):
    corpus = shutil.copytree(toy_folder / "corpus", tmp_path / "corpus")

    def progress(stage, done, total):
        if (stage, done) == ("Training phones", 0):
            for path in corpus.glob("*/03.wav"):
                path.write_bytes(b"not audio")
            kill_worker()

    options = {"dictionary": toy_folder / "toy.dict", "start": "flat", "cluster": cluster}
    with pytest.raises(SonorantError, match="have changed"):
        sonorant.train(corpus, **options, progress=progress)


def shapes_in(value):
    if isinstance(value, np.ndarray):
        yield value.shape
    elif isinstance(value, list | tuple):
        for part in value:
            yield from shapes_in(part)


def test_the_commands_take_relative_paths_and_name_a_bad_file(
    run, toy_folder, tmp_path, cluster, monkeypatch
):
    monkeypatch.chdir(tmp_path)  # the workers stay where they were started
    shutil.copytree(toy_folder / "corpus", "corpus")
    (tmp_path / "corpus/speaker1/03.wav").write_bytes(b"not audio")
    options = "corpus", "--dictionary", toy_folder / "toy.dict"
    status, _, said = run("train", *options, "-o", "m", "--start", "english", "--cluster", cluster)
    assert status == 1 and "speaker1/03.wav" in said and "Workers: 2." in said
    assert sonorant.info("m")["utterances"] == 83


def test_a_comparison_is_the_same_on_a_cluster(toy_folder, tmp_path, cluster):
    def compared(name, **where):
        options = {"dictionary": toy_folder / "toy.dict", "snr": "clean,-5", **where}
        runs = sonorant.compare(toy_folder / "corpus", tmp_path / name, **options)
        model = (tmp_path / name / runs[0].model).read_bytes()
        return [(run.failure, run.wer, run.errors) for run in runs], model

    here, there = compared("here"), compared("there", cluster=cluster)
    assert here == there and not here[0][0][0]


def test_sums_leave_their_terms_alone():
    terms = [(n, np.full(2, n), [n]) for n in (1, 2, 3)]
    np.testing.assert_equal(summed(terms), (6, [6, 6], [1, 2, 3]))
    np.testing.assert_equal(terms, [(n, [n, n], [n]) for n in (1, 2, 3)])
