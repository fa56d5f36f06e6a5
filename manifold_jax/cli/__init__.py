"""The `manifold-jax` command."""

import logging
import sys
from collections.abc import Sequence

from manifold_jax.cli.parser import parser
from manifold_jax.errors import ManifoldError


def main(argv: Sequence[str] | None = None) -> int:
    """Run one command and return its exit status."""
    arguments = vars(parser().parse_args(argv))
    log, handler = logging.getLogger("manifold_jax"), logging.StreamHandler()
    log.addHandler(handler)
    log.setLevel(logging.INFO)
    log.propagate = False
    try:
        from manifold_jax.cli import commands, runtime  # only now, so that --help imports no jax

        runtime.configure_jax()
        return getattr(commands, arguments.pop("command"))(**arguments) or 0
    except ManifoldError as error:
        print(f"error: {error}", file=sys.stderr)
    except OSError as error:
        print(f"error: {error}. Check the path, its permissions and the free disk space.", file=sys.stderr)
    except KeyboardInterrupt:
        print("Interrupted. The same command goes on from what was saved.", file=sys.stderr)
        return 130
    finally:
        log.removeHandler(handler)
        log.propagate = True
    return 2
