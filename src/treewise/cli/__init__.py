"""The `treewise` command."""

import gc
import os
import sys
from typing import NoReturn

INTERRUPTED = 130


def main() -> NoReturn:
    # Start-up is most of a small job: spare it NumPy's idle BLAS threads and most garbage collection.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    gc.set_threshold(200_000)
    try:
        from treewise.cli.app import run

        status = run(sys.argv[1:])
    except KeyboardInterrupt:
        status = INTERRUPTED
    if status:
        # Output that could not be written would be tried again, noisily, as Python exits.
        for stream in (1, 2):
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream)
    gc.freeze()
    sys.exit(status)
