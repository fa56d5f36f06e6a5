from dataclasses import replace

import numpy as np
import pytest

import manifold_jax as mj
from experiments.browser import CHROMIUM, browsing
from manifold_jax.cli import main
from manifold_jax.report.card import card
from manifold_jax.store import Record

MARKUP, LABEL = "</script><b>bold</b> & $x$ %{x}", "<img src=x onerror=alert(1)>"
needs_chromium = pytest.mark.skipif(CHROMIUM is None, reason="needs Chromium")
DRAWN = "[...document.querySelectorAll('.plot')].map((p) => p.querySelectorAll('.trace, .gl-container canvas').length)"
COVERED = """[...document.querySelectorAll('.plot:has(.legend)')].some((plot) => {
  const [a, b] = ['.legend', '.modebar'].map((part) => plot.querySelector(part).getBoundingClientRect());
  return a.right > b.left && a.top < b.bottom;
})"""


@pytest.fixture(scope="module")
def marked_up(data, tmp_path_factory):
    test = replace(data.test, texts=(MARKUP,) * len(data.test.labels))
    data, folder = (
        replace(data, source=MARKUP, label_names=("a", LABEL, "c", "d"), test=test),
        tmp_path_factory.mktemp("r"),
    )
    mj.train(data, {"a": "sphere", LABEL: "sphere"}, folder, seeds=2, steps=100, batch_size=64)
    return folder


def shown_codes(page):
    return np.array(page.evaluate("['x', 'y', 'z'].map((axis) => [...codes.data[0][axis]])")).T


@needs_chromium
def test_a_ladders_report_draws_offline_and_its_selectors_work(ladder_folder, data):
    with browsing(ladder_folder / "report.html") as (page, faults):
        assert "The audit PASSED" in page.inner_text(".verdict")
        assert len(drawn := page.evaluate(DRAWN)) == 5 and min(drawn) > 0
        for stage, seed in ("sealed", 0), ("mix_ot", 0), ("mix_ot", 1):
            page.select_option("#stage", stage)
            page.select_option("#seed", str(seed))
            expected = mj.load(ladder_folder, stage).code(data.test.x, "a")[seed, data.test.labels[:, 0] == 1]
            np.testing.assert_allclose(shown_codes(page), expected, atol=1e-4)
        assert not page.evaluate(COVERED) and not faults
        page.evaluate("console.error('a control')")
        assert faults == ["a control"]


@needs_chromium
def test_sentences_and_label_names_stay_text(marked_up, data):
    with browsing(marked_up / "report.html") as (page, faults):
        page.select_option("#feature", index=1)
        expected = mj.load(marked_up).code(data.test.x, LABEL)[0, data.test.labels[:, 1] == 1]
        np.testing.assert_allclose(shown_codes(page), expected, atol=1e-4)
        assert LABEL in page.inner_text("h1") and f"{LABEL}: positive" in page.text_content("#codes .legend")

        page.locator("#codes").scroll_into_view_if_needed()
        box = page.locator("#codes").bounding_box()
        for step in range(100):
            page.mouse.move(box["x"] + box["width"] / 2 + step % 10 * 3, box["y"] + box["height"] / 2 - step // 10 * 9)
            page.wait_for_timeout(50)
            if hovered := page.locator("#codes .hovertext").all_text_contents():
                break
        assert hovered == [MARKUP]
        assert page.locator("b, img").count() == 0 and not faults


@needs_chromium
def test_a_shape_is_previewed(tmp_path, capsys):
    assert main(["shape", "helix:turns=3", "--out", str(tmp_path / "a.html")]) == 0
    with browsing(tmp_path / "a.html") as (page, faults):
        assert page.evaluate(DRAWN) == [1] and "3-turn helix" in page.inner_text("h1") and not faults


def test_the_card_gives_each_claim_its_worst_seeds_figure(ladder_folder):
    audit, shown = mj.load_audit(ladder_folder), " ".join(card(Record.of(ladder_folder)))
    follows = min(result["use"]["interchange"]["value"] for result in audit["results"])
    assert "a: on a sphere, in channels 0 to 2" in shown and f"{follows:.1%}" in shown
    assert "used   pass" in shown and "hidden pass" in shown and "Try:" not in shown


@pytest.mark.parametrize("most", [20, 15])
def test_a_failed_runs_card_says_why_and_still_fits(marked_up, most):
    lines = card(Record.of(marked_up), most)
    assert len(lines) <= most and max(map(len, lines)) <= 80
    assert all(words in " ".join(lines) for words in ("FAIL   Fails to show that", "FAILED for 2 of 2", "Try: "))
    assert ("1 more feature" in " ".join(lines)) == (most == 15)


def test_a_page_replaces_an_earlier_page_and_nothing_else(tmp_path):
    page, mine = tmp_path / "page.html", tmp_path / "mine.html"
    mine.write_text("<!doctype html><p>my notes")
    assert [main(["shape", "sphere", "--out", str(out)]) for out in (page, page, mine, tmp_path)] == [0, 0, 2, 2]
    assert mine.read_text().endswith("my notes")


def test_the_report_can_be_written_again(marked_up):
    before = (marked_up / "report.html").read_bytes()
    (marked_up / "report.html").unlink()
    assert main(["report", str(marked_up)]) == 0
    assert (marked_up / "report.html").read_bytes() == before
    assert MARKUP.encode() not in before


def test_the_ladder_figure_holds_the_median_and_range(ladder_folder):
    values = [m.value for m in mj.load_metrics(ladder_folder) if (m.stage, m.metric) == ("base", "mean_auc")]
    first = mj.figures.ladder(ladder_folder).data[0]
    assert first.x[0] == "base" and first.y[0] == pytest.approx(np.median(values))
    assert first.y[0] + first.error_y.array[0] == pytest.approx(max(values))
