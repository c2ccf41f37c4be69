"""Transcripts as other programs write them, and as people leave them."""

import json
import re
from math import inf

import pytest
from fuzzing import binary_textgrid

from sonorant.errors import SonorantError
from sonorant.formats.registry import read_transcript, render
from sonorant.formats.rttm import parse_rttm

TWO = [("", 1.5, 2, "Hi there"), ("", 3, 4, "42")]
SRT = "1\n00:00:01,500 --> 00:00:02,000\nHi\nthere\n\n2\n00:00:03,000 --> 00:00:04,000\n42\n"
VTT = "WEBVTT\n\na\n00:01.500 --> 00:02.000\nHi\nthere\n\nb\n00:03.000 --> 00:04.000\n42\n"
SEGMENTS = [{"start": 1.5, "end": 2, "text": " Hi there"}, {"start": 3, "end": 4, "text": " 42"}]
SESSION = [
    {"session_id": "a", "start_time": str(s["start"]), "end_time": s["end"], "words": s["text"]}
    for s in SEGMENTS
]
CHRONOLOGICAL = """"Praat chronological TextGrid text file"
0 5   ! Time domain.
2   ! Number of tiers.
"TextTier" "pins" 0 5
"IntervalTier" "text" 0 5
! text:
2 1.5 2 "Hi there"
1 2.5 "x"
2 3 4 "42"
"""


@pytest.fixture
def read(tmp_path):
    def read(suffix, content, **options):
        path = tmp_path / f"a.{suffix}"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_transcript(path, **options)

    return read


def outline(transcript):
    return [(u.speaker, u.start, u.end, u.text) for u in transcript.utterances]


def cues(*texts):
    return "".join(f"{n}\n0:0:{n},0 --> 0:0:{n + 1},0\n{t}\n\n" for n, t in enumerate(texts))


def elan(tiers, header=""):
    """The first tier has two annotations with times, and each of the others refers to it."""
    slots = enumerate((1500, 2000, 3000, 4000))
    xml = "".join(f'<TIME_SLOT TIME_SLOT_ID="t{n}" TIME_VALUE="{ms}"/>' for n, ms in slots)
    xml, top = f"<HEADER>{header}</HEADER><TIME_ORDER>{xml}</TIME_ORDER>", next(iter(tiers))
    for name, labels in tiers.items():
        xml += f'<TIER TIER_ID="{name}"' + (">" if name == top else f' PARENT_REF="{top}">')
        for n, label in enumerate(labels):
            tag, place = "REF", f'ANNOTATION_REF="{top}{n}"'
            if name == top:
                tag, place = "ALIGNABLE", f'TIME_SLOT_REF1="t{2 * n}" TIME_SLOT_REF2="t{2 * n + 1}"'
            xml += f'<ANNOTATION><{tag}_ANNOTATION ANNOTATION_ID="{name}{n}" {place}>'
            xml += f"<ANNOTATION_VALUE>{label}</ANNOTATION_VALUE></{tag}_ANNOTATION></ANNOTATION>"
        xml += "</TIER>"
    schema = 'xmlns:i="http://www.w3.org/2001/XMLSchema-instance" i:noNamespaceSchemaLocation=""'
    return f"<ANNOTATION_DOCUMENT {schema}>{xml}</ANNOTATION_DOCUMENT>"


FORMS = {
    "double-spaced SubRip": ("srt", SRT.replace("\n", "\r\r\n")),
    "double-spaced WebVTT": ("vtt", re.sub("\n(?:[ab]\n)?", "\n\n", VTT)),
    "a blank line above a cue's text": ("vtt", VTT.replace("000\n", "000\n\n")),
    "an arrow from a word processor": ("srt", SRT.replace("03,000 -->", "03,000 –>")),
    "line breaks as markup": ("srt", SRT.replace("Hi\n", "Hi<br>")),
    "SubRip named .txt": ("txt", SRT),
    "YouTube's SBV": ("sbv", "0:00:01.500,0:00:02.000\nHi there\n\n0:00:03.000,0:00:04.000\n42"),
    "what Whisper prints": ("txt", "[00:01.5 --> 00:02.0]  Hi there\n[00:03.0 --> 00:04.0]  42"),
    "text beside times": ("txt", "00:01.5 --> 00:02.0 Hi there\n00:03.0 --> 00:04.0 line:0 42"),
    "Whisper's milliseconds": ("tsv", "start\tend\ttext\n1500\t2000\tHi there\n3000\t4000\t42\n"),
    "Whisper's JSON": ("json", json.dumps({"segments": SEGMENTS})),
    "SegLST": ("json", json.dumps(SESSION)),
    "Excel's text": ("txt", "Start\tEnd\tText\r\n1,5\t2\tHi there\r\n3\t4\t42".encode("utf-16")),
    "chronological TextGrid": ("TextGrid", CHRONOLOGICAL),
    "TextGrid named .txt": ("txt", CHRONOLOGICAL),
    "alternatives": ("stm", "a 1 unknown 1.5 2 { Hi / Ho } { @ / uh } there\na 1 unknown 3 4 42"),
    "ELAN references": ("eaf", elan({"A": ["s.1", "s.2"], "ft": "xy", "text": ["Hi there", "42"]})),
    "a blank parent in ELAN": ("eaf", elan({"A": ["", ""], "transcription": ["Hi there", "42"]})),
    "ELAN with a dependent copy": ("eaf", elan({"default": ["Hi there", "42"], "orth": "xy"})),
}  # fmt: skip


