"""On the synthetic toy language, whose true boundaries are known."""

from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest
import toy
from media import encode
from scipy.signal import resample_poly

import sonorant
from sonorant.errors import UsageError
from sonorant.formats.registry import read_transcript, render
from sonorant.transcript import Mark, Status, Tier, Transcript, Utterance

SENTENCE = toy.say(toy.random_words(12, 5), 7)


@pytest.fixture
def align(toy_model):
    def align(samples, text, **options):
        results = sonorant.align(samples, text, rate=toy.RATE, model=toy_model, **options)
        assert not results.failures
        check_intervals(results[0])
        return results[0]

    return align


def check_intervals(transcript):
    for utterance in transcript.utterances:
        assert all(a.end <= b.start for a, b in pairwise(utterance.words))
    for word in transcript.words:
        assert 0 <= word.start <= word.end <= transcript.duration
        assert (word.start < word.end) == (word.status != Status.NOT_SPOKEN)
        assert all(word.start <= p.start < p.end <= word.end for p in word.phones)
        assert all(0 <= part.confidence <= 1 for part in (word, *word.phones))


def errors(transcript, truth, offset=0.0):
    found = [(word.start, word.end) for word in transcript.words if word.phones]
    return np.abs(np.array(found) - offset - [times for _, *times in truth])


def marked(transcript, status):
    return [word for word in transcript.words if word.status == status]


def test_boundaries_are_finer_than_the_frame(align):
    result = align(SENTENCE.samples, SENTENCE.text)
    assert np.median(errors(result, SENTENCE.words)) < 0.004
    assert not result.doubts
    assert min(word.confidence for word in result.words) > 0.6


@pytest.mark.parametrize(
    ("name", "codec", "rate"),
    [
        ("a.wav", "pcm_s24le", 44100),
        ("a b.50%.WAV", "pcm_f32le", 22050),
        ("a.flac", "flac", 48000),
        ("a.wav", "pcm_s32le", 16000),
    ],
)
@pytest.mark.parametrize("gains", [(1,), (0, 1), (1, -1)])
def test_any_audio_gives_the_same_times(toy_model, tmp_path, name, codec, rate, gains):
    samples = np.outer(resample_poly(SENTENCE.samples, rate, toy.RATE), gains)
    audio = encode(tmp_path / name, samples, rate, codec)
    (result,) = sonorant.align(audio, SENTENCE.text, model=toy_model, output=tmp_path / "out")
    assert errors(result, SENTENCE.words).mean() < 0.008
    assert read_transcript(tmp_path / "out" / f"{name.rsplit('.', 1)[0]}.TextGrid").words


def test_the_channel_can_be_chosen(align):
    other = np.resize(toy.say(toy.random_words(12, 6), 2).samples, len(SENTENCE.samples))
    result = align(np.stack([other, SENTENCE.samples], axis=1), SENTENCE.text, channel=1)
    assert errors(result, SENTENCE.words).mean() < 0.008


def test_speech_from_the_first_sample_to_the_last(align):
    sentence = toy.say(["masi", "shumo"], margin=0)
    result = align(sentence.samples, sentence.text)
    assert (result.words[0].start, result.words[-1].end) == (0, result.duration)


def test_a_tenth_of_a_second(align):
    assert align(toy.say(["a"], seed=2, margin=0).samples[:1600], "a").words[0].phones


def test_digital_zeros_are_a_pause(align):
    result = align(np.pad(SENTENCE.samples, 10 * toy.RATE), SENTENCE.text)
    assert errors(result, SENTENCE.words, 10).max() < 0.03
    assert not result.doubts


def test_unspoken_and_untranscribed_words_are_marked_and_leave_the_rest_alone(align):
    words = SENTENCE.text.split()
    result = align(SENTENCE.samples, " ".join([*words[1:5], "sumash", "shafe", *words[5:]]))
    assert [word.text for word in marked(result, Status.NOT_SPOKEN)] == ["sumash", "shafe"]
    (extra,) = marked(result, Status.UNTRANSCRIBED)
    assert (extra.start, extra.end) == pytest.approx(SENTENCE.words[0][1:], abs=0.06)
    assert np.median(errors(result, SENTENCE.words[1:])) < 0.005
    assert len(result.doubts) == 2


def test_a_long_recording_with_chat_an_unread_chapter_and_three_readings(align):
    chat = toy.say(["fafu", "iʃi", "usum", "efi", "oma", "ʃeso"] * 25, 3)
    passage = toy.random_words(50, 9)
    readings = [toy.say(passage, 7, seed) for seed in range(3)]
    parts = [chat.samples, np.zeros(100 * toy.RATE, "f4"), *(r.samples for r in readings)]
    starts = np.cumsum([len(part) for part in parts])[1:] / toy.RATE
    unread = ["sofu", "sofu", "ifo"] * 150
    result = align(np.concatenate(parts), " ".join(passage + unread + passage + passage))

    truth = [
        (w, s + a, s + b) for r, s in zip(readings, starts, strict=False) for w, a, b in r.words
    ]
    assert len(marked(result, Status.NOT_SPOKEN)) == len(unread)
    assert np.mean(errors(result, truth) < 0.03) > 0.95
    extra = sum(word.end - word.start for word in marked(result, Status.UNTRANSCRIBED))
    assert extra == pytest.approx(len(chat.samples) / toy.RATE, rel=0.2)


