"""What users write, with the bundled model, on the synthesised example corpus."""

import csv
import shutil
import subprocess
import sys
import unicodedata
from pathlib import Path

import numpy as np
import pytest
from media import encode
from scipy.signal import resample_poly

import sonorant
from sonorant.transcript import Status

ROOT = Path(__file__).parents[2]
EXAMPLES = ROOT / "examples/corpus"
MARKET, GARDEN = EXAMPLES / "anna/market.opus", EXAMPLES / "anna/garden.opus"
GARDEN_TEXT = "She planted beans along the wall, and then it rained all week."


def words(audio, text, **options):
    (result,) = sonorant.align(audio, text, **options)
    return result.words


def times(found):
    return np.array([(word.start, word.end) for word in found if word.phones])


def test_the_readmes_first_command(tmp_path):
    assert "sonorant align examples/corpus -o aligned" in (ROOT / "README.md").read_text("utf-8")
    command = [sys.executable, "-m", "sonorant", "align", EXAMPLES, "-o", tmp_path]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert done.stderr.endswith("6 done, 0 doubtful, 0 failed\n")
    assert len(list(tmp_path.glob("*/*.TextGrid"))) == 6


def test_numbers_and_names_keep_their_spelling_and_the_audio_picks_the_reading():
    found = words(MARKET, "Mr. Quillaby sold 12 lemons for $4.50 at the market.")
    assert [w.text for w in found][:7] == [
        "Mr.",
        "Quillaby",
        "sold",
        "12",
        "lemons",
        "for",
        "$4.50",
    ]
    assert [word.text for word in found if word.status != Status.ALIGNED] == ["Quillaby"]
    assert found[1].status == Status.GUESSED
    assert [phone.label for phone in found[3].phones] == ["T", "W", "EH1", "L", "V"]


@pytest.mark.parametrize(
    "text",
    [
        GARDEN_TEXT.upper(),
        "‘She planted beans’ along the wall—and then it 'rained' all week…",
        unicodedata.normalize(
            "NFD", "Shé planted beans along the wall and then it rained all week"
        ),
    ],
)
def test_spelling_habits_change_nothing(text):
    found, plain = words(GARDEN, text), words(GARDEN, GARDEN_TEXT)
    np.testing.assert_allclose(times(found), times(plain), atol=0.001)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_encodings_change_nothing(tmp_path, encoding):
    text = "“She planted beans along the wall,”\r\n\r\nand then it rained all week.\r\n"
    (tmp_path / "text.txt").write_bytes(text.encode(encoding))
    assert words(GARDEN, tmp_path / "text.txt") == words(GARDEN, GARDEN_TEXT)


@pytest.mark.parametrize("mark", ["[laughs]", "<noise>", "(inaudible)", "bea-"])
def test_marks_are_not_spelled_out(mark):
    found = words(GARDEN, GARDEN_TEXT.replace("beans", mark))
    assert (found[2].text, [phone.label for phone in found[2].phones]) == (mark, ["spn"])
    assert np.median(np.abs(times(found) - times(words(GARDEN, GARDEN_TEXT)))) < 0.005


@pytest.mark.parametrize(
    ("name", "codec", "rate"),
    [("a.wav", "pcm_u8", 8000), ("a.mp3", "mp3", 44100), ("a.m4a", "aac", 48000)],
)
def test_lossy_and_narrow_audio_stays_on_the_clock(tmp_path, name, codec, rate):
    samples = resample_poly(sonorant.Audio(GARDEN).read(), rate, 16000)
    found = words(encode(tmp_path / name, samples, rate, codec), GARDEN_TEXT)
    assert np.median(np.abs(times(found) - times(words(GARDEN, GARDEN_TEXT)))) < 0.01


def test_a_flat_folder_of_several_speakers(tmp_path):
    for path in EXAMPLES.glob("*/*"):
        shutil.copy(path, tmp_path)
    (tmp_path / "._garden.opus").write_bytes(b"\0\5\26\7")
    results = sonorant.align(tmp_path)
    assert (len(results), results.failures) == (6, [])


