"""How hot loops are compiled."""

import sys
from collections.abc import Callable
from importlib import import_module
from typing import Any, TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., Any])

# Sums may be reordered into vectors, but infinities keep their meaning: search relies on them.
_FAST_MATH = {"reassoc", "contract", "arcp", "nsz"}


def kernel(function: Function) -> Function:
    """Compile on first use, cache on disk, and release the GIL so that threads use all cores."""
    options: Any = {"cache": True, "nogil": True, "fastmath": _FAST_MATH, "error_model": "numpy"}
    return cast(Function, numba.njit(**options)(function))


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
