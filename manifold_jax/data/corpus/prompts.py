"""Prompts whose next word is a weekday or a month, some steps from the one that they name."""

import random
from functools import cache
from itertools import product

from manifold_jax.data.corpus import neutral
from manifold_jax.data.corpus.calendar import MONTHS, WEEKDAYS
from manifold_jax.data.corpus.design import choose, one_hot, shuffled
from manifold_jax.data.corpus.marked import phrases
from manifold_jax.data.corpus.sentences import tidy
from manifold_jax.data.dataset import Dataset, Split

CYCLES = {  # source: the answer's column, its preposition, its names, each split's rows for a start and a move
    "weekdays": ("day", "on", WEEKDAYS, (61, 10, 14)),
    "months": ("month", "in", MONTHS, (21, 4, 5)),
}
BARE = 0.15  # about the share of training prompts that have no opening sentence
STEPS = phrases("one two three four five six seven eight nine ten eleven twelve")

_TEMPLATES = (  # forward, back
    ("{span} after {start} is", "{span} before {start} is"),
    ("the {unit} that comes {span} after {start} is", "the {unit} that comes {span} before {start} is"),
    ("count {span} forward from {start} and you reach", "count {span} back from {start} and you reach"),
    ("this is {start}, so {span} from now we are at", "this is {start}, so {span} ago we were at"),
    ("take {start} and add {span} to get", "take {start} and subtract {span} to get"),
    (
        "the {event} was postponed by {span}, from {start} to",
        "the {event} was moved earlier by {span}, from {start} to",
    ),
    ("{start} plus {span} gives", "{start} minus {span} gives"),
    (
        "we expected it {on} {start}, but it came {span} late, {on}",
        "we expected it {on} {start}, but it came {span} early, {on}",
    ),
)
_DEEDS = phrases("""
    opened_the_diary checked_the_planner sharpened_a_pencil closed_the_window watered_the_ferns folded_the_map
    wiped_the_whiteboard sorted_the_post frowned_at_the_chart cleared_the_desk unrolled_a_poster fed_the_cat
    turned_the_page tapped_the_screen hummed_a_tune locked_the_cabinet climbed_the_stairs swept_the_porch
    found_an_old_receipt borrowed_a_ruler drew_the_curtains pinned_up_a_notice rinsed_a_mug wound_the_clock
    leaned_on_the_counter switched_off_the_radio peeled_an_apple counted_on_some_beads shuffled_the_papers
    waited_by_the_lift put_down_the_phone stared_at_the_ceiling emptied_a_drawer signed_the_register
    dusted_the_shelves parked_the_van stamped_an_envelope hung_up_a_coat lit_the_lamp studied_the_timetable
    raised_a_hand posed_a_riddle tore_off_a_sheet stacked_the_chairs mended_a_fence whispered_a_hint
    looked_up_from_a_book sketched_a_grid paced_the_corridor untangled_a_cable
""")
_MANNERS = ("",) * 6 + phrases("slowly quietly then finally quickly carefully calmly suddenly")


@cache
def generate(source: str, seed: int = 0) -> Dataset:
    """Moves go up to a full turn each way, so that neither the start nor the move alone tells of the answer."""
    unit, on, cycle, repeats = CYCLES[source]
    rng = random.Random(seed)
    deeds = shuffled(rng, _DEEDS)
    pairs = list(product(range(len(cycle)), (1, -1), range(1, len(cycle) + 1)))
    seen: set[str] = set()
    splits: list[Split] = []
    for count, own in zip(repeats, (deeds[10:], deeds[10:], deeds[:10]), strict=True):
        rows, texts = shuffled(rng, pairs * count), []
        for start, sign, steps in rows:
            slots = {
                "unit": unit,
                "on": on,
                "start": cycle[start],
                "span": f"{STEPS[steps - 1]} {unit}{'s' * (steps > 1)}",
            }
            bare = not splits and rng.random() < BARE
            while (text := _prompt(rng, [] if bare else own, sign < 0, slots)) in seen:
                bare = False
            seen.add(text)
            texts.append(text)
        names, labels = one_hot(
            {
                unit: [cycle[(start + sign * steps) % len(cycle)] for start, sign, steps in rows],
                "start": [cycle[start] for start, _, _ in rows],
                "move": [f"{'back' if sign < 0 else 'forward'} {STEPS[steps - 1]}" for _, sign, steps in rows],
            }
        )
        splits.append(Split(labels, tuple(texts)))
    return Dataset(source, names, *splits)


def _prompt(rng: random.Random, deeds: list[str], back: bool, slots: dict[str, str]) -> str:
    question = choose(rng, _TEMPLATES)[back].format(event=choose(rng, neutral.FILLERS["event"]), **slots)
    if not deeds:
        return tidy(question)
    opening = f"{choose(rng, neutral.NAMELESS)} {choose(rng, _MANNERS)} {choose(rng, deeds)}"
    return f"{tidy(opening)}. {tidy(question)}"
