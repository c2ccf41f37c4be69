import threading
import time

from threadpoolctl import threadpool_info, threadpool_limits

from sonorant.parallel import parallel_map


def test_work_under_way_keeps_one_blas_thread_when_the_map_is_stopped():
    begun, stopped, counts = threading.Event(), threading.Event(), set()

    def work(number):
        if not number:
            return begun.wait()
        begun.set()
        stopped.wait()
        time.sleep(0.05)
        counts.update(i["num_threads"] for i in threadpool_info() if i["user_api"] == "blas")

    with threadpool_limits(2, "blas"):
        results = parallel_map(work, range(2), 2)
        next(results)
        stopped.set()
        results.close()
    assert counts <= {1}
