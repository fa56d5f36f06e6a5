"""Weekdays, months and times of day, in their usual English spellings."""

import re
from collections.abc import Sequence

from manifold_jax.data.corpus.calendar import MONTHS, WEEKDAYS
from manifold_jax.data.values import key


def spelt_out(word: str, names: Sequence[str]) -> str | None:
    """The one name that a word is, or is short for, as "Tues.", "WEDS" and "Mondays" are."""
    for short in (key(word), key(word).removesuffix("s")):
        if len(found := [name for name in names if short and name.lower().startswith(short)]) == 1:
            return found[0]
    return None


def calendar_of(words: Sequence[str]) -> tuple[str, ...] | None:
    """The weekdays or the months, if every word is one of them. Initials alone, such as S, M and L, are not enough."""
    for names in WEEKDAYS, MONTHS:
        if all(spelt_out(word, names) for word in words) and any(len(key(word)) > 1 for word in words):
            return names
    return None


def misspelt(words: Sequence[str]) -> str | None:
    """A word that is no weekday, among words of which nearly all are; and so for months."""
    for names in WEEKDAYS, MONTHS:
        others = [word for word in words if not spelt_out(word, names)]
        if others and len(words) - len(others) >= max(4, 2 * len(others)):
            return others[0]
    return None


def minutes(word: str) -> int | None:
    """From midnight, for a time such as 9:00, 21:30 or 9pm."""
    found = re.fullmatch(r"(\d\d?)(?::(\d\d)(?::00)?)? ?(?:([ap])\.?m)?", key(word))
    if not found or not (found[2] or found[3]):
        return None
    return 60 * (int(found[1]) % 12 + 12 * (found[3] == "p") if found[3] else int(found[1])) + int(found[2] or 0)


def class_named(word: str, classes: Sequence[str]) -> int | None:
    """Which class a word names, in any letter case, and for a weekday or a month in any spelling."""
    if key(word) in (keys := [key(name) for name in classes]):
        return keys.index(key(word))
    if (names := calendar_of(classes)) and (name := spelt_out(word, names)):
        return next((index for index, one in enumerate(classes) if spelt_out(one, names) == name), None)
    return None
