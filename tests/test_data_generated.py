"""The built-in reviews, weekdays and months."""

import hashlib
import re
from itertools import chain, combinations

import numpy as np
import pytest
from scipy.stats import chi2_contingency

from manifold_jax import ManifoldError, load_data
from manifold_jax.data.corpus import marked, prompts, review_words
from manifold_jax.data.corpus.calendar import MONTHS, WEEKDAYS


def words(*phrases):
    return re.findall(r"[\w-]+", " ".join(phrases).lower())


def classes(data, split, column):
    own = [name for name in data.label_names if name.startswith(f"{column}:")]
    flags = split.labels[:, [data.column(name) for name in own]]
    assert (flags.sum(axis=1) == 1).all()
    return np.array([name.partition(":")[2] for name in own])[flags.argmax(axis=1)]


def named(texts, options):
    """The one option that each text holds."""
    return np.array([" ".join(re.findall(rf"\b(?:{'|'.join(options)})\b", text)) for text in texts])


def table(first, second):
    rows, columns = (np.unique(one, return_inverse=True)[1] for one in (first, second))
    return np.histogram2d(rows, columns, (rows.max() + 1, columns.max() + 1))[0]


@pytest.mark.parametrize(
    ("name", "sizes", "expected"),
    [
        ("reviews", [6000, 1000, 1500], "94c6b49580590846"),
        ("weekdays", [5978, 980, 1372], "cbc2f6a1f71aa829"),
        ("months", [6048, 1152, 1440], "2c95af6942bf6556"),
    ],
)
def test_texts_are_distinct_and_the_same_everywhere(name, sizes, expected):
    def digest(data):
        parts = [(s.texts, s.labels.tolist(), s.numbers is None or s.numbers.tolist()) for s in data.splits.values()]
        return hashlib.sha256(repr(parts).encode()).hexdigest()[:16]

    data = load_data(name)
    texts = [text for split in data.splits.values() for text in split.texts]
    assert (data.source, [len(split.labels) for split in data.splits.values()]) == (name, sizes)
    assert len(set(texts)) == len(texts) and data.train.labels.dtype == np.uint8
    assert not [text for text in texts if re.search(r"[{}_]|  | [,.:;]| $|\b[Aa] [aeiouAEIOU]|^[^A-Z]", text)]
    assert digest(data) == expected != digest(prompts.generate("weekdays", 1))


def test_a_reviews_labels_say_what_it_holds():
    data = load_data("reviews")
    split, grades = data.test, {word: at + 1 for at, level in enumerate(review_words.GRADES) for word in level}
    bags = [words(text) for text in split.texts]
    assert (named(split.texts, WEEKDAYS) == classes(data, split, "day")).all()
    topics = [[topic for topic, items in review_words.TOPICS.items() if set(items) & set(bag)] for bag in bags]
    assert topics == classes(data, split, "topic")[:, None].tolist()
    for label, markers in ("country", marked.COUNTRIES), ("person", marked.FIRST_NAMES):
        found = named(split.texts, [marker.removeprefix("the ") for marker in markers]) != ""
        assert (found == split.labels[:, data.column(label)]).all()
    means, ratings = [np.mean([grades[word] for word in bag if word in grades]) for bag in bags], split.numbers[:, 0]
    assert abs(means - ratings).max() < 0.201 < abs(means - ratings[::-1]).max()
    assert ratings.min() >= 1 and ratings.max() <= 5 and np.histogram(ratings, 4, (1, 5))[0].min() > 250
    assert np.mean([12 <= len(text.split()) <= 20 for text in split.texts]) > 0.85


def test_no_word_of_a_review_has_two_roles():
    patterns = [
        re.sub(r"\{\w+\}", "", one) for one in review_words.TEMPLATES + review_words.VERDICTS + review_words.DATES
    ]
    plain = chain(
        patterns, review_words.ASPECTS, review_words.PLACES, review_words.NAMELESS, *review_words.FILLERS.values()
    )
    lists = [
        plain,
        WEEKDAYS,
        marked.COUNTRIES,
        marked.PEOPLE,
        *review_words.TOPICS.values(),
        *review_words.GRADES,
    ]
    for first, second in combinations([set(words(*one)) - {"the"} for one in lists], 2):
        assert not first & second


def test_a_reviews_labels_are_independent_of_each_other_and_of_its_length():
    data = load_data("reviews")
    columns = [classes(data, data.train, name) for name in ("day", "topic")]
    columns += [*data.train.labels[:, -2:].T, data.train.numbers[:, 0].round()]
    columns.append(np.clip([len(text.split()) for text in data.train.texts], 15, 20))
    assert min(chi2_contingency(table(*pair)).pvalue for pair in combinations(columns, 2)) > 0.001
    assert chi2_contingency(table(columns[0], (columns[0] == "Monday") | columns[3])).pvalue < 0.001


@pytest.mark.parametrize(("name", "column", "cycle"), [("weekdays", "day", WEEKDAYS), ("months", "month", MONTHS)])
def test_a_prompts_answer_follows_from_its_text(name, column, cycle):
    data = load_data(name)
    for split in data.splits.values():
        answers, starts, moves = (classes(data, split, one) for one in (column, "start", "move"))
        questions = [text.rpartition(". ")[2] for text in split.texts]
        counts = named([question.lower() for question in questions], prompts.STEPS)
        back = named(questions, ["before", "back", "ago", "subtract", "earlier", "minus", "early"]) != ""
        steps = np.array([prompts.STEPS.index(count) + 1 for count in counts]) * np.where(back, -1, 1)
        places = np.array([cycle.index(start) for start in named(split.texts, cycle)])
        assert (np.take(cycle, places) == starts).all()
        assert (np.where(back, "back ", "forward ") + counts == moves).all()
        assert (np.take(cycle, places + steps, mode="wrap") == answers).all()
        assert (np.take(cycle, places - steps, mode="wrap") != answers).any()
        assert not any(np.ptp(table(*pair)) for pair in combinations((answers, starts, moves), 2))
    train, validation, test = ({text.partition(".")[0] for text in split.texts} for split in data.splits.values())
    assert train & validation and not test & (train | validation)


def test_a_local_path_wins(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert load_data("reviews", labels=["rating"], targets=["rating"]).number_names == ("rating",)
    (tmp_path / "reviews").mkdir()
    with pytest.raises(ManifoldError, match="has no train file"):
        load_data("reviews")
    assert load_data(targets=["day"]).source == "reviews"


def test_targets_choose_the_reviews_only_where_those_alone_have_them(caplog):
    for targets in None, ["country"], ["food", "day"], ["nothing"]:
        assert load_data(targets=targets).source == "built-in" and not caplog.messages
    for targets in ["Rating"], ["country", "day:Monday"]:
        assert load_data(targets=targets).source == "reviews" and "'reviews'" in caplog.messages[-1]
    with pytest.raises(ManifoldError, match="It can be planted"):
        load_data(targets=["day"], labels=["day", "rating"])
    with pytest.raises(ManifoldError, match="not among the chosen labels"):
        load_data(targets=["rating"], labels=["day"])
    with pytest.raises(ManifoldError, match="fixed columns and splits"):
        load_data("months", split_seed=1)
