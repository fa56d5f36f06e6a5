"""Time every command and library entry, cold and warm, at the usual size and at ten times it, with peak memory.

Cold has an empty cache of compiled programs and, for `embed`, of vectors. A warm command is a second process, and a
warm library call is the second in its process. Library times leave out imports.
"""

import argparse
import csv
import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from experiments.hardware import hardware
from manifold_jax.data.corpus import generate
from manifold_jax.report.tables import Table, markdown

# A command, a call, and what the call needs first. OUT is a new name each time, and "run" is made on the way.
DATA = "data = mj.embed_dataset(mj.load_data('rows.csv', targets=['country']))"
ENTRIES = {
    "load data": (None, "mj.load_data('rows.csv')", ""),
    "embed": (None, "mj.embed_dataset(data)", "data = mj.load_data('rows.csv')"),
    "train": ("train --data rows.csv --plant country=sphere --out OUT", "mj.train(data, PLANT, OUT)", DATA),
    "ladder": ("ladder --data rows.csv --out OUT", "mj.ladder(data, PLANT, OUT)", DATA),
    "audit": ("audit run", "mj.audit_run('run')", ""),
    "report": ("report run", "mj.write_report('run')", ""),
    "export": ("export run --out OUT", "mj.export_run('run', OUT)", ""),
    "challenge make": ("challenge make run --out OUT", "mj.challenge.make('run', OUT)", ""),
    "challenge score": (
        "challenge score challenge challenge/answer/truth.npz",
        "mj.challenge.score('challenge', 'challenge/answer/truth.npz')",
        "",
    ),
    "inspect": ("inspect export/activations.npz", "mj.inspect_layer('export/activations.npz')", ""),
    "predict": ("predict run Peru", "mj.predict('run', texts)", "texts = mj.load_splits('run').test.texts"),
    "interventions": (
        None,
        "edit(run, h).block_until_ready()",
        "run = mj.load('run'); h = run.hidden(mj.load_splits('run').test.x); site = run.site('country')\n"
        "edit = jax.jit(lambda run, h: run.tail(mj.interventions.swap(site, h, h[:, ::-1])))",
    ),
}
KEPT = {"train": "run", "export": "export", "challenge make": "challenge"}
CALL = """
import time, jax, manifold_jax as mj
from manifold_jax import *
from manifold_jax.challenge import *
PLANT = dict(country="sphere")
{needs}
for OUT in "out-first", "out-second":
    start = time.perf_counter()
    {call}
    print(time.perf_counter() - start)
"""


def measured(folder: Path, *arguments: str) -> tuple[float, float, str]:
    """The seconds, peak gigabytes and output of a Python process."""
    environment, start = os.environ | {"MANIFOLD_JAX_CACHE": str(folder / "cache")}, time.perf_counter()
    with tempfile.TemporaryFile("w+") as output, tempfile.TemporaryFile("w+") as errors:
        process = subprocess.Popen(
            [sys.executable, *arguments], cwd=folder, env=environment, stdout=output, stderr=errors
        )
        _, status, usage = os.wait4(process.pid, 0)
        output.seek(0), errors.seek(0)
        if status:
            raise RuntimeError(errors.read() + output.read())
        return time.perf_counter() - start, usage.ru_maxrss / 1e6, output.read()


def write_rows(path: Path, corpora: int) -> int:
    """The built-in corpus for several seeds. Mere copies would leave the audit few unseen rows to judge."""
    rows = [
        [text, *labels]
        for seed in range(corpora)
        for split in generate(seed).splits.values()
        for text, labels in zip(split.texts, split.labels.tolist(), strict=True)
    ]
    with path.open("w", newline="") as file:
        csv.writer(file).writerows([["text", *generate().label_names], *rows])
    return len(rows)


def entry(folder: Path, name: str) -> list[str]:
    command, call, needs = ENTRIES[name]
    _, peak, output = measured(folder, "-c", CALL.format(call=call, needs=needs))
    cells = ["-", "-", *(f"{float(seconds):.3g}" for seconds in output.split())]
    shutil.rmtree(folder / "cache" / "compiled", ignore_errors=True)
    for index, out in enumerate(["out-cold", KEPT.get(name, "out-warm")] if command else []):
        seconds, memory, _ = measured(folder, "-m", "manifold_jax", *command.replace("OUT", out).split())
        cells[index], peak = f"{seconds:.3g}", max(peak, memory)
    for out in folder.glob("out-*"):
        shutil.rmtree(out)
    return [name, *cells, f"{peak:.1f}"]


def large(folder: Path, rows: int) -> list[str]:
    """Train, audit and report on ready vectors of width 384."""
    rng = np.random.default_rng(0)
    labels, x = rng.integers(0, 2, (rows, 8), dtype=np.uint8), rng.standard_normal((rows, 384), dtype=np.float32)
    x[:, :8] += 6 * labels
    np.savez(folder / "rows.npz", x=x, labels=labels, label_names=list("abcdefgh"))
    del x
    command = f"-m manifold_jax train --data rows.npz --plant a=sphere --seeds 2 --out {rows}"
    seconds, peak, _ = measured(folder, *command.split())
    return [f"{rows:,}", f"{seconds:.3g}", f"{peak:.1f}"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=["1", "10", "vectors"], help="sizes, or 'vectors'")
    print(hardware(), end="\n\n")
    for part in parser.parse_args().parts:
        with tempfile.TemporaryDirectory() as scratch:
            folder = Path(scratch)
            if part == "vectors":
                rows = [large(folder, count) for count in (5_000, 50_000, 500_000)]
                table = Table("`train --seeds 2` on ready vectors, cold", ["rows", "seconds", "peak GB"], rows)
            else:
                title = f"{write_rows(folder / 'rows.csv', int(part)):,} sentences, one seed, in seconds"
                header = ["", "command, cold", "command, warm", "library, cold", "library, warm", "peak GB"]
                table = Table(title, header, [entry(folder, name) for name in ENTRIES])
            print(markdown(table), flush=True)


if __name__ == "__main__":
    main()
