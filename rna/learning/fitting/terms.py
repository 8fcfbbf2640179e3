"""The outputs' net inputs as sums of groups that share no unknown, and each group's terms."""

from __future__ import annotations

from collections import Counter
from collections.abc import Hashable
from typing import Any, NamedTuple

import networkx as nx
import numpy as np

from rna._base.arrays import Array
from rna.learning.fitting.puzzles import Puzzle

# A few arcs from known values are listed together, since long lists are quicker to walk.
_SMALL_GROUP = 1024
_ONE = -1


class Group(NamedTuple):
    """Some `arcs` (output, variable, row) into the outputs, the units behind them, and unknowns."""

    arcs: tuple[tuple[int, int, int], ...]
    rows: tuple[int, ...]
    variables: tuple[int, ...]


class Terms(NamedTuple):
    """A group's distinct `columns`, by (term, output and case), and `values` that give each.

    Groups of one `kind` have the same terms. A column has had `shifts` added, which the free biases
    must take on too.
    """

    kind: int
    columns: Array
    values: Array
    shifts: Array | None = None


class Sums:
    """`biases` maps an output to its bias, if that is an unknown of its own, which no group has."""

    def __init__(self, puzzle: Puzzle) -> None:
        codes, is_free = puzzle.codes, puzzle.is_free
        self.negatives = (codes.tables[0] == codes.zero).argmax(axis=1).astype(np.uint8)
        uses = Counter(unit.bias for unit in puzzle.units)
        outputs = list(enumerate(map(puzzle.unit, puzzle.outputs)))
        self.biases = {o: u.bias for o, u in outputs if is_free[u.bias] and uses[u.bias] == 1}
        arcs = [(o, variable, row) for o, unit in outputs for variable, row in unit.arcs]
        arcs += [(o, unit.bias, _ONE) for o, unit in outputs if o not in self.biases]

        behind: dict[int, set[int]] = {}
        for row, unit in enumerate(puzzle.units, len(puzzle.known)):
            behind[row] = {row}.union(*(behind.get(source, ()) for _, source in unit.arcs))

        def group(own: list[tuple[int, int, int]]) -> Group:
            rows = sorted(set().union(*(behind.get(row, ()) for _, _, row in own)))
            read = [v for u in map(puzzle.unit, rows) for v in (u.bias, *(v for v, _ in u.arcs))]
            variables = dict.fromkeys([*read, *(variable for _, variable, _ in own)])
            return Group(tuple(own), tuple(rows), tuple(v for v in variables if is_free[v]))

        joined, members = nx.utils.UnionFind(), dict[Hashable, list[tuple[int, int, int]]]()
        for place, arc in enumerate(arcs):
            joined.union(~place, *group([arc]).variables)
        for place, arc in enumerate(arcs):
            members.setdefault(joined[~place], []).append(arc)
        groups = list(map(group, members.values()))
        self.groups, small = [g for g in groups if g.rows], list[Group]()
        for own in (g for g in groups if not g.rows):
            if small and codes.size ** len(small[-1].variables + own.variables) <= _SMALL_GROUP:
                own = group([*small.pop().arcs, *own.arcs])
            small.append(own)
        self.groups += small

    def listed(self, puzzle: Puzzle, references: Array) -> list[tuple[Group, Terms]]:
        """Return each group with its terms, shifted to zero at each free bias's reference case."""
        kinds: dict[Hashable, Terms] = {}
        listed = []
        for group in self.groups:
            if (shape := _shape(puzzle, group)) not in kinds:
                kinds[shape] = self._terms(puzzle, group, references, len(kinds))
            listed.append((group, kinds[shape]))
        return listed

    def _terms(self, puzzle: Puzzle, group: Group, references: Array, kind: int) -> Terms:
        codes, cases, count = puzzle.codes, len(puzzle.counts), len(group.variables)
        # Each unknown gets an axis, so that a partial sum is worked out once for all that follow.
        values: list[Any] = list(puzzle.start)
        for axis, variable in enumerate(group.variables):
            values[variable] = np.arange(codes.size).reshape(-1, *[1] * (count - axis))
        y, faults = puzzle.evaluate(values, group.rows)
        y.append(np.full(cases, codes.one))
        grid, biased = (codes.size,) * count, list(self.biases)
        columns = np.full((*grid, len(puzzle.outputs), cases), codes.zero, np.uint8)
        totals: dict[int, Any] = {}
        for output, variable, row in group.arcs:
            total = totals.get(output, codes.zero)
            totals[output] = codes.multiply_add(total, values[variable], y[row])
        shifts = np.full((*grid, len(puzzle.outputs)), codes.zero, np.uint8)
        for output, total in totals.items():
            if output in biased:
                shifts[..., output] = shift = self.negatives[total[..., references[output]]]
                total = codes.tables[0][total, shift[..., None]]
            columns[..., output, :] = total
        columns = columns.reshape(codes.size**count, -1)
        usable = np.flatnonzero(~np.broadcast_to(faults.any(axis=-1), grid))
        kept = usable[_distinct(columns[usable])]
        chosen = kept[:, None] // codes.size ** np.arange(count)[::-1] % codes.size
        return Terms(kind, columns[kept], chosen, shifts.reshape(len(columns), -1)[kept][:, biased])


def _shape(puzzle: Puzzle, group: Group) -> Hashable:
    """Describe a group without naming its own unknowns or units."""

    def role(variable: int) -> Any:
        is_own = variable in group.variables
        return group.variables.index(variable) if is_own else (puzzle.start[variable],)

    def place(row: int) -> Any:
        return group.rows.index(row) if row in group.rows else (row,)

    units = (
        (id(unit.map), role(unit.bias), *((role(v), place(row)) for v, row in unit.arcs))
        for unit in map(puzzle.unit, group.rows)
    )
    return tuple(units), tuple((output, role(v), place(row)) for output, v, row in group.arcs)


def _distinct(rows: Array) -> Array:
    """Return the places of rows that include one of each. The hash only sorts them."""
    words = np.zeros((len(rows), -(-rows.shape[1] // 8)), np.uint64)
    words.view(np.uint8)[:, : rows.shape[1]] = rows
    factors = np.random.default_rng(0).integers(2**63, size=words.shape[1], dtype=np.uint64)
    order = ((words ^ words >> 29) @ (2 * factors + 1)).argsort(kind="stable")
    is_new = np.ones(len(rows), bool)
    is_new[1:] = (words[order[1:]] != words[order[:-1]]).any(axis=1)
    return np.asarray(order[is_new])
