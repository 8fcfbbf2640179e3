"""What a schedule lowers to: which nodes update when, within one step."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np

from rna._base.arrays import Array, frozen


@dataclass(frozen=True, eq=False)
class Stages:
    """One step updates the nodes of `order`, cut into stages at `ends`.

    If `together`, the nodes of a stage all read the state from before that stage. Otherwise each
    node reads the latest state. With `drawn`, each step of each state draws its own order: "one"
    node, or "all" of them shuffled.
    """

    order: Array
    ends: Array
    together: bool
    drawn: Literal["one", "all"] | None = None

    @classmethod
    def in_blocks(cls, blocks: Sequence[Array]) -> Stages:
        order = np.concatenate([np.empty(0, np.int32), *blocks], dtype=np.int32, casting="unsafe")
        if len(blocks) != 1 and all(len(block) <= 1 for block in blocks):
            return cls.in_turn(order)
        return cls(frozen(order), frozen(np.cumsum([len(block) for block in blocks])), True)

    @classmethod
    def in_turn(cls, order: Array, drawn: Literal["one", "all"] | None = None) -> Stages:
        drawn = drawn if len(order) else None
        ends = np.array([1 if drawn == "one" else len(order)])
        return cls(frozen(order.astype(np.int32)), frozen(ends), False, drawn)

    @cached_property
    def updates(self) -> int:
        """How many node updates make a step."""
        return int(self.ends[-1])

    @cached_property
    def blocks(self) -> list[Array]:
        return np.split(self.order, self.ends[:-1])

    def draw(self, rng: np.random.Generator | None, steps: int, count: int) -> Array:
        """Return orders by step and state, or one order on axes of length 1 if none is drawn.

        Drawing ten steps twice gives the same orders as drawing twenty.
        """
        if self.drawn is None or rng is None:
            return self.order[None, None]
        if self.drawn == "one":
            picks = (rng.random((steps, count, 1)) * len(self.order)).astype(np.intp)
            return frozen(self.order[picks])
        orders = np.tile(self.order, (steps, count, 1))
        return frozen(rng.permuted(orders, axis=2, out=orders))


class AllAtOnce(Stages):
    """One stage of all `size` nodes, which are listed only for a path that needs the list."""

    def __init__(self, size: int) -> None:
        vars(self).update(ends=frozen(np.array([size])), together=True, drawn=None)

    # Equal stages share the matrices that a circuit has prepared for them.
    def __eq__(self, other: object) -> bool:
        return isinstance(other, AllAtOnce) and other.updates == self.updates

    def __hash__(self) -> int:
        return self.updates

    @cached_property
    def order(self) -> Array:
        return frozen(np.arange(self.updates, dtype=np.int32))
