import shutil
import subprocess
import sys

import jax
import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

import manifold_jax as mj
from manifold_jax.cli import main
from manifold_jax.encoder import DEFAULT_ENCODER
from manifold_jax.encoder.source import find_source
from manifold_jax.measure.verdict import tally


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


def test_a_spreadsheet_gives_an_audited_model_that_remembers_its_encoder(texts, capsys):
    encoder = shutil.copytree(find_source(DEFAULT_ENCODER).folder, texts / "my encoder")
    pooling = encoder / "1_Pooling" / "config.json"
    original = pooling.read_text()
    pooling.write_text('{"pooling_mode_cls_token": true}')
    corpus = mj.load_data(labels=["country", "food"]).train
    rows = {"Text": corpus.texts, "Country": corpus.labels[:, 0], "food": corpus.labels[:, 1], "split": "train"}
    pd.DataFrame(rows)[:700].to_excel(texts / "rows.xlsx")
    run, options = str(texts / "run"), ["--encoder", str(encoder), "--steps", "600"]
    assert main(["train", "--data", f"{texts}/rows.xlsx", "--plant", "Country=sphere", "--out", run, *options]) == 0
    shown = capsys.readouterr().out.splitlines()
    assert len(shown) <= 20 and max(map(len, shown)) <= 80 and tally(mj.load_audit(run)["results"]) in " ".join(shown)

    sentences = ["Nadia bought some superb dumplings in Peru.", "Nadia bought some superb lamps in the valley."]
    assert main(["predict", run, *sentences]) == 0
    found, model = mj.predict(run, sentences), mj.load(run)
    assert f"{found[0, 0, 0]:.4f}" in capsys.readouterr().out
    assert roc_auc_score(corpus.labels[:100, 0], mj.predict(run, corpus.texts[:100])[0, :, 0]) > 0.8
    np.testing.assert_allclose(found, jax.nn.sigmoid(model.tail(model.hidden(mj.embed(sentences, encoder)))))
    pooling.write_text(original)
    assert main(["predict", run, "Peru"]) == 2
    assert "does not give the vectors" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--plant", "country"], "country=sphere"),
        (["--plant", "county=sphere"], "country, food"),
        (["--plant", "country=cube"], "sphere, helix"),
        (["--plant", "country=sphere", "--seeds", "0"], "seeds"),
        (["--plant", "country=sphere", "--seeds", "1024", "--width", "4096"], "GB of memory"),
    ],
)
def test_bad_arguments_are_refused_before_any_file_is_written(texts, capsys, arguments, message):
    assert main(["train", "--data", str(texts), "--out", str(texts / "run"), *arguments]) == 2
    assert message in capsys.readouterr().err and not (texts / "run").exists()


def test_reading_a_run_waits_for_neither_ott_nor_scikit_learn(ladder_folder, tmp_path):
    def imported(*arguments):
        command = [sys.executable, "-X", "importtime", "-m", "manifold_jax", *map(str, arguments)]
        lines = subprocess.run(command, capture_output=True, text=True).stderr.splitlines()
        assert not [line for line in lines if line.startswith(("error", "Traceback"))]
        return {"ott", "sklearn"} & {line.split("|")[-1].strip().partition(".")[0] for line in lines}

    assert not imported("report", shutil.copytree(ladder_folder, tmp_path / "run"))
    assert not imported("challenge", "make", ladder_folder, "--out", tmp_path / "challenge")
    assert imported("inspect", tmp_path / "challenge/public/activations.npz", "--labels=b", "--out", tmp_path / "page")
