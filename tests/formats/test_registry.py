"""Every format, written and read back."""

import csv
import gc
import io
from dataclasses import replace
from itertools import pairwise
from math import inf
from pathlib import Path

import numpy as np
import pytest
from praatio import textgrid

from sonorant.errors import SonorantError
from sonorant.formats.registry import (
    EXTENSIONS,
    TRANSCRIPT_SUFFIXES,
    read_recordings,
    read_transcript,
    render,
)
from sonorant.transcript import Mark, Phone, Status, Tier, Transcript, Utterance, Word


def word(text, start, end, status=Status.ALIGNED):
    middle = round((start + end) / 2, 3)
    phones = Phone("a", start, middle, 0.5), Phone("ʃ", middle, end, 0.25)
    return Word(text, start, end, 0.75, status, phones)


def said(speaker, start, end, *words):
    return Utterance(" ".join(w.text for w in words if w.text), start, end, speaker, words=words)


def unsaid(text, time):
    return Word(text, time, time, status=Status.NOT_SPOKEN)


ANN = said("Ann", 0.5, 2.0, word("=SUM(A1)", 0.5, 1.0), word('"café",', 1.0, 2.0), unsaid("x", 2.0))
AGAIN = said("Ann", 2.0, 3.0, unsaid("y", 2.0), word("'tis", 2.0, 2.5, Status.GUESSED))
CHAT = Word("", 2.25, 2.5, status=Status.UNTRANSCRIBED)
BOB = said("Bob", 0.25, 2.5, word("<b>", 0.75, 1.5), word("1990", 1.5, 2.0), CHAT)
TIERS = (
    Tier("Ann", (Mark("old text", 0.5, 2.0), Mark("more", 2.0, 3.0))),
    Tier("blank"),
    Tier("Bob", (Mark('item [1]:\n"IntervalTier"', 0.25, 2.5),)),
    Tier("pins", (Mark("", 1.0, 1.0),), points=True),
)
MEETING = Transcript((BOB, ANN, AGAIN), 4.0, tiers=TIERS)


@pytest.fixture
def saved(tmp_path):
    def save(transcript, format):
        path = tmp_path / f"talk{EXTENSIONS[format]}"
        path.write_text(render(transcript, format, name="my talk"), encoding="utf-8")
        return path

    return save


@pytest.fixture
def parsed(tmp_path):
    def parse(suffix, text):
        (tmp_path / f"a.{suffix}").write_text(text, encoding="utf-8")
        return read_transcript(tmp_path / f"a.{suffix}")

    return parse


def outline(transcript):
    return [(u.speaker, u.start, u.end, u.text) for u in transcript.utterances]


def test_json_is_lossless(saved):
    whole = replace(MEETING, audio=Path("a.wav"), language="en", timing="aligner", doubts=("hm",))
    whole = replace(whole, utterances=(*whole.utterances, Utterance("later", channel=1)))
    assert read_transcript(saved(whole, "json")) == whole


def test_csv_keeps_everything_and_runs_nothing(saved):
    assert read_transcript(saved(MEETING, "csv")).utterances == MEETING.utterances
    texts = ["=1", "+1", "-x", "@a", "'=1", "''-1", "'tis"]
    risky = Transcript(tuple(Utterance(text, speaker=text) for text in texts))
    cells = [
        cell for row in csv.reader(io.StringIO(render(risky, "csv", name="a"))) for cell in row
    ]
    assert not any(cell.startswith(tuple("=+-@")) for cell in cells)
    assert read_transcript(saved(risky, "csv")) == risky


@pytest.mark.parametrize("format", ["textgrid", "eaf"])
def test_tiers_come_back_as_words_and_keep_their_order(saved, format):
    back = read_transcript(saved(MEETING, format))
    assert outline(back) == outline(MEETING)
    assert back.tiers == TIERS
    for ours, theirs in zip(MEETING.words, back.words, strict=True):
        assert theirs.start == pytest.approx(ours.start, abs=0.0011)
        assert [(p.label, p.end) for p in theirs.phones] == [(p.label, p.end) for p in ours.phones]
        if format == "eaf":
            assert replace(theirs, start=ours.start, end=ours.end) == ours
        else:
            assert (theirs.status is Status.NOT_SPOKEN) == (ours.status is Status.NOT_SPOKEN)


def test_praatio_reads_our_textgrid(saved):
    tiers = (*TIERS[:2], Tier("Bob - words", (Mark("mine", 0, 1),)), TIERS[3])
    grid = textgrid.openTextgrid(saved(replace(MEETING, tiers=tiers), "textgrid"), False)
    assert grid.tierNames == (
        *("Ann", "blank", "Bob - words (2)", "pins", "Ann - words", "Ann - phones"),
        *("Ann - not spoken", "Bob - words", "Bob - phones", "Bob - untranscribed"),
    )
    assert [entry.label for entry in grid.getTier("Ann - words").entries] == [
        *("=SUM(A1)", '"café",', "'tis")
    ]


