"""What the measures return. An audit is plain dicts and lists, the same in Python as in `audit.json`."""

from collections.abc import Iterable
from typing import NamedTuple, TypedDict

IDLE, PASS, UNSURE, FAIL = VERDICTS = "not applicable", "pass", "too few rows", "fail"  # no seed gets the first
USED, HIDDEN = CLAIMS = "used", "hidden"


def worst(verdicts: Iterable[str]) -> str:
    return max(verdicts, key=VERDICTS.index)


class Measurement(NamedTuple):
    """One row of `metrics.csv`."""

    stage: str
    seed: int
    feature: str
    metric: str
    value: float


class Estimate(TypedDict):
    """A value and its 95% bootstrap interval."""

    value: float
    low: float
    high: float


class Probe(TypedDict):
    model: str
    reads: str  # "complement" or "layer"
    fitted_on: str  # "train", or "held-out" by cross-validation
    auc: Estimate
    null: Estimate  # the same probe on shuffled labels


class Check(TypedDict):
    name: str
    claim: str
    verdict: str
    figure: Estimate | None  # these three are None where there is nothing to measure
    reference: float | None
    bar: float | None
    finding: str
    advice: str  # empty unless it fails or has too few rows


class ReverseLeak(TypedDict):
    auc: Estimate  # of another label, read from the code
    floor: float  # what the planted label itself tells of it
    readable: bool


class SeedAudit(TypedDict):
    """One feature of one seed. With under two unseen rows of a class, it has no checks and no figures."""

    seed: int
    feature: str
    verdict: str
    claims: dict[str, str]  # the verdict on each
    summary: str
    checks: list[Check]
    probes: list[Probe]
    floor: Estimate | None
    use: dict[str, Estimate]
    flips: dict[str, float]  # each label's share of predictions that a swap of this code changes
    reverse_leak: dict[str, ReverseLeak]
    health: dict[str, float]
    rows: dict[str, list[int]]  # by split, the rows of each stratum that were probed: negatives come first


class SetAside(TypedDict):
    """How many rows the held-out split has, and how many of them were not judged, by cause."""

    rows: int
    seen: int
    near_copies: int
    repeats: int


class Audit(TypedDict):
    rules: int  # their version
    weights: str  # a digest of those that were judged
    stage: str
    split: str
    set_aside: SetAside
    verdict: str
    summary: str
    results: list[SeedAudit]


class Subspace(TypedDict):
    basis: list[list[float]]  # [width, k], orthonormal: the label is read from x @ basis
    auc: float  # of an MLP that sees only that
    holds_all: bool  # false if even the largest subspace tried reads less than the whole layer
    coordinates: list[list[float]]  # of some held-out rows
    classes: list[int]


class Readability(TypedDict):
    name: str
    linear: Estimate
    nonlinear: Estimate
    only_nonlinear: bool
    subspace: Subspace | None


class Inspection(TypedDict):
    labels: list[Readability]
    too_few_rows: list[str]
