"""The command. Results go to standard output; progress and notes go to standard error."""

import atexit
import gc
import io
import os
import sys
from collections.abc import Sequence
from importlib import import_module

from lawsmith.cli.console import note
from lawsmith.cli.options import parse_options
from lawsmith.errors import LawsmithError

FAILED, MISTAKE, INTERRUPTED, PIPE_CLOSED = 1, 2, 130, 141  # exit statuses


def main(arguments: Sequence[str] | None = None) -> int:
    # At exit, Python would spend a third of a second looking for cycles among Numba's and pandas' objects.
    atexit.register(gc.freeze)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")  # not every console has ± and π
    try:
        options = parse_options(sys.argv[1:] if arguments is None else arguments)
        # Each command imports only what it needs: `predict` starts without Numba.
        import_module(f"lawsmith.cli.{options.command}").run(options)
        sys.stdout.flush()
    except LawsmithError as error:
        note(f"lawsmith: error: {error}", style="red")
        return MISTAKE
    except KeyboardInterrupt:
        note("lawsmith: interrupted")
        return INTERRUPTED
    except BrokenPipeError:  # as after `| head`; Python would complain again when it flushes at exit
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return PIPE_CLOSED
    except (OSError, MemoryError) as error:  # such as a full disk behind standard output
        note(f"lawsmith: error: {str(error) or 'out of memory'}", style="red")
        return FAILED
    return 0
