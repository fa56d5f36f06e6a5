"""Terms that put the code on the shape."""

import jax.numpy as jnp
from jaxtyping import Array, Float

from manifold_jax.losses.forward import Forward, bce
from manifold_jax.transport import transport_costs


def mix_ot(f: Forward) -> Float[Array, ""]:
    """Transport from all codes to the mixture of both classes' anchors."""
    return transport_costs(f.code, f.own_anchors, f.sinkhorn_iterations).mean()


def class_ot(f: Forward) -> Float[Array, ""]:
    """Transport from each class's codes to its anchors, averaged over the classes with two or more rows."""
    members = jnp.stack([1 - f.y, f.y])
    if f.positives is None:
        costs = transport_costs(f.code, f.own_anchors, f.sinkhorn_iterations, members.T)
    else:
        classes = slice(f.positives), slice(f.positives, None)
        costs = jnp.concatenate([transport_costs(f.code[c], f.own_anchors[c], f.sinkhorn_iterations) for c in classes])
    counts = members.sum(axis=1)
    means = (members * costs).sum(axis=1) / jnp.maximum(counts, 1)
    return jnp.sum(means, where=counts >= 2) / jnp.maximum(jnp.sum(counts >= 2), 1)


def radius(f: Forward) -> Float[Array, ""]:
    """Squared distance of each code's radius from its class's."""
    geometry = f.site.shell
    return jnp.mean((geometry.radius(f.code) - geometry.class_radius(f.y)) ** 2) / geometry.unit**2


def score(f: Forward) -> Float[Array, ""]:
    """How well the radius alone predicts the label."""
    return bce(f.site.shell.score(f.code), f.y)
