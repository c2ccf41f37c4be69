import logging
import os
import sys
from pathlib import Path

import pytest
import toy

import sonorant
from sonorant.cli.app import main


@pytest.fixture(scope="session")
def data():
    """The folder of real speech, which is no part of the project."""
    folder = Path(os.environ.get("SONORANT_DATA", Path(__file__).parents[2] / "shared/data"))
    if not folder.is_dir():
        pytest.skip("needs real speech: set SONORANT_DATA to its folder")
    return folder


@pytest.fixture(scope="session")
def toy_folder(tmp_path_factory):
    """Holds `corpus` and `toy.dict`, in a synthetic language."""
    folder = tmp_path_factory.mktemp("toy")
    toy.write_corpus(folder / "corpus")
    toy.write_dictionary(folder / "toy.dict")
    return folder


@pytest.fixture(scope="session")
def toy_model(toy_folder):
    """Also saved as `toy.model` in `toy_folder`."""
    corpus, dictionary = toy_folder / "corpus", toy_folder / "toy.dict"
    return sonorant.train(corpus, toy_folder / "toy.model", dictionary=dictionary, start="flat")


@pytest.fixture(scope="session")
def local_cluster():
    """A scheduler, and two workers in processes of their own that come back when killed."""
    distributed = pytest.importorskip("distributed", reason="needs the extra `cluster`")
    options = {"n_workers": 2, "threads_per_worker": 1, "memory_limit": 0}
    options |= {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with distributed.LocalCluster(**options) as cluster:
        yield cluster


@pytest.fixture
def cluster(local_cluster):
    """The address of a cluster."""
    local_cluster.wait_for_workers(2)
    return local_cluster.scheduler_address


@pytest.fixture
def kill_worker(local_cluster):
    """Call it to end, without warning, the process of the worker that holds the most."""

    def kill():
        busiest = max(local_cluster.scheduler.workers.values(), key=lambda worker: worker.nbytes)
        local_cluster.workers[busiest.name].process.process._process.kill()

    return kill


@pytest.fixture
def run(monkeypatch, capsys):
    """Runs the command in this process, and gives its exit status, output and messages."""

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["sonorant", *map(str, arguments)])
        monkeypatch.setattr(logging.getLogger("sonorant"), "handlers", [])
        with pytest.raises(SystemExit) as exit:
            main()
        return exit.value.code, *capsys.readouterr()

    return run
