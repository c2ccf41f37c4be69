import random
from itertools import pairwise

import pysubs2
import pytest

from sonorant.formats.cue_breaks import likely_language
from sonorant.formats.cues import lay_out
from sonorant.formats.subtitles import render_srt, render_vtt
from sonorant.transcript import Status, Transcript, Utterance, Word

WORDS = ["the", "a", "and", "of", "I", "house,", "ended.", "incomprehensibility", "x" * 100, "sat"]


def said(text, start=0.0, pace=0.3, speaker=""):
    words = tuple(
        Word(word.strip(".,!?"), start + i * pace, start + (i + 1) * pace)
        for i, word in enumerate(text.split())
    )
    return Utterance(text, start, words[-1].end, speaker, words=words)


def lines(*utterances, **options):
    return [cue.lines for cue in lay_out(Transcript(utterances, **options))]


def random_talk(rng, speaker=""):
    words, time = [], rng.uniform(0, 2)
    for _ in range(rng.randint(1, 120)):
        length = rng.choices([0.01, 0.2, 0.5, 9], [2, 10, 10, 0.2])[0]
        words.append(Word(rng.choices(WORDS, [5] * 8 + [0.3, 20])[0], time, time + length))
        time += length + rng.choices([0, 0.3, 2, 30], [20, 3, 1, 0.3])[0]
    text = " ".join(word.text for word in words)
    return Utterance(text, words[0].start, words[-1].end, speaker, words=tuple(words))


@pytest.mark.parametrize("seed", range(120))
def test_every_cue_keeps_the_rules(seed):
    rng = random.Random(seed)
    talks = tuple(random_talk(rng, name) for name in rng.choice([[""], ["Ann", "Bo"]]))
    duration = rng.choice([None, max(talk.end for talk in talks)])
    transcript = Transcript(talks, duration, language="en")
    cues = pysubs2.SSAFile.from_string(rng.choice([render_srt, render_vtt])(transcript))
    for cue in cues:
        rows = cue.plaintext.split("\n")
        assert len(rows) <= 2
        assert all(0 < len(row) <= 42 for row in rows)
        assert cue.start >= 0
        assert 5000 / 6 <= cue.duration <= 7000
    assert all(after.start - before.end >= 80 for before, after in pairwise(cues))
    shown = "".join(cue.plaintext for cue in cues).replace("Ann:", "").replace("Bo:", "")
    order = sorted if len(talks) > 1 else list
    assert order("".join(shown.split())) == order(transcript.text.replace(" ", ""))
    if len(talks) == 1:
        rows = [row for cue in cues for row in cue.plaintext.split("\n")]
        for row, following in pairwise(rows):
            assert row.split()[-1] not in ("the", "a") or following.startswith("xxx")


def test_breaks_follow_the_sentence():
    text = "We walked along the river for an hour and then we found the old mill. It was shut."
    assert lines(said(text)) == [
        ("We walked along the river for an hour", "and then we found the old mill."),
        ("It was shut.",),
    ]


def test_fast_speech_borrows_the_pauses_around_it():
    fast = said("Absolutely nobody understood anything whatsoever.", 5, pace=0.3)
    cue, following = lay_out(Transcript((fast, said("Then everything went quiet again.", 7.2, 1))))
    assert cue.end - cue.start >= 50 * len(fast.text)
    assert 4500 <= cue.start < 5000
    assert following.start == 7200


def test_cues_keep_to_their_speech_and_to_the_recording():
    first, last = lay_out(Transcript((said("Hello there.", 2), said("Bye.", 60)), 60.4))
    assert (first.start, first.end) == (2000, 3000)
    assert (last.start, last.end) == (59566, 60400)


def test_changes_of_speaker_are_named():
    talks = said("Ready?", 0, 1, "Ann"), said("Yes.", 1, 1, "Bo"), said("Go on.", 9, 1, "Bo")
    assert lines(*talks) == [("Ann: Ready?",), ("Bo: Yes.",), ("Go on.",)]
    assert lines(talks[0]) == [("Ready?",)]


def test_text_without_word_times_is_spread_over_its_utterance():
    cues = lay_out(Transcript((Utterance("Many words here. " * 12, 10, 30), Utterance(""))))
    assert cues[0].start == 10_000
    assert 30_000 <= cues[-1].end <= 31_000
    assert lines(Utterance("No times at all.")) == [("No times at all.",)]


def test_unread_passages_are_left_out_but_slips_are_not():
    def unread(text, time):
        return [Word(word, time, time, status=Status.NOT_SPOKEN) for word in text.split()]

    words = (
        *unread("Chapter the First", 1),
        Word("It", 1, 1.2),
        *unread("wsa", 1.2),
        Word("", 1.2, 1.5, status=Status.UNTRANSCRIBED),
        Word("late", 1.5, 2),
    )
    spoken = Utterance("Chapter the First. “It wsa late !”", 1, 2, words=words)
    silent = Utterance("Never said.", 5, 5, words=tuple(unread("Never said", 5)))
    assert lines(spoken, silent) == [("“It wsa late !”",)]


def test_markup_stays_text():
    transcript = Transcript((said("<b> --> {\\an8} R&D"),))
    assert render_vtt(transcript).splitlines()[3] == "&lt;b&gt; --&gt; {\\an8} R&amp;D"
    (cue,) = pysubs2.SSAFile.from_string(render_srt(transcript))
    assert cue.text.replace("\u2060", "") == "<b> --> {\\an8} R&D"
    assert render_srt(transcript).count("-->") == 1


def test_files_are_well_formed():
    transcript = Transcript((said("Hello.", 3661.5, 1),))
    assert render_srt(transcript) == "1\n01:01:01,500 --> 01:01:02,900\nHello.\n\n"
    assert render_vtt(transcript) == "WEBVTT\n\n01:01:01.500 --> 01:01:02.900\nHello.\n\n"
    assert (render_srt(Transcript()), render_vtt(Transcript())) == ("", "WEBVTT\n\n")


@pytest.mark.parametrize(
    ("text", "language"),
    [
        ("The end of it", "en"),
        ("Het einde van een dag", "nl"),
        ("Jis ir ji, bet ne", "lt"),
        ("No, um okay", "en"),
    ],
)
def test_the_language_shows_in_its_function_words(text, language):
    assert likely_language(text.split()) == language
