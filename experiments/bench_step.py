"""Time the full gfal_plus step against hand-tuned PyTorch and against ott with its defaults, in one run.

Every side trains the sphere at batch 256 and draws its own batches and anchors. The two fast sides run 50
Sinkhorn iterations; default ott runs to its own threshold. Sides take turns, and each one's median counts.
Both libraries use a GPU if there is one, at full float32 precision.
"""

import multiprocessing
import statistics
import time
import timeit
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from functools import partial
from unittest import mock

import jax
import jax.numpy as jnp
import joblib
import numpy as np
import torch
from ott.geometry.pointcloud import PointCloud
from ott.solvers import linear

import manifold_jax as mj
from experiments.hardware import hardware
from experiments.torch_step import STAGE, Baseline, graphed
from manifold_jax import workflow
from manifold_jax.cli.runtime import configure_jax
from manifold_jax.models import Settings
from manifold_jax.recipes import EPOCH
from manifold_jax.training import TrainingData, fit
from manifold_jax.training.fit import epochs, prepare
from manifold_jax.transport import EPSILON

BATCH, ITERATIONS, ROUNDS, MANY = 256, 50, 9, 16


def planned(seeds: int) -> tuple:
    options = workflow.Options(seeds=seeds, batch_size=BATCH, sinkhorn_iterations=ITERATIONS)
    return workflow.plan(mj.load_data(), {"country": "sphere"}, [STAGE], options)


def stream_of(settings: Settings, data: mj.Dataset) -> Iterator:
    rows, stage = (
        TrainingData.of(data, len(settings.seeds)),
        replace(STAGE, steps=max(STAGE.steps, EPOCH * (ROUNDS + 1))),
    )
    return epochs(settings, stage, *prepare(settings, stage, rows), None)


def ours(seeds: int) -> Callable[[], object]:
    """A call that trains one more epoch, through the code that `fit` runs. It is compiled on return."""
    stream = stream_of(*planned(seeds))
    jax.block_until_ready(next(stream))
    return lambda: jax.block_until_ready(next(stream))


def default_ott() -> Callable[[], object]:
    """Our step, with ott's stock solver for transport. Only epsilon is set, since it defines the loss."""

    def costs(codes: jax.Array, anchors: jax.Array, iterations: int) -> jax.Array:
        return jnp.full(len(codes), linear.solve(PointCloud(codes, anchors, epsilon=EPSILON)).reg_ot_cost)

    settings, data = planned(1)
    settings = replace(settings, sinkhorn_iterations=2000)  # ott's own cap; it also makes this a separate program
    stream = stream_of(settings, data)
    with mock.patch("manifold_jax.losses.shape.transport_costs", costs):
        jax.block_until_ready(next(stream))
    return lambda: jax.block_until_ready(next(stream))


def baselines(seeds: int) -> list[Callable[[], None]]:
    """For each seed, a call that trains one more epoch on PyTorch's default device."""
    settings, data = planned(1)
    rows = TrainingData.of(data, 1)
    recipe, (x, labels) = prepare(settings, STAGE, rows)[0], (torch.tensor(np.array(a)).float() for a in rows.train[:2])
    starts = [recipe.initial(jax.random.key(seed), ()) for seed in range(seeds)]
    return [partial(Baseline(start, settings.sites[0].column, ITERATIONS).epoch, x, labels, BATCH) for start in starts]


def on_cores(threads: int) -> Callable[[], object]:
    (epoch,) = baselines(1)
    epoch()
    return lambda: (torch.set_num_threads(threads), epoch())


def on_gpu(epochs: list[Callable[[], None]]) -> Callable[[], object]:
    return lambda: ([epoch() for epoch in epochs], torch.cuda.synchronize())


def milliseconds(sides: dict[str, Callable[[], object]]) -> dict[str, float]:
    """Each side's median time for one step."""
    times: dict[str, list[float]] = {name: [] for name in sides}
    for _ in range(ROUNDS):
        for name, epoch in sides.items():
            time.sleep(0.1)  # the last side's threads stop spinning
            start = time.perf_counter()
            epoch()
            times[name].append(1000 * (time.perf_counter() - start) / EPOCH)
    return {name: statistics.median(values) for name, values in times.items()}


def pytorch_process(barrier: object) -> float:
    epoch = on_cores(1)
    barrier.wait()
    return milliseconds({"own": epoch})["own"]


def sealed_seconds() -> tuple[float, float, float]:
    """Once compiled: one sealed seed's training, its audit, and the part of an audit that all seeds share."""

    def seconds(call: Callable[[], object]) -> float:
        return statistics.median(timeit.repeat(call, number=1, repeat=4)[1:])

    stage = mj.recipes.STAGES["sealed"]
    settings, data = workflow.plan(mj.load_data(), {"country": "sphere"}, [stage], workflow.Options(seeds=3))
    rows, alone = TrainingData.of(data, len(settings.seeds)), replace(settings, seeds=(0,))
    run, own = fit(settings, stage, rows)[0], TrainingData.of(data, len(alone.seeds))
    one, three = (seconds(partial(mj.audit_run, seeds, data)) for seeds in (run.only(0), run))
    return seconds(lambda: fit(alone, stage, own)), (three - one) / 2, one - (three - one) / 2


def race_on_cpu(sides: dict[str, Callable[[], object]]) -> tuple[dict[str, float], float, float]:
    """Every side's time, and PyTorch's best for one seed and for each of many."""
    cores, spawn = joblib.cpu_count(), multiprocessing.get_context("spawn")
    threads = {f"PyTorch, {count} thread(s)": on_cores(count) for count in sorted({1, cores})}
    times = milliseconds(sides | threads)
    with spawn.Manager() as manager, ProcessPoolExecutor(cores, spawn) as pool:
        shared = 1 / sum(1 / own for own in pool.map(pytorch_process, [manager.Barrier(cores)] * cores))
    single = min(times[name] for name in threads)
    return times | {"PyTorch, a process per core": shared}, single, min(single, shared)


def race_on_gpu(sides: dict[str, Callable[[], object]]) -> tuple[dict[str, float], float, float]:
    torch.set_default_device("cuda")
    eager, *each = baselines(1 + MANY)
    graphs = [graphed(epoch) for epoch in each]
    one, many = "PyTorch, a CUDA graph", f"PyTorch, {MANY} graphs at once"
    times = milliseconds(sides | {"PyTorch, eager": on_gpu([eager]), one: on_gpu(graphs[:1]), many: on_gpu(graphs)})
    times[many] /= MANY
    return times, times[one], times[many]


def main() -> None:
    configure_jax()
    race = race_on_gpu if jax.default_backend() == "gpu" else race_on_cpu
    times, single, many = race({"ours": ours(1), f"ours, {MANY} seeds": ours(MANY), "default ott": default_ott()})
    times[f"ours, {MANY} seeds"] /= MANY
    training, auditing, shared = sealed_seconds()

    print(f"{hardware()}; torch {torch.__version__}\nmilliseconds per step and seed")
    for name, value in times.items():
        print(f"  {name:<30}{value:7.3f}")
    print(f"one seed: {single / times['ours']:.1f}x PyTorch, {times['default ott'] / times['ours']:.1f}x default ott")
    print(f"a sealed seed trains in {training:.2f} s, or {1000 * training / single:.0f} PyTorch steps")
    print(f"it is audited in {auditing:.2f} s, after {shared:.2f} s for the plain model, floor and null")
    print(f"{MANY} seeds: {many / times[f'ours, {MANY} seeds']:.1f}x PyTorch")


if __name__ == "__main__":
    main()
