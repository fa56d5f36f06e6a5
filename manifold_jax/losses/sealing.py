"""The terms of the `sealed` recipe. They read the drafts that its first layer makes of every label's logit."""

import jax
import jax.numpy as jnp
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


def follow_score(f: Forward) -> Float[Array, ""]:
    """Between the classes' radii the planted logit must follow the geometry score, so that it ranks doubtful rows."""
    share = (jnp.arange(len(f.hidden)) * 0.618034 % 1)[:, None]  # evenly spread, whatever the rows' order
    code = share * f.anchors[0] + (1 - share) * f.anchors[1]
    return bce(f.read(code)[:, f.site.column], jax.nn.sigmoid(CONFIDENCE * f.site.geometry.score(code)))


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
