"""What the default recipe promises of its layer."""

import numpy as np
import pytest
from sklearn.linear_model import LinearRegression
from sklearn.metrics import r2_score, roc_auc_score

import manifold_jax as mj
from manifold_jax.codes import Head
from manifold_jax.data import Dataset, Split
from manifold_jax.recipes import content
from manifold_jax.recipes.content import neutral_directions
from manifold_jax.training import TrainingData


def training_rows(x, y):
    rows = Split(y, None, x)
    train, _, scaling = TrainingData.of(Dataset("made", ("y",), rows, rows, rows), 1)
    return (type(part)(*map(np.asarray, part)) for part in (train, scaling))


def test_neutral_directions_keep_content_and_tell_nothing_of_the_label(rng):
    y = rng.integers(0, 2, (6000, 1), dtype=np.uint8)
    x = rng.normal(size=(6000, 30)).astype(np.float32)
    x[:, :1] += 3 * y
    x[:, 1:3] *= 1 + 2 * y  # no linear probe reads these
    train, scaling = training_rows(x, y)

    def gaps(features):
        one, other = features[y[:, 0] == 1], features[y[:, 0] == 0]
        return np.abs(one.mean(0) - other.mean(0)).max(), np.linalg.norm(np.cov(one.T) - np.cov(other.T), 2)

    kept = train.x @ neutral_directions(train, scaling, [Head("y", 0)], 60)
    np.testing.assert_allclose(np.cov(kept.T), np.eye(27), atol=1e-2)
    assert gaps(kept)[0] < 1e-3 and gaps(kept)[1] < 0.4
    assert min(gaps(x / x.std(0))) > 1


@pytest.mark.parametrize(("most", "hidden"), [(content.MOST, True), (256, False)])
def test_a_wide_layer_is_not_given_the_directions_that_tell_the_label_together(rng, monkeypatch, most, hidden):
    y = rng.integers(0, 2, (4000, 1), dtype=np.uint8)
    x = rng.normal(size=(4000, 200)).astype(np.float32)
    x[:, :100] *= 1 + 0.12 * y  # in each direction alone, too little to tell from chance
    train, scaling = training_rows(x, y)
    monkeypatch.setattr(content, "MOST", most)
    sizes = np.linalg.norm(train.x @ neutral_directions(train, scaling, [Head("y", 0)], 256), axis=1)
    assert (abs(roc_auc_score(y, sizes) - 0.5) < 0.05) == hidden


@pytest.mark.parametrize(("recipe", "rich"), [("sealed", True), ("gfal_plus", False)])
def test_with_one_label_the_complement_still_holds_the_input(data, recipe, rich):
    model = mj.plant(None, {"a": "sphere"}, data.select(["a"]), recipe, steps=1000)
    seen, unseen = (np.asarray(model.site().complement(model.hidden(split.x))) for split in (data.train, data.test))
    guess = LinearRegression().fit(seen, data.train.x).predict(unseen)
    assert (r2_score(data.test.x, guess, multioutput="raw_values").sum() > 17) == rich
