"""Plant a label in a network of your own: here a residual one, with layer norm and GELU."""

import flax.linen as nn
import jax
import optax

import manifold_jax as mj
from manifold_jax import interventions, losses

data = mj.embed_dataset(mj.load_data())
site = mj.Site("country", data.column("country"), mj.Sphere())
WEIGHTS = {losses.task: 8, losses.class_ot: 2, losses.radius: 4, losses.causal: 2, losses.tail: 0.5, losses.leak: 0.2}


class Encoder(nn.Module):
    @nn.compact
    def __call__(self, x):
        x = nn.Dense(96)(nn.LayerNorm()(x))
        x += nn.Dense(96)(nn.gelu(nn.Dense(96)(nn.LayerNorm()(x))))
        return mj.Bottleneck((site,))(nn.Dense(32)(nn.LayerNorm()(x)))


encoder, tail = Encoder(), nn.Sequential([nn.Dense(64), nn.gelu, nn.Dense(len(data.label_names))])
x, labels, key = jax.numpy.array(data.train.x), jax.numpy.array(data.train.labels, float), jax.random.key(0)
params = encoder.init(key, x[:1]), tail.init(key, jax.numpy.zeros(32))
optimiser = optax.chain(optax.clip_by_global_norm(1), optax.adamw(optax.cosine_decay_schedule(3e-3, 2000)))


def loss(params, key):
    row_key, anchor_key = jax.random.split(key)
    rows, anchors = jax.random.choice(row_key, len(x), (128,)), losses.draw_anchors(anchor_key, site, 128)
    batch = losses.Forward(site, encoder.apply(params[0], x[rows]), labels[rows], tail.bind(params[1]), anchors)
    return sum(weight * term(batch) for term, weight in WEIGHTS.items())


def step(state, key):
    updates, moments = optimiser.update(jax.grad(loss)(state[0], key), state[1], state[0])
    return (optax.apply_updates(state[0], updates), moments), None


(params, _), _ = jax.lax.scan(step, (params, optimiser.init(params)), jax.random.split(key, 2000))

h, y = encoder.apply(params[0], data.test.x), data.test.labels[:, site.column]
swapped = tail.apply(params[1], interventions.swap(site, h, h[::-1]))[:, site.column] > 0
print(f"{(swapped == y[::-1]).mean():.1%} of predictions follow a swapped code")
