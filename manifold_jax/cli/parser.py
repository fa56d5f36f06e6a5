"""The commands' arguments."""

import argparse

from manifold_jax import recipes

_SHAPES = "sphere, helix, torus, trefoil or a file of points, with any parameters, as in helix:turns=3"


def parser() -> argparse.ArgumentParser:
    root = argparse.ArgumentParser(
        prog="manifold-jax", description="Plant a label on a chosen shape in three channels of a network."
    )
    commands = root.add_subparsers(dest="command", required=True)

    def command(name: str, summary: str) -> argparse.ArgumentParser:
        return commands.add_parser(name, help=summary, description=summary, argument_default=argparse.SUPPRESS)

    ladder = command("ladder", "Train and score every stage, from a plain network to a planted one.")
    ladder.add_argument("--geometry", default="sphere", metavar="SHAPE", help=f"{_SHAPES} (default: sphere)")
    ladder.add_argument("--feature", default="country", help="the label to plant (default: %(default)s)")
    _training_arguments(ladder)

    train = command("train", "Train one recipe from scratch, and audit it.")
    train.add_argument(
        "--plant",
        action="append",
        required=True,
        metavar="LABEL=SHAPE",
        help=f"once for each label; SHAPE is {_SHAPES}",
    )
    train.add_argument("--recipe", choices=recipes.STAGES, default=recipes.DEFAULT, help="default: %(default)s")
    _training_arguments(train)

    audit = command("audit", "Check that a run reads each planted label from its shape, and from nowhere else.")
    audit.add_argument("run", metavar="DIR", help="the run's folder")
    audit.add_argument("--stage", help="default: the last")
    audit.add_argument("--json", action="store_true", help="print every figure as JSON")
    audit.epilog = "Exits with 0 for a pass, 1 for a failure, and 3 if there are too few rows to tell."

    predict = command("predict", "Print each label's probability for some texts.")
    predict.add_argument("run", metavar="DIR", help="the run's folder")
    predict.add_argument("texts", nargs="+", metavar="TEXT")
    predict.add_argument("--encoder", metavar="NAME|FOLDER", help="where the run's encoder is, if it has moved")
    return root


def _training_arguments(command: argparse.ArgumentParser) -> None:
    add = command.add_argument
    add("--data", help="a file, a folder of splits, or bluedot to download the article's (default: a built-in corpus)")
    add("--text-column", metavar="NAME", help="the column of texts (default: text)")
    add("--group-by", metavar="NAME", help="a column whose equal values stay in one split")
    add("--split-seed", type=int, metavar="S", help="decides which rows are held out (default: 0)")
    add("--encoder", metavar="NAME|FOLDER", help="a sentence-transformers BERT (default: all-MiniLM-L6-v2)")
    add("--labels", type=_names, metavar="A,B,C", help="the labels to keep (default: all)")
    add("--out", metavar="DIR", help="the run's folder (default: a new one under runs/)")
    add("--seeds", type=int, metavar="N", help="how many independent models to train (default: 1)")
    add("--seed", type=int, metavar="S", help="the first model's seed (default: 0)")
    add("--steps", type=int, metavar="N", help="steps in each stage (default: the stage's own)")
    add("--batch-size", type=int, metavar="N", help="rows in each step (default: 256)")
    add("--sinkhorn-iterations", type=int, metavar="N", help="for each transport problem (default: 10)")
    add("--width", type=int, metavar="N", help="of the hidden layers (default: 64, or more if the labels need it)")


def _names(text: str) -> list[str]:
    return [name.strip() for name in text.split(",")]
