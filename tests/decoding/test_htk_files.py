import numpy as np
import pytest
from htk_files import CHECKED, COMPRESSED, MFCC_0_D_A, feature_file, waveform

import sonorant
from sonorant import Audio, SonorantError, read_htk_features, write_htk_features
from sonorant.decoding.htk import Kind, encode_vectors

ROWS = np.random.default_rng(0).normal(size=(20, 6)) * [1, 10, 100, 1, 1, 1]


@pytest.mark.parametrize("order", "><")
@pytest.mark.parametrize("storage", [0, CHECKED, COMPRESSED, COMPRESSED | CHECKED])
def test_every_way_of_storing_gives_the_vectors(tmp_path, order, storage):
    (tmp_path / "a").write_bytes(feature_file(ROWS, MFCC_0_D_A | storage, 80_000, order))
    vectors, kind, step = read_htk_features(tmp_path / "a")
    assert (kind, step) == ("MFCC_D_A_0", 0.008)
    assert np.all(np.abs(vectors - ROWS) <= np.ptp(ROWS, axis=0) / 60_000)
    facts = sonorant.info(tmp_path / "a")
    assert (facts["frames"], facts["compressed"]) == (20, bool(storage & COMPRESSED))


def test_written_bytes_are_those_of_the_format():
    kind = Kind.parse("mfcc_0_d_a")
    written = encode_vectors(ROWS, kind, 100_000, checked=True)
    assert written == feature_file(ROWS, MFCC_0_D_A | CHECKED)


@pytest.mark.parametrize("seed", range(20))
def test_compression_keeps_any_column(tmp_path, seed):
    rng = np.random.default_rng(seed)
    spreads, centres = rng.choice([0, 1e-6, 1, 1e4], 8), rng.choice([0, -5, 1e4], 8)
    rows = (rng.normal(size=(rng.integers(1, 50), 8)) * spreads + centres).astype("f4")
    write_htk_features(tmp_path / "a", rows, compress=True)
    errors = np.abs(read_htk_features(tmp_path / "a").vectors - rows)
    assert np.all(errors <= np.ptp(rows, axis=0) / 60_000 + np.abs(rows).max(axis=0) * 1e-6)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (feature_file(ROWS)[:-5], "cut short"),
        (feature_file(ROWS, 9 | CHECKED)[:-2] + b"\xff\xff", "checksum"),
        (feature_file(ROWS * np.nan), "not numbers"),
        (feature_file(ROWS[:, :5], MFCC_0_D_A), "no continuous features"),
        (b"some text that is long enough", "not an HTK feature file"),
    ],
)
def test_damage_is_named(tmp_path, content, cause):
    (tmp_path / "a").write_bytes(content)
    with pytest.raises(SonorantError, match=cause):
        read_htk_features(tmp_path / "a")


@pytest.mark.parametrize(("period", "rate"), [(625, 16000), (1250, 8000), (226, 44100)])
def test_a_waveform_is_audio(tmp_path, period, rate):
    (tmp_path / "a").write_bytes(waveform([0, 16384, -32768], period))
    assert Audio(tmp_path / "a").read(rate).tolist() == [0, 0.5, -1]


def test_features_are_not_audio(tmp_path):
    (tmp_path / "a").write_bytes(feature_file(ROWS))
    with pytest.raises(SonorantError, match="features, not sound"):
        Audio(tmp_path / "a").read()
