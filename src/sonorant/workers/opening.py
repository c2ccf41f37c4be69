"""Choose where a command's work runs."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from importlib.util import find_spec

from sonorant.errors import UsageError
from sonorant.types import StrPath
from sonorant.workers.store import Store
from sonorant.workers.workers import Workers

USUAL_MEMORY = 1.0  # gigabytes of features


@contextmanager
def open_workers(
    cluster: StrPath | Workers | None, jobs: int | None, memory: float = USUAL_MEMORY
) -> Iterator[Workers]:
    """`cluster` is the address or the file of a Dask scheduler; or workers that are open."""
    if not memory >= 0:
        raise UsageError(f"cannot work in {memory:g} GB", "Give 0 or more.")
    if isinstance(cluster, Workers):
        yield cluster
    elif cluster is None:
        yield Workers(jobs, Store(memory * 1e9))
    elif not find_spec("distributed"):
        raise UsageError("a cluster needs Dask", "Install it with: pip install 'sonorant[cluster]'")
    else:
        from sonorant.workers.cluster import Cluster

        with closing(Cluster(str(cluster), jobs)) as workers:
            yield workers
