"""What kernels may assume of the arithmetic. Specialising a kernel replaces each name here.

A tile holds LANES states side by side. It is a flat array in which each node has ROWS rows (its
coordinates, or the words of a long integer), and each row has a number for every lane. A value is
one node's rows, held in vector registers. With one state, a net's nodes may instead be bundles of
nodes, which fill the lanes; `load` and `store` then take where a bundle's nodes are listed.
"""

from typing import Any, NamedTuple

from rna._base.arrays import Array

LANES: int = 1
ROWS: int = 1
# Whether every node reads every node.
COMPLETE: bool = False
# What a kernel returns in place of the node or row at which it stopped.
NO_FAULT = -1


class Net(NamedTuple):
    """A circuit in machine numbers."""

    starts: Array
    sources: Array
    weights: Array
    bias: Array
    rule_of: Array
    members: Array
    rules: Array
    constants: Array
    tables: Array


def source_of(net: Net, arc: int) -> Any:
    """Return an arc's source, as `load` takes it."""


def members_of(net: Net, node: int) -> Any:
    """Return a node of the net, as `load` and `store` take it."""


def load(tile: Array, node: int) -> Any:
    """Return a node's value."""


def store(tile: Array, node: int, value: Any) -> None:
    """Set a node's value."""


def empty_sum() -> Any:
    """Return the sum of no terms."""


def multiply_add(net: Net, total: Any, arc: int, value: Any) -> Any:
    """Return total + (the arc's weight)·value."""


def activate(net: Net, total: Any, node: int) -> Any:
    """Return the node's activation of total + bias, and whether it is valid in every lane."""


def empty_code() -> Any:
    """Return a zero for each lane, to which a state's digits are added."""


def add_if_equal(code: Any, value: Any, letters: Array, letter: int, amount: int) -> Any:
    """Add `amount` in the lanes where the value equals a row of `letters`."""


def add_distance(code: Any, value: Any, letters: Array, letter: int, amount: int) -> Any:
    """Add `amount` times the integer value's distance above a row of `letters`."""


def store_code(codes: Array, at: int, code: Any) -> None:
    """Write each lane's code."""
