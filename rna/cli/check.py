"""`rna check`: prove or refute hand-derived derivatives."""

import argparse
import json
import re
import sys
from pathlib import Path
from typing import Any

from rna._base.errors import FormulaError
from rna.cli.arguments import add_file_arguments, load_file, separator_of
from rna.io.datasets import read_dataset
from rna.io.delimited import unguard
from rna.io.files import read_text
from rna.learning import Multilayer
from rna.network import Network
from rna.symbolic import Verdict, check_derivative, check_many
from rna.symbolic.checking import COLUMNS
from rna.symbolic.notation import NOTATIONS
from rna.symbolic.slopes import is_unspecified
from rna.symbolic.text import UnreadableError

_STATUS = {"error": 1, "refuted": 3, "undecided": 4}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the options."""
    add_file_arguments(parser)
    parser.epilog = "FILE may also be the sizes of fully connected layers, such as 2-3-1."
    add = parser.add_argument
    add("typed", nargs="*", metavar="FORMULA", help="LaTeX or plain text, or @FILE to read it")
    add("--formula", action="append", default=[], help="the same, for one that starts with -")
    add("--table", metavar="FILE", help="a table with the column formula, and perhaps of and wrt")
    add("--of", help="what is differentiated, such as y[o1] (default: E)")
    add("--wrt", action="append", help="by what, such as w[x1,o1]; twice for a second derivative")
    add("--notation", choices=NOTATIONS, help="default: rna")
    add("--loss", help="squared (default), cross_entropy, or a formula")
    add("--ring", help="such as Q, Z/7 or C (default: R)")
    add("--activation", help="a name, a formula in x, or f for any (default for sizes: sigmoid)")
    add("--time-limit", type=float, metavar="SECONDS", help="for each formula (default: 10)")
    add("--json", action="store_true", help="print JSON")


def _network(options: argparse.Namespace) -> Network:
    activation = "identity" if is_unspecified(options.activation) else options.activation
    if re.fullmatch(r"\d{1,9}([-,x]\d{1,9})+", options.file) and not Path(options.file).exists():
        sizes = list(map(int, re.findall(r"\d+", options.file)))
        return Multilayer.dense(sizes, activation or "sigmoid", options.ring or "R")
    return load_file(options, ring=options.ring, activation=activation)


def _rows(options: argparse.Namespace) -> list[Any]:
    rows: list[Any] = [
        read_text(Path(typed[1:]), options.encoding) if typed.startswith("@") else typed
        for typed in options.typed + options.formula
    ]
    if options.table:
        settings = {"separator": separator_of(options), "encoding": options.encoding}
        table = read_dataset(Path(options.table), ["formula"], header=True, **settings)
        table.find("formula")
        columns = {
            name: table.rows.column(table.find(name))
            for name in COLUMNS
            if name in map(str.lower, table.names)
        }
        cells = zip(*columns.values(), strict=True)
        rows += [dict(zip(columns, map(unguard, row), strict=True)) for row in cells]
    if not rows:
        raise FormulaError("There is nothing to check. Give a formula, @FILE or --table FILE.")
    return rows


def execute(options: argparse.Namespace) -> int:
    """Print each verdict. The status is 0 only if all are proved."""
    network, rows = _network(options), _rows(options)
    settings = {
        name: vars(options)[name] for name in ("of", "wrt", "notation", "loss", "time_limit")
    }
    settings["activation"] = options.activation if is_unspecified(options.activation) else None
    is_table = bool(options.table) or len(rows) > 1
    try:
        verdicts = (
            list(check_many(network, rows, **settings))
            if is_table
            else [check_derivative(network, rows[0], **settings)]
        )
    except UnreadableError as error:
        print(f"rna: error: {error}", file=sys.stderr)  # Its caret needs a line of its own.
        return 1
    if options.json:
        print(json.dumps({"verdicts": list(map(_as_json, verdicts))}))
    else:
        for row, verdict in enumerate(verdicts, 1):
            print(f"{row}: " * is_table + _as_text(verdict, is_table))
    return min((_STATUS[each.verdict] for each in verdicts if not each), default=0)


def _as_text(verdict: Verdict, briefly: bool) -> str:
    lines = [f"{verdict.verdict}. {verdict.summary}"]
    if not briefly:
        lines += [f"  read as: {verdict.subject} = {verdict.parsed}"] * (verdict.parsed is not None)
        if (witness := verdict.witness) is not None:
            lines.append(f"  the formula gives {witness.formula}, not {witness.expected}, at")
            lines += [f"    {name}(x) = {text}" for name, text in witness.functions.items()]
            lines.append("    " + ", ".join(f"{name} = {x}" for name, x in witness.items()))
    return "\n".join(lines)


def _as_json(verdict: Verdict) -> dict[str, Any]:
    plain = ("formula", "verdict", "reason", "hint", "mistake", "compared", "conditions", "cases")
    report: dict[str, Any] = {name: getattr(verdict, name) for name in plain}
    report["parsed"] = None if verdict.parsed is None else str(verdict.parsed)
    report["case"] = {index: str(value) for index, value in verdict.case.items()}
    for name in ("missing_paths", "extra_paths"):
        report[name] = [list(map(str, path)) for path in getattr(verdict, name)]
    witness = verdict.witness
    report["witness"] = (
        None
        if witness is None
        else {
            "point": {name: str(value) for name, value in witness.items()},
            "functions": witness.functions,
            "formula": str(witness.formula),
            "expected": str(witness.expected),
        }
    )
    return report