@pytest.mark.parametrize("form", FORMS)
def test_each_form_gives_the_same_utterances(read, form):
    assert outline(read(*FORMS[form])) == TWO


def test_binary_textgrid(read):
    assert outline(read("TextGrid", binary_textgrid("ʃ😀"))) == [("Ann", 1.5, 2, "ʃ😀")]


def test_webmaus_tiers_are_words_and_phones(read):
    tiers = {"ORT-MAU": "Hi", "KAN-MAU": "h aI", "MAU": "h"}
    text = "".join(f'"IntervalTier" "{name}" 0 1 1 0 1 "{label}" ' for name, label in tiers.items())
    transcript = read("TextGrid", f'"ooTextFile" "TextGrid" 0 1 <exists> 3 {text}')
    assert (transcript.text, transcript.words[0].phones[0].label) == ("Hi", "h")


def test_elan_times_are_on_the_recordings_clock(read):
    media = '<MEDIA_DESCRIPTOR MEDIA_URL="file:///v.mp4" TIME_ORIGIN="900"/>'
    media += '<MEDIA_DESCRIPTOR MEDIA_URL="file:///C:/a.wav" TIME_ORIGIN="10000"/>'
    assert outline(read("eaf", elan({"Ann": "x"}, media))) == [("Ann", 11.5, 12, "x")]


def test_rolling_captions_say_each_line_once(read):
    rolled = cues("one", "one", "one\ntwo", "two", "two\nthree", "three", "three\nfour")
    assert read("srt", rolled).text == "one two three four"
    assert read("srt", cues("No.", "No.", "No.\nYes.")).text == "No. No. No. Yes."


@pytest.mark.parametrize(
    "names", [["Ann Lee"] * 2, ["ann (she/her)", "Lee, Bob"] * 2, ["[SPEAKER_00]", "[SPEAKER_01]"]]
)
def test_names_in_a_calls_captions_are_not_said(read, names):
    transcript = read("srt", cues(*(f"{name}: yes" for name in names)))
    said = [(u.speaker, u.text) for u in transcript.utterances]
    assert said == [(name.strip("[]"), "yes") for name in names]


@pytest.mark.parametrize("text", ["Say: heed\nSay: hid", "10:30 --> 11:00 coffee\nthen talks"])
def test_plain_text_that_resembles_captions_stays_whole(read, text):
    assert read("txt", text).text == " ".join(text.split())


def test_a_label_of_control_characters_makes_no_cue(read):
    assert render(read("txt", "2.0\t3.0\t\x13\n"), "srt", name="a") == ""


def test_quotation_marks_in_unquoted_cells_join_no_rows(read):
    transcript = read("tsv", 'start\tend\ttext\n0\t1\t"Hi\n1\t2\tthere"\n2\t3\t"No," I said\n')
    assert [u.text for u in transcript.utterances] == ['"Hi', 'there"', '"No," I said']


def test_whole_seconds_stay_seconds(read):
    assert outline(read("csv", "start,end,text\n600,630,yes"))[0] == ("", 600, 630, "yes")
    assert outline(read("csv", "start (s),end (s),text\n0,900,a"))[0] == ("", 0, 900, "a")


def test_mfas_table(read):
    rows = ["0,1,a,words", "1,2,be,words", "0,1,AH,phones", "1,1.5,B,phones", "1.5,2,IY,phones"]
    transcript = read("csv", "Begin,End,Label,Type,Speaker\n" + ",Ann\n".join([*rows, ""]))
    assert outline(transcript) == [("Ann", 0, inf, "a be")]
    assert [[p.label for p in word.phones] for word in transcript.words] == [["AH"], ["B", "IY"]]


def test_whisperx_words_without_times_leave_the_text_whole(read):
    timed = {"word": " Hi", "start": 1.5, "end": 2, "score": 0.5}
    segments = [{**SEGMENTS[0], "words": [timed], "speaker": "A"}]
    segments.append({**SEGMENTS[1], "words": [{"word": "42"}]})
    transcript = read("json", json.dumps({"segments": segments}))
    assert (transcript.text, transcript.speakers) == ("Hi there 42", ["A", ""])
    assert [(word.text, word.confidence) for word in transcript.words] == [("Hi", 0.5)]


def test_rttm_names_may_hold_spaces():
    lines = (f"SPEAKER my talk 1 0.5 1 <NA> <NA> Ann {n} <NA> <NA>" for n in ("Lee", "Fox"))
    turns = outline(parse_rttm("\n".join(lines))["my talk"])
    assert turns == [("Ann Lee", 0.5, 1.5, ""), ("Ann Fox", 0.5, 1.5, "")]


@pytest.mark.parametrize(
    ("suffix", "text", "cause"),
    [
        ("srt", SRT.replace("00:00:04,000", "four"), "line 7: the times are malformed"),
        ("stm", "a 1 Speaker 1 3.5 5.0 hello", "space in the name Speaker 1"),
        ("ctm", "a 1 2 -1 hello", "negative duration"),
        ("csv", "start,duration,text\n2,-1,a", "negative duration"),
        ("csv", "start,end,text\n2,1e300,a", "not a time"),
        ("TextGrid", CHRONOLOGICAL.replace("2 3 4", "2 3,5 4"), "line 9: 3,5"),
        ("txt", r"{\rtf1\ansi Hi}", "formatted document"),
        ("docx", "PK", "kind of transcript"),
    ],
)
def test_what_would_be_misread_is_refused(read, suffix, text, cause):
    with pytest.raises(SonorantError, match=cause):
        read(suffix, text, any_name=True)
