"""From checks to a verdict, and that in plain words."""

from collections import Counter
from collections.abc import Iterable, Sequence

from manifold_jax.measure.results import CLAIMS, FAIL, PASS, UNSURE, VERDICTS, Check, SeedAudit, SetAside, worst
from manifold_jax.measure.rules import RULES


def by_claim(checks: Iterable[Check]) -> list[Check]:
    return sorted(checks, key=lambda check: CLAIMS.index(check["claim"]))


def claims(checks: Sequence[Check]) -> dict[str, str]:
    return {claim: worst(check["verdict"] for check in checks if check["claim"] == claim) for claim in CLAIMS}


def remedies(checks: Sequence[Check]) -> list[str]:
    """More rows would not undo a failure, so where there is one, only failures are answered."""
    verdict = worst(check["verdict"] for check in checks)
    return list(dict.fromkeys(c["advice"] for c in by_claim(checks) if c["verdict"] == verdict and c["advice"]))


def seed_summary(checks: Sequence[Check]) -> str:
    """Every finding, and what to try."""
    return "\n".join([check["finding"] for check in by_claim(checks)] + [f"Try: {one}" for one in remedies(checks)])


def seed_verdicts(results: Sequence[SeedAudit]) -> dict[int, str]:
    """Each seed's verdict over all its features."""
    seeds = dict.fromkeys(result["seed"] for result in results)
    return {seed: worst(result["verdict"] for result in results if result["seed"] == seed) for seed in seeds}


def badness(check: Check) -> tuple[int, float]:
    """For ranking one check's results over seeds."""
    excess = check["figure"]["value"] - (check["bar"] or 0) if check["figure"] else 0.0
    return VERDICTS.index(check["verdict"]), RULES[check["name"]].sign * excess


def tally(results: Sequence[SeedAudit]) -> str:
    counts = Counter(seed_verdicts(results).values())
    seeds = f"of {counts.total()} seed{'s' * (counts.total() > 1)}"
    if counts[FAIL]:
        return f"The audit FAILED for {counts[FAIL]} {seeds}. Do not use a failed seed as ground truth."
    if counts[UNSURE]:
        return f"The audit has TOO FEW ROWS to tell for {counts[UNSURE]} {seeds}. That is not a pass."
    return f"The audit PASSED for {counts[PASS]} {seeds}."


def run_summary(results: Sequence[SeedAudit], split: str, aside: SetAside, caveat: str) -> str:
    summary = tally(results) + caveat
    causes = {
        "that also occur in the rows that training used": aside["seen"],
        "near copies of such rows": aside["near_copies"],
        "repeats of another held-out row": aside["repeats"],
    }
    if total := sum(causes.values()):
        listed = ", ".join(f"{count} {words}" for words, count in causes.items() if count)
        summary += f" It judges unseen rows only, and set aside {total} of {aside['rows']} {split} rows: {listed}."
    return summary
