"""Compiling loops with Numba, also where the package is installed read-only."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., Any])


def compiled(function: Function) -> Function:
    """Machine code that runs without the GIL, cached beside the package or in the user's cache."""
    try:
        return cast(Function, numba.njit(nogil=True, cache=True)(function))
    except RuntimeError:  # neither place is writable, so each process compiles anew
        return cast(Function, numba.njit(nogil=True)(function))
