import base64
import shutil
import sys

import numpy as np
import pytest
from report.browser import Browser

from sonorant.audio import Audio
from sonorant.errors import SonorantError
from sonorant.report import sound
from sonorant.report.places import places
from sonorant.report.review import review_index, review_page
from sonorant.transcript import Mark, Phone, Status, Tier, Transcript, Utterance, Word

RATE = 16000
PHONES = (Phone("h", 1.0, 1.125, 0.9), Phone("aɪ", 1.125, 1.5, 0.7))
ANNA = (
    Word("hi", 1.0, 1.5, 0.8, phones=PHONES),
    Word("never", 1.5, 1.5, status=Status.NOT_SPOKEN),
    Word("read", 1.5, 1.5, status=Status.NOT_SPOKEN),
    Word("Quillaby", 2.0, 2.75, 0.6, Status.GUESSED),
    Word("", 3.0, 3.5, status=Status.UNTRANSCRIBED),
    Word("seam", 19.75, 20.25, 0.1),
)
MEETING = Transcript(
    (
        Utterance("", 1, 21, "anna", words=ANNA),
        Utterance("", 2, 3, "ben", words=(Word("yes", 2, 3),)),
    ),
    tiers=(Tier("tones", (Mark("H*", 1.2, 1.2),), points=True),),
    doubts=("the audio is clipped",),
)
SPY = """
window.played = [];
const start = AudioBufferSourceNode.prototype.start;
AudioBufferSourceNode.prototype.start = function (...times) {
    played.push(new Uint8Array(this.buffer.getChannelData(0).slice().buffer));
    start.apply(this, times);
};
"""


@pytest.fixture(scope="module")
def samples():
    """Low-passed noise, which resembles itself at no other offset."""
    noise = np.random.default_rng(0).normal(0, 0.05, 23 * RATE)
    return np.convolve(noise, np.hanning(9), "same").astype(np.float32)


@pytest.fixture(scope="module")
def meeting(samples, tmp_path_factory):
    path = tmp_path_factory.mktemp("pages") / "a #1?%.html"
    path.write_text(review_page(MEETING, Audio(samples, RATE), title="meeting"), "utf-8")
    return path


@pytest.fixture(scope="module")
def chromium(tmp_path_factory):
    program = shutil.which("chromium") or shutil.which("google-chrome")
    if not program or sys.platform == "win32":
        pytest.skip("needs Chromium")
    browser = Browser(program, tmp_path_factory.mktemp("profile"))
    browser.call("Page.addScriptToEvaluateOnNewDocument", source=SPY)
    yield browser
    browser.close()


@pytest.fixture
def browser(chromium):
    chromium.open("about:blank")
    yield chromium
    assert not chromium.seen("Runtime.exceptionThrown")
    requests = chromium.seen("Network.requestWillBeSent")
    assert all(request["request"]["url"].startswith("file:") for request in requests)


def assert_played(browser, samples, start, end):
    browser.wait("played.length")
    encoded = browser.run("btoa(Array.from(played.shift(), b => String.fromCharCode(b)).join(''))")
    played = np.frombuffer(base64.b64decode(encoded), np.float32)
    expected = samples[round(start * RATE) : round(end * RATE)]
    assert len(played) == len(expected)
    assert np.argmax(np.correlate(played, expected[50:-50])) == 50
    assert np.corrcoef(played, expected)[0, 1] > 0.95


def test_mismatches_come_first_and_an_unread_run_is_one_place():
    found = [(place.index, place.text) for place in places(MEETING)]
    assert found == [(1, "never read"), (4, ""), (5, "seam"), (3, "Quillaby"), (0, "hi")]


def test_a_click_plays_exactly_that_word_or_phone(browser, meeting, samples):
    browser.open(meeting.as_uri())
    browser.click(".words .item", "Quillaby")
    assert_played(browser, samples, 2.0, 2.75)
    browser.click(".phones .item", "aɪ")
    assert_played(browser, samples, 1.125, 1.5)
    browser.click("#places a", "seam")  # it lies across two pieces of the audio
    assert_played(browser, samples, 19.75, 20.25)
    assert browser.texts(".item.chosen") == ["seam"]


def test_a_drag_plays_that_stretch(browser, meeting, samples):
    browser.open(meeting.as_uri())
    box = browser.box("#signal")
    for kind, x in [("mousePressed", 0.5), ("mouseMoved", 0.25), ("mouseReleased", 0.25)]:
        browser.mouse(kind, box["x"] + x * box["width"], box["y"] + 80)
    assert_played(browser, samples, 0.4 + 1.5, 0.4 + 3)


