"""Keep values in memory up to a budget, and on disk beyond it."""

import logging
import mmap
import os
import pickle
import tempfile
import threading
import weakref
from collections import defaultdict
from functools import cached_property
from math import inf
from typing import IO, Generic, NamedTuple, TypeVar

from sonorant.errors import SonorantError
from sonorant.files import NoRoomError

Value = TypeVar("Value")

logger = logging.getLogger(__name__)

_LARGE = 8 << 20  # bytes in an array that is mapped, not copied: each takes a file descriptor
_ROOMY = "/var/tmp"  # /tmp is often memory itself


class Kept(Generic[Value]):
    """A value that must not be changed. Its place is freed with the last reference to this."""

    def __init__(self, value: Value, size: int) -> None:
        self._value, self._size = value, size

    def load(self) -> Value:
        return self._value

    def __sizeof__(self) -> int:
        return self._size


class _Extent(NamedTuple):
    start: int
    length: int


class _Spilled(Kept[Value]):
    def __init__(self, store: "Store", extents: list[_Extent], size: int) -> None:
        """The first extent is a pickle, and the others are its large arrays."""
        self._store, self._extents, self._size = store, extents, size

    def load(self) -> Value:
        rest, *arrays = (self._store.mapped(extent, self) for extent in self._extents)
        value: Value = pickle.loads(rest, buffers=arrays)
        return value


class _Mapping(mmap.mmap):
    owner: object  # whose place must not be given to another while it is mapped


class Store:
    """Its file has no name, so nothing is left behind however the process ends."""

    def __init__(self, budget: float = inf) -> None:
        """`budget` is in bytes."""
        self._room, self._end = budget, 0
        self._free: defaultdict[int, list[int]] = defaultdict(list)  # starts, by capacity
        self._lock = threading.RLock()  # the garbage collector may free a value at any time
        self._folder = _temporary_folder()

    def keep(self, value: Value, size: int) -> Kept[Value]:
        """`size` is roughly its bytes."""
        if self._room == inf:
            return Kept(value, size)
        with self._lock:
            if size <= self._room:
                self._room -= size
                kept = Kept(value, size)
                weakref.finalize(kept, self._release, size, [])
                return kept
        arrays: list[memoryview] = []

        def is_small(buffer: pickle.PickleBuffer) -> bool:
            if not (small := buffer.raw().nbytes < _LARGE):
                arrays.append(buffer.raw())
            return small

        rest = memoryview(pickle.dumps(value, 5, buffer_callback=is_small))
        extents = [self._write(part) for part in (rest, *arrays)]
        spilled: Kept[Value] = _Spilled(self, extents, size)
        weakref.finalize(spilled, self._release, 0, extents)
        return spilled

    def mapped(self, extent: _Extent, owner: object) -> memoryview:
        """Writable, or kernels would be compiled again; but no change reaches the file."""
        skip = extent.start % mmap.ALLOCATIONGRANULARITY
        options = {"offset": extent.start - skip, "access": mmap.ACCESS_COPY}
        try:
            mapping = _Mapping(self._file.fileno(), skip + extent.length, **options)
        except OSError as error:
            cause = f"cannot read the features back: {error.strerror}"
            raise SonorantError(cause, "Lower --jobs, or see `ulimit -a`.") from None
        mapping.owner = owner
        return memoryview(mapping)[skip:]

    def __reduce__(self) -> tuple[type["Store"], tuple[()]]:
        return Store, ()  # a cluster's workers spill for themselves

    @cached_property
    def _file(self) -> IO[bytes]:
        logger.info("The features outgrow their memory, so the rest go to %s.", self._folder)
        file = tempfile.TemporaryFile(dir=self._folder)  # noqa: SIM115
        weakref.finalize(self, file.raw.close)
        return file

    def _write(self, data: memoryview) -> _Extent:
        try:
            with self._lock:
                if free := self._free[capacity := _capacity(len(data))]:
                    start = free.pop()
                else:
                    start, self._end = self._end, self._end + capacity
                self._file.seek(start)
                self._file.write(data)
                self._file.flush()
        except OSError as error:
            raise NoRoomError(
                f"cannot keep the features here: {error.strerror}",
                "Make room, set TMPDIR to a folder with more, or raise --memory.",
                path=self._folder,
            ) from None
        return _Extent(start, len(data))

    def _release(self, size: int, extents: list[_Extent]) -> None:
        with self._lock:
            self._room += size
            for start, length in extents:
                self._free[_capacity(length)].append(start)


def _temporary_folder() -> str:
    roomy = _ROOMY if os.access(_ROOMY, os.W_OK) else None
    return os.environ.get("TMPDIR") or roomy or tempfile.gettempdir()


def _capacity(length: int) -> int:
    """One of four sizes in each octave, so that a freed place soon suits another value."""
    step = 1 << max(length.bit_length() - 3, 12)
    return -(-length // step) * step
