"""Run every fenced `python` and `sh` example of the docs, in the order of a first reading, in one folder."""

import csv
import re
import shlex
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path

import numpy as np

import manifold_jax as mj
from manifold_jax.cli import main
from manifold_jax.recipes import STAGES
from tests.toy import first_rows

ROOT = Path(__file__).parents[1]
PAGES = [
    ROOT / "README.md",
    *(ROOT / page for page in re.findall(r"\| \[.*\]\((docs/.*md)\)", (ROOT / "README.md").read_text())),
]


def examples(page):
    return re.findall(r"^```(python|sh)\n(.*?)^```", page.read_text(), flags=re.M | re.S)


def test_the_examples_run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    corpus = mj.load_data()
    with open("reviews.csv", "w", newline="") as file:
        rows = zip(
            corpus.train.texts, np.where(corpus.train.labels[:, 4], "yes", "no"), corpus.train.labels[:, 3], strict=True
        )
        csv.writer(file, delimiter=";").writerows([["Review", "Happy", "Food"], *rows])

    names, load = {}, mj.load_data
    for page in PAGES:
        if page.name in ("transformer.md", "language.md", "sae.md"):  # their own tests run these
            continue
        for language, code in examples(page):
            brief = "runs/along" in code or "runs/two" in code  # nothing needs these to pass their audits
            monkeypatch.setitem(STAGES, "sealed", replace(STAGES["sealed"], steps=100 if brief else 1500))
            monkeypatch.setattr(mj, "load_data", (lambda *a, **k: first_rows(load(*a, **k), 400)) if brief else load)
            if language == "python" and ("import torch" not in code or find_spec("torch")):
                exec(compile(code, page.name, "exec"), names)
            for line in code.splitlines() if language == "sh" else []:
                program, *arguments = shlex.split(line, comments=True)
                assert program == "manifold-jax" and main(arguments) == 0, line
    assert mj.load_audit("runs/reviews")["verdict"] == "pass"
    assert mj.challenge.score("challenge", "mine.npz")["f1"] > 0.9


def test_the_reference_lists_every_public_name():
    listed = set(re.findall(r"`(?:mj\.)?(\w+)`", (ROOT / "docs" / "reference.md").read_text()))
    assert {*mj.__all__, *mj.challenge.__all__} <= listed


def test_every_page_is_listed_and_every_link_leads_somewhere():
    assert set(PAGES[1:]) == set(ROOT.glob("docs/*.md"))
    for page in PAGES:
        for target, anchor in re.findall(r"\]\(([^)#:]*)(#[^)]*)?\)", page.read_text()):
            linked = page.parent / target if target else page
            assert linked.exists(), (page, target)
            if anchor:
                headings = re.findall(r"^#+ (.*)", linked.read_text(), flags=re.M)
                assert anchor[1:] in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings], (
                    page,
                    anchor,
                )
