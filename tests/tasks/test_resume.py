"""Batches that are stopped and run again, on the synthetic toy language."""

import os
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import toy
from media import encode

import sonorant
from sonorant.corpus.layouts import Corpus, read_corpus
from sonorant.errors import SonorantError
from sonorant.tasks import lots, pieces, resume
from sonorant.tasks.receipts import RECEIPTS_NAME

FILES, LOT = 12, 3  # two speakers, with two lots each


class KilledError(Exception):
    pass


def killed_after(count):
    def progress(stage, done, total):
        if done >= count:
            raise KilledError

    return progress


def contents(folder):
    return {p.relative_to(folder): p.read_bytes() for p in folder.rglob("[!.]*") if p.is_file()}


def writings(folder):
    return {p: (p.stat().st_ino, p.stat().st_mtime_ns) for p in folder.rglob("[!._]*.*")}


def rewritten(folder, before):
    return {p.stem for p, now in writings(folder).items() if before.get(p) != now} - {"index"}


def write(folder, name, seed):
    said = toy.say(toy.random_words(4, seed), seed)
    pause = np.random.default_rng(seed).normal(0, 1e-4, 3 * toy.RATE - len(said.samples))
    (folder / name).parent.mkdir(parents=True, exist_ok=True)
    encode(folder / f"{name}.wav", np.append(said.samples, pause), toy.RATE, "pcm_s16le")
    (folder / f"{name}.lab").write_text(said.text)


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    folder = tmp_path_factory.mktemp("original")
    for number in range(FILES):
        write(folder, f"{'ab'[2 * number // FILES]}/{number:02}", number)
    return folder


@pytest.fixture
def corpus(original, tmp_path, monkeypatch):
    monkeypatch.setattr(lots, "GROUP_SECONDS", 8.0)
    monkeypatch.setattr(lots, "_SHORTEST", 2.0)
    return shutil.copytree(original, tmp_path / "corpus")


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


@pytest.fixture
def align(corpus, out, toy_model):
    def align(**options):
        return sonorant.align(corpus, **{"output": out, "model": toy_model, "jobs": 1} | options)

    return align


@pytest.mark.parametrize(
    "command",
    [
        "align",
        "transcribe",
        "segment",
        "assess",
        "enhance",
        "revoice",
        "sinusoids_encode",
        "htk_features",
    ],
)
def test_a_stopped_run_ends_as_a_whole_one(command, corpus, out, toy_model, tmp_path):
    options = {
        "align": {"model": toy_model, "formats": "json,eaf,html"},
        "transcribe": {"model": toy_model, "formats": "srt,json", "nbest": 2, "lattices": True},
        "segment": {"model": toy_model, "formats": "textgrid,csv"},
        "assess": {"model": toy_model},
        "revoice": {"speed": 1.2},
        "htk_features": {"model": toy_model},
    }.get(command, {}) | {"jobs": 1}
    task, source = getattr(sonorant, command), corpus / ("" if command == "align" else "a")
    whole = task(source, output=tmp_path / "whole", **options)
    with pytest.raises(KilledError):
        task(source, output=out, progress=killed_after(2), **options)
    before = writings(out)
    resumed = task(source, output=out, **options)
    assert 2 <= resumed.skipped == len({path.stem for path in before}) < len(whole)
    assert before.items() < writings(out).items()
    assert contents(out) == contents(tmp_path / "whole")
    if isinstance(whole[0], os.PathLike):
        whole = [out / path.relative_to(tmp_path / "whole") for path in whole]
    assert resumed == whole == task(source, output=out, **options)


def test_a_finished_run_does_no_work_unless_told(align, out, monkeypatch):
    first, before = align(), writings(out)
    assert not align(redo=True).skipped
    assert len(rewritten(out, before)) == FILES
    monkeypatch.setattr(pieces, "parallel_map", None)
    assert align() == first


