"""A derivation's lines: which are definitions, and which are claims."""

from __future__ import annotations

import re
from string import digits
from typing import Any, NamedTuple

from rna._base.errors import FormulaError
from rna.formula import Formula, fold
from rna.formula.tree import walk
from rna.symbolic.algebra import exactly
from rna.symbolic.differentials import VARIABLES
from rna.symbolic.grammar import parse, require_small_powers
from rna.symbolic.indices import LAST_LAYER, Index, Indices, Ref, Tests, nodes_in
from rna.symbolic.lines import DEFINED, Line, halves_of, lines_of, scoped, with_marks_inside
from rna.symbolic.matrices import Matrices
from rna.symbolic.model import Model
from rna.symbolic.notation import OWN, Notation
from rna.symbolic.scanner import Scanner
from rna.symbolic.text import Text, UnreadableError, as_typed, cleaned
from rna.symbolic.vocabulary import Vocabulary, plain_name, rate_in


class Statement(NamedTuple):
    """Sides said to be equal: at "output" nodes, at "hidden" ones, or wherever they exist."""

    sides: list[Formula]
    text: Text
    scope: str | None = None
    ranges: Tests = ()

    @property
    def subject(self) -> Ref | None:
        """The left side, if that is one letter with its indices."""
        return self.sides[0].value if self.sides[0].op == "ref" else None


def refs_in(tree: Formula) -> list[Ref]:
    """Return a tree's letters, less those that carry the index of a sum inside it."""
    found: dict[int, list[Ref]] = {}

    def within(tree: Formula) -> list[Ref]:
        if id(tree) not in found:
            refs = []
            for node in walk([tree]):
                if node.op == "sum":
                    domain, body = node.value
                    tested = (i.variable for _, indices in domain.tests for i in indices)
                    own = set(domain.variables) or set(tested)
                    refs += [ref for ref in within(body) if own and not own & set(ref.variables)]
                elif node.op == "ref":
                    refs.append(node.value)
            found[id(tree)] = list({id(ref): ref for ref in refs}.values())
        return found[id(tree)]

    return within(tree)


def uses(tree: Formula, variables: set[str]) -> bool:
    refs = (node.value for node in nodes_in([tree]) if node.op == "ref")
    return any(variables.intersection(ref.variables) for ref in refs)


def _needs_vectors(node: Formula) -> bool:
    if node.op == "sum":
        domain, body = node.value
        return not domain.variables and any(part.op == "local" for part in walk([body]))
    return node.op == "transpose" or (node.op == "mul" and node.value in ("@", "⊗"))


def _as_update(sides: list[Formula], text: Text) -> list[Formula]:
    """Read the left side of w = w + …, with the same parameter on both sides, as w + Δw."""
    left, right = sides[0], sides[-1]
    is_parameter = left.op == "ref" and left.value.role in ("weight", "bias", "threshold")
    if is_parameter and right.op in ("add", "sub"):
        named = ((ref.role, ref.indices) for ref in refs_in(right))
        if (left.value.role, left.value.indices) in named:
            step = Formula("step", left, value=("plain", rate_in(text.chars), text))
            return [Formula("add", left, step), *sides[1:]]
    return sides


