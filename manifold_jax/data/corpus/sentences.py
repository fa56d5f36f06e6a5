"""One sentence for one row of labels."""

import random
import re
from functools import cache

from manifold_jax.data.corpus import marked, neutral
from manifold_jax.data.corpus.design import choose
from manifold_jax.data.corpus.templates import HEADS, TEMPLATES

_SLOTS = {  # slot: feature, the words for label 0, the words for label 1
    "count": ("number", neutral.AMOUNTS, marked.NUMBERS),
    "span": ("number", neutral.SPANS, marked.NUMBERS),
    "look": ("color", neutral.LOOKS, marked.COLORS),
    "things": ("food", neutral.OBJECTS, marked.FOODS),
    "quality": ("sentiment", *marked.QUALITIES),
    "feeling": ("sentiment", *marked.FEELINGS),
    "manner": ("sentiment", *marked.MANNERS),
    "outcome": ("sentiment", *marked.OUTCOMES),
    "place": ("country", neutral.PLACES, marked.COUNTRIES),
    "who": ("person", ("he", "she", *neutral.NAMELESS), marked.PEOPLE),
    "whom": ("person", neutral.NAMELESS, marked.PEOPLE),
    "spot": ("body_part", neutral.OUTER_SPOTS, marked.OUTER_PARTS),
    "motif": ("body_part", neutral.MOTIFS, marked.ANY_PARTS),
}


def sentence(rng: random.Random, labels: dict[str, int]) -> str:
    verb = dict(zip(("base", "third", "doing", "past", "done"), choose(rng, neutral.VERBS), strict=True))
    text = choose(rng, TEMPLATES).replace("{does}", choose(rng, HEADS)) + "{aside}"
    text = re.sub(r"\[(.*?)\|(.*?)\]", lambda match: match[1 + labels["question"]], text)
    text = re.sub(r"\{(\w+)\}", lambda match: verb.get(match[1]) or _fill(rng, match[1], labels), text)
    return tidy(text) + ".?"[labels["question"]]


def tidy(text: str) -> str:
    """With single spaces, "an" before a vowel and a capital at the start."""
    text = " ".join(text.split()).replace(" ,", ",")
    text = re.sub(r"\ba (?=[aeiou])", "an ", text)  # no listed word sounds other than it is spelled
    return text[0].upper() + text[1:]


def _fill(rng: random.Random, slot: str, labels: dict[str, int]) -> str:
    if slot not in _SLOTS:
        return choose(rng, neutral.FILLERS[slot])
    feature, off, on = _SLOTS[slot]
    return matched(rng, off, on, labels[feature])


def matched(rng: random.Random, off: tuple[str, ...], on: tuple[str, ...], label: int) -> str:
    """The number of words is drawn before the label is looked at, so length says nothing about it."""
    return choose(rng, choose(rng, _by_length(off, on))[label])


@cache
def _by_length(off: tuple[str, ...], on: tuple[str, ...]) -> list[tuple[list[str], list[str]]]:
    """Pairs of (words for 0, words for 1) of equal word count, each as often as the lists make it natural."""
    pairs = {
        gaps: ([word for word in off if word.count(" ") == gaps], [w for w in on if w.count(" ") == gaps])
        for gaps in (0, 1)
    }
    return [pairs[word.count(" ")] for word in off + on]
