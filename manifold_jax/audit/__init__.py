"""Check from outside that a planted label is read from its shape and has no other route."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
