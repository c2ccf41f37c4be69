"""Training on ten times the speech, and a cluster against threads on the same cores.

    python benchmarks/scale.py DATA WORK CMUDICT [cluster] [killed] [tenfold]

The large corpus is `read-english/train` ten times, under other speakers' names. The cluster is a
`dask scheduler` and one single-threaded `dask worker` for each core, all on this machine.
"""

import filecmp
import os
import shutil
import subprocess
import sys
import threading
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path

import psutil
from distributed import Client
from measure import SONORANT, report, timed, wav_copy

DASK = [sys.executable, "-m", "dask"]
TIMES = 10


def repeated(corpus: Path, target: Path) -> Path:
    for copy in range(TIMES):
        for path in corpus.glob("*/*"):
            link = target / f"{copy}-{path.parent.name}" / path.name
            if not link.exists():
                link.parent.mkdir(parents=True, exist_ok=True)
                link.hardlink_to(path)
    return target


def fresh(path: Path) -> Path:
    shutil.rmtree(path, ignore_errors=True)
    path.mkdir(parents=True)
    return path


@contextmanager
def cluster(folder: Path):
    """Gives the scheduler's file, its process, and a client."""
    file = fresh(folder) / "scheduler.json"
    common = "--host", "127.0.0.1", "--scheduler-file", file, "--dashboard-address", "127.0.0.1:0"
    cores = len(os.sched_getaffinity(0))
    with ExitStack() as stack:

        def start(*words):
            process = subprocess.Popen([*DASK, *map(str, words)], stderr=subprocess.DEVNULL)
            stack.callback(process.wait)
            stack.callback(process.terminate)
            return psutil.Process(process.pid)

        scheduler = start("scheduler", *common, "--port", 0)
        start("worker", *common, "--nworkers", cores, "--nthreads", 1)
        client = stack.enter_context(Client(scheduler_file=str(file)))
        client.wait_for_workers(cores)
        yield file, scheduler, client


def spent(scheduler, client) -> dict[str, float]:
    """So far: CPU seconds, and the gigabytes that went from worker to worker."""
    moved = client.run(lambda dask_worker: dask_worker.transfer_outgoing_bytes_total)
    return {
        "scheduler_cpu": sum(scheduler.cpu_times()[:2]),
        "workers_cpu": sum(client.run(time.process_time).values()),
        "moved_gb": sum(moved.values()) / 1e9,
    }


def same(first: Path, second: Path) -> bool:
    names = [p.relative_to(first) for p in first.rglob("[!.]*") if p.is_file()]
    return bool(names) and len(filecmp.cmpfiles(first, second, names, shallow=False)[0]) == len(
        names
    )


def against_threads(name: str, command, work: Path, *, kill_after: float | None = None) -> None:
    """`command` gives the words for an output folder. `kill_after` is a share of the time."""
    here, there = fresh(work / "threads"), fresh(work / "cluster")
    report(f"{name}, threads", threads := timed([*SONORANT, *command(here)]))
    with cluster(work / "dask") as (file, scheduler, client):
        before = spent(scheduler, client)
        if kill_after:
            victim = psutil.Process(min(client.run(os.getpid).values()))
            threading.Timer(kill_after * threads["seconds"], victim.kill).start()
        figures = timed([*SONORANT, *command(there), "--cluster", file])
        if not kill_after:
            figures |= {k: round(v - before[k], 2) for k, v in spent(scheduler, client).items()}
    report(f"{name}, cluster", figures | {"same": same(here, there)})


def main() -> None:
    data, work, dictionary = map(Path, sys.argv[1:4])
    parts = sys.argv[4:] or ["cluster", "killed", "tenfold"]
    small = wav_copy(data / "read-english/train", work / "wav/read-english/train")
    test = wav_copy(data / "read-english/test", work / "wav/read-english/test")
    large, work = repeated(small, work / "wav/tenfold"), work / "scale"

    def train(corpus):
        return lambda out: ["train", corpus, "--dictionary", dictionary, "-o", out / "model"]

    if "cluster" in parts:
        against_threads("train 5.3 h", train(small), work)
        against_threads("align 5.3 h", lambda out: ["align", small, "-o", out], work)
        recognise = "transcribe", test, "--model", "english"
        against_threads("transcribe 31 min", lambda out: [*recognise, "-o", out], work)
    if "killed" in parts:
        against_threads("train 5.3 h, a worker killed", train(small), work, kill_after=0.8)
    if "tenfold" in parts:
        against_threads("train 53 h", train(large), work)


if __name__ == "__main__":
    main()
