import json
import re

import numpy as np
import pytest
from conversation import RATE, conversation, save

import sonorant
from sonorant.formats.registry import read_transcript
from sonorant.meetings.turns import Turn
from sonorant.tasks import meeting as task


@pytest.fixture(scope="module")
def talk():
    return conversation()


@pytest.fixture
def model(toy_model, toy_folder):
    return toy_folder / "toy.model"


def test_each_word_once_under_its_speaker(talk, model, run, tmp_path):
    sound, truth = talk
    paths = save(tmp_path / "in", [sound[0], sound[1, RATE:], sound[2, : -RATE // 5]])
    options = "--model", model, "-f", "txt,srt,rttm,json,html", "-o", tmp_path / "out"
    status, _, messages = run("meeting", *paths, *options)
    assert status == 0 and "close microphones" in messages
    said = read_transcript(tmp_path / "out/0.json")
    assert sonorant.score_speaker_wer(truth, said, by_name=True).wer < 5
    assert sonorant.score_der(truth, said, by_name=True).der < 3
    assert sonorant.score_der(truth, tmp_path / "out/0.rttm", by_name=True).der < 2
    assert (tmp_path / "out/0.txt").read_text().startswith(f"0: {truth.utterances[0].text}\n1: ")
    page = re.search(r'id="data"[^>]*>(.*?)</script>', (tmp_path / "out/0.html").read_text())
    assert {lane["speaker"] for lane in json.loads(page[1])["lanes"]} == {"0", "1", "2"}


def test_two_who_say_the_same_both_keep_it(toy_model):
    (alone,), truth = conversation(wearers=1, turns=2)
    first, second = np.pad(alone, (0, len(alone)), "constant"), np.pad(alone, (len(alone), 0))
    sound = np.array([first + np.roll(second, 60) / 10, second + np.roll(first, 60) / 10])
    (said,) = sonorant.meeting(sound.T, rate=RATE, names=["Ann", "Bo"], model=toy_model)
    for name in "Ann", "Bo":
        assert " ".join(u.text for u in said.utterances if u.speaker == name) == truth.text


def test_rttm_alone_needs_no_recogniser_and_survives_bad_channels(talk, run, tmp_path):
    sound, truth = talk
    tracks = [sound[0], 0 * sound[0], (200 * sound[1]).clip(-1, 1), sound[2], sound[2]]
    (path,) = save(tmp_path, [np.transpose(tracks)])
    options = "--mics", "close", "--names", "0,dead,1,2,copy", "--model", "absent", "-f", "rttm"
    status, printed, messages = run("meeting", path, *options)
    assert status == 0 and all(word in messages for word in ("dead", "clipped", "duplicates"))
    (tmp_path / "found.rttm").write_text(printed)
    assert sonorant.score_der(truth, tmp_path / "found.rttm", by_name=True).der < 2


@pytest.mark.parametrize("length", [1, 300, RATE])
def test_silence_is_doubtful(length, toy_model):
    (said,) = sonorant.meeting(np.zeros((length, 2)), rate=RATE, mics="close", model=toy_model)
    assert not said.utterances and "no speech was found" in said.doubts


@pytest.mark.parametrize(
    "options",
    [
        "--mics far",
        "--names a,b",
        "--names a,,c",
        "--mics room --names a,b,c",
        "--mics close --combine rover",
        "--detector absent",
        "--voice nameless",
        "--voice Ada=a.wav --voice Ada=b.wav",
        "--speakers 0",
        "-f txt,srt",
    ],
)
def test_wrong_usage(options, talk, run, tmp_path):
    status, _, message = run("meeting", *save(tmp_path, talk[0]), "-f", "rttm", *options.split())
    assert status == 2 and message.startswith("error: ")


def test_transcribe_with_speakers_is_a_meeting_in_a_room(talk, model, run, tmp_path, monkeypatch):
    sound, truth = talk

    def true_room(channels, hear, options, **_):
        turns = [Turn(u.speaker, u.start - 0.2, u.end + 0.2) for u in truth.utterances]
        heard = hear((turn.start, channels.read(turn.start, turn.end)[0]) for turn in turns)
        return turns, [(t.speaker, w) for t, words in zip(turns, heard, strict=True) for w in words]

    monkeypatch.setattr(task, "room_meeting", true_room)
    (path,) = save(tmp_path, [sound.sum(axis=0)])
    status, printed, _ = run("transcribe", path, "--speakers", "--model", model)
    assert status == 0 and [line[0] for line in printed.splitlines()] == [*"012"] * 3
