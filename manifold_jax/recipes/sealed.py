"""The `sealed` recipe. It knows a network only as a part below the planted layer and a part above.

A small teacher, which is thrown away, *drafts* every label's outputs. From the drafts and the input follows a target
for the whole layer: each code on its shape, and in the complement the other labels and content that tells nothing of
the planted ones. The part below learns to write that layer. The part above trains on anchors of random values only,
so no other route could help it.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jaxtyping import Array, PRNGKeyArray
from sklearn.linear_model import LogisticRegression, Ridge

from manifold_jax.codes import Site, complement_basis, output_units
from manifold_jax.codes.encodings import DOUBT
from manifold_jax.losses import bce, label_loss, reverse_gradient
from manifold_jax.networks import Fresh, Scaling, Tree
from manifold_jax.networks.mlp import forward
from manifold_jax.networks.product import dense, fresh_layers
from manifold_jax.recipes.base import Batch, Recipe, Rows, Schedule, Stage, clipped_adam
from manifold_jax.recipes.content import neutral_directions

WEIGHTS = {"draft": 8.0, "critic": 12.0, "place": 4.0, "radius": 8.0, "keep": 1.0, "read": 4.0, "others": 1.0}
STAGE = Stage("sealed", "sealed", 3000, WEIGHTS, learning_rate=8e-3)

CLIP = 4.0  # a draft is cut off this far from its prior, so that a confident row tells nothing but its labels
DRAFT_GAIN, CRITIC_GAIN = 4.0, 2.0  # so that these reach their working size in few steps
TEACHER_WIDTH, CRITIC_WIDTH = 64, 32
TEACHER_RATE, TEACHER_SPAN, TEACHER_DECAY = 0.75, 0.5, 0.4  # it stops halfway, so that the target comes to rest
REAL_DECAY = 2.0  # a squared error never stops pulling, so it would fit a real label's noise
LABEL_SIZE, LABEL_WEIGHT = 0.5, 4.0  # of a label in the complement, and of its error beside the content's
CONTENT_SIZES = 0.35, 1.0  # a code's coordinates have a spread between these, so its size does not give it away
SPILL = 2.0
LEVELS = np.linspace(0.002, 0.998, 33, dtype=np.float32)  # of the quantiles that make a position uniform


class Constants(NamedTuple):
    importance: Any  # [row]
    emphasis: Any  # [2, label]: the weight of a column's negative and of its positive rows in the drafts' loss
    prior: Any  # [label]: log odds under those weights
    expected: Any  # for each site, [row, output]: its label's outputs in a batch, given the other true labels
    directions: Any  # [input, k]: the content
    sample: Any  # [row, k]: some rows' content
    complement: Any  # [width, what the codes leave]


@dataclass(frozen=True)
class Sealed(Recipe):
    network: Fresh

    terms = tuple(WEIGHTS)
    ramps = {"critic": 0.1, "radius": 0.1}  # noqa: RUF012
    noise = 0.4

    @property
    def _free(self) -> int:
        """How many numbers the codes' positions take from the content."""
        return sum(site.encoding.free for site in self.sites)

    def _features(self, labels: int) -> int:
        """How many numbers the whole target takes from the content."""
        return (
            self.network.width - sum(site.dim for site in self.sites) - len(unplanted(self.sites, labels)) + self._free
        )

    def constants(self, rows: Rows, scaling: Scaling, importance: np.ndarray) -> Constants:
        labels, (emphasis, prior) = rows.labels, emphases(self.sites, rows.labels)
        expected = [_expected(labels, site, 1 / importance) for site in self.sites]
        directions = neutral_directions(rows, scaling, self.sites, self._features(labels.shape[1]))
        sample = rows.x[:: -(-len(labels) // 8192)] @ directions
        rest = complement_basis(self.sites, self.network.width)
        return jax.tree.map(np.float32, Constants(importance, emphasis, prior, expected, directions, sample, rest))

    def initial(self, key: PRNGKeyArray, constants: Constants) -> Tree:
        (own, network), labels, rest = jax.random.split(key), len(constants.prior), constants.complement.shape[1]
        units, kept = max(TEACHER_WIDTH, 2 * labels), constants.directions.shape[1]
        drafts = [(self.network.inputs, units, 1.0), (units, labels, 1.0)]
        critics = [
            layer
            for site in self.sites
            for layer in ((2 * labels, CRITIC_WIDTH, 1.4), (CRITIC_WIDTH, site.kind.outputs, 0.0))
        ]
        mixes = [(kept, self._features(labels), 1.0), (rest, rest, 1.0)]
        *layers, first, second = fresh_layers(own, drafts + critics + mixes)
        pairs, spare = [layers[i : i + 2] for i in range(0, len(layers), 2)], first["kernel"][:, kept:]
        mix = jnp.hstack([jnp.linalg.qr(first["kernel"][:, :kept])[0], spare / jnp.linalg.norm(spare, axis=0)])
        return self.network.initial(network) | {
            "teacher": {"drafts": pairs[0], "critics": pairs[1:]},
            "fixed": {
                "content": constants.directions @ mix,
                "quantiles": jnp.quantile(constants.sample @ mix[:, : self._free], LEVELS, axis=0).T,
                "slots": constants.complement @ jnp.linalg.qr(second["kernel"])[0],
            },
        }

    def optimiser(self, schedule: Schedule) -> optax.GradientTransformation:
        def first_kernel(teacher: Tree) -> Tree:
            kernel = teacher["teacher"]["drafts"][0]["kernel"]
            return jax.tree.map(lambda leaf: leaf is kernel, teacher)

        rate = TEACHER_DECAY if all(site.kind.discrete for site in self.sites) else REAL_DECAY
        decay, (below, above) = optax.add_decayed_weights(rate, first_kernel), self.network.rates
        parts = {
            "teacher": optax.chain(clipped_adam(), decay, schedule.descent(TEACHER_RATE, TEACHER_SPAN)),
            "below": optax.chain(clipped_adam(b2=0.98), schedule.descent(below)),
            "above": optax.chain(clipped_adam(), schedule.descent(above)),
            "fixed": optax.set_to_zero(),
        }
        return optax.partition(parts, {name: name for name in parts})

    def draw(self, key: PRNGKeyArray, site: Site, rows: int) -> tuple[Array, Any]:
        return site.encoding.lesson(key, rows)

    def _drafts(self, layers: list[Tree], x: Array) -> tuple[Array, Array]:
        """The teacher's outputs, and its beliefs, which are of about unit size."""
        raw = forward(layers, x, dense)
        centre, size = output_units(self.sites, raw.shape[1])
        for site in self.sites:
            size[site.columns] /= 1 if site.kind.discrete else DRAFT_GAIN  # only a logit grows large
        drafts = centre + DRAFT_GAIN * size * raw
        beliefs = jnp.clip(drafts / CLIP, -1, 1)
        for site in self.sites:
            own = drafts[:, site.columns]
            belief = jnp.tanh(own / DOUBT) if site.binary else site.kind.expected(own) - site.kind.units[0]
            beliefs = beliefs.at[:, site.columns].set(belief / site.kind.units[1])
        return drafts, beliefs

    def values(self, weights: Tree, constants: Constants, batch: Batch, on: Array) -> Array:
        others, importance = unplanted(self.sites, len(constants.prior)), constants.importance[batch.rows, None]
        emphasis = importance * jnp.where(batch.labels > 0, constants.emphasis[1], constants.emphasis[0])
        drafts, beliefs = self._drafts(weights["teacher"]["drafts"], batch.x)
        held, believed, fixed = jax.lax.stop_gradient((drafts, beliefs[:, others], weights["fixed"]))
        content, kept = batch.x @ fixed["content"], max(constants.directions.shape[1], self._free)
        content = jnp.hstack([content[:, :kept], (jnp.abs(content[:, kept:]) - 0.8) / 0.6])  # for a narrow input
        free = uniform(content[:, : self._free], fixed["quantiles"])

        h = self.network.train_below(weights, batch.scaling, batch.x)
        anchored = jax.lax.stop_gradient(h)
        for site, (codes, _) in zip(self.sites, batch.drawn, strict=True):
            anchored = site.with_code(anchored, codes)
        logits = self.network.train_above(weights, anchored.reshape(2 * len(h), -1)).reshape(2, len(h), -1)

        values = dict.fromkeys(self.terms, jnp.zeros(())) | {
            "draft": label_loss(self.sites, drafts + constants.prior, batch.labels, emphasis),
            "keep": keep(h, self.network.centre, fixed["slots"], believed, content[:, self._free :]),
        }
        if len(others):
            values["others"] = other_labels(logits[..., others], batch.labels[:, others], importance)
        for index, site in enumerate(self.sites):
            encoding, own, z = site.encoding, site.columns, site.code(h)
            position, free = free[:, : encoding.free], free[:, encoding.free :]
            rest, expected = beliefs.at[:, own].set(0), constants.expected[index][batch.rows]
            values["critic"] += critic(site, weights["teacher"]["critics"][index], rest, expected, batch.labels)
            values["place"] += place(site, z, encoding.believed(held[:, own], position))
            values["radius"] += jnp.mean(encoding.off_shape(z, held[:, own]) ** 2)
            values["read"] += encoding.misread(logits[..., own], batch.drawn[index][1])
        return jnp.stack([values[name] for name in self.terms])


def uniform(content: Array, quantiles: Array) -> Array:
    """Each coordinate's rank, from 0 to 1."""
    return jax.vmap(jnp.interp, (-1, 0, None), -1)(content, quantiles, LEVELS)


def unplanted(sites: Sequence[Site], columns: int) -> np.ndarray:
    return np.delete(np.arange(columns), np.concatenate([np.r_[site.columns] for site in sites]))


def emphases(sites: Sequence[Site], labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """`Constants.emphasis` and `prior`."""
    rate = (labels.clip(0, 1).sum(axis=0) + 1) / (len(labels) + 2)
    emphasis, prior = np.tile(1 / (4 * rate * (1 - rate)), (2, 1)), np.log(rate / (1 - rate))
    # The critic of a label with many values pulls hard, and would drown a draft that is one of many.
    lead = 1 + sum(not site.binary for site in sites) * len(unplanted(sites, len(rate))) / 4
    for site in sites:
        balanced = 0.5 / np.array([1 - rate, rate])[:, site.columns]
        emphasis[:, site.columns], prior[site.columns] = lead * (balanced if site.binary else 1), 0
    return emphasis, prior


def _expected(labels: np.ndarray, site: Site, weights: np.ndarray) -> np.ndarray:
    others = labels.astype(np.float32)
    others[:, site.columns] = 0
    others /= np.abs(others).max(axis=0).clip(1)
    if not site.kind.discrete:
        return Ridge().fit(others, labels[:, site.columns], weights).predict(others).reshape(len(labels), -1)
    model = LogisticRegression(max_iter=300).fit(others, site.strata(labels), sample_weight=10 * weights)
    return model.decision_function(others)[:, None] if site.binary else model.predict_log_proba(others)


def critic(site: Site, layers: list[Tree], beliefs: Array, expected: Array, labels: Array) -> Array:
    """A small network tries to beat the other true labels at predicting a site's, from the teacher's beliefs in them.

    It learns, and the teacher learns to defeat it. What the other labels give away is not held against the teacher.
    """
    beliefs = reverse_gradient((beliefs - beliefs.mean(axis=0)) / jnp.sqrt(beliefs.var(axis=0) + 0.006))
    more = CRITIC_GAIN * site.kind.units[1] * forward(layers, jnp.hstack([beliefs, beliefs**2 / 2]), dense)
    return site.kind.loss(expected + more, labels[:, site.columns]).mean()


def place(site: Site, z: Array, wanted: Array) -> Array:
    """The code must be at its target point."""
    return optax.squared_error(z, wanted).sum(axis=-1).mean() * (site.geometry.scale / site.geometry.unit) ** 2


def keep(h: Array, centre: np.ndarray | None, slots: Array, beliefs: Array, content: Array) -> Array:
    """The complement must be the beliefs in the other labels and the content, around any mean if it has no centre."""
    sizes = np.geomspace(*CONTENT_SIZES, content.shape[1], dtype=np.float32)
    gaps = h @ slots - jnp.hstack([LABEL_SIZE * beliefs, sizes * content])
    errors = optax.squared_error(gaps - (gaps.mean(axis=0) if centre is None else centre @ slots)).mean(axis=0)
    return LABEL_WEIGHT * errors[: beliefs.shape[1]].sum() + errors[beliefs.shape[1] :].sum()


def other_labels(logits: Array, labels: Array, importance: Array) -> Array:
    """They must be predicted, and alike under both of a row's codes."""
    return bce(logits, labels, importance) + SPILL * optax.squared_error(*logits).mean()
