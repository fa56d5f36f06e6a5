"""The article's figures: one seed, `country` on BlueDot's data (phusroyal, LessWrong post ZwEer94AefjdW4933)."""

from manifold_jax.geometry import Helix, Sphere
from manifold_jax.models import Settings

LADDER_METRICS = (
    "mean_auc", "target_auc", "geometry_probe", "linear_probe",
    "coverage", "causal_delta", "radius_mae", "complement_auc",
)  # fmt: skip
INTERVENTION_METRICS = (
    "ablation_drop", "ablated_auc", "causal_delta", "swap_shift",
    "swap_specificity", "path_delta", "path_monotonic", "specificity",
)  # fmt: skip

_BASE = {"mean_auc": 0.9884, "mean_accuracy": 0.9616, "target_auc": 0.9994}
_LADDER = {
    Sphere(): {
        "bottleneck": (0.9975, 0.9995, 0.2021, 0.9996, 0.7971, 0.0187, 0.7243, 0.9996),
        "mix_ot": (0.9974, 0.9990, 0.5585, 0.9993, 0.9991, 0.0206, 0.3012, 0.9981),
        "class_ot": (0.9962, 0.9996, 0.9998, 0.9998, 0.9970, 0.0188, 0.1286, 0.9998),
        "gfal": (0.9799, 0.9995, 0.9997, 0.5743, 0.9993, 3.0845, 0.1444, 0.5758),
        "gfal_plus": (0.9674, 0.9996, 0.9997, 0.6204, 0.9997, 3.5004, 0.1171, 0.5728),
    },
    Helix(): {
        "bottleneck": (0.9963, 0.9997, 0.1182, 0.9997, 0.6561, 0.0357, 0.6653, 0.9997),
        "mix_ot": (0.9975, 0.9993, 0.3095, 0.9994, 0.9942, 0.0368, 0.5582, 0.9994),
        "class_ot": (0.9949, 0.9996, 0.9996, 0.9997, 0.9953, 0.0389, 0.0974, 0.9996),
        "gfal": (0.9739, 0.9957, 0.9940, 0.6710, 0.7510, 1.8980, 0.1887, 0.6071),
        "gfal_plus": (0.9576, 0.9949, 0.9927, 0.5992, 0.7787, 2.6884, 0.2111, 0.5681),
    },
}
_INTERVENTIONS = {
    Sphere(): (0.4675, 0.5317, 3.5004, 4.4433, 92.02, 3.4963, 1.0, 73.43),
    Helix(): (0.4279, 0.5654, 2.6884, 7.1863, 128.04, 5.1727, 1.0, 47.32),
}


def published(settings: Settings) -> dict[str, dict[str, float]]:
    """Stage to metric to the article's figure, or nothing where the run is not the article's experiment."""
    site, *more = settings.sites
    same_data = settings.source == "bluedot" and len(settings.label_names) == 8
    if more or not same_data or site.label != "country" or site.geometry not in _LADDER:
        return {}
    figures = {name: dict(zip(LADDER_METRICS, row, strict=True)) for name, row in _LADDER[site.geometry].items()}
    figures["gfal_plus"].update(zip(INTERVENTION_METRICS, _INTERVENTIONS[site.geometry], strict=True))
    return {"base": _BASE, **figures}
