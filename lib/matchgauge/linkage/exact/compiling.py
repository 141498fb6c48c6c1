"""Compiling loops with Numba. Its cache only saves time, so no fault of the cache stops a run."""

from collections.abc import Callable
from functools import cache, wraps
from typing import Any, TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., Any])


def compiled(function: Function) -> Function:
    """Machine code that runs without the GIL, cached beside the package or in the user's cache."""

    @cache
    def for_types(types: tuple[Any, ...]) -> Any:
        # Given the types, Numba reads and writes its cache here, and not later during the call.
        try:
            return numba.njit(types, nogil=True, cache=True)(function)
        except Exception:  # no folder is writable, the disk is full, or the cache is damaged
            return numba.njit(types, nogil=True)(function)

    @wraps(function)
    def call(*arguments: Any) -> Any:
        return for_types(tuple(map(numba.typeof, arguments)))(*arguments)

    return cast(Function, call)
