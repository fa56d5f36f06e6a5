"""A run's result on one card: what was planted where, each claim with its figure, the verdict, and what to try."""

from collections.abc import Sequence

import numpy as np
from rich.console import Console
from rich.text import Text

from manifold_jax.codes import Site
from manifold_jax.measure.results import CLAIMS, FAIL, HIDDEN, IDLE, PASS, UNSURE, VERDICTS, SeedAudit, worst
from manifold_jax.measure.verdict import badness, remedies, tally
from manifold_jax.models import Settings
from manifold_jax.store.record import Record

COLUMNS, LINES = 80, 20
OUTCOMES = {PASS: "pass", FAIL: "FAIL", UNSURE: "unsure", IDLE: "-"}


def wrapped(text: str, most: int, lead: str = "") -> list[str]:
    """So many lines at most, each under the end of `lead`."""
    printable = "".join(one if one.isprintable() else " " for one in text)
    room = COLUMNS - len(lead)
    lines = list(Text(printable).wrap(Console(), room))
    if lines[most:]:
        lines[most - 1].truncate(room - 4)
        lines[most - 1].rstrip()
        lines[most - 1].append(" ...")
    return [(" " * len(lead) if index else lead) + line.plain.rstrip() for index, line in enumerate(lines[:most])]


def card(record: Record, most: int = LINES) -> list[str]:
    """Where features do not all fit, those with the worst verdicts are shown."""
    settings, run = record.settings, record.run()
    network = settings.pretrained.name if settings.pretrained else "the built-in network"
    seeds = f"{len(run.seeds)} seeds" if run.seeds[1:] else f"one seed (number {run.seeds[0]})"
    opening = wrapped(f"Trained {network} on {settings.source}, with {seeds}.", 2)
    if not run.sites:
        found = [row.value for row in record.metrics if (row.stage, row.metric) == (run.stage, "mean_auc")]
        return [*opening, f"Nothing is planted, so there is no audit. The labels' mean AUC is {np.median(found):.3f}."]

    audit, aside = record.audit(), record.audit()["set_aside"]
    results = {site: [one for one in audit["results"] if one["feature"] == site.label] for site in run.sites}
    unseen = aside["rows"] - aside["seen"] - aside["near_copies"] - aside["repeats"]
    opening.append(f"Figures are {'from the worst seed, ' * (len(run.seeds) > 1)}on {unseen:,} unseen test rows.")
    closing = ["", *wrapped(tally(audit["results"]), 2)]
    failed = [one for one in audit["results"] if one["verdict"] == audit["verdict"] != PASS]
    for advice in [one for result in failed if result["checks"] for one in remedies(result["checks"])][:1]:
        closing += wrapped(advice, 3, "Try: ")

    body, sites = [""], sorted(results, key=lambda site: -VERDICTS.index(worst(r["verdict"] for r in results[site])))
    for index, site in enumerate(sites):
        lines, left = _feature(settings, site, results[site]), len(sites) - index
        if index and len([*opening, *body, *lines, *closing]) + (left > 1) > most:
            body.append(f"{left} more feature{'s' * (left > 1)}, with no worse verdict: see the audit.")
            break
        body += lines
    return opening + body + closing


def _feature(settings: Settings, site: Site, results: Sequence[SeedAudit]) -> list[str]:
    if settings.pretrained:
        place = f"block {site.layer}'s output at the {'last' if settings.causal else 'first'} token"
    else:
        place = f"channel {site.start}" if site.dim == 1 else f"channels {site.start} to {site.start + site.dim - 1}"
    shape = f"{'an' if site.geometry.name[0] in 'aeiou' else 'a'} {site.geometry.name}"
    lines = wrapped(f"{site.label}: on {shape}, in {place}", 1)
    if not results[0]["checks"]:
        return lines + wrapped(results[0]["summary"], 4, "  ")
    for claim in CLAIMS:
        verdict = worst(one["claims"][claim] for one in results)
        reported = claim == HIDDEN and bool(settings.pretrained)
        words = _claim(settings, site, results, claim, PASS if reported else verdict)
        lines += wrapped(words, 3, f"  {claim:<7}{'-' if reported else OUTCOMES[verdict]:<7}")
    return lines


def _claim(settings: Settings, site: Site, results: Sequence[SeedAudit], claim: str, verdict: str) -> str:
    checks = [check for result in results for check in result["checks"] if check["claim"] == claim]

    def figure(name: str) -> tuple[float, float, float]:
        check = max((one for one in checks if one["name"] == name), key=badness)
        return check["figure"]["value"] if check["figure"] else np.nan, check["reference"] or 0.0, check["bar"] or 0.0

    if verdict != PASS:
        check = next(one for one in checks if one["verdict"] == verdict)
        check = max((one for one in checks if one["name"] == check["name"]), key=badness)
        value, _, bar = figure(check["name"])
        return check["finding"].partition(". ")[0] + f": {value:.3f}, against a bar of {bar:.3f}." * (verdict != IDLE)
    if claim == HIDDEN:
        value, _, bar = figure("complement_probe")
        if settings.pretrained:
            return f"Not claimed here. A probe outside the code has AUC {value:.2f}."
        return f"The best probe outside the code has AUC {value:.2f}; the bar is {bar:.2f}."
    (auc, plain, _), follows = figure("target_auc"), figure("swapped_word" if settings.causal else "interchange")[0]
    swap = f"{follows:.1%} of predictions follow a swapped code."
    if not site.kind.discrete:
        swap = f"Predictions follow a swapped code with R² {follows:.3f}."
    if settings.causal:
        said, change = figure("next_word")[0], figure("perplexity")[0] - 1
        return f"The next word is right for {said:.1%} of prompts. {swap} Perplexity on other text: {change:+.1%}."
    return f"Its AUC is {auc:.3f}, and a plain model's {plain:.3f}. {swap}"
