"""Cellular automata. Each sums in Z, so that its net input counts or spells out its neighbours."""

from __future__ import annotations

import numbers
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np

import rings
from rna._base.errors import NetworkError, TooLargeError
from rna._base.limits import (
    MAX_CELL_STATES,
    MAX_RULE_TABLE,
    MAX_SPELT_NEIGHBOURS,
    describe_count,
    require_count,
)
from rna.activations import Activation, Expression, Function
from rna.formula import Formula, number
from rna.models import neighbourhoods
from rna.models.digits import cases, digit, formula, is_among, looking_up, total
from rna.models.lattices import lattice
from rna.models.life_rules import isotropic_table, parse_rule
from rna.models.neighbourhoods import Offset
from rna.models.neurons import parameter_names
from rna.network import Network
from rna.network.lattice import read_shape


def elementary(rule: int, cells: int, **options: Any) -> Network:
    """Return Wolfram's rule: a cell becomes bit 4·left + 2·itself + right of the number `rule`.

    Here and in every automaton, `options` are those of `lattice`, such as `edges`.

    >>> elementary(90, 7).run([0, 0, 0, 1, 0, 0, 0], 3).tolist()
    [1, 0, 1, 0, 1, 0, 1]
    """
    return automaton(require_count(rule, "rule"), require_count(cells, "cells", 1), **options)


def automaton(
    rule: Any,
    shape: Any,
    states: int = 2,
    neighbourhood: Any = "moore",
    radius: int = 1,
    **options: Any,
) -> Network:
    """Return the automaton in which a cell becomes rule(cells), the tuple of values around it.

    That tuple is in reading order, the cell itself included, or in the order of a list of offsets.
    `rule` is a function, a mapping from such tuples, or Wolfram's number.

    >>> automaton(lambda cells: max(cells), 5, states=3).step([0, 2, 0, 0, 1]).tolist()
    [2, 2, 2, 1, 1]
    """
    extent, states = read_shape(shape), _require_states(states)
    offsets = neighbourhoods.neighbourhood(neighbourhood, len(extent), radius, centre=True)
    if callable(rule) and len(names := parameter_names(rule)) > 1:
        raise NetworkError(
            f"The rule takes the arguments {', '.join(names)}, but is given one: the tuple of "
            "cells. Write lambda cells: rule(*cells)."
        )
    activation: Activation
    if callable(rule) and states ** len(offsets) > MAX_RULE_TABLE:
        activation = Function(OnDigits(rule, states, len(offsets)), Function(rule).name)
    else:
        _require_table(states ** len(offsets))
        keys = list(product(range(states), repeat=len(offsets)))
        activation = looking_up(_outputs(rule, keys, states))
    weights = {offset: states**place for place, offset in enumerate(reversed(offsets))}
    return _automaton(extent, dict(reversed(weights.items())), activation, states, options)


def totalistic(
    rule: Any,
    shape: Any,
    states: int = 2,
    neighbourhood: Any = "moore",
    radius: int = 1,
    **options: Any,
) -> Network:
    """Return the automaton in which a cell becomes rule[s], where s sums it and its neighbours.

    `rule` is a list, a mapping, a function, or Wolfram's code, whose digits in base `states` it is.

    >>> totalistic(777, 7, states=3).run([0, 0, 0, 1, 0, 0, 0], 2).tolist()
    [0, 1, 2, 1, 2, 1, 0]
    """
    extent, states = read_shape(shape), _require_states(states)
    offsets = neighbourhoods.neighbourhood(neighbourhood, len(extent), radius, centre=True)
    sums = range(len(offsets) * (states - 1) + 1)
    _require_table(len(sums))
    activation = looking_up(_outputs(rule, sums, states))
    return _automaton(extent, dict.fromkeys(offsets, 1), activation, states, options)


def life(
    shape: Any,
    rule: str = "B3/S23",
    neighbourhood: Any = None,
    radius: int | None = None,
    **options: Any,
) -> Network:
    """Return a Life-like automaton: B lists the counts of live neighbours that give birth, and S
    those that let a cell survive. The net input is twice that count, plus the cell itself.

    The rule may also be one of Generations or Larger than Life, or use Hensel's letters.

    >>> life((3, 3), edges="fixed").step([[0, 0, 0], [1, 1, 1], [0, 0, 0]]).tolist()
    [[0, 1, 0], [0, 1, 0], [0, 1, 0]]
    """
    if table := isotropic_table(rule):
        if (
            len(read_shape(shape)) != 2
            or neighbourhood not in (None, "moore")
            or (radius or 1) != 1
        ):
            raise NetworkError(f"The letters in {rule} describe the 8 neighbours in a plane only.")
        return automaton(table, shape, **options)
    extent, read = read_shape(shape), parse_rule(rule)
    kind = _agreed("neighbourhood", neighbourhood, read.neighbourhood, "moore")
    radius = _agreed("radius", radius, read.radius, 1)
    offsets = _others(kind, len(extent), radius)
    return _excitable(
        extent, offsets, *read.counts(len(offsets), len(extent)), read.states, options
    )


