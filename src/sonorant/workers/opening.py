"""Choose where a command's work runs."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from importlib.util import find_spec

from sonorant.errors import UsageError
from sonorant.types import StrPath
from sonorant.workers.workers import Workers


@contextmanager
def open_workers(
    cluster: StrPath | Workers | None, jobs: int | None, memory: float | None = None
) -> Iterator[Workers]:
    """`cluster` is the address or the file of a Dask scheduler; or workers that are open."""
    if isinstance(cluster, Workers):
        yield cluster
    elif cluster is None:
        yield Workers(jobs, memory)
    elif not find_spec("distributed"):
        raise UsageError("a cluster needs Dask", "Install it with: pip install 'sonorant[cluster]'")
    else:
        from sonorant.workers.cluster import Cluster

        with closing(Cluster(str(cluster), jobs)) as workers:
            yield workers
