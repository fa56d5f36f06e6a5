"""How a long job shows that it is moving."""

import logging
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from tqdm.auto import tqdm

log = logging.getLogger(__name__)

EVERY = 15.0  # seconds between lines, where there is no terminal


@contextmanager
def progress(job: str, total: int, unit: str) -> Iterator[Callable[[int], None]]:
    """A function to call with the work just done. It moves a bar on a terminal, and elsewhere logs a line."""
    done, began = 0, (last := time.monotonic())

    def advance(count: int) -> None:
        nonlocal done, last
        done, now = done + count, time.monotonic()
        bar.update(count)
        if bar.disable and 0 < done < total and now - last > EVERY:
            left, last = (now - began) * (total / done - 1), now
            log.info("%s: %d of %d %ss, with about %.0f s to go", job, done, total, unit, left)

    with tqdm(total=total, desc=job, unit=unit, leave=False, disable=None, delay=2) as bar:
        yield advance
