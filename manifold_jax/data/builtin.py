"""The generated data sets, by name."""

import logging
from collections.abc import Callable
from functools import partial

from manifold_jax.data import corpus
from manifold_jax.data.corpus import prompts, reviews
from manifold_jax.data.dataset import Dataset
from manifold_jax.data.request import Request
from manifold_jax.data.usage import NOT_CHOSEN
from manifold_jax.data.values import owners
from manifold_jax.errors import ManifoldError

log = logging.getLogger(__name__)

GENERATORS: dict[str, Callable[[], Dataset]] = {
    reviews.SOURCE: reviews.generate,
    **{name: partial(prompts.generate, name) for name in prompts.CYCLES},
}


def load_builtin(name: str | None, request: Request) -> Dataset:
    """Without a name, the default corpus, unless only the reviews have all the targets."""
    if request.group_by or request.split_seed or request.text_column != Request.text_column:
        raise ManifoldError("The built-in corpus has fixed columns and splits. Name your own data with --data.")
    if name is None:
        if _has_targets(corpus.FEATURES, request) or not _has_targets(reviews.COLUMNS, request):
            return corpus.generate().select(request.labels)
        name = reviews.SOURCE
        log.warning("Using the built-in data %r, because the default corpus lacks a label to plant.", name)
    every = GENERATORS[name]()
    data = every.select(request.labels)
    columns = (label.partition(":")[0] for label in (*every.label_names, *every.number_names))
    request.refuse_unused(name, dict.fromkeys(columns, NOT_CHOSEN), [*data.label_names, *data.number_names])
    request.refuse_unplanted(name, data.label_names, data.number_names)
    return data


def _has_targets(columns: tuple[str, ...], request: Request) -> bool:
    return all(owners([str(target)], columns) for target in (() if request.targets is None else request.targets))
