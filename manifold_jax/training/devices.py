"""Seeds are independent, so they are shared out over devices with no communication. One seed may share its batch."""

from collections.abc import Callable
from typing import Any

import jax
import numpy as np
from jax.experimental import multihost_utils
from jax.sharding import Mesh, NamedSharding
from jax.sharding import PartitionSpec as P

from manifold_jax.training.hosts import wait_for_hosts


def seed_mesh(seeds: int, parts: int = 1) -> Mesh:
    """The fewest devices that finish soonest. Several seeds on several hosts take all, since each must take part.

    One seed takes as many of its host's devices as divide the `parts` of its batch evenly.
    """
    devices = jax.devices()
    if seeds == 1:
        count = max(count for count in range(1, jax.local_device_count() + 1) if parts % count == 0)
        return Mesh(np.array([jax.local_devices()[:count]]), ("seed", "rows"))
    if jax.process_count() == 1:
        rounds = -(-seeds // len(devices))
        devices = devices[: -(-seeds // rounds)]
    return Mesh(np.array(devices)[:, None], ("seed", "rows"))


def describe_devices(mesh: Mesh, seeds: int) -> str:
    used = mesh.devices.ravel()
    hosts = f" on {jax.process_count()} hosts" * (jax.process_count() > 1)
    return (
        f"{seeds} seed{'s' * (seeds > 1)} on {used.size} of {jax.device_count()} devices ({used[0].device_kind}){hosts}"
    )


def on_all_hosts(holds: bool) -> bool:
    """Whether something holds on every host. Each waits here for the others."""
    wait_for_hosts()
    return bool(multihost_utils.process_allgather(np.array(holds)).all())


def _put(tree: Any, sharding: NamedSharding) -> Any:
    return jax.tree.map(lambda a: jax.make_array_from_callback(a.shape, sharding, a.__getitem__), tree)


def shard(tree: Any, mesh: Mesh) -> Any:
    """Share out arrays along their seed axis, with the last seed repeated until the shares are equal."""

    def padded(a: np.ndarray) -> np.ndarray:
        return a[np.minimum(np.arange(len(a) + -len(a) % len(mesh.devices)), len(a) - 1)]

    return _put(jax.tree.map(padded, jax.device_get(tree)), NamedSharding(mesh, P("seed")))


def replicate(tree: Any, mesh: Mesh) -> Any:
    if mesh.local_devices[0].platform == "cpu":  # CPU devices share one copy, if it is aligned as XLA's own are
        tree = jax.device_get(jax.device_put(tree, mesh.local_devices[0]))
    return _put(tree, NamedSharding(mesh, P()))


def gather(tree: Any, seeds: int) -> Any:
    """The inverse of `shard`, as NumPy arrays on every host."""

    def whole(a: jax.Array) -> np.ndarray:
        if not a.is_fully_addressable:
            wait_for_hosts()
            a = multihost_utils.process_allgather(a, tiled=True)
        return np.asarray(a)[:seeds]

    return jax.tree.map(whole, tree)


def each_seed(function: Callable, mesh: Mesh, seeded: tuple, *shared: Any) -> Any:
    """`function(*seeded, *shared)` for each seed. A CPU core is fastest one seed at a time."""

    def on_device(seeded: tuple, shared: tuple) -> Any:
        def one(row: tuple) -> Any:
            return function(*row, *shared)

        return jax.lax.map(one, seeded) if mesh.devices.flat[0].platform == "cpu" else jax.vmap(one)(seeded)

    # ott's loops do not say which values vary over the mesh.
    sharded = jax.shard_map(on_device, mesh=mesh, in_specs=(P("seed"), P()), out_specs=P("seed"), check_vma=False)
    with jax.default_matmul_precision("highest"):  # TPUs and GPUs round products by default
        return sharded(seeded, shared)
