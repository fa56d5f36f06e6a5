import json
import re
import subprocess
from importlib.metadata import version
from pathlib import Path
from unittest import mock

import manifold_jax as mj

CELLS = json.loads((Path(__file__).parents[1] / "notebooks" / "colab.ipynb").read_text())["cells"]
CODE = ["".join(cell["source"]) for cell in CELLS if cell["cell_type"] == "code"]


def test_every_cell_runs_in_one_process(texts, monkeypatch):
    monkeypatch.chdir(texts)
    names = {}
    for cell in CODE[:-2]:  # the transformer's tests run the last two
        for name, value in {"DATA": ".", "SEEDS": 2, "STEPS": 1200, "SAVE_TO": "my drive/run"}.items():
            cell = re.sub(f"^{name} = .*(?=  # @param)", f"{name} = {value!r}", cell, flags=re.M)
        with mock.patch("subprocess.run", side_effect=AssertionError):
            exec(cell, names)
    assert names["followed"].min() > 0.8
    assert mj.load(texts / "my drive" / "run").seeds == (0, 1)


def test_the_install_keeps_the_runtimes_jax():
    done = subprocess.CompletedProcess([], 0)
    with (
        mock.patch("importlib.util.find_spec", return_value=None),
        mock.patch("subprocess.run", return_value=done) as run,
    ):
        exec(CODE[0], {})
    assert {f"jax=={version('jax')}", f"jaxlib=={version('jaxlib')}"} < set(run.call_args.args[0])
