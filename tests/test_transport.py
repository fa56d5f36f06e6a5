import jax
import jax.numpy as jnp
import numpy as np
import pytest
from ott.geometry.pointcloud import PointCloud
from ott.solvers import linear

from manifold_jax.geometry import Sphere
from manifold_jax.transport import EPSILON, transport_costs

ANCHORS = Sphere().sample(jax.random.key(0), np.arange(96) % 2)


@jax.jit
@jax.grad
def converged(codes, anchors):
    cloud = PointCloud(codes, anchors, epsilon=EPSILON)
    return linear.solve(cloud, threshold=1e-5, max_iterations=20_000).reg_ot_cost


def fast(codes, iterations):
    return jax.jit(jax.grad(lambda z: transport_costs(z, ANCHORS, iterations).mean()))(codes)


def error(ours, theirs):
    return np.linalg.norm(ours - theirs) / np.linalg.norm(theirs)


@pytest.mark.parametrize(("spread", "shift"), [(0.6, 0.0), (0.3, 0.5), (0.0, 0.3)])
def test_gradient_is_that_of_converged_ott(spread, shift, rng):
    codes = jnp.array(shift + spread * rng.normal(size=(96, 3)))
    truth = converged(codes, ANCHORS)
    assert error(fast(codes, 400), truth) < 0.01
    assert error(fast(codes, 50), truth) < 0.05
    assert spread == 0 or error(fast(codes, 1), truth) > 0.05


def test_a_mask_solves_separate_problems(rng):
    codes, first = jnp.array(rng.normal(size=(96, 3)) / 2), np.arange(96) < 40
    costs = jax.jit(transport_costs, static_argnums=2)
    apart = np.concatenate([costs(codes[part], ANCHORS[part], 50) for part in (first, ~first)])
    np.testing.assert_allclose(costs(codes, ANCHORS, 50, jnp.eye(2)[first.astype(int)]), apart, atol=1e-4)
    assert not np.allclose(costs(codes, ANCHORS, 50), apart, atol=1e-2)
