"""How much data is accepted."""

from manifold_jax.errors import ManifoldError

LIMITS = {
    "rows": 2_000_000,
    "labels": 1024,
    "columns": 4096,
    "numbers in a vector": 32_768,
    "numbers": 2**31,
    "bytes of text": 2**30,
}


def check_size(origin: object, what: str, count: int) -> None:
    if count > LIMITS[what]:
        raise ManifoldError(f"{origin} has {count:,} {what}, and the limit is {LIMITS[what]:,}. Use a part of it.")
