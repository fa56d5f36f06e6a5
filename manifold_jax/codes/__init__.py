"""What a label is, how it lies on a shape and where in a layer, and how to edit it there."""

from manifold_jax.codes import interventions
from manifold_jax.codes.columns import with_columns
from manifold_jax.codes.encodings import Along, Corners, Encoding, Radial
from manifold_jax.codes.heads import Head, heads, output_units
from manifold_jax.codes.kinds import Angle, Binary, Classes, Kind, Real
from manifold_jax.codes.site import Site, complement_basis, draw_anchors

__all__ = [
    "Along",
    "Angle",
    "Binary",
    "Classes",
    "Corners",
    "Encoding",
    "Head",
    "Kind",
    "Radial",
    "Real",
    "Site",
    "complement_basis",
    "draw_anchors",
    "heads",
    "interventions",
    "output_units",
    "with_columns",
]
