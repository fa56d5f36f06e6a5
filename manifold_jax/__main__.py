import sys

from manifold_jax.cli import main

sys.exit(main())
