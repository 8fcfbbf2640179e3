"""Rings from their usual names."""

from __future__ import annotations

import difflib
import re
import unicodedata
from collections.abc import Callable
from functools import partial
from typing import Any

from rings._text import inside_brackets, lower_superscripts, read_list, split_outside_brackets
from rings.algebras import Matrices
from rings.base import Ring, Semiring, require_ring
from rings.domains import from_sympy
from rings.errors import RingError, show
from rings.exact import Integers, Rationals
from rings.fields import GF, GaloisRing, prime_power
from rings.floats import Complexes, Reals
from rings.hypercomplex import Clifford, Duals, Octonions, Quaternions, SplitComplexes, Tessarines
from rings.modular import IntegersMod
from rings.products import Product
from rings.quotients import Quotient
from rings.semirings import Booleans, MaxPlus, MinPlus
from rings.symbolic import Symbolic, load_sympy

_EXAMPLES = "R, C, Z, Q, Z/7, GF(2^8), Q[x]/(x^2-2), H(Z/3), M2(Q), max-plus, Booleans or Symbolic"


def _galois_ring(characteristic: int, degree: int, modulus: Any = None) -> Ring:
    found = prime_power(characteristic) if characteristic > 1 else None
    if found is None:
        raise RingError(f"GR(n, degree) needs a prime power n, not {show(characteristic)}")
    return GaloisRing(*found, degree, modulus)


def _base_first(build: Callable[..., Ring]) -> Callable[..., Ring]:
    """Let the base come first, last or not at all, as in Cl(3, 0) and M(2, Q)."""

    def reordered(*arguments: Any, **named: Any) -> Ring:
        bases = [a for a in arguments if not isinstance(a, int)] or [named.pop("base", None)]
        return build(*bases, *(a for a in arguments if isinstance(a, int)), **named)

    return reordered


_SPELLINGS: dict[str, Callable[..., Semiring]] = {
    "r rr real reals float float64": Reals,
    "float32": partial(Reals, "float32"),
    "c cc complex complexes complex128": Complexes,
    "complex64": partial(Complexes, "complex64"),
    "z zz int integer integers": Integers,
    "q qq rational rationals": Rationals,
    "zmod integersmod mod": IntegersMod,
    "gf f ff": GF,
    "gr": _galois_ring,
    "galoisring": GaloisRing,
    "quotient": Quotient,
    "product": Product,
    "h quaternion quaternions": Quaternions,
    "o octonion octonions": Octonions,
    "dual duals dualnumbers": Duals,
    "splitcomplex splitcomplexes hyperbolic": SplitComplexes,
    "tessarine tessarines bicomplex": Tessarines,
    "cl clifford": _base_first(Clifford),
    "m mat matrix matrices": _base_first(Matrices),
    "maxplus max+": MaxPlus,
    "minplus min+": MinPlus,
    "b bool boolean booleans": Booleans,
    "symbolic sympy sym": Symbolic,
    "z[i] zzi": lambda: from_sympy(load_sympy().ZZ_I),
    "q[i] qqi": lambda: from_sympy(load_sympy().QQ_I),
}
_BUILDERS = {name: build for names, build in _SPELLINGS.items() for name in names.split()}
_TAKE_TEXT = (Reals, Complexes, GF, _galois_ring, GaloisRing, Quotient)


def parse(name: str | Semiring) -> Semiring:
    """Return the ring with this name; a ring is returned as it is.

    >>> parse("ℤ/7ℤ"), parse("GF(2^8)"), parse("H(Z_3)")
    (IntegersMod(7), GF(2**8), Quaternions(IntegersMod(3)))
    """
    if isinstance(name, Semiring):
        return name
    if isinstance(name, type) and issubclass(name, Semiring):
        raise RingError(f"{name.__name__} is a class of rings: call it, as in {name.__name__}(...)")
    if not isinstance(name, str):
        raise RingError(f"{show(name)} is not a ring; give one, or a name such as {_EXAMPLES}")
    try:
        return _ring(" ".join(unicodedata.normalize("NFKC", lower_superscripts(name)).split()))
    except RecursionError:
        raise RingError(f"{show(name)} is nested too deeply to be the name of a ring") from None


def _integer(text: str) -> int:
    try:
        return int(Integers().convert(text.replace("{", "(").replace("}", ")")))
    except RingError:
        raise RingError(
            f"expected a whole number in the name of a ring, not {show(text)}"
        ) from None


def _ring(text: str) -> Semiring:
    factors = split_outside_brackets(text, r"×|⊕|\sx\s")
    if len(factors) > 1:
        return Product(*(require_ring(_ring(factor), "each factor") for factor in factors))
    if (inside := inside_brackets(text)) is not None:
        return _ring(inside.strip())
    if found := re.fullmatch(r"(.+)\[([^\W\d]\w*)\]\s*/\s*[(<](.+)[)>]", text):
        return Quotient(require_ring(_ring(found[1].strip()), "the base"), found[3], found[2])
    if re.fullmatch(r"(?i)(ZZ?|GF|F)_?\s*([0-9]+|[({][^(){}]+[)}])\s*(\^|\*\*)[{}0-9\s]+", text):
        raise RingError(
            f"{show(text)} could be one ring or a product of copies; "
            "write the first as in GF(2^3) or Z/(2^3), and the second as in Z/2 × Z/2 × Z/2"
        )
    if found := re.fullmatch(
        r"(?i)(ZZ?|GF|F)\s*(?:/|_|mod)?\s*([({]?\s*-?[0-9][-+*^(){}0-9\s]*)Z*", text
    ):
        build = IntegersMod if found[1][0] in "zZ" else GF
        return build(_integer(found[2]))
    if found := re.fullmatch(r"(?i)M(?:at)?_?([0-9]{1,9})\s*(?:\((.+)\))?", text):
        text = f"M({found[1]}, {found[2] or 'R'})"
    head, bracket, rest = text.partition("(")
    key = re.sub(r"[-_\s]", "", head.lower()).removeprefix("rings.")
    items = read_list(bracket + rest) if bracket else []
    if key not in _BUILDERS or items is None:
        near = difflib.get_close_matches(key[:50], _BUILDERS, n=1, cutoff=0.75)
        hint = f"did you mean {near[0]!r}? Other" if near and near != [key] else "the"
        raise RingError(f"{show(text)} does not name a ring: {hint} names are like {_EXAMPLES}")
    return _build(_BUILDERS[key], [item for item in items if item], text)


def _build(build: Callable[..., Semiring], items: list[str], text: str) -> Semiring:
    positional: list[Any] = []
    named: dict[str, Any] = {}
    for item in items:
        if keyword := re.fullmatch(r"(\w+)\s*=\s*(.+)", item):
            named[keyword[1]] = _argument(keyword[2], build in _TAKE_TEXT)
        else:
            is_base = build is Quotient and not positional
            positional.append(_argument(item, build in _TAKE_TEXT and not is_base))
    try:
        return build(*positional, **named)
    except TypeError:
        raise RingError(
            f"{show(text)} has the wrong arguments; names are like {_EXAMPLES}"
        ) from None


def _argument(text: str, may_be_text: bool) -> Any:
    if re.fullmatch(r"[-+*^()0-9\s]+", text):
        return _integer(text)
    if re.fullmatch(r"[(\[][-0-9,\s]+[)\]]", text):
        return [_integer(item) for item in read_list(text) or [] if item]
    return text.strip("'\"") if may_be_text else _ring(text)
