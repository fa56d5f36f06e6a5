"""Time the encoder beside sentence-transformers: `python -m experiments.bench_encoder`.

Every call of ours gets an empty vector cache, so its time includes the writes.
"""

import json
import logging
import os
import random
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial

import numpy as np

from manifold_jax.encoder import DEFAULT_ENCODER, embed

REPEATS = 3
STARTS = 2
PROSE = """the a quiet river teacher bought seven green maps before dawn in Portugal and never asked why
    her neighbour sold unremarkable sandwiches near harbours while children argued about music"""
START_OURS = "import manifold_jax as mj; mj.embed(texts)"
START_THEIRS = f"import sentence_transformers as st; st.SentenceTransformer({DEFAULT_ENCODER!r}).encode(texts)"


def make_texts(count: int, fewest_words: int, most_words: int, seed: int) -> list[str]:
    rng, words = random.Random(seed), PROSE.split()
    return [" ".join(rng.choices(words, k=rng.randint(fewest_words, most_words))) for _ in range(count)]


def race(ours: Callable[[], object], theirs: Callable[[], object], repeats: int) -> tuple[float, float]:
    """The best time of each. They take turns, so that other load falls on both."""
    times = [(timed(ours), timed(theirs)) for _ in range(repeats)]
    return min(pair[0] for pair in times), min(pair[1] for pair in times)


def timed(job: Callable[[], object]) -> float:
    start = time.perf_counter()
    with_empty_cache(job)
    return time.perf_counter() - start


def with_empty_cache(job: Callable[[], object]) -> object:
    with tempfile.TemporaryDirectory() as folder:
        os.environ["MANIFOLD_JAX_CACHE"] = folder
        return job()


def in_new_process(code: str, texts: list[str]) -> None:
    """Offline, so that neither side waits for the hub."""
    subprocess.run(
        [sys.executable, "-c", f"import json, sys; texts = json.load(sys.stdin); {code}"],
        input=json.dumps(texts).encode(),
        env=os.environ | {"HF_HUB_OFFLINE": "1"},
        capture_output=True,
        check=True,
    )


def print_row(name: str, count: int, ours: float, theirs: float, difference: str = "") -> None:
    print(f"| {name} | {count} | {ours:.2f} | {theirs:.2f} | {theirs / ours:.2f} | {difference} |", flush=True)


def main() -> None:
    from sentence_transformers import SentenceTransformer

    logging.getLogger("manifold_jax").setLevel(logging.ERROR)  # some long texts are truncated on purpose
    reference = SentenceTransformer(DEFAULT_ENCODER)
    workloads = {
        "short": make_texts(600, 6, 22, seed=0),
        "long": make_texts(48, 120, 260, seed=1),
        "mixed": make_texts(200, 4, 22, seed=2) + make_texts(40, 23, 100, 3) + make_texts(16, 100, 260, 4),
    }
    print("| workload | texts | manifold-jax, s | sentence-transformers, s | speed-up | largest difference |")
    print("| --- | --- | --- | --- | --- | --- |")
    for name, texts in workloads.items():
        ours, theirs = partial(embed, texts), partial(reference.encode, texts)
        difference = np.abs(with_empty_cache(ours) - theirs()).max()  # also warms both up
        print_row(name, len(texts), *race(ours, theirs, REPEATS), f"{difference:.1e}")

    first = workloads["short"][:100]
    starts = partial(in_new_process, START_OURS, first), partial(in_new_process, START_THEIRS, first)
    print_row("from process start", len(first), *race(*starts, STARTS))


if __name__ == "__main__":
    main()
