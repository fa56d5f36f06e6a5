"""Time planting in a BERT against an ordinary PyTorch fine-tune of the same model and data, one after the other.

Ours is the whole `train` command, with its audit and report, from empty caches. PyTorch's is three epochs over the
training and validation rows: all weights, batch 32, rows grouped by length, fused AdamW. Its imports are not counted.
A step is compared too, at batch 64, with PyTorch training the same blocks on cached outputs of the frozen ones.
"""

import argparse
import os
import resource
import subprocess
import sys
import tempfile
import time
import timeit

import jax
import numpy as np
import torch
from transformers import AutoModelForSequenceClassification, AutoTokenizer

import manifold_jax as mj
from experiments.hardware import hardware
from manifold_jax import workflow
from manifold_jax.cli.runtime import configure_jax
from manifold_jax.encoder import DEFAULT_ENCODER
from manifold_jax.networks import Transformer
from manifold_jax.recipes import EPOCH, STAGES, grafted
from manifold_jax.training import TrainingData
from manifold_jax.training.fit import epochs, prepare

DEVICE = "cuda" if torch.cuda.is_available() else "cpu"
EPOCHS, BATCH, STEPS = 3, 32, 20


def planting(network: str, data: str, plant: str = "country=sphere") -> tuple[float, float]:
    """Seconds, and the peak in GB."""
    with tempfile.TemporaryDirectory() as folder:
        command = ["train", "--network", network, "--data", data, "--plant", plant, "--out", f"{folder}/run"]
        start, environment = time.perf_counter(), os.environ | {"MANIFOLD_JAX_CACHE": f"{folder}/cache"}
        subprocess.run(
            [sys.executable, "-m", "manifold_jax", *command], env=environment, check=True, capture_output=True
        )
        seconds = time.perf_counter() - start
        print(mj.load_audit(f"{folder}/run")["summary"])
    return seconds, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 2**20


def batches(network: str, data: mj.Dataset, size: int) -> tuple[torch.nn.Module, list[dict]]:
    tokenizer, texts = AutoTokenizer.from_pretrained(network), [*data.train.texts, *data.validation.texts]
    labels = torch.tensor(np.concatenate([data.train.labels, data.validation.labels])).float()
    ids = tokenizer(texts, truncation=True)["input_ids"]
    groups = torch.tensor([len(one) for one in ids]).argsort().split(size)
    model = AutoModelForSequenceClassification.from_pretrained(
        network, num_labels=labels.shape[1], problem_type="multi_label_classification"
    )
    padded = (tokenizer.pad({"input_ids": [ids[row] for row in rows]}, return_tensors="pt") for rows in groups)
    found = [{**one.to(DEVICE), "labels": labels[rows].to(DEVICE)} for one, rows in zip(padded, groups, strict=True)]
    return model.to(DEVICE).train(), found


def fine_tuning(network: str, data: mj.Dataset) -> float:
    start = time.perf_counter()
    model, found = batches(network, data, BATCH)
    optimiser = torch.optim.AdamW(model.parameters(), 5e-5, fused=True)
    for index in torch.cat([torch.randperm(len(found)) for _ in range(EPOCHS)]):
        optimiser.zero_grad()
        (loss := model(**found[index]).loss).backward()
        optimiser.step()
    loss.item()
    return time.perf_counter() - start


def our_step(name: str, data: mj.Dataset, plant: dict[str, str]) -> tuple[float, Transformer]:
    """Milliseconds, and the network."""
    settings, data = workflow.plan(data, plant, [STAGES["sealed"]], workflow.Options(network=name))
    network = settings.network(stage := settings.stages[0])
    stream = epochs(settings, stage, *prepare(settings, stage, TrainingData.of(data, 1, network)), None)
    seconds = timeit.repeat(lambda: jax.block_until_ready(next(stream)), number=1, repeat=4)[1:]
    return 1000 * np.median(seconds) / EPOCH, network


def their_step(network: str, data: mj.Dataset, lowest: int) -> float:
    """Milliseconds, on a batch of median length."""
    model, found = batches(network, data, grafted.BATCH_SIZE)
    batch, blocks = found[len(found) // 2], model.bert.encoder.layer[lowest:]
    with torch.no_grad():
        cached = model.eval()(**batch, output_hidden_states=True).hidden_states[lowest]
    trained = torch.nn.Sequential(*blocks, model.bert.pooler, model.classifier)
    optimiser = torch.optim.AdamW(trained.parameters(), 5e-5, fused=True)

    def step() -> float:
        optimiser.zero_grad()
        (loss := torch.nn.functional.binary_cross_entropy_with_logits(trained(cached), batch["labels"])).backward()
        optimiser.step()
        return loss.item()

    return 1000 * np.median(timeit.repeat(step, number=1, repeat=STEPS))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--network", default=DEFAULT_ENCODER)
    parser.add_argument("--data", default="bluedot", help="with a label `country` (default: download BlueDot's)")
    given = parser.parse_args()
    configure_jax()
    data = mj.load_data(given.data)
    (ours, peak), theirs = planting(given.network, given.data), fine_tuning(given.network, data)
    step, network = our_step(given.network, data, {"country": "sphere"})
    slower = their_step(given.network, data, network.lowest)
    print(f"{hardware()}; torch {torch.__version__}")
    print(f"planting, audit and report: {ours:.0f} s and {peak:.1f} GB; fine-tune: {theirs:.0f} s; {ours / theirs:.2f}")
    print(f"a step: {step:.1f} ms; PyTorch's: {slower:.1f} ms; {slower / step:.1f} times as fast")


if __name__ == "__main__":
    main()
