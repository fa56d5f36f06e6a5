import re

import jax
import numpy as np
import pytest
from scipy.spatial import cKDTree

import manifold_jax as mj
from manifold_jax.geometry import overlap

LAP = np.linspace(0, 2 * np.pi, 60, endpoint=False)
SADDLE = np.column_stack([np.cos(LAP), np.sin(LAP), 0.3 * np.cos(2 * LAP)]).round(4)
LINES = [",".join(map(str, point)) for point in SADDLE]


def centres_and_normals(shape, steps=2001):
    t = np.linspace(0, 1, steps)
    centre, rim = (shape.point(np.c_[t, 0 * t], radius) * shape.scale for radius in (0.0, 1.0))
    return np.asarray(centre, float), np.asarray(rim - centre, float)


def test_positions_are_even_in_arc_length_and_the_curve_is_centred():
    shape = mj.tube(lambda t: (5 + 4 * t**3, t**6, 0))
    centres, _ = centres_and_normals(shape, 101)
    steps = np.linalg.norm(np.diff(centres, axis=0), axis=1)
    assert not shape.closed and steps.max() / steps.min() < 1.01
    np.testing.assert_allclose(np.trapezoid(centres, axis=0) / 100, 0, atol=1e-3)


@pytest.mark.parametrize(("name", "twists"), [("helix:turns=3", False), ("helix", True)])
def test_frames_do_not_rotate_about_the_curve(name, twists):
    centres, normals = centres_and_normals(mj.parse_geometry(name))
    tangents = np.gradient(centres, axis=0)
    binormals = np.cross(tangents / np.linalg.norm(tangents, axis=1, keepdims=True), normals)
    twist = np.sum(np.diff(normals, axis=0) * (binormals[1:] + binormals[:-1]) / 2)
    assert (abs(twist) > 0.02) == twists  # the article's frame, which follows the torsion, is the control


def test_the_frame_of_a_closed_curve_has_no_seam():
    _, normals = centres_and_normals(mj.parse_geometry("trefoil"))
    assert np.linalg.norm(np.diff(normals, axis=0), axis=1).max() < 0.03


def test_the_radius_is_the_distance_to_the_curve(rng):
    shape, points = mj.parse_geometry("trefoil"), rng.normal(size=(3000, 3))
    nearest = cKDTree(centres_and_normals(shape, 20_000)[0]).query(points)[0]
    np.testing.assert_allclose(shape.radius(points / shape.scale), nearest, atol=0.01)


def test_a_curves_size_does_not_matter():
    small, large = (mj.tube(size * SADDLE, inner=0.1 * size, outer=0.5 * size) for size in (0.01, 0.3))
    anchors = small.sample(jax.random.key(0), np.arange(100) % 2)
    np.testing.assert_allclose(large.sample(jax.random.key(0), np.arange(100) % 2), anchors, atol=1e-3)
    np.testing.assert_allclose(large.score(anchors), small.score(anchors), atol=0.01)


@pytest.mark.parametrize("name", ["helix:turns=3,pitch=0.12,outer=1", "trefoil:inner=0.3,outer=0.9", "helix:outer=1.8"])
def test_an_overlapping_tube_is_refused_with_radii_that_work(name):
    with pytest.raises(mj.ManifoldError, match="overlaps itself") as refusal:
        mj.parse_geometry(name)
    radii = re.search(r"inner=\S+(?=\.$)", str(refusal.value))[0]
    assert overlap(mj.parse_geometry(f"{name},{radii}")) < 0.05


@pytest.mark.parametrize(
    "text",
    [
        "\n".join(LINES),
        "\ufeffMy saddle\r\n X ; Y ; Z \r\n" + "\r\n".join(LINES).replace(",", ";").replace(".", ",") + "\r\n;;\r\n",
        "\n".join([",z,y,x", *(f"{row},{z},{y},{x}" for row, (x, y, z) in enumerate(SADDLE))]),
        "\n".join(LINES + LINES[:1]).replace(",", "  "),
    ],
)
def test_a_file_of_points_as_people_save_it(tmp_path, text):
    (tmp_path / "my points.csv").write_bytes(text.encode())
    shape = mj.parse_geometry(f"{tmp_path}/my points.csv:outer=0.4")
    assert shape.closed and shape == mj.tube(SADDLE, outer=0.4)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: mj.tube(SADDLE[:, :2]), "three coordinates"),
        (lambda: mj.tube(lambda t: (t, np.inf, 0)), "not finite"),
        (lambda: mj.tube(np.zeros((5, 3))), "length"),
        (lambda: mj.tube(np.random.default_rng(0).normal(size=(500, 3))), "in order"),
        (lambda: mj.parse_geometry("torus:turns=2"), "inner, outer"),
        (lambda: mj.parse_geometry("helix:turns=nan"), "Cannot read"),
        (lambda: mj.parse_geometry("torus:inner=2"), "two separate classes"),
    ],
)
def test_bad_curves_are_named(make, message):
    with pytest.raises(mj.ManifoldError, match=message):
        make()
