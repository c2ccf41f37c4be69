"""Damaged files give a result or a message, and random transcripts come back as written.

`benchmarks/readers.py` runs many more rounds, and looks for slow inputs.
"""

import random
from dataclasses import replace

import numpy as np
import pytest
import toy
from fuzzing import READERS, damaged, damaged_state, use

import sonorant
from sonorant.archive import read_archive, write_archive
from sonorant.errors import SonorantError
from sonorant.formats.registry import EXTENSIONS, read_transcript, render
from sonorant.lexicon.dictionary import read_dictionary
from sonorant.transcript import Phone, Transcript, Utterance, Word

ROUNDS = 150
AWKWARD = ["é", "ʃ", "你好", "😀", "l'eau", "'tis", "42", "-1.5", "=A1", "<b>", "-->", "&amp;"]
AWKWARD += [*'a!#\\"', '"a"', "a,b", "a;b", "a|b"]


def refusals(read, path, versions):
    count = 0
    for data in versions:
        path.write_bytes(data)
        try:
            use(read(path))
        except SonorantError as error:
            assert error.path and error.remedy and len(error.cause) < 1000, data
            count += 1
    return count


@pytest.mark.parametrize("name", READERS)
def test_a_damaged_file_gives_a_result_or_a_message(tmp_path, name):
    (valid, read), rng = READERS[name], random.Random(name)
    (tmp_path / "a.wav").write_bytes(READERS["a.wav"][0])
    assert not refusals(read, tmp_path / name, [valid])
    assert refusals(read, tmp_path / name, (damaged(valid, rng) for _ in range(ROUNDS)))


def test_a_damaged_zip_is_refused(tmp_path):
    write_archive({"version": 2, "means": np.arange(4.0)}, tmp_path / "m", compress=False)
    valid, rng = (tmp_path / "m").read_bytes(), random.Random(0)
    versions = (damaged(valid, rng) for _ in range(ROUNDS))
    assert refusals(sonorant.load_model, tmp_path / "m", versions) == ROUNDS


def test_a_model_with_one_wrong_value_works_or_is_refused(toy_folder, toy_model, tmp_path):
    state = read_archive(toy_folder / "toy.model")
    sentence, rng, refused = toy.say(["masi", "a"]), random.Random(0), 0
    for _ in range(ROUNDS):
        write_archive(damaged_state(state, rng), tmp_path / "m", compress=False)
        try:
            options = {"model": sonorant.load_model(tmp_path / "m"), "rate": toy.RATE, "jobs": 1}
            with np.errstate(all="ignore"):
                results = [
                    *sonorant.align(sentence.samples, sentence.text, **options),
                    *sonorant.transcribe(sentence.samples, **options),
                ]
            assert all(0 <= w.start <= w.end < 9 for result in results for w in result.words)
        except SonorantError:
            refused += 1
    assert 0 < refused < ROUNDS


def random_transcript(rng):
    """Speakers overlap, but none overlaps themself. Times are whole hundredths."""
    utterances = []
    for number, speaker in enumerate(rng.sample(["Ann", "Zoé", "李"], rng.randint(2, 3))):
        times = iter(np.cumsum([number + 1, *(4 * rng.randint(1, 9) for _ in range(99))]) / 100)
        for _ in range(rng.randint(1, 3)):
            words = []
            for text in rng.choices(AWKWARD, k=rng.randint(1, 4)):
                start, middle, end = (float(next(times)) for _ in range(3))
                phones = Phone("a", start, middle, 0.5), Phone("ʃː", middle, end, 0.25)
                words.append(Word(text, start, end, 0.75, phones=phones))
            said = " ".join(word.text for word in words)
            utterances.append(Utterance(said, words[0].start, end, speaker, words=tuple(words)))
    return Transcript(tuple(sorted(utterances, key=lambda u: u.start)), 99.0)


def timed_words(transcript):
    return sorted((word.start, word.end, word.text) for word in transcript.words)


def speakers_phones(transcript):
    words = ((u.speaker, word) for u in transcript.utterances for word in u.words)
    return sorted((who, w.start, w.text, p.label, p.end) for who, w in words for p in w.phones)


KEPT = {
    "json": lambda transcript: transcript,
    "csv": lambda transcript: transcript.utterances,
    "textgrid": speakers_phones,
    "eaf": speakers_phones,
    "stm": lambda transcript: [replace(u, words=()) for u in transcript.utterances],
    "ctm": timed_words,
    "mlf": timed_words,
    "srt": lambda transcript: sorted(transcript.text.split()),
    "vtt": lambda transcript: sorted(transcript.text.split()),
    "txt": lambda transcript: transcript.text,
}


@pytest.mark.parametrize("format", KEPT)
def test_what_is_written_is_read_back_however_it_is_saved(tmp_path, format):
    path, rng = tmp_path / f"a{EXTENSIONS[format]}", random.Random(format)
    for _ in range(ROUNDS // 3):
        transcript = random_transcript(rng)
        encoding, newline = rng.choice(["utf-8", "utf-8-sig", "utf-16"]), rng.choice(["\n", "\r\n"])
        path.write_text(render(transcript, format, name="a"), encoding, newline=newline)
        assert KEPT[format](read_transcript(path)) == KEPT[format](transcript)


def test_a_table_may_be_sorted_in_any_way(tmp_path):
    rng = random.Random(0)
    for _ in range(ROUNDS // 3):
        transcript = random_transcript(rng)
        header, *rows = render(transcript, "csv", name="a").splitlines(True)
        (tmp_path / "a.csv").write_text("".join([header, *rng.sample(rows, len(rows))]), "utf-8")
        assert read_transcript(tmp_path / "a.csv").utterances == transcript.utterances


@pytest.mark.parametrize("line", ["{}\t{}", "{}  {}", "{}\t1.0\t{}", "{} [x] {} sp", '{};"{}"'])
def test_a_random_dictionary_is_read_back(tmp_path, line):
    rng, phones = random.Random(line), ["a", "AH0", "t͡ʃ", "iː", "r\\", "@", "t_h"]
    for _ in range(ROUNDS // 10):
        words = {"".join(rng.choices("abéж'", k=4)) for _ in range(rng.randint(1, 30))}
        entries = {word: tuple(rng.choices(phones, k=rng.randint(1, 5))) for word in sorted(words)}
        lines = (line.format(word.upper(), " ".join(said)) for word, said in entries.items())
        (tmp_path / "d").write_text("\n".join(lines), "utf-8")
        assert {w: v[0].phones for w, v in read_dictionary(tmp_path / "d").items()} == entries
