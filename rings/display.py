"""How a ring shows itself in a notebook."""

from __future__ import annotations

import math as maths
import re
from collections.abc import Callable, Sequence
from itertools import islice
from typing import Any

from rings.base import Ring, Semiring
from rings.exact import Rationals
from rings.fields import FiniteField
from rings.hypercomplex import Octonions
from rings.latex import latex_text
from rings.markup import Html, beside, card, facts, math, table, tag
from rings.modular import PrimeField
from rings.quotients import Quotient

_TABULATED = 16
_LISTED = 64
_LETTER = r"(?<![A-Za-z])([RCZQH])(?![A-Za-z0-9])"


def is_built_in(ring: Semiring) -> bool:
    return type(ring).__module__.startswith("rings.")


def ring_latex(ring: Semiring) -> str:
    """Typeset a ring's name.

    >>> from rings import IntegersMod, Quaternions
    >>> print(ring_latex(Quaternions(IntegersMod(3))))
    \\mathbb{H}(\\mathbb{Z}/3)
    """
    name = str(ring)
    if (
        not is_built_in(ring)
        or not re.fullmatch(r"[\w()\[\]/^+,× -]{1,80}", name)
        or re.search("_|[a-z] [a-z]", name)
    ):
        return latex_text(name if len(name) <= 80 else f"{name[:77]}...")
    name = re.sub(r"[A-Za-z][A-Za-z-]+", lambda word: latex_text(word[0]), name)
    name = re.sub(r"\bM(\d+)", r"M_{\1}", re.sub(_LETTER, r"\\mathbb{\1}", name))
    return re.sub(r"\^(\d+)", r"^{\1}", name).replace("×", r"\times")


def ring_html(ring: Semiring) -> Html:
    elements = _few_elements(ring)
    # A user's ring works its properties out by search, which only a small one can afford.
    is_known = is_built_in(ring) or elements is not None
    kind = "ring" if isinstance(ring, Ring) else "semiring"
    if is_known and ring.is_commutative:
        kind = f"commutative {kind}"
    if isinstance(ring, PrimeField | FiniteField | Rationals):
        kind = "field"
    if isinstance(ring, Octonions):
        kind = f"non-associative {kind}"
    coordinates = ring.coordinates if is_built_in(ring) else None
    summary = facts(
        (
            "elements",
            _size(ring) if is_known or not ring._overrides("elements") else "finitely many",
        ),
        ("zero, one", f"{_short(ring, ring.zero)}, {_short(ring, ring.one)}"),
        ("characteristic", _count(ring.characteristic) if is_known else None),
        ("arithmetic", ("exact" if ring.is_exact else "floating point") if is_known else None),
        ("modulus", ring._modulus_text if isinstance(ring, Quotient) else None),
        ("coordinates", coordinates and f"{coordinates.dimension} over {coordinates.base}"),
    )
    tables = []
    if elements is not None and len(elements) <= _TABULATED:
        tables = [_table(ring, "+", ring.add, elements), _table(ring, "·", ring.mul, elements)]
    elif coordinates is not None and coordinates.dimension <= 8:
        tables = [_table(ring, "·", ring.mul, coordinates.basis)]
    return card(tag("span", math(ring_latex(ring)), f", a {kind}"), beside(summary, *tables))


def _few_elements(ring: Semiring) -> list[Any] | None:
    if is_built_in(ring):
        return list(ring.elements()) if (ring.size or _LISTED + 1) <= _LISTED else None
    first = list(islice(ring.elements(), _LISTED + 1)) if ring._overrides("elements") else []
    return first if 0 < len(first) <= _LISTED else None


def _size(ring: Semiring) -> str | None:
    return "infinitely many" if ring.size is None else _count(ring.size)


def _count(count: int | None) -> str | None:
    if count is None:
        return None
    return f"{count:,}" if count < 10**24 else f"about 2^{round(maths.log2(count))}"


def _short(ring: Semiring, element: Any) -> str:
    text = ring.format(element)
    return text if len(text) <= 40 else f"{text[:39]}…"


def _table(
    ring: Semiring, sign: str, operation: Callable[[Any, Any], Any], elements: Sequence[Any]
) -> Html:
    def cell(a: Any) -> Html:
        faint = "; opacity: 0.45" * ring.eq(a, ring.zero)
        return tag("span", _short(ring, a), style=f"white-space: nowrap{faint}")

    names = [_short(ring, a) for a in elements]
    rows = ([_short(ring, a), *(cell(operation(a, b)) for b in elements)] for a in elements)
    return table(rows, [sign, *names], keyed=True)
