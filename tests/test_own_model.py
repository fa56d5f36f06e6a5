"""`mj.plant`: a user's network, a user's shape, and no folder."""

import json
import runpy
from dataclasses import dataclass, replace
from unittest import mock

import flax.linen as nn
import jax
import jax.export
import jax.numpy as jnp
import numpy as np
import optax
import pytest

import manifold_jax as mj
from manifold_jax import interventions, losses
from manifold_jax.recipes import STAGES


@pytest.fixture(scope="module")
def example(data):
    """On toy vectors, which take a third of the steps."""
    toy, brief = replace(data, label_names=("country", "b", "c", "d")), replace(STAGES["sealed"], steps=1000)
    with mock.patch.object(mj, "load_data", lambda: toy), mock.patch.dict(STAGES, sealed=brief):
        return runpy.run_path("examples/own_model.py")


def test_the_example_passes_in_a_rotated_subspace(example):
    model, (result,) = example["model"], example["audit"]["results"]
    assert result["verdict"] == "pass" and result["use"]["random_channels"]["value"] < 0.1
    assert np.abs(model.site().basis).max() < 0.6
    x = model.data.test.x
    np.testing.assert_allclose(example["below"].apply(model.params["below"], x), model.hidden(x), atol=1e-3)


def test_a_wrong_subspace_of_the_same_network_fails(example):
    model, rng = example["model"], np.random.default_rng(1)
    wrong = mj.Site("country", model.site().column, mj.Sphere(), basis=np.linalg.qr(rng.normal(size=(64, 3)))[0])
    audit = mj.audit_run(model.replace(settings=type(model.settings)(**vars(model.settings) | {"sites": (wrong,)})))
    assert audit["results"][0]["claims"]["used"] == "fail"


def test_edits_figures_and_the_export_take_it(example, tmp_path):
    model = example["model"]
    site, test = model.site(), model.data.test
    h, y = model.hidden(test.x), test.labels[:, site.column]
    steered = jax.jit(lambda model, h: model.tail(interventions.steer(site, h, 1 - y)))(model, h)
    assert np.mean((steered[:, site.column] > 0) != y) > 0.97
    np.testing.assert_allclose(site.complement(interventions.ablate(site, h)), site.complement(h), atol=1e-4)
    for name in "codes", "interventions", "losses":
        assert getattr(mj.figures, name)(model).data

    mj.export_run(model, tmp_path)
    truth, rows = np.load(tmp_path / "truth.npz"), np.load(tmp_path / "activations.npz")
    code = ((rows["x"] - truth["origin_0"]) @ truth["basis_0"])[rows["split"] == "test"]
    np.testing.assert_allclose(code, site.code(h), atol=1e-4)
    whole = jax.export.deserialize(bytearray((tmp_path / "model.jaxexport").read_bytes()))
    np.testing.assert_allclose(whole.call(test.x)["logits"], model.tail(h), atol=1e-3)


@dataclass(frozen=True, kw_only=True)
class Cylinder(mj.Geometry):
    length: float = 3.0

    def _place(self, position, radius):
        angle = 2 * jnp.pi * position[0]
        return jnp.stack([radius * jnp.cos(angle), radius * jnp.sin(angle), self.length * (position[1] - 0.5)])

    def _find(self, point):
        turn = jnp.arctan2(point[1], point[0]) / (2 * jnp.pi) % 1
        return jnp.stack([turn, point[2] / self.length + 0.5]), jnp.hypot(point[0], point[1])


def test_a_users_geometry_is_planted_audited_and_exported(data, tmp_path):
    model = mj.plant(None, {"a": Cylinder(inner=0.3, outer=0.9)}, data, steps=1200)
    assert model.geometry("a").scaffold_power == pytest.approx(0.75, rel=1e-3)
    assert np.ptp(model.code(data.test.x, "a")[:, 2]) * model.geometry("a").scale > 2.7
    mj.export_run(model, tmp_path / "out")
    truth = json.loads((tmp_path / "out" / "truth.json").read_text())
    assert truth["verdict"] == "pass" and truth["features"][0]["shape"]["kind"] == "cylinder"
    with pytest.raises(mj.ManifoldError, match=r"Use mj\.plant"):
        mj.train(data, {"a": model.geometry("a")}, tmp_path / "run")
    assert not (tmp_path / "run").exists()


SPHERE, PAIR = {"a": "sphere"}, (nn.Dense(16), nn.Dense(4))


@pytest.mark.parametrize(
    ("network", "sites", "options", "message"),
    [
        ((nn.Dense(4),), SPHERE, {}, "two Flax modules"),
        (PAIR, SPHERE, {"recipe": "gfal"}, "mj.losses"),
        (PAIR, SPHERE, {"seeds": 2}, "no option 'seeds'"),
        ((nn.Dense(16), nn.Dense(5)), SPHERE, {}, "5 outputs, and the data's labels need 4"),
        ((nn.Dense(2), nn.Dense(4)), SPHERE, {}, "width of 2 is too small"),
        ((nn.BatchNorm(use_running_average=False), nn.Dense(4)), SPHERE, {}, "no other state"),
        (PAIR, [mj.Site("a", 1, mj.Sphere())], {}, "is column 0"),
        (PAIR, [mj.Site("a", 0, mj.Sphere()), mj.Site("b", 1, mj.Sphere(), 2)], {}, "overlap"),
        (PAIR, [mj.Site("a", 0, mj.Sphere(), basis=np.eye(9, 3))], {}, "width 9"),
        (None, [mj.Site("a", 0, mj.Sphere(), basis=np.eye(64, 3))], {}, "channels of its own"),
    ],
)
def test_what_cannot_be_planted_is_refused(data, network, sites, options, message):
    with pytest.raises(mj.ManifoldError, match=message):
        mj.plant(network, sites, data, **options)


def test_the_articles_terms_work_in_a_loop_of_ones_own(data):
    site, key, x, labels = mj.Site("a", 0, mj.Sphere()), jax.random.key(0), data.train.x[:64], data.train.labels[:64]
    encoder, tail = nn.Sequential([nn.Dense(8), mj.Bottleneck((site,))]), nn.Dense(4)

    @jax.jit
    @jax.value_and_grad
    def loss(params):
        h, anchors = encoder.apply(params[0], x), losses.draw_anchors(key, site, 64)
        view = losses.Forward(site, h, jnp.array(labels, float), tail.bind(params[1]), anchors)
        return sum(term(view) for term in (losses.task, losses.class_ot, losses.radius, losses.causal, losses.leak))

    params = encoder.init(key, x), tail.init(key, jnp.zeros(8))
    before, gradient = loss(params)
    assert loss(optax.tree.add_scale(params, -0.01, gradient))[0] < before
