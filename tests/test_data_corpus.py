"""The built-in corpus: its design, its words and its stability."""

import hashlib
import re
from itertools import chain, combinations

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from manifold_jax.data import load_data
from manifold_jax.data.corpus import generate, marked, neutral, templates
from manifold_jax.errors import ManifoldError

SENTIMENT = (marked.QUALITIES, marked.FEELINGS, marked.MANNERS, marked.OUTCOMES)


def words(phrases):
    return set(re.findall(r"[\w-]+", " ".join(phrases).lower())) - {"the"}


MARKERS = {
    "number": words(marked.NUMBERS),
    "color": words(marked.COLORS),
    "food": words(marked.FOODS),
    "sentiment": words(chain(*(positive for _, positive in SENTIMENT))),
    "negative": words(chain(*(negative for negative, _ in SENTIMENT))),
    "country": words(marked.COUNTRIES),
    "person": words(marked.PEOPLE),
    "body_part": words(marked.ANY_PARTS),
}


@pytest.fixture(scope="module")
def data():
    return load_data()


def all_texts(data):
    return [text for split in data.splits.values() for text in split.texts]


def test_sizes_names_and_distinct_texts(data):
    assert data.source == "built-in"
    assert ",".join(data.label_names) == "number,question,color,food,sentiment,country,person,body_part"
    assert [split.labels.shape for split in data.splits.values()] == [(6000, 8), (1000, 8), (1500, 8)]
    assert data.train.labels.dtype == np.uint8 and data.train.x is None
    assert len(set(all_texts(data))) == 8500


def orthogonal(labels):
    signs = 2 * labels.astype(int) - 1
    return not signs.sum(0).any() and np.array_equal(signs.T @ signs, len(labels) * np.eye(8))


def test_each_split_is_a_balanced_factorial(data):
    for split in data.splits.values():
        assert orthogonal(split.labels)
        counts = np.unique(split.labels, axis=0, return_counts=True)[1]
        assert len(counts) == 256 and np.ptp(counts) <= 2
    assert not orthogonal(data.train.labels[:1000])


def test_labels_say_what_the_text_holds(data):
    for split in data.splits.values():
        bags = [words([text]) for text in split.texts]
        found = {name: [bool(bag & markers) for bag in bags] for name, markers in MARKERS.items()}
        found["question"] = [text.endswith("?") for text in split.texts]
        read = np.array([found[name] for name in data.label_names]).T
        assert np.array_equal(read, split.labels)
        assert np.array_equal(found["negative"], 1 - split.labels[:, data.column("sentiment")])
        assert not np.array_equal(read, split.labels[::-1])


def test_no_word_has_two_roles():
    plain = [neutral.AMOUNTS, neutral.SPANS, neutral.LOOKS, neutral.OBJECTS, neutral.PLACES, neutral.NAMELESS]
    plain += [neutral.OUTER_SPOTS, neutral.MOTIFS, *neutral.FILLERS.values(), *neutral.VERBS]
    unmarked = words(chain(*plain, templates.HEADS, templates.TEMPLATES))
    ambiguous = {"orange", "oranges", "turkey", "jordan", "one", "chile", "georgia", "olive", "rose"}
    for first, second in combinations([*MARKERS.values(), unmarked, ambiguous], 2):
        assert not first & second


@pytest.mark.parametrize("length", [len, lambda text: len(text.split())], ids=["characters", "words"])
def test_length_gives_no_label_away(data, length):
    def leak(texts, column):
        return abs(roc_auc_score(column, [length(text) for text in texts]) - 0.5)

    texts, labels = data.train.texts, data.train.labels
    assert max(leak(texts, column) for column in labels.T) < 0.05
    padded = [text + " in Peru" * int(flag) for text, flag in zip(texts, labels[:, 5], strict=True)]
    assert leak(padded, labels[:, 5]) > 0.05


def test_surface_grammar(data):
    slip = re.compile(
        r"\ba [aeiou8]|\ban [^aeiou]|\ba hour|\ban (uni|use|eu)|\b(seen|tell|for) s?he\b|[][{}|_]|  | [,.?]",
        re.IGNORECASE,
    )
    assert [text for text in all_texts(data) if slip.search(text) or not text[0].isupper()] == []
    assert slip.search("A awful day.") and slip.search("Tell he so.")


def test_the_corpus_is_the_same_everywhere(data):
    def digest(data):
        labels = b"".join(split.labels.tobytes() for split in data.splits.values())
        return hashlib.sha256("\n".join(all_texts(data)).encode() + labels).hexdigest()[:16]

    assert digest(data) == "dcf9225a4d7de705"
    assert digest(generate(1)) != digest(data)


def test_labels_picks_columns_in_order_and_shares_no_memory(data):
    picked = load_data(labels=["country", "number"])
    assert picked.label_names == ("country", "number")
    assert np.array_equal(picked.test.labels, data.test.labels[:, [5, 0]])
    assert not np.shares_memory(load_data().train.labels, data.train.labels)


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        (["colour"], "no label 'colour'.*number, question, color"),
        (["food", "food"], "twice"),
        ([], "one or more"),
        ("food", "must be a list"),
    ],
)
def test_bad_choice_of_labels(labels, message):
    with pytest.raises(ManifoldError, match=message):
        load_data(labels=labels)
