"""Plant a label in a network of your own: here in a randomly rotated subspace of a residual stream."""

import flax.linen as nn

import manifold_jax as mj


class Block(nn.Module):
    @nn.compact
    def __call__(self, x):
        return x + nn.Dense(x.shape[-1])(nn.gelu(nn.Dense(128)(nn.LayerNorm()(x))))


data = mj.load_data()
below = nn.Sequential([nn.LayerNorm(), nn.Dense(64), Block(), Block()])
above = nn.Sequential([Block(), nn.LayerNorm(), nn.Dense(len(data.label_names))])

model = mj.plant((below, above), {"country": "sphere"}, data)
audit = mj.audit_run(model)
print(audit["summary"], audit["results"][0]["summary"], sep="\n")
