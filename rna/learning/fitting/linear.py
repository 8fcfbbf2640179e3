"""Methods that undo the outputs' activations, and solve for the last layer by linear algebra."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import count, islice
from typing import Any

import numpy as np

from rna._base.arrays import Array
from rna._base.errors import UndecidedError
from rna.engine.linear.matrices import span
from rna.learning.fitting.inspection import out_of_reach
from rna.learning.fitting.layers import Layer
from rna.learning.fitting.puzzles import Method, Puzzle, Race
from rna.learning.fitting.roots import is_associative

METHOD = "linear algebra"
ROUNDED = (
    "A solution was worked out, but rounding makes it miss. Scale the data towards 1, or work "
    "over an exact ring."
)
_SYSTEMS_IN_A_TURN = 128
# With so many more equations than unknowns, the first system seldom leaves any undetermined.
_SPARE_EQUATIONS = 8
_LARGEST_GUESS = 9


def has_linear_outputs(puzzle: Puzzle) -> bool:
    """Whether linear algebra suits the outputs. Small rings have searches for the awkward cases."""
    if not (puzzle.ends_in_sums and puzzle.codes.has_tables):
        return puzzle.ends_in_sums
    last = _unknowns(puzzle, puzzle.outputs)
    return puzzle.codes.is_modular and bool(last) and not last & _unknowns(puzzle, puzzle.hidden)


def _unknowns(puzzle: Puzzle, rows: Iterable[int]) -> set[int]:
    units = map(puzzle.unit, rows)
    read = {variable for unit in units for variable in (unit.bias, *(v for v, _ in unit.arcs))}
    return {variable for variable in read if puzzle.is_free[variable]}


def _fits(race: Race, layer: Layer, bound: int = 0) -> Iterator[bool]:
    """Search a layer's unknowns. After each system, tell if the search has left nothing out.

    A missed target becomes an equation for each net input that is known to give it.
    """
    puzzle = race.puzzle
    rng = np.random.default_rng(0)  # Like puzzles then start from the same cases.
    # Floats gain accuracy from every case.
    enough = len(layer.unknowns) + _SPARE_EQUATIONS if puzzle.codes.ring.is_exact else None

    def forced(entries: Array) -> Array:
        found = np.argwhere((entries & (puzzle.choices == 1))[..., None])
        return np.asarray(found[rng.permutation(len(found))[:enough]])

    pending = [forced(np.ones(puzzle.targets.shape, bool))]
    while pending:
        if (found := layer.solved(equations := pending.pop())) is None:
            yield True
            continue
        if bound:
            whole = map(round, found[layer.unknowns])
            found[layer.unknowns] = [min(max(w, -bound), bound) for w in whole]
        if not (wrong := race.offer(found, METHOD)).any():
            yield False
            return
        if wrong[equations[:, 0], equations[:, 1]].any():
            yield bool(bound) and layer.is_determined(bound)
            continue
        if len(more := forced(wrong)):
            pending.append(np.vstack([equations, more]))
        else:
            output, case = np.argwhere(wrong)[puzzle.choices[wrong].argmin()].tolist()
            places = reversed(range(puzzle.choices[output, case]))
            pending += [np.vstack([equations, (output, case, place)]) for place in places]
        yield True


def _can_undo(race: Race) -> bool:
    """Whether a net input is known for every target. If one has none, that is a proof."""
    puzzle, reasons = race.puzzle, []
    for output, case in np.argwhere(puzzle.choices == 0).tolist():
        unit = puzzle.unit(puzzle.outputs[output])
        if puzzle.preimages[output][case].are_all:
            race.prove(1, METHOD, out_of_reach(puzzle, unit, case, puzzle.targets[output, case]))
            return False
        reasons.append(
            f"No net input was found at which the activation {unit.map.activation} of node "
            f"{unit.name!r} gives row {puzzle.rows[case]} of D."
        )
    if puzzle.codes.are_exact and not puzzle.codes.size:
        return not reasons  # The searches go on, and say why they end.
    race.obstacles += reasons[:1]
    return not reasons


def eliminating(race: Race, bound: int = 0) -> Method:
    """Fit a puzzle whose units are all outputs. That decides it, if their preimages are known."""
    puzzle, is_complete = race.puzzle, True
    if not _can_undo(race):
        return
    layer = Layer(puzzle, puzzle.start, puzzle.free)
    for systems, is_sound in enumerate(_fits(race, layer, bound), 1):
        is_complete &= is_sound
        if not systems % _SYSTEMS_IN_A_TURN:
            yield
    if is_complete and all(roots.are_all for own in puzzle.preimages for roots in own):
        names = ", ".join(repr(unit.name) for unit in puzzle.units[:5])
        within = "within the bound" if bound else f"in {puzzle.codes.ring}"
        reason = f"The linear equations for the weights into {names} have no solution {within}."
        race.prove(1, METHOD, reason)
    elif race.mistakes and not (is_complete or bound):
        race.obstacles.append(ROUNDED)


def has_linear_hidden_units(puzzle: Puzzle) -> bool:
    """Whether they compose to an affine map, as they do if products are associative."""
    are_affine = all(puzzle.unit(row).map.is_affine for row in puzzle.hidden)
    return are_affine and is_associative(puzzle.codes.ring)


def collapsing(race: Race, persists: bool) -> Method:
    """Fit linear layers as if they were one, and have the first of them carry that one's rows."""
    puzzle, codes, known = race.puzzle, race.puzzle.codes, len(race.puzzle.known)
    slots = np.arange(len(puzzle.outputs) * (known + 1)).reshape(-1, known + 1)
    units = [
        puzzle.unit(row)._replace(arcs=tuple(zip(arcs, range(known), strict=True)), bias=bias)
        for row, (*arcs, bias) in zip(puzzle.outputs, slots.tolist(), strict=True)
    ]
    shape = {"units": units, "outputs": list(range(known, known + len(units)))}
    unknowns = {"start": codes.full(slots.size, codes.zero), "free": list(range(slots.size))}
    flat = Race(replace(puzzle, **shape, **unknowns), race.rng)  # type: ignore[arg-type]
    yield from eliminating(flat)
    if flat.floor:
        race.prove(1, METHOD, "The hidden nodes are linear, and no affine net input fits.")
        return
    rows = flat.values[slots[:, :-1]]
    rows = span(rows, codes.modulus).rows if codes.modulus else rows
    firsts = [unit for unit in puzzle.units if all(row < known for _, row in unit.arcs)]
    pairs = zip(firsts, rows, strict=False)
    kept = {v: own[row] for unit, own in pairs for v, row in unit.arcs if puzzle.is_free[v]}
    yield from islice(guessing(race, kept), None if persists else 1)


