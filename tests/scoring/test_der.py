import json
import re
import shutil
import subprocess

import numpy as np
import pytest

import sonorant
from sonorant.formats.registry import render
from sonorant.transcript import Transcript, Utterance, Word


def talk(*turns):
    return Transcript(tuple(Utterance(text, a, b, who) for who, a, b, text in turns))


def random_talk(random, names):
    turns = []
    for name in names:
        edges = np.cumsum(random.exponential(2, 24) + 0.01).round(2).reshape(-1, 2)
        turns += [(name, a, b, " ".join(random.choice([*"abcde"], 4))) for a, b in edges.tolist()]
    return talk(*turns)


@pytest.mark.skipif(not shutil.which("sctk"), reason="needs NIST SCTK")
@pytest.mark.parametrize("seed", range(8))
def test_agrees_with_md_eval(seed, tmp_path):
    random, collar = np.random.default_rng(seed), (0, 0.25)[seed % 2]
    for side, names in ("ref", "ABC"), ("hyp", "wxyz"[: 2 + seed % 3]):
        text = "".join(render(random_talk(random, names), "rttm", name=n) for n in ("one", "two"))
        (tmp_path / f"{side}.rttm").write_text(text)
    uem = tmp_path / "all.uem" if seed > 3 else None
    command = ["sctk", "md-eval", "-r", "ref.rttm", "-s", "hyp.rttm", "-c", str(collar)]
    if uem:
        uem.write_text("one 1 0 20\none 1 25 90\ntwo 1 3 40\n")
        command += ["-u", uem]
    report = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True).stdout
    ours = sonorant.score_der(tmp_path / "ref.rttm", tmp_path / "hyp.rttm", collar=collar, uem=uem)
    labels = "SCORED SPEAKER TIME", "MISSED SPEAKER TIME", "FALARM SPEAKER TIME", "ERROR TIME"
    theirs = [float(re.search(label + r" =\s*([\d.]+)", report)[1]) for label in labels]
    figures = [ours.speech, ours.missed, ours.false_alarm, ours.confusion]
    assert figures == pytest.approx(theirs, abs=0.011)


@pytest.mark.parametrize("seed", range(6))
def test_agrees_with_meeteval(seed):
    meeteval = pytest.importorskip("meeteval.wer")
    random = np.random.default_rng(seed)
    sides = random_talk(random, "ABC"), random_talk(random, "wxyz"[: 2 + seed % 3])
    texts = [
        {
            who: " ".join(u.text for u in side.utterances if u.speaker == who)
            for who in side.speakers
        }
        for side in sides
    ]
    theirs = meeteval.cp_word_error_rate(*texts)
    assert sonorant.score_speaker_wer(*sides).wer == pytest.approx(100 * theirs.error_rate)


def test_overlap_is_also_scored_alone():
    true = talk(("A", 0, 6, "aa bb cc"), ("B", 4, 8, "dd ee"))
    found = talk(("1", 0, 6, "aa bb cc"), ("2", 6, 8, "ee"))
    times, words = (
        sonorant.score_der(true, found, collar=0),
        sonorant.score_speaker_wer(true, found),
    )
    assert (times.der, times.overlap.der) == (20, 50)
    assert (words.wer, words.overlap.words, words.overlap.wer) == (20, 2, 50)


def test_word_times_decide_what_lies_in_overlap():
    words = Word("early", 0, 0.5), Word("too", 0.5, 1)
    true = Transcript((Utterance("early too", 0, 6, "A", None, words), Utterance("x", 3, 6, "B")))
    assert sonorant.score_speaker_wer(true, true).overlap.words == 1


def test_by_name_counts_swapped_speakers():
    true, swapped = (talk((a, 0, 2, "one"), (b, 2, 4, "two")) for a, b in ("AB", "BA"))
    assert sonorant.score_der(true, swapped).der == 0
    assert sonorant.score_der(true, swapped, by_name=True).der == 100
    assert sonorant.score_speaker_wer(true, swapped, by_name=True).wer == 100
    assert sonorant.score_der(true, Transcript()).der == 100


def test_commands(run, tmp_path):
    for side, end in ("ref", 4), ("hyp", 3):
        (tmp_path / side).mkdir()
        for format in "rttm", "stm":
            said = talk((side, 0, end, "a b c d"[: 2 * end]))
            (tmp_path / side / f"m.{format}").write_text(render(said, format, name="m"))
    sides = tmp_path / "ref", tmp_path / "hyp"
    assert json.loads(run("score", "der", *sides, "--collar", 0, "--json")[1])["der"] == 25
    assert "DER 21.43%" in run("score", "der", *sides)[1]
    assert "WER 25.00%" in run("score", "wer", *sides, "--speakers")[1]
    (tmp_path / "bad.rttm").write_text("SPEAKER m 1 0 soon <NA> <NA> A\n")
    status, _, message = run("score", "der", tmp_path / "bad.rttm", sides[1])
    assert status == 1 and "bad.rttm: line 1" in message


def test_hidden_folders_hold_no_references(tmp_path):
    turn = "SPEAKER a 1 0 5 <NA> <NA> anna <NA> <NA>\n"
    for name in "true/a.rttm", "true/.ipynb_checkpoints/a-checkpoint.rttm", "found/a.rttm":
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(turn)
    errors = sonorant.score_der(tmp_path / "true", tmp_path / "found")
    assert (errors.der, errors.missing) == (0, [])
