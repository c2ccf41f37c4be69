import json
from dataclasses import replace

import pytest
from typer.testing import CliRunner

from sonorant import SonorantError, score_boundaries, score_wer
from sonorant.cli.app import app
from sonorant.formats.registry import EXTENSIONS, render
from sonorant.scoring import edits
from sonorant.scoring.boundaries import Deviations
from sonorant.transcript import Phone, Transcript, Utterance, Word


@pytest.fixture
def write(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def write(files):
        for name, text in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(text, "utf-8")

    return write


def plain(text):
    return Transcript((Utterance(text),))


def timed(text):
    words = tuple(Word(word, n, n + 1) for n, word in enumerate(text.split()))
    return Transcript((Utterance(text, 0, len(words), words=words),), len(words))


def counts(result):
    return result.words, result.substitutions, result.deletions, result.insertions


def test_errors_are_counted_and_aligned():
    result = score_wer(plain("the cat sat on the mat"), plain("the bat sat on mat today too"))
    assert counts(result) == (6, 1, 1, 2)
    assert result.wer == pytest.approx(400 / 6)
    assert result.alignments[0].edits[1] == ("substitution", "cat", "bat")


def test_case_and_punctuation_count_only_on_request():
    sides = plain("“Well—it’s 3.5%, Zoe\u0308!” - Yes,no"), plain("well it's 3.5% zoë yes no")
    assert score_wer(*sides).wer == 0
    assert score_wer(plain("Yes, no"), plain("yes no"), keep_case=True).errors == 1
    assert score_wer(plain("Yes, No"), plain("yes no"), keep_punctuation=True).errors == 1
    assert score_wer(plain("we're 3.5 -1 $2"), plain("were 35 1 2")).errors == 4
    assert counts(score_wer(plain("你好，世界。"), plain("你 号世界"), characters=True)) == (
        4,
        1,
        0,
        0,
    )


@pytest.mark.parametrize("formats", ["txt", "json", "ctm", "textgrid", "srt", "txt,ctm,json,stm"])
def test_a_corpus_against_a_folder_of_results(write, caplog, formats):
    write({"ref/a/1.lab": "One, two three.", "ref/a/1.wav": "", "ref/README.txt": "Hello"})
    write({"ref/b/1.lab": "four five", "ref/b/2.lab": "six", "hyp/b/2.txt": "", "hyp/c/1.txt": "x"})
    write(
        {
            f"hyp/a/1{EXTENSIONS[f]}": render(timed("one to three"), f, name="1")
            for f in formats.split(",")
        }
    )
    result = score_wer("ref", "hyp")
    assert counts(result) == (6, 1, 3, 0)
    assert (result.missing, result.unpaired) == (["b/1"], ["c/1"])
    assert "b/1" in caplog.text
    assert {name: counts(own) for name, own in result.speakers.items()} == {
        "a": (3, 1, 0, 0),
        "b": (3, 0, 3, 0),
    }


LISTINGS = {
    "text": "s-1 a b\ns-2 c d\n",
    "kaldi/text": "s-1 a b\ns-2 c d\n",
    "kaldi.txt": "s-2 c d\n\ns-1\ta b\n",
    "nist.trn": ";; comment\na b (s-1)\nc d (S-2)\n",
    "nist.txt": "a b (s-1)\nc d (s-2)\n",
    "nist.ref": "a b (s-1)\nc d (s-2)\n",
    "nist.stm": "s-1 1 s 0 1 a b\ns-2 1 s 0 1 c d\n",
}


@pytest.mark.parametrize("name", [*LISTINGS, "kaldi"])
def test_listings_pair_by_name_on_either_side(write, name):
    write({**LISTINGS, "other/s/s-1.txt": "a b", "other/s/s-2.txt": "c x"})
    assert counts(score_wer(name, "other")) == counts(score_wer("other", name)) == (4, 1, 0, 0)


def test_first_words_and_list_numbers_are_not_names(write):
    write({"a.txt": "The cat\nA dog\n", "b.txt": "The cat A dog", "c.txt": "1. cat\n2. dog\n"})
    assert counts(score_wer("a.txt", "b.txt")) == (4, 0, 0, 0)
    assert counts(score_wer("a.txt", "c.txt")) == (4, 2, 0, 0)


def test_kaldi_segments_pair_by_recording_or_by_utterance(write):
    write({"k/text": "u2 c\nu1 a b\n", "k/segments": "u1 talk 0 1\nu2 talk 1 2\n"})
    write({"hyp/talk.txt": "a b x", "hyp.txt": "u1 a b\nu2 x\n"})
    assert counts(score_wer("k", "hyp")) == counts(score_wer("k", "hyp.txt")) == (3, 1, 0, 0)


def test_markup_is_read_in_nist_files_only(write):
    write({"r.trn": "a { b / c d / @ } (uh) e (x)", "h.trn": "a c d e (x)"})
    assert counts(score_wer("r.trn", "h.trn")) == (5, 0, 0, 0)
    assert counts(score_wer(plain("a (uh) {b"), plain("a b"))) == (3, 0, 1, 0)


def test_stm_places_words_by_time(write):
    write({"r.stm": "f A x 0 1 a b\nf A x 1 3 IGNORE_TIME_SEGMENT_IN_SCORING\nf A y 3 4 c\n"})
    assert counts(score_wer("r.stm", timed("a b noise c"))) == (3, 0, 1, 0)


def test_speakers_who_take_turns_are_read_in_time_order():
    a, b, c = timed("a b c").words
    both = Transcript(
        (Utterance("a c", speaker="x", words=(a, c)), Utterance("b", speaker="y", words=(b,)))
    )
    result = score_wer(both, plain("a d c"))
    assert {name: own.wer for name, own in result.speakers.items()} == {"x": 0, "y": 100}


def test_the_interval_is_seeded_and_as_wide_as_theory_says():
    sides = [plain("a")] * 400, [plain("a"), plain("b")] * 200
    result = score_wer(*sides)
    assert result.interval == score_wer(*sides).interval
    assert result.interval == pytest.approx((50 - 1.96 * 2.5, 50 + 1.96 * 2.5), abs=0.5)
    assert [(c.reference, c.hypothesis, c.count) for c in result.confusions] == [("a", "b", 200)]


@pytest.mark.parametrize(
    ("files", "sides", "cause"),
    [
        ({"r/a.lab": "a", "h/b.txt": "a"}, ("r", "h"), "no hypothesis has"),
        ({"r/a.lab": "a", "h/a.wav": ""}, ("r", "h"), "no transcripts"),
        ({"r/a.lab": "a", "h/a.json": "{"}, ("r", "h"), "a.json"),
        ({"r.txt": "...", "h.txt": "a"}, ("r.txt", "h.txt"), "no words"),
        ({"r.txt": "a"}, ("r.txt", "h.txt"), "does not exist"),
        ({"r.trn": "a (x)\nb"}, ("r.trn", "r.trn"), "r.trn: line 2"),
        ({"r.trn": "a (x)\nb (x)"}, ("r.trn", "r.trn"), "line 2 repeats"),
        ({"r.trn": "{ a / b (x)"}, ("r.trn", "r.trn"), "x: the braces"),
        ({"r.txt": "a " * 11}, ("r.txt", "r.txt"), "more than 10 words"),
    ],
)
def test_bad_input_is_named(write, monkeypatch, files, sides, cause):
    monkeypatch.setattr(edits, "MAX_WORDS", 10)
    write(files)
    with pytest.raises(SonorantError, match=cause):
        score_wer(*sides)


def grid(text, labels, times):
    phones = tuple(map(Phone, labels.split(), times, times[1:]))
    word = Word(text, times[0], times[-1], phones=phones)
    return Transcript((Utterance(text, words=(word,)),), 1.0)


TRUE = grid("cats", "K AE1 T S", [0.1, 0.2, 0.3, 0.4, 0.5])
FOUND = grid("Cats.", "k ae0 t z", [0.11, 0.22, 0.26, 0.4, 0.56])


def test_boundaries_count_where_labels_agree():
    result = score_boundaries({"a": TRUE, "b": TRUE}, {"a": FOUND})
    assert result.words == Deviations(35, 35, 50, 50, 50, 50)
    assert result.phones == Deviations(30, 30, 0, 50, 100, 33.3)
    assert result.missing == ["b"]
    assert score_boundaries(TRUE, timed("dogs")).words == Deviations()
    with pytest.raises(SonorantError, match="no timed words"):
        score_boundaries(TRUE, replace(FOUND, utterances=()))


def test_phones_between_words_are_scored(write):
    for name, onset in (("r", 0.5), ("h", 0.52)):
        word = Word("a", 0.1, onset, phones=(Phone("a", 0.1, onset), Phone("t", onset, 0.7)))
        text = render(Transcript((Utterance("a", words=(word,)),), 1), "textgrid", name=name)
        write({f"{name}.TextGrid": text})
    assert score_boundaries("r.TextGrid", "h.TextGrid").phones.mean_ms == 20


def test_errors_of_seconds_come_with_a_warning(caplog):
    assert score_boundaries(timed("a b"), timed("x y z a b")).words.mean_ms == 3000
    assert "repeats a passage" in caplog.text


def test_the_commands(write):
    write({"r/a.TextGrid": render(TRUE, "textgrid", name="a"), "h/a.txt": "cats"})
    write({"h/a.json": render(FOUND, "json", name="a"), "x.txt": "\x1b[2J cats"})

    def run(command):
        return CliRunner().invoke(app, ["score", *command.split()], catch_exceptions=False).stdout

    assert json.loads(run("boundaries r h --json"))["words"]["mean_ms"] == 35
    assert run("boundaries r h").splitlines()[2].split()[:2] == ["phones", "30.0"]
    assert json.loads(run("wer r x.txt --json"))["wer"] == 100
    shown = run("wer r x.txt --alignments")
    assert "ref: *       cats\nhyp: \\x1b[2j cats\n     I\n" in shown
    assert shown.endswith("WER 100.00%\n")
