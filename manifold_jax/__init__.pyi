from .encoder import embed as embed
from .errors import ManifoldError as ManifoldError
