import gc
import logging
import os
import sys
import time
from functools import partial
from operator import attrgetter

import numpy as np
import pytest

from sonorant.acoustic.gmm import Gmm
from sonorant.acoustic.moments import gather_moments
from sonorant.errors import SonorantError
from sonorant.workers.opening import open_workers


@pytest.fixture(params=["threads", "cluster"])
def workers(request):
    address = request.getfixturevalue("cluster") if request.param == "cluster" else None
    with open_workers(address, 2) as workers:
        yield workers


def test_results_come_in_order(workers):
    assert list(workers.map(lambda n: n * n, range(30))) == [n * n for n in range(30)]
    assert list(workers.map(abs, [])) == list(workers.keep(abs, [])) == []


@pytest.mark.parametrize(
    ("count", "expected"), [(1, "0"), (4, "(0123)"), (6, "((0123)(45))"), (9, "((0123)(4567)(8))")]
)
def test_results_are_combined_in_one_order_everywhere(workers, count, expected):
    assert workers.reduce(str, range(count), lambda parts: f"({''.join(parts)})") == expected


def test_later_steps_use_what_is_kept_and_held(workers):
    kept, sizes = zip(*workers.keep(lambda n: (np.arange(n), n), [3, 4, 5]), strict=True)
    factor = workers.hold(lambda: 10)
    sums = workers.map(lambda parts: factor.value * sum(p.value.sum() for p in parts), [kept])
    assert (sizes, list(sums)) == ((3, 4, 5), [190])


def test_errors_and_messages_reach_the_caller(workers, caplog):
    def step(number):
        logging.getLogger("sonorant.test").warning("about %d", number)
        if number:
            raise SonorantError("cause", "Remedy.", path="file")

    results = workers.map(step, range(2))
    next(results)
    assert "about 0" in caplog.messages
    with pytest.raises(SonorantError, match=r"file: cause. Remedy."):
        next(results)


def test_what_a_killed_worker_kept_is_made_again(cluster, kill_worker):
    with open_workers(cluster, None) as workers:
        made = list(
            workers.keep(lambda n: ((np.full(10_000, n), os.getpid()), os.getpid()), range(8))
        )
        first = {process for _, process in made}
        assert len(first) == 2 and os.getpid() not in first
        kill_worker()
        found = list(workers.map(lambda held: held.value, [held for held, _ in made]))
    assert [array[0] for array, _ in found] == list(range(8))
    assert [process for _, process in found] != [process for _, process in made]


def test_a_shared_object_is_unpacked_once_in_each_process(cluster):
    uses = []
    with open_workers(cluster, None) as workers:
        workers.share(uses)
        counts = [
            n for _ in range(6) for n in workers.map(lambda i: uses.append(i) or len(uses), [0])
        ]
    assert 1 <= counts.count(1) <= 2 and not uses


def test_caches_are_not_sent(cluster):
    gmm = Gmm(np.array([0, 2]), np.ones(2), np.zeros((2, 1)), np.ones((2, 1)))
    assert list(gmm.states) == [0, 0]
    with open_workers(cluster, None) as workers:
        assert list(workers.map(lambda sent: "states" in vars(sent), [gmm])) == [False]


def test_a_kernel_is_sent_by_name_so_that_no_worker_compiles_it(cluster):
    def is_the_workers_own(_):
        return gather_moments is sys.modules["sonorant.acoustic.moments"].gather_moments

    assert hasattr(gather_moments, "py_func")
    with open_workers(cluster, None) as workers:
        assert all(workers.map(is_the_workers_own, range(4)))


def test_a_large_step_gives_the_same(workers):
    table = np.arange(200_000)
    assert list(workers.map(lambda n: table[n], range(9))) == list(range(9))


def test_workers_let_go_of_what_is_no_longer_held(cluster):
    def held_in_all(workers):
        def own():
            from sonorant.workers import on_worker

            return [value for value in on_worker._held.values() if isinstance(value, str)]

        return {name for names in workers._client.run(own).values() for name in names}

    with open_workers(cluster, None) as workers:
        for name in ("first", "second"):
            held = workers.hold(partial(str, name))
            assert list(workers.map(attrgetter("value"), [held])) == [name]
            del held
            gc.collect()
        assert held_in_all(workers) == {"second"}
    with open_workers(cluster, None) as workers:
        assert not held_in_all(workers)


def test_steps_go_to_their_data_but_an_idle_worker_takes_some(cluster):
    def home(held, pause=0.0):
        time.sleep(pause)
        return os.getpid()

    with open_workers(cluster, None) as workers:
        kept = list(workers.keep(lambda _: (np.zeros(1 << 22), os.getpid()), range(2)))
        assert list(workers.map(home, [held for held, _ in kept])) == [pid for _, pid in kept]
        ((small, _),) = workers.keep(lambda _: (0, None), [0])
        assert len(set(workers.map(lambda held: home(held, 0.15), [small] * 24))) == 2
