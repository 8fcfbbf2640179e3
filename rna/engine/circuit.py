"""The triple as the engine sees it: nodes are numbers, and activations are rules."""

from __future__ import annotations

import reprlib
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, TypeVar, cast

import numpy as np

from rings import Semiring
from rna._base.arrays import Array
from rna._base.errors import ActivationError, RNAError, TooLargeError
from rna.engine.wiring import Labels, Wiring
from rna.formula import Formula, X, lower
from rna.formula.lower import NotLowerableError
from rna.formula.tree import CONDITIONS, walk

T = TypeVar("T")


class UnrepresentableError(Exception):
    """A fast path cannot hold the job or one of its values, so a slower one must take over."""


@dataclass(frozen=True, eq=False)
class Rule:
    """An activation in one ring.

    `function` is its meaning. `lowered` returns the same as a formula for each coordinate, or
    raises NotLowerableError. `keys` lists where it is defined, if it is a table, and
    `array_function` is a user's callable, which may turn out to work on whole arrays.
    """

    name: str
    function: Callable[[Any], Any]
    lowered: Callable[[], tuple[Formula, ...]] | None = None
    keys: Mapping[Any, Any] | None = None
    array_function: Callable[[Any], Any] | None = None

    @cached_property
    def formulas(self) -> tuple[Formula, ...] | None:
        try:
            return None if self.lowered is None else self.lowered()
        except NotLowerableError:
            return None

    def outputs_at(self, inputs: Iterable[Any], ring: Semiring) -> tuple[Array, Array]:
        """Return the outputs, and a mask of the inputs that have one."""
        outputs, defined = [], []
        for value in inputs:
            try:
                outputs.append(self.function(value))
                defined.append(True)
            except Exception:  # It is an error only if a run gets there, and is worded then.
                outputs.append(ring.zero)
                defined.append(False)
        return ring.from_elements(outputs), np.array(defined, bool)


@dataclass(frozen=True, eq=False)
class Circuit:
    """Node v computes rules[rule_of[v]] of its weighted sum plus its bias."""

    ring: Semiring
    wiring: Wiring
    weights: Labels
    bias: Labels
    rules: Sequence[Rule]
    rule_of: Array
    names: Sequence[Hashable]
    # What the paths have prepared for this circuit, and how they have fared.
    memo: dict[Hashable, Any] = field(default_factory=dict, init=False, repr=False)

    def prepared(self, key: Hashable, prepare: Callable[[], T]) -> T:
        """Return what `prepare` makes, calling it once for each key."""
        if key not in self.memo:
            self.memo[key] = prepare()
        return cast(T, self.memo[key])

    def forget(self, part: Hashable) -> None:
        """Drop what was prepared under keys that end in `part`."""
        for key in list(self.memo):
            if isinstance(key, tuple) and key[-1] is part:
                self.memo.pop(key, None)

    def failure(self, node: int, a: Any, cause: Exception) -> RNAError:
        """Return the error for an activation that has no value at the net input a."""
        name, rule = self.names[node], self.rules[self.rule_of[node]]
        if isinstance(cause, TooLargeError):
            return TooLargeError(f"At node {name!r}, {cause}.")
        try:
            shown = reprlib.repr(a)
        except ValueError:  # Python declines to print integers of thousands of digits.
            shown = "(too long to print)"
        return ActivationError(
            f"The activation {rule.name} of node {name!r} fails at the net input {shown}: "
            f"{str(cause).rstrip('.')}."
        )

    @cached_property
    def compares(self) -> bool:
        """Whether some activation compares its input, so that a float's last digit can matter."""
        formulas = [formula for rule in self.rules for formula in rule.formulas or ()]
        return any(node.op in CONDITIONS for node in walk(formulas))

    @cached_property
    def linear(self) -> Circuit:
        """The same circuit without its activations, whose step gives the net inputs."""
        identity = Rule("identity", self.ring.convert, lambda: lower(X, self.ring))
        everywhere = np.broadcast_to(np.int32(0), self.wiring.size)
        return replace(self, rules=[identity], rule_of=everywhere)
