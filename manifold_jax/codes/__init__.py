"""Where a label lies in a layer, and how to edit it there."""

from manifold_jax.codes import interventions
from manifold_jax.codes.site import Site, complement_basis, draw_anchors

__all__ = ["Site", "complement_basis", "draw_anchors", "interventions"]
