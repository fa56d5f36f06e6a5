"""From what a user asks to plant, to sites and the columns that they are trained on."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from manifold_jax.codes import Site, with_columns
from manifold_jax.codes.columns import whole
from manifold_jax.data import Dataset
from manifold_jax.data.values import key, listed
from manifold_jax.errors import ManifoldError
from manifold_jax.geometry import parse_geometry
from manifold_jax.workflow.kinds import decide

log = logging.getLogger(__name__)


def planted(data: Dataset, plant: Any, orders: Mapping, periods: Mapping) -> tuple[list[Site], Dataset]:
    """`plant` gives labels' shapes, or whole sites. Each kind that is decided is logged."""
    given = [plant] if isinstance(plant, Site) else plant
    if isinstance(plant, Mapping) and all(isinstance(label, str) for label in plant):
        given = [
            Site(label, 0, parse_geometry(shape, whole(data, label) is not None)) for label, shape in plant.items()
        ]
    if not (isinstance(given, Sequence) and given and all(isinstance(site, Site) for site in given)):
        raise ManifoldError(f"Cannot plant {plant!r}. Give each label's shape, as in {{'country': 'sphere'}}.")
    orders, periods = ({key(str(label)): value for label, value in one.items()} for one in (orders, periods))
    for label in (orders | periods).keys() - {key(site.label) for site in given}:
        raise ManifoldError(
            f"{label!r} is given an order or a period, but is not planted. Plant it, or leave that out."
        )

    sites: list[Site] = []
    for site in given:
        extras = orders.get(key(site.label)), periods.get(key(site.label))
        label, kind, shape, order = decide(data, site.label, site.geometry, *extras)
        start = sum(one.dim for one in sites) if isinstance(plant, Mapping) else site.start
        sites.append(site := replace(site, label=label, kind=kind, geometry=shape, start=start))
        if site.binary and not isinstance(plant, Mapping) and site.column != data.column(label):
            raise ManifoldError(f"{label} is column {data.column(label)}, not {site.column}. Correct its site.")
        if not site.radial:
            classes = f" {order}".rstrip() + f" ({listed(kind.classes, 12)})" * bool(kind.classes and not site.binary)
            log.info(
                "%s: %s%s. Its shape is the %s, with a code of size %d.", label, kind, classes, shape.name, site.dim
            )
    for site in sites:
        for other in sites:
            if other is not site and (other.label == site.label or other.label in site.kind.column_names(site.label)):
                raise ManifoldError(f"The label {other.label!r} is chosen twice. Name each label once.")
    data = with_columns(data, {site.label: site.kind for site in sites})
    return placed(sites, data), data


def placed(sites: Sequence[Site], data: Dataset) -> list[Site]:
    """With the columns that their labels have in this data."""
    return [replace(site, column=data.column(site.kind.column_names(site.label)[0])) for site in sites]


def rotated(sites: Sequence[Site], width: int, seed: int) -> list[Site]:
    """In random subspaces at right angles to each other."""
    bases = np.linalg.qr(np.random.default_rng(seed).normal(size=(width, sum(site.dim for site in sites))))[0]
    return [replace(site, basis=bases[:, site.channels]) for site in sites]
