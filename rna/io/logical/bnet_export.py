"""Any network whose nodes hold two values, as the rules of a .bnet file."""

import re
from collections.abc import Sequence
from contextlib import suppress
from typing import Any, BinaryIO

from rna._base.errors import ActivationError, FileError, TooLargeError
from rna._base.limits import MAX_RULE_LENGTH
from rna.formula import Formula, fold
from rna.io.files import logger, quoted
from rna.io.logical.bnet import CONSTANTS, INPUTS_MARK, PLAIN_NAME
from rna.network import Network, logic
from rna.network.alphabets import letters_of
from rna.network.partial_sums import decision_of

_OR, _AND, _ATOM = range(3)
_SIGNS = {"or": (" | ", _OR), "and": (" & ", _AND)}
_BITS = (logic.ZERO, logic.ONE)


class _NotPlainError(Exception):
    """A rule uses more than !, & and |."""


def write_bnet(net: Network, file: BinaryIO, layout: str | None) -> None:
    """Write a logical model's rules as they stand, and derive those of any other network."""
    letters = [_off_and_on(net, v) for v in range(len(net))]
    names = _names(net)
    lines = ["targets, factors"]
    for node, name, pair in zip(net.nodes, names, letters, strict=True):
        if name != node:
            lines.append(f"# {name} is the node {node!a}")
        if pair != (0, 1):
            off, on = (ascii(net.ring.format(letter)) for letter in pair)
            lines.append(f"# {name} is 0 for {off} and 1 for {on}")
    if inputs := set(net.parts.inputs):
        lines.append(" ".join([INPUTS_MARK, *(names[v] for v in sorted(inputs))]))
    for v, name in enumerate(names):
        lines.append(f"{name}, {name if v in inputs else _rule_text(net, v, names, letters)}")
    file.write("".join(f"{line}\n" for line in lines).encode())


def _off_and_on(net: Network, position: int) -> tuple[Any, ...]:
    ring, letters = net.ring, letters_of(net.parts, net.listed_alphabets, position)
    if letters is None or len(letters[:3]) != 2:
        held = "infinitely many values" if letters is None else "other than two values"
        raise FileError(
            f"The node {quoted(net.nodes[position])} holds {held} of {ring}, and .bnet is for "
            "Boolean networks. Give the network alphabet=[0, 1], or save it as .rna."
        )
    return (ring.zero, ring.one) if set(letters) == {ring.zero, ring.one} else tuple(letters)


def _names(net: Network) -> list[str]:
    """Return the nodes' names, with a new one for each that a rule could not mention."""

    def is_usable(node: object) -> bool:
        if not isinstance(node, str) or not PLAIN_NAME.fullmatch(node):
            return False
        return node.lower() not in CONSTANTS and not node.replace(".", "").isdecimal()

    taken, names = set(filter(is_usable, net.nodes)), []
    for position, node in enumerate(net.nodes):
        name = str(node)
        if not is_usable(node):
            name = re.sub(r"\W+", "_", name.replace("-", "_m"), flags=re.A).strip("_")
            name = name if name[:1].isalpha() and is_usable(name) else f"x{name}"
            while name in taken:
                name += f"_{position}"
            taken.add(name)
        names.append(name)
    if names != net.nodes:
        logger.info("Some nodes were renamed to suit .bnet. The file's comments say which.")
    return names


def _rule_text(
    net: Network, position: int, names: list[str], letters: Sequence[tuple[Any, ...]]
) -> str:
    stated = logic.rule_of(net, position) if letters[position] == (0, 1) else None
    if stated is not None:
        with suppress(_NotPlainError):
            return _printed(_test_of(stated), names, names[position])
    return _printed(_derived(net, position, letters), names, names[position])


def _test_of(level: Formula) -> Formula:
    """Return the test under which a level is 1."""

    def visit(node: Formula, args: list[Formula]) -> Formula:
        if node.op == "number":
            return {0: logic.FALSE, 1: logic.TRUE}.get(node.value, node)
        return _choice(node.args[0], *args[1:]) if node.op == "where" else node

    return fold([level], visit)[0]


def _choice(test: Formula, yes: Formula, no: Formula) -> Formula:
    negated = Formula("not", test)
    if no is logic.FALSE:
        return test if yes is logic.TRUE else Formula("and", test, yes)
    if yes is logic.FALSE:
        return negated if no is logic.TRUE else Formula("and", negated, no)
    if yes is logic.TRUE:
        return Formula("or", test, no)
    if no is logic.TRUE:
        return Formula("or", negated, yes)
    return Formula("or", Formula("and", test, yes), Formula("and", negated, no))


def _derived(net: Network, position: int, letters: Sequence[tuple[Any, ...]]) -> Formula:
    """Return a node's rule by Shannon expansion."""
    try:
        layers, outputs = decision_of(net, position, letters)
    except TooLargeError:
        raise _too_long(net.nodes[position]) from None
    except ActivationError as error:
        raise FileError(f"The node {quoted(net.nodes[position])} has no rule. {error}") from None
    tests = [logic.TRUE if output == letters[position][1] else logic.FALSE for output in outputs]
    for source, moves in reversed(layers):
        on = logic.is_on(source)
        tests = [
            tests[no] if no == yes else _choice(on, tests[yes], tests[no]) for no, yes in moves
        ]
    return tests[0]


def _too_long(node: object) -> FileError:
    return FileError(
        f"The rule of node {quoted(node)} is too long to spell out in !, & and |. Save the "
        "network as .rna."
    )


def _printed(test: Formula, names: list[str], target: str) -> str:
    def wrapped(printed: tuple[str, int], least: int) -> str:
        return printed[0] if printed[1] >= least else f"({printed[0]})"

    def visit(node: Formula, args: list[tuple[str, int]]) -> tuple[str, int]:
        if sum(len(text) for text, _ in args) > MAX_RULE_LENGTH:
            raise _too_long(target)
        if node.op in _SIGNS:
            sign, level = _SIGNS[node.op]
            return sign.join(wrapped(arg, level) for arg in args), level
        if node.op == "not":
            return f"!{wrapped(args[0], _ATOM)}", _ATOM
        if node in (logic.FALSE, logic.TRUE):
            return str(int(node == logic.TRUE)), _ATOM
        if node.op == "eq" and node.args[0].op == "symbol" and node.args[1] in _BITS:
            return "!" * (node.args[1] == logic.ZERO) + names[node.args[0].value], _ATOM
        if node.args or node is test:
            raise _NotPlainError
        return "", _ATOM

    return fold([test], visit)[0][0]
