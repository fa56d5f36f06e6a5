import jax
import jax.numpy as jnp
import numpy as np
import pytest
from scipy.spatial import cKDTree

from manifold_jax import ManifoldError
from manifold_jax.geometry import SHAPES, Helix, Sphere, from_json, parse_geometry, to_json

KEY = jax.random.key(0)
N = 100_000


@pytest.mark.parametrize(("y", "radius"), [(1, 0.30), (0, 0.85)])
def test_sphere_anchors_have_the_moments_of_a_shell(y, radius):
    sigma = np.sqrt((0.30**2 + 0.85**2) / 2 + 0.02**2 / 12)
    raw = np.asarray(Sphere().sample(KEY, np.full(N, y)), float) * sigma
    np.testing.assert_allclose(raw.mean(0), 0, atol=0.006)
    np.testing.assert_allclose(raw.T @ raw / N, np.eye(3) * radius**2 / 3, atol=0.003)
    np.testing.assert_allclose((raw**4).mean(0), radius**4 / 5, rtol=0.02)  # a uniform latitude would give 3/8
    np.testing.assert_allclose(np.linalg.norm(raw, axis=1).std(), 0.02 / 12**0.5, rtol=0.02)


@pytest.mark.parametrize(("y", "radius"), [(1, 0.15), (0, 1.0)])
def test_helix_anchors_have_the_moments_of_a_tube(y, radius):
    beta, rise = 0.12, (0.12 * 2 * np.pi) ** 2 / 12
    sigma = np.sqrt(1 + rise + (0.15**2 + 1) / 2 + 0.02**2 / 12)
    raw = np.asarray(Helix().sample(KEY, np.full(N, y)), float) * sigma
    flat = 1 / 2 + radius**2 / 4 * (1 + beta**2 / (1 + beta**2))
    np.testing.assert_allclose(raw.mean(0), 0, atol=0.01)
    np.testing.assert_allclose((raw**2).mean(0), [flat, flat, rise + radius**2 / 2 / (1 + beta**2)], rtol=0.015)


def test_helix_radius_is_the_distance_to_the_curve(rng):
    t = np.linspace(0, 2 * np.pi, 50_000)
    curve = np.column_stack([np.cos(t), np.sin(t), 0.12 * (t - np.pi)])
    raw = rng.normal(size=(3000, 3))
    np.testing.assert_allclose(Helix().radius(raw / Helix().scale), cKDTree(curve).query(raw)[0], atol=2e-3)


def test_helix_overlaps_itself_a_little():
    assert np.mean(Helix().score(Helix().sample(KEY, np.zeros(N))) > 0) == pytest.approx(0.032, abs=0.003)


def test_a_flat_ring_has_coverage_but_no_surface_coverage(rng):
    y = np.arange(4000) % 2
    ring = Sphere().point(np.column_stack([rng.random(4000), np.full(4000, 0.6)]), Sphere().class_radius(y))
    assert Sphere().coverage(ring) > 0.99
    assert Sphere().surface_coverage(ring, y) < 0.61


@pytest.mark.parametrize("name", [*SHAPES, "helix:turns=3", "sphere:inner=2,outer=7"])
def test_every_geometry_keeps_the_contract(name, rng):
    shape, y = parse_geometry(name), np.arange(20_000) % 2
    assert from_json(to_json(shape)) == shape
    assert hash(shape) == hash(parse_geometry(name))

    anchors = jax.jit(shape.sample)(KEY, y)
    assert np.mean(np.sum(anchors**2, axis=1)) == pytest.approx(1, abs=0.02)
    np.testing.assert_allclose(anchors.mean(0), 0, atol=0.02)
    assert np.mean((jax.jit(shape.score)(anchors) > 0) == y) >= 0.975
    coverage, surface = jax.jit(shape.coverage), jax.jit(shape.surface_coverage)
    assert coverage(anchors) > 0.99 and surface(anchors, y) > 0.97
    assert coverage(anchors * 0 + anchors[0]) == 0

    position = rng.uniform(0.02, 0.98, (200, 2))
    found, radius = jax.jit(lambda p: shape.locate(shape.point(p, shape.inner)))(position)
    np.testing.assert_allclose(found, position, atol=5e-3)
    np.testing.assert_allclose(radius, shape.inner, atol=2e-3)

    a = jnp.array(rng.normal(size=(2000, 3)) * 10 ** rng.uniform(-2, 2, (2000, 1))).at[0].set(0)
    assert (jax.jit(shape.chart)(a) + shape.offset >= 0).all()
    assert np.isfinite(jax.jit(jax.grad(lambda a: shape.score(shape.chart(a)).sum() + shape.score(a).sum()))(a)).all()


def test_bad_shapes_are_refused():
    with pytest.raises(ManifoldError, match="sphere, helix"):
        parse_geometry("cube")
    with pytest.raises(ManifoldError, match="inner"):
        Sphere(inner=1.0, outer=0.5)
