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
