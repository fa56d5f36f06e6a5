"""Seeds are independent, so they are shared out over devices with no communication."""

from collections.abc import Callable
from typing import Any

import jax
import numpy as np
from jax.experimental import multihost_utils
from jax.sharding import Mesh, NamedSharding
from jax.sharding import PartitionSpec as P


def seed_mesh(seeds: int) -> Mesh:
    """The fewest devices that finish soonest. With several hosts, all of them, since each must take part."""
    devices = jax.devices()
    if jax.process_count() == 1:
        rounds = -(-seeds // len(devices))
        devices = devices[: -(-seeds // rounds)]
    return Mesh(np.array(devices), ("seed",))


def shard(tree: Any, mesh: Mesh) -> Any:
    """Share out arrays along their seed axis, with the last seed repeated until the shares are equal."""

    def padded(a: np.ndarray) -> np.ndarray:
        return a[np.minimum(np.arange(len(a) + -len(a) % mesh.size), len(a) - 1)]

    return jax.device_put(jax.tree.map(padded, jax.device_get(tree)), NamedSharding(mesh, P("seed")))


def replicate(tree: Any, mesh: Mesh) -> Any:
    return jax.device_put(tree, NamedSharding(mesh, P()))


def gather(tree: Any, seeds: int) -> Any:
    """The inverse of `shard`, as NumPy arrays on every host."""
    return jax.tree.map(lambda a: a[:seeds], multihost_utils.process_allgather(tree, tiled=True))


def each_seed(function: Callable, mesh: Mesh, seeded: tuple, *shared: Any) -> Any:
    """`function(*seeded, *shared)` for each seed. A CPU core is fastest one seed at a time."""

    def on_device(seeded: tuple, shared: tuple) -> Any:
        def one(row: tuple) -> Any:
            return function(*row, *shared)

        return jax.lax.map(one, seeded) if mesh.devices.flat[0].platform == "cpu" else jax.vmap(one)(seeded)

    # ott's loops do not say which values vary over the mesh.
    sharded = jax.shard_map(on_device, mesh=mesh, in_specs=(P("seed"), P()), out_specs=P("seed"), check_vma=False)
    return sharded(seeded, shared)