@pytest.mark.parametrize("seed", range(30))
def test_any_times_make_a_legal_textgrid_with_every_word(saved, seed):
    random = np.random.default_rng(seed)
    utterances = []
    for _ in range(4):
        edges = np.sort(random.uniform(-0.1, 2.2, 6).round(random.integers(1, 9)))
        words = (Word("w", *pair, phones=(Phone("p", *pair),)) for pair in pairwise(edges))
        utterances.append(said("", 0, inf, *words))
    grid = textgrid.openTextgrid(saved(Transcript(tuple(utterances), 2.0000004), "textgrid"), True)
    for tier in grid.tiers:
        assert (tier.entries[0].start, tier.entries[-1].end) == (0, 2.0000004)
        assert all(a.start < a.end == b.start < b.end for a, b in pairwise(tier.entries))
    assert sum(entry.label == "w" for tier in grid.tiers for entry in tier.entries) == 20


def test_a_corrected_word_is_read_and_tiers_stay_in_place(saved):
    one = said("Ann", 0.5, 2, word("big", 0.5, 1), word("cat", 1, 1.5), word("sat", 1.5, 2))
    tones = Tier("tones", (Mark("H", 0, 3),))
    tiers = (Tier("words"), tones, Tier("Ann", (Mark("Big cat sat.", 0.6, 2),)))
    path = saved(Transcript((one,), 3.0, tiers=tiers), "textgrid")
    path.write_text(path.read_text("utf-8").replace('"cat"', '"dog"'), "utf-16")
    back = read_transcript(path)
    assert outline(back) == [("Ann", 0.5, 2, "big dog sat")]
    grid = textgrid.openTextgrid(saved(back, "textgrid"), False)
    assert grid.tierNames == ("words", "tones", "Ann", "phones")
    alone = read_transcript(saved(Transcript((one,), 3.0, tiers=(tones,)), "textgrid"))
    assert outline(alone) == [("", 0, 3, "big cat sat")]


@pytest.mark.parametrize("form", ["long_textgrid", "short_textgrid"])
def test_we_read_praatios_textgrid(tmp_path, form):
    grid = textgrid.Textgrid()
    for name, start in (("B", 1), ("notes", 0), ("A", 0.5)):
        grid.addTier(textgrid.IntervalTier(name, [(start, 2, f'say "{name}"! 5')], 0, 3))
    path = tmp_path / "a.TextGrid"
    grid.save(str(path), form, True)
    assert outline(read_transcript(path)) == [
        ("A", 0.5, 2, 'say "A"! 5'),
        ("B", 1, 2, 'say "B"! 5'),
    ]
    path.write_text(path.read_text()[:-30])
    with pytest.raises(SonorantError, match="not a valid TextGrid"):
        read_transcript(path)


def test_phones_between_words_are_kept(saved, tmp_path):
    phones = [(0, 0.2, "q"), (0.2, 0.5, "ay"), (0.5, 0.6, "hh"), (0.6, 0.7, "ah"), (0.9, 1, "ow")]
    grid = textgrid.Textgrid()
    grid.addTier(textgrid.IntervalTier("words", [(0.2, 0.5, "I"), (0.9, 1, "owe")], 0, 1))
    grid.addTier(textgrid.IntervalTier("phones", phones, 0, 1))
    grid.save(str(tmp_path / "a.TextGrid"), "long_textgrid", True)
    transcript = read_transcript(tmp_path / "a.TextGrid")
    assert transcript.text == "I owe"
    assert [(p.start, p.end, p.label) for w in transcript.words for p in w.phones] == phones
    assert read_transcript(saved(transcript, "textgrid")).words == transcript.words


def test_line_formats_come_back(saved):
    assert outline(read_transcript(saved(MEETING, "stm"))) == outline(MEETING)
    spoken = sorted((w for w in MEETING.words if w.phones), key=lambda w: w.start)
    for format in ("ctm", "mlf"):
        back = read_transcript(saved(MEETING, format)).words
        assert [(w.text, w.start, w.end) for w in back] == [
            (w.text, w.start, w.end) for w in spoken
        ]
    assert [len(w.phones) for w in back] == [2] * 5
    first = render(MEETING, "rttm", name="my talk").split("\n")[0]
    assert first == "SPEAKER my_talk 1 0.500 1.500 <NA> <NA> Ann <NA> <NA>"


