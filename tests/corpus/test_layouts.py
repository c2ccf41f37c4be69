import numpy as np
import pytest
from media import encode, syllables

from sonorant.corpus.layouts import find_audio, read_corpus, read_pair, read_transcripts
from sonorant.errors import UsageError
from sonorant.formats.registry import render
from sonorant.transcript import Mark, Tier, Transcript, Utterance, Word


def make(root, files):
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text, encoding="utf-8")
    return root


def listing(corpus):
    return [(str(r.name), r.speaker, r.transcript and r.transcript.text) for r in corpus.recordings]


def test_awkward_names(tmp_path):
    files = {"a/01.wav": "", "a/01.lab": "one", "b/01.WAV": "", "b/01.TXT": "two\nlines"}
    files |= {
        "e\u0301 5%.v1.2.mp3": "",
        "é 5%.v1.2.txt": "three",
        "a/._01.wav": "",
        ".git/x.wav": "",
    }
    corpus = read_corpus([make(tmp_path, files | {"README.txt": "about"})])
    assert listing(corpus) == [
        *[("e\u0301 5%.v1.2", "", "three"), ("a/01", "a", "one"), ("b/01", "b", "two lines")]
    ]
    assert not corpus.problems
    assert read_transcripts(tmp_path)[0].keys() == {name for name, _, _ in listing(corpus)}


def test_what_is_left_out_is_named(tmp_path):
    files = {"1.wav": "", "1.mp3": "", "1.lab": "one", "2.wav": "", "3.wav": "", "3.lab": " \n"}
    corpus = read_corpus([make(tmp_path, files | {"4.lab": "x", "5.wav": "", "5.TextGrid": "x"})])
    assert listing(corpus) == [("1", "", "one")]
    causes = {problem.path.name: problem.cause for problem in corpus.problems}
    expected = {"1.mp3": "same outputs", "2.wav": "no transcript", "3.lab": "empty"}
    expected |= {"4.lab": "no audio", "5.TextGrid": "not a valid"}
    assert causes.keys() == expected.keys()
    assert all(cause in causes[name] for name, cause in expected.items())
    assert len(find_audio([tmp_path]).recordings) == 4
    assert listing(read_pair(tmp_path / "2.wav", tmp_path / "4.lab")) == [("2", "", "x")]
    with pytest.raises(UsageError):
        read_corpus([tmp_path / "nowhere"])


def test_several_corpora_share_no_speakers_or_names(tmp_path):
    make(tmp_path, {f"{c}/s/1.{kind}": c for c in "xy" for kind in ("wav", "lab")})
    corpus = read_corpus([tmp_path / "x", tmp_path / "y", tmp_path / "x"])
    assert listing(corpus) == [("x/s/1", "x/s", "x"), ("y/s/1", "y/s", "y")]
    files = find_audio([tmp_path / "x/s/1.wav", tmp_path / "y/s/1.wav"])
    assert listing(files) == [("x/s/1", "", None), ("y/s/1", "", None)]


@pytest.mark.parametrize(("text", "winner"), [("a big dog", "1.TextGrid"), ("other", "1.lab")])
def test_a_corrected_alignment_wins_over_its_plain_text(tmp_path, text, winner):
    words = tuple(Word(word, at, at + 1) for at, word in enumerate(text.split()))
    grid = render(Transcript((Utterance(text, words=words),)), "textgrid", name="1")
    corpus = read_corpus([make(tmp_path, {"1.wav": "", "1.lab": "A big cat.", "1.TextGrid": grid})])
    assert corpus.recordings[0].transcript_path.name == winner


@pytest.mark.parametrize(
    ("names", "left_gain", "channels"),
    [
        (["A", "notes", "B"], 1, [0, 1]),
        (["A", "B", ""], 1, [0, 1]),
        (["A", "B", "C", "D"], 1, [0, 0, 1, 1]),
        (["A", "B", "C"], 1, [None] * 3),
        (["A", "B", "", ""], 1, [None] * 2),
        (["A", "B"], 0, [None] * 2),
    ],
)
def test_stereo_tiers(tmp_path, names, left_gain, channels):
    encode(tmp_path / "1.wav", np.c_[left_gain * syllables(2), syllables(2, seed=1)])
    tiers = tuple(Tier(name, (Mark("hi", 0, 1),) if name else ()) for name in names)
    make(tmp_path, {"1.TextGrid": render(Transcript(tiers=tiers), "textgrid", name="1")})
    utterances = read_corpus([tmp_path]).recordings[0].transcript.utterances
    assert [utterance.channel for utterance in utterances] == channels


def test_kaldi_folder(tmp_path):
    scp = f"../r audio/my file.wav\nbad touch {tmp_path}/ran |\n"
    files = {"audio/my file.wav": "", "data/wav.scp": scp, "data/text": "u1 one\nu2 two\nu3 x\n"}
    files |= {"data/segments": "u2 ../r 2 -1\nu1 ../r 0 1.5\n", "data/utt2spk": "u1 A\nu2 B\n"}
    corpus = read_corpus([make(tmp_path, files) / "data"])
    (recording,) = corpus.recordings
    assert recording.audio.path == tmp_path / "audio/my file.wav"
    assert len(recording.name.parts) == 1
    assert recording.transcript.utterances == (
        *(Utterance("one", 0, 1.5, "A"), Utterance("two", 2, speaker="B")),
    )
    assert ["no times" in str(corpus.problems[0]), "never run" in str(corpus.problems[1])] == [1, 1]
    assert not (tmp_path / "ran").exists()
    (tmp_path / "data/segments").unlink()
    make(tmp_path, {"data/wav.scp": "u1 x.wav\n", "data/text": "u1 one\n"})
    assert listing(read_corpus([tmp_path / "data"])) == [("u1", "A", "one")]
