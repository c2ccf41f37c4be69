import json
import os
import shutil
from concurrent.futures import ThreadPoolExecutor

import huggingface_hub
import pytest
from tiny_parakeet import write_checkpoint

from sonorant.errors import SonorantError
from sonorant.pretrained.store import converted


@pytest.fixture
def source(tmp_path, monkeypatch):
    monkeypatch.setenv("SONORANT_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(huggingface_hub, "try_to_load_from_cache", lambda *_: None)
    write_checkpoint(tmp_path / "weights")
    return tmp_path / "weights"


def load(source, builds=None):
    def progress(stage, done, total):
        if builds is not None and done == 0:
            builds.append(stage)

    return converted(source, quantised=True, progress=progress)


def contents(folder):
    return {p.name: p.read_bytes() for p in folder.iterdir() if p.name != "manifest.json"}


def test_it_is_converted_once_even_if_started_together_or_touched(source):
    builds = []
    with ThreadPoolExecutor(3) as pool:
        (folder,) = set(pool.map(lambda _: load(source, builds), range(3)))
    os.utime(folder / "encoder.onnx", (0, 0))
    assert load(source, builds) == folder
    assert len(builds) == 1


@pytest.mark.parametrize("name", ["encoder.weights", "joint.onnx", "manifest.json"])
@pytest.mark.parametrize("harm", ["delete", "truncate", "scramble"])
def test_a_damaged_cache_is_repaired(source, name, harm):
    folder = load(source)
    sound, data = contents(folder), (folder / name).read_bytes()
    (folder / name).unlink()
    if harm != "delete":
        (folder / name).write_bytes(data[:50] if harm == "truncate" else data[::-1])
    assert contents(load(source)) == sound


def test_an_interrupted_conversion_leaves_nothing_behind(source, tmp_path):
    def interrupt(*_):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        converted(source, quantised=True, progress=interrupt)
    assert not any(path.is_dir() for path in (tmp_path / "cache").iterdir())


def test_new_weights_replace_the_old(source):
    before = contents(load(source))
    write_checkpoint(source, seed=1)
    assert contents(load(source)) != before


def test_the_default_is_downloaded_once(source, monkeypatch, caplog):
    def download(repository, file, tqdm_class):
        with tqdm_class(total=10, initial=4, name="http", desc=file) as bar:
            bar.update(6)
        return source / file

    monkeypatch.setattr(huggingface_hub, "hf_hub_download", download)
    caplog.set_level("INFO", "sonorant")
    steps = []
    folder = converted(None, quantised=True, progress=lambda *step: steps.append(step))
    assert "2.5 GB" in caplog.text
    assert ("Downloading the recogniser", 10, 10) in steps
    shutil.rmtree(source)
    assert load(None) == folder


def test_a_refused_download_names_the_offline_choices(source, monkeypatch):
    def refuse(*_, **__):
        raise OSError("403 Forbidden")

    monkeypatch.setattr(huggingface_hub, "hf_hub_download", refuse)
    with pytest.raises(SonorantError, match=r"403 Forbidden.*--model FOLDER.*sonorant train"):
        load(None)


@pytest.mark.parametrize(
    ("name", "change", "message"),
    [
        ("model.safetensors", None, "lacks model.safetensors"),
        ("model.safetensors", lambda data: data[:-100], "model.safetensors: "),
        ("config.json", lambda data: data[:20], "config.json: "),
        ("config.json", lambda _: json.dumps({"model_type": "whisper"}).encode(), "'whisper'"),
        ("config.json", lambda data: data.replace(b'bins": 16', b'bins": 80'), "shapes"),
        ("tokenizer.json", lambda _: b"{}", "do not agree"),
    ],
)
def test_a_bad_folder_is_named_with_its_fault(source, name, change, message):
    data = (source / name).read_bytes()
    (source / name).unlink()
    if change:
        (source / name).write_bytes(change(data))
    with pytest.raises(SonorantError, match=message):
        load(source)


def test_a_cache_that_cannot_be_written_says_what_to_set(source, monkeypatch):
    monkeypatch.setenv("SONORANT_CACHE", str(source / "config.json" / "cache"))
    with pytest.raises(SonorantError, match="SONORANT_CACHE"):
        load(source)
