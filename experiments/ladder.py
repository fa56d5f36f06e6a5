"""The whole ladder: `python -m experiments.ladder --geometry sphere`. The same as `manifold-jax ladder`."""

import sys

from manifold_jax.cli import main

if __name__ == "__main__":
    sys.argv.insert(1, "ladder")
    sys.exit(main())
