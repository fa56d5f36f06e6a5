"""Draw the README's picture: learned codes of the built-in corpus's test sentences. Needs Chromium."""

import tempfile
from pathlib import Path

from plotly.subplots import make_subplots

import manifold_jax as mj
from experiments.browser import browsing
from manifold_jax.report import Section, write_page
from manifold_jax.report.figures.style import styled

PLANT = {"country": "sphere", "food": "helix:turns=3", "person": "torus"}


def main() -> None:
    titles = [f"{label}={shape}" for label, shape in PLANT.items()]
    figure = make_subplots(1, 3, specs=[[{"type": "scene"}] * 3], subplot_titles=titles, horizontal_spacing=0)
    with tempfile.TemporaryDirectory() as scratch:
        mj.train(mj.load_data(), PLANT, run := Path(scratch, "run"))
        print(*(result["summary"] for result in mj.load_audit(run)["results"]), sep="\n")
        for column, label in enumerate(PLANT, 1):
            for trace in mj.figures.codes(run, label).data[:2]:
                trace.update(name=trace.name.split()[-1], showlegend=column == 1, marker_size=1.7)
                figure.add_trace(trace, 1, column)
        hidden = {f"{axis}axis": {"visible": False} for axis in "xyz"}
        figure.update_scenes(aspectmode="data", camera={"eye": {"x": 1.05, "y": 1.05, "z": 0.8}}, **hidden)
        figure.update_layout(scene2_camera_eye={"x": 1.5, "y": 1.5, "z": 0.7}, scene3_camera_eye_z=1.7)
        styled(figure, 420).update_layout(margin={"l": 0, "r": 0, "t": 55, "b": 0})
        with browsing(write_page(Path(scratch, "page.html"), "", [Section("", "", [figure])])) as (page, _):
            page.wait_for_timeout(1000)
            page.locator(".plot").screenshot(path=Path(__file__).parents[1] / "docs" / "codes.png")


if __name__ == "__main__":
    main()
