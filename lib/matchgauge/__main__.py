"""The program's entry. Status 1 means a failed claim, so a failure to start must not give it."""

import gc
import sys

from matchgauge.address_space import memory_caps, spare_address_space

_COULD_NOT_RUN, _INTERRUPTED = 2, 130
# NumPy's BLAS ends the process with status 1 if it cannot load, which no handler of ours would see.
_LEAST_MEGABYTES = 256


def run() -> None:
    gc.set_threshold(100_000)  # loading makes many objects and no garbage: a tenth of the start
    if any(cap < _LEAST_MEGABYTES * 2**20 for cap in memory_caps()):
        print(f"matchgauge: Memory is capped below {_LEAST_MEGABYTES} MB.", file=sys.stderr)
        sys.exit(_COULD_NOT_RUN)
    try:
        spare_address_space()
        from matchgauge.cli import main

        main()
    except KeyboardInterrupt:  # while the commands load
        sys.exit(_INTERRUPTED)
    except Exception:  # too little memory to load the commands, or to explain an error
        try:
            sys.excepthook(*sys.exc_info())
        finally:
            sys.exit(_COULD_NOT_RUN)
    finally:
        gc.freeze()  # or Python would search every loaded module for garbage as it exits


if __name__ == "__main__":
    run()
