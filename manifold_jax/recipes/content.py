"""Directions of the input that say much about a text and nothing about the planted labels."""

from collections.abc import Sequence

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jaxtyping import Array

from manifold_jax.codes import Head
from manifold_jax.networks import Scaling
from manifold_jax.recipes.base import Rows

CHOICE = 2.7  # principal components to choose from, for each direction; with more, less of the text is kept
MOST, FEWEST = 64, 16  # directions, however wide the layer; with most of the input, a probe finds the label again
FAINTEST = 0.04  # of the mean variance; the training noise would drown a fainter component
INTERACTIONS = 8  # directions, for each planted label, in which its effect depends on another label
ROWS = 10_000  # the most of each class
MIXING, MIXING_STEPS, MIXING_RATE = 1.5, 300, 0.02  # the weight of the neighbours' votes beside the covariance gaps
VOTERS, VOTED = 2048, 512  # rows in each of those steps


def budget(planted: Sequence[Head]) -> int:
    """The most directions. Each class leaves a trace in each, which shows on new kinds of text, so more get fewer."""
    return max(FEWEST, int(MOST / max(map(_effects, planted)) ** 0.5))


def _effects(head: Head) -> int:
    """In how many directions a label moves the input."""
    return len(head.kind.classes) - 1 if head.kind.discrete else head.kind.outputs


def neutral_directions(rows: Rows, scaling: Scaling, planted: Sequence[Head], most: int) -> np.ndarray:
    """Up to so many white directions `[input, k]`, in which each planted label's strata share a mean and covariance."""
    picked = np.unique(np.concatenate([head.capped_rows(rows.labels, ROWS) for head in planted]))
    x, labels = (rows.x[picked] @ scaling.directions.T).astype(float), rows.labels[picked].astype(float)
    x, centred = x - x.mean(axis=0), (labels - labels.mean(axis=0)) / np.abs(labels).max(axis=0).clip(1)
    members = [np.eye(len(head.kind.questions))[head.strata(labels)] for head in planted]
    ranks = [one.shape[1] - 1 for one in members]
    effects, most = list(map(_effects, planted)), min(most, budget(planted))
    members = [one[:, 1:] if one.shape[1] == 2 else one for one in members]
    besides = [np.delete(centred, head.columns, axis=1) for head in planted]
    unplanted = labels.shape[1] - sum(head.kind.outputs for head in planted)

    variances, axes = np.linalg.eigh(x.T @ x / len(x))
    live = np.flatnonzero(variances > FAINTEST / rows.x.shape[1])[::-1]
    interactions = sum(min(beside.shape[1], INTERACTIONS) * size for beside, size in zip(besides, effects, strict=True))
    related = min(unplanted + interactions, len(live) // 3)
    live = live[: int(CHOICE * most * sum(effects) ** 0.5) + sum(ranks) + related]
    basis = axes[:, live] / np.sqrt(variances[live])

    member = np.hstack(members)
    basis = _without(basis, (x @ basis).T @ (member - member.mean(axis=0)), sum(ranks))
    white = x @ basis
    products = [
        (white * (stratum - stratum.mean())[:, None]).T @ beside
        for strata, beside in zip(members, besides, strict=True)
        for stratum in strata.T
    ]
    basis = _without(basis, np.hstack([white.T @ centred, *products]), related)
    if not basis.shape[1]:
        return np.zeros((rows.x.shape[1], 1))

    white, counts = x @ basis, np.array([1 - member, member]).sum(axis=1)
    inside = np.array([white[stratum > 0].T @ white[stratum > 0] for stratum in member.T])
    gaps = inside / counts[1, :, None, None] - (white.T @ white - inside) / counts[0, :, None, None]
    chosen = _flattest(gaps, most)
    if max(ranks) > 1 and most < len(chosen):
        chosen = np.asarray(_mixed(*(np.asarray(a, np.float32) for a in (white, member, gaps, chosen))), float)
    basis, gaps = basis @ chosen, chosen.T @ gaps @ chosen
    chance = 0.1 + 3 * np.sqrt(basis.shape[1] * (1 / counts).sum(axis=0))  # the gap that sampling alone can give
    sizes, axes = np.linalg.eigh((gaps @ gaps / chance[:, None, None] ** 2).sum(axis=0))
    return scaling.directions.T @ basis @ axes[:, : max(1, (sizes < 1).sum())]


def _without(basis: np.ndarray, effects: np.ndarray, count: int) -> np.ndarray:
    """Less the directions in which some effects `[k, effect]` are largest."""
    return basis @ np.linalg.svd(effects)[0][:, count:] if effects.size else basis


def _flattest(gaps: np.ndarray, size: int) -> np.ndarray:
    """A subspace on which these quadratic forms all but vanish, by descent from where they are smallest.

    A direction in which one class varies more is mixed with one in which it varies less.
    """
    sizes, axes = np.linalg.eigh((gaps @ gaps).sum(axis=0))
    basis, velocity = axes[:, :size], 0.0
    for _ in range(300 * (size < len(axes))):
        moved = gaps @ basis
        velocity = 0.9 * velocity + (moved @ (basis.T @ moved)).sum(axis=0) / sizes[-1]
        basis, triangle = np.linalg.qr(basis - velocity)
        basis = basis * np.sign(np.diag(triangle))
    return basis


@jax.jit
def _mixed(white: Array, member: Array, gaps: Array, basis: Array) -> Array:
    """A nearby subspace in which a row's neighbours are no likelier than others to share its stratum.

    Equal covariances leave each of many classes in clumps of its own, such as the sentences of one template.
    """
    size, member = basis.shape[1], member - member.mean(axis=0)
    order, voted = jax.random.permutation(jax.random.key(0), len(white)), min(VOTED, len(white) // 5)
    optimiser = optax.adam(optax.cosine_decay_schedule(MIXING_RATE, MIXING_STEPS))

    def loss(basis: Array, first: Array) -> Array:
        basis, rows = jnp.linalg.qr(basis)[0], order[(first + jnp.arange(min(voted + VOTERS, len(white)))) % len(white)]
        (own, others), (truth, votes) = (jnp.split(a, [voted]) for a in (white[rows] @ basis, member[rows]))
        nearness = jax.nn.softmax((2 * own @ others.T - jnp.sum(others**2, axis=1)) / size**0.5)
        return MIXING * jnp.sum(nearness @ votes * truth) / voted + jnp.mean((basis.T @ gaps @ basis) ** 2) * size

    def step(state: tuple, first: Array) -> tuple[tuple, None]:
        updates, moments = optimiser.update(jax.grad(loss)(state[0], first), state[1])
        return (state[0] + updates, moments), None

    with jax.default_matmul_precision("highest"):
        firsts = jax.random.randint(jax.random.key(1), (MIXING_STEPS,), 0, len(white))
        return jnp.linalg.qr(jax.lax.scan(step, (basis, optimiser.init(basis)), firsts)[0][0])[0]
