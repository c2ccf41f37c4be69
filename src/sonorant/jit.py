"""How hot loops are compiled."""

import logging
import os
import sys
import tempfile
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core import event
from numba.core.caching import FunctionCache

from sonorant import version

Function = TypeVar("Function", bound=Callable[..., Any])

# Sums may be reordered into vectors, but infinities keep their meaning: search relies on them.
_FAST_MATH = {"reassoc", "contract", "arcp", "nsz"}
# Numba notices changes only in a kernel's own file, and an upgrade also changes what it calls.
_INSTALL = version.__version__, int(Path(version.__file__).stat().st_mtime)


def kernel(function: Function) -> Function:
    """Compile on first use, cache on disk, and release the GIL so that threads use all cores."""
    return _cached(_compiled(function, nogil=True, fastmath=_FAST_MATH))


def lean_kernel(function: Function) -> Function:
    """A kernel that allocates nothing, and so need not count references to arrays at each call."""
    return _cached(_compiled(function, nogil=True, _nrt=False))


def inlined(function: Function) -> Function:
    """A part of a lean kernel. Python cannot call it."""
    return _compiled(function, forceinline=True, no_cpython_wrapper=True, _nrt=False)


def _compiled(function: Function, **options: Any) -> Function:
    decorate = numba.njit(error_model="numpy", no_cfunc_wrapper=True, **options)
    return cast(Function, decorate(function))


def _cached(compiled: Function) -> Function:
    """Numba tries the package's folder and then the user's. A service may have neither."""
    try:
        cast(Any, compiled)._cache = _Cache(getattr(compiled, "py_func", compiled))
    except RuntimeError:
        if (folder := _private_folder()) and folder != numba.config.CACHE_DIR:
            numba.config.CACHE_DIR = folder
            return _cached(compiled)
        _warn_of_no_cache()
    return compiled


class _Cache(FunctionCache):  # type: ignore[misc]
    """A damaged file or a full disk costs a compilation, and never the run."""

    def load_overload(self, signature: Any, context: Any) -> Any:
        try:
            return super().load_overload(signature, context)
        except Exception:  # unpickling may raise anything
            self._forget()
            return None

    def save_overload(self, signature: Any, result: Any) -> None:
        try:
            super().save_overload(signature, result)
        except Exception:
            self._forget()  # the index is written first, and may now name older code
            _warn_of_no_cache()

    def _forget(self) -> None:
        with suppress(OSError):
            Path(self._cache_file._index_path).unlink()

    def _index_key(self, signature: Any, codegen: Any) -> Any:
        return super()._index_key(signature, codegen), _INSTALL


@cache
def _private_folder() -> str | None:
    """Among the temporary files. A cache is code, so nobody else may be able to write there."""
    with suppress(OSError, AttributeError):  # Windows has no user numbers
        folder = Path(tempfile.gettempdir(), f"sonorant-{os.getuid()}")
        folder.mkdir(0o700, exist_ok=True)
        status = folder.lstat()
        if status.st_uid == os.getuid() and not status.st_mode & 0o077:
            return str(folder)
    return None


@cache
def _warn_of_no_cache() -> None:
    logging.getLogger(__name__).warning(
        "Compiled code cannot be kept for the next run. Set NUMBA_CACHE_DIR to a folder with room."
    )


class _Announcer(event.Listener):  # type: ignore[misc]
    def on_start(self, started: Any) -> None:
        if started.data["dispatcher"].py_func.__module__.startswith("sonorant"):
            _announce()

    def on_end(self, ended: Any) -> None:
        pass


@cache
def _announce() -> None:
    logging.getLogger(__name__).info("Compiling for this processor. Later runs start at once.")


def _load_without_blas() -> None:
    """Numba imports SciPy's BLAS, which takes 0.2 s of every run, only to learn if it is there."""
    blas = "scipy.linalg.cython_blas"
    if blas not in sys.modules:
        sys.modules[blas] = None  # type: ignore[assignment]
        try:
            import_module("numba.np.arraymath")
        finally:
            del sys.modules[blas]


_load_without_blas()
event.register("numba:compile", _Announcer())
