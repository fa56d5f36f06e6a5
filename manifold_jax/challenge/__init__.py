"""A benchmark with a known answer: does a method find the planted shape?"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
