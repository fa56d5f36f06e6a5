"""Other packages' methods, each from a challenge's public part to a submission. `pip install '.[peers]'` has them."""

import contextlib
import io
from collections.abc import Callable, Iterator
from functools import partial
from importlib.util import find_spec
from typing import Any

import numpy as np

from manifold_jax.challenge import Public
from manifold_jax.challenge.baselines import tuned
from manifold_jax.challenge.learned import BATCH, DAS_STEPS, EXPANSION, SAE_STEPS
from manifold_jax.challenge.public import tail_logits
from manifold_jax.challenge.weights import causal

SMDS_ROWS = 1500  # it factorises a matrix of all pairs
SAES = {  # chosen on a run that the leaderboard does not use, for about 16 active latents
    "Standard": {"l1_coefficient": 1.5, "l1_warm_up_steps": 100},
    "TopK": {"k": 16},
    "JumpReLU": {"l0_coefficient": 0.3, "l0_warm_up_steps": 100, "jumprelu_bandwidth": 1.0},
}


def sae(architecture: str, public: Public) -> Any:
    import sae_lens
    import torch
    from sae_lens.config import SAETrainerConfig

    torch.manual_seed(0)
    rows = torch.tensor(public.x)
    sizes = {"d_in": rows.shape[1], "d_sae": EXPANSION * rows.shape[1]}
    config = getattr(sae_lens, f"{architecture}TrainingSAEConfig")(**sizes, **SAES[architecture])
    batches = (rows[torch.randint(len(rows), (BATCH,))] for _ in range(SAE_STEPS))
    schedule = SAETrainerConfig(SAE_STEPS * BATCH, BATCH, lr=5e-3, lr_end=0.0, lr_decay_steps=SAE_STEPS // 3)
    with contextlib.redirect_stderr(io.StringIO()):  # its progress bar
        return sae_lens.SAETrainer(schedule, getattr(sae_lens, f"{architecture}TrainingSAE")(config), batches).fit()


def supervised_mds(public: Public) -> Iterator[np.ndarray]:
    """Its projection, for each of its hypotheses that suits the label."""
    from smds import SupervisedMDS

    rows = np.random.default_rng(0).permutation(len(public.x))[:SMDS_ROWS]
    for shape in ["cluster", "discrete_circular"] if public.head.kind.discrete else ["cluster", "euclidean", "spiral"]:
        y = (public.strata if shape == "cluster" else public.y)[rows].astype(float)
        projection = SupervisedMDS(manifold=shape, n_components=public.dim).fit(public.x[rows], y).W_.T
        yield projection[:, np.linalg.norm(projection, axis=0) > 1e-4 * np.linalg.norm(projection)]


def pyvene_das(public: Public) -> Iterator[np.ndarray]:
    """Its intervention and its start, under our loss and budget."""
    import torch
    from pyvene import LowRankRotatedSpaceIntervention

    x, labels = torch.tensor(public.x), torch.tensor(public.data.train.labels).float()
    tail, own = {name: torch.tensor(a) for name, a in public.tail.items()}, public.head.columns
    chances, losses = torch.tensor(1 / np.bincount(public.strata)[public.strata]), torch.nn.functional
    others = [head.column for head in public.heads if head != public.head]
    for start, rate in enumerate((0.03, 0.02, 0.05)):
        torch.manual_seed(start)
        swap = LowRankRotatedSpaceIntervention(embed_dim=x.shape[1], low_rank_dimension=public.dim)
        optimiser = torch.optim.Adam(swap.parameters(), rate)
        schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimiser, DAS_STEPS)
        for base, donor in torch.multinomial(chances, DAS_STEPS * 2 * BATCH, True).reshape(-1, 2, BATCH):
            logits = tail_logits(tail, swap(x[base], x[donor]))
            said, wanted = logits[:, own], labels[donor][:, own]
            if public.head.kind.discrete:
                loss = (losses.binary_cross_entropy_with_logits if public.head.binary else losses.cross_entropy)(
                    said, wanted
                )
            else:
                loss = losses.mse_loss(said, wanted) / (2 * public.head.kind.spread**2)
            rest = losses.binary_cross_entropy_with_logits(logits[:, others], labels[base][:, others], reduction="sum")
            optimiser.zero_grad()
            (loss + rest / BATCH).backward()
            optimiser.step()
            schedule.step()
        yield swap.rotate_layer.weight.detach().numpy()


def installed() -> tuple[dict[str, dict[str, Callable]], list[str]]:
    """For each track the methods that can run here, and the packages that are absent."""
    every = [("sae_lens", "activations", f"SAELens {name}", partial(sae, name)) for name in SAES]
    every += [("smds", "activations", "SMDS", tuned(supervised_mds))]
    every += [("pyvene", "weights", "pyvene's DAS", tuned(pyvene_das, causal))]
    found: dict[str, dict[str, Callable]] = {"activations": {}, "weights": {}}
    for package, track, name, method in every:
        if find_spec(package):
            found[track][name] = method
    return found, sorted({package for package, *_ in every if not find_spec(package)})