def greenberg_hastings(
    shape: Any,
    states: int = 3,
    threshold: int = 1,
    neighbourhood: Any = "von_neumann",
    radius: int = 1,
    **options: Any,
) -> Network:
    """Return an excitable medium. A resting cell (0) is excited (1) by `threshold` or more
    excited neighbours; then it recovers through 2, 3, ... states − 1, and rests again.

    >>> greenberg_hastings(5).trajectory([2, 1, 0, 0, 0], 2).tolist()
    [[2, 1, 0, 0, 0], [0, 2, 1, 0, 0], [0, 0, 2, 1, 0]]
    """
    extent = read_shape(shape)
    offsets = _others(neighbourhood, len(extent), radius)
    birth = range(require_count(threshold, "threshold", 1), len(offsets) + 1)
    return _excitable(extent, offsets, birth, (), states, options)


def _excitable(
    extent: tuple[int, ...],
    offsets: list[Offset],
    birth: Collection[int],
    survival: Collection[int],
    states: int,
    options: dict[str, Any],
) -> Network:
    centre, states = (0,) * len(extent), _require_states(states)
    if states == 2:
        sums = range(2 * len(offsets) + 2)
        outputs = [int(x // 2 in (survival if x % 2 else birth)) for x in sums]
        weights = {centre: 1, **dict.fromkeys(offsets, 2)}
        return _automaton(extent, weights, looking_up(outputs), states, options)
    # No sum counts the cells that are exactly 1, so each neighbour gets a digit of its own.
    if len(offsets) > MAX_SPELT_NEIGHBOURS:
        raise TooLargeError(
            f"A cell has {len(offsets):,} neighbours, and with over two states the limit is "
            f"{MAX_SPELT_NEIGHBOURS:,}. Use a smaller radius."
        )
    base = 1 << (states - 1).bit_length()
    weights = {offset: base**place for place, offset in enumerate([centre, *offsets])}
    own, *others = (digit(place, base) for place in range(len(weights)))
    count = total([formula("d == 1", d=other) for other in others])
    born, survives = (
        Formula("and", Formula("eq", own, number(state)), is_among(count, counts))
        for state, counts in enumerate((birth, survival))
    )
    aged = cases(own, {state: state + 1 for state in range(1, states - 1)})
    rule = Formula("where", Formula("or", born, survives), number(1), aged)
    return _automaton(extent, weights, Expression(rule, name="excitable"), states, options)


def _automaton(
    extent: tuple[int, ...],
    weights: Mapping[Offset, int],
    activation: Activation,
    states: int,
    options: dict[str, Any],
) -> Network:
    options = {"alphabet": range(states)} | options
    if options.get("outside") not in (None, *range(states)):
        raise NetworkError(f"outside must be a state, 0 to {states - 1}, not {options['outside']}.")
    return lattice(rings.Integers(), extent, weights, activation, **options)


def _others(kind: Any, axes: int, radius: int) -> list[Offset]:
    offsets = neighbourhoods.neighbourhood(kind, axes, radius)
    if (centre := (0,) * axes) in offsets:
        raise NetworkError(f"A cell is not its own neighbour here. Leave out the offset {centre}.")
    return offsets


def _agreed(name: str, given: Any, written: Any, default: Any) -> Any:
    if given is not None and written is not None and given != written:
        raise NetworkError(f"The rule's {name} is {written!r}, not {given!r}. Leave {name}= out.")
    return next(value for value in (given, written, default) if value is not None)


def _require_states(states: int) -> int:
    if (count := require_count(states, "states", 2)) > MAX_CELL_STATES:
        raise TooLargeError(
            f"A cell has {describe_count(count)} states, and the limit is {MAX_CELL_STATES}. "
            "Use models.lattice, with a formula as its activation."
        )
    return count


def _require_table(size: int) -> None:
    if size > MAX_RULE_TABLE:
        raise TooLargeError(
            f"The rule's table has {describe_count(size)} entries, and the limit is "
            f"{MAX_RULE_TABLE:,}. Give models.automaton a function, or use fewer neighbours."
        )


def _outputs(rule: Any, keys: Sequence[Any], states: int) -> list[int]:
    """Return the rule's output at each key."""
    if isinstance(rule, numbers.Integral):
        code, outputs = require_count(rule, "rule"), []
        for _ in keys:
            code, output = divmod(code, states)
            outputs.append(output)
        if code:
            last = describe_count(states ** len(keys) - 1)
            raise NetworkError(
                f"There is no rule {describe_count(int(rule))}: they run from 0 to {last}."
            )
        return outputs
    if isinstance(rule, Mapping):
        if (missing := next((key for key in keys if key not in rule), None)) is not None:
            raise NetworkError(f"The rule has no entry for {missing}. Give one for every case.")
        rule = rule.__getitem__
    outputs = [rule(key) for key in keys] if callable(rule) else rule
    if not isinstance(outputs, list | tuple | np.ndarray) or len(outputs) != len(keys):
        raise NetworkError(
            f"A rule is a number, a function, a mapping or a list of {len(keys):,} outputs, not "
            f"{rule!r:.60}."
        )
    for key, output in zip(keys, outputs, strict=True):
        if not isinstance(output, numbers.Real | np.bool_) or output not in range(states):
            raise NetworkError(
                f"At {key} the rule gives {output!r}, but the states are 0 to {states - 1}. "
                "Change the rule, or raise states=."
            )
    return list(map(int, outputs))


@dataclass(frozen=True)
class OnDigits:
    """A rule of the cells, as a function of the net input that spells them out."""

    rule: Callable[[tuple[int, ...]], Any]
    base: int
    length: int

    def __call__(self, x: int) -> Any:
        places = reversed(range(self.length))
        return self.rule(tuple(int(x) // self.base**place % self.base for place in places))
