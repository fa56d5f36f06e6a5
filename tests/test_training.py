from dataclasses import replace

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import manifold_jax as mj
from manifold_jax import recipes, workflow
from manifold_jax.losses import draw_anchors
from manifold_jax.training import fit, training_material
from manifold_jax.training.fit import prepare, train_epoch
from manifold_jax.training.gate import Gate, gated
from manifold_jax.training.program import Batch
from manifold_jax.training.sampling import class_sizes, sampling
from manifold_jax.training.step import Schedule
from manifold_jax.training.weights import initial_weights

GFAL_PLUS = replace(recipes.STAGES["gfal_plus"], steps=100)


def planned(data, stages=(GFAL_PLUS,), **options):
    options = workflow.Options(**{"seeds": 2, "batch_size": 64} | options)
    settings, data = workflow.plan(data, {"a": "sphere"}, stages, options)
    return settings, training_material(data, settings)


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


def test_the_saved_tail_is_two_plain_dense_layers(ladder_folder, data):
    run = mj.load(ladder_folder)
    h, layers = np.asarray(run.hidden(data.test.x)), jax.device_get(run.seed_params(1))
    inner = h[1] @ layers["dense4"]["kernel"] + layers["dense4"]["bias"]
    expected = np.maximum(inner, 0) @ layers["dense5"]["kernel"] + layers["dense5"]["bias"]
    np.testing.assert_allclose(run.tail(h)[1], expected, atol=1e-3)
    assert not np.allclose(run.tail(h)[0], expected, atol=0.1)


def test_the_gate_and_the_input_scaling_fold_into_plain_layers(data):
    sealed = replace(recipes.STAGES["sealed"], steps=400)
    settings, material = planned(data, [sealed])
    run, weights = fit(settings, sealed, material)
    first, x = jax.tree.map(lambda a: jnp.array(a[0]), weights), jnp.array(material.scaling.apply(data.test.x))
    trained_on, drafts, _ = gated(first, run.model, Gate.of(run.model, sealed.architecture.gate), x)
    assert set(run.params) == {f"dense{index}" for index in range(1, 6)}
    assert 0.05 < np.mean(np.abs(drafts) > sealed.architecture.gate) < 0.99  # so the clip matters
    np.testing.assert_allclose(run.hidden(data.test.x)[0], trained_on, atol=1e-3)
    assert not np.allclose(
        run.hidden(data.test.x)[0], gated(first, run.model, Gate.of(run.model, 100.0), x)[0], atol=0.1
    )


def test_batches_hold_enough_of_a_rare_class_and_their_weights_undo_it(rng):
    labels = (rng.random((5000, 2)) < [0.03, 0.5]).astype(np.uint8)
    sites = [mj.Site("rare", 0, mj.Sphere())]
    draws = sampling(labels, sites, class_sizes(labels, sites, 64), conditional=False)
    picks = np.asarray(draws.draw(jax.random.key(0), 2000))
    assert (labels[picks, 0].sum(axis=1) == 4).all()
    assert np.mean(draws.importance[picks] * labels[picks, 0]) == pytest.approx(labels[:, 0].mean(), rel=1e-3)


def test_the_pytorch_baseline_computes_the_same_loss_and_gradient(data, rng):
    torch = pytest.importorskip("torch")
    from experiments.torch_step import Baseline

    settings, (rows, *_) = planned(data, seeds=1, sinkhorn_iterations=50)
    (program, draws), site = prepare(settings, GFAL_PLUS, rows), settings.sites[0]
    weights = initial_weights(jax.random.key(0), program.model, settings.inputs)
    weights = jax.tree.map(lambda a: a + 0.05 * rng.normal(size=a.shape).astype(np.float32), weights)
    picked = draws.draw(jax.random.key(2), 1)[0]
    batch = Batch(picked, rows.x[picked], 1.0 * rows.labels[picked], draw_anchors(jax.random.key(1), site, 64)[None])
    on = jnp.array(Schedule.of(GFAL_PLUS).weights)
    gradient, values = jax.jit(jax.grad(program.objective, has_aux=True))(weights, draws, batch, on)

    baseline = Baseline(weights, site.column, 50)
    inputs = [torch.tensor(np.array(a)) for a in (batch.x, batch.labels, batch.anchors[0])]
    theirs = baseline.terms(*inputs)
    (baseline.term_weights @ theirs).backward()
    np.testing.assert_allclose(theirs.detach(), values, rtol=1e-3)
    for index, (kernel, _) in enumerate(baseline.layers, 1):
        np.testing.assert_allclose(kernel.grad.T, gradient[f"dense{index}"]["kernel"], rtol=1e-2, atol=2e-3)
    assert not np.allclose(Baseline(weights, site.column, 1).terms(*inputs).detach(), values, rtol=1e-3)
