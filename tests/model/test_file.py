import zipfile
from pathlib import Path

import numpy as np
import pytest
import toy

import sonorant
from sonorant.archive import read_archive, write_archive
from sonorant.errors import UsageError
from sonorant.model.file import ENGLISH_PATH, FORMAT_VERSION


def test_a_saved_model_aligns_as_the_trained_one(toy_folder, toy_model):
    sentence = toy.say(toy.random_words(8, 0), 9)
    trained, loaded = (
        sonorant.align(sentence.samples, sentence.text, rate=toy.RATE, model=model)
        for model in (toy_model, toy_folder / "toy.model")
    )
    assert trained == loaded


def test_the_bundled_model_is_small_and_credited():
    assert ENGLISH_PATH.stat().st_size < 15e6
    assert "LibriSpeech" in " ".join(sonorant.info("english")["credits"])


def test_foreign_and_newer_files_are_refused(toy_folder, toy_model, tmp_path):
    with zipfile.ZipFile(tmp_path / "mfa.zip", "w") as archive:
        archive.writestr("english_mfa/final.mdl", "")
    write_archive({"version": FORMAT_VERSION + 1}, tmp_path / "newer")
    (tmp_path / "cut").write_bytes((toy_folder / "toy.model").read_bytes()[:-999])
    expected = {"mfa.zip": "sonorant train", "newer": "Upgrade", "cut": "damaged", "no": "cannot"}
    for name, message in expected.items():
        with pytest.raises(UsageError, match=message):
            sonorant.load_model(tmp_path / name)


@pytest.mark.parametrize(
    "path",
    ["hmms.nodes", "hmms.roots", "scorer.offsets", "refiner.first_states", "projection"],
)
def test_indices_that_would_lead_a_kernel_astray_are_refused(toy_model, tmp_path, path):
    state = part = {"version": FORMAT_VERSION, **toy_model.state()}
    *parents, key = path.split(".")
    for parent in parents:
        part = part[parent]
    part[key] = part[key][:, 1:] if key == "projection" else np.abs(part[key]) * 1000
    write_archive(state, tmp_path / "m")
    with pytest.raises(UsageError, match="damaged"):
        sonorant.load_model(tmp_path / "m")


def test_a_pickle_in_a_model_is_never_loaded(tmp_path):
    np.save(tmp_path / "0.npy", np.array([{}], object), allow_pickle=True)
    with zipfile.ZipFile(tmp_path / "m", "w") as archive:
        archive.writestr("index.json", '{"version": {"$array": ["0.npy"]}}')
        archive.write(tmp_path / "0.npy", "0.npy")
    with pytest.raises(UsageError, match="allow_pickle"):
        sonorant.load_model(tmp_path / "m")


def test_a_stored_model_of_format_3_still_opens(toy_folder):
    """It was imported from the definitions in htk_files.py. Never make it again."""
    path = Path(__file__).with_name("format-3.model")
    files = ENGLISH_PATH, toy_folder / "toy.model", path
    assert [read_archive(file)["version"] for file in files] == [1, 2, 3]
    model = sonorant.load_model(path)
    front_end = model.front_end
    assert (front_end.targetkind, front_end.rate, front_end.numchans) == ("MFCC_0", 8000, 26)
    assert model.compensation.name == "levelling" and model.scorer.means[-1].tolist() == [4, 5]
    assert [token.text for token in model.lexicon.tokenise("% %")] == ["%", "%"]


def test_a_model_of_htk_is_told_from_a_damaged_one(tmp_path):
    (tmp_path / "hmmdefs").write_text("~o\n<STREAMINFO> 1 39")
    with zipfile.ZipFile(tmp_path / "eng.zip", "w") as archive:
        archive.write(tmp_path / "hmmdefs", "eng/hmmdefs")
    for path in (tmp_path, *tmp_path.iterdir()):
        with pytest.raises(UsageError, match="sonorant htk import"):
            sonorant.transcribe(np.zeros(9), rate=16000, model=path)
