from dataclasses import replace

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import manifold_jax as mj
from manifold_jax import recipes, workflow
from manifold_jax.losses import draw_anchors
from manifold_jax.training import TrainingData, fit
from manifold_jax.training.fit import prepare, train_epoch
from manifold_jax.training.sampling import class_sizes, sampling

GFAL_PLUS = replace(recipes.STAGES["gfal_plus"], steps=100)


@pytest.fixture
def full_precision():
    """`fit` asks for this around the parts that it calls. A GPU rounds without it."""
    with jax.default_matmul_precision("highest"):
        yield


def planned(data, stages=(GFAL_PLUS,), **options):
    options = workflow.Options(**{"seeds": 2, "batch_size": 64} | options)
    settings, data = workflow.plan(data, {"a": "sphere"}, stages, options)
    return settings, TrainingData.of(data, len(settings.seeds))


def test_the_charted_stages_share_one_program(data, caplog):
    settings, rows = planned(data, recipes.LADDER, steps=200)
    train_epoch.clear_cache()
    weights = None
    with jax.log_compiles():
        for stage in settings.stages[1:6]:
            _, weights = fit(settings, stage, rows, weights)
        assert caplog.text.count("Compiling jit(train_epoch)") == 1
        fit(settings, settings.stages[0], rows)
        assert caplog.text.count("Compiling jit(train_epoch)") == 2


def test_a_seed_does_not_depend_on_its_neighbours(data):
    def kernels(seed):
        settings, rows = planned(data, seed=seed)
        return fit(settings, GFAL_PLUS, rows)[0].params["dense3"]["kernel"]

    first, second = kernels(0), kernels(1)
    np.testing.assert_array_equal(first[1], second[0])
    assert not np.allclose(first[0], second[0], atol=0.01)


def test_a_non_finite_loss_names_the_stage_and_term(data, tmp_path):
    wild = replace(GFAL_PLUS, learning_rate=1e30)
    with pytest.raises(mj.ManifoldError, match="term task is not finite in stage gfal_plus"):
        mj.train(data, {"a": "sphere"}, tmp_path, wild, seeds=2, batch_size=64)
    assert not (tmp_path / "stages").exists()


@pytest.mark.parametrize("name", sorted({stage.kind for stage in recipes.LADDER}))
@pytest.mark.usefixtures("full_precision")
def test_every_recipe_saves_the_network_that_it_trained(data, name):
    stage = replace(next(stage for stage in reversed(recipes.LADDER) if stage.kind == name), steps=200)
    settings, rows = planned(data, [stage])
    run, weights = fit(settings, stage, rows)
    first, model = jax.tree.map(lambda a: jnp.array(a[0]), weights), run.model(0)
    h = run.network.train_below(first, rows.scaling, rows.scaling.apply(jnp.array(data.test.x)))
    np.testing.assert_allclose(model.hidden(data.test.x), h, atol=1e-3)
    np.testing.assert_allclose(model.tail(h), run.network.train_above(first, h), atol=2e-3)
    assert not np.allclose(run.model(1).hidden(data.test.x), h, atol=0.1)
    np.testing.assert_allclose(rows.scaling.invert(rows.train.x), data.train.x, atol=1e-3)


def test_batches_hold_enough_of_a_rare_class_and_their_weights_undo_it(rng):
    labels = (rng.random((5000, 2)) < [0.03, 0.5]).astype(np.uint8)
    sites = [mj.Site("rare", 0, mj.Sphere())]
    draws, importance = sampling(labels, sites, class_sizes(labels, sites, 64))
    picks = np.asarray(draws.draw(jax.random.key(0), 2000))
    assert (labels[picks, 0].sum(axis=1) == 4).all()
    assert np.mean(importance[picks] * labels[picks, 0]) == pytest.approx(labels[:, 0].mean(), rel=1e-3)


@pytest.mark.usefixtures("full_precision")
def test_the_pytorch_baseline_computes_the_same_loss_and_gradient(data, rng):
    torch = pytest.importorskip("torch")
    from experiments.torch_step import Baseline

    settings, both = planned(data, seeds=1, sinkhorn_iterations=50)
    (recipe, shared), site, rows = prepare(settings, GFAL_PLUS, both), settings.sites[0], both.train
    weights = recipe.initial(jax.random.key(0), ())
    weights = jax.tree.map(lambda a: a + 0.05 * rng.normal(size=a.shape).astype(np.float32), weights)
    picked, anchors = shared.sampling.draw(jax.random.key(2), 1)[0], draw_anchors(jax.random.key(1), site, 64)
    batch = recipes.Batch(picked, rows.x[picked], 1.0 * rows.labels[picked], [anchors], both.scaling)
    values = jax.jit(lambda weights: recipe.values(weights, (), batch, shared.schedule.weights))
    gradient, values = jax.grad(lambda weights: shared.schedule.weights @ values(weights))(weights), values(weights)

    baseline = Baseline(weights, site.column, 50)
    inputs = [torch.tensor(np.array(a)) for a in (batch.x, batch.labels, anchors)]
    theirs = baseline.terms(*inputs)
    (baseline.term_weights @ theirs).backward()
    np.testing.assert_allclose(theirs.detach(), values, rtol=1e-3)
    for (kernel, _), ours in zip(baseline.layers, gradient["below"] + gradient["above"], strict=True):
        np.testing.assert_allclose(kernel.grad.T, ours["kernel"], rtol=1e-2, atol=2e-3)
    assert not np.allclose(Baseline(weights, site.column, 1).terms(*inputs).detach(), values, rtol=1e-3)
