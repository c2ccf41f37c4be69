from math import inf

import numpy as np
import pytest
from htk_files import MFCC_0, feature_file, mlf, waveform

from sonorant.corpus.layouts import find_audio, read_corpus, read_pair
from sonorant.errors import UsageError
from sonorant.formats.labels import parse_lab, parse_txt

ROWS = np.arange(60).reshape(20, 3)
SOUND, FEATURES = waveform(range(1000)), feature_file(ROWS, MFCC_0)


@pytest.fixture
def make(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def make(files):
        for name, content in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_bytes(
                content if isinstance(content, bytes) else content.encode()
            )

    return make


def listing(corpus):
    return [(str(r.name), r.speaker, r.transcript.text) for r in corpus.recordings]


def test_patterns_find_their_recordings(make):
    names = "x/a/1.wav", "x/b/1.wav", "x/b/two words.wav", "x/b/yes_3.wav", "x/b/far.wav"
    labels = {"*/a/1.lab": ["A"], "/old/disk/b/1.lab": ["B"], "two words.lab": ["C"]}
    labels = mlf(labels | {"*/yes_?.lab": ["YES"]}) + '"*" -> "labels"\n'
    make(dict.fromkeys(names, SOUND) | {"l.mlf": labels, "labels/far.lab": "sil\nD\n"})
    make({"s.scp": "\r\n\r\n".join(names).replace("x/a/", "x\\a\\")})
    expected = [("a/1", "a", "A"), ("b/1", "b", "B"), ("b/two words", "b", "C")]
    expected += [("b/yes_3", "b", "YES"), ("b/far", "b", "D")]
    assert listing(read_corpus(["s.scp", "l.mlf"])) == expected
    assert listing(read_pair("s.scp", "l.mlf")) == expected
    assert sorted(listing(read_corpus(["l.mlf", "x"]))) == sorted(expected)


@pytest.mark.parametrize("pattern", ["*/a/1.lab", "/old/a/1.lab"])
def test_a_namesake_in_another_folder_does_not_take_the_labels(make, pattern):
    make({"a/1.wav": SOUND, "b/1.wav": SOUND, "s.scp": "a/1.wav\nb/1.wav"})
    make({"s.mlf": mlf({pattern: ["one"]})})
    corpus = read_corpus(["s.scp"])
    assert listing(corpus) == [("a/1", "a", "one")] and "no labels" in corpus.problems[0].cause


def test_a_script_alone_takes_labels_beside_it_or_beside_its_files(make):
    make({"a.wav": SOUND, "a.lab": "one", "s.scp": "a.wav"})
    assert listing(read_corpus(["s.scp"])) == [("a", "", "one")]
    make({"s.mlf": mlf({"*/a.lab": ["two"]})})
    assert listing(read_corpus(["s.scp"])) == [("a", "", "two")]
    with pytest.raises(UsageError, match="no recordings"):
        read_corpus(["s.mlf"])


def test_two_columns_give_the_source_while_it_is_there(make):
    make({"a b.wav": SOUND, "c.mfc": FEATURES, "l.mlf": mlf({"*/c.lab": ["one"]})})
    for line, used in (('"a b.wav"\tc.mfc', "a b.wav"), ("gone.wav c.mfc", "c.mfc")):
        make({"s.scp": line})
        (recording,) = read_corpus(["s.scp", "l.mlf"]).recordings
        assert (recording.audio.path.name, recording.transcript.text) == (used, "one")


def test_ranges_are_inclusive_and_logical_names_stay_inside(make):
    make({"all.x": FEATURES, "all.wav": SOUND, "f.scp": "../../u.mfc=all.x[2,4]\nv=all.x[5,20]"})
    corpus = find_audio(["f.scp"])
    (recording,) = corpus.recordings
    assert str(recording.name) == "u" and np.array_equal(recording.audio.vectors(), ROWS[2:5])
    assert "no frame 20" in corpus.problems[0].cause
    make({"w.scp": "u=all.wav[10,13]"})
    audio = find_audio(["w.scp"]).recordings[0].audio
    assert (32768 * audio.read()).tolist() == [10, 11, 12, 13] and audio.duration() == 4 / 16000


def test_each_bad_line_is_named_and_the_rest_is_read(make):
    files = dict.fromkeys(("a.mfc", "b.mfc", "c.mfc", "d.mfc"), FEATURES)
    files |= {"e.mfc": feature_file(ROWS), "f.mfc": FEATURES[:-1], "g.wav": SOUND}
    labels = mlf({f"*/{name}.lab": ["one"] for name in "abdefg"}) + '"*/d.lab"\ntwo\n.\n'
    make(files | {"l.mlf": labels, "s.scp": "\n".join([*files, "a.mfc", "gone", "x cat a |"])})
    corpus = read_corpus(["s.scp", "l.mlf"])
    assert [name for name, *_ in listing(corpus)] == ["a", "b"]
    causes = " ".join(problem.cause for problem in corpus.problems)
    for cause in ("no labels", "differ", "of USER", "cut short", "holds sound", "same outputs"):
        assert cause in causes
    assert "line 9: there is no file" in causes and "never run" in causes


@pytest.mark.parametrize(
    ("lines", "text"),
    [
        (["SENT-START", "TWENTY-ONE", "\\'EM", "10", "</s>"], "TWENTY-ONE 'EM 10"),
        (["sil", "sil-a+b", "a-b+sil", "sp", "c"], "a b c"),
        (["0 1000000 sil", "1000000 2000000 a+b", "2000000 3000000 a-b"], "a b"),
        (["0 one -12.5", "5000000 two -3.0", "///", "0 three"], "one two"),
        (["w ONE", "ah", "n", "sp", "t TWO", "uw"], "ONE TWO"),
        (["caf\\303\\251"], "café"),
    ],
)
def test_labels_give_their_words_or_phones(make, lines, text):
    make({"a.wav": SOUND, "s.scp": "a.wav", "s.mlf": mlf({"*/a.lab": lines})})
    assert listing(read_corpus(["s.scp"])) == [("a", "", text)]


def test_long_timed_labels_are_cut_at_their_pauses(make):
    lines = [f"{n * 10**7} {n * 10**7 + 7 * 10**6} w{n}" for n in range(100)]
    make({"a.wav": SOUND, "s.scp": "a.wav", "s.mlf": mlf({"*/a.lab": lines})})
    transcript = read_corpus(["s.scp"]).recordings[0].transcript
    assert transcript.text.split() == [f"w{n}" for n in range(100)]
    for utterance in transcript.utterances:
        first, last = (int(utterance.text.split()[i][1:]) for i in (0, -1))
        assert first - 0.3 < utterance.start <= first and 0.7 <= utterance.end - last < 1
        assert last - first < 20


@pytest.mark.parametrize(
    ("parse", "text", "said", "end"),
    [
        (parse_lab, "0 500000 x^x-a+b=c@1[2]\n500000 900000 x^x-a+b=c@1[3]", "a", 0.09),
        (parse_lab, "separator ;\n#\n0.2 125 pau\n0.5 125 a\n0.7 125 b\n", "a b", 0.7),
        (parse_lab, "sil\none\nsp\ntwo\nsil\n", "one two", inf),
        (parse_txt, "0\t2\thi\n\\\t100.0\t900.0\n2\t2.5\tyou\n", "hi you", 2.5),
        (parse_txt, "0 46797 She had your suit.\n", "She had your suit.", inf),
    ],
)
def test_other_kinds_of_label_file(parse, text, said, end):
    transcript = parse(text)
    assert (transcript.text, (transcript.words or transcript.utterances)[-1].end) == (said, end)


def test_the_labels_may_come_first_and_a_script_may_be_a_text_file(make):
    labels = mlf({"*/a.lab": ["one"], "*/b.lab": ["two"]})
    make({"a.wav": SOUND, "b.wav": SOUND, "s.txt": "a.wav\nb.wav", "l.mlf": labels})
    assert listing(read_pair("l.mlf", "s.txt")) == [("a", "", "one"), ("b", "", "two")]


def test_a_script_without_its_labels_gets_one_message(make):
    make({"a.mfc": FEATURES, "b.mfc": FEATURES, "s.scp": "a.mfc\nb.mfc"})
    (problem,) = read_corpus(["s.scp"]).problems
    assert "master label file" in problem.remedy
