import json
import sqlite3
from contextlib import closing
from math import log

import numpy as np
import pytest
import toy

import sonorant
from sonorant.dsp.neural_gas import train_gas
from sonorant.errors import SonorantError, UsageError
from sonorant.formats.registry import render
from sonorant.retrieval import sounds
from sonorant.retrieval.index import Index
from sonorant.retrieval.names import RANKERS
from sonorant.retrieval.rankers import bm25
from sonorant.retrieval.terms import terms_of
from sonorant.tasks.find import INDEX_NAME
from sonorant.transcript import Transcript, Utterance
from sonorant.types import no_progress

MEETING = Transcript(
    (
        Utterance("We have to talk about the budget for twenty five boats.", 3.0, 7.0, "Anna"),
        Utterance("I think that stay sea has the figures.", 65.0, 68.0, "Ben"),
    ),
    70.0,
)


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "2024").mkdir()
    for format, suffix in (("textgrid", "TextGrid"), ("txt", "txt"), ("srt", "srt")):
        (tmp_path / f"2024/meeting.{suffix}").write_text(render(MEETING, format, name="meeting"))
    filler = "It was the best of all that you have seen with this and that. " * 3
    notes = f"{filler}\r\n\r\nThe Café by the harbour is closed.\r\n"
    (tmp_path / "notes.md").write_text(notes, encoding="utf-16", newline="")
    return tmp_path


@pytest.mark.parametrize("ranker", RANKERS)
def test_a_passage_comes_once_with_its_file_speaker_and_time(folder, ranker):
    (hit,) = sonorant.find("Budgets", folder, ranker=ranker, by_sound=False)
    assert (hit.file, hit.speaker, hit.start) == (folder / "2024/meeting.TextGrid", "Anna", 3.0)


def test_documents_give_lines_and_accents_and_digits_do_not_matter(folder):
    assert [(hit.file.name, hit.line) for hit in sonorant.find("cafe", folder)] == [("notes.md", 3)]
    assert sonorant.find("25", folder)[0].speaker == "Anna"


def test_a_name_is_found_by_its_sound_after_the_passages_that_have_it(folder, run):
    assert not sonorant.find("Stacey", folder, by_sound=False)
    (folder / "staff.txt").write_text("Ask Stacey.")
    status, output, _ = run("find", "Stacey", folder)
    assert status == 0
    assert output.index("staff.txt:1") < output.index(
        'Ben  0:01:05  ("stay sea" sounds like stacey)'
    )


def test_other_scripts(tmp_path):
    (tmp_path / "a.txt").write_text("Вчера звонил Коваль ский.", encoding="utf-8")
    (tmp_path / "b.txt").write_text("我们明天去北京开会。", encoding="utf-8")
    assert sonorant.find("Ковальский", tmp_path)[0].sounds_like == {"ковальскии": "коваль скии"}
    assert sonorant.find("北京", tmp_path)[0].file.name == "b.txt"
    assert terms_of("किताब, don’t") == ["किताब", "don't"]


def test_changed_new_and_deleted_files_are_noticed(folder):
    assert sonorant.find("harbour", folder, ranker="gas")
    (folder / "notes.md").write_text("The lighthouse is open.")
    (folder / "new.txt").write_text("Another lighthouse.")
    for file in (folder / "2024").iterdir():
        file.unlink()
    for ranker in RANKERS:
        hits = sonorant.find("lighthouse harbour budget", folder, ranker=ranker)
        assert sorted(hit.file.name for hit in hits) == ["new.txt", "notes.md"]
    assert b"Anna" not in (folder / INDEX_NAME).read_bytes()


def test_a_damaged_index_or_another_version_is_rebuilt(folder):
    wanted, path = sonorant.find("boats", folder), folder / INDEX_NAME
    with sqlite3.connect(path) as database:
        database.executescript("PRAGMA user_version = 99; DROP TABLE words")
    assert sonorant.find("boats", folder) == wanted
    for damaged in (path.read_bytes()[:5000], b"junk" * 500):
        path.write_bytes(damaged)
        assert sonorant.find("boats", folder) == wanted


def test_bad_input(folder, run):
    (folder / "broken.TextGrid").write_text("nonsense")
    (folder / "settings.json").write_text("[1]")
    for _ in range(2):
        status, output, messages = run("find", '"boats" NEAR( * OR', folder, "--json")
        assert status == 1 and json.loads(output)[0]["speaker"] == "Anna"
        assert "failed: " in messages and "broken.TextGrid" in messages
    with pytest.raises(UsageError, match="0 words"):
        sonorant.find("?!", folder)
    with pytest.raises(UsageError, match="is not an index"):
        sonorant.find("boats", folder, index=folder / "notes.md")
    (folder / "empty").mkdir()
    with pytest.raises(SonorantError, match="holds no text"):
        sonorant.find("boats", folder / "empty")


