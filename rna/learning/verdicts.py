"""What the exact learners return."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass
from fractions import Fraction

from rna._base.display import Displayed
from rna._base.wording import counted
from rna.learning.results import Training


@dataclass(frozen=True)
class Certificate(Displayed):
    """A proof that no weights let one threshold node tell its cases apart.

    `firing` and `resting` give positive coefficients to rows of X at which the node should, and
    should not, fire. Both weighted sums of what the node reads are equal, with the constant 1 of a
    bias among it. So are the sums of its net inputs, which cannot then lie on opposite sides.
    What frozen weights read is left out: they push those sums the wrong way, if at all.
    """

    node: Hashable
    firing: Mapping[int, Fraction]
    resting: Mapping[int, Fraction]

    def __str__(self) -> str:
        if not (self.firing and self.resting):
            verb, rows = ("fire", self.firing) if self.firing else ("rest", self.resting)
            return f"No weights let node {self.node!r} {verb} at {rows_named(rows)} of X."
        return (
            f"Node {self.node!r} cannot separate {rows_named(self.firing)} of X from "
            f"{rows_named(self.resting)}, whatever its weights."
        )


@dataclass(frozen=True, eq=False, repr=False)
class Fit(Training):
    """A `Training` whose status is "found", "impossible" or "unknown", for the stated `reason`.

    "found" was checked by running the network, and "impossible" is proved. The network is the best
    that was met; `mistakes` counts the targets that it misses, and no network can miss fewer than
    `least_mistakes`.
    """

    reason: str = ""
    mistakes: int = 0
    least_mistakes: int = 0
    certificate: Certificate | None = None

    @property
    def is_optimal(self) -> bool:
        """Whether it is proved that no network makes fewer mistakes."""
        return self.mistakes == self.least_mistakes

    def __repr__(self) -> str:
        words = f"{self.status}, by {self.method}" if self.status != "unknown" else self.status
        if self.mistakes:
            words += f"; {counted(self.mistakes, 'mistake')}"
            words += ", the fewest possible" * self.is_optimal
        return f"<{type(self).__name__}: {words}>"


def contradicting(rows: Iterable[int], node: Hashable) -> str:
    return (
        f"{rows_named(rows).capitalize()} contradict each other: they give node {node!r} the same "
        "inputs, but different targets."
    )


def rows_named(rows: Iterable[int]) -> str:
    """Spell a few row numbers.

    >>> rows_named([3]), rows_named([0, 2, 5])
    ('row 3', 'rows 0, 2 and 5')
    """
    names = [str(row) for row in sorted(rows)]
    if len(names) == 1:
        return f"row {names[0]}"
    if len(names) > 8:
        names[7:] = [f"{len(names) - 7:,} more"]
    return f"rows {', '.join(names[:-1])} and {names[-1]}"
