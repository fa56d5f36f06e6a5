from dataclasses import replace

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import manifold_jax as mj
from manifold_jax import recipes, workflow
from manifold_jax.losses import draw_anchors
from manifold_jax.training import fit, training_rows
from manifold_jax.training.fit import program_for, train_epoch
from manifold_jax.training.step import Batch, Schedule, objective
from manifold_jax.training.weights import initial_weights

GFAL_PLUS = replace(recipes.STAGES["gfal_plus"], steps=100)


def planned(data, stages=(GFAL_PLUS,), **options):
    options = workflow.Options(**{"seeds": 2, "batch_size": 64} | options)
    settings, data = workflow.plan(data, {"a": "sphere"}, stages, options)
    return settings, training_rows(data, settings)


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


def test_the_pytorch_baseline_computes_the_same_loss_and_gradient(data, rng):
    torch = pytest.importorskip("torch")
    from experiments.torch_step import Baseline

    settings, rows = planned(data, seeds=1, sinkhorn_iterations=50)
    program, site = program_for(settings, GFAL_PLUS, rows), settings.sites[0]
    weights = initial_weights(jax.random.key(0), program.model, settings.inputs)
    weights = jax.tree.map(lambda a: a + 0.05 * rng.normal(size=a.shape).astype(np.float32), weights)
    picked = np.r_[rows.order[: program.positives], rows.order[program.positives - 64 :]]
    batch = Batch(rows.x[picked], rows.labels[picked], draw_anchors(jax.random.key(1), site, 64)[None])
    on = jnp.array(Schedule.of(GFAL_PLUS).weights)
    gradient, values = jax.jit(jax.grad(objective, 1, has_aux=True), static_argnums=0)(
        program, weights, rows, batch, on
    )

    baseline = Baseline(weights, site.column, 50)
    inputs = (batch.x - rows.centre) / rows.spread, batch.labels, batch.anchors[0]
    inputs = [torch.tensor(np.array(a)) for a in inputs]
    theirs = baseline.terms(*inputs)
    (baseline.term_weights @ theirs).backward()
    np.testing.assert_allclose(theirs.detach(), values, rtol=1e-3)
    for index, (kernel, _) in enumerate(baseline.layers, 1):
        np.testing.assert_allclose(kernel.grad.T, gradient[f"dense{index}"]["kernel"], rtol=1e-2, atol=2e-3)
    assert not np.allclose(Baseline(weights, site.column, 1).terms(*inputs).detach(), values, rtol=1e-3)
