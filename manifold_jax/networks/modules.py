"""A user's own network, as two Flax modules."""

from dataclasses import dataclass

import flax.linen as nn
import jax
import jax.numpy as jnp
from jaxtyping import Array, PRNGKeyArray

from manifold_jax.codes import Site, output_units
from manifold_jax.errors import ManifoldError
from manifold_jax.networks.base import Fresh, Scaling, Tree


@dataclass(frozen=True, eq=False)
class Modules(Fresh):
    """`params["below"]` and `params["above"]` are what each module's `apply` takes."""

    lower: nn.Module
    upper: nn.Module
    inputs: int
    width: int
    sites: tuple[Site, ...] = ()  # a real label's output is scaled from the module's, which is of unit size

    @staticmethod
    def of(lower: nn.Module, upper: nn.Module, inputs: int, labels: int) -> "Modules":
        width = _outputs(lower, "below", inputs)
        if (found := _outputs(upper, "above", width)) != labels:
            raise ManifoldError(
                f"The part above gives {found} outputs, and the data's labels need {labels}: one for each of "
                "`label_names`, and for a planted number one more, or two with a period. Make them equal."
            )
        return Modules(lower, upper, inputs, width)

    def below(self, params: Tree, x: Array) -> Array:
        return _applied(self.lower, params["below"], x)

    def above(self, params: Tree, h: Array, x: Array | None = None) -> Array:
        outputs = _applied(self.upper, params["above"], h)
        centre, size = output_units(self.sites, outputs.shape[-1])
        return centre + size * outputs

    def initial(self, key: PRNGKeyArray) -> Tree:
        first, second = jax.random.split(key)
        return {
            "below": self.lower.init(first, jnp.zeros((1, self.inputs))),
            "above": self.upper.init(second, jnp.zeros((1, self.width))),
        }

    def fold(self, weights: Tree, scaling: Scaling) -> Tree:
        return {part: weights[part] for part in ("below", "above")}

    def train_below(self, weights: Tree, scaling: Scaling, scaled: Array) -> Array:
        return self.below(weights, scaling.invert(scaled))

    def train_above(self, weights: Tree, h: Array) -> Array:
        return self.above(weights, h)


def _applied(module: nn.Module, variables: Tree, rows: Array) -> Array:
    """A module sees `[n, width]`, whatever the leading axes."""
    with jax.default_matmul_precision("highest"):
        result: Array = module.apply(variables, rows.reshape(-1, rows.shape[-1]))  # type: ignore[assignment]
    return result.reshape(*rows.shape[:-1], result.shape[-1])


def _outputs(module: nn.Module, part: str, inputs: int) -> int:
    need = f"The part {part} must map one array [n, {inputs}] to one array [n, width], with params and no other state"
    try:
        x = jax.ShapeDtypeStruct((2, inputs), jnp.float32)
        variables = jax.eval_shape(module.init, jax.random.key(0), x)
        result = jax.eval_shape(module.apply, {"params": variables.get("params", {})}, x)
    except Exception as error:  # the user's code
        raise ManifoldError(f"{need}, and no randomness. It raised: {error}") from error
    if getattr(result, "ndim", 0) != 2 or result.shape[0] != 2:
        raise ManifoldError(f"{need}. For two rows it returned {result}.")
    return result.shape[1]
