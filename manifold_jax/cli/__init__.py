"""The `manifold-jax` command."""

import gc
import io
import logging
import os
import signal
import sys
from collections.abc import Sequence

from manifold_jax.cli.parser import parser
from manifold_jax.errors import ManifoldError


def main(argv: Sequence[str] | None = None) -> int:
    """Run one command and return its exit status. Without `argv`, the process is taken to be the command's own."""
    if argv is None:
        gc.set_threshold(100_000)  # imports and tracing make many objects and little garbage
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(errors="backslashreplace")  # a label's name may not fit the terminal's encoding
        if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
            signal.signal(signal.SIGINT, _stop)
    arguments = vars(parser().parse_args(argv))
    log, handler = logging.getLogger("manifold_jax"), logging.StreamHandler()
    log.addHandler(handler)
    log.setLevel(logging.INFO)
    log.propagate = False
    try:
        from manifold_jax.cli import commands, runtime  # only now, so that --help imports no jax

        runtime.configure_jax()
        status = getattr(commands, arguments.pop("command"))(**arguments) or 0
        sys.stdout.flush()
        return status
    except ManifoldError as error:
        print(f"error: {error}", file=sys.stderr)
    except BrokenPipeError:  # as with `| head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except OSError as error:
        print(f"error: {error}. Check the path, its permissions and the free disk space.", file=sys.stderr)
    finally:
        log.removeHandler(handler)
        log.propagate = True
        if argv is None:
            gc.freeze()  # or Python would spend a second on garbage as it exits
    return 2


def _stop(*_: object) -> None:
    """Every save survives a kill. A KeyboardInterrupt is lost if it falls in one of JAX's callbacks."""
    try:
        os.write(2, b"\nInterrupted. The same command goes on from what was saved.\n")
    finally:
        os._exit(130)
