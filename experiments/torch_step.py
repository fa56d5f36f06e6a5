"""The gfal_plus step on the sphere in PyTorch, tuned by hand: the baseline for `bench_step`.

It solves both transport problems as one batch on a precomputed kernel with no autograd, stacks the five tail
passes, draws a whole epoch's random numbers at once, and uses fused AdamW. On a GPU, an epoch is one CUDA graph.
"""

import math
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from manifold_jax.geometry import Sphere
from manifold_jax.geometry.base import HEADROOM, MIN_RADIUS, SHARPNESS
from manifold_jax.networks.mlp import BIAS_GAIN, CODE_GAIN
from manifold_jax.recipes import EPOCH, STAGES
from manifold_jax.transport import CLAMP, EPSILON

SPHERE, STAGE = Sphere(), STAGES["gfal_plus"]
bce = F.binary_cross_entropy_with_logits


def point(azimuth: Tensor, height: Tensor, radius: Tensor) -> Tensor:
    ring = (1 - height**2).clamp_min(1e-12).sqrt()
    return torch.stack([ring * azimuth.cos(), ring * azimuth.sin(), height], -1) * (radius / SPHERE.scale)[..., None]


class Baseline:
    """Starts from our trainable weights for one seed. Its input is scaled beforehand, as ours is."""

    def __init__(self, weights: Mapping[str, Any], column: int, iterations: int) -> None:
        def leaf(array: Any) -> Tensor:
            return torch.tensor(np.array(array, order="C"), requires_grad=True)

        layers = weights["below"] + weights["above"]
        self.layers = [(leaf(layer["kernel"].T), leaf(layer["bias"])) for layer in layers]
        self.adversaries = leaf(weights["adversaries"][0])
        self.parameters = [*(tensor for layer in self.layers for tensor in layer), self.adversaries]
        self.optimiser = torch.optim.AdamW(self.parameters, STAGE.learning_rate, fused=True, capturable=True)
        self.column, self.iterations = column, iterations
        self.term_weights = torch.tensor([STAGE.weights[name] for name in STAGE.weights])
        self.radii = torch.tensor([[SPHERE.outer], [SPHERE.inner]])

    @torch.no_grad()
    def plans(self, z: Tensor, anchors: Tensor, y: Tensor) -> Tensor:
        """The mixture's plan and the classes' plan, with rows that sum to one."""
        z, anchors = z - z.mean(0), anchors - anchors.mean(0)
        squares = anchors.square().sum(1)
        cost = torch.addmm(squares * (z.norm() / anchors.norm() / EPSILON), z, anchors.T, alpha=-2 / EPSILON)
        same = 1 - (y[:, None] - y).abs_()
        cost = torch.stack([cost, cost.add(1 - same, alpha=1e6)])
        cost -= cost.amin(2, keepdim=True)
        cost -= cost.amin(1, keepdim=True)
        kernel = cost.clamp_max_(CLAMP).neg_().exp_()
        kernel[1] *= same
        flipped, u = kernel.mT.contiguous(), torch.ones(2, 1, len(z))
        for _ in range(self.iterations):
            v = torch.bmm(u, kernel).reciprocal_()
            u = torch.bmm(v, flipped).reciprocal_()
        return kernel.mul_(v).mul_(u.mT)

    def terms(self, x: Tensor, labels: Tensor, anchors: Tensor) -> Tensor:
        """Each term's value, in the stage's order."""
        first, second, third, (w4, b4), (w5, b5) = self.layers
        n, y = len(x), labels[:, self.column]
        a, r = F.linear(F.linear(F.linear(x, *first).relu_(), *second).relu_(), *third).split([3, len(w4) - 3], 1)
        a1, a2, a3 = a.unbind(1)
        rad = MIN_RADIUS + HEADROOM * SPHERE.outer * a3.sigmoid()
        z, r = point(a1, a2.tanh(), rad), r.relu()
        score = SHARPNESS * ((rad - SPHERE.outer) ** 2 - (rad - SPHERE.inner) ** 2)

        own = torch.where(y[:, None] > 0, anchors[1], anchors[0])
        sums = self.plans(z, own, y) @ torch.cat([own, own.square().sum(1, keepdim=True)], 1)
        mix, within = (z * (z - 2 * sums[..., :3])).sum(2) + sums[..., 3]
        members = torch.stack([1 - y, y])
        counts = members.sum(1)
        shares = (counts >= 2) / counts.clamp_min(1) / (counts >= 2).sum()

        codes = torch.cat([z, anchors.flatten(0, 1), z.detach(), z.detach()])
        rests = torch.cat([r, r, r, r.detach(), r.detach().mean(0).expand(n, -1)])
        states = torch.cat([CODE_GAIN * codes, rests], 1)
        logits = F.linear(F.linear(states, w4, BIAS_GAIN * b4).relu_(), w5, b5)
        task, negative, positive, _, _ = logits.view(5, n, -1).unbind()
        _, low, high, *frozen = logits[:, self.column].view(5, n).unbind()
        held = torch.stack(frozen)
        spill = ((positive - negative).square().sum() - (high - low).square().sum()) / (n * (len(w5) - 1))

        h = torch.cat([z + SPHERE.offset, r], 1)
        reversed_h = 2 * h.detach() - h
        judges = torch.stack([self.adversaries[0, :-1], F.pad(self.adversaries[1, :-4], (3, 0))])
        guesses = F.linear(reversed_h, judges, self.adversaries[:, -1])
        whole, rest = bce(guesses, y[:, None].expand(-1, 2), reduction="none").mean(0)
        centred, signs = h - h.mean(0), y - y.mean()
        leaks = (signs @ centred / n).square() / (centred.square().mean(0) * signs.square().mean() + 1e-6)

        values = {
            "task": bce(task, labels),
            "mix_ot": mix.mean(),
            "class_ot": shares @ members @ within,
            "radius": F.mse_loss(rad, SPHERE.outer + (SPHERE.inner - SPHERE.outer) * y),
            "score": bce(score, y),
            "causal": F.softplus(-high).mean() + F.softplus(low).mean() + spill / 2,
            "tail": bce(held, y.expand(2, -1)) + F.smooth_l1_loss(held, score.detach().expand(2, -1)),
            "adversary": whole,
            "leak": leaks.sum(),
            "complement_adversary": rest,
            "complement_leak": leaks[3:].sum(),
        }
        return torch.stack([values[name] for name in STAGE.weights])

    def epoch(self, x: Tensor, labels: Tensor, batch_size: int) -> None:
        picks = torch.randint(len(x), (EPOCH, batch_size))
        turn, height, jitter = torch.rand(3, EPOCH, 2, batch_size)
        radius = self.radii + SPHERE.band * (jitter - 0.5)
        for picked, anchors in zip(picks, point(2 * math.pi * turn, 2 * height - 1, radius), strict=True):
            self.optimiser.zero_grad()
            (self.term_weights @ self.terms(x.index_select(0, picked), labels[picked], anchors)).backward()
            torch.nn.utils.clip_grad_norm_(self.parameters, 1.0, foreach=True)
            self.optimiser.step()


def graphed(epoch: Callable[[], None]) -> Callable[[], None]:
    """A call that starts an epoch's kernels all at once, on a stream of its own so that seeds overlap."""
    graph, stream = torch.cuda.CUDAGraph(), torch.cuda.Stream()
    stream.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(stream):
        epoch()
    with torch.cuda.graph(graph, stream=stream, capture_error_mode="thread_local"):  # JAX's threads use the GPU too
        epoch()

    def replay(_owner_of_the_tensors: object = epoch) -> None:
        with torch.cuda.stream(stream):
            graph.replay()

    return replay
