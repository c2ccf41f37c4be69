import gzip
import lzma

import pytest

from sonorant import files
from sonorant.errors import SonorantError
from sonorant.files import atomic_write, read_text

WESTERN = [
    "café",
    "It’s a naïve café — “déjà vu”, he said.",
    "Schöne Grüße aus München",
    "¿Qué año?",
]
WESTERN += [
    "don’t",
    "Él está aquí mañana",
    "één ruïne",
    "l’été à Noël",
    "costs £5 or €6",
    "não é você",
]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "cp1252"])
def test_any_encoding_gives_the_same_text(tmp_path, encoding):
    for text in WESTERN:
        (tmp_path / "a").write_bytes(f"{text}\r\n".encode(encoding))
        assert read_text(tmp_path / "a") == f"{text}\n"


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("Она долго смотрела в окно и ничего не говорила.", "cp1251"),
        ("Καλημέρα σας, τι κάνετε σήμερα το πρωί;", "cp1253"),
        ("Zażółć gęślą jaźń, powiedział głośno mężczyzna.", "cp1250"),
        ("今日はとても良い天気ですね。散歩に行きましょう。", "cp932"),
    ],
)
def test_other_code_pages(tmp_path, text, encoding):
    (tmp_path / "a").write_bytes(text.encode(encoding))
    assert read_text(tmp_path / "a") == text


def test_compressed_text_and_its_limit(tmp_path, monkeypatch):
    (tmp_path / "a.gz").write_bytes(gzip.compress(b"word\n" * 200_000))
    (tmp_path / "b.xz").write_bytes(lzma.compress(b"word\n")[:-9])
    assert read_text(tmp_path / "a.gz") == "word\n" * 200_000
    with pytest.raises(SonorantError, match="cannot be read"):
        read_text(tmp_path / "b.xz")
    monkeypatch.setattr(files, "MAX_TEXT_BYTES", 1000)
    with pytest.raises(SonorantError, match="holds over"):
        read_text(tmp_path / "a.gz")


def test_a_failed_write_leaves_the_old_file(tmp_path):
    path = tmp_path / "new" / "a.txt"
    with atomic_write(path) as temporary:
        temporary.write_text("old")
    with pytest.raises(SonorantError, match="disk full"), atomic_write(path) as temporary:
        temporary.write_text("half")
        raise OSError("disk full")
    assert [file.read_text() for file in path.parent.iterdir()] == ["old"]
