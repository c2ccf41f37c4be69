import logging
import os
import socket
import threading
import time

import pytest

from sonorant.errors import UsageError
from sonorant.workers.opening import open_workers
from sonorant.workers.workers import ClusterLost

distributed = pytest.importorskip("distributed", reason="needs the extra `cluster`")


@pytest.fixture
def own_cluster():
    """One that a test may spoil, with one worker in this process."""
    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "protocol": "tcp://"}
    options |= {"n_workers": 1, "threads_per_worker": 1, "memory_limit": 0}
    with distributed.LocalCluster(processes=False, **options) as cluster:
        yield cluster


def test_a_wrong_address_is_refused(monkeypatch, tmp_path):
    monkeypatch.setattr("sonorant.workers.connection._CONNECTING_SECONDS", 0.2)
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        unheard = f"127.0.0.1:{deaf.getsockname()[1]}"
        files = tmp_path / "no.json", "long" * 99 + ".json", __file__
        for address in (unheard, "odd://x", "", *files):
            with pytest.raises(UsageError, match="dask scheduler"), open_workers(address, None):
                pass


def test_a_file_that_the_workers_cannot_see_is_named(cluster, tmp_path):
    with open_workers(cluster, None) as workers:
        workers.require([tmp_path, None])
        own = tmp_path / "own"  # each process finds something else behind this link
        own.symlink_to(f"/proc/self/task/{threading.get_native_id()}")
        if not own.exists():
            pytest.skip("needs /proc")
        with pytest.raises(UsageError, match=r"own: the worker .* cannot see it"):
            workers.require([own])


def test_a_worker_with_another_version_is_refused(cluster, monkeypatch):
    real = distributed.Client.get_versions

    def older(self, **options):
        versions = real(self, **options)
        next(iter(versions["workers"].values()))["packages"]["sonorant"] = "0.0.1"
        return versions

    monkeypatch.setattr("distributed.Client.get_versions", older)
    with pytest.raises(UsageError, match=r"has Sonorant 0\.0\.1"), open_workers(cluster, None):
        pass


@pytest.mark.parametrize("step", [os.path.exists, os.stat], ids=["unnoticed", "failing"])
def test_a_worker_that_joins_late_must_see_the_files_too(cluster, kill_worker, tmp_path, step):
    def on_each(workers):
        return list(workers.keep(lambda _: (step(path), os.getpid()), range(2)))

    (path := tmp_path / "file").touch()
    with open_workers(cluster, None) as workers:
        workers.require([path])
        first = set(workers._client.nthreads())
        kill_worker()
        wait_until(lambda: set(workers._client.nthreads()) - first)
        path.unlink()
        with pytest.raises(UsageError, match="cannot see it"):
            on_each(workers)


def test_a_wait_for_workers_is_explained_once(own_cluster, monkeypatch, caplog):
    monkeypatch.setattr("sonorant.workers.connection._WATCHING_SECONDS", 0.02)
    with open_workers(own_cluster.scheduler_address, None):
        own_cluster.loop.add_callback(
            setattr, own_cluster.workers[0], "status", distributed.Status.paused
        )
        wait_until(lambda: "short of memory" in caplog.text)
        own_cluster.scale(0)
        wait_until(lambda: "no worker" in caplog.text)
        time.sleep(0.1)
    assert caplog.text.count("short of memory") == caplog.text.count("no worker") == 1


def test_a_lost_scheduler_gives_one_message(own_cluster, monkeypatch, caplog):
    monkeypatch.setattr("sonorant.workers.connection._CONNECTING_SECONDS", 0.5)
    monkeypatch.setattr(logging.getLogger("distributed.client"), "handlers", [caplog.handler])
    with open_workers(own_cluster.scheduler_address, None) as workers:
        for stream in own_cluster.scheduler.client_comms.values():  # without a farewell
            own_cluster.loop.add_callback(stream.abort)
        own_cluster.loop.add_callback(own_cluster.scheduler.stop)
        wait_until(lambda: workers._client.status != "running")
        with pytest.raises(ClusterLost, match="run the command again"):
            list(workers.map(abs, [1]))
    own_cluster.sync(own_cluster.scheduler.listen, own_cluster.scheduler_address)  # to be closed
    assert not [record for record in caplog.records if record.name == "distributed.client"]


def wait_until(condition):
    for _ in range(3000):
        if condition():
            return
        time.sleep(0.02)
    pytest.fail("it never happened")