def test_keys_move_zoom_and_visit_places(browser, meeting, samples):
    browser.open(meeting.as_uri())
    steps = [("ArrowRight", 1, 1.5), ("ArrowDown", 1, 1.125), ("ArrowRight", 1.125, 1.5)]
    for key, start, end in [*steps, ("Enter", 1.125, 1.5), ("n", 0.9, 2.1), ("n", 3, 3.5)]:
        browser.press(key)
        assert_played(browser, samples, start, end)
    width = browser.box(".item.chosen")["width"]
    browser.press("+")
    assert browser.box(".item.chosen")["width"] == pytest.approx(2 * width, abs=1)


def test_speakers_tiers_marks_and_doubts_are_shown(browser, meeting):
    browser.open(meeting.as_uri())
    assert browser.texts("#names .lane") == ["annawords", "annaphones", "benwords", "tones"]
    assert browser.texts(".item.point") == ["never read", "H*"]
    assert browser.texts("#places .tag") == ["not spoken", "untranscribed", "guessed"]
    assert browser.texts("#doubts li") == ["the audio is clipped"]


def test_the_spectrogram_shows_a_tone_at_its_time_and_frequency(browser, tmp_path):
    time = np.arange(RATE) / RATE
    tone = 0.3 * np.sin(2 * np.pi * 2000 * time) * np.exp(-(((time - 0.75) / 0.01) ** 2))
    (tmp_path / "p.html").write_text(
        review_page(Transcript(), Audio(tone, RATE), title=""), "utf-8"
    )
    browser.open((tmp_path / "p.html").as_uri())
    x, y = browser.run("""{
        const { width, height } = $("spectrogram");
        const { data } = $("spectrogram").getContext("2d").getImageData(0, 0, width, height);
        const dark = [...Array(width * height).keys()].filter((i) => data[4 * i + 3] > 250);
        const mean = (of) => dark.reduce((sum, i) => sum + of(i), 0) / dark.length;
        [mean((i) => (i % width) + 0.5) / width, mean((i) => i / width) / height];
    }""")
    assert x == pytest.approx(0.75, abs=0.001)
    assert (1 - y) * RATE / 2 == pytest.approx(2000, abs=40)


@pytest.mark.parametrize("text", ["<b>", "</script><script>x()</script>", "<!--<script>", "-->"])
def test_markup_stays_text_in_a_tenth_of_a_second(browser, samples, tmp_path, text):
    word = Word(text, 0, 0.1, np.float32(0.5), phones=(Phone(text, 0, 0.1, float("nan")),))
    transcript = Transcript(
        (Utterance(text, speaker=text, words=(word,)), Utterance(text)),
        tiers=(Tier(text, (Mark(text, 0, 0.1),)),),
        doubts=(text,),
    )
    page = review_page(transcript, Audio(samples[:1600], RATE), title=text)
    (tmp_path / "p.html").write_text(page, "utf-8")
    (tmp_path / "index.html").write_text(review_index([(text, transcript)]), "utf-8")
    browser.open((tmp_path / "index.html").as_uri())
    assert browser.texts(".spelling, .doubts li") == [text] * 3
    browser.open((tmp_path / "p.html").as_uri())
    assert browser.texts("title, h1, #doubts li, .item, .spelling, #prose span") == [text] * 9
    browser.click(".words .item")
    assert_played(browser, samples, 0, 0.1)


def test_the_index_links_into_a_page_at_the_word(browser, meeting):
    other = Transcript((Utterance("", words=(Word("between", 0, 1, 0.3),)),))
    index = meeting.with_name("index.html")
    index.write_text(review_index([("b.html", other), (meeting.name, MEETING)]), "utf-8")
    browser.open(index.as_uri())
    assert browser.texts("#places .spelling")[2:5] == ["seam", "between", "Quillaby"]
    assert browser.texts("#recordings .spelling") == ["a #1?%", "b"]
    browser.open(browser.run("document.querySelectorAll('#places a')[2].href"))
    assert browser.texts(".item.chosen") == ["seam"]


def test_too_long_a_recording_is_refused(monkeypatch, samples):
    monkeypatch.setattr(sound, "MAX_HOURS", 0)
    with pytest.raises(SonorantError, match="at most"):
        review_page(Transcript(), Audio(samples, RATE), title="")