def test_a_changed_input_redoes_its_lot_alone(align, corpus, out, tmp_path):
    align()
    before, status = writings(out), (corpus / "a/00.wav").stat()
    with (corpus / "a/00.wav").open("r+b") as file:  # its size, inode and time stay the same
        file.seek(-200, os.SEEK_END)
        file.write(bytes(range(200)))
    os.utime(corpus / "a/00.wav", ns=(status.st_atime_ns, status.st_mtime_ns))
    (corpus / "b/11.lab").write_text((corpus / "b/11.lab").read_text().upper())
    assert align() == align(output=tmp_path / "whole")
    assert rewritten(out, before) == {"00", "01", "02", "09", "10", "11"}
    (corpus / "b/06.wav").unlink()
    assert align() == align(output=None)


def test_whatever_a_result_depends_on_redoes_all(align, toy_folder, toy_model, monkeypatch, out):
    model = shutil.copy(toy_folder / "toy.model", out.with_name("my.model"))
    dictionary = shutil.copy(toy_folder / "toy.dict", out.with_name("my.dict"))
    options = {}

    def is_all_redone(**changes):
        options.update(changes)
        return (align(**options).skipped, align(**options).skipped) == (0, FILES)

    assert is_all_redone()
    assert is_all_redone(model=replace(toy_model, projection=toy_model.projection * 1.001))
    assert is_all_redone(model=model, dictionary=dictionary)
    dictionary.write_text(dictionary.read_text().partition("\n")[2])
    assert is_all_redone()
    shutil.copy(toy_folder / "toy.model", model)
    assert is_all_redone()
    for change in ({"formats": "textgrid,ctm"}, {"channel": 0}, {"tiers": "syllables"}):
        assert is_all_redone(**change)
    monkeypatch.setattr(resume, "program", lambda: "the next version")
    assert is_all_redone()


def test_a_changed_grammar_redoes_all(corpus, out, toy_model, tmp_path):
    one, other = toy.random_words(40, 1)[:2]
    (tmp_path / "main.gram").write_text("grammar main; import <part.*>; public <s> = <word>+;")

    def skipped(word, **options):
        (tmp_path / "part.gram").write_text(f"grammar part; public <word> = {word};")
        options |= {"model": toy_model, "grammar": tmp_path / "main.gram", "output": out}
        return sonorant.transcribe(corpus / "a/00.wav", **options).skipped

    assert [skipped(one), skipped(one), skipped(other), skipped(other, verbatim=True)] == [
        0,
        1,
        0,
        0,
    ]


def test_deleted_and_edited_outputs(align, out):
    align()
    whole, before = contents(out), writings(out)
    (out / "a/00.TextGrid").unlink()
    (out / "a/04.TextGrid").write_text("mine")
    (out / "b/07.TextGrid").write_text("")  # as after a power cut
    assert align().skipped == FILES - 3
    assert rewritten(out, before) == {"00", "04", "04.aligned", "07"}
    assert align().skipped == FILES
    assert (out / "a/04.TextGrid").read_text() == "mine"
    (out / "a/04.TextGrid").unlink()
    assert align().skipped == FILES - 1
    assert whole.items() < contents(out).items()


def test_damaged_receipts_cost_only_the_work(align, out):
    first = align()
    receipts = sorted((out / RECEIPTS_NAME).iterdir())
    for receipt, text in zip(receipts, ["", "[]", "{}", "7", '["x'], strict=False):
        receipt.write_text(text)
    assert (again := align()) == first
    assert again.skipped == FILES - 5


def test_a_failure_is_told_again_without_redoing_its_lot(align, corpus, monkeypatch):
    (corpus / "a/01.lab").write_text(" ".join(toy.random_words(300, 1)))
    (failure,) = align().failures
    with monkeypatch.context() as patch:
        patch.setattr(pieces, "parallel_map", None)
        assert list(map(str, align().failures)) == [str(failure)]
    write(corpus, "a/01", 1)
    assert not align().failures


def test_a_passing_fault_is_tried_again(align, monkeypatch):
    from sonorant.decoding import opening

    def faulty(file, *rest, read=opening.wav_source):
        if file.name.endswith("01.wav"):
            raise OSError(5, "Input/output error")
        return read(file, *rest)

    with monkeypatch.context() as patch:
        patch.setattr(opening, "wav_source", faulty)
        assert len(align().failures) == 1
    assert align() == align(output=None)


