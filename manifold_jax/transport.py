"""Entropic optimal transport from codes to anchors, with ott's Sinkhorn solver on a precomputed kernel."""

from functools import cache, partial

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float

EPSILON = 0.05  # absolute; any larger and the inner shell shrinks
CLAMP = 40.0  # in units of EPSILON; keeps the kernel and the scalings inside float32
ITERATIONS = 10  # enough to train
HIGHEST = jax.lax.Precision.HIGHEST


@cache
def _kernel_geometry() -> type:
    """ott takes a second to import, and `sealed` needs none of it. It may be imported while a step is traced."""
    with jax.ensure_compile_time_eval():
        from ott.geometry.geometry import Geometry

    @jax.tree_util.register_pytree_node_class
    class Kernel(Geometry):
        """ott's own geometries take a power or an exponential of the whole matrix in every iteration."""

        @property
        def kernel_matrix(self) -> Array:
            return jnp.asarray(self._kernel_matrix)

        def apply_kernel(self, vec: Array, eps: object = None, axis: int = 0) -> Array:
            left, right = (vec, self.kernel_matrix) if axis == 0 else (self.kernel_matrix, vec)
            # A CPU never rounds, and in jax 0.12 its product with a vector is 25 times slower if asked not to.
            plain, exact = (partial(jnp.dot, precision=precision) for precision in ("default", HIGHEST))
            return jax.lax.platform_dependent(left, right, cpu=plain, default=exact)

    return Kernel


def _aligned(left: Array, right: Array, members: Array | None) -> tuple[Array, Array]:
    """Two clouds with one centre and one size, whose plan is that of the given ones and needs no huge potentials.

    A plan depends only on the products of the centred points, which this keeps.
    """

    def mean(rows: Array) -> Array:
        if members is None:
            return rows.mean(axis=0)
        means = jnp.dot(members.T, rows, precision=HIGHEST) / members.sum(axis=0).clip(1)[:, None]
        return means[members.argmax(axis=1)]

    left, right = left - mean(left), right - mean(right)
    left_size, right_size = (mean(cloud**2).sum(axis=-1, keepdims=True) + 1e-8 for cloud in (left, right))
    ratio = (right_size / left_size) ** 0.25
    return left * ratio, right / ratio


def transport_costs(
    codes: Float[Array, "n dim"],
    anchors: Float[Array, "n dim"],
    iterations: int,
    members: Float[Array, "n classes"] | None = None,
) -> Float[Array, "n"]:
    """Each code's mean squared distance to the anchors that the entropic plan sends it to.

    The plan is held fixed, so the gradient of the mean is that of the entropic transport cost. With `members`, each
    row's class as one-hot, mass moves only between codes and anchors of one class: several problems at once.
    """
    kernel_geometry = _kernel_geometry()
    from ott.problems.linear.linear_problem import LinearProblem
    from ott.solvers.linear.sinkhorn import Sinkhorn

    left, right = _aligned(jax.lax.stop_gradient(codes), anchors, members)
    targets = jnp.column_stack([-2 * right, jnp.sum(right**2, axis=1)]) / EPSILON
    cost = jnp.dot(jnp.column_stack([left, jnp.ones(len(left))]), targets.T, precision=HIGHEST)  # less a row's constant
    if members is not None:
        classes = members.argmax(axis=1)
        cost = jnp.where(classes[:, None] == classes, cost, jnp.inf)
    cost -= cost.min(axis=1, keepdims=True)
    cost -= cost.min(axis=0, keepdims=True)
    kernel = jnp.where(jnp.isinf(cost), 0, jnp.exp(-jnp.minimum(cost, CLAMP)))

    solver = Sinkhorn(lse_mode=False, inner_iterations=iterations, min_iterations=iterations, max_iterations=iterations)
    geometry = kernel_geometry(kernel_matrix=kernel, epsilon=1.0)
    scaling = geometry.scaling_from_potential(solver(LinearProblem(geometry)).g)

    # The cost is quadratic, so each row of the plan counts only through its anchors' mean and mean square.
    powers = jnp.column_stack([anchors, jnp.sum(anchors**2, axis=1), jnp.ones(len(anchors))])
    sums = jnp.dot(kernel, scaling[:, None] * powers, precision=HIGHEST)
    mean, square = sums[:, :-2] / sums[:, -1:], sums[:, -2] / sums[:, -1]
    return jnp.sum(codes * (codes - 2 * mean), axis=1) + square
