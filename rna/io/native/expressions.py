"""SymPy's expressions and domains, as trees of listed operations that are never evaluated."""

from contextlib import suppress
from typing import Any

import sympy
from sympy.core.function import AppliedUndef
from sympy.functions.elementary.piecewise import ExprCondPair

from rna.io.native.formulas import require_moderate
from rna.io.native.values import Decoder, Encoder, UnsavableError

_CONSTANTS = {
    type(constant).__name__: constant
    for constant in (
        *(sympy.I, sympy.pi, sympy.E, sympy.EulerGamma, sympy.GoldenRatio, sympy.Catalan),
        *(sympy.oo, -sympy.oo, sympy.true, sympy.false),
    )
}
_FUNCTIONS = """Add Mul Pow Mod Min Max Abs sign Heaviside Piecewise conjugate re im arg
floor ceiling exp log sin cos tan cot sec csc asin acos atan acot atan2 sinh cosh tanh coth asinh
acosh atanh erf erfc gamma factorial binomial LambertW Equality Unequality LessThan GreaterThan
StrictLessThan StrictGreaterThan And Or Not"""
_OPERATIONS = {name: getattr(sympy, name) for name in _FUNCTIONS.split()}
_GROUNDS = {name: getattr(sympy, name) for name in ("ZZ", "QQ", "RR", "CC", "ZZ_I", "QQ_I")}


def encode_expression(expression: Any, encoder: Encoder) -> list[Any]:
    """Return lines [operation, earlier lines, values...], of which the last is the whole."""
    lines: list[Any] = []
    numbers: dict[Any, int] = {}

    def visit(node: Any) -> int:
        if node not in numbers:
            args = list(map(visit, node.args))
            head, *values = _head(node)
            numbers[node] = len(lines)
            lines.append((head, tuple(args), *values))
        return numbers[node]

    visit(expression)
    if _built(lines) != expression:
        raise UnsavableError(f"{expression!s:.60} would not read back the same. Simplify it")
    return [[head, list(args), *encoder.each(values)] for head, args, *values in lines]


def _head(node: Any) -> tuple[Any, ...]:
    name = type(node).__name__
    if node.is_Rational:
        return "Rational", int(node.p), int(node.q)
    if node.is_Float:
        negative, mantissa, exponent, _ = node._mpf_
        return "Float", (-1) ** negative * int(mantissa), int(exponent), node._prec
    if type(node) in (sympy.Symbol, sympy.Dummy):
        index = [node.dummy_index] if node.is_Dummy else []
        return name, node.name, dict(sorted(node._assumptions_orig.items())), *index
    if isinstance(node, AppliedUndef):
        return "Function", name
    if name in _CONSTANTS or type(node) in (_OPERATIONS.get(name), ExprCondPair):
        return (name,)
    raise UnsavableError(f"the format has no {name}, as in {node!s:.60}. Put a symbol in its place")


def decode_expression(lines: list[Any], decoder: Decoder) -> Any:
    return _built([(head, args, *decoder.each(values)) for head, args, *values in lines])


def _built(lines: list[Any]) -> Any:
    require_moderate(line[1] for line in lines)
    nodes: list[Any] = []
    for head, places, *values in lines:
        # Only expressions reach SymPy's constructors, which would run text as code.
        args = [nodes[place] for place in places]
        match [head, *values]:
            case ["Rational", int(p), int(q)]:
                node = sympy.Rational(p, q)
            case ["Float", int(m), int(exponent), int(precision)] if 0 < precision < 2**20:
                parts = int(m < 0), abs(m), exponent, m.bit_length()
                node = sympy.Float._new(parts, precision, zero=False)
            case ["Symbol", str(name), dict(facts)]:
                node = sympy.Symbol(name, **facts)
            case ["Dummy", str(name), dict(facts), int(index)]:
                node = sympy.Dummy(name, index, **facts)
            case ["Function", str(name)]:
                node = sympy.Function(name)(*args)
            case ["ExprCondPair"]:
                node = ExprCondPair(*args)
            case [_] if head in _CONSTANTS:
                node = _CONSTANTS[head]
            case [_] if head in _OPERATIONS:
                node = _OPERATIONS[head](*args, evaluate=False)
            case _:
                raise ValueError(f"an expression has the unknown operation or values of {head!r}")
        nodes.append(node)
    return nodes[-1]


def domain_parts(domain: Any) -> tuple[Any, ...]:
    """Return a domain as a tuple of plain values and expressions."""
    parts: tuple[Any, ...] = (str(domain),)
    if domain.is_FiniteField:
        parts = "GF", int(domain.mod), bool(domain.sym)
    elif domain.is_PolynomialRing or domain.is_FractionField:
        kind = "polynomials" if domain.is_PolynomialRing else "fractions"
        parts = kind, domain_parts(domain.domain), str(domain.order), *domain.symbols
    elif domain.is_AlgebraicField:
        parts = "algebraic", *domain.orig_ext
    with suppress(ValueError):
        if domain_from(parts) == domain:
            return parts
    raise UnsavableError(f"the format has no SymPy domain like {domain}. Use Symbolic()")


def domain_from(parts: tuple[Any, ...]) -> Any:
    match parts:
        case ["GF", int(modulus), bool(symmetric)]:
            return sympy.GF(modulus, symmetric)
        case ["polynomials", ground, str(order), *symbols] if _are_expressions(symbols):
            return domain_from(ground).poly_ring(*symbols, order=order)
        case ["fractions", ground, str(order), *symbols] if _are_expressions(symbols):
            return domain_from(ground).frac_field(*symbols, order=order)
        case ["algebraic", *generators] if _are_expressions(generators):
            return sympy.QQ.algebraic_field(*generators)
        case [name] if name in _GROUNDS:
            return _GROUNDS[name]
    raise ValueError(f"there is no SymPy domain {parts!r:.60}")


def _are_expressions(values: list[Any]) -> bool:
    return all(isinstance(value, sympy.Expr) for value in values)
