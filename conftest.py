"""Let jaxtyping's import hook, which checks every annotated shape in the tests, run on Python 3.15.

As of jaxtyping 0.3.11 it passes importlib one argument that is gone, and does not take one that is new.
"""

from importlib.util import cache_from_source

from jaxtyping import _import_hook as hook

source_to_code = hook._JaxtypingLoader.source_to_code
hook._JaxtypingLoader.source_to_code = lambda self, data, path, *_, **named: source_to_code(self, data, path, **named)
hook.cache_from_source = lambda path, *_, **named: cache_from_source(path, **named)