def test_another_recordings_transcript_is_refused():
    (failure,) = sonorant.align(GARDEN, EXAMPLES / "ben/music.lab").failures
    assert "another recording" in str(failure)


@pytest.mark.parametrize("text", ["Wij liepen van het station naar de oude brug", "Мы шли домой"])
def test_other_languages_are_never_aligned_as_english(text):
    (failure,) = sonorant.align(GARDEN, text).failures
    assert "--language" in str(failure)


def test_a_users_dictionary_is_laid_over_the_models(tmp_path):
    (tmp_path / "names.dict").write_text("QUILLABY  K W IH L AH B IY\n")
    found = words(MARKET, MARKET.with_suffix(".lab"), dictionary=tmp_path / "names.dict")
    assert found[1].status == Status.ALIGNED
    assert " ".join(phone.label for phone in found[1].phones) == "K W IH L AH B IY"


def test_words_stay_text_in_every_format(tmp_path):
    text = GARDEN_TEXT.replace("beans", "<b>").replace("wall", "=SUM(A1)")
    sonorant.align(GARDEN, text, output=tmp_path, formats="csv,html,vtt")
    with (tmp_path / "garden.csv").open(encoding="utf-8-sig", newline="") as table:
        assert not [cell for row in csv.reader(table) for cell in row if cell.startswith("=")]
    assert "<b>" not in (tmp_path / "garden.vtt").read_text("utf-8")


def test_timit_is_a_quarter_sharper_than_the_peer(data):
    """Montreal Forced Aligner's mean errors there are 20.5 and 13.2 ms."""
    results = sonorant.align(data / "timit/corpus")
    named = {f"{result.audio.parent.name}/{result.audio.stem}": result for result in results}
    errors = sonorant.score_boundaries(data / "timit/reference", named)
    assert errors.words.mean_ms <= 0.75 * 20.5
    assert errors.phones.mean_ms <= 0.75 * 13.2


@pytest.mark.parametrize("level", [0, 0.1])
def test_a_word_is_not_found_in_silence_or_hiss(level):
    hiss = np.random.default_rng(0).normal(0, level, 40_000).astype("f4")
    (result,) = sonorant.align(hiss, "six", rate=16000)
    assert result.doubts


@pytest.mark.parametrize("seconds", [15, 70])
def test_loud_crackling_between_sentences_takes_no_words(seconds):
    rng, garden = np.random.default_rng(0), sonorant.Audio(GARDEN).read()
    sparks = np.convolve(rng.random(seconds * 16000) < 3e-4, np.exp(-np.arange(900) / 300), "same")
    noise = np.convolve(rng.normal(size=len(sparks)) * (0.1 + sparks), [1, 1, 1], "same")
    noise *= 0.4 * garden.std() / noise.std()
    found = words(np.concatenate([garden, noise, garden]), f"{GARDEN_TEXT} " * 2, rate=16000)
    alone = times(words(GARDEN, GARDEN_TEXT))
    expected = np.concatenate([alone, alone + seconds + len(garden) / 16000])
    assert np.mean(np.abs(times(found) - expected) < 0.05) > 0.9
    assert np.abs(times(found) - expected).max() < 0.5


def test_a_quiet_file_among_loud_ones_aligns_as_well(tmp_path):
    for path in (EXAMPLES / "anna").glob("*.opus"):
        gain = 0.01 if path == GARDEN else 1
        samples = gain * sonorant.Audio(path).read()
        encode(tmp_path / "anna" / f"{path.stem}.wav", samples, codec="pcm_f32le")
        shutil.copy(path.with_suffix(".lab"), tmp_path / "anna")
    quiet = sonorant.align(tmp_path)[0]
    assert np.abs(times(quiet.words) - times(words(GARDEN, GARDEN_TEXT))).mean() < 0.01


def test_training_from_the_bundled_model_keeps_its_dictionary():
    assert sonorant.train(EXAMPLES, start="english").lexicon.knows("station")
    assert "AH0" in sonorant.info(sonorant.train(EXAMPLES, language="en"))["phones"]
