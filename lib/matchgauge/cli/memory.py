"""What a command says when the system gives it no more memory."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

from matchgauge.errors import InputError

# How the loader, the system, C++, Arrow and DuckDB say it, in exceptions of many types.
_NO_MEMORY = re.compile(
    r"failed to map segment|cannot map zero-fill|cannot allocate memory|out of memory|bad_alloc"
    r"|can't start new thread|failed to launch worker thread|resource temporarily unavailable",
    re.IGNORECASE,
)


@contextmanager
def explaining_lack_of_memory(memory: str | None) -> Iterator[None]:
    """Turn it into a refusal with the remedy. `memory` is what --memory says, if it is given."""
    try:
        yield
    except InputError:
        raise
    except Exception as error:
        cause: BaseException | None = error
        while cause and not (isinstance(cause, MemoryError) or _NO_MEMORY.search(str(cause))):
            cause = cause.__context__
        if not cause:
            raise
        detail = str(cause).strip().rpartition("\n")[2]
        remedy = "The system gave no more. Allow the process more memory"
        if memory:
            remedy += f", or give less than --memory {memory}, so that queries spill to disk sooner"
        raise InputError(f"Out of memory. {detail}\n{remedy}.") from error
