"""The arguments that describe a network, shared by the subcommands."""

import argparse
import re
from collections.abc import Iterable
from typing import Any

from rna import schedules
from rna._base.errors import NetworkError, TooLargeError
from rna.io import load
from rna.io.options import LAYOUTS
from rna.network import Network

MAX_RANGE = 1_000_000


def count(text: str) -> int:
    """Read a whole number that is not negative."""
    if not re.fullmatch(r"\d+(?:_\d+)*|\d{1,3}(?:,\d{3})+", text.strip()):
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number, 0 or more")
    return int(text.replace(",", ""))


def add_file_arguments(parser: argparse.ArgumentParser) -> None:
    """Add FILE, and the options that settle how it is read."""
    parser.add_argument(
        "file",
        metavar="FILE",
        help="a saved network, a logical model, an edge list, a matrix or another graph format",
    )
    group = parser.add_argument_group("reading the file")
    weights = group.add_mutually_exclusive_group()
    weights.add_argument("--weight-key", metavar="NAME", help="the attribute with the weights")
    weights.add_argument("--unweighted", action="store_true", help="give every arc weight one")
    group.add_argument("--undirected", action="store_true", help="read each arc in both directions")
    group.add_argument("--format", metavar="SUFFIX", help="read it as if it had this suffix")
    group.add_argument("--layout", choices=LAYOUTS, help="what a table holds")
    group.add_argument("--source-key", metavar="NAME", help="the column of the arcs' sources")
    group.add_argument("--target-key", metavar="NAME", help="the column of the arcs' targets")
    add_text_arguments(group)
    group.add_argument("--unit-step", action="store_true", help="SBML: move one level at a time")


def add_text_arguments(group: Any) -> None:
    """Add the options that settle how delimited text is read."""
    group.add_argument("--separator", metavar="CHARACTER", help=r"between cells; \t is a tab")
    group.add_argument("--decimal", metavar="MARK", help="the decimal mark, a point or a comma")
    group.add_argument("--encoding", metavar="NAME", default="utf-8", help="default: utf-8")


def separator_of(options: argparse.Namespace) -> str | None:
    return "\t" if options.separator == r"\t" else options.separator or None


def add_network_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the options that turn a file into a network with a schedule, and --json."""
    add_file_arguments(parser)
    parser.add_argument("--ring", help="such as Z, Q, Z/7 or C (default: R)")
    parser.add_argument(
        "--activation",
        help='a name such as tanh or heaviside, or a formula such as "x**3+1" (default: identity)',
    )
    parser.add_argument("--bias", metavar="VALUES", help="one for all nodes, or a=1,b=-2")
    parser.add_argument("--inputs", metavar="NODES", help="nodes that hold their value: a,b")
    parser.add_argument("--alphabet", metavar="VALUES", help="what a node can hold: 0,1 or -2..2")
    parser.add_argument(
        "--schedule",
        default="synchronous",
        help="synchronous (default), sequential, random_order, asynchronous, sequential:a,b,c, "
        '"blocks:a,b|c" or "block_parallel:a,b|c"',
    )
    parser.add_argument("--json", action="store_true", help="print JSON, with exact values")


def load_file(options: argparse.Namespace, **arguments: Any) -> Network:
    """Load FILE as `add_file_arguments`' options ask, passing `arguments` to `rna.load`."""
    net = load(
        options.file,
        weight_key=options.weight_key,
        weighted=not options.unweighted,
        directed=False if options.undirected else None,
        format=options.format,
        layout=options.layout,
        source_key=options.source_key,
        target_key=options.target_key,
        separator=separator_of(options),
        decimal=options.decimal,
        encoding=options.encoding,
        unit_step=options.unit_step,
        **arguments,
    )
    if not isinstance(net, Network):
        raise NetworkError(
            f"{options.file} holds no finite network, but this: {net!r}. In Python, save the "
            "finite part that a lattice's window() gives."
        )
    return net


def load_network(options: argparse.Namespace) -> tuple[Network, schedules.Schedule]:
    """Return the network and the schedule that `add_network_arguments`' options describe."""
    extras = {} if options.alphabet is None else {"alphabet": _alphabet(options.alphabet)}
    net = load_file(options, ring=options.ring, activation=options.activation, **extras)
    changes: dict[str, Any] = {}
    if options.inputs is not None:
        held = _nodes(split_values(options.inputs + ","), net)
        changes["inputs"] = list(dict.fromkeys([*net.inputs, *held]))
    if options.bias is not None:
        changes["bias"] = _bias(options.bias, net)
    net = net.replace(**changes) if changes else net
    return net, schedules.parse(options.schedule, net.nodes)


def split_values(text: str) -> list[str]:
    """Split at the commas and line breaks outside brackets, or at spaces if there are none.

    >>> split_values("1/3, (0, 1)"), split_values("0 1 1")
    (['1/3', '(0, 1)'], ['0', '1', '1'])
    """
    text = text.strip()
    separators = ",;\n" if re.search("[,;\n]", text) else " \t"
    values, start, depth = [], 0, 0
    for match in re.finditer(rf"[()\[\]{separators}]", text):
        depth += (match[0] in "([") - (match[0] in ")]")
        if depth == 0 and match[0] in separators:
            values.append(text[start : match.start()].strip())
            start = match.end()
    return [value for value in [*values, text[start:].strip()] if value]


def _nodes(names: Iterable[str], net: Network) -> list[Any]:
    """Return the nodes that print as these names. The network refuses any other name."""
    known = {str(node): node for node in net.nodes}
    return [known.get(name.strip(), name.strip()) for name in names]


def _bias(text: str, net: Network) -> Any:
    if "=" not in text:
        return text
    names, _, values = zip(
        *(item.rpartition("=") for item in split_values(text + ",")), strict=True
    )
    return dict(zip(_nodes(names, net), values, strict=True))


def _alphabet(text: str) -> list[Any]:
    if match := re.fullmatch(r"\s*(-?\d{1,18})\s*\.\.\s*(-?\d{1,18})\s*", text):
        values: Any = range(int(match[1]), int(match[2]) + 1)
        if len(values) > MAX_RANGE:
            raise TooLargeError(f"--alphabet {text} has over {MAX_RANGE:,} values. Narrow it.")
    else:
        values = split_values(text.strip(" {}"))
    if not values:
        raise NetworkError("--alphabet is empty. List its values, as in 0,1 or -2..2.")
    return list(values)