def test_a_spoken_query(tmp_path, toy_model):
    toy.save(toy.say(["sumash", "fimu"]), tmp_path / "query")
    (tmp_path / "texts").mkdir()
    for name, text in (("a", "masi fimu osha"), ("b", "ifo sumash fimu")):
        (tmp_path / f"texts/{name}.txt").write_text(text)
    hits = sonorant.find(str(tmp_path / "query.wav"), tmp_path / "texts", model=toy_model)
    assert (hits.query, hits[0].file.name) == ("sumash fimu", "b.txt")


def test_bm25_is_the_textbook_s(tmp_path):
    rng = np.random.default_rng(0)
    texts = [[f"w{n}" for n in rng.integers(40, size=rng.integers(3, 20))] for _ in range(30)]
    for number, words in enumerate(texts):
        (tmp_path / f"{number:02}.txt").write_text(" ".join(words))
    index, usual = Index(":memory:"), np.mean(list(map(len, texts)))
    index.update(tmp_path, None, no_progress)
    holding = sum("w7" in words for words in texts)
    weight = log((30 - holding + 0.5) / (holding + 0.5))
    wanted = {
        number: weight * 2.2 * count / (count + 1.2 * (0.25 + 0.75 * len(words) / usual))
        for number, words in enumerate(texts)
        if (count := words.count("w7"))
    }
    assert bm25(index, {"w7": index.holding("w7")}, 30) == pytest.approx(wanted)


@pytest.mark.parametrize("place", [5, sounds._CHUNK - 4, 400_000])
def test_a_name_with_a_wrong_sound_is_among_the_likely_places(place):
    rng = np.random.default_rng(place)
    stream, name = (rng.integers(12, size=size).astype(np.uint8) for size in (500_000, 11))
    stream[place : place + 11] = name
    stream[place + 5] = 15
    assert np.abs(sounds.likely_places(stream, name.tobytes(), 20) - place - 5).min() <= 3


def test_neural_gas_puts_a_neuron_in_each_cluster():
    rng, centres = np.random.default_rng(0), 10 * np.eye(6)
    vectors = (centres.repeat(50, axis=0) + rng.normal(0, 0.3, (300, 6))).astype("f4")
    distances = np.linalg.norm(train_gas(vectors, 18)[:, None] - centres, axis=2)
    assert distances.min(axis=0).max() < 1


@pytest.mark.parametrize(
    ("query", "text"),
    [
        ("eau", "de l'eau"),
        ("ecole", "à L’école"),
        ("Straße", "DIE STRASSE"),
        ("lodz", "w Łodz"),
        ("43000", "for $43,000,"),
        ("$43,000", "43000 €"),
        ("Anna", "Anna’s café"),
    ],
)
def test_a_word_is_found_however_it_is_written(tmp_path, query, text):
    (tmp_path / "a.txt").write_text(text, encoding="utf-8")
    assert [hit.text for hit in sonorant.find(query, tmp_path, by_sound=False)] == [text]


def test_an_endless_word_does_not_stop_the_search(tmp_path):
    (tmp_path / "a.ctm").write_text(f"a 1 0 1 {'ab' * 40_000}\na 1 1 1 harbour\n")
    assert len(sonorant.find(f"harbour {'x' * 70_000}", tmp_path)) == 1


def test_a_file_that_starts_with_zeros_is_not_taken_for_an_index(folder):
    (folder / "take.raw").write_bytes(bytes(200) + b"sound")
    with pytest.raises(UsageError, match="is not an index"):
        sonorant.find("boats", folder, index=folder / "take.raw")
    assert (folder / "take.raw").read_bytes().endswith(b"sound")


def test_links_that_lead_nowhere_are_passed_over(folder):
    (folder / "gone.txt").symlink_to("missing.txt")
    (folder / "loop.txt").symlink_to("loop.txt")
    hits = sonorant.find("cafe", folder)
    assert [hit.file.name for hit in hits] == ["notes.md"] and not hits.failures


def test_damage_that_sqlite_does_not_notice_is_rebuilt_too(folder):
    wanted = sonorant.find("boats", folder)
    for damage in ("DELETE FROM passages", "UPDATE passages SET text = CAST(x'ff' AS TEXT)"):
        with closing(sqlite3.connect(folder / INDEX_NAME)) as database:
            database.executescript(damage)
        assert sonorant.find("boats", folder) == wanted
