"""Life patterns, with the rule and the grid that their files name."""

from __future__ import annotations

import os
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from rna._base.errors import FileError, NetworkError, TooLargeError
from rna._base.limits import MAX_PATTERN_GRID, MAX_PATTERN_TEXT
from rna.io.files import file_error, quoted, read_text
from rna.io.patterns_text import Drawing, Text
from rna.models import life
from rna.network.infinite import Configuration, InfiniteLattice

_GRID = re.compile(r"([PT])\s*([0-9]{1,12})(?:\s*,\s*([0-9]{1,12}))?", re.I)


@dataclass(frozen=True, eq=False, repr=False)
class Pattern:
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
        cells = len(state) if isinstance(state, Configuration) else np.count_nonzero(state)
        return f"<Pattern {self.name!r}: {cells:,} cell{'s' * (cells != 1)} under {self.rule}>"


def load_pattern(
    path: str | os.PathLike[str], rule: str | None = None, *, encoding: str = "utf-8"
) -> Pattern:
    """Return the automaton and the cells in an RLE or plaintext file.

    The rule is `rule`, else the file's, else B3/S23. The plane is unbounded, unless the rule ends
    in a grid: ":T72,48" is a torus 72 wide and 48 high, ":P72,48" a box, and a side of 0 has no end.
    """
    if not isinstance(path, str | os.PathLike):
        raise FileError(f"load_pattern takes the path of a file, not {quoted(path)}.")
    if not isinstance(rule, str | None):
        raise NetworkError(f"rule must be text such as 'B3/S23', not {quoted(rule)}.")
    path = Path(os.path.expanduser(path))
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
    sides, edges = _read_grid(grid.strip()) if grid else ((0, 0), "periodic")
    network = life([side or 1 for side in sides], rule, edges=edges)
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


def _read_grid(grid: str) -> tuple[tuple[int, int], str]:
    if not (match := _GRID.fullmatch(grid)):
        raise NetworkError(
            f"Cannot use the grid {quoted(grid)}: only a torus such as T30,20 and a plane such as "
            "P30,20 are read, without twists or shifts."
        )
    width, height = int(match[2]), int(match[3] or match[2])
    if (width or 128) * (height or 128) > MAX_PATTERN_GRID:
        raise TooLargeError(
            f"The grid {grid} passes the limit of {MAX_PATTERN_GRID:,} cells. Give a rule= with a "
            "smaller one, or with none."
        )
    return (height, width), "periodic" if match[1] in "Tt" else "fixed"
