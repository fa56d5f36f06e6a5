"""Draw the README's picture from the two runs that its commands make. Needs Chromium."""

import argparse
import tempfile
from pathlib import Path

from plotly.subplots import make_subplots

import manifold_jax as mj
from experiments.browser import browsing
from manifold_jax.report import Section, write_page
from manifold_jax.report.figures.style import styled

TITLES = ["MiniLM: is a country named?", "distilgpt2: the next word"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("runs", nargs=2, metavar="RUN", help="the BERT's folder, then the GPT-2's")
    figure = make_subplots(1, 2, specs=[[{"type": "scene"}, {}]], subplot_titles=TITLES, horizontal_spacing=0.12)
    for column, run in enumerate(parser.parse_args().runs, 1):
        for trace in mj.figures.codes(run).data:
            name = (trace.name or "").split(": ")[-1]
            figure.add_trace(
                trace.update(name=name, mode=trace.mode.removesuffix("+text"), legend=f"legend{column + 1}"), 1, column
            )
    hidden = {f"{axis}axis": {"visible": False} for axis in "xyz"}
    figure.update_scenes(aspectmode="data", camera={"eye": {"x": 0.9, "y": 0.9, "z": 0.7}}, **hidden)
    figure.update_xaxes(visible=False).update_yaxes(visible=False, scaleanchor="x")
    keys = {
        f"legend{i}": {"x": x, "y": 0.5, "yanchor": "middle", "itemsizing": "constant"}
        for i, x in ((2, 0.4), (3, 0.96))
    }
    styled(figure, 340).update_layout(margin={"l": 0, "r": 0, "t": 30, "b": 0}, **keys)
    with tempfile.TemporaryDirectory() as scratch:
        path = write_page(Path(scratch, "page.html"), "", [Section("", "", [figure])])
        with browsing(path) as (page, _):
            page.wait_for_timeout(1000)
            page.locator(".plot").screenshot(path=Path(__file__).parents[1] / "docs" / "codes.png")


if __name__ == "__main__":
    main()
