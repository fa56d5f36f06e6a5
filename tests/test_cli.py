import subprocess
import sys

import pytest

import manifold_jax as mj
from manifold_jax.cli import main


@pytest.fixture
def texts(tmp_path):
    """A folder of 400 and 100 sentences of the built-in corpus."""
    corpus = mj.load_data(labels=["country", "food"])
    for name, rows in ("train", 400), ("test", 100):
        split = corpus.splits[name]
        lines = [f"{text}\t{a}\t{b}" for text, (a, b) in zip(split.texts[:rows], split.labels, strict=False)]
        (tmp_path / f"{name}.tsv").write_text("\n".join(["text\tcountry\tfood", *lines]))
    return tmp_path


def test_help_imports_no_jax():
    command = [sys.executable, "-X", "importtime", "-m", "experiments.ladder", "--help"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    imported = {line.split("|")[-1].strip() for line in done.stderr.splitlines()}
    assert "--geometry" in done.stdout and "argparse" in imported and "jax" not in imported


def test_ladder_runs_from_texts_to_tables(texts, capsys, monkeypatch):
    monkeypatch.chdir(texts)
    assert main(["ladder", "--geometry", "helix", "--data", ".", "--steps", "20", "--batch-size", "16"]) == 0
    shown = capsys.readouterr().out
    assert "gfal_plus" in shown and "swap_shift" in shown and "article" not in shown
    (folder,) = (texts / "runs").iterdir()
    assert mj.load(folder).code(mj.embed(["Peru"]), "country").shape == (1, 1, 3)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--plant", "country"], "country=sphere"),
        (["--plant", "county=sphere"], "country, food"),
        (["--plant", "country=cube"], "sphere, helix"),
        (["--plant", "country=sphere", "--seeds", "0"], "seeds"),
    ],
)
def test_bad_arguments_are_refused_before_any_file_is_written(texts, capsys, arguments, message):
    assert main(["train", "--data", str(texts), "--out", str(texts / "run"), *arguments]) == 2
    assert message in capsys.readouterr().err and not (texts / "run").exists()
