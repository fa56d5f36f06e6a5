"""What to do about a check that did not hold."""

from collections.abc import Collection

from manifold_jax.measure.results import FAIL, HIDDEN, UNSURE, Check
from manifold_jax.measure.rules import LEARNT, RULES, SPELLED_OUT
from manifold_jax.measure.sample import Sample
from manifold_jax.models import Model
from manifold_jax.recipes import DEFAULT, STAGES

_STEPS = "Train for more --steps"
_LEAK = f"{_STEPS}, or add the labels that this one goes with."
_COST = "Add training rows of the rarer class, or plant a label that is less noisy."
_READ = f"{_STEPS}, raise --width, or choose a shape with a wider gap between its radii."
_SPILL = f"{_STEPS}, or leave out the labels that move, with --labels."
_OTHERS = f"{_STEPS}, raise --width, or keep fewer labels, with --labels."
OWN = {
    "complement_probe": _LEAK,
    "worst_probe": _LEAK,
    "linear_probe": _LEAK,
    "whitened_probe": _LEAK,
    "live_channels": "The vectors hold too little besides the planted labels to fill it. Use richer ones.",
    "learnt": _COST,
    "target_auc": _COST,
    "target_accuracy": _COST,
    "interchange": _READ,
    "steering": _READ,
    "order": _READ,
    "on_shape": "Rows that the network doubts lie between the shells. Plant a label that is predicted more surely.",
    "surface_coverage": f"{_STEPS}, or add varied rows of the rarer class.",
    "off_target_flips": _SPILL,
    "worst_flips": _SPILL,
    "mean_auc": _OTHERS,
    "worst_auc": _OTHERS,
}
ALONG = {
    "learnt": "Add training rows, merge classes that the texts do not tell apart, or plant a label that is less noisy.",
    "interchange": f"{_STEPS}, raise --width, or choose a shorter curve.",
    "on_shape": f"{_STEPS}, choose a shorter curve, or put classes whose neighbours are unlike on a simplex.",
    "surface_coverage": f"{_STEPS}, or add rows of the rarer values.",
}
ALONG |= dict.fromkeys(("target_auc", "target_accuracy"), f"{ALONG['learnt']} Unordered classes do best on a simplex.")
ALONG |= dict.fromkeys(("steering", "order"), ALONG["interchange"])
OF_OTHER_LABELS = ("off_target_flips", "worst_flips", "mean_auc", "worst_auc")
OF_READING = ("interchange", "steering", "order")
OF_LEARNING = ("learnt", "target_auc", "target_accuracy", *OF_READING, "on_shape")


def advice(check: Check, failed: Collection[str], model: Model, sample: Sample, accuracy: float) -> str:
    """A check that fails because another does gets that one's advice. `accuracy` is the unedited network's."""
    name, plain_auc = check["name"], sample.plain_aucs[sample.own, 0]
    if check["verdict"] == UNSURE:
        return f"Add held-out rows that are new; the rarer class has {sample.rarer}."
    if check["verdict"] != FAIL:
        return ""
    if (name in OF_LEARNING or model.settings.pretrained) and "learnt" in failed:
        if plain_auc < LEARNT:
            return (
                f"A plain model does not learn this label either (AUC {plain_auc:.3f}), so more steps will not help. "
                "Check that the labels belong to their rows, add rows, or plant another label."
            )
        name = "learnt"
    doubted = name in OF_READING if sample.site.radial else name == "interchange" and sample.site.kind.discrete
    if doubted and (found := check["figure"]) and found["value"] >= accuracy - RULES[name].margin:
        name = "target_auc"  # the edit carries all that the network knows, and that is too little
    if name in OF_OTHER_LABELS and "live_channels" in failed:
        name = "live_channels"
    if check["claim"] == HIDDEN and sample.floor[0] >= SPELLED_OUT:
        return (
            "The other labels spell this one out, so no network that predicts them can hide it. "
            "Leave out those that do, such as the other categories of its column, with --labels."
        )
    stage = model.settings.stage(model.stage)
    if source := model.settings.pretrained:
        if name == "code_variance":
            return "The model's layer holds little else. Keep more labels, or choose a model that has been pretrained."
        if name in ("perplexity", "divergence"):
            return "End every prompt in a way that ordinary text seldom does, or give --prose more varied text."
        if source.config.causal:
            return f"{_STEPS}, add prompts, or add columns for the facts that the answer follows from."
        deeper = any(site.layer != source.config.layers - 1 for site in model.sites)
        return _STEPS + ", or raise the lowest --layer, since that block decides every label" * deeper + "."
    if stage.kind != "sealed":
        return "Train it with --recipe sealed, which is built to meet these checks."
    if stage.steps < STAGES[DEFAULT].steps:
        return f"It trained for only {stage.steps} steps. Leave out --steps."
    if model.settings.modules and OWN[name] is not _COST:
        return f"Widen the part {'above' if name in (*OF_READING, *OF_OTHER_LABELS) else 'below'}, or raise `steps`."
    return OWN[name] if sample.site.radial else (OWN | ALONG)[name]
