"""Keep the hosts of a run in step."""

import itertools

import orbax.checkpoint as ocp

PATIENCE = 24 * 3600 * 1000  # milliseconds; a host that has died ends the wait long before
_meetings = itertools.count()


def wait_for_hosts() -> None:
    """Meet at JAX's coordinator. A collective gives a late host only 30 s, and embedding can take hours."""
    ocp.multihost.get_barrier_sync_fn()(key=f"manifold-jax-{next(_meetings)}", timeout_ms=PATIENCE)
