"""Decides claims: a point refutes one, a normal form proves it, and nothing else counts."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import suppress
from fractions import Fraction
from functools import cached_property
from itertools import product
from typing import NamedTuple

import rings
from rings.fields import FiniteField
from rna._base.deadlines import check_deadline, seconds_left, time_limited
from rna._base.errors import TimeLimitError
from rna.engine.linear.matrices import is_prime
from rna.formula import Formula
from rna.formula.differentiate import ONE, minus, plus
from rna.formula.tree import ORDERED, walk
from rna.symbolic.algebra import total
from rna.symbolic.arithmetic import arithmetic_of
from rna.symbolic.equations import Equations, quantities_in
from rna.symbolic.model import Quantity
from rna.symbolic.points import POINTS, Point, Sampler
from rna.symbolic.polynomials import UnprovableError
from rna.symbolic.prover import Prover
from rna.symbolic.reading import Claim

_MAX_LISTED_POINTS = 2**16
_SAME = "The two sides have the same normal form."


class Decision(NamedTuple):
    verdict: str
    reason: str
    claim: Claim
    point: Point | None = None
    compared: str = "formulas"


class Judge:
    """With `distribution`, the targets sum to 1."""

    def __init__(self, equations: Equations, claims: Sequence[Claim], distribution: bool) -> None:
        self.equations, self.claims, self.model = equations, claims, equations.model
        model, self.algebra = self.model, self.model.algebra
        sides = [side for claim in claims for side in claim[:2]]
        # A bias that the network lacks exists once a formula speaks of it.
        biases = (q for q in quantities_in(*sides) if q.kind == "b" and q.node not in model.biased)
        self._overrides = {
            a: plus(equations.definition(a) or total([]), model.symbol("b", b.node))
            for b in biases
            if (a := Quantity("a", b.at))
        }
        targets = [model.symbol("d", v) for v in model.outputs] if distribution else []
        if targets:
            self._overrides[targets[-1].value] = minus(ONE, total(targets[:-1]))
        self.shrunk = {target.value: Fraction(1, len(targets)) for target in targets[:-1]}
        self.sampler = Sampler(arithmetic_of(self.algebra), self.definition, self.shrunk)
        self._locals: dict[int | None, tuple[Sampler, Prover]] = {}
        typed = list(walk(claim.right for claim in claims))
        self.has_poles = any(map(_may_be_undefined, typed))
        self.is_piecewise = any(node.op in ORDERED for node in typed) or any(
            curve.has_formula and curve.is_piecewise for curve in set(model.curves.values())
        )
        self.is_discrete = not self.algebra.is_real or isinstance(self.algebra.base, rings.Integers)
        # How many points it takes to see most of what a formula does.
        self.glance = 12 if self.is_piecewise or self.is_discrete else 6 if self.has_poles else 2
        # The poles of a quotient fill no region, but roots and pieces may leave one undefined.
        is_patchy = self.is_piecewise or any(n.op != "div" for n in typed if _may_be_undefined(n))
        self._survey = 40 if self.has_poles and is_patchy else self.glance

    def definition(self, quantity: Quantity) -> Formula | None:
        return self._overrides.get(quantity) or self.equations.definition(quantity)

    @cached_property
    def _prover(self) -> Prover:
        return Prover(self.algebra, self.definition)

    def _local(self, left: Formula) -> tuple[Sampler, Prover]:
        """What holds for any values holds for the true ones, and needs no forward pass.

        The net inputs are left free; or, for one node's forward step, the other nodes' outputs.
        """
        is_forward = left.op == "symbol" and left.value.kind in ("a", "y")
        free, node = ("y", left.value.node) if is_forward else ("a", None)

        def definition(quantity: Quantity) -> Formula | None:
            is_free = quantity.kind == free and quantity.node != node
            return None if is_free else self.definition(quantity)

        if node not in self._locals:
            sampler = Sampler(self.sampler.arithmetic, definition, self.shrunk)
            self._locals[node] = sampler, Prover(self.algebra, definition)
        return self._locals[node]

    def _proves_locally(self, left: Formula, right: Formula) -> bool:
        return self._local(left)[1].proves_at_once(left, right)

    def _holds_locally(self) -> bool:
        """Whether every claim is proved locally, and defined wherever it was tried."""
        for left, right, _ in self.claims:
            points = self._local(left)[0].points(self.glance)
            if any(point.differ(left, right) is not False for point in points):
                return False
        return not any(self._obstacle(self._proves_locally, claim) for claim in self.claims)

    def decide(self) -> Decision:
        if not self.has_poles and self._holds_locally():
            return Decision("proved", _SAME, self.claims[0])
        for point in self.sampler.points(self.glance):
            for claim in self.claims:
                if point.differ(claim.left, claim.right):
                    return self._refuted(claim, point)
        decisions = []
        for claim in self.claims:
            check_deadline()
            decisions.append(self._decide(claim))
            if decisions[-1].verdict == "refuted":
                return decisions[-1]
        return min(decisions, key=lambda d: (d.verdict == "proved", d.compared == "formulas"))

    def _refuted(self, claim: Claim, point: Point) -> Decision:
        return Decision(
            "refuted", "The two sides differ at the witness.", claim, point, "functions"
        )

    def _decide(self, claim: Claim) -> Decision:
        obstacle = self._obstacle(self._proves, claim) or self._gap(claim)
        if obstacle is None:
            return Decision("proved", _SAME, claim)
        for point in self.sampler.points(POINTS, self.glance):
            if point.differ(claim.left, claim.right):
                return self._refuted(claim, point)
        if self.algebra.ring.size and (decision := self._as_functions(claim)):
            return decision
        reason = f"No point was found at which the two sides differ, but {obstacle}."
        return Decision("undecided", reason, claim)

    def _proves(self, left: Formula, right: Formula) -> bool:
        return self._proves_locally(left, right) or self._prover.proves(left, right)

    def _obstacle(self, proves: Callable[[Formula, Formula], bool], claim: Claim) -> str | None:
        """Return why there is no proof, or None if there is one."""
        try:
            # Half of the time is kept for a longer search.
            with time_limited(max(seconds_left() / 2, 1e-9), "The proof"):
                if proves(claim.left, claim.right):
                    return None
        except UnprovableError as error:
            return str(error)
        except (TimeLimitError, RecursionError):
            return "the proof ran out of time or depth. Raise time_limit=, or check shorter steps"
        return "the rules of the normal form do not make them equal"

    def _gap(self, claim: Claim) -> str | None:
        """Return why a proof about points where both sides are defined would not be enough."""
        gaps, agreed = 0, False
        for number, point in enumerate(self.sampler.points(POINTS)):
            if number >= self._survey and agreed:
                break
            found = point.differ(claim.left, claim.right)
            if found:
                return "they differ"
            agreed = agreed or found is not None
            gaps += found is None and point.differ(claim.left, claim.left) is not None
        # One gap may be a pole that was hit by chance; among whole numbers, many may.
        if gaps > 1 and not (self.is_discrete and agreed):
            return "the formula is undefined on a region where the derivative exists"
        return None if agreed else "none was found at which both are defined"

    def _as_functions(self, claim: Claim) -> Decision | None:
        """Compare the two sides at every point of a finite ring."""
        ring, sample = self.algebra.ring, next(self.sampler.points(1))
        reason = f"The two sides are the same function on {ring}, but not the same formula."
        proved = Decision("proved", reason, claim, None, "functions")
        fresh = Point(sample.arithmetic, self.definition, sample.drawn_for)
        fresh.differ(claim.left, claim.right)
        assert ring.size
        is_field = isinstance(ring, FiniteField) or (
            isinstance(ring, rings.IntegersMod) and is_prime(ring.size)
        )
        prover = Prover(self.algebra, self.definition, ring.size)
        if is_field and not (self._gap(claim) or self._obstacle(prover.proves, claim)):
            return proved
        if ring.size ** len(fresh.drawn) > _MAX_LISTED_POINTS:
            return None
        agreed = False
        with suppress(TimeLimitError):
            for values in product(list(ring.elements()), repeat=len(fresh.drawn)):
                check_deadline()
                chosen = dict(zip(fresh.drawn, values, strict=True))
                point = Point(sample.arithmetic, self.definition, lambda _: ring.zero)
                point.drawn = chosen
                if found := point.differ(claim.left, claim.right):
                    return self._refuted(claim, point)
                agreed = agreed or found is not None
            return proved if agreed and not fresh.functions else None
        return None


def _may_be_undefined(node: Formula) -> bool:
    if node.op in ("div", "pow"):
        last = node.args[1]
        return last.op != "number" or (node.op == "pow" and (last.value < 0 or last.value % 1 > 0))
    return node.op in ("log", "sqrt", "tan", "undefined")
