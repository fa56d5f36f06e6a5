"""Refuse a run that cannot fit in memory, before it starts."""

import math
from pathlib import Path

import jax
import psutil

from manifold_jax.errors import ManifoldError
from manifold_jax.networks import Network

COPIES = 6  # of a seed's saved weights at the peak, with the optimiser's state and the checkpoint's copies
CONTAINER = Path("/sys/fs/cgroup/memory.max")


def capacity() -> int:
    """In bytes: the host's memory, or its container's or all accelerators' if that is less."""
    sizes = [psutil.virtual_memory().total]
    if CONTAINER.is_file() and (limit := CONTAINER.read_text().strip()).isdigit():
        sizes.append(int(limit))
    if each := (jax.local_devices()[0].memory_stats() or {}).get("bytes_limit"):
        sizes.append(each * jax.device_count())
    return min(sizes)


def check_memory(network: Network, seeds: int) -> None:
    shapes = jax.tree.leaves(network.shapes(), is_leaf=lambda one: all(isinstance(size, int) for size in one))
    each, room = 4 * COPIES * sum(map(math.prod, shapes)), capacity()
    if seeds * each > room:
        remedy = f"Train at most {room // each} at a time, with --seeds and --seed, or make the network smaller."
        raise ManifoldError(
            f"{seeds} seed{'s' * (seeds > 1)} of width {network.width} would need about {seeds * each / 1e9:,.1f} GB "
            f"of memory, and there are {room / 1e9:,.1f} GB. {remedy if each <= room else 'Make the network smaller.'}"
        )
