"""HTK's files, damaged, give a result or a message."""

import random

import numpy as np
import pytest
from fuzzing import damaged
from htk_files import CHECKED, COMPRESSED, CONFIG, MFCC_0, MLF, MMF, feature_file, waveform

import sonorant
from sonorant.corpus.layouts import read_corpus
from sonorant.errors import SonorantError
from sonorant.features.htk import HtkFrontEnd
from sonorant.model.model import Model

ROUNDS = 200
ROWS = np.random.default_rng(0).normal(size=(3, 2))
FILES = {
    "hmmdefs": MMF.encode(),
    "tiedlist": b"sil\nsp\na\nsil-b+a a\na-b+sil a\nb_E a\n",
    "config": (CONFIG + "SOURCERATE = 625\nLOFREQ = 64\nNUMCEPS = 12\nDELTAWINDOW = 2\n").encode(),
    "a.mfc": feature_file(ROWS, MFCC_0),
    "b1.mfc": feature_file(ROWS, MFCC_0 | COMPRESSED),
    "b2.mfc": feature_file(ROWS, MFCC_0 | CHECKED, order="<"),
    "b3.htk": waveform(range(9)),
    "s.scp": b'a.mfc\n"gone.wav" b1.mfc\nb5.mfc=b2.mfc[0,1]\n',
    "s.mlf": (MLF + '"*" => labels\n').encode(),
}


def imported(path):
    Model.from_state(sonorant.htk_import(path.parent, language="nl").state())


def analysed(path):
    assert np.isfinite(HtkFrontEnd(config=path)(np.sin(np.arange(999, dtype="f4")))).all()


def corpus(path):
    found = read_corpus([path.with_name("s.scp")])
    for recording in found.recordings:
        assert np.isfinite(recording.audio.read(recording.audio.info().rate)).all()
    if found.problems:
        raise found.problems[0]


READERS = {"hmmdefs": imported, "tiedlist": imported, "config": analysed}
READERS["b3.htk"] = lambda path: sonorant.Audio(path).duration()


@pytest.mark.parametrize("name", FILES)
def test_only_messages_escape(tmp_path, name):
    for other, content in FILES.items():
        (tmp_path / other).write_bytes(content)
    path, read, rng, refused = tmp_path / name, READERS.get(name, corpus), random.Random(name), 0
    read(path)
    for _ in range(ROUNDS):
        data = bytearray(FILES[name])
        data[rng.randrange(len(data))] = rng.randrange(256)
        path.write_bytes(data if rng.random() < 0.3 else damaged(FILES[name], rng))
        try:
            read(path)
        except SonorantError as error:
            assert error.remedy and len(error.cause) < 500
            refused += 1
    assert refused
