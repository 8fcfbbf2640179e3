"""Rings and semirings as values that do arithmetic on plain Python elements."""

from rings.base import Ring, Semiring
from rings.coordinates import Coordinates
from rings.errors import LawError, RingError
from rings.exact import Integers, Rationals
from rings.floats import Complexes, Reals
from rings.modular import IntegersMod
from rings.semirings import Booleans, MaxPlus, MinPlus
from rings.symbolic import Symbolic

__all__ = [
    "Booleans",
    "Complexes",
    "Coordinates",
    "Integers",
    "IntegersMod",
    "LawError",
    "MaxPlus",
    "MinPlus",
    "Rationals",
    "Reals",
    "Ring",
    "RingError",
    "Semiring",
    "Symbolic",
]
