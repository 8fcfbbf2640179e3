"""`rna train`: learn one column of a table from the others, and test on rows held out."""

import argparse
import json
import warnings
from pathlib import Path
from typing import Any

import numpy as np

from rna._base.arrays import Array
from rna._base.errors import NetworkError
from rna._base.seeds import generator
from rna.cli.arguments import add_text_arguments, count, separator_of, split_values
from rna.cli.features import Features, Target, read_target
from rna.io.datasets import Dataset, read_dataset
from rna.io.delimited import guard
from rna.learning.predictor import Predictor, Recipe, fit

_USUAL = Recipe()


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the options."""
    add = parser.add_argument
    add("file", metavar="FILE", help="a table with a row for each case, such as a CSV file")
    add("--target", metavar="COLUMN", help="its name, or its number from 0 (default: the last)")
    add("--task", choices=("classify", "regress"), help="default: by the target's values")
    add("--test", type=float, default=0.25, metavar="SHARE", help="held out (default: 0.25)")
    add("--seed", type=count, default=0, metavar="N", help="of all that is random (default: 0)")
    add("--predict", metavar="FILE", help="also predict each row of this table")
    add("--json", action="store_true", help="print JSON")

    add = parser.add_argument_group("the network").add_argument
    add("--hidden", type=_sizes, default=[16], metavar="SIZES", help="as in 32,16 (default: 16)")
    add("--ring", default="R", help="R (default), C, H or another real algebra")
    add("--activation", default=_USUAL.activation, help="a name or a formula (default: relu)")
    for name, kind in (
        ("rate", float),
        ("epochs", count),
        ("batch_size", count),
    ):
        usual = getattr(_USUAL, name)
        flag = "--" + name.replace("_", "-")
        add(flag, type=kind, default=usual, metavar="N", help=f"default: {usual}")
    add("--penalty", type=float, metavar="N", help="on large weights (default: 2; to regress, 0.5)")

    group = parser.add_argument_group("reading the file")
    add = group.add_argument
    for flag, words in (("--ignore", "not to learn from"), ("--categorical", "of numeric codes")):
        add(flag, action="append", default=[], metavar="COLUMN", help=f"{words}; repeat for more")
    add(
        "--missing",
        choices=("drop", "fill"),
        default="drop",
        help="leave out rows with a missing input (default), or fill in the mean",
    )
    add("--header", action=argparse.BooleanOptionalAction, help="default: by the first row")
    add_text_arguments(group)


def _sizes(text: str) -> list[int]:
    return [size for size in map(count, split_values(text)) if size]


def execute(options: argparse.Namespace) -> None:
    """Train, and print what was read and how well it was learnt."""
    if not 0 <= options.test < 1:
        raise NetworkError(
            f"--test is a share of the rows, from 0 to below 1, not {options.test:g}."
        )
    data = _read(options.file, options, [options.target] if options.target else [])
    data = data.without_summary()
    column = data.find(options.target or "-1")
    skipped = {column, *map(data.find, options.ignore)}
    others = [place for place in range(len(data.names)) if place not in skipped]
    features = Features(data, others, set(map(data.find, options.categorical)))
    if not features.width:
        raise data.error("no column is left to learn from. Check --separator and --ignore.")
    target = read_target(data, column, options.task)
    X, gaps = features.read(data, features.columns)
    gaps = np.column_stack([gaps, np.isnan(target.values)])
    usable = np.flatnonzero(~(gaps.any(axis=1) if options.missing == "drop" else gaps[:, -1]))
    if len(usable) < 2:
        raise data.error(
            f"{len(usable)} of its {len(X):,} rows can be used, which is too few to learn from. "
            "Add rows, or if values are missing use --missing fill."
        )
    rng = generator(options.seed)
    taught, tested = _held_out(rng.permutation(usable), target, options.test)
    means = np.ma.masked_invalid(X[taught]).mean(axis=0).filled(0)
    X, y = np.where(np.isnan(X), means, X), target.values
    D = y[:, None] == np.arange(len(target.classes)) if target.classes else y[:, None]
    new = options.predict and _new_rows(options, data, features)
    recipe = Recipe(**{name: vars(options)[name] for name in Recipe._fields if name in options})
    with warnings.catch_warnings():
        # Ctrl-C ends the command, so nothing has the work so far.
        warnings.filterwarnings("ignore", "Training was interrupted")
        predictor = fit(X[taught], D[taught], bool(target.classes), recipe, rng)

    network, counts = predictor.training.network, gaps.sum(axis=0).tolist()
    names = [data.names[place] or str(place) for place in range(len(data.names))]
    report = {
        "rows": len(X),
        "rows_with_missing_values": int(gaps.any(axis=1).sum()),
        "missing": {
            names[c]: n for c, n in zip([*features.columns, column], counts, strict=True) if n
        },
        "rows_left_out": len(X) - len(usable),
        "target": names[column],
        "classes": target.classes,
        "numeric": [names[place] for place in features.numeric],
        "categorical": {names[place]: kinds for place, kinds in features.categories.items()},
        "ignored": {names[place]: why for place, why in features.ignored.items()},
        "ring": str(network.ring),
        "layers": [len(layer) for layer in network.layers],  # type: ignore[attr-defined]
        "parameters": network.parameter_count,
        "epochs": predictor.training.epochs,
        "training": _scores(predictor, X[taught], y[taught], y[taught]),
        "held_out": _scores(predictor, X[tested], y[tested], y[taught]) if len(tested) else None,
    }
    if new:
        answers = predictor.predict(np.where(np.isnan(new[0]), means, new[0]))
        found = (
            np.array(target.classes)[answers.argmax(axis=1)] if target.classes else answers[:, 0]
        )
        report |= {"predictions": found.tolist(), "predicted_with_gaps": int(new[1].any(1).sum())}
    print(json.dumps(report) if options.json else "\n".join(_lines(report)))


def _read(path: str, options: argparse.Namespace, known: list[str]) -> Dataset:
    settings = {name: vars(options)[name] for name in ("header", "decimal", "encoding")}
    return read_dataset(Path(path), known, separator=separator_of(options), **settings)


def _new_rows(options: argparse.Namespace, data: Dataset, features: Features) -> Any:
    names = [data.names[column] for column in features.columns]
    new = _read(options.predict, options, names)
    return features.read(new, list(map(new.find, names)))


def _held_out(rows: Array, target: Target, share: float) -> tuple[Array, Array]:
    """Hold out evenly spaced rows, in order of class, so that each class keeps its proportion."""
    if target.classes:
        rows = rows[np.argsort(target.values[rows], kind="stable")]
    held = np.diff(np.floor(np.arange(len(rows) + 1) * share)) > 0
    return rows[~held], rows[held]


def _scores(predictor: Predictor, X: Array, y: Array, taught: Array) -> dict[str, Any]:
    """Score the predictor, and as a baseline the commonest class or the mean of what it saw."""
    answers = predictor.predict(X)
    if predictor.classifies:
        guesses = answers.argmax(axis=1), np.bincount(taught.astype(int)).argmax()
        name, (score, baseline) = "accuracy", (np.mean(guess == y) for guess in guesses)
    else:
        misses = answers[:, 0] - y, taught.mean() - y
        name, (score, baseline) = "rms_error", (np.hypot.reduce(m) / len(y) ** 0.5 for m in misses)
    return {"rows": len(y), name: float(score), "baseline": float(baseline)}


def _lines(report: dict[str, Any]) -> list[str]:
    classes, held, gaps = report["classes"], report["held_out"], report["rows_with_missing_values"]
    lines = [f"rows: {report['rows']:,}"]
    if gaps:
        cells = ", ".join(f"{name} {n:,}" for name, n in report["missing"].items())
        fates = {"left out": report["rows_left_out"], "filled in": gaps - report["rows_left_out"]}
        fate = ", ".join(f"{n:,} {words}" for words, n in fates.items() if n)
        lines.append(f"rows with missing values: {gaps:,} ({cells}); {fate}")
    lines += [f"ignored: column {name}, as {why}" for name, why in report["ignored"].items()]
    categorical = f" ({', '.join(report['categorical'])})" if report["categorical"] else ""
    lines += [
        f"inputs: {len(report['numeric'])} numeric, "
        f"{len(report['categorical'])} categorical{categorical}",
        f"target: {report['target']}, " + (f"{len(classes)} classes" if classes else "a number"),
        f"network: {'-'.join(map(str, report['layers']))} over {report['ring']}, "
        f"{report['parameters']:,} real parameters, {report['epochs']:,} epochs",
    ]
    measure, key, style = (
        ("accuracy", "accuracy", ".1%") if classes else ("RMS error", "rms_error", ".4g")
    )
    for name, scores in (("training", report["training"]), ("held-out", held)):
        if scores:
            lines.append(f"{name} {measure}: {scores[key]:{style}} on {scores['rows']:,} rows")
    if held:
        guess = "the commonest class" if classes else "the mean"
        lines.append(f"always guessing {guess}: {held['baseline']:{style}}")
    if "predictions" in report:
        gaps = report["predicted_with_gaps"]
        lines.append(
            "predictions" + f" ({gaps:,} despite missing or unknown values)" * bool(gaps) + ":"
        )
        lines += [guard(y) if classes else f"{y:.6g}" for y in report["predictions"]]
    return lines