class Derivation:
    """What a text defines and claims, as trees. Its vectors are all columns, or all `rows`."""

    def __init__(self, model: Model, notation: Notation, rows: bool = False) -> None:
        self.model, self.notation = model, notation
        self.vocabulary, self.indices = Vocabulary(model, OWN), Indices(model, notation)
        self.matrices = Matrices(model, notation, rows)
        names = {
            plain_name(cleaned(k).chars): self.expression(v) for k, v in notation.names.items()
        }
        if notation != OWN:
            self.vocabulary = Vocabulary(model, notation)
        self.vocabulary.names |= names
        self.claims: list[Statement] = []
        # The lines that define each new letter.
        self.rules: dict[str, list[Statement]] = {}
        self.loss: Formula | None = None

    def _sides(self, text: Text) -> list[Formula]:
        self.indices.bound.clear()
        text = with_marks_inside(text)
        return parse(Scanner(text, self.vocabulary, self.indices).tokens, text)

    def expression(self, given: Any) -> Formula:
        """Read one formula. Of an equation, that is its right side."""
        if not isinstance(given, str):
            return self._from_object(given)
        return self._sides(cleaned(given).stripped(" \n&,."))[-1]

    def quantity(self, given: Any) -> Formula:
        """Read what `of` or `wrt` names. A node is its output, and an arc its weight."""
        nodes = self.model.network.nodes
        if not isinstance(given, str) and not hasattr(given, "is_Atom"):
            is_arc = isinstance(given, tuple) and len(given) == 2 and given not in nodes
            ends = tuple(Index(None, nodes.position(end)) for end in (given if is_arc else [given]))
            ref = Ref("weight" if is_arc else "output", ends, as_typed(str(given)), True, True)
            return Formula("ref", value=ref)
        return self.expression(given)

    def _from_object(self, given: Any) -> Formula:
        if not hasattr(given, "is_Atom") and not hasattr(given, "real"):
            raise FormulaError(f"A formula is text or a SymPy expression, not {given!r:.60}.")
        import sympy

        from rna.formula.sympy_bridge import read_sympy

        commuting = []

        def visit(node: Formula, args: list[Formula]) -> Formula:
            if node.op == "number" and isinstance(node.value, sympy.Symbol):
                commuting.append(node.value.is_commutative)
                return self.expression(node.value.name)
            if node.op == "apply":
                call = self.expression(f"{node.value}({','.join('0' * len(args))})")
                return Formula(call.op, *args, *call.args[len(args) :], value=call.value)
            return Formula(node.op, *args, value=node.value) if args else exactly(node.value)

        try:
            tree = fold([read_sympy(sympy.sympify(given, strict=True))], visit)[0]
        except (AttributeError, OverflowError, ValueError, sympy.SympifyError) as error:
            if isinstance(error, FormulaError):
                raise
            raise FormulaError(f"A formula must be a finite scalar, not {given!r:.60}.") from None
        if sum(commuting) > 1 and not self.model.algebra.commutes:
            raise FormulaError(
                f"Factors do not commute in {self.model.algebra.ring}, but SymPy has reordered "
                "these. Make the symbols with commutative=False, or pass text."
            )
        require_small_powers([tree])
        return tree

    def read(self, given: Any, question: Formula | None) -> None:
        """Take in a text. Its last line answers the question, if there is one."""
        if not isinstance(given, str):
            is_equation = getattr(given, "is_Equality", False)
            sides = [self.expression(side) for side in (given.args if is_equation else [given])]
            self._claim(Statement(sides, cleaned("")), question)
            return
        text = cleaned(given)
        typed = lines_of(text, question is not None)
        names = {*self.model.names, *self.vocabulary.names, *self.vocabulary.letters}
        names |= {halves[0].chars for halves in map(halves_of, typed) if halves}
        lines = [scoped(line, self.indices, names) for line in typed]
        if not lines:
            raise FormulaError("The formula is empty.")
        # The rows of the last line's cases all answer the question.
        *earlier, last = lines
        for line in (line for rows in earlier for line in rows):
            if not self._define(line):
                self._claim(Statement(self._sides(line.text), *line), None)
        for line in last:
            halves = halves_of(line.text) if question is not None else None
            if halves and self._is_label(halves[0]):
                line = line._replace(text=halves[1])
            self._claim(Statement(self._sides(line.text), *line), question)

    def _claim(self, statement: Statement, question: Formula | None) -> None:
        subject = statement.subject if len(statement.sides) > 1 else None
        if question is not None and subject and subject.role == "signal":
            roles = [getattr(arg.value, "role", None) for arg in question.args]
            question = None if roles == ["error", "net_input"] else question
        sides = [*filter(None, [question]), *statement.sides]
        sides = _as_update(sides, statement.text) if len(sides) > 1 else sides
        if len(sides) < 2:
            why = "this line claims nothing. Write it as an equation, or give of= and wrt="
            statement.text.refuse(why)
        self.claims.append(statement._replace(sides=self.matrices.entries(sides)))

    def _is_label(self, left: Text) -> bool:
        """Whether a left side only names the answer, as "grad" and "dE/dw" do."""
        try:
            refs = refs_in(self._sides(left)[0])
        except UnreadableError:
            return bool(re.fullmatch(r"[\w{} ]+(/[\w ]+)?", left.chars)) and "[" not in left.chars
        return any(not ref.indices and ref.role != "error" for ref in refs) or not refs

    def _define(self, line: Line) -> bool:
        """Take in a line if it is a definition."""
        halves, vocabulary = halves_of(line.text), self.vocabulary
        if not halves or not (left := DEFINED.fullmatch(halves[0].chars)):
            return False
        letter, right = plain_name(left["letter"]), halves[1]
        role = vocabulary.letters.get(letter)
        if role == "error" and not left["scripts"]:
            if left["parameters"] or self.loss is not None:
                return False
            self.loss = self._sides(right)[-1]
            return True
        if self._is_quantity(letter, left["scripts"]):
            return False
        if left["parameters"]:
            return not left["scripts"] and not role and self._define_function(letter, left, right)
        if left["scripts"] and self._is_indexed(letter, halves):
            if (role := vocabulary.letters[letter]).startswith("="):
                sides = self.matrices.entries(self._sides(line.text), defines=True)
                self.rules.setdefault(role, []).append(Statement(sides, *line))
            return role.startswith("=")
        if line.ranges:
            line.text.refuse(f"{letter} has no index that this range could confine")
        vocabulary.names[plain_name(left[0])] = self._sides(right)[-1]
        vocabulary.unused[plain_name(left[0])] = None
        return True

    def _is_quantity(self, word: str, scripts: str) -> bool:
        """Whether a left side is the network's, as δ^l, Z2 and dZ are, and so is no new name."""
        letters, stem = self.vocabulary.letters, word.rstrip(digits)
        if not self.notation.is_layered:
            return False
        if letters.get(stem) in (*VARIABLES, "signal"):
            return stem != word or "^" in scripts
        return stem[0] == "d" and letters.get(stem[1:]) in VARIABLES

    def _is_indexed(self, letter: str, halves: tuple[Text, Text]) -> bool:
        """Whether a left side has indices, as g_j has, or is just a name, as g_out is."""
        vocabulary = self.vocabulary
        is_new = letter not in vocabulary.letters
        if is_new:
            vocabulary.define_letter(letter)
        try:
            (left,) = self._sides(halves[0])
            variables = set(left.value.variables) - {LAST_LAYER} if left.op == "ref" else None
            if variables is not None and (
                not variables
                or "[" in halves[0].chars
                or uses(self._sides(halves[1])[-1], variables)
            ):
                return True
        except UnreadableError:
            if re.search(r"[\[^,]", halves[0].chars):
                raise
        if is_new:
            del vocabulary.letters[letter]
        return False

    def _define_function(self, name: str, left: re.Match[str], right: Text) -> bool:
        vocabulary, parameters = self.vocabulary, left["parameters"].replace(",", " ").split()
        if any(word.kind == "function" for word in vocabulary.meanings(name, "(")):
            return False
        outer = vocabulary.names
        vocabulary.names = outer | {
            plain_name(p): Formula("local", value=f"({p})") for p in parameters
        }
        body = self._sides(right)[-1]
        if self.notation.is_layered and any(map(_needs_vectors, nodes_in([body]))):
            right.refuse(f"{name} acts entry by entry, so it cannot hold ^T, @ or a vector's sum")
        vocabulary.functions[name] = [f"({p})" for p in parameters], body
        vocabulary.names = outer
        return True
