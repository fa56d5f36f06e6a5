"""`sealed` in a pretrained transformer: the same terms, with the network's own attention as the teacher.

Nothing is hidden there, since the other tokens hold the words, and the layer has content of its own. So it has no
critic, and `keep` holds only the content that positions are taken from.
"""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jaxtyping import Array, PRNGKeyArray

from manifold_jax.codes import Site
from manifold_jax.encoder.layers import dense, norm
from manifold_jax.losses import label_loss
from manifold_jax.networks import Bert, Scaling, Tree
from manifold_jax.networks.graft import Graft
from manifold_jax.networks.slots import Frame, frame
from manifold_jax.recipes import sealed
from manifold_jax.recipes.base import Batch, Recipe, Rows, Schedule, clipped_adam
from manifold_jax.recipes.content import neutral_directions

WEIGHTS = {name: weight for name, weight in sealed.WEIGHTS.items() if name != "critic"}
STAGE = replace(sealed.STAGE, kind="grafted", steps=2000, weights=WEIGHTS, learning_rate=0.01)
RATES, TEACHER_DECAY = {"teacher": 1.0, "below": 2.0, "above": 1.5}, 0.3
BATCH_SIZE = 64
VARIANTS = 4  # of each row, with other drafts and positions; frozen weights are run once for them all
SCALED = 0.15  # the most that training rescales the last state
MODEST = 3e-4  # on squared logits; a steep reader would magnify rounding, and disturb the other tokens
SURVEYED = 1500  # tokens on which the blocks are measured


class Constants(NamedTuple):
    importance: Any  # [row]
    emphasis: Any  # [2, label], as in `sealed`
    frame: Frame
    free: Any  # [width, free coordinate]: from the heads' output to white content
    content: Any  # [row, free coordinate]
    quantiles: Any


