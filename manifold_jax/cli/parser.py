"""The commands' arguments."""

import argparse
from typing import Any

_SHAPES = (
    "sphere, helix, torus, trefoil, ring, simplex, line, arc, spiral or a file of points, with any parameters, as in "
    "helix:turns=3"
)
_SHARED: dict[str, dict[str, Any]] = {
    "run": {"metavar": "DIR", "help": "the run's folder"},
    "--stage": {"help": "default: the last"},
    "--seed": {"type": int, "metavar": "S", "help": "default: the first"},
    "--out": {"required": True, "metavar": "DIR2", "help": "a new or empty folder"},
    "--track": {"choices": ["activations", "weights"], "help": "whether weights are public too (default: weights)"},
    "--json": {"action": "store_true", "help": "print every figure as JSON"},
    "--labels": {"type": lambda text: text.split(","), "metavar": "A,B,C", "help": "the labels to keep (default: all)"},
}


def parser() -> argparse.ArgumentParser:
    root = argparse.ArgumentParser(prog="manifold-jax", description="Plant a label on a chosen shape inside a network.")
    commands = root.add_subparsers(required=True, metavar="COMMAND")

    ladder = _command(commands, "ladder", "Train and score every stage, from a plain network to a planted one.")
    ladder.add_argument("--geometry", default="sphere", metavar="SHAPE", help=f"{_SHAPES} (default: sphere)")
    ladder.add_argument("--feature", default="country", help="the label to plant (default: %(default)s)")
    _training_arguments(ladder)

    train = _command(commands, "train", "Train one recipe from scratch, and audit it.")
    train.add_argument(
        "--plant",
        action="append",
        required=True,
        metavar="LABEL=SHAPE",
        help=f"once for each label; SHAPE is {_SHAPES}",
    )
    train.add_argument("--network", metavar="NAME|FOLDER", help="a BERT or GPT-2 to plant in (default: our own MLP)")
    train.add_argument(
        "--layer", action="append", metavar="[LABEL=]N", help="its block, from 0 (default: a middle one)"
    )
    train.add_argument("--prose", metavar="FILE", help="text on which a GPT-2 must not change (default: its own)")
    train.add_argument("--order", action="append", metavar="LABEL=A,B,C", help="a label's classes, first to last")
    train.add_argument("--period", action="append", metavar="LABEL=N", help="for a number on a ring, such as 360")
    train.add_argument("--recipe", metavar="NAME", help="sealed (the default), or a stage of the ladder, such as gfal")
    _training_arguments(train)

    summary = "Check that a run reads each planted label from its shape, and from nowhere else."
    audit = _command(commands, "audit", summary, "run", "--stage", "--json")
    audit.epilog = "Exits with 0 for a pass, 1 for a failure, and 3 if there are too few rows to tell."
    _command(commands, "report", "Write a run's report.html again, and renew an outdated audit.", "run")
    predict = _command(commands, "predict", "Print each label's probability or value for some texts.", "run")
    predict.add_argument("texts", nargs="+", metavar="TEXT")
    predict.add_argument("--encoder", metavar="NAME|FOLDER", help="where the run's encoder is, if it has moved")
    summary = "Write one seed's model, activations and ground truth for other tools."
    export = _command(commands, "export", summary, "run", "--out", "--stage")
    export.add_argument("--seed", type=int, metavar="S", help="default: the first that passed its audit")

    shape = _command(commands, "shape", "Preview a shape.")
    shape.add_argument("shape", metavar="SHAPE", help=_SHAPES)
    shape.add_argument("--along", action="store_true", help="the curve for classes or numbers, not the tube around it")
    shape.add_argument("--out", metavar="FILE", help="default: shape.html")
    inspect = _command(
        commands, "inspect", "Find the labels that a layer holds only nonlinearly.", "--labels", "--json"
    )
    inspect.add_argument("activations", metavar="ACTIVATIONS.npz", help="with x, labels and label_names")
    inspect.add_argument("--out", metavar="FILE", help="for the plots (default: inspect.html)")

    challenge = _command(commands, "challenge", "Hide a planted shape, and score attempts to find it.")
    actions = challenge.add_subparsers(required=True, metavar="ACTION")
    summary = "Write a run's activations for others, and the answer for you."
    make = _command(actions, "challenge_make", summary, "run", "--out", "--seed", "--track")
    make.add_argument("--feature", help="default: the first")
    make.add_argument("--secret", help="any text; the same one gives the same challenge (default: random)")
    suite = _command(actions, "challenge_suite", "Build the fixed suite of challenges, from easy to hard.", "--track")
    suite.add_argument("--out", required=True, metavar="DIR", help="a new folder, or a suite to add to")
    suite.add_argument(
        "--only",
        type=lambda text: text.split(","),
        metavar="A,B",
        help="some of line, ring, sphere, helix, trefoil, bert and gpt2 (default: all)",
    )
    score = _command(actions, "challenge_score", "Score a method on a challenge, or on a suite.", "--json")
    score.add_argument("folder", metavar="DIR", help="the challenge's or the suite's folder")
    score.add_argument(
        "submission",
        metavar="SUBMISSION",
        help="a .npz with basis or coordinates, an SAELens folder, or a .py file to run, which defines method(public); "
        "for a suite, such a .py file, or a folder of submissions named after its challenges",
    )
    score.add_argument("--figure", metavar="FILE", help="draw the result in a .pdf, .svg or .png file")
    return root


def _command(commands: Any, function: str, summary: str, *shared: str) -> argparse.ArgumentParser:
    """A command that calls the function of this name in `commands.py`, with some of the shared arguments."""
    name = function.rpartition("_")[2]
    command = commands.add_parser(name, help=summary, description=summary, argument_default=argparse.SUPPRESS)
    command.set_defaults(command=function)
    for argument in shared:
        command.add_argument(argument, **_SHARED[argument])
    return command


def _training_arguments(command: argparse.ArgumentParser) -> None:
    add = command.add_argument
    add("--data", help="a file, a folder of splits, reviews, weekdays, months or bluedot (default: a built-in corpus)")
    add("--text-column", metavar="NAME", help="the column of texts (default: text)")
    add("--group-by", metavar="NAME", help="a column whose equal values stay in one split")
    add("--split-seed", type=int, metavar="S", help="decides which rows are held out (default: 0)")
    add("--encoder", metavar="NAME|FOLDER", help="a BERT, by name or folder (default: all-MiniLM-L6-v2)")
    add("--labels", **_SHARED["--labels"])
    add("--out", metavar="DIR", help="the run's folder (default: one under runs/, named after the settings)")
    add("--seeds", type=int, metavar="N", help="how many independent models to train (default: 1)")
    add("--seed", type=int, metavar="S", help="the first model's seed (default: 0)")
    add("--steps", type=int, metavar="N", help="steps in each stage (default: the stage's own)")
    add("--batch-size", type=int, metavar="N", help="rows in each step (default: 256, and 64 in a transformer)")
    add("--sinkhorn-iterations", type=int, metavar="N", help="for each transport problem (default: 10)")
    add(
        "--width",
        type=int,
        metavar="N",
        help="of the planted layer (default: 64, or what the labels and shapes need)",
    )
