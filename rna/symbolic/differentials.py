"""The ways to write a derivative, each made into one token before a formula is parsed."""

from __future__ import annotations

import re
from typing import Any

from rna.formula import Formula
from rna.symbolic.indices import Ref
from rna.symbolic.scanner import Token
from rna.symbolic.text import Text
from rna.symbolic.vocabulary import Call

# One character for each token: D is the sign of a derivative, which d and δ may also be.
_SHAPES = {
    "PARTIAL": "D",
    "NABLA": "N",
    "LEAF": "L",
    "_OPEN": "(",
    "_CLOSE": ")",
    "_POWER": "^",
    "_FRACTION": "F",
}
_ORDER = r"(?:\^n|\^\(n\))?"
_BELOW = rf"(?:[Dd]L{_ORDER})"
_DERIVATIVE = re.compile(
    rf"F\([Dd]{_ORDER}L\)\({_BELOW}+\)|F\([Dd]{_ORDER}\)\({_BELOW}+\)(?:L|\(L\))"
    rf"|(?:[Dd]{_ORDER}L|\([Dd]{_ORDER}L\))/\({_BELOW}+\)|[Dd]L/[Dd]L|[Dd]{_ORDER}L/{_BELOW}{{1,2}}"
    r"|N(?:[Ld]|\([Ld]\))(?:L|\(L\))"
)
# The roles that d makes a gradient of, as in dW.
VARIABLES = ("weight", "bias", "net_input", "output", "input")
# Here W is a whole matrix, f a slope, and o the sign ⊙.
_SLOPE_AFTER_MATRIX = re.compile(r"(?:W|\(WT?\))T?\*?(f\(L\))o")


def with_differentials(tokens: list[Token], text: Text) -> list[Token]:
    return _with_diagonals(_with_gradients(_with_derivatives(_with_calls(tokens), text), text))


def _shape(token: Token) -> str:
    if token.kind == "LEAF" and token.value.op == "number":
        return "n"
    if token.kind == "LEAF" and token.value.op == "ref":
        return "d" if token.value.value.text.chars in ("d", "δ", "delta") else "L"
    return "/" if token.kind == "TIMES" and token.value == "/" else _SHAPES.get(token.kind, ".")


def _with_calls(tokens: list[Token]) -> list[Token]:
    """Make one token of the f(a) in ∂f(a)/∂a."""
    found: list[Token] = []
    for token in tokens:
        found.append(token)
        if [t.kind for t in found[-5:]] == ["PARTIAL", "FUNCTION", "_OPEN", "LEAF", "_CLOSE"]:
            call, _, argument, _ = found[-4:]
            args = argument.value, *filter(None, [call.value.node])
            leaf = Formula("call", *args, value=call.value)
            leaf = leaf if call.value.power is None else Formula("pow", leaf, call.value.power)
            found[-4:] = [Token("LEAF", leaf, call.at)]
    return found


def _with_derivatives(tokens: list[Token], text: Text) -> list[Token]:
    """Make one token of each ∂y/∂w, however it is written."""
    shapes, done, found = "".join(map(_shape, tokens)), 0, list[Token]()
    for match in _DERIVATIVE.finditer(shapes):
        # Each quantity with its power; first, the sign with the order.
        counted: list[list[Any]] = [[None, 1]]
        for token, shape in zip(tokens[slice(*match.span())], match[0], strict=True):
            if shape == "L" or (shape, match[0][0]) == ("d", "N"):
                counted.append([token.value, 1])
            elif shape == "n":
                counted[-1][1] = token.value.value
        (_, order), *parts = counted
        of = parts.pop(-1 if re.match(rf"N|F\(.{_ORDER}\)", match[0]) else 0)[0]
        at = tokens[match.start()].at
        if order not in (1, 2) or order != sum(count for _, count in parts):
            text.refuse("this is neither a first nor a second derivative", at)
        wrt = [leaf for leaf, count in reversed(parts) for _ in range(int(count))]
        leaf = Formula("partial", of, *wrt, value=text[at : tokens[match.end() - 1].at + 1])
        found += [*tokens[done : match.start()], Token("LEAF", leaf, at)]
        done = match.end()
    return found + tokens[done:]


def _with_gradients(tokens: list[Token], text: Text) -> list[Token]:
    """Make one token of dZ^{[l]}, which stands for ∂E/∂Z^{[l]}."""
    found: list[Token] = []
    for token in tokens:
        follows_d = (
            found and _shape(found[-1]) == "d" and text.chars[found[-1].at : token.at] == "d"
        )
        ref = token.value.value if follows_d and _shape(token) == "L" else None
        if isinstance(ref, Ref) and not ref.by_name and ref.role in VARIABLES:
            at, letter = found.pop().at, ref.text
            error = Formula("ref", value=Ref("error", (), letter))
            token = Token("LEAF", Formula("partial", error, token.value, value=letter), at)
        found.append(token)
    return found


def _with_diagonals(tokens: list[Token]) -> list[Token]:
    """In the chain Wᵀ f' ⊙ Vᵀ δ, the slope scales all that follows it: it is Wᵀ diag(f') Vᵀ δ."""

    def shape(token: Token) -> str:
        kind, value, _ = token
        if kind == "LEAF" and value.op == "ref" and value.value.role == "weight":
            return "W" if value.value.is_whole else "L"
        if kind == "FUNCTION" and value.primes:
            return "f"
        if kind == "TIMES" and value != "/":
            return "*"
        return {"_TRANSPOSE": "T", "ODOT": "o"}.get(kind) or _shape(token)

    done, found = 0, list[Token]()
    for match in _SLOPE_AFTER_MATRIX.finditer("".join(map(shape, tokens))):
        start, end = match.span(1)
        slope, opening, *_, closing = tokens[start:end]
        diagonal = slope._replace(value=Call("diag", slope.value.text))
        found += [*tokens[done:start], diagonal, opening, *tokens[start:end], closing]
        done = match.end()
    return found + tokens[done:]
