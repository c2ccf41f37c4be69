"""How hot loops are compiled."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., Any])

# Sums may be reordered into vectors, but infinities keep their meaning: search relies on them.
_FAST_MATH = {"reassoc", "contract", "arcp", "nsz"}


def kernel(function: Function) -> Function:
    """Compile on first use, cache on disk, and release the GIL so that threads use all cores."""
    options: Any = {"cache": True, "nogil": True, "fastmath": _FAST_MATH, "error_model": "numpy"}
    return cast(Function, numba.njit(**options)(function))