@pytest.mark.parametrize(
    ("suffix", "text"),
    [
        ("srt", "1\n00:00:01,500 --> 00:00:02,000\n{\\an8}<i>Hi,</i>\n<noise> 10\n\n2\n"
         "00:00:03,000 --> 00:00:04,000\n- 42\n"),
        ("vtt", "WEBVTT\n\n00:01.500 --> 00:02.000 line:0\nHi, &lt;noise&gt; <c.x>10</c>\n\n"
         "NOTE no\n\nname\n00:03.000 --> 00:04.000\n42\n"),
        ("csv", 'Title\n\nStart time (s);End;Text\n1,5;2;"Hi, <noise> 10"\n;;\n0:03;0:04;42\n'),
        ("tsv", "start_ms\tend_ms\ttranscript\n1500\t2000\tHi, <noise> 10\n3000\t4000\t42\n"),
        ("stm", ";; c\na 1 unknown 3 4 42\na 1 unknown 1.5 2 <o,f0> Hi, <noise> 10\n"),
        ("lab", "0 15000000 sil\n15000000 20000000 Hi, <noise> 10\n30000000 40000000 42\n"),
        ("txt", "1.500000\t2.000000\tHi, <noise> 10\n3.000000\t4.000000\t42\n"),
    ],
)  # fmt: skip
def test_timed_utterances(parsed, suffix, text):
    assert outline(parsed(suffix, text)) == [("", 1.5, 2, "Hi, <noise> 10"), ("", 3, 4, "42")]


@pytest.mark.parametrize("format", ["srt", "vtt"])
def test_our_subtitles_give_back_their_speakers(saved, format):
    turns = said("Ann Lee", 0, 1, word("<b>", 0, 1)), said("Bob", 4, 5, word("-->", 4, 5))
    back = read_transcript(saved(Transcript(turns, 9.0), format))
    assert [(u.speaker, u.text) for u in back.utterances] == [("Ann Lee", "<b>"), ("Bob", "-->")]


def test_voice_tags_name_speakers(parsed):
    text = "WEBVTT\n\n00:01.000 --> 00:02.000\n<v.loud Ann Lee>Yes</v>\n<v Bob>No\n"
    assert outline(parsed("vtt", text)) == [("Ann Lee", 1, 2, "Yes"), ("Bob", 1, 2, "No")]


@pytest.mark.parametrize("text", ["1 2 3", "10 20 and 30", "1990 2000 2010\n2020 2030 2040"])
def test_digits_are_not_taken_for_times(parsed, text):
    assert outline(parsed("lab", text)) == [("", 0, inf, " ".join(text.split()))]


@pytest.mark.parametrize(
    ("suffix", "text", "cause"),
    [
        ("csv", "a,b\n1,2", "no header"),
        ("csv", "start,end,text\n1,2,yes, no", "line 2 has more cells"),
        ("csv", "start,end,text\nnan,2,yes", "line 2: 'nan' is not a time"),
        ("csv", "start,end,text,channel\n1,2,yes,0", "unknown level or channel"),
        ("stm", "a 1 s 2 1 x", "before its start"),
        ("stm", "b 1 s 1 2 x\nc 1 s 1 2 y", "none is called 'a'"),
        ("srt", "words", "no subtitle times"),
        ("eaf", "<a", "not a valid ELAN"),
        ("json", '{"format": "sonorant-transcript", "version": 2}', "newer"),
        (
            "json",
            '{"format": "sonorant-transcript", "version": 1, "utterances": [1]}',
            "not a valid",
        ),
        ("docx", "", "kind of transcript"),
    ],
)
def test_bad_files_are_named(parsed, suffix, text, cause):
    with pytest.raises(SonorantError, match=f"a.{suffix}: .*{cause}"):
        parsed(suffix, text)


def test_other_programs_files_survive_a_textgrid(data, saved):
    suffixes = set(TRANSCRIPT_SUFFIXES) - {".json"}
    paths = [path for path in (data / "formats").rglob("*") if path.suffix.lower() in suffixes]
    assert len(paths) > 30
    for path in paths:
        for transcript in read_recordings(path).values():
            written = saved(transcript, "textgrid")
            assert textgrid.openTextgrid(written, True).validate("error")
            if transcript.words:
                assert len(read_transcript(written).words) == len(transcript.words), path


@pytest.mark.parametrize("collecting", [False, True])
def test_a_failed_reading_leaves_the_collector_as_it_was(tmp_path, collecting):
    (gc.enable if collecting else gc.disable)()
    try:
        with pytest.raises(SonorantError):
            read_transcript(tmp_path / "missing.json")
        assert gc.isenabled() == collecting
    finally:
        gc.enable()
