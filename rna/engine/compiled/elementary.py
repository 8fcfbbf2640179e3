"""exp, tanh and the sigmoid on whole vectors, which the C library would take lane by lane."""

import math
from typing import NamedTuple

from llvmlite import ir

from rna.engine.compiled.vectors import Value, Vectors


class _Format(NamedTuple):
    integer: str
    fraction_bits: int
    exponent_bias: int
    terms: int  # of the Taylor series, enough for the last bit where |r| ≤ ln(2)/2
    reach: int  # beyond this, exp is 0 or infinite


_DOUBLE = _Format("int64", 52, 1023, 13, 750)
_SINGLE = _Format("int32", 23, 127, 7, 105)
# ln 2 in two parts, the first so short that its multiples are exact.
_LN2_HIGH = 0.693145751953125
_LN2_LOW = 1.42860682030941723212e-6


def exp(v: Vectors, x: Value) -> Value:
    form = _format(x)
    k, growth = _reduced(v, _clamped(v, x, form.reach), form)
    # 2ᵏ is applied in halves, each of which is a normal number.
    half = v.ir.ashr(k, v.like(k, 1))
    result = v.ir.fmul(v.ir.fadd(growth, v.like(x, 1)), _power_of_two(v, half, x))
    return v.ir.fmul(result, _power_of_two(v, v.ir.sub(k, half), x))


def tanh(v: Vectors, x: Value) -> Value:
    """m / (m + 2) for m = e²ˣ − 1, which keeps its precision near zero."""
    clamped = _clamped(v, x, 20)
    k, growth = _reduced(v, v.ir.fadd(clamped, clamped), _format(x))
    scale = _power_of_two(v, k, x)
    m = v.call("fmuladd", scale, growth, v.ir.fsub(scale, v.like(x, 1)))
    return v.ir.fdiv(m, v.ir.fadd(m, v.like(x, 2)))


def sigmoid(v: Vectors, x: Value) -> Value:
    return v.ir.fdiv(v.like(x, 1), v.ir.fadd(v.like(x, 1), exp(v, v.ir.fneg(x))))


def _format(x: Value) -> _Format:
    return _DOUBLE if isinstance(x.type.element, ir.DoubleType) else _SINGLE


def _clamped(v: Vectors, x: Value, reach: float) -> Value:
    for sign, bound in ((">", v.like(x, reach)), ("<", v.like(x, -reach))):
        x = v.ir.select(v.ir.fcmp_ordered(sign, x, bound), bound, x)
    return x


def _reduced(v: Vectors, x: Value, form: _Format) -> tuple[Value, Value]:
    """Return the integer k and eʳ − 1, where x = k ln 2 + r."""
    # Adding this rounds to an integer, and leaves that integer in the low bits.
    rounder = v.like(x, 1.5 * 2**form.fraction_bits)
    shifted = v.call("fmuladd", x, v.like(x, 1 / math.log(2)), rounder)
    k = v.ir.fsub(shifted, rounder)
    r = v.call("fmuladd", k, v.like(x, -_LN2_HIGH), x)
    r = v.call("fmuladd", k, v.like(x, -_LN2_LOW), r)
    terms, power = [v.like(x, 1 / math.factorial(n)) for n in range(2, form.terms + 1)], r
    # Estrin's scheme joins neighbours in rounds, so that few products wait for one another.
    while len(terms) > 1:
        pairs = zip(terms[::2], terms[1::2], strict=False)
        joined = [v.call("fmuladd", high, power, low) for low, high in pairs]
        terms, power = joined + terms[2 * len(joined) :], v.ir.fmul(power, power)
    bits = [v.ir.bitcast(value, v.type(form.integer)) for value in (shifted, rounder)]
    return v.ir.sub(*bits), v.call("fmuladd", terms[0], v.ir.fmul(r, r), r)


def _power_of_two(v: Vectors, k: Value, like: Value) -> Value:
    form = _format(like)
    biased = v.ir.add(k, v.like(k, form.exponent_bias))
    return v.ir.bitcast(v.ir.shl(biased, v.like(k, form.fraction_bits)), like.type)
