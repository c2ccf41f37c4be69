import json

import numpy as np
import pytest
from media import encode, syllables
from scipy import signal
from typer.testing import CliRunner

from sonorant.cli.app import app
from sonorant.tasks.check import check

VOICE = syllables(3)
TELEPHONE = signal.butter(8, [300, 3400], "band", fs=16000, output="sos")
HISS = np.random.default_rng(0).normal(0, 0.01, 48000)
# Name: samples, transcript, and the one problem that they have.
CASES = {
    "clean": (VOICE, "la mano", None),
    "right": (np.c_[HISS, VOICE], "la mano", None),
    "guess": (VOICE, "la lama lama", None),
    "clipped": (np.clip(VOICE, -0.1, 0.1), "la", "clipping"),
    "faint": (VOICE / 100, "la", "low level"),
    "narrow": (signal.sosfilt(TELEPHONE, VOICE), "la", "narrow band"),
    "hiss": (HISS, "la", "steady sound"),
    "silent": (0 * VOICE, "la", "silent"),
    "crowded": (VOICE, "mano " * 30, "more text than"),
    "russian": (VOICE, "добрый день", "not in the model's language"),
    "wordless": (VOICE, "...", "no words"),
}


@pytest.fixture(scope="module")
def corpus(tmp_path_factory):
    folder = tmp_path_factory.mktemp("check") / "corpus"
    for name, (samples, text, _) in CASES.items():
        encode(folder / f"{name}.wav", samples).with_suffix(".lab").write_text(text, "utf-8")
    encode(folder / "late.wav", VOICE).with_suffix(".stm").write_text("x 1 A 0 1 la\nx 1 A 4 5 la")
    encode(folder / "lone.wav", VOICE)
    (folder / "junk.wav").write_text("junk")
    (folder / "junk.lab").write_text("la")
    (folder.parent / "words.dict").write_text("la l a\nmano m a n o\nmal m a l\nalma a l m a\n")
    return folder


def test_each_problem_is_found_once_and_nothing_else(corpus):
    checkup = check(corpus, dictionary=corpus.parent / "words.dict", language="es")
    expected = {name: cause for name, (_, _, cause) in CASES.items() if cause}
    expected |= {"late": "outside the audio", "lone": "no transcript", "junk": "cannot be read"}
    assert len(checkup.findings) == len(expected)
    for name, cause in expected.items():
        (finding,) = (f for f in checkup.findings if f.path.startswith(str(corpus / name)))
        assert cause in finding.cause
        assert finding.remedy
    assert (checkup.done, checkup.doubtful, checkup.failed) == (3, 5, 6)
    (unknown,) = checkup.unknown_words
    assert (unknown.word, unknown.count, unknown.guesses[0]) == ("lama", 2, "l a m a")


def test_the_command_prints_findings_and_a_tally(corpus):
    arguments = ["check", str(corpus), "--language", "es"]
    arguments += ["--dictionary", str(corpus.parent / "words.dict")]
    result = CliRunner().invoke(app, arguments)
    assert result.exit_code == 1
    assert "l a m a" in result.stdout and "clipped.wav: clipping" in result.stdout
    assert result.stderr.endswith("3 done, 5 doubtful, 6 failed\n")
    assert json.loads(CliRunner().invoke(app, [*arguments, "--json"]).stdout)["failed"] == 6
