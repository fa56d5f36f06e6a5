"""Plant a label on a chosen shape inside a network, and check that the network uses it."""

import lazy_loader

# The public names are listed in __init__.pyi and imported on first use, so that `--help` needs no jax.
# The packages that use scikit-learn do the same, so that reading a saved run does not wait for it.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
