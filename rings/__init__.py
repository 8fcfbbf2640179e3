"""Rings and semirings as values that do arithmetic on plain Python elements."""

from rings.algebras import Algebra, Matrices
from rings.base import Ring, Semiring
from rings.coordinates import Coordinates
from rings.domains import from_sympy
from rings.errors import LawError, RingError
from rings.exact import Integers, Rationals
from rings.fields import GF, GaloisRing
from rings.floats import Complexes, Reals
from rings.hypercomplex import Clifford, Duals, Octonions, Quaternions, SplitComplexes, Tessarines
from rings.laws import check_laws
from rings.maps import RingMap, canonical_map, image_ring
from rings.modular import IntegersMod
from rings.parsing import parse
from rings.products import Product
from rings.quotients import Quotient
from rings.semirings import Booleans, MaxPlus, MinPlus
from rings.symbolic import Symbolic

__all__ = [
    "GF",
    "Algebra",
    "Booleans",
    "Clifford",
    "Complexes",
    "Coordinates",
    "Duals",
    "GaloisRing",
    "Integers",
    "IntegersMod",
    "LawError",
    "Matrices",
    "MaxPlus",
    "MinPlus",
    "Octonions",
    "Product",
    "Quaternions",
    "Quotient",
    "Rationals",
    "Reals",
    "Ring",
    "RingError",
    "RingMap",
    "Semiring",
    "SplitComplexes",
    "Symbolic",
    "Tessarines",
    "canonical_map",
    "check_laws",
    "from_sympy",
    "image_ring",
    "parse",
]
