import json
import wave
from types import SimpleNamespace

import numpy as np
import pytest
from tiny_parakeet import write_checkpoint
from typer.testing import CliRunner

import sonorant
from sonorant.audio import Audio
from sonorant.cli.app import app
from sonorant.errors import UsageError
from sonorant.pretrained import parakeet
from sonorant.pretrained.recogniser import PretrainedRecogniser
from sonorant.pretrained.runtime import open_session
from sonorant.transcript import Word

RATE = 16000
WORDS = ["Um,", "I", "think", "so."]


class ToneReader(PretrainedRecogniser):
    """Takes each burst for the word that its loudness stands for."""

    def __init__(self, *_, **__):
        self.detector, self.threads, self.terms = None, [], []
        self.network = SimpleNamespace(
            hints=lambda terms, _: self.terms.extend(terms), use_threads=self.threads.append
        )

    def words(self, samples, hints):
        edges = np.flatnonzero(np.diff(abs(samples) > 0.05, prepend=False, append=False))
        return [
            Word(WORDS[round(10 * abs(samples[a])) - 1], a / RATE, b / RATE, 0.9)
            for a, b in edges.reshape(-1, 2)
        ]


def say(text):
    burst = np.pad(np.resize([0.1, -0.1], 4000), 2000).astype(np.float32)
    return np.concatenate([burst * (WORDS.index(word) + 1) for word in text.split()])


def save(path, samples):
    path.parent.mkdir(exist_ok=True)
    with wave.open(str(path), "wb") as file:
        file.setparams((1, 2, RATE, 0, "NONE", ""))
        file.writeframes((samples * 32767).astype("<i2").tobytes())
    return path


def run(source, **options):
    return sonorant.transcribe(source, **{"model": ToneReader(), "align_model": "none"} | options)


@pytest.mark.parametrize("jobs", [1, 3])
def test_a_long_recording_has_each_word_once_at_its_time(jobs):
    text = " ".join(np.random.default_rng(0).choice(WORDS, 300))
    (result,) = run(say(text), rate=RATE, jobs=jobs)
    assert result.text == text
    assert [word.start for word in result.words] == pytest.approx(0.125 + np.arange(300) / 2)
    assert (result.duration, result.timing, result.doubts) == (150, "recogniser", ())
    assert all(utterance.text.endswith("so.") for utterance in result.utterances[:-1])


def test_only_subtitles_drop_disfluencies(tmp_path):
    audio = save(tmp_path / "a.wav", say("Um, I I think so."))
    run(audio, output=tmp_path / "tidy", formats="txt,srt,json")
    run(audio, output=tmp_path / "raw", formats="vtt", verbatim=True)
    assert (tmp_path / "tidy/a.txt").read_text() == "Um, I I think so.\n"
    assert (tmp_path / "tidy/a.srt").read_text().splitlines()[2] == "I think so."
    assert json.loads((tmp_path / "tidy/a.json").read_text())["timing"] == "recogniser"
    assert "Um, I I think so." in (tmp_path / "raw/a.vtt").read_text()


def test_a_bad_file_is_named_and_the_batch_goes_on(tmp_path):
    save(tmp_path / "in/a.wav", say("I"))
    (tmp_path / "in/b.wav").write_bytes(b"no audio")
    save(tmp_path / "in/c.wav", np.zeros(RATE))
    results = run(tmp_path / "in", output=tmp_path / "out")
    assert [result.text for result in results] == ["I", ""]
    assert results[1].doubts == ("no speech was recognised",)
    assert [failure.path.name for failure in results.failures] == ["b.wav"]
    assert sorted(path.name for path in (tmp_path / "out").glob("*.txt")) == ["a.txt", "c.txt"]


def test_damage_is_a_doubt(tmp_path):
    path = tmp_path / "cut.wav"
    save(path, np.append(say("I"), np.zeros(2 * RATE)))
    path.write_bytes(path.read_bytes()[: -2 * RATE])
    (transcript,) = run(path)
    assert transcript.text == "I"
    assert "cut short" in transcript.doubts[0]


def test_paths_audio_and_arrays_mix(tmp_path):
    sources = save(tmp_path / "a.wav", say("I")), Audio(say("think"), RATE), say("so.")
    assert [result.text for result in run(sources, rate=RATE)] == ["I", "think", "so."]


def test_a_lone_clip_gets_all_cores_and_a_batch_one_each():
    model = ToneReader()
    for count in (1, 2, 9):
        run([say("I")] * count, rate=RATE, model=model, jobs=4)
    assert model.threads == [4, 2, 1]


def test_a_vocabulary_file_is_read_as_people_save_it(tmp_path):
    (tmp_path / "terms").write_text('# names\r\nŠiauliai\r\n\r\n"New York", Kaldi\r\n', "utf-16")
    model = ToneReader()
    run(say("I"), rate=RATE, model=model, vocabulary=tmp_path / "terms")
    assert model.terms == ["Šiauliai", "New York", "Kaldi"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"language": "zh"}, "sonorant train"),
        ({"lm": "a.arpa"}, "takes no language model"),
        ({"vocabulary": "missing.txt"}, "does not exist"),
        ({"model": "english", "vocabulary": ["Kaldi"]}, "for the pretrained recogniser"),
        ({"align_model": "english", "language": "nl"}, "for the language 'en'"),
        ({"formats": "doc"}, "no format"),
    ],
)
def test_wrong_requests_are_refused(options, message):
    with pytest.raises(UsageError, match=message):
        run(say("I"), rate=RATE, **options)


@pytest.mark.parametrize("length", [1, 799, 800, 4000, 45 * RATE])
def test_a_folder_of_weights_runs_on_audio_of_any_length(tmp_path, monkeypatch, length):
    monkeypatch.setenv("SONORANT_CACHE", str(tmp_path / "cache"))
    write_checkpoint(tmp_path / "weights")
    noise = np.random.default_rng(0).normal(0, 0.1, length)
    (result,) = run(noise, rate=RATE, model=tmp_path / "weights", vocabulary=["badge"])
    assert result.duration == length / RATE
    assert all(0 <= word.start < word.end <= result.duration for word in result.words)


def test_a_gpu_gets_the_float_graph(tmp_path, monkeypatch):
    opened = []

    def open_on_cpu(path, **options):
        opened.append((path, options["provider"]))
        return open_session(path)

    monkeypatch.setenv("SONORANT_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(parakeet, "best_provider", lambda: "CUDAExecutionProvider")
    monkeypatch.setattr(parakeet, "open_session", open_on_cpu)
    write_checkpoint(tmp_path / "weights")
    run(say("I think so."), rate=RATE, model=tmp_path / "weights")
    ((path, provider),) = opened
    assert provider == "CUDAExecutionProvider"
    assert b"Quantize" not in path.read_bytes()


def test_the_command_prints_without_an_output_folder(tmp_path, monkeypatch):
    monkeypatch.setattr("sonorant.tasks.choose_recogniser.PretrainedRecogniser", ToneReader)
    a, b = (str(save(tmp_path / name, say("Um, I think so."))) for name in ("a.wav", "b.wav"))

    def command(*arguments):
        return CliRunner().invoke(app, ["transcribe", "--align-model", "none", *arguments])

    assert command(a).stdout == "Um, I think so.\n"
    assert command(a, b).stdout == f"{a}\tUm, I think so.\n{b}\tUm, I think so.\n"
    assert command(a, "-f", "srt").stdout.endswith("\nI think so.\n\n")
    assert isinstance(command(a, b, "-f", "srt").exception, UsageError)
