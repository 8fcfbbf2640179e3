"""The claims that a derivation makes: one for each value of each line's free indices."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from itertools import product
from typing import Any, NamedTuple

from rna.formula import Formula
from rna.symbolic.equations import quantities_in
from rna.symbolic.indices import LAST_LAYER, Ref
from rna.symbolic.meanings import EACH, AbsentError, Meanings, Scope, matched
from rna.symbolic.notation import Notation
from rna.symbolic.places import Place
from rna.symbolic.statements import Statement
from rna.symbolic.symmetry import Symmetry


class Claim(NamedTuple):
    """left = right, for the values of the free indices that `case` spells out."""

    left: Formula
    right: Formula
    case: dict[str, Any]


class Reader(Meanings):
    """Reading the claims counts the cases that were `skipped`, as their symbols do not exist.

    A case whose index only runs past the end of a layer, or a layer at which the line's own range
    ends, is no such exception, but a `misprint`.
    With a `symmetry`, one claim is read for each orbit, and all its `cases` are counted.
    """

    skipped = cases = 0
    symmetry: Symmetry | None = None
    misprint: AbsentError | None = None

    def variant(self, notation: Notation | None = None, **changes: bool) -> Reader:
        """Return a reader of the same text under other conventions."""
        reader = Reader(self.derivation, notation, **changes)
        reader.symmetry = self.symmetry
        return reader

    def claims(self, left_reader: Reader | None = None) -> Iterator[Claim]:
        """Yield every case of every claim. Another reader may read the left sides."""
        first = left_reader or self
        for statement in self.statements:
            absent, found, ends = None, False, self._ends(statement)
            for scope in first._scopes(statement):
                orbit = first.symmetry.orbit(scope) if first.symmetry else 1
                if not orbit or not first._is_in_range(statement, scope):
                    continue
                left = None
                try:
                    first._focus = set()
                    left = first._left(statement, scope)
                    self._focus = set(self._nodes_of(left))
                    rights = self._rights(statement, scope, self._subject(left))
                except AbsentError as error:
                    absent, self.skipped = absent or error, self.skipped + 1
                    if left and error.is_misprint:
                        self.misprint = self.misprint or error
                    continue
                self.skipped += not rights and not statement.scope
                found, self.cases = found or bool(rights), self.cases + orbit * len(rights)
                ends = [(v, layer) for v, layer in ends if not rights or scope[v] != layer]
                case = self._case(statement, scope)
                yield from (Claim(left, right, case) for right in rights)
            if not found:
                if absent:
                    absent.explain()
                statement.text.refuse("no node or arc fits this line")
            if ends and not self.misprint:
                why = (
                    f"the range includes {ends[0][0]} = {ends[0][1]}, where a letter of this line "
                    f"names nothing. The inputs are layer {self.notation.first_layer}, and the "
                    f"last is L = {self.outer[LAST_LAYER]}"
                )
                self.misprint = AbsentError(partial(statement.text.refuse, why))

    def _ends(self, statement: Statement) -> list[tuple[str, int]]:
        """Return the layers at which a line's ranges start and stop, each with its letter."""
        refs = (ref for ref in self.refs(statement.sides[0]) if ref.has_layer)
        layers = {ref.indices[0].variable for ref in refs} - {None, *self.outer}
        ends = []
        for kind, ((letter, _), limit, *_) in statement.ranges:
            if letter in layers and kind != "differ" and limit.variable in (None, *self.outer):
                assert letter
                layer = limit.value + self.outer.get(limit.variable or "", 0)
                scope = {**self.outer, letter: layer}
                own = (t for t in statement.ranges if {i.variable for i in t[1]} <= {None, *scope})
                if self._is_in_range(statement._replace(ranges=tuple(own)), scope):
                    ends.append((letter, layer))
        return ends

    def single(self, tree: Formula) -> Formula:
        """Return the meaning of a tree that has no free index."""
        try:
            return self._left(Statement([tree], tree.value), self.outer)
        except AbsentError as error:
            error.explain()

    def _left(self, statement: Statement, scope: Scope) -> Formula:
        for ref in self.refs(statement.sides[0]):
            if ref.role == "weight" and ref.indices and not ref.is_whole:
                place = self.places.place(ref, self._values(ref, scope))
                if not self.places.has(ref.role, place):
                    raise AbsentError(partial(self.places.refuse, ref, place))
        return self.meaning(statement.sides[0], scope)

    def _nodes_of(self, formula: Formula) -> list[int]:
        pending, nodes = quantities_in(formula)[::-1], list[int]()
        while pending:
            kind, at = pending.pop()
            if kind == "∂":
                pending += at[::-1]
            elif kind not in ("E", "constant"):
                nodes += at if kind == "w" else at[:1]
        return nodes

    def _subject(self, left: Formula) -> int | None:
        return next(reversed(self._nodes_of(left)), None)

    def _case(self, statement: Statement, scope: Scope) -> dict[str, Any]:
        counted = {
            v for ref in self.refs(statement.sides[0]) if not ref.by_name for v in ref.variables
        }
        given = {*self.outer, *[EACH] * (len(self.model.computed) == 1)}
        nodes, free = self.model.network.nodes, (v for v in scope if v not in given)
        return {
            v.replace(EACH, "node"): scope[v] if v in counted else nodes[scope[v]] for v in free
        }

    def _scopes(self, statement: Statement) -> Iterator[Scope]:
        refs = [ref for ref in self.refs(statement.sides[0]) if ref.role not in ("error", "same")]
        every = [ref for side in statement.sides for ref in self.refs(side)]
        if refs and not any(ref.indices or ref.role in ("weight", "input") for ref in every):
            return ({**self.outer, EACH: v} for v in self.model.computed)

        free = {variable for ref in refs for variable in ref.variables}
        among = self.symmetry.first_nodes(len(free)) if self.symmetry else None

        def extended(scope: Scope, refs: list[Ref]) -> Iterator[Scope]:
            open_refs = [ref for ref in refs if not set(ref.variables) <= set(scope)]
            if not open_refs:
                yield scope
                return
            ref = open_refs[0]
            for values in self._candidates(ref, among):
                if (wider := matched(ref.indices, values, scope)) is not None:
                    yield from extended(wider, open_refs[1:])

        return extended(self.outer, refs)

    def _candidates(self, ref: Ref, among: set[int] | None) -> Iterator[Place]:
        if ref.role.startswith("="):
            return product(self._range(ref.by_name), repeat=len(ref.indices))
        return self.places.values(ref, among)
