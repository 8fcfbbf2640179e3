"""The sets of states that searches return."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from rna._base.arrays import Array
from rna.dynamics.listings import Listing
from rna.dynamics.results import SHOWN, Found, format_state, require_room, shaped
from rna.dynamics.spaces import is_in_alphabets, one_state
from rna.network import Network


class StateSet(Found[Array]):
    """Some states of a network. `np.array` stacks them.

    Up to 65,536 come in the order of the alphabets, and more in an order that suits the method.
    `x in` a set puts x to its `test`, so it works however many states there are.
    """

    def __init__(
        self,
        network: Network,
        listing: Listing,
        test: Callable[[Array], bool],
        noun: tuple[str, str],
    ) -> None:
        self.network, self._test, self.noun = network, test, noun
        self.count, self._at, self.method, self.complete = listing

    def items(self, places: range) -> Any:
        net = self.network
        return shaped(net, self._at(places) if places else net.ring.from_elements([]))

    def __contains__(self, x: Any) -> bool:
        state = one_state(self.network, x)
        if self.complete:
            return is_in_alphabets(self.network, state) and self._test(state)
        (wanted,) = shaped(self.network, state)
        return any(np.array_equal(member, wanted) for member in self)

    def __array__(self, dtype: Any = None, copy: Any = None) -> Array:
        require_room(self.network, self.count, self.noun[1], "found.count or found[:10]")
        return np.asarray(self.items(range(self.count)), dtype)

    def __repr__(self) -> str:
        lines = [format_state(self.network, state) for state in self[:SHOWN]]
        return self._listing(lines, self.count - SHOWN)


class FixedPoints(StateSet):
    """The states that a step leaves unchanged."""

    def __init__(self, network: Network, listing: Listing, test: Callable[[Array], bool]) -> None:
        super().__init__(network, listing, test, ("fixed point", "fixed points"))
