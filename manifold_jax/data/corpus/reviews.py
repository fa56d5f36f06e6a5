"""Short reviews with a weekday, a topic, a rating and two flags, all drawn independently."""

import random
import re
from functools import cache

import numpy as np

from manifold_jax.data.corpus import SIZES, marked
from manifold_jax.data.corpus import review_words as words
from manifold_jax.data.corpus.calendar import WEEKDAYS
from manifold_jax.data.corpus.design import choose, one_hot, shuffled
from manifold_jax.data.corpus.sentences import matched, tidy
from manifold_jax.data.dataset import Dataset, Split

SOURCE = "reviews"
_CATEGORIES = {"day": WEEKDAYS, "topic": tuple(words.TOPICS)}
_FLAGS = {"country": (words.PLACES, marked.COUNTRIES), "person": (words.NAMELESS, marked.PEOPLE)}
COLUMNS = (*_CATEGORIES, *_FLAGS, "rating")
_NOISE = 0.2  # the most that a rating differs from the mean of its grades


@cache
def generate(seed: int = 0) -> Dataset:
    """Calls share the result; `Dataset.select` gives labels that are safe to edit."""
    rng = random.Random(seed)
    seen: set[str] = set()
    splits = []
    for size in SIZES:
        kinds = {name: _balanced(rng, options, size) for name, options in _CATEGORIES.items()}
        flags = {name: _balanced(rng, (0, 1), size) for name in _FLAGS}
        texts, ratings = [], []
        for row in range(size):
            chosen = {name: column[row] for name, column in kinds.items()}
            while (review := _review(rng, chosen, {name: flags[name][row] for name in flags}))[0] in seen:
                pass
            seen.add(review[0])
            texts.append(review[0])
            ratings.append([review[1]])
        names, matrix = one_hot(kinds)
        labels = np.column_stack([matrix, *flags.values()]).astype(np.uint8)
        splits.append(Split(labels, tuple(texts), numbers=np.array(ratings)))
    return Dataset(SOURCE, (*names, *_FLAGS), *splits, number_names=COLUMNS[-1:])


def _balanced[T](rng: random.Random, options: tuple[T, ...], size: int) -> list[T]:
    return shuffled(rng, (options[row % len(options)] for row in range(size)))


def _review(rng: random.Random, kinds: dict[str, str], flags: dict[str, int]) -> tuple[str, float]:
    """The text and its rating. The grades scatter about one level, so that their mean fills the whole scale."""
    verdict, level = choose(rng, words.VERDICTS), 0.85 + 4.3 * rng.random()
    grades = [min(max(round(level + 2 * rng.random() - 1), 1), 5) for _ in range(verdict.count("{grade}"))]
    rating = sum(grades) / len(grades) + _NOISE * (2 * rng.random() - 1)
    rating = max(min(rating, 10 - rating), 2 - rating)  # reflected at 1 and 5, where clipping would leave a heap
    slots = kinds | {
        "item": choose(rng, words.TOPICS[kinds["topic"]]),
        "place": matched(rng, *_FLAGS["country"], flags["country"]),
        "who": matched(rng, *_FLAGS["person"], flags["person"]),
    }
    queues = {
        "grade": [choose(rng, words.GRADES[grade - 1]) for grade in grades],
        "aspect": shuffled(rng, words.ASPECTS),
    }

    def fill(match: re.Match[str]) -> str:
        slot = match[1]
        return queues[slot].pop() if slot in queues else slots.get(slot) or choose(rng, words.FILLERS[slot])

    text = choose(rng, words.TEMPLATES).replace("{verdict}", verdict)
    date = choose(rng, words.DATES).format(day=kinds["day"])
    return f"{date} {tidy(re.sub(r'\{(\w+)\}', fill, text))}.", round(rating, 3)
