import jax
import jax.numpy as jnp
import numpy as np
import pytest

from manifold_jax import ManifoldError, interventions
from manifold_jax.measure.effects import effects
from manifold_jax.measure.layers import Layer
from manifold_jax.measure.swaps import balanced_pairs, interchange
from tests.toy import built_data, built_run, reader

SITE, PARAMS = reader()
SHAPE, Y = SITE.geometry, np.arange(4000) % 2
INNER, OUTER = SHAPE.inner / SHAPE.scale, SHAPE.outer / SHAPE.scale
REST = jnp.array(np.random.default_rng(0).random((len(Y), 8)))
H = SITE.with_code(REST, SHAPE.sample(jax.random.key(5), Y))


def test_edits_change_the_code_and_nothing_else_inside_jit():
    seeds = jnp.stack([H, H[::-1]])

    @jax.jit
    def edits(h):
        return (
            interventions.ablate(SITE, h),
            interventions.replace(SITE, h, jnp.array([1.0, 2.0, 3.0])),
            interventions.swap(SITE, h, h[:, ::-1]),
        )

    for edited, code in zip(edits(seeds), (0, np.array([1, 2, 3]), SITE.code(seeds)[:, ::-1]), strict=True):
        np.testing.assert_array_equal(edited[..., 3:], seeds[..., 3:])
        assert np.allclose(SITE.code(edited), code, atol=1e-6) and not np.allclose(SITE.code(seeds), code, atol=0.1)


@pytest.mark.parametrize("y", [[0, 1], [-1, 1], [False, True], [0.002, 0.9]])
def test_steering_takes_classes_in_any_usual_form(y):
    moved = jax.jit(interventions.steer)(SITE, H[:2], np.array(y))
    np.testing.assert_allclose(SHAPE.radius(SITE.code(moved)), [SHAPE.outer, SHAPE.inner], rtol=1e-5)


def test_steering_has_a_gradient_at_a_code_of_zero():
    assert np.isfinite(jax.grad(lambda h: interventions.steer(SITE, h, 1).sum())(interventions.ablate(SITE, H))).all()


def test_a_code_has_three_numbers():
    with pytest.raises(ManifoldError, match="3 numbers"):
        type(SITE).with_code.__wrapped__(SITE, H, np.zeros(2))  # past the shape checks that only tests run


@pytest.mark.parametrize(
    ("edit", "given", "message"),
    [
        (interventions.swap, np.zeros((len(H), 384)), "widths differ"),
        (interventions.swap, np.zeros((len(H), 3)), "use `replace`"),
        (interventions.swap, H[:7], "one for each row"),
        (interventions.replace, np.zeros((7, 3)), "one for each row"),
        (interventions.steer, Y[:7], "one for each row"),
        (interventions.steer, Y[:, None], "Drop the axis"),
    ],
)
def test_rows_that_do_not_match_are_refused(edit, given, message):
    with pytest.raises(ManifoldError, match=message):
        edit(SITE, H, given)


def test_path_steps_the_radius_with_the_complement_at_its_mean():
    walked = jax.jit(lambda h: interventions.path(SITE, h, jnp.array([0.0, 0.5]), 5))(jnp.stack([H, 2 * H]))
    np.testing.assert_allclose(SITE.code(walked[1]), np.outer(np.linspace(INNER, OUTER, 5), [1, 0, 0]), atol=1e-6)
    np.testing.assert_allclose(walked[1, :, 3:], np.tile(2 * H[:, 3:].mean(0), (5, 1)), rtol=1e-5)


def measured(params, h):
    model, labels = built_run().model(), np.column_stack([Y, REST[:, 3] > 0.5])
    model, h = model.replace(params=model.params | params), np.asarray(h)
    layer = Layer(model, SITE, built_data().test)
    layer.h = h
    metrics, logits = effects(layer, Y, *balanced_pairs(Y))
    swap = interchange(layer.tail, h, layer.outputs, labels, SITE, SITE.directions(8))
    return metrics | {"interchange": swap.follows.mean(), "off_target_flips": swap.side_effects.mean()}, logits


def test_a_hand_built_tail_gives_the_known_effects():
    metrics, logits = measured(PARAMS, H)
    gap = 4 * 1.5 * (OUTER - INNER)  # the mean 1-norm of a unit vector is 3/2
    assert metrics["causal_delta"] == pytest.approx(gap, rel=0.01)
    assert metrics["swap_shift"] == pytest.approx(gap, rel=0.01)
    assert metrics["path_delta"] == pytest.approx(4 * (0.5 + 0.75**0.5) * (OUTER - INNER), rel=1e-4)
    norms = np.abs(SITE.code(H)).sum(axis=1)
    read = np.mean((norms < (norms[Y == 0].mean() + norms[Y == 1].mean()) / 2) == Y)  # at the classes' midpoint
    assert (metrics["interchange"], metrics["off_target_flips"], metrics["path_monotonic"]) == (read, 0, 1)
    assert read > 0.999
    assert metrics["radius_mae"] == pytest.approx(0.005, rel=0.05)
    np.testing.assert_allclose(logits["ablated"], 4, atol=1e-5)


def test_a_tail_that_reads_the_complement_shows_no_effect():
    decorative = {**PARAMS, "dense5": {"kernel": PARAMS["dense5"]["kernel"][:, ::-1], "bias": jnp.array([-0.5, 4.0])}}
    metrics, _ = measured(decorative, H.at[:, 3].set(Y))
    assert (metrics["causal_delta"], metrics["interchange"], metrics["specificity"]) == (0, 0, 0)
    assert metrics["off_target_flips"] == 1