def test_a_model_trained_on_the_corpus_is_used_again(toy_folder, out):
    options = {"output": out, "dictionary": toy_folder / "toy.dict", "units": "phone"}
    first = sonorant.align(toy_folder / "corpus", **options)
    next(out.rglob("*.TextGrid")).unlink()
    assert (again := sonorant.align(toy_folder / "corpus", **options)) == first
    assert again.skipped == len(first) - 1
    assert len(list(out.glob("*.model"))) == 1


@pytest.mark.parametrize("inside", ["", "clean"])
def test_outputs_among_the_inputs_are_not_taken_up(corpus, inside):
    folder = corpus / "a"
    first, files = sonorant.enhance(folder, output=folder / inside), contents(folder)
    assert sonorant.enhance(folder, output=folder / inside, redo=True) == first
    assert contents(folder) == files


def test_the_command_says_what_it_skipped(corpus, out, toy_folder, toy_model, run):
    command = "align", corpus, "-o", out, "--model", toy_folder / "toy.model"
    assert "Skipped" not in run(*command)[2]
    status, _, messages = run(*command)
    assert status == 0
    assert f"Skipped {FILES} of {FILES}" in messages
    assert "Skipped" not in run(*command, "--redo")[2]


def test_a_full_disk_ends_the_batch_and_keeps_what_is_done(align, out, tmp_path, monkeypatch):
    def filling(path, data, write=Path.write_bytes):
        if len(list(out.rglob("*.ctm"))) == 4 and b"xmin" in data:
            write(path, data[:99])
            raise OSError(28, "No space left on device")
        return write(path, data)

    with monkeypatch.context() as patch, pytest.raises(SonorantError, match=r"04.*No space left"):
        patch.setattr(Path, "write_bytes", filling)
        align(formats="ctm,textgrid")
    assert len(contents(out)) == 8
    assert not list(out.rglob("*draft*"))
    assert align(formats="ctm,textgrid").skipped == 4
    align(formats="ctm,textgrid", output=tmp_path / "whole")
    assert contents(out) == contents(tmp_path / "whole")


@pytest.mark.parametrize("command", ["align", "transcribe"])
def test_a_cluster_gives_the_same(
    command, corpus, out, toy_model, cluster, kill_worker, tmp_path, monkeypatch, caplog
):
    monkeypatch.chdir(tmp_path)  # where the workers are not
    (corpus / "a/01.wav").write_text("no sound")
    (corpus / "b/07.wav").write_bytes((corpus / "b/07.wav").read_bytes()[:-999])
    task, options = getattr(sonorant, command), {"model": toy_model, "formats": "json,eaf,html"}
    here = task("corpus", output="whole", **options)
    warnings = [record.message for record in caplog.records if record.levelname == "WARNING"]
    caplog.clear()

    def progress(stage, done, total):
        if done == 1 and command == "align":
            kill_worker()

    there = task("corpus", output=out, cluster=cluster, progress=progress, **options)
    assert there == here
    assert contents(out) == contents(tmp_path / "whole")
    assert [str(failure.path) for failure in there.failures] == ["corpus/a/01.wav"]
    assert list(map(str, there.failures)) == list(map(str, here.failures))
    assert warnings and set(warnings) <= set(caplog.messages)
    assert task("corpus", output=out, **options).skipped == FILES - 1


def test_recordings_of_one_name_keep_their_own_results(corpus, toy_model):
    one, other = read_corpus([corpus]).recordings[:2]
    results = sonorant.align(Corpus([one, replace(other, name=one.name)]), model=toy_model)
    assert [result.audio for result in results] == [one.audio.path, other.audio.path]


