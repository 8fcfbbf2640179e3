"""Symbolic derivatives, and the checking of hand-derived ones."""

from rna.symbolic.backward_check import GradientCheck, check_gradient
from rna.symbolic.checking import check_derivative, check_many
from rna.symbolic.derivatives import (
    Derivative,
    SymbolicGradient,
    derivative,
    symbolic_gradient,
)
from rna.symbolic.notation import Notation
from rna.symbolic.verdicts import Verdict, Verdicts, Witness

__all__ = [
    "Derivative",
    "GradientCheck",
    "Notation",
    "SymbolicGradient",
    "Verdict",
    "Verdicts",
    "Witness",
    "check_derivative",
    "check_gradient",
    "check_many",
    "derivative",
    "symbolic_gradient",
]
