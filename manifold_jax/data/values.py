"""What a single label cell means, and how label names are matched."""

import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from functools import lru_cache

from manifold_jax.errors import ManifoldError

MAX_CATEGORIES = 256  # more than this is an id or free text, whose one-hot matrix would grow as rows squared
NESTED = "[[...]]"  # how `written` gives any list or record
NAMES_REMEDY = 'Write a list of distinct label names, such as ["spam", "urgent"].'

_FLAG_WORDS = {"true": 1, "yes": 1, "y": 1, "false": 0, "no": 0, "n": 0}
_MISSING_WORDS = {"", "na", "n/a", "#n/a", "nan", "null", "\\n", "-"}
_WHOLE = re.compile(r"([0-9]{1,18})(?:[.,]0*)?(?:e[-+]?0+)?", re.IGNORECASE)
_NUMBER = re.compile(r"[-+]?[0-9.,]*[0-9]\.?(?:e[-+]?[0-9]+)?%?", re.IGNORECASE)


def written(cells: Iterable[object]) -> list[str]:
    return ["" if cell is None else NESTED if isinstance(cell, (list, dict)) else str(cell) for cell in cells]


def is_missing(word: str) -> bool:
    return word.lower() in _MISSING_WORDS


def fewest_ids(rows: int) -> float:
    """How many rows above 1 show that a column named for labels holds class ids, and not 0 and 1 with slips."""
    return max(5.0, rows / 100)


@lru_cache(4096)
def whole(word: str) -> int | None:
    """3 for "3" and for "3.0"; None for what is not a whole number."""
    return int(match[1]) if (match := _WHOLE.fullmatch(word)) else None


def word(cell: object) -> str:
    """A cell as text, with one spelling for a whole number."""
    return str(cell) if (number := whole(str(cell))) is None else str(number)


@lru_cache(4096)
def flag(word: str) -> int | None:
    """0 or 1 for any spelling of them; None for anything else."""
    value = _FLAG_WORDS.get(word.lower(), whole(word))
    return value if value in (0, 1) else None


@lru_cache(4096)
def is_name(word: str) -> bool:
    return word.lower() not in _FLAG_WORDS and not _NUMBER.fullmatch(word)


@lru_cache(4096)
def key(name: str) -> str:
    """Names that differ only in letter case, spacing, Unicode form or a final full stop share a key."""
    return " ".join(unicodedata.normalize("NFKC", name).split()).casefold().removesuffix(".")


def categories(words: Iterable[str]) -> list[str]:
    """The distinct names in alphabetical order, each in its most frequent spelling."""
    spellings: dict[str, str] = {}
    for word, _ in Counter(words).most_common():
        spellings.setdefault(key(word), " ".join(word.split()))
    return [spellings[name] for name in sorted(spellings)]


def label_names(origin: object, names: object) -> tuple[str, ...]:
    if not (isinstance(names, list) and names and all(isinstance(name, str) and name.strip() for name in names)):
        raise ManifoldError(f"{origin}: the label names are not a list of names. {NAMES_REMEDY}")
    if len(categories(names)) < len(names):
        raise ManifoldError(f"{origin} names a label twice. {NAMES_REMEDY}")
    return tuple(name.strip() for name in names)


def listed(items: Sequence[object], most: int) -> str:
    return ", ".join(map(str, items[:most])) + f" and {len(items) - most:,} more" * (len(items) > most)


def owners(labels: Iterable[str], columns: Collection[str]) -> list[str]:
    """The columns that these labels name, as `column` or as `column:category`."""
    keys = {key(column): column for column in columns}
    found = []
    for label in map(key, labels):
        related = (one for one in keys if label.startswith(f"{one}:") or one.startswith(f"{label}:"))
        found += [keys[label]] if label in keys else [keys[one] for one in related]
    return found


def _column(label: str) -> str:
    """Where its categories are numbers, which hold no colon."""
    return label.rpartition(":")[0]


def only_numbers(labels: Sequence[str], numbers: Sequence[str]) -> list[str]:
    """The columns of numbers that are not also among the labels."""
    both = {_column(label) for label in labels}.union(labels)
    return [name for name in numbers if name not in both]


def pick_both(
    labels: Sequence[str], numbers: Sequence[str], wanted: Sequence[str] | None
) -> tuple[list[int], list[int]]:
    """The positions of the wanted labels and numbers. A category brings the numbers of its column."""
    known = [*labels, *only_numbers(labels, numbers)]
    picked = pick(known, wanted)
    places = {name: at for at, name in enumerate(numbers)}
    owned = (places.get(known[at], places.get(_column(known[at]))) for at in picked)
    kept = range(len(numbers)) if wanted is None else dict.fromkeys(owned)
    return [at for at in picked if at < len(labels)], [at for at in kept if at is not None]


def pick(known: Sequence[str], wanted: Sequence[str] | None) -> list[int]:
    """The positions in `known` of the wanted labels, or of all. A categorical column's name means all of its."""
    if wanted is None:
        return list(range(len(known)))
    choices = f"Choose from: {', '.join(known)}."
    if isinstance(wanted, str) or not len(wanted) or not all(isinstance(name, str) for name in wanted):
        raise ManifoldError(f"A choice of labels must be a list of one or more names, not {wanted!r}. {choices}")
    positions = {key(name): position for position, name in enumerate(known)}
    picked: list[int] = []
    for name in wanted:
        own = [key(name)] if key(name) in positions else [one for one in positions if one.startswith(f"{key(name)}:")]
        if not own:
            raise ManifoldError(f"There is no label {name!r}. {choices}")
        if any(positions[one] in picked for one in own):
            raise ManifoldError(f"The label {name!r} is chosen twice. Name each label once.")
        picked += [positions[one] for one in own]
    return picked
