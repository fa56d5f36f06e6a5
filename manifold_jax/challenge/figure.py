"""A static picture of a score, as wide as a paper's page."""

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from manifold_jax.challenge.scored import HEADLINES, Panel, Scored
from manifold_jax.codes import Site
from manifold_jax.errors import ManifoldError
from manifold_jax.folders import output_path, written

WIDTH, COLUMNS, LATENTS, POINTS = 6.75, 6, 15, 2000  # inches, panels in a row, latents shown, rows shown
BLUE, ORANGE, GREY = "#0072b2", "#e69f00", "#dddddd"
VIEW = np.array([[0.87, -0.5, 0.0], [0.35, 0.61, 0.71], [-0.35, -0.61, 0.71]]).T  # right, up, and toward the eye
STYLE = {
    "font.size": 7,
    "axes.titlesize": 7,
    "figure.titlesize": 8,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "pdf.fonttype": 42,  # which publishers ask for
    "svg.fonttype": "none",
    "text.parse_math": False,  # a label's name stays text
    "text.usetex": False,
}


def checked(figure: str | os.PathLike) -> Path:
    path = output_path(figure)
    if path.suffix.lower() not in (".pdf", ".svg", ".png") or path.is_dir():
        raise ManifoldError(f"Cannot draw a figure in {path}. Name a file that ends in .pdf, .svg or .png.")
    return path


@contextmanager
def _page(path: Path, height: float, title: str) -> Iterator[Any]:
    import matplotlib.figure  # late, so that a score without a figure does not wait for it

    with matplotlib.rc_context(STYLE):  # type: ignore[arg-type]
        page = matplotlib.figure.Figure((WIDTH, height), layout="constrained")
        page.suptitle(title)
        yield page
        with written(path) as file:
            page.savefig(file, format=path.suffix[1:].lower(), dpi=300)


def draw(path: Path, scored: Scored, site: Site) -> None:
    found, kind = scored.figures, scored.figures["submission"]
    title = f"{site.label} on a {site.geometry.name}: {HEADLINES[kind][1]} {found[HEADLINES[kind][0]]:.2f}"
    if kind != "latents":
        with _page(path, 2.6, title) as page:
            axes = page.subplots(1, len(scored.panels))
            dots = [_cloud(own, panel, site) for own, panel in zip(axes, scored.panels, strict=True)]
            _key(page, dots[0], axes, site, "wanted " * (kind == "steering") + site.label)
        return
    truth, *latents = scored.panels
    shown, needed = latents[:LATENTS], found["restricted_r2_latents"]
    across = max(4, -(-len(shown) // (rows := -(-len(shown) // COLUMNS))))
    with _page(path, 2.3 + 1.15 * rows, f"{title} from {needed} latents ({found['regime']})") as page:
        top, bottom = page.subfigures(2, 1, height_ratios=[2, 1.15 * rows + 0.15])
        shape, curve = top.subplots(1, 2, width_ratios=[2, 3])
        _key(top, _cloud(shape, truth, site), shape, site, site.label)
        _curve(curve, found["restricted_r2_curve"], needed)
        axes = bottom.subplots(rows, across, squeeze=False).ravel()
        for own in axes:
            own.set_axis_off()
        for own, panel, latent in zip(axes, shown, found["latents"], strict=False):
            dots = _cloud(own, panel._replace(title=f"{panel.title} ({latent['gain']:+.2f})"), site)
        bar = bottom.colorbar(dots, ax=axes, label="activity", fraction=0.02, aspect=12 * rows)
        bar.set_ticks([1e-9, 1], labels=["0", "peak"])
        count = f"The first {len(shown)} of {len(latents)}" if latents[LATENTS:] else "The"
        bottom.suptitle(f"{count} best latents on the true shape, with the R² that each adds. Grey is off.", size=7)


def _curve(axes: Any, curve: list[float], needed: int) -> None:
    axes.axhline(0.9, color="grey", linewidth=0.6, linestyle=":")
    axes.plot(np.arange(1, len(curve) + 1), curve, color=BLUE, marker=".", markersize=3, linewidth=1)
    axes.plot(needed, curve[needed - 1], "o", color=ORANGE, markersize=5)
    axes.set_xscale("log", base=2)
    ticks = 2 ** np.arange(len(curve).bit_length())
    axes.set_xticks(ticks, map(str, ticks))
    axes.set(xlabel="latents", ylabel="restricted R²", ylim=(min(0, *curve), 1.03))


def _cloud(axes: Any, panel: Panel, site: Site) -> Any:
    """Points of any dimension, flat. A line is spread upward at random, so that its points can be told apart."""
    rng = np.random.default_rng(0)
    rows = rng.permutation(len(panel.points))[:POINTS]
    points, colours = panel.points[rows] - panel.points.mean(axis=0), panel.colours[rows].astype(float)
    if points.shape[1] > 3:
        points = points @ np.linalg.svd(points, full_matrices=False)[2][:3].T
    if points.shape[1] == 1:
        points = np.column_stack([points, rng.uniform(-0.15, 0.15, len(points)) * np.ptp(points)])
    elif points.shape[1] == 3:
        order = np.argsort((points := points @ VIEW)[:, 2])
        points, colours = points[order], colours[order]
    look: dict[str, Any] = {"s": 3 if site.radial or not site.kind.discrete else 9, "linewidths": 0, "rasterized": True}
    if panel.activity:
        from matplotlib import colormaps

        colours = np.abs(colours) / (np.abs(colours).max() or 1)  # not drawn on top, or a few would pass for all
        look |= {"cmap": colormaps["plasma_r"].with_extremes(under=GREY), "vmin": 1e-9, "vmax": 1, "s": 3}
    elif site.binary:
        look |= {"cmap": "cividis_r", "vmin": -0.15, "vmax": 1.15}
    else:
        stops, closed = site.kind.stops, getattr(site.geometry, "closed", False)
        look |= {
            "cmap": "turbo" if closed or site.kind.discrete else "viridis",
            "vmin": stops.min(),
            "vmax": stops.max(),
        }
    axes.set(title=panel.title, aspect="equal")
    axes.margins(0.08)
    axes.set_axis_off()
    return axes.scatter(*points.T[:2], c=colours, **look)


def _key(page: Any, dots: Any, axes: Any, site: Site, title: str) -> None:
    kind = site.kind
    if 0 < len(kind.classes) <= 12:
        marks = [np.ravel(axes)[-1].plot([], "o", color=dots.to_rgba(stop), markersize=4)[0] for stop in kind.stops]
        np.ravel(axes)[-1].legend(
            marks, kind.classes, title=title, loc="center left", bbox_to_anchor=(1, 0.5), frameon=False
        )
    else:
        page.colorbar(dots, ax=axes, label=title, shrink=0.7)


def draw_suite(path: Path, found: Mapping[str, Mapping[str, Any]], title: str) -> None:
    headlines = [HEADLINES[one["submission"]] for one in found.values()]
    values = [one[key] for one, (key, _) in zip(found.values(), headlines, strict=True)]
    with _page(path, 2.2, title) as page:
        axes = page.subplots()
        axes.bar_label(axes.bar(list(found), values, 0.6, color=BLUE), fmt="%.2f")
        axes.set(ylabel=" or ".join(dict.fromkeys(name for _, name in headlines)), ylim=(min(0, *values), 1.1))
