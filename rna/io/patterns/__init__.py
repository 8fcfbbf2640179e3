"""Life patterns, with the rule and the grid that their files name."""

from __future__ import annotations

import os
from dataclasses import dataclass
from typing import Any

import numpy as np

from rna._base.display import Displayed
from rna._base.errors import NetworkError, TooLargeError
from rna._base.limits import MAX_PATTERN_TEXT
from rna._base.wording import counted
from rna.io.files import as_path, file_error, quoted, read_text
from rna.io.patterns.grids import Grid
from rna.io.patterns.text import Drawing, Text
from rna.models import life
from rna.network.infinite import Configuration, InfiniteLattice

# Its odd states are alive and the others dead, but for one that kills its neighbours.
_HISTORY, _BOUNDARY = "lifehistory", 6


@dataclass(frozen=True, eq=False, repr=False)
class Pattern(Displayed):
    """A `network` and its starting `state`, whose cells np.asarray(state) gives by (row, column).

    On a bounded grid they are a Network and an array; else an InfiniteLattice and a Configuration.
    """

    network: Any
    state: Any
    rule: str
    name: str
    comments: tuple[str, ...]

    def __repr__(self) -> str:
        state = self.state
        cells = len(state) if isinstance(state, Configuration) else int(np.count_nonzero(state))
        return f"<Pattern {self.name!r}: {counted(cells, 'cell')} under {self.rule}>"


def load_pattern(
    path: str | os.PathLike[str], rule: str | None = None, *, encoding: str = "utf-8"
) -> Pattern:
    """Return the automaton and the cells in an RLE or plaintext file.

    The rule is `rule`, else the file's, else B3/S23. The plane is unbounded, unless the rule ends
    in one of Golly's grids, such as ":T72,48", a torus 72 wide and 48 high.
    """
    if not isinstance(rule, str | None):
        raise NetworkError(f"rule must be text such as 'B3/S23', not {quoted(rule)}.")
    path = as_path(path)
    if os.path.isfile(path) and (size := path.stat().st_size) > MAX_PATTERN_TEXT:
        raise TooLargeError(
            f"{path}: its {size:,} bytes pass the limit of {MAX_PATTERN_TEXT:,} for a pattern. "
            "Pass the cells to a network as an array instead."
        )
    drawing = Text(path, read_text(path, encoding)).drawing()
    line = None if rule else drawing.rule_line
    rule = rule or drawing.rule or "B3/S23"
    try:
        network, state = _placed(drawing, rule)
    except TooLargeError as error:
        raise TooLargeError(str(file_error(path, line, str(error)))) from None
    except NetworkError as error:
        raise file_error(path, line, f"{error} rule= replaces the file's rule.") from None
    return Pattern(network, state, rule, drawing.name or path.stem, tuple(drawing.remarks))


def _placed(drawing: Drawing, text: str) -> tuple[Any, Any]:
    rule, _, grid = text.partition(":")
    if rule.strip().lower() == _HISTORY:
        kept = (drawing.states % 2 == 1) | (drawing.states >= _BOUNDARY)
        states = np.where(drawing.states < _BOUNDARY, 1, drawing.states)[kept]
        rule, drawing = "B3/S23", drawing._replace(cells=drawing.cells[kept], states=states)
    surface = Grid.read(grid.strip() or "T0")
    sides = surface.sides
    network = surface.joined(life([side or 1 for side in sides], rule, edges=surface.edges))
    letters = network.alphabets[0, 0] or ()
    if (highest := int(drawing.states.max(initial=0))) >= len(letters):
        row, column = drawing.cells[drawing.states.argmax()] + 1
        raise NetworkError(
            f"The cell in row {row}, column {column} has the state {highest}, but those of "
            f"{rule} run from 0 to {len(letters) - 1}."
        )
    # As in Golly, a grid is centred on the origin, and so is a pattern that is given no corner.
    corner = drawing.corner or [-(length // 2) if grid else 0 for length in drawing.shape]
    cells = drawing.cells + corner + np.array(sides) // 2
    if (outside := ((cells < 0) | (cells >= sides)) & (np.array(sides) > 0)).any():
        row, column = drawing.cells[outside.any(axis=1).argmax()] + 1
        raise NetworkError(f"The cell in row {row}, column {column} lies outside the grid {grid}.")
    if all(sides):
        state = np.zeros(sides, np.uint8)
        state[tuple(cells.T)] = drawing.states
        return network, state
    plane = InfiniteLattice(network, [axis for axis, side in enumerate(sides) if not side])
    states, dead = drawing.states.astype(np.uint8), np.zeros((), np.uint8)
    return plane, Configuration(plane.ring, plane.lengths, cells, states, dead)