@dataclass(frozen=True)
class Grafted(Recipe):
    network: Bert

    terms = tuple(WEIGHTS)
    ramps = sealed.Sealed.ramps
    rowwise = VARIANTS

    @property
    def graft(self) -> Graft:
        return Graft(self.network)

    def constants(self, rows: Rows, scaling: Scaling, importance: np.ndarray) -> Constants:
        graft, tokens = self.graft, rows.tokens
        layers = jax.device_get(self.network.pretrained.weights["layers"])
        depths = range(self.network.lowest, graft.config.layers)
        blocks = [{name: [part[depth] for part in affine] for name, affine in layers.items()} for depth in depths]
        some = np.random.default_rng(0).integers(len(tokens.starts), size=max(8, SURVEYED // len(tokens.places)))
        x, seen = tokens.padded(some)
        found = frame(graft.config, blocks, graft.slots, x, seen, tokens.states[tokens.starts].astype(np.float32))

        free, content = self._content(rows, blocks[0]["qkv"][0][:, 2 * graft.config.width :])
        emphasis, quantiles = sealed.emphases(self.sites, rows.labels)[0], np.quantile(content, sealed.LEVELS, axis=0)
        return Constants(np.float32(importance), np.float32(emphasis), found, free, content, quantiles.T)

    def _content(self, rows: Rows, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """`Constants.free` and `content`, from the steady heads, whose output is the mean of a text's values."""
        config, count, tokens = self.graft.config, len(self.graft.slots.free()), rows.tokens
        free = np.zeros((config.width, count), np.float32)
        if not (size := self.graft.steady * config.width // config.heads):
            return free, np.zeros((len(rows.labels), 0), np.float32)
        means = np.array([text.mean(axis=0, dtype=np.float32) for text in np.split(tokens.states, tokens.starts[1:])])
        mixed = (means - means.mean(axis=0)) @ values[:, :size]
        spread, radial = np.sqrt(mixed.var(axis=0).sum()), [site for site in self.sites if site.radial]
        unit = Scaling(0, np.eye(size), 0, 1)
        directions = neutral_directions(Rows(mixed / spread, rows.labels), unit, radial, max(8, count))
        free[:size] = directions[:, np.arange(count) % directions.shape[1]] / spread
        return free, mixed @ free[:size]

    def initial(self, key: PRNGKeyArray, constants: Constants) -> Tree:
        return self.graft.initial(key, constants.frame)

    def fold(self, weights: Tree, constants: Constants, scaling: Scaling) -> Tree:
        return self.graft.fold(weights, constants.frame, constants.free)

    def optimiser(self, schedule: Schedule) -> optax.GradientTransformation:
        parts = {
            name: optax.chain(
                clipped_adam(0.98),
                optax.add_decayed_weights(TEACHER_DECAY * (name == "teacher")),
                schedule.descent(rate),
            )
            for name, rate in RATES.items()
        }
        return optax.partition(parts, {name: name for name in parts})

    def draw(self, key: PRNGKeyArray, site: Site, rows: int) -> tuple:
        """A lesson for each variant of each row; and for each, free coordinates and a factor for the draft."""
        lesson, free, factor = jax.random.split(key, 3)
        lessons = site.encoding.lesson(lesson, rows * VARIANTS)
        return (
            jax.tree.map(lambda a: a.reshape(2, rows, VARIANTS, *a.shape[2:]), lessons),
            jax.random.normal(free, (2, rows, VARIANTS // 2, site.encoding.free)),
            jax.random.uniform(factor, (2, rows, VARIANTS // 2, 1), maxval=1.5),
        )

    def values(self, weights: Tree, constants: Constants, batch: Batch, on: Array) -> Array:
        graft, frame, (tokens, seen) = self.graft, constants.frame, batch.tokens.padded(batch.rows)
        importance, (centre, size) = constants.importance[batch.rows, None], graft.units
        emphasis = importance * jnp.where(batch.labels > 0, constants.emphasis[1], constants.emphasis[0])
        block = graft.attending(weights, frame, constants.free)
        first = tokens[:, 0] + graft.attended(block, tokens[:, 0], tokens, seen)
        first = norm(block["attention_norm"], first, graft.config)
        own = graft.read(frame, 0, first)
        values = dict.fromkeys(self.terms, jnp.zeros(()))
        values["draft"] = label_loss(self.sites, centre + size * own[:, : len(size)], batch.labels, emphasis)
        values["keep"] = jnp.sum((own[:, graft.slots.free()] - constants.content[batch.rows]) ** 2) / len(own)

        first, own = jax.lax.stop_gradient((first, own))
        varied = jnp.broadcast_to(own, (VARIANTS, *own.shape))
        for site, (_, *drawn) in zip(self.sites, batch.drawn, strict=True):
            free, factor = (a.swapaxes(1, 2).reshape(VARIANTS, len(own), a.shape[-1]) for a in drawn)
            varied = varied.at[1:, :, graft.slots.free(site)].set(free[1:])
            varied = varied.at[VARIANTS // 2 :, :, site.columns].multiply(factor[VARIANTS // 2 :])
        layers = [graft.half(weights, frame, 1, first + (varied - own) @ frame.writes[1], batch.rows)]
        for stage in range(2, 2 * graft.reader):
            layers.append(graft.half(weights, frame, stage, layers[-1], batch.rows))
        drafts = centre + size * varied[..., : len(size)]
        positions = sealed.uniform(varied[..., graft.slots.free()], constants.quantiles)
        for site in self.sites:
            z, held = site.code(layers[2 * graft.slots.depth(site)]), drafts[..., site.columns]
            position = positions[..., graft.slots.free(site) - len(size)]
            values["place"] += sealed.place(site, z, site.encoding.believed(held, position))
            values["radius"] += jnp.mean(site.encoding.off_shape(z, held) ** 2)
        return jnp.stack(list((values | self._reading(weights, frame, layers[0][0], batch, importance)).values()))

    def _reading(self, weights: Tree, frame: Frame, h: Array, batch: Batch, importance: Array) -> dict[str, Array]:
        """One row in `VARIANTS` goes on from the lowest site, under the lessons of that many rows."""
        graft, some = self.graft, slice(None, None, VARIANTS)

        def regrouped(a: Array) -> Array:
            return a.reshape(2, -1, VARIANTS**2, *a.shape[3:]).swapaxes(1, 2).reshape(2 * VARIANTS**2, -1, *a.shape[3:])

        lessons, states = [jax.tree.map(regrouped, lesson) for lesson, *_ in batch.drawn], h[None, some]
        for stage in range(1, 2 * len(frame.blocks)):
            states = graft.half(weights, frame, stage, states, batch.rows[some]) if stage > 1 else states
            for site, (codes, _) in zip(self.sites, lessons, strict=True):
                if stage == 2 * graft.slots.depth(site) + 1:
                    states = jax.lax.stop_gradient(site.with_code(states, codes))
        head, resting = graft.head(weights, frame), frame.blocks[-1]["output_norm"][1]
        if graft.reader < graft.pooler:  # real texts' other tokens scale the last state otherwise than the stand-ins
            states = resting + (states - resting) * np.linspace(1 - SCALED, 1 + SCALED, len(states))[:, None, None]
        outputs = dense(head["classifier"], jnp.tanh(dense(head["pooler"], states)))
        found = {"read": jnp.zeros(())}
        for site, (_, wanted) in zip(self.sites, lessons, strict=True):
            own = outputs[..., site.columns]
            found["read"] += site.encoding.misread(own, wanted) + MODEST * site.kind.discrete * jnp.mean(own**2)
        if len(others := sealed.unplanted(self.sites, outputs.shape[-1])):
            found["others"] = sealed.other_labels(
                outputs[VARIANTS**2 - 1 : VARIANTS**2 + 1, :, others], batch.labels[some, others], importance[some]
            )
        return found
