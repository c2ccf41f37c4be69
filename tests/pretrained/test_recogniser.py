from types import SimpleNamespace

import numpy as np
import pytest
from huggingface_hub import try_to_load_from_cache

import sonorant
from sonorant.audio import Audio
from sonorant.pretrained.recogniser import PretrainedRecogniser
from sonorant.pretrained.store import DEFAULT
from sonorant.pretrained.voice import STEP, VoiceDetector
from sonorant.transcript import Word

RATE = 16000


def phrase(text, confidence, start=0.0):
    times = start + 0.4 * np.arange(99)
    return [Word(w, times[i], times[i + 1], confidence) for i, w in enumerate(text.split())]


def judge(hearings, voice, seconds=4):
    """The words kept, when the network gives `hearings` in turn and the detector `voice`."""
    recogniser, script = object.__new__(PretrainedRecogniser), iter(hearings)
    probabilities = voice(np.arange(0, seconds + STEP, STEP)) * np.ones(1)
    recogniser.network = SimpleNamespace(words=lambda *_: next(script, []))
    recogniser.detector = SimpleNamespace(probabilities=lambda _: probabilities)
    return recogniser.words(np.ones(seconds * RATE, np.float32))


def text(words):
    return " ".join(word.text for word in words)


def test_an_invented_phrase_is_dropped_even_if_it_comes_back():
    invented = phrase("I think so.", 0.7)
    assert judge([invented, invented], lambda t: 0 * t + 0.1) == []


def test_distant_speech_is_kept_only_if_it_comes_back():
    distant = phrase("All Southwark ran in crowds to admire the laughing man.", 0.7)
    assert judge([distant, distant], lambda t: 0 * t + 0.1) == distant
    assert judge([distant, phrase("Yeah.", 0.7)], lambda t: 0 * t + 0.1) == []


def test_a_certain_voice_is_kept_however_unsure_its_words():
    assert text(judge([phrase("Gwynplaine", 0.1)], lambda t: t < 0.5)) == "Gwynplaine"


def test_a_skipped_sentence_is_heard_again_and_put_in_its_place():
    hearings = phrase("Second one.", 0.99, 3), phrase("The very first one.", 0.99, 0.3)
    words = judge(hearings, lambda t: (t > 0.5) & (t < 2) | (t > 3))
    assert text(words) == "The very first one. Second one."
    assert words[0].start == pytest.approx(0.5, abs=0.1)


def test_the_detector_marks_no_speech_in_noise_tones_or_silence():
    time, detector = np.arange(3 * RATE) / RATE, VoiceDetector()
    noise = np.random.default_rng(0).normal(0, 0.1, len(time))
    for sound in (noise, np.sin(2765 * time) / 4, 0 * time):
        marks = detector.segment(sound.astype(np.float32), RATE)
        assert sum(mark.end - mark.start for mark in marks) < 0.3


@pytest.fixture(scope="module")
def sentence(data):
    label = sorted(data.glob("read-english/more/1919/*.lab"))[2]
    return Audio(label.with_suffix(".opus")).read(), label.read_text().lower().split()


@pytest.fixture(scope="module")
def real():
    if not isinstance(try_to_load_from_cache(DEFAULT, "model.safetensors"), str):
        pytest.skip("needs the pretrained recogniser, which `sonorant transcribe` downloads")
    return sonorant.load_recogniser()


@pytest.mark.parametrize("gain", [1, 1e-3])
def test_the_detector_finds_speech_at_any_level(sentence, gain):
    marks = VoiceDetector().segment(np.pad(sentence[0] * gain, 2 * RATE), RATE)
    length = len(sentence[0]) / RATE
    assert 1.9 < marks[0].start < marks[-1].end < length + 2.3
    assert sum(mark.end - mark.start for mark in marks) > 0.6 * length


def test_the_real_model_hears_quiet_and_awkward_stereo_speech(real, sentence):
    samples, said = sentence
    versions = samples * 1e-3, np.c_[0 * samples, samples], np.c_[samples, -samples]
    for result in sonorant.transcribe(versions, rate=RATE, model=real):
        heard = [word.text.lower().strip(".,;:") for word in result.words]
        assert sum(word in heard for word in said) >= 0.85 * len(said)
        assert result.timing == "aligner"


def test_the_real_model_writes_nothing_for_babble(real, data):
    (result,) = sonorant.transcribe(data / "noise/coffee-shop.opus", model=real)
    assert result.text == ""
