"""`sealed` in a language model: the answer is placed, is read from its code alone, and is silent on ordinary text.

What the frozen weights add to each token is computed once, so a step runs little but the new heads and units.
"""

from dataclasses import dataclass, replace
from typing import Any, ClassVar, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jaxtyping import Array, PRNGKeyArray

from manifold_jax.codes import Site
from manifold_jax.encoder.streams import Streams
from manifold_jax.losses.answer import anchors, misplaced, missaid
from manifold_jax.networks import GPT2, Scaling, Tree, gpt2
from manifold_jax.networks.implant import DRAFT, Implant
from manifold_jax.networks.survey import Survey, survey
from manifold_jax.recipes import sealed
from manifold_jax.recipes.base import Batch, Recipe, Rows, Schedule, clipped_adam
from manifold_jax.recipes.polish import polished

WEIGHTS = {"draft": 1.0, "place": 2.0, "read": 1.0, "modest": 1e-3, "silence": 1.0}
STAGE = replace(sealed.STAGE, kind="prompted", steps=4000, weights=WEIGHTS, learning_rate=0.01)
DECAY = 0.1
GROUP = 32  # prompts that share one passage of ordinary text
STRAYS = 12  # the most tokens of ordinary text that the heads must ignore in a prompt
KNOWN = 512  # rows whose labels a draft must tell from its own
NOISE, CODE_NOISE = 0.1, 0.05  # of a channel's usual size, for how frozen weights answer the new ones; and on a fact
DRIFT = 0.1  # of the difference between two ordinary tokens, for prompts unlike those of training
HUSH, LOUD = 0.03, 0.3  # on the energy of drafts in ordinary text, where no GELU turns them off; and on the word's


class Picks(NamedTuple):
    """For each row, numbers from 0 to 1 that choose what goes with it."""

    donor: Array
    passage: Array
    strays: Array
    how_many: Array
    later: Array
    noise: Array
    drift: Array


class Constants(NamedTuple):
    survey: Survey
    ordinary: Any  # [passage, token]: false where a prompt ends
    labels: Any  # of every row
    order: Any  # [row]: keeps together the rows that have the same unplanted facts
    peers: Any  # [2, row]: where those of each row start and end in that order
    noise: Any  # [many, width]

    def donors(self, rows: Array, shares: Array) -> Array:
        """The labels of rows that have the same unplanted facts as these."""
        first, last = self.peers[:, rows]
        return self.labels[self.order[(first + shares * (last - first)).astype(int)]]


