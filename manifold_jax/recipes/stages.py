"""Every stage, and the recipe of each kind."""

from manifold_jax.errors import ManifoldError
from manifold_jax.recipes import article, grafted, prompted, sealed
from manifold_jax.recipes.base import Recipe, Stage

RECIPES: dict[str, type[Recipe]] = {
    "grafted": grafted.Grafted,
    "prompted": prompted.Prompted,
    "plain": article.Plain,
    "article": article.Article,
    "sealed": sealed.Sealed,
}
LADDER = (*article.STAGES, sealed.STAGE)
STAGES = {stage.name: stage for stage in LADDER}
DEFAULT = sealed.STAGE.name


def stage_named(name: str) -> Stage:
    if name not in STAGES:
        raise ManifoldError(f"There is no recipe {name!r}. Choose one of: {', '.join(STAGES)}.")
    return STAGES[name]