def test_a_file_that_a_worker_lacks_is_named_and_tried_again(align, corpus, cluster, monkeypatch):
    def elsewhere(audio, state=sonorant.Audio.__getstate__):
        return state(audio) | ({"_source": corpus / "gone"} if audio.path.stem == "01" else {})

    with monkeypatch.context() as patch:
        patch.setattr(sonorant.Audio, "__getstate__", elsewhere)
        (failure,) = align(cluster=cluster).failures
    assert "does not exist on the cluster's worker" in str(failure)
    assert align() == align(output=None)


def test_what_is_remembered_shows_no_text(align, corpus, out):
    first = align(formats="rttm")
    hidden = b"".join(path.read_bytes() for path in out.rglob(".*") if path.is_file())
    words = {word.text.encode() for result in first for word in result.words if len(word.text) > 4}
    assert words and not any(word in hidden for word in (*words, os.fsencode(corpus), b"a/00"))
    assert (again := align(formats="rttm")) == first
    assert again.skipped == FILES


def test_an_edited_file_in_a_methods_settings_redoes_all(corpus, out, tmp_path):
    def written(count):
        config, timing = tmp_path / "config", "TARGETRATE = 100000\nWINDOWSIZE = 250000"
        config.write_text(f"TARGETKIND = MFCC_0\nNUMCEPS = {count}\n{timing}")
        (path,) = sonorant.htk_features(
            corpus / "a/00.wav", output=out, features=f"htk:config={config}"
        )
        return sonorant.read_htk_features(path).vectors.shape[1]

    assert (written(12), written(10)) == (13, 11)


def test_an_edited_inventory_is_trained_with(toy_folder, out, tmp_path):
    lines = (toy_folder / "toy.dict").read_text().splitlines()
    units = [" ".join(line.split()[1:3]) for line in lines]
    for unit in sorted(set(units))[:2]:
        (tmp_path / "units").write_text(unit)
        options = {"dictionary": toy_folder / "toy.dict", "output": out}
        options["units"] = f"syllable:inventory={tmp_path / 'units'}"
        assert not sonorant.align(toy_folder / "corpus", **options).skipped


def test_an_empty_array_fails_alone(out):
    sound = toy.say(toy.random_words(2, 1), 1).samples
    options = {"rate": toy.RATE, "output": out}
    assert len(sonorant.enhance([sound, np.zeros(0)], **options).failures) == 1
    assert sonorant.enhance([sound, np.zeros(0)], **options).skipped == 1
    assert not sonorant.enhance([sound / 2, np.zeros(0)], **options).skipped


def test_receipts_may_be_deleted_midway_or_be_another_users(align, out, monkeypatch):
    def progress(stage, done, total):
        if done == 2:
            shutil.rmtree(out / RECEIPTS_NAME)

    assert len(align(progress=progress)) == FILES

    def refusing(path, data, write=Path.write_bytes):
        if path.parent.name == RECEIPTS_NAME:
            raise PermissionError(13, "Permission denied")
        return write(path, data)

    monkeypatch.setattr(Path, "write_bytes", refusing)
    assert len(align(formats="ctm")) == FILES


def test_features_follow_a_neighbour_that_could_not_be_read(corpus, out, toy_model, monkeypatch):
    from sonorant.decoding import opening

    def faulty(file, *rest, read=opening.wav_source):
        if file.name.endswith("01.wav") and failing:
            raise OSError(5, "Input/output error")
        return read(file, *rest)

    monkeypatch.setattr(opening, "wav_source", faulty)
    monkeypatch.setattr(lots, "GROUP_SECONDS", 100.0)
    for failing, folder in ((True, out), (False, out), (False, out.with_name("whole"))):
        found = sonorant.htk_features(corpus, output=folder, model=toy_model)
        assert len(found.failures) == failing
    assert contents(out) == contents(out.with_name("whole"))


def test_an_alignment_is_not_taken_for_the_text_that_it_was_made_from(corpus, toy_model):
    for path in corpus.rglob("*.lab"):
        path.unlink()
    options = {"output": corpus, "model": toy_model}
    sonorant.transcribe(corpus, **options)
    first = sonorant.align(corpus, **options)
    assert (again := sonorant.align(corpus, **options)) == first
    assert again.skipped == FILES
