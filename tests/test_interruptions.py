"""Real signals and real limits on a file's size."""

import os
import signal
import subprocess
import sys
from contextlib import contextmanager

import numpy as np
import pytest
from media import encode

import sonorant
from sonorant.audio_out import write_audio
from sonorant.corpus.ledger import LEDGER_NAME
from sonorant.errors import UsageError
from sonorant.files import TooLargeError, atomic_write

resource = pytest.importorskip("resource")

NOISE = np.random.default_rng(0).uniform(-0.1, 0.1, 40_000).astype(np.float32)
WRITER = """
import signal, sys, time
from concurrent.futures import ThreadPoolExecutor
from sonorant.cli import stopping
from sonorant.files import atomic_write
def write():
    with atomic_write(sys.argv[1]) as draft:
        draft.write_text("half")
        print(flush=True)
        time.sleep(60)
signal.signal(signal.SIGINT, signal.default_int_handler)
stopping._GRACE = 0.2
with stopping.stopping(), ThreadPoolExecutor() as pool:
    pool.submit(write).result()
"""


@contextmanager
def size_limit(size):
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


def writer(path):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    process = subprocess.Popen([sys.executable, "-c", WRITER, path], **pipes)
    assert process.stdout.readline() == b"\n"
    return process


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_ends_a_busy_command_and_leaves_the_old_file(tmp_path, number):
    (tmp_path / "a").write_text("old")
    process = writer(tmp_path / "a")
    process.send_signal(number)
    assert process.communicate(timeout=30) == (b"", b"")
    assert process.returncode == 128 + number
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


def test_only_abandoned_drafts_are_swept(tmp_path):
    alive, killed = writer(tmp_path / "a"), writer(tmp_path / "b")
    killed.kill(), killed.communicate()
    recent, old = (tmp_path / f".sonorant-draft-0000000{n}-1-1" for n in (1, 2))
    recent.touch(), old.touch(), os.utime(old, (0, 0))
    with atomic_write(tmp_path / "c") as draft:
        draft.touch()
    alive.kill(), alive.communicate()
    assert {p.name.split("-")[3] for p in tmp_path.glob(".*")} == {"1", str(alive.pid)}
    assert recent.exists() and not old.exists()


def test_a_pipe_is_not_replaced(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    with pytest.raises(UsageError, match="a pipe"), atomic_write(tmp_path / "pipe"):
        pass


@pytest.mark.parametrize("name", ["a.wav", "a.flac"])
def test_audio_is_whole_or_absent_wherever_the_room_ends(tmp_path, name):
    write_audio(path := tmp_path / name, [NOISE], 16000, 1)
    whole = path.read_bytes()
    for size in (0, 10, 5000, len(whole) // 2, len(whole) - 1):
        with pytest.raises(TooLargeError), size_limit(size):
            write_audio(path, [NOISE], 16000, 1)
        assert [file.read_bytes() for file in tmp_path.iterdir()] == [whole]


def test_one_large_file_fails_alone_and_many_end_the_batch(tmp_path):
    sizes, out = [2000, 40_000, 2000, 2000], tmp_path / "out"
    files = [
        encode(tmp_path / f"{n}.wav", NOISE[:s], 16000, "pcm_s16le") for n, s in enumerate(sizes)
    ]
    first = sonorant.enhance(files[0], output=out, jobs=1)
    with (out / LEDGER_NAME).open("ab") as ledger:
        ledger.write(b"\n0123")  # a line that was cut short
    with size_limit(20_000):
        results = sonorant.enhance(files, output=out, jobs=1)
    assert (len(results), results[:1], len(results.failures)) == (3, first, 1)
    with pytest.raises(TooLargeError), size_limit(1000):
        sonorant.enhance(files, output=out, jobs=1, redo=True)
    again = sonorant.enhance(files, output=out, jobs=1, redo=True)
    assert [path.name for path in again] == [file.name for file in files]


def test_ctrl_c_is_the_servers_usual_end(run, monkeypatch):
    monkeypatch.setattr("sonorant.cli.stopping._leave", lambda status: None)
    monkeypatch.setattr("sonorant.serve", lambda **_: signal.raise_signal(signal.SIGINT))
    assert run("serve")[0] == 0
