"""Score a submission on one challenge, or a method on a suite of them."""

import json
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

from manifold_jax.challenge import figure as pictures
from manifold_jax.challenge.answer import Answer
from manifold_jax.challenge.coordinates import score_coordinates
from manifold_jax.challenge.latents import score_latents
from manifold_jax.challenge.public import Public, load_public
from manifold_jax.challenge.scored import HEADLINES, Scored
from manifold_jax.challenge.steering import score_steering
from manifold_jax.challenge.submissions import read_method, read_submission
from manifold_jax.challenge.subspace import score_basis
from manifold_jax.errors import ManifoldError
from manifold_jax.precision import single_precision
from manifold_jax.store import reading

SUITE = "suite.json"
SCORERS: dict[str, Callable[[Answer, Any], Scored]] = {
    "basis": score_basis,
    "coordinates": score_coordinates,
    "latents": score_latents,
    "steering": score_steering,
}


def score(folder: str | os.PathLike, submission: Any, figure: str | os.PathLike | None = None) -> dict[str, Any]:
    """Score a basis, coordinates, an autoencoder or a steering function, or a file or folder that holds one.

    A `figure` is a PDF, SVG or PNG file to draw.
    """
    path, answer = figure and pictures.checked(figure), Answer.load(folder)
    scored = _scored(answer, submission)
    if isinstance(path, Path):
        pictures.draw(path, scored, answer.site)
    return scored.figures


def _scored(answer: Answer, submission: Any) -> Scored:
    kind, checked = read_submission(answer.public, submission)
    with single_precision():
        scored = SCORERS[kind](answer, checked)
    return scored._replace(figures={"submission": kind, "track": answer.public.track} | scored.figures)


def score_suite(
    folder: str | os.PathLike,
    method: Callable[[Public], Any] | str | os.PathLike,
    figure: str | os.PathLike | None = None,
) -> dict[str, Any]:
    """`method` makes a submission from a challenge's public part, or is a Python file with such a function.

    It may also be a folder of submissions, each named after its challenge. A challenge that is not built, or has no
    submission, is `missing`, and there is then no `mean`.
    """
    path, manifest = figure and pictures.checked(figure), Path(folder, SUITE).expanduser()
    with reading(manifest, "Give the --out folder of `manifold-jax challenge suite`."):
        about = json.loads(manifest.read_bytes())
        version, track, names = about["version"], about["track"], list(about["challenges"])
    built, found = [name for name in names if (manifest.parent / name / "answer").is_dir()], dict[str, Any]()
    if isinstance(method, str | os.PathLike) and Path(method).suffix.lower() == ".py":
        method = read_method(Path(method).expanduser())
    saved = {} if callable(method) else _saved(Path(method).expanduser(), built)
    for name in built if callable(method) else saved:
        answer = Answer.load(manifest.parent / name)
        try:
            submission = method(load_public(answer.public.folder)) if callable(method) else saved[name]
            if submission is not None:
                found[name] = _scored(answer, submission).figures
        except ManifoldError as error:
            raise ManifoldError(f"On {name}: {error}") from error
    if not found:
        raise ManifoldError(f"The method gave no submission for any challenge in {folder}. Make it return one.")
    headlines = [one[HEADLINES[one["submission"]][0]] for one in found.values()]
    whole = len(found) == len(names) and len({one["submission"] for one in found.values()}) == 1
    mean, missing = sum(headlines) / len(names) if whole else None, [name for name in names if name not in found]
    if isinstance(path, Path):
        pictures.draw_suite(path, found, f"Suite {version}, {track} track")
    return {"version": version, "track": track, "mean": mean, "missing": missing, "challenges": found}


def _saved(folder: Path, names: list[str]) -> dict[str, Path]:
    found: dict[str, Path] = {}
    for name in names:
        paths = [path for path in sorted(folder.glob("*")) if path.name.lower() in (name, f"{name}.npz")]
        if paths[1:]:
            raise ManifoldError(f"{paths[0]} and {paths[1]} are both for {name}. Keep one.")
        if paths:
            found[name] = paths[0]
    if not found:
        raise ManifoldError(
            f"{folder} holds no submission for this suite. Give a Python file that defines method(public), or a folder "
            f"with NAME.npz or an SAE's folder NAME for each of: {', '.join(names)}."
        )
    return found
