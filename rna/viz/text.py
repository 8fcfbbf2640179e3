"""Names and ring elements as short plain text."""

from __future__ import annotations

import math
import re
from collections import Counter
from collections.abc import Hashable, Iterable
from fractions import Fraction
from typing import Any

from rings import Complexes, Matrices, Semiring, Symbolic
from rings.display import is_built_in

_DECIMAL = re.compile(r"\d+\.\d+(e[-+]?\d+)?|\d+e[-+]?\d+")
_LONGEST_NAME = 48
_LONGEST_VALUE = 36
_VAST_BITS = 1000


def elided(text: str, most: int) -> str:
    """Cut the middle out of a long text.

    >>> elided("abcdefghij", 7)
    'abc…hij'
    """
    half = (most - 1) // 2
    return text if len(text) <= most else f"{text[:half]}…{text[-half:]}"


def printable(text: str) -> str:
    """Spell out control characters, which no format can show."""
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)


def names_of(nodes: Iterable[Hashable], most: int = _LONGEST_NAME) -> list[str]:
    """Return names as typed, with quotes only where 1 and "1" would look alike."""
    listed = list(nodes)
    counts = Counter(map(str, listed))
    texts = (repr(node) if counts[str(node)] > 1 else str(node) for node in listed)
    return [printable(elided(name, most)) for name in texts]


def is_vast(element: Any) -> bool:
    """Whether an element has so many digits that just spelling them out would take long."""
    if isinstance(element, tuple):
        return any(map(is_vast, element))
    is_ratio = isinstance(element, int | Fraction)
    return is_ratio and max(abs(element.numerator), element.denominator).bit_length() > _VAST_BITS


def spelled(ring: Semiring, element: Any, digits: int) -> str:
    """Return an element as text, with few digits of a float, and just the size of a vast number."""
    if not is_vast(element):
        return with_few_digits(ring, ring.format(element), digits)
    if isinstance(element, tuple):
        return "(…)"
    size = math.log10(abs(element.numerator)) - math.log10(element.denominator)
    return f"≈{'-' * (element < 0)}{10 ** (size % 1):.{digits}g}e{math.floor(size):+}"


def with_few_digits(ring: Semiring, text: str, digits: int) -> str:
    """Round the floats in an element's text. An exact element is never rounded."""
    if ring.is_exact:
        return text
    return _DECIMAL.sub(lambda number: f"{float(number[0]):.{digits}g}", text)


def label_digits(ring: Semiring) -> int:
    """Return how many digits a figure gives a float: fewer where an element has several."""
    return 2 if ring.element_shape or isinstance(ring, Complexes) else 3


def label(ring: Semiring, element: Any) -> str:
    """Return an element as it appears in a figure: a matrix has a line for each row."""
    text = spelled(ring, element, label_digits(ring))
    # A long sum breaks in the middle, since a square label is easier to place than a wide one.
    signs = [sign.start() for sign in re.finditer(" [+-] ", text)] if len(text) > 18 else []
    cut = min(signs, key=lambda place: abs(2 * place - len(text)), default=0)
    lines = [text[:cut], text[cut + 1 :]] if cut else [text]
    if isinstance(ring, Matrices) and len(element) <= 4 and not is_vast(element):
        lines = [f"[{row}]" for row in text[2:-2].split("], [")]
    shown = "\n".join(printable(elided(line, _LONGEST_VALUE)) for line in lines)
    # A symbol, or a user's element, is text that stays as typed.
    is_number = is_built_in(ring) and not isinstance(ring, Symbolic)
    return shown.replace("inf", "∞").replace("-", "−") if is_number else shown
