"""The error that users are meant to read."""


class ManifoldError(ValueError):
    """Something that the user can put right. The message names the cause and the remedy."""
