"""Time the everyday commands beside those of an earlier commit. Both are warm, and they take turns."""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from experiments.hardware import hardware
from manifold_jax.folders import cache_folder
from manifold_jax.report.tables import Table, markdown

ROOT, TRAIN = Path(__file__).parents[1], "train --data DATA --plant country=sphere --out OUT"
COMMANDS = {  # each, and the most that it should take as a share of the earlier commit's time
    "train": (TRAIN, 1.0),
    "ladder": ("ladder --data DATA --out OUT", 1.0),
    "train --seeds 16": (f"{TRAIN} --seeds 16", 1.5),
    "audit, 16 seeds": ("audit MANY", 0.5),
    "predict": ("predict ONE NEW", 0.5),
}


def seconds(code: Path, runs: Path, name: str, data: str, turn: int) -> float:
    words = {"DATA": data, "OUT": runs / f"{name} {turn}", "NEW": f"Nadia sang in Peru at {time.time()}."}
    words |= {"ONE": runs / "train 1", "MANY": runs / "train --seeds 16 1"}
    arguments = [str(words.get(word, word)) for word in COMMANDS[name][0].split()]
    arguments += ["--steps", "100"] * (turn == 0 and "OUT" in COMMANDS[name][0])  # enough to compile every program
    environment, start = os.environ | {"MANIFOLD_JAX_CACHE": str(cache_folder())}, time.perf_counter()
    command = [sys.executable, "-m", "manifold_jax", *arguments]
    done = subprocess.run(command, cwd=code, env=environment, capture_output=True, text=True)
    if done.returncode == 2 or "Traceback" in done.stderr:
        raise RuntimeError(done.stderr)
    return time.perf_counter() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--against", default="1f3ffdc", metavar="COMMIT")
    parser.add_argument(
        "--data", default="bluedot", type=lambda name: os.path.abspath(name) if os.path.exists(name) else name
    )
    parser.add_argument("--rounds", type=int, default=3, help="after one that warms the caches")
    given, rows = parser.parse_args(), []
    with tempfile.TemporaryDirectory() as scratch:
        archive = subprocess.run(["git", "archive", given.against], cwd=ROOT, check=True, capture_output=True)
        subprocess.run(["tar", "-x", "-C", scratch], input=archive.stdout, check=True)
        sides = (Path(scratch), Path(scratch, "then")), (ROOT, Path(scratch, "now"))
        for name, (_, target) in COMMANDS.items():
            turns = [[seconds(*side, name, given.data, turn) for side in sides] for turn in range(1 + given.rounds)]
            then, now = map(statistics.median, zip(*turns[1:], strict=True))
            rows.append([f"`{name}`", f"{then:.1f}", f"{now:.1f}", f"{now / then:.2f}", f"{target:.1f}"])
            print(*rows[-1], file=sys.stderr)
    header = ["command", given.against, "now", "ratio", "target"]
    print(hardware(), markdown(Table(f"Seconds, as the median of {given.rounds}", header, rows)), sep="\n\n")


if __name__ == "__main__":
    main()
