"""The one expression tree: parsed, evaluated in a ring, lowered to coordinates and printed."""

from rna.formula.evaluate import scalar_function
from rna.formula.lower import lower
from rna.formula.parse import parse
from rna.formula.text import to_text
from rna.formula.tree import Formula, X, element, fold, number, substitute, symbol

__all__ = [
    "Formula",
    "X",
    "element",
    "fold",
    "lower",
    "number",
    "parse",
    "scalar_function",
    "substitute",
    "symbol",
    "to_text",
]