@pytest.mark.parametrize("order", [1, -1])
def test_overlapping_speakers_and_the_users_tiers_survive(toy_model, tmp_path, order):
    first, second = toy.say(toy.random_words(5, 1), 1), toy.say(toy.random_words(5, 2), 2)
    stereo = np.zeros((6 * toy.RATE, 2))
    stereo[: len(first.samples), 0] = first.samples
    stereo[2 * toy.RATE :, 1][: len(second.samples)] = second.samples
    encode(tmp_path / "talk.wav", stereo[:, ::order])
    spans = {"Zoe": (first.text, 0, round(first.words[-1][2] + 0.2, 2)), "Al": (second.text, 2, 6)}
    tiers = [Tier(name, (Mark(*span),)) for name, span in spans.items()]
    tiers += [Tier("blank"), Tier("tones", (Mark("H*", 1, 1),), points=True)]
    own = render(Transcript((), 6.0, tiers=tuple(tiers)), "textgrid", name="")
    (tmp_path / "talk.TextGrid").write_text(own, "utf-8")

    (result,) = sonorant.align(tmp_path, model=toy_model, output=tmp_path)
    truth = [*first.words, *((word, 2 + a, 2 + b) for word, a, b in second.words)]
    assert result.speakers == ["Zoe", "Al"]
    assert errors(result, truth).mean() < 0.008
    assert (tmp_path / "talk.TextGrid").read_text("utf-8") == own
    assert read_transcript(tmp_path / "talk.aligned.TextGrid").tiers == tuple(tiers)
    bare = tmp_path / "bare.TextGrid"
    bare.write_text(render(replace(result, tiers=()), "textgrid", name=""), "utf-8")
    (again,) = sonorant.align(tmp_path / "talk.wav", bare, model=toy_model)
    assert errors(again, truth).mean() < 0.008


def test_a_fixed_word_is_realigned_and_pinned_times_stay(toy_model, tmp_path):
    sentence = toy.say(["masi", "shumo", "fesa", "mof"], 7, 1)
    toy.save(sentence, tmp_path / "a", "masi shumo sime mof")
    (first,) = sonorant.align(tmp_path, model=toy_model)
    words = [w for w in first.words if w.status != Status.NOT_SPOKEN]
    words[2] = replace(words[2], text="fesa", status=Status.ALIGNED, phones=())
    times = [round(words[1].start + 0.0312, 4), round(words[3].phones[1].start - 0.0217, 4)]
    pins = Tier("Pins", tuple(Mark("", time, time) for time in times), points=True)
    edited = Transcript((Utterance("", 0, first.duration, words=tuple(words)),), first.duration)
    path = tmp_path / "fixed.TextGrid"
    path.write_text(render(replace(edited, tiers=(pins,)), "textgrid", name=""), "utf-8")

    (second,) = sonorant.align(tmp_path / "a.wav", path, model=toy_model)
    check_intervals(second)
    assert [phone.label for phone in second.words[2].phones] == list("fesa")
    assert [second.words[1].start, second.words[3].phones[1].start] == times
    assert second.words[3].phones[0].end == times[1]


def test_each_bad_input_is_named_and_the_others_are_written(toy_folder, toy_model, tmp_path, run):
    texts = {
        "good": SENTENCE.text,
        "other": " ".join(["sofu", "ifo", "sumash"] * 4),
        "crowded": "sumash " * 90,
        "empty": " ... ",
        "broken": SENTENCE.text,
    }
    for name, text in texts.items():
        toy.save(SENTENCE, tmp_path / "in" / name, text)
    (tmp_path / "in/broken.wav").write_bytes(b"RIFF")
    model = toy_folder / "toy.model"
    status, out, messages = run("align", tmp_path / "in", "--model", model, "-o", tmp_path / "out")
    assert (status, out) == (1, "")
    assert "other.wav: the transcript does not match" in messages
    assert "crowded.wav: more text than the audio can hold" in messages
    assert messages.endswith("1 done, 0 doubtful, 4 failed\n")
    assert [path.name for path in (tmp_path / "out").glob("[!.]*")] == ["good.TextGrid"]


def test_a_phone_that_the_model_lacks_is_named_before_any_work(toy_folder, toy_model, tmp_path):
    extra = toy.write_dictionary(tmp_path / "extra.dict", {"zoo": "zu", "mu": "mu"})
    with pytest.raises(UsageError, match=r"z \(in zoo\)"):
        sonorant.align(
            toy_folder / "corpus", model=toy_model, dictionary=extra, progress=pytest.fail
        )


def test_without_a_model_that_fits_one_is_trained_and_saved(toy_folder, tmp_path):
    truth = toy.write_corpus(tmp_path / "in", [1], 10)
    results = sonorant.align(tmp_path / "in", dictionary=toy_folder / "toy.dict", output=tmp_path)
    found = [errors(r, sentence.words) for r, sentence in zip(results, truth.values(), strict=True)]
    assert np.concatenate(found).mean() < 0.015
    assert sonorant.align(tmp_path / "in", model=tmp_path / "toy.model") == results


def test_speakers_names_in_a_plain_text_are_not_words(toy_model, tmp_path):
    words = SENTENCE.text.split()
    toy.save(SENTENCE, tmp_path / "a", f"Ann: {' '.join(words[:6])}\nBob: {' '.join(words[6:])}")
    assert [word.text for word in sonorant.align(tmp_path, model=toy_model)[0].words] == words
