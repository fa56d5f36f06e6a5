"""The article's metrics and the audit, on one set of probes and swaps."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
