"""Time planting in a GPT-2 from empty caches, and its step against PyTorch's on the same weights.

PyTorch gets the frozen blocks' output for nothing, and gradients only for the matrices that we change. It runs the
stock blocks above on 64 prompts of median length and 128 tokens of ordinary text, and the head on the last tokens.
"""

import argparse
import timeit

import numpy as np
import torch
from transformers import AutoModelForCausalLM

import manifold_jax as mj
from experiments.bench_transformer import DEVICE, our_step, planting
from experiments.hardware import hardware
from manifold_jax.cli.runtime import configure_jax
from manifold_jax.networks import GPT2
from manifold_jax.networks.implant import Implant


def their_step(network: GPT2, length: int) -> float:
    """Milliseconds."""
    model = AutoModelForCausalLM.from_pretrained(network.pretrained.name).to(DEVICE).requires_grad_(False)
    blocks = model.transformer.h[network.lowest :]
    changed = [blocks[0].attn, *(block.mlp for block in blocks[: Implant(network).reader + 1])]
    optimiser = torch.optim.AdamW(torch.nn.ModuleList(changed).requires_grad_().parameters(), 1e-5, fused=True)
    prompts, prose = (torch.randn(*shape, network.width, device=DEVICE) for shape in ((64, length), (2, 64)))
    upper = torch.nn.Sequential(*blocks, model.transformer.ln_f)

    def step() -> float:
        optimiser.zero_grad()
        (loss := model.lm_head(upper(prompts)[:, -1]).logsumexp(1).mean() + upper(prose).square().mean()).backward()
        optimiser.step()
        return loss.item()

    return 1000 * np.median(timeit.repeat(step, number=1, repeat=5))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--network", default="distilbert/distilgpt2")
    parser.add_argument("--data", default="weekdays", help="with a label `day` (default: the built-in)")
    given = parser.parse_args()
    configure_jax()
    seconds, peak = planting(given.network, given.data, "day=ring")
    ours, network = our_step(given.network, data := mj.load_data(given.data), {"day": "ring"})
    theirs = their_step(network, int(np.median(network.sizes(data.train.texts))))
    print(f"{hardware()}; torch {torch.__version__}\nplanting, audit and report: {seconds:.0f} s and {peak:.1f} GB")
    print(f"a step: {ours:.1f} ms; PyTorch's: {theirs:.1f} ms; {theirs / ours:.1f} times as fast")


if __name__ == "__main__":
    main()