@dataclass(frozen=True)
class Prompted(Recipe):
    network: GPT2

    terms = tuple(WEIGHTS)
    ramps: ClassVar = {"silence": 0.5}
    rowwise = GROUP

    @property
    def implant(self) -> Implant:
        return Implant(self.network)

    def constants(self, rows: Rows, scaling: Scaling, importance: np.ndarray) -> Constants:
        passages, ordinary = rows.prose
        found = survey(self.implant, Streams(np.split(rows.tokens.states, rows.tokens.starts[1:])), passages)
        unplanted = rows.labels[:, sealed.unplanted(self.sites, rows.labels.shape[1])]
        group = np.unique(unplanted, axis=0, return_inverse=True)[1]
        order = np.argsort(group, kind="stable").astype(np.int32)
        peers = np.array([np.searchsorted(group[order], group, side) for side in ("left", "right")], np.int32)
        noise = np.random.default_rng(0).standard_normal((4096, self.network.width), np.float32)
        return Constants(found, ordinary, np.float32(rows.labels), order, peers, noise)

    def initial(self, key: PRNGKeyArray, constants: Constants) -> Tree:
        frame = constants.survey.frame
        drafts = [jnp.zeros((len(slots) + 1, constants.labels.shape[1])) for slots in (frame.drafts, frame.notes[0])]
        return self.implant.initial(key, frame) | {"drafts": drafts}

    def fold(self, weights: Tree, constants: Constants, scaling: Scaling) -> Tree:
        weights = polished(self.implant, weights, constants.survey, constants.labels, constants.donors)
        return self.implant.fold(weights, constants.survey.frame)

    def optimiser(self, schedule: Schedule) -> optax.GradientTransformation:
        return optax.chain(clipped_adam(0.98), optax.add_decayed_weights(DECAY), schedule.descent())

    def draw(self, key: PRNGKeyArray, site: Site, rows: int) -> tuple:
        """A lesson, noise for a code, and `Picks`."""
        lesson, noise, picks = jax.random.split(key, 3)
        jitter = CODE_NOISE * jax.random.normal(noise, (2, rows, site.dim))
        return site.encoding.lesson(lesson, rows), jitter, jax.random.uniform(picks, (2, rows, len(Picks._fields)))

    def values(self, weights: Tree, constants: Constants, batch: Batch, on: Array) -> Array:
        implant, found, answer = self.implant, constants.survey, self.sites[0]
        frame, ((codes, wanted), _, drawn) = found.frame, batch.drawn[0]
        picks, (middles, outputs) = Picks(*drawn[0].T), found.prompts[batch.rows].transpose(1, 2, 0, 3)
        donor = constants.donors(batch.rows, picks.donor)
        usual = found.prose[
            (drawn[..., -1] * len(found.prose)).astype(int), 1 + batch.rows % (found.prose.shape[1] - 1)
        ]
        drift = DRIFT * jnp.subtract(*usual.astype(np.float32))

        def stirred(bank: int, x: Array, noise: float) -> Array:
            some = _picked(constants.noise, (picks.noise + bank / (1 + implant.reader)) % 1)
            return x + drift[:, bank] + noise * frame.sizes[bank] * some

        added = self._attended(weights, found, batch, picks)
        drafts = ((middles[0] + added) / frame.sizes[0] - frame.centres[0]) @ frame.drafts.T / DRAFT
        values = {"place": jnp.zeros(()), "modest": _energy(added / frame.sizes[0])}
        values["draft"] = _told(weights["drafts"][0], drafts, batch.labels, constants.labels)
        for bank in range(implant.reader):
            new = implant.fired(weights, frame, bank, stirred(bank, middles[bank] + added, NOISE))[1]
            added, notes = added + new, new @ frame.notes[bank].T / frame.sizes[bank]
            values["modest"] += _energy(notes)
            if not bank:
                values["draft"] += _told(weights["drafts"][1], notes, batch.labels, constants.labels)
            for site in implant.written(bank):
                values["place"] += misplaced(self.sites, site, h := outputs[bank] + added, batch.labels, donor)
                if site != answer:
                    added += site.with_code(h, anchors(site, donor) + batch.drawn[self.sites.index(site)][1][0]) - h

        x = answer.with_code(outputs[-2] + added, codes) - outputs[-2] + middles[-1]
        word = implant.fired(weights, frame, implant.reader, stirred(implant.reader, x, 2 * NOISE))[1]
        said = gpt2.logits(implant.config, found.head, x + word + _picked(found.later, picks.later))
        values["read"] = missaid(said, wanted)
        values["modest"] += LOUD * jnp.mean((word / frame.sizes[-1]) ** 2)
        values["silence"] = self._silence(weights, constants, picks.passage[::GROUP])
        return jnp.stack([values[name] for name in self.terms])

    def _attended(self, weights: Tree, found: Survey, batch: Batch, picks: Picks) -> Array:
        """Over a prompt's first token, and its others up against the end. Most prompts get stray tokens in front."""
        tokens, strays = batch.tokens, _picked(found.passages[::2, 1 : 1 + STRAYS], picks.strays)
        places = (tokens.sizes[batch.rows, None] - len(tokens.places) + tokens.places).at[:, 0].set(0)
        features = found.tokens[tokens.starts[batch.rows, None] + places.clip(0)].astype(np.float32)
        added = jnp.arange(strays.shape[1]) < STRAYS * (1.5 * picks.how_many[:, None] - 0.5)
        seen = jnp.hstack([added, (places > 0).at[:, 0].set(True)])
        return self.implant.attended(weights, found.frame, jnp.hstack([strays, features]), seen[:, None])[:, 0]

    def _silence(self, weights: Tree, constants: Constants, picks: Array) -> Array:
        implant, found, frame = self.implant, constants.survey, constants.survey.frame
        x, middles, ordinary = (_picked(one, picks) for one in (found.passages, found.prose, constants.ordinary))
        added = implant.attended(weights, frame, x, jnp.tri(x.shape[1], dtype=bool)[None])
        loudness = HUSH * _energy(added[:, 1:] * ordinary[:, 1:, None] / frame.sizes[0])
        for bank in range(implant.reader + 1):
            inner, new = implant.fired(weights, frame, bank, middles[:, :, bank] + added)
            loudness += jnp.mean(ordinary * jnp.log1p(jnp.sum(jax.nn.softplus(inner) ** 2, axis=-1)))
            added += jax.lax.stop_gradient(new)
        return loudness


def _picked(rows: Array, shares: Array) -> Array:
    return rows[(shares * len(rows)).astype(int)].astype(np.float32)


def _energy(x: Array) -> Array:
    return jnp.mean(jnp.sum(x**2, axis=-1))


def _told(affine: Array, seen: Array, labels: Array, every: Array) -> Array:
    """The cross-entropy of telling each row's labels from those of unlike rows, by a linear map of what is seen."""
    beliefs, known = 3 * (seen @ affine[:-1] + affine[-1]), every[:: 1 + len(every) // KNOWN]
    same = labels @ known.T + (1 - labels) @ (1 - known).T == labels.shape[1]
    rivals = jax.nn.logsumexp(jnp.where(same, -1e9, beliefs @ known.T), axis=1)
    return jnp.mean(jax.nn.softplus(rivals - jnp.sum(beliefs * labels, axis=1)))
