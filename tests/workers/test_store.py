import os
import resource
import signal

import numpy as np
import pytest

from sonorant.errors import SonorantError
from sonorant.files import NoRoomError
from sonorant.parallel import parallel_map
from sonorant.workers.store import Store


def file_size(store):
    return os.fstat(store._file.fileno()).st_size


def test_values_stay_in_memory_up_to_the_budget_and_freed_room_is_used_again():
    store, first, second = Store(100), [1], [2]
    kept = store.keep(first, 60)
    spilled = store.keep(second, 60)
    assert kept.load() is first
    assert spilled.load() == second and spilled.load() is not second
    del kept
    assert store.keep(second, 60).load() is second


def test_every_value_comes_back_whole_while_others_come_and_go(monkeypatch):
    monkeypatch.setattr("sonorant.workers.store._LARGE", 100_000)
    store = Store(0)

    def churn(seed):
        random, alive = np.random.default_rng(seed), {}
        for _ in range(60):
            large = random.random((int(10 ** random.uniform(0, 5.5)), 2), np.float32)
            value = {"large": large, "turned": large.T, "words": ["é", seed], "none": large[:0]}
            alive[random.integers(8)] = value, store.keep(value, 1)
            for value, kept in alive.values():
                np.testing.assert_equal(kept.load(), value)
        return kept.load()["large"].flags.writeable  # or kernels would be compiled again

    assert all(parallel_map(churn, range(2), 2))


def test_an_array_outlives_its_place_and_cannot_change_it():
    store = Store(0)
    kept = store.keep(np.ones(1 << 21), 1)
    kept.load()[:] = 3
    array = kept.load()
    del kept
    other = store.keep(np.zeros(1 << 21), 1)
    assert (array == 1).all() and not other.load().any()


def test_the_file_does_not_grow_when_values_are_replaced_and_has_no_name(tmp_path, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    store = Store(0)
    for extra in range(50):
        kept = store.keep(np.zeros(300_000 + extra), 1)
    assert file_size(store) < 2.5 * kept.load().nbytes
    assert not list(tmp_path.iterdir())


def test_a_lack_of_file_descriptors_is_named():
    kept, limits = Store(0).keep([1], 1), resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (0, limits[1]))
    try:
        with pytest.raises(SonorantError, match="ulimit"):
            kept.load()
    finally:
        resource.setrlimit(resource.RLIMIT_NOFILE, limits)


def test_a_full_disk_is_named(tmp_path, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    handler = signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_FSIZE, (1 << 20, limits[1]))
    try:
        with pytest.raises(NoRoomError, match="TMPDIR") as refusal:
            Store(0).keep(np.zeros(1 << 20), 1)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        signal.signal(signal.SIGXFSZ, handler)
    assert refusal.value.path == str(tmp_path)
