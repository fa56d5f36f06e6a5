from functools import cache, partial

import jax
import jax.numpy as jnp
import numpy as np
import pytest

from manifold_jax import Site, losses
from manifold_jax.geometry import Helix, Sphere
from manifold_jax.losses import Forward, draw_anchors, reverse_gradient
from manifold_jax.networks.mlp import MLP, named
from manifold_jax.recipes.article import Article

TERMS = {name: getattr(losses, name) for name in Article.terms}
KEY, ROWS, WIDTH = jax.random.key(0), 32, 8
RNG = np.random.default_rng(0)
X = RNG.normal(size=(ROWS, 5)).astype(np.float32)
LABELS = RNG.integers(0, 2, (ROWS, 3)).astype(np.float32)
ADVERSARIES = jnp.array(RNG.normal(size=(2, WIDTH + 1)))
SITE = Site("a", 0, Sphere())
ENCODER, TAIL = {"dense1", "dense2", "dense3"}, {"dense4", "dense5"}


@cache
def jacobian(site):
    """Every term's gradient with respect to the weights, and to a shift of the layer."""
    network = MLP(5, WIDTH, 3, (site,))

    def terms(weights, labels, keep, shift):
        params = {name: weights[name] for name in ENCODER | TAIL}
        hidden, anchors = keep * network.below(params, jnp.array(X)) + shift, draw_anchors(KEY, site, ROWS)
        view = Forward(site, hidden, labels, partial(network.above, params), anchors, weights["adversaries"])
        return {name: term(view) for name, term in TERMS.items()}

    fresh = jax.jit(network.initial)(KEY)
    weights = named(fresh["below"] + fresh["above"]) | {"adversaries": ADVERSARIES}
    compiled = jax.jit(jax.jacrev(terms, (0, 3)))
    return lambda labels=LABELS, keep=1.0, shift=0.0: compiled(weights, labels, keep, shift * jnp.ones(WIDTH))


def view(hidden, labels=LABELS, adversaries=ADVERSARIES, **more):
    return Forward(
        SITE, hidden, jnp.array(labels), lambda h: h[:, :3], draw_anchors(KEY, SITE, ROWS), adversaries, **more
    )


def test_reversal_is_the_identity_with_the_opposite_gradient():
    value, gradient = jax.value_and_grad(lambda x: reverse_gradient(x) ** 2)(3.0)
    assert (value, gradient) == (9, -6)


@pytest.mark.parametrize("name", ["adversary", "complement_adversary"])
def test_a_step_helps_the_adversary_and_makes_the_layer_defeat_it(name):
    loss = jax.jit(lambda hidden, adversaries: TERMS[name](view(hidden, adversaries=adversaries)))
    hidden = jnp.array(RNG.random((ROWS, WIDTH)))
    for_layer, for_adversary = jax.grad(loss, (0, 1))(hidden, ADVERSARIES)
    assert loss(hidden, ADVERSARIES - 0.1 * for_adversary) < loss(hidden, ADVERSARIES)
    assert loss(hidden - 0.1 * for_layer, ADVERSARIES) > loss(hidden, ADVERSARIES)


@pytest.mark.parametrize(
    ("names", "moves", "code", "complement"),
    [
        (["task"], ENCODER | TAIL, True, True),
        (["mix_ot", "class_ot", "radius", "score"], ENCODER, True, False),
        (["causal"], ENCODER | TAIL, False, True),
        (["tail"], TAIL, False, False),
        (["adversary"], ENCODER | {"adversaries"}, True, True),
        (["complement_adversary"], ENCODER | {"adversaries"}, False, True),
        (["leak"], ENCODER, True, True),
        (["complement_leak"], ENCODER, False, True),
    ],
)
def test_each_term_moves_only_its_own_weights(names, moves, code, complement):
    for name in names:
        gradient, _ = jacobian(SITE)()[name]
        assert {layer for layer, leaves in gradient.items() if any(a.any() for a in jax.tree.leaves(leaves))} == moves
        third = gradient["dense3"]["kernel"]
        assert (third[:, :3].any(), third[:, 3:].any()) == (code, complement)


@pytest.mark.parametrize("site", [SITE, Site("a", 0, Helix())])
@pytest.mark.parametrize("labels", [LABELS, 0 * LABELS, 0 * LABELS + 1, np.eye(ROWS, 3, dtype=np.float32)])
def test_gradients_are_finite_at_collapsed_codes_and_in_one_class_batches(site, labels):
    def finite(**batch):
        return all(np.isfinite(a).all() for a in jax.tree.leaves(jacobian(site)(labels, **batch)))

    assert finite() and finite(keep=0.0, shift=site.geometry.offset) and finite(keep=0.0, shift=1.0)
    assert not finite(shift=float("nan"))


def test_leak_is_the_sum_of_squared_correlations():
    hidden = RNG.random((ROWS, WIDTH)) + LABELS[:, :1] * np.arange(WIDTH) / 9
    squares = np.corrcoef(hidden.T, LABELS[:, 0])[-1, :-1] ** 2
    assert TERMS["leak"](view(jnp.array(hidden))) == pytest.approx(squares.sum(), rel=1e-3)
    assert TERMS["complement_leak"](view(jnp.array(hidden))) == pytest.approx(squares[3:].sum(), rel=1e-3)


def test_only_the_class_terms_notice_exchanged_classes():
    labels = np.repeat([[1.0], [0.0]], ROWS // 2, axis=0)

    @jax.jit
    def terms(y):
        hidden = SITE.with_code(jnp.zeros(WIDTH), SITE.geometry.sample(jax.random.key(1), y))
        values = {name: TERMS[name](view(hidden, labels)) for name in ("mix_ot", "class_ot", "radius", "score")}
        return values, TERMS["class_ot"](view(hidden, labels, positives=ROWS // 2))

    (right, sorted_class_ot), (wrong, _) = terms(labels[:, 0]), terms(1 - labels[:, 0])
    assert sorted_class_ot == pytest.approx(float(right["class_ot"]), rel=1e-4)
    assert right["radius"] < 1e-4 and wrong["radius"] == pytest.approx(0.55**2, rel=0.02)
    assert wrong["class_ot"] > right["class_ot"] + 0.4 and wrong["score"] > 3 > 0.1 > right["score"]
    assert abs(wrong["mix_ot"] - right["mix_ot"]) < 0.2
