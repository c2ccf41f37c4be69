import logging
import os
import shutil
import subprocess
import sys
import threading

import pytest

from sonorant.workers.forks import can_fork, forked_map

pytestmark = [
    pytest.mark.skipif(sys.platform != "linux", reason="only Linux forks"),
    pytest.mark.filterwarnings("ignore:.*fork"),  # other tests have left threads
]
HERE = os.getpid()


def test_results_and_messages_come_in_order_from_other_processes(caplog):
    def step(number):
        logging.getLogger("sonorant.test").warning("about %d", number)
        return number, os.getpid()

    numbers, processes = zip(*forked_map(step, range(7), 3), strict=True)
    assert numbers == tuple(range(7)) and caplog.messages == [f"about {n}" for n in range(7)]
    assert len(set(processes) - {HERE}) == 3


def test_what_a_dead_copy_owed_is_done_here():
    def step(number):
        if number == 2 and os.getpid() != HERE:
            os._exit(1)
        return number, os.getpid() == HERE

    assert list(forked_map(step, range(6), 2)) == [(n, n in (2, 4)) for n in range(6)]


def test_an_error_is_raised_here_and_no_copy_is_left():
    results = forked_map(lambda number: 1 // number and os.getpid(), [1, 1, 0, 1], 2)
    copies = next(results), next(results)
    with pytest.raises(ZeroDivisionError):
        next(results)
    for process in copies:
        with pytest.raises(ProcessLookupError):
            os.kill(process, 0)


def test_nothing_is_forked_beside_a_thread_at_work(monkeypatch):
    monkeypatch.setattr("sonorant.workers.forks._OWN_THREADS", ())
    threads = [threading.main_thread()]
    monkeypatch.setattr(threading, "enumerate", lambda: threads)
    assert can_fork()
    threads.append(threading.Thread(daemon=False))
    assert not can_fork()


def test_many_short_files_align_alike_in_processes(toy_folder, toy_model, tmp_path):
    for name in "ab":
        shutil.copytree(toy_folder / "corpus", tmp_path / "corpus" / name)
    (tmp_path / "corpus/b/speaker3/02.wav").write_bytes(b"not audio")
    script = (
        "import os; os.register_at_fork(before=lambda: print('fork')); import sonorant.__main__"
    )

    def aligned(jobs):
        words = ["align", "corpus", "--model", toy_folder / "toy.model", "-o", jobs, "--jobs", jobs]
        done = subprocess.run(
            [sys.executable, "-c", script, *words], cwd=tmp_path, capture_output=True, text=True
        )
        assert done.returncode == 1 and "speaker3/02.wav" in done.stderr
        files = sorted((tmp_path / jobs).rglob("*.TextGrid"))
        return done.stdout.count("fork"), [file.read_bytes() for file in files]

    (none, alone), (forks, shared) = aligned("1"), aligned("2")
    assert (none, forks, len(alone)) == (0, 2, 167) and shared == alone
