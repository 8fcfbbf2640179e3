"""Boolean networks as lines "target, rule": the .bnet of BoolNet, PyBoolNet and AEON."""

import re
from collections.abc import Callable
from pathlib import Path

from rna._base.errors import FormulaError
from rna.formula import Formula
from rna.io.arc_list import clean_name
from rna.io.files import file_error, quoted, read_text
from rna.io.logical.model import StatedRule, build_model
from rna.io.options import Options
from rna.network import Network, logic

PLAIN_NAME = re.compile(r"\w[\w.]*")
CONSTANTS = {"0": logic.FALSE, "1": logic.TRUE, "false": logic.FALSE, "true": logic.TRUE}
# Other tools know an input only by the rule "a, a". This comment says which of those are inputs.
INPUTS_MARK = "# inputs:"

_NAME = re.compile(r"\w[\w.]*(?:[-/:][\w.]+)*")
_TOKEN = re.compile(rf"{_NAME.pattern}|&&|\|\||\S")
_HEADER = re.compile(r"targets?\s*[,;\t]\s*(factors?|functions?)(\s*[,;\t]\s*probabilities)?", re.I)
_OPERATORS = {"&": "and", "&&": "and", "and": "and", "|": "or", "||": "or", "or": "or"}


def read_bnet(path: Path, options: Options) -> Network:
    """Read the targets in order, and then the names that have no rule, which are inputs."""
    text = read_text(path, options.encoding)
    statements = _statements(path, text)
    positions = {name: position for position, name in enumerate(statements)}

    def operand(name: str) -> Formula:
        if name not in statements:
            if name.lower() in CONSTANTS:
                return CONSTANTS[name.lower()]
            if not PLAIN_NAME.fullmatch(name) or _is_number(name):
                raise FormulaError(f"{quoted(name)} is not a target, a plain name, 0 or 1")
        return logic.is_on(positions.setdefault(name, len(positions)))

    marked = re.findall(rf"^{INPUTS_MARK}(.*)", text, re.M)
    inputs = set(" ".join(marked).split())
    rules = {}
    for name, (rule, line) in statements.items():
        if name == rule and name in inputs:
            continue
        try:
            rules[positions[name]] = StatedRule(logic.indicator(_parse(rule, operand)), line)
        except FormulaError as error:
            cause = f"in the rule of {quoted(name)}, {error}. Rules join names by !, &, | and ( )."
            raise file_error(path, line, cause) from None
    return build_model(path, list(positions), [2] * len(positions), rules, options)


def _is_number(name: str) -> bool:
    return name.replace(".", "").isdecimal()


def _statements(path: Path, text: str) -> dict[str, tuple[str, int]]:
    """Return each target's rule and line."""
    lines = [
        (number, line)
        for number, raw in enumerate(text.split("\n"), 1)
        if (line := clean_name(raw.partition("#")[0]).rstrip(",; \t"))
    ]
    header = next((i for i, (_, line) in enumerate(lines) if _HEADER.fullmatch(line)), -1)
    # Whatever stands above the header is a title, unless it could be a rule.
    lines = [row for i, row in enumerate(lines) if i > header or (i < header and "," in row[1])]
    statements: dict[str, tuple[str, int]] = {}
    for number, line in lines:
        name, rule, *rest = (part.strip() for part in (*re.split("[,;]", line, maxsplit=2), ""))
        if not rule or not _NAME.fullmatch(name) or name in ("0", "1"):
            cause = f'{quoted(line)} is not a name, a comma and a rule, as in "a, b & !c".'
            raise file_error(path, number, f"{cause} Mend it, or begin it with #.")
        if rest and not re.fullmatch(r"(1(\.0*)?)?", rest[0]):
            raise file_error(
                path,
                number,
                f"the rule of {quoted(name)} has a comma, followed by {quoted(rest[0])}. "
                "Probabilities and functions such as maj(a, b, c) are not read: give one rule "
                "in !, & and |.",
            )
        if name in statements:
            raise file_error(
                path,
                number,
                f"{quoted(name)} has two rules, on lines {statements[name][1]} and {number}. "
                "Keep one, or join them with |.",
            )
        statements[name] = rule, number
    if not statements:
        raise file_error(path, None, "it has no rules. Check that it was saved whole.")
    return statements


class _Group:
    """An open parenthesis: a disjunction of conjunctions, and the ! signs that await an operand."""

    def __init__(self) -> None:
        self.clauses: list[list[Formula]] = [[]]
        self.negations = 0

    def add(self, operand: Formula) -> None:
        for _ in range(self.negations):
            operand = Formula("not", operand)
        self.clauses[-1].append(operand)
        self.negations = 0

    def closed(self) -> Formula:
        def joined(op: str, items: list[Formula]) -> Formula:
            return Formula(op, *items) if len(items) > 1 else items[0]

        return joined("or", [joined("and", clause) for clause in self.clauses])


def _parse(rule: str, operand: Callable[[str], Formula]) -> Formula:
    """Read a rule without recursion, as exporters put each operation in its own parentheses."""
    tokens = _TOKEN.findall(rule)
    groups, wants_operand = [_Group()], True
    for token, following in zip(tokens, [*tokens[1:], ")"], strict=True):
        group = groups[-1]
        if not wants_operand and token.lower() in _OPERATORS:
            if _OPERATORS[token.lower()] == "or":
                group.clauses.append([])
            wants_operand = True
        elif not wants_operand and token == ")":
            if len(groups) == 1:
                raise FormulaError("a ) closes nothing")
            inner = groups.pop().closed()
            groups[-1].add(inner)
        elif not wants_operand:
            raise FormulaError(f"{quoted(token)} stands where & or | should")
        elif token in "!~" or _is_the_word_not(token, following):
            group.negations += 1
        elif token == "(":
            groups.append(_Group())
        elif _NAME.fullmatch(token):
            group.add(operand(token))
            wants_operand = False
        else:
            raise FormulaError(f"{quoted(token)} stands where a name should")
    if wants_operand or len(groups) > 1:
        raise FormulaError("the line ends too soon" if wants_operand else "a ( is never closed")
    return groups[0].closed()


def _is_the_word_not(token: str, following: str) -> bool:
    # There are genes called NOT.
    return token.lower() == "not" and following != ")" and following.lower() not in _OPERATORS
