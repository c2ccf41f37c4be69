"""How hot loops are compiled."""

import logging
import sys
from collections.abc import Callable
from functools import cache
from importlib import import_module
from typing import Any, TypeVar, cast

import numba
from numba.core import event

Function = TypeVar("Function", bound=Callable[..., Any])

# Sums may be reordered into vectors, but infinities keep their meaning: search relies on them.
_FAST_MATH = {"reassoc", "contract", "arcp", "nsz"}


def kernel(function: Function) -> Function:
    """Compile on first use, cache on disk, and release the GIL so that threads use all cores."""
    return _compiled(function, cache=True, nogil=True, fastmath=_FAST_MATH)


def lean_kernel(function: Function) -> Function:
    """A kernel that allocates nothing, and so need not count references to arrays at each call."""
    return _compiled(function, cache=True, nogil=True, _nrt=False)


def inlined(function: Function) -> Function:
    """A part of a lean kernel. Python cannot call it."""
    return _compiled(function, forceinline=True, no_cpython_wrapper=True, _nrt=False)


def _compiled(function: Function, **options: Any) -> Function:
    decorate = numba.njit(error_model="numpy", no_cfunc_wrapper=True, **options)
    return cast(Function, decorate(function))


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
