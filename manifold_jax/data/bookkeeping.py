"""Columns that record something about a row and are not its labels: dates, splits, ids, notes and the like."""

import re
from collections.abc import Callable

from manifold_jax.data import values
from manifold_jax.data.column import CLASS_IDS, Column
from manifold_jax.data.table import LABELS

SPLIT = "splits or folds, which do not decide the split: for that, give a folder with a file for each"
CONSTANT = "one value throughout"
_IDS, _DATES = "ids", "dates or times"
RECORDS = (SPLIT, _IDS, _DATES)  # not quantities, even where they are written as numbers

_MONTH = (
    r"(jan(uary)?|feb(ruary)?|mar(ch)?|apr(il)?|may|june?|july?|aug(ust)?|sep(t|tember)?|oct(ober)?|(nov|dec)(ember)?)"
    r"(?![a-z])"
)
_YEAR = r"(19|20)\d\d"
_MOMENT = re.compile(  # how a date or a time begins; the name of a month or a weekday alone is neither
    rf"""((mon|tue|wed|thu|fri|sat|sun)[a-z]*\W+)?(
        \d{{4,}}(?P<a>[-/.])\ ?\d\d?(?P=a)\ ?\d\d? | \d\d?(?P<b>[-/.])\ ?\d\d?(?P=b)\ ?(\d\d){{1,2}} | \d{{4}}年\d\d?月
        | \d+(st|nd|rd|th)?\W*(of\ )?{_MONTH}\d* | {_MONTH}\W*\d+
        | {_YEAR}([-/](0\d|1[0-2])|-?w\d\d|[-\ ]?q[1-4]) | (\d\d?[-/]|q[1-4][-\ ]){_YEAR}
        | {_YEAR}(0\d|1[0-2])[0-3]\d(\d{{4}}|\d{{6}})? | 1\d{{9}}(\d{{3}}){{0,3}}
        | (-?\d+\ days?,?\ \+?)?\d\d?:\d\d | \d\d?\ ?[ap]\.?m\b | -?p\d+d(?=t\d)
        | <value\ out\ of\ range  # Arrow's spelling of a date past the year 32767
    )(?!\d)""",
    re.VERBOSE,
)
_DATE_NAME = re.compile(r"(.* )?(date|datetime|timestamp)( .*)?|(created|updated|modified)( ?at)?")

_SPLIT_NAME = re.compile(r"((cv|k|data|dataset|train test) ?)?(split|fold|partition)( ?(id|index|name|no|number))?")
_SPLIT_WORD = re.compile(
    r"(train(ing)?|test(ing)?|val(id|idation|idate)?|dev(el|elopment)?|eval(uation)?|h[eo]ld.?out)([ _-]?(set|\d+))?"
)
_FOLD = re.compile(r"((fold|split|part)[ _-]?)?-?\d+")

_OWNER = (
    "(annotator|author|comment|conversation|customer|doc|item|message|order|post|product|rater|review|row|session|"
    "thread|tweet|user|worker)"
)
_OWNER_ID_NAME = re.compile(rf"{_OWNER} ?id|id {_OWNER}|id|idx")  # an id even if it is 0 or 1, which has_id is not
_ID_NAME = re.compile(r"(.* )?(id|uid|uuid|guid)( (no|number|str))?")
_CLASS_ID_NAME = re.compile(r"(.* )?(label|class|category|target|intent|topic|emotion|sentiment|language|type) id")
_HASH = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}|[0-9a-f]{16,}")

_NOTES_NAME = re.compile(r"(.* )?(note|comment|remark)s?")
_NESTED = re.compile(r"""\[([\d., ]*|["'{\[].*)\]|\{(["'].*)?\}""")  # also as a CSV file spells them
_FRACTION = re.compile(r"[-+]?[$€£]?[\d.,]*([.,]0*[1-9]\d*(e[-+]?\d+)?|\de-\d+) ?[%€]?")


def reason(column: Column) -> str | None:
    """What a column holds, if that is not a label. None also for a label with a slip in it, which is an error."""
    if not column.counts:
        return "no values"
    if column.name == CLASS_IDS and "-1" in column.spellings:  # labels that are withheld, which has its own message
        return None
    filled, name = column.counts.total(), " ".join(re.findall(r"[^\W_]+", column.name))
    common = [(values.key(values.word(word)), count) for word, count in column.counts.most_common(512)]

    def share(test: Callable[[str], object]) -> float:
        return sum(count for word, count in common if test(word)) / sum(count for _, count in common)

    splits = {word for word, _ in common if _SPLIT_WORD.fullmatch(word)}
    if _SPLIT_NAME.fullmatch(name) and share(lambda word: word in splits or _FOLD.fullmatch(word)) > 0.5:
        return SPLIT
    if len(splits) > 1 and share(splits.__contains__) > 0.9 and any(word.startswith("train") for word in splits):
        return SPLIT
    if _OWNER_ID_NAME.fullmatch(name):
        return _IDS
    if len(column.spellings) == 1 and not column.missing and common[0][0] != values.NESTED:
        return CONSTANT
    # A column of ticks, with blanks for 0, is a label too.
    flags = sum(count for word, count in common if values.flag(word) is not None or word in ("x", "✓", column.name))
    mostly_flags = flags > filled * (0.5 if 0 < len(column.spellings) <= 10 else 0.9)
    if (mostly_flags and not column.categories) or flags == filled:
        return None
    if share(_MOMENT.match) > 0.8 or (_DATE_NAME.fullmatch(name) and share(re.compile(r"\d.{3,}\d").search) > 0.8):
        return _DATES
    if (_ID_NAME.fullmatch(name) and not _CLASS_ID_NAME.fullmatch(name)) or share(_HASH.fullmatch) > 0.8:
        return _IDS
    if share(_NESTED.fullmatch) > 0.5:
        return f"lists or records, which only a column {LABELS!r} may hold"
    if share(_FRACTION.fullmatch) > 0.1:
        return "real numbers"
    worded = share(values.is_name) > 0.5
    empty = min(sum(map(column.missing.__contains__, words)) / len(words) for words in column.words)
    if worded and _NOTES_NAME.fullmatch(name) and (empty > 0.1 or share(lambda word: " " in word) > 0.5):
        return "notes"
    if worded and empty > 0.5:
        return "mostly empty cells"
    if len(column.spellings) == 1:
        return CONSTANT
    if not column.spellings:
        more = f"; more class ids than that go in a column {LABELS!r}" * (column.name == CLASS_IDS)
        return f"over {values.MAX_CATEGORIES} different values{more}"
    many, once = len(column.spellings) > 32, sum(count == 1 for count in column.counts.values())
    if (many and not column.categories) or once == filled or (once > 12 and 2 * once > filled):
        return "values that seldom recur, like ids or free text"
    if many and share(lambda word: word.count(" ") > 4) > 0.5:
        return "free text"
    return None
