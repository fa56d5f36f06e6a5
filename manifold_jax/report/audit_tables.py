"""An audit as tables."""

from collections.abc import Iterator, Sequence

from manifold_jax.measure.results import UNSURE, Audit, Estimate, Inspection, Probe, SeedAudit
from manifold_jax.measure.verdict import badness, by_claim, remedies
from manifold_jax.report.tables import Table, number, spread

EDITS = {
    "interchange": ("the code, between classes", "follow the donor", "1"),
    "off_target_flips": ("the code, between classes", "other labels flip", "0"),
    "same_class_swap": ("the code, within a class", "keep the class", "1"),
    "random_channels": ("as many other channels, between classes", "follow the donor", "0"),
    "complement_swap": ("the complement, between classes", "follow the donor", "0"),
    "resample_ablation": ("the code, from any row", "the target's AUC", "0.5"),
}


def interval(found: Estimate | None) -> str:
    return f"{found['value']:.3f} ({found['low']:.3f} to {found['high']:.3f})" if found else "-"


def by_feature(audit: Audit) -> dict[str, list[SeedAudit]]:
    """The results that have figures."""
    groups: dict[str, list[SeedAudit]] = {}
    for result in audit["results"]:
        if result["checks"]:
            groups.setdefault(result["feature"], []).append(result)
    return groups


def worst_probes(results: Sequence[SeedAudit]) -> list[Probe]:
    """Each probe at the seed where it reads most."""
    return [
        max(same, key=lambda one: one["auc"]["value"]) for same in zip(*(r["probes"] for r in results), strict=True)
    ]


def inspection_table(found: Inspection) -> Table:
    rows = []
    for label in found["labels"]:
        subspace = label["subspace"]
        held = (
            f"{'' if subspace['holds_all'] else 'over '}{len(subspace['basis'][0])} (AUC {subspace['auc']:.3f})"
            if subspace
            else "-"
        )
        rows.append(
            [label["name"], interval(label["linear"]), interval(label["nonlinear"]), "yes" if subspace else "no", held]
        )
    rows += [[name, "-", "-", "too few rows", "-"] for name in found["too_few_rows"]]
    header = ["label", "linear AUC", "nonlinear AUC", "only nonlinear", "dimensions that hold it"]
    return Table("Readability of each label, with 95% intervals", header, rows)


def verdicts(audit: Audit) -> Table:
    """Each check's finding at its worst seed, claim by claim; then what to try."""
    unmeasured = {result["feature"]: result["summary"] for result in audit["results"] if not result["checks"]}
    rows = [[feature, "both", UNSURE, summary] for feature, summary in unmeasured.items()]
    for feature, results in by_feature(audit).items():
        for same in zip(*(by_claim(result["checks"]) for result in results), strict=True):
            shown = max(same, key=badness)
            seeds = [str(r["seed"]) for r, one in zip(results, same, strict=True) if one["verdict"] == shown["verdict"]]
            some = f"\nseed{'s' * (len(seeds) > 1)} {', '.join(seeds)}" * (len(seeds) < len(results))
            rows.append([feature, shown["claim"], shown["verdict"] + some, shown["finding"]])
        advice = dict.fromkeys(one for result in results for one in remedies(result["checks"]))
        rows += [[feature, "", "", f"Try: {one}"] for one in advice]
    many = len({result["seed"] for result in audit["results"]}) > 1
    title = f"Verdict on stage {audit['stage']}{', with each finding at its worst seed' * many}"
    return Table(title, ["feature", "claim", "verdict", "finding"], rows, prose=True)


def audit_tables(audit: Audit) -> Iterator[Table]:
    """The evidence for each feature, then how editing one moves the others."""
    groups = by_feature(audit)
    for feature, results in groups.items():
        yield from _evidence(feature, results)
    if len(groups) > 1 and all(len(results[0]["flips"]) > 1 for results in groups.values()):  # facts have no outputs
        rows = [
            [edited, *(spread([r["flips"][name] for r in results]) for name in groups)]
            for edited, results in groups.items()
        ]
        yield Table("Share of each feature's predictions that a swap of one code flips", ["swapped", *groups], rows)


def _evidence(feature: str, results: Sequence[SeedAudit]) -> Iterator[Table]:
    first, many = results[0], len(results) > 1
    about = f"{feature}, {f'the worst of {len(results)} seeds, ' * many}with 95% intervals"

    rows = []
    for probe in worst_probes(results):
        cells = map(interval, (probe["auc"], probe["null"], first["floor"]))
        rows.append([f"{probe['model']} on the {probe['reads']}", probe["fitted_on"], *cells])
    yield Table(f"Leakage: {about}", ["probe", "fitted on", "AUC", "shuffled labels", "floor"], rows)

    rows = []
    for name, (swapped, measure, ideal) in EDITS.items():
        furthest = max((result["use"][name] for result in results), key=lambda one: abs(one["value"] - float(ideal)))
        rows.append([swapped, measure, interval(furthest), ideal])
    yield Table(f"Use and controls: {about}", ["swapped", "measure", "found", "ideal"], rows)

    leaks = {
        name: max((result["reverse_leak"][name] for result in results), key=lambda one: one["auc"]["value"])
        for name in first["reverse_leak"]
    }
    rows = [
        [name, interval(leak["auc"]), number(leak["floor"]), "yes" if leak["readable"] else "no"]
        for name, leak in sorted(leaks.items(), key=lambda item: item[1]["floor"] - item[1]["auc"]["low"])[:10]
    ]
    if rows:
        yield Table(f"Other labels in the code: {about}", ["label", "AUC", "from the target alone", "readable"], rows)

    rows = [[name, spread([result["health"][name] for result in results], " ")] for name in first["health"]]
    yield Table(f"Cost and health: {feature}{', median and range' * many}", ["metric", "value"], rows)
