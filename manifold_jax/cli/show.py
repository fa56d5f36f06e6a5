"""Tables on a terminal."""

import re
from collections.abc import Iterable

import rich.table
from rich import box
from rich.console import Console

from manifold_jax.report.tables import Table


def show(tables: Iterable[Table]) -> None:
    console = Console(markup=False, emoji=False, highlight=False)
    if not console.is_terminal:
        console.width = 160
    for title, header, rows, prose in tables:
        tall = any("\n" in cell for row in rows for cell in row)
        table = rich.table.Table(box=box.SIMPLE_HEAD, leading=tall, pad_edge=False)
        if not prose:  # an interval becomes one word, so no line breaks within it
            rows = [[re.sub(r"(\(-?[\d.]+) to (-?[\d.]+\))", r"\1..\2", cell) for cell in row] for row in rows]
        for index, name in enumerate(header):
            least = max((len(word) for row in rows for word in row[index].split() if ".." in word), default=None)
            table.add_column(name, justify="right" if index and not prose else "left", overflow="fold", min_width=least)
        for row in rows:
            table.add_row(*row)
        with console.capture() as text:  # rich itself would exit with 1 on a closed pipe
            console.print(title, style="bold")
            console.print(table)
        print(text.get(), end="")
