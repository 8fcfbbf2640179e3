"""Every limit on input, in one place. docs/limits.md explains them."""

import math
import numbers
import operator
import sys
from collections.abc import Iterable
from itertools import islice
from typing import Any

from rna._base.errors import NetworkError, TooLargeError
from rna._base.memory import allowed_bytes

MAX_FORMULA_LENGTH = 10_000
MAX_FORMULA_DEPTH = 200
MAX_CONSTANT_BITS = 4096
MAX_DERIVATION_LENGTH = 100_000
MAX_DERIVATION_POWER = 100_000
MAX_PATHS = 100_000
MAX_PROOF_TERMS = 10**6
PROOF_SECONDS = 10
MAX_NUMBER_BITS = 2**22
MAX_TRAINED_BITS = 2**16
MAX_COMMUTED_VALUES = 2000
MAX_CATEGORIES = 1000
MAX_STATES = 2**32
MAX_ALPHABET = 2**24
MAX_ATTRACTORS = 2**27
MAX_GRAPH_STATES = 2**18
MAX_SUBSTEP_UPDATES = 10**7
MAX_SEARCH_SECONDS = 3600
DEFAULT_TIME_LIMIT = 60
SOLVER_TRIAL_SECONDS = 10
MAX_INPUT_SETTINGS = 2**12
MAX_ACYCLIC_VALUES = 2**22
MAX_LIFTED_VALUES = 2**21
MAX_LINEAR_DIMENSION = 4096
MAX_CYCLE_LENGTHS = 2**20
MAX_ASYNCHRONOUS_STATES = 2**23
MAX_ENCODED_BITS = 2**14
MAX_ENCODED_VALUES = 2**12
MAX_DIAGRAM_NODES = 2**22
MAX_CLAUSES = 2**24
MAX_UNROLLED_STEPS = 2**10
MAX_WALKED_VALUES = 2**25
MAX_REGULATORS = 4096
MAX_LEVEL = 1023
MAX_PARTIAL_SUMS = 2**19
MAX_RULE_LENGTH = 2**22
MAX_NODES = 2**31 - 1
MAX_ROUNDS = 10**10
MAX_ENUMERATED_SPINS = 26
MAX_TRAINED_SPINS = 20
MAX_TAPS = 2**16
MAX_REACH = 2**10
MAX_CELL_STATES = 128
MAX_SPELT_NEIGHBOURS = 2**12
MAX_RULE_TABLE = 2**16
MAX_ACTIVE_NODES = 2**28
MAX_SETTLING_NODES = 2**22
MAX_CONE_NODES = 2**20
MAX_COORDINATE = 2**60
MAX_PATTERN_TEXT = 2**25
MAX_PATTERN_CELLS = 2**24
MAX_PATTERN_SIDE = 10**8
MAX_PATTERN_GRID = 2**28
MAX_TRUTH_INPUTS = 16
MAX_MACHINE_TRANSITIONS = 2**20
MAX_TEXT_BYTES = 2**29
MAX_DECLARED_NODES = 20_000_000
MAX_MATRIX_NODES = 10_000
MAX_SAVED_FORMULA = 2**26
MAX_SWEEP_POINTS = 10**7
MAX_SEARCHED_ELEMENTS = 2**16
MAX_FITTED_SUM = 2**18
MAX_JACOBIAN_ENTRIES = 2**21
MAX_QUANTISED_BITS = 52
MAX_QUANTISED_TABLE = 2**18
MAX_DRAWN_NODES = 2000
MAX_DRAWN_ARCS = 50_000
MAX_DRAWN_STATES = 2**14
MAX_DRAWN_CELLS = 2**25
MAX_FRAMES = 2000


def require_count(value: Any, name: str, least: int = 0) -> int:
    """Return the argument `name` as an int, if it is a whole number of at least `least`."""
    count = value
    if type(value) is not int:
        try:
            is_whole = isinstance(value, float) and value.is_integer()
            count = int(value) if is_whole else operator.index(value)
        except TypeError:
            count = None
        if count is None or isinstance(value, bool):
            raise NetworkError(f"{name} must be a whole number, not {value!r:.60}.")
    if count < least:
        raise NetworkError(f"{name} must be at least {least}, not {count}.")
    return int(count)


def require_rounds(value: Any, name: str, least: int = 0) -> int:
    """Return a count of epochs, sweeps or trials, if one could hope to see their end."""
    if (count := require_count(value, name, least)) > MAX_ROUNDS:
        raise TooLargeError(
            f"{name} is {describe_count(count)}, and the limit is {MAX_ROUNDS:,}. Ask for fewer."
        )
    return count


def require_number(value: Any, name: str, below: float = math.inf) -> None:
    is_number = isinstance(value, numbers.Real) and not isinstance(value, bool)
    if not (is_number and 0 <= value < below):
        limit = f" and below {below}" if below < math.inf else ""
        raise NetworkError(f"{name} must be a number of at least 0{limit}, not {value!r:.60}.")


def require_choice(value: Any, name: str, choices: Iterable[str]) -> None:
    known = tuple(choices)
    if not isinstance(value, str) or value not in known:
        words = list(map(repr, known))
        allowed = " or ".join(words) if len(words) == 2 else f"one of {', '.join(words)}"
        raise NetworkError(f"{name} must be {allowed}, not {value!r:.60}.")


def listed_within(values: Iterable[Any], most: int) -> list[Any] | None:
    """Return the values as a list, or None if there are over `most`. They may be endless."""
    if isinstance(values, range) and values[most:]:
        return None
    listed = list(islice(values, min(most + 1, sys.maxsize)))
    return listed if len(listed) <= most else None


def require_memory(size: int, what: str, remedy: str) -> None:
    """Refuse a job that needs `size` bytes, if that is more than the process may have."""
    if size >= 2**26 and size > (spare := 0.8 * allowed_bytes()):
        raise TooLargeError(
            f"{what} needs {_describe_bytes(size)}, and this process can spare "
            f"{_describe_bytes(int(spare))}. {remedy}"
        )


def _describe_bytes(size: int) -> str:
    return f"{size >> 20:,} MiB" if size < 2**33 else f"{describe_count(size >> 30)} GiB"


def describe_count(count: int) -> str:
    """Spell a count so that it stays readable at any size.

    >>> describe_count(2048), describe_count(3**100)
    ('2,048', 'about 10^48')
    """
    return f"{count:,}" if count < 10**24 else f"about 10^{round(math.log10(count))}"
