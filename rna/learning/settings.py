"""The options of gradient descent: their defaults, their checks, and the engine's form of them."""

from __future__ import annotations

import math
import numbers
from collections.abc import Mapping
from typing import Any

import numpy as np

from rings import RingError, Semiring
from rna._base.arrays import Array
from rna._base.errors import NetworkError
from rna._base.limits import require_count, require_number
from rna.engine.backward.formulas import SETTINGS, Optimiser

_COMMON = {"batch_size": 1, "shuffle": False, "tolerance": 0, "decay": 0, "loss": None}
_DEFAULTS: dict[str, dict[str, Any]] = {
    "delta": {"rate": 0.1, "momentum": 0},
    "adam": {"rate": 0.001, "momentum": 0.9},
}
_ADAM = {"smoothing": 0.999, "epsilon": 1e-8}


def settled(given: Mapping[str, Any], earlier: Mapping[str, Any]) -> dict[str, Any]:
    """Return every option: as given unless that is None, else as earlier, else its default."""
    name = given["optimiser"] or earlier.get("optimiser", "delta")
    if not isinstance(name, str) or (name := name.lower()) not in _DEFAULTS:
        raise NetworkError(f"optimiser is 'delta' or 'adam', not {name!r:.60}.")
    kept = {**earlier, **(_DEFAULTS[name] if name != earlier.get("optimiser") else {})}
    chosen = {key: value for key, value in given.items() if value is not None}
    options = {**_COMMON, **kept, **chosen, "optimiser": name}
    for key in ("rate", "momentum", "tolerance", "decay"):
        require_number(options[key], key, below=1 if key == "momentum" else math.inf)
    if not isinstance(options["shuffle"], int | np.bool_):
        raise NetworkError(f"shuffle is True or False, not {options['shuffle']!r:.60}.")
    options["batch_size"] = checked_batch_size(options["batch_size"])
    return options


def checked_batch_size(size: Any) -> Any:
    if isinstance(size, str) and size == "all":
        return size
    if not isinstance(size, numbers.Real):
        raise NetworkError(f"batch_size is a number of cases or 'all', not {size!r:.60}.")
    return require_count(size, "batch_size", 1)


def optimiser_of(options: Mapping[str, Any], base: Semiring) -> Optimiser:
    if options["optimiser"] == "adam" and base.is_exact:
        raise NetworkError(f"Adam takes square roots, which {base} lacks. Train over Reals().")
    plain = "momentum" if options["momentum"] else "plain"
    return Optimiser("adam" if options["optimiser"] == "adam" else plain, bool(options["decay"]))


def in_base(options: Mapping[str, Any], name: str, base: Semiring) -> Any:
    try:
        return base.convert(options.get(name, 0))
    except RingError as error:
        raise NetworkError(f"{name}: {str(error).rstrip('.')}.") from None


def settings_array(options: Mapping[str, Any], base: Semiring) -> Array:
    """Return the numbers that the optimiser's formulas read, before any step."""
    options = {**options, **_ADAM}
    return np.array([in_base(options, name, base) for name in SETTINGS], base.dtype)
