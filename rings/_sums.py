"""Elements of an algebra or a quotient as text: a sum such as 1 + 2i, or a tuple."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING, Any

from rings._carrier import Element
from rings._text import Reader, format_sum, names_in, read_list, refuse_calls
from rings.errors import RingError
from rings.latex import latex_number

if TYPE_CHECKING:
    from rings._module import Module

_NUMBER_OR_MULTIPLE = re.compile(r"(?<![\w.])([0-9]*\.?[0-9]+\.?)(e[0-9]+)\b")


def read_element(ring: Module, text: str) -> Element:
    """Read a list of coefficients, a scalar, or arithmetic on the generators."""
    items = read_list(text)
    if items is not None and len(items) > 1:
        return ring._convert(items)
    for factor, name in _NUMBER_OR_MULTIPLE.findall(text):
        if _is_generator(ring, name):
            raise RingError(
                f"{factor}{name} has two meanings; write {factor}*{name} for the multiple of "
                f"{name}, or {factor}e+{name[1:]} for the number"
            )
    if any(name in ring._generators for name in names_in(text)):
        return read_sum(ring, text)
    try:
        return ring.scalar(ring.base.convert(text))
    except RingError as error:
        if items is not None and ring.rank == 1:
            return ring._convert(items)
        raise _with_names(ring, error) if names_in(text) else error from None


def _is_generator(ring: Any, name: str) -> bool:
    """Tell whether a name is a generator on any storey of a tower."""
    if not hasattr(ring, "_generators"):
        return False
    return name in ring._generators or _is_generator(ring.base, name)


def read_sum(ring: Module, text: str) -> Element:
    """Read arithmetic in which every name that is no generator is the base's to read."""
    base, generators = ring.base, ring._generators
    refuse_calls(text, generators)

    def named(name: str) -> Element:
        try:
            return generators[name] if name in generators else ring.scalar(base.convert(name))
        except RingError as error:
            raise _with_names(ring, error) from None

    return Reader(ring, ring._numeral, named, folds=ring._numerals_count).read(text)


def _with_names(ring: Module, error: RingError) -> RingError:
    names = ", ".join(list(ring._generators)[:16])
    return RingError(f"{error}; {ring} adds {names}" if names else str(error))


def format_element(ring: Module, a: Element) -> str:
    parts = list(map(ring.base.format, ring.coefficients(a)))
    if not (ring.names and ring._prints_as_sum):
        return f"({', '.join(parts)})"
    return format_sum(term for term in zip(parts, ring.names, strict=True) if term[0] != "0")


def latex_element(ring: Module, a: Element) -> str:
    if not (ring.names and ring._prints_as_sum):
        return rf"\left({', '.join(map(ring.base.latex, ring.coefficients(a)))}\right)"
    text = re.sub(r"(?<![0-9])e([0-9]+)", r"e_{\1}", ring.format(a))
    text = re.sub(r"\^([0-9]+)", r"^{\1}", text).replace("ε", r"\varepsilon")
    return latex_number(text)
