"""The terms of the `sealed` recipe. They read the drafts that its first layer makes of every label's logit."""

import jax
import jax.numpy as jnp
import optax
from jaxtyping import Array, Float, PRNGKeyArray

from manifold_jax.errors import ManifoldError
from manifold_jax.losses.erasure import reverse_gradient
from manifold_jax.losses.forward import Drafts, Forward, bce

CONFIDENCE = 1.5  # the planted logit is to be this multiple of the geometry score
CRITIC_WIDTH, CRITIC_GAIN = 32, 2.0


def _drafts(f: Forward) -> Drafts:
    if f.drafts is None:
        raise ManifoldError("This term belongs to the sealed recipe, and needs an architecture with a gate.")
    return f.drafts


def initial_critic(key: PRNGKeyArray, inputs: int) -> dict[str, Array]:
    """Fresh weights for `critic`."""
    kernel = jax.random.normal(key, (2 * inputs, CRITIC_WIDTH)) / inputs**0.5
    return {"kernel": kernel, "bias": jnp.zeros(CRITIC_WIDTH), "out": jnp.zeros(CRITIC_WIDTH)}


def draft(f: Forward) -> Float[Array, ""]:
    """Weighted cross-entropy of the drafts."""
    drafts = _drafts(f)
    return bce(drafts.logits, f.labels, drafts.weights)


def _between(f: Forward) -> tuple[Array, Array]:
    """Codes at radii spread evenly from one class's to the other's, and the logits with those in place."""
    share = (jnp.arange(len(f.hidden)) * 0.618034 % 1)[:, None]
    code = share * f.anchors[0] + (1 - share) * f.anchors[1]
    return code, f.read(code)


def follow_score(f: Forward) -> Float[Array, ""]:
    """Between the classes' radii the planted logit must follow the geometry score, so that it ranks doubtful rows."""
    code, logits = _between(f)
    return bce(logits[:, f.site.column], jax.nn.sigmoid(CONFIDENCE * f.site.geometry.score(code)))


def follow_drafts(f: Forward) -> Float[Array, ""]:
    """The unplanted logits must follow their clipped drafts."""
    drafts = _drafts(f)
    errors = optax.huber_loss(_between(f)[1] - jax.lax.stop_gradient(drafts.summary + drafts.prior))
    return jnp.sum(errors.mean(axis=0) * drafts.unplanted) / max(drafts.unplanted.sum(), 1)


def critic(f: Forward) -> Float[Array, ""]:
    """A small network tries to beat the other true labels at predicting this one, from all that feeds the complement.

    It learns, and its input learns to defeat it. What the other labels give away is not held against the model.
    """
    drafts = _drafts(f)
    codes = f.hidden[:, : len(drafts.critic["kernel"]) // 2 - f.labels.shape[1]]
    inputs = jnp.concatenate(
        [drafts.summary.at[:, f.site.column].set(0), codes.at[:, f.site.start : f.site.start + 3].set(0)], axis=1
    )
    inputs = reverse_gradient((inputs - inputs.mean(axis=0)) / jnp.sqrt(inputs.var(axis=0) + 0.1))
    inner = jnp.dot(jnp.concatenate([inputs, inputs**2 / 2], axis=1), drafts.critic["kernel"], precision="highest")
    guess = jnp.dot(jax.nn.relu(inner + drafts.critic["bias"]), drafts.critic["out"], precision="highest")
    return bce(drafts.expected + CRITIC_GAIN * guess, f.y)
