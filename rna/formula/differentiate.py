"""The derivative of a formula, and the chain rule through an activation's coordinates."""

from collections.abc import Sequence
from functools import lru_cache, reduce
from itertools import permutations

from rings import Semiring
from rna._base.errors import FormulaError
from rna.formula.lower import coordinate
from rna.formula.operations import whole_exponent
from rna.formula.scalars import Scalars
from rna.formula.slopes import slope
from rna.formula.tree import ANALYTIC, CONDITIONS, Formula, element, fold, number, walk

ZERO, ONE = number(0), number(1)
_FLAT = CONDITIONS | {"floor", "floordiv"}


def differentiate(formula: Formula, name: str = "x") -> Formula:
    """Return the derivative with respect to a symbol, or ZERO itself if it plainly vanishes.

    A choice is differentiated branch by branch, so the branch not taken cannot spoil the result.
    At a kink, min and max follow their second argument and abs has slope 0. An unspecified
    function f has the derivative f'.

    >>> from rna.formula import parse
    >>> differentiate(parse("x**3 + 2*x"))
    Formula('3*x**2 + 2')
    """

    def visit(node: Formula, slopes: list[Formula]) -> Formula:
        if node.op == "symbol":
            return ONE if node.value == name else ZERO
        if node.op in _FLAT or all(part is ZERO for part in slopes):
            return ZERO
        return _derivative(node, slopes)

    return fold([formula], visit)[0]


def _derivative(node: Formula, slopes: list[Formula]) -> Formula:
    op, a, b, da, db = node.op, node.args[0], node.args[-1], slopes[0], slopes[-1]
    if op == "sqrt" and _is_sum_of_squares(a):
        # A length has a kink at zero, like abs.
        return _choice(Formula("eq", a, ZERO), ZERO, times(slope(op, a, node), da))
    if op in ANALYTIC:
        return times(slope(op, a, node), da)
    if (exponent := whole_exponent(node)) is not None:
        lowered = {1: ONE, 2: a}.get(exponent, Formula("pow", a, number(exponent - 1)))
        return times(times(number(exponent), lowered), da) if exponent else ZERO
    match op:
        case "add":
            return plus(da, db)
        case "sub" | "neg":
            return minus(da if op == "sub" else ZERO, db)
        case "mul":
            return plus(times(da, b), times(a, db))
        case "div":
            return Formula("div", minus(da, times(node, db)), b)
        case "pow":
            in_base = times(b, Formula("pow", a, Formula("sub", b, ONE)))
            return plus(times(in_base, da), times(times(node, Formula("log", a)), db))
        case "where":
            return _choice(a, slopes[1], db)
        case "min" | "max":
            return _choice(Formula("lt", a, b) if op == "min" else Formula("lt", b, a), da, db)
        case "abs":
            falling = _choice(Formula("lt", a, ZERO), minus(ZERO, da), ZERO)
            return _choice(Formula("lt", ZERO, a), da, falling)
        case "mod":
            return minus(da, times(Formula("floordiv", a, b), db))
        case "atan2":
            square = plus(times(a, a), times(b, b))
            turn = Formula("div", minus(times(b, da), times(a, db)), square)
            return _choice(Formula("eq", square, ZERO), ZERO, turn)
        case "conj" | "re" | "im":
            return Formula(op, da)
        case "apply" if len(slopes) == 1:
            return times(Formula("apply", a, value=f"{node.value}'"), da)
    raise FormulaError(f"{node.value or op} has no derivative in a single variable.")


def _is_sum_of_squares(formula: Formula) -> bool:
    if formula.op == "add":
        return all(map(_is_sum_of_squares, formula.args))
    return formula.op == "mul" and formula.args[0] == formula.args[1]


def plus(a: Formula, b: Formula) -> Formula:
    return b if a is ZERO else a if b is ZERO else Formula("add", a, b)


def minus(a: Formula, b: Formula) -> Formula:
    return a if b is ZERO else Formula("neg", b) if a is ZERO else Formula("sub", a, b)


def times(a: Formula, b: Formula) -> Formula:
    if a is ZERO or b is ZERO:
        return ZERO
    return b if a == ONE else a if b == ONE else Formula("mul", a, b)


def _choice(condition: Formula, yes: Formula, no: Formula) -> Formula:
    return yes if yes is no else Formula("where", condition, yes, no)


def symbols_of(formulas: Sequence[Formula]) -> set[str]:
    """Return the names of the symbols that some formulas read."""
    return {node.value for node in walk(formulas) if node.op == "symbol"}


def in_ring(formula: Formula, ring: Semiring) -> Formula:
    """Lower a formula whose symbols are numbers of a ring without coordinates."""
    symbols = {node.value: node for node in walk([formula]) if node.op == "symbol"}
    return Scalars(ring).lower(formula, symbols)


def _with_sigmoids(node: Formula, args: list[Formula]) -> Formula:
    """Write a/(1 + eᵘ) as a·sigmoid(−u), whose slope stays finite where eᵘ overflows."""
    if node.op == "div" and args[1].op == "add":
        for one, power in permutations(args[1].args):
            if one == element(1.0) and power.op == "exp":
                return Formula("mul", args[0], Formula("sigmoid", Formula("neg", *power.args)))
    return Formula(node.op, *args, value=node.value)


@lru_cache(maxsize=256)
def pullback(outputs: tuple[Formula, ...], base: Semiring) -> tuple[Formula, ...]:
    """Return ∂E/∂aⱼ = Σₖ ∂E/∂yₖ · ∂yₖ/∂aⱼ, given the d lowered coordinates of y = f(a).

    The result reads 3d coordinates: those of a, then of y, then of ∂E/∂y.

    >>> import rings
    >>> from rna.formula import lower, parse
    >>> pullback(lower(parse("sigmoid(x)"), rings.Reals()), rings.Reals())
    (Formula('x2*(x1*(1.0 - x1))'),)
    """
    d, outputs = len(outputs), tuple(fold(outputs, _with_sigmoids))
    known = {output: coordinate(d + k) for k, output in enumerate(outputs) if output.args}

    def reusing_outputs(node: Formula, args: list[Formula]) -> Formula:
        return known.get(node) or Formula(node.op, *args, value=node.value)

    def column(name: str) -> Formula:
        slopes = (differentiate(output, name) for output in outputs)
        return reduce(plus, (times(coordinate(2 * d + k), s) for k, s in enumerate(slopes)))

    columns = fold([column(coordinate(j).value) for j in range(d)], reusing_outputs)
    return tuple(in_ring(formula, base) for formula in columns)