def is_wide(puzzle: Puzzle) -> bool:
    """Whether the outputs may have nearly as many weights as it takes to fit any targets."""
    maps = (puzzle.unit(row).map for row in puzzle.outputs)
    if not (puzzle.codes.size and all(own.is_tabulated or own.coefficients for own in maps)):
        return True
    each = math.log(puzzle.codes.size)
    needed = (each - np.log(np.maximum(puzzle.choices, 1))).sum(axis=1)
    weights = np.array([len(puzzle.unit(row).arcs) + 1 for row in puzzle.outputs])
    return bool(np.maximum(needed - weights * each, 0).sum() < 8) or not puzzle.choices.all()


def guessing(race: Race, kept: dict[int, Any]) -> Method:
    """Draw all that is not `kept` at random and solve for the outputs, as suits a wide layer."""
    puzzle = race.puzzle
    biases = {puzzle.unit(row).bias for row in puzzle.outputs} & set(puzzle.free)
    own = _unknowns(puzzle, puzzle.outputs) - _unknowns(puzzle, puzzle.hidden)
    # An elimination favours its first unknowns, and a bias needs no division.
    unknowns = [*sorted(own & biases), *sorted(own - biases)]
    if not _can_undo(race):
        return
    if biases - own:  # With no weights, hidden nodes cannot spoil a bias that they share.
        _attempt(race, Layer(puzzle, puzzle.start, sorted(biases)))
        yield
    for attempt in count(1):
        values = puzzle.start.copy()
        values[puzzle.free] = drawn(puzzle, race.rng, attempt)
        values[list(kept)], values[unknowns] = list(kept.values()), puzzle.codes.zero
        _attempt(race, Layer(puzzle, values, unknowns))
        # Where it has failed often, it stands back for the others.
        yield from [None] * attempt.bit_length()


def _attempt(race: Race, layer: Layer) -> None:
    # Other hidden values may give equations that the ring can decide.
    with suppress(UndecidedError):
        list(islice(_fits(race, layer), race.puzzle.targets.size + 1))


def drawn(puzzle: Puzzle, rng: np.random.Generator, attempt: int) -> Array:
    """Draw small whole numbers, or in a finite ring at every other attempt any elements."""
    codes, number = puzzle.codes, len(puzzle.free)
    if codes.size and attempt % 2:
        return codes.of(codes.ring.sample_array(rng, number))
    reach = 1 + int(rng.integers(min(attempt, _LARGEST_GUESS)))
    letters = np.array(codes.small(reach), codes.dtype)
    return np.asarray(letters[rng.integers(len(letters), size=number)])
