"""Activations, and the formulas inside them."""

from collections.abc import Iterable, Sequence
from typing import Any

from rna._base.errors import TooLargeError
from rna._base.limits import MAX_SAVED_FORMULA
from rna.activations import Activation, Expression, Function, Heaviside, Sign, Split, Table
from rna.formula.tree import (
    ANALYTIC,
    COMPARISONS,
    CONDITIONS,
    CONSTANTS,
    Formula,
    from_listing,
    listing,
)
from rna.io.native.values import Decoder, Encoder, UnsavableError
from rna.models.automata import OnDigits

_STEPS = {"heaviside": Heaviside, "sign": Sign}
_BINARY = {"add", "sub", "mul", "div", "pow", "floordiv", "mod", "min", "max", "and", "or", "atan2"}
_ARITY = {
    **dict.fromkeys(CONSTANTS | {"symbol"}, 0),
    **dict.fromkeys(ANALYTIC | {"neg", "not", "abs", "floor", "conj", "re", "im", "arg"}, 1),
    **dict.fromkeys(COMPARISONS | _BINARY, 2),
    "where": 3,
}


def encode_activation(f: Activation, encoder: Encoder) -> dict[str, Any]:
    value = encoder.value
    if type(f) is Expression:
        return {
            "kind": "formula",
            "lines": _encode_formula(f.template, encoder),
            "parameters": value(f.parameters),
            "lift": f.lift,
            "name": f.name,
        }
    if type(f) is Heaviside or type(f) is Sign:
        options = {"at_zero": value(f.at_zero), "threshold": value(f.threshold), "lift": f.lift}
        return {"kind": type(f).__name__.lower(), **options}
    if type(f) is Table:
        entries = {"keys": value(f.keys), "values": value(f.values), "default": value(f.default)}
        return {"kind": "table", **entries}
    if type(f) is Split:
        return {"kind": "split", "inner": encode_activation(f.inner, encoder)}
    code = f.function if type(f) is Function else type(f)
    if isinstance(code, OnDigits):
        rule = encode_activation(Function(code.rule), encoder)
        return {"kind": "digits", "rule": rule, "base": code.base, "length": code.length}
    if str(getattr(code, "__module__", "")).startswith("rna.") and not isinstance(code, Activation):
        # Nobody could give it again at loading.
        raise UnsavableError(f"the format has no activation {f}. Give it as a formula or a Table")
    name = f.name if type(f) is Function else type(f).__name__
    return {"kind": "own", "name": encoder.own.name_of(f, "activation", name)}


def decode_activation(spec: dict[str, Any], decoder: Decoder) -> Activation:
    value = decoder.value
    match spec["kind"]:
        case "formula":
            parameters = value(spec["parameters"])
            formula = _decode_formula(spec["lines"], ("x", *parameters), decoder)
            return Expression(formula, lift=spec["lift"], name=spec["name"], **parameters)
        case "heaviside" | "sign":
            at_zero, threshold = value(spec["at_zero"]), value(spec["threshold"])
            return _STEPS[spec["kind"]](at_zero=at_zero, threshold=threshold, lift=spec["lift"])
        case "table":
            keys, outputs = value(spec["keys"]), value(spec["values"])
            entries = outputs if keys is None else dict(zip(keys, outputs, strict=True))
            return Table(entries, value(spec["default"]))
        case "split":
            inner = decode_activation(spec["inner"], decoder)
            is_given_whole = spec["inner"]["kind"] == "own" and isinstance(inner, Split)
            return inner if is_given_whole else Split(inner)
        case "digits":
            rule = decode_activation(spec["rule"], decoder)
            if type(rule) is not Function or isinstance(rule.function, OnDigits):
                return rule  # It is still to be given, or was given whole.
            return Function(OnDigits(rule.function, spec["base"], spec["length"]), rule.name)
        case "own":
            return decoder.supplies.activation(spec["name"])
    raise ValueError(f"there is no kind of activation {spec['kind']!r}")


def _encode_formula(formula: Formula, encoder: Encoder) -> list[Any]:
    lines = listing([formula])[0]
    if unknown := {op for op, _, _ in lines} - {*_ARITY, "apply"}:
        raise UnsavableError(f"the format has no operation {unknown.pop()}")
    require_moderate(args for _, args, _ in lines)
    return [[op, args] if v is None else [op, args, encoder.value(v)] for op, args, v in lines]


def _decode_formula(specs: list[Any], symbols: Sequence[str], decoder: Decoder) -> Formula:
    lines = [(op, args, decoder.value(*rest) if rest else None) for op, args, *rest in specs]
    for op, args, value in lines:
        if op != "apply" and _ARITY.get(op) != len(args):
            raise ValueError(f"a formula has the operation {op!r} with {len(args)} arguments")
        if min(args, default=0) < 0:
            raise ValueError("a formula refers to a line before its first")
        if op == "where" and lines[args[0]][0] not in CONDITIONS:
            raise ValueError("a choice in a formula has no condition")
        if op == "symbol" and value not in symbols:
            raise ValueError(f"a formula has the unknown symbol {value!r}")
    require_moderate(args for _, args, _ in lines)
    return from_listing(lines)


def require_moderate(arguments: Iterable[Sequence[int]]) -> None:
    """Refuse a huge tree, given each line's arguments: sharing doubles its size with each line."""
    sizes: list[int] = []
    for places in arguments:
        sizes.append(1 + sum(map(sizes.__getitem__, places)))
        if sizes[-1] > MAX_SAVED_FORMULA:
            raise TooLargeError(
                f"A formula is past the limit of {MAX_SAVED_FORMULA:,} operations. Split it over "
                "several nodes."
            )
