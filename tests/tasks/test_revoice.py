import tracemalloc

import numpy as np
import pytest
from vowels import RATE, VOWELS, save, syllables

import sonorant
from sonorant.dsp.pitch import track_pitch
from sonorant.errors import UsageError


def voiced(samples, rate=RATE):
    hertz = track_pitch(samples, rate).hertz
    return hertz[hertz > 0]


def spread(samples):
    return np.ptp(np.percentile(12 * np.log2(voiced(samples)), [10, 90]))


def second_formants(path, alignment):
    table = sonorant.measure(path, alignments=alignment.with_suffix(".TextGrid"))
    return table["f2_50"][table["manner"] == "vowel"]


@pytest.mark.parametrize("rate", [8000, 22050])
def test_level_and_pace_follow_the_target(tmp_path, run, rate):
    samples = syllables(110, rate=rate)[0]
    source = save(tmp_path / "man", samples, rate=rate)
    target = save(tmp_path / "woman", syllables(210, scale=1.18, seconds=0.15)[0])
    assert run("revoice", source, "--like", target, "-o", tmp_path / "out")[0] == 0
    result = sonorant.Audio(tmp_path / "out/man.wav")
    assert result.info().rate == rate
    assert np.median(voiced(result.read())) == pytest.approx(210, rel=0.015)
    assert 0.72 < result.duration() / (len(samples) / rate) < 0.87


def test_the_range_follows_the_target():
    flat, lively = syllables(110, swing=0.1)[0], syllables(180, swing=0.2)[0]
    assert spread(sonorant.revoice(flat, lively, rate=RATE)[0]) == pytest.approx(
        spread(lively), 0.1
    )


def test_aligned_vowels_go_towards_the_targets_own(tmp_path):
    """The target fronts two vowels, which no scaling of the whole voice can imitate."""
    fronted = VOWELS | {"u": (310, 1150, 2250), "ʊ": (440, 1350, 2250)}
    for name, vowels in ("source", VOWELS), ("target", fronted):
        samples, said = syllables(120, vowels=vowels)
        for take in "abcd":
            save(tmp_path / name / take, samples, said)
    source, target = tmp_path / "source/a.wav", tmp_path / "target"
    (result,) = sonorant.revoice(source, target, speed=1, output=tmp_path / "out")
    ratios = second_formants(result, source) / second_formants(source, source)
    moved = np.isin([*VOWELS], ["u", "ʊ"])
    assert ratios[moved].min() > 1.06 and ratios[~moved].max() < 1.04


def test_each_part_can_be_set_by_hand(tmp_path):
    samples, said = syllables(120)
    source = save(tmp_path / "source", samples, said)

    def made(**settings):
        return sonorant.revoice(source, **settings)[0]

    assert np.median(voiced(made(like=source, pitch=150))) == pytest.approx(150, rel=0.01)
    assert spread(made(pitch_range=0)) < 0.2
    assert spread(made(pitch_range=6)) == pytest.approx(6, abs=0.3)
    assert len(made(speed=2)) == len(samples) // 2
    rising = voiced(made(pitch_range=0, contour="0,0,6"))
    assert rising[80] == pytest.approx(rising[10], rel=0.02) and rising[-5] > 1.3 * rising[10]
    smaller = second_formants(save(tmp_path / "smaller", made(formants=1.15)), source)
    assert smaller / second_formants(source, source) == pytest.approx(1.15, abs=0.05)


def test_silence_fails_alone_and_inputs_are_kept(tmp_path, run):
    source = save(tmp_path / "speech", syllables(120)[0])
    save(tmp_path / "silence", np.zeros(8000, np.float32))
    before = source.read_bytes()
    status, _, messages = run("revoice", tmp_path, "--pitch", 200, "-o", tmp_path)
    assert status == 1 and "silence.wav: holds no voiced speech" in messages
    assert source.read_bytes() == before and (tmp_path / "speech.revoiced.wav").exists()


def test_the_output_may_be_a_file_but_not_an_input(tmp_path, run):
    source, target = (save(tmp_path / str(hertz), syllables(hertz)[0]) for hertz in (120, 200))
    for output, status in (tmp_path / "new.flac", 0), (source, 2), (target, 2):
        assert run("revoice", source, "--like", target, "-o", output)[0] == status
    assert np.median(voiced(sonorant.Audio(tmp_path / "new.flac").read())) > 190


def test_memory_does_not_follow_the_length(tmp_path, monkeypatch):
    monkeypatch.setattr("sonorant.tasks.revoice._PIECE", 3.0)
    monkeypatch.setattr("sonorant.dsp.voices._TRACT_SAMPLES", 3 * RATE)
    samples, peaks = syllables(120, rate=48000)[0], []
    for repeats in 1, 6, 24:  # the first one compiles
        source = save(tmp_path / str(repeats), np.tile(samples, repeats), rate=48000)
        tracemalloc.start()
        sonorant.revoice(source, pitch=150, output=tmp_path / "out", jobs=1)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[2] - peaks[1] < 0.4 * 18 * samples.nbytes


@pytest.mark.parametrize("rate", [16000, 22050])
def test_a_long_input_is_converted_in_pieces_as_one_voice(monkeypatch, rate):
    monkeypatch.setattr("sonorant.tasks.revoice._PIECE", 4.0)
    low, high = (syllables(hertz, rate=rate)[0] for hertz in (110, 140))
    samples = np.concatenate([low, low, np.zeros(9 * rate, np.float32), high, high])
    (same,) = sonorant.revoice(samples, speed=1, rate=rate)
    assert np.abs(same - samples).max() < 0.01
    (result,) = sonorant.revoice(samples, pitch=200, rate=rate)
    assert len(result) == len(samples)
    assert np.median(voiced(result, rate)) == pytest.approx(200, rel=0.02)
    first, last = (np.median(voiced(part, rate)) for part in np.array_split(result, 2))
    assert last / first == pytest.approx(140 / 110, rel=0.03)


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"pitch": 5},
        {"speed": np.nan},
        {"contour": "up"},
        {"contour": 3},
        {"contour": [[1, 2]]},
        {"like": np.zeros(8000)},
        {"like": "no.wav"},
    ],
)
def test_wrong_requests_are_refused(settings):
    with pytest.raises(UsageError):
        sonorant.revoice(syllables(120)[0], rate=RATE, **settings)
