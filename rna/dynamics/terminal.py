"""Attractors of the random schedules: the sets of states that no choice of turns ever leaves."""

from __future__ import annotations

from functools import partial

import numpy as np

from rna._base.arrays import Array
from rna._base.deadlines import check_deadline
from rna._base.errors import NetworkError, TooLargeError
from rna._base.limits import MAX_ASYNCHRONOUS_STATES, require_memory
from rna.dynamics import exhaustive
from rna.dynamics.listings import Listing, single_state
from rna.dynamics.methods import Choice, attempt
from rna.dynamics.results import Attractors, Group, GroupedAttractors, Kind
from rna.dynamics.solvers import aeon
from rna.dynamics.spaces import space_of
from rna.engine.cycles import successor_array
from rna.schedules import Schedule, random_order

# Without sparse logical rules, diagrams gain nothing on so few states.
_FEWER_THAN_AEON = 2**20
_REMEDY = "Use fewer nodes, fixed_points(), or a Boolean network, which AEON can take."


def terminal_attractors(choice: Choice, schedule: Schedule) -> Attractors:
    """Return the terminal strongly connected components, by `choice.method`."""
    if choice.method == "algebra":
        raise NetworkError("Algebra needs a deterministic schedule. Leave method= out.")
    is_sweep = schedule == random_order
    if is_sweep and choice.method == "solver":
        raise NetworkError("No solver takes random_order. Leave method= out.")

    def symbolic() -> tuple[Listing, list[Listing]]:
        return aeon.terminal_sets(choice.encoding)

    with choice.whole():
        found = None
        if is_sweep:
            found = _explicit(choice, is_sweep)
        elif choice.method == "auto" and choice.is_within(MAX_ASYNCHRONOUS_STATES):
            if choice.is_logical or not choice.is_within(_FEWER_THAN_AEON):
                with choice.limited():
                    found = attempt(symbolic)
        elif choice.method != "enumeration":
            found = choice.solved(symbolic)
        fixed, others = found or _explicit(choice)
    groups = [Group(Kind(1, one.size, None, None), partial(_first, one)) for one in others]
    groups.append(Group(Kind(fixed.size, 1, 1, None), partial(single_state, fixed)))
    return GroupedAttractors(choice.net, schedule, fixed.method, groups)


def _first(states: Listing, _: int, count: int) -> Array:
    return states.at(range(count))


def _within_sweeps(moves: Array) -> Array:
    """Return the moves by (node, state) as moves on pairs (nodes that had their turn, state)."""
    count, size = moves.shape
    everyone = (1 << count) - 1
    if everyone * size > MAX_ASYNCHRONOUS_STATES:
        raise TooLargeError(
            f"Under random_order, {size:,} states × 2^{count} partial sweeps is past the limit of "
            f"{MAX_ASYNCHRONOUS_STATES:,}. Use fewer nodes, fixed_points() or asynchronous."
        )
    done, bit = np.arange(everyone)[:, None], (1 << np.arange(count))[:, None, None]
    moved = (done | bit) % everyone * size + moves[:, None]
    stayed = done * size + np.arange(size)
    return np.asarray(np.where(done & bit, stayed, moved), np.int32).reshape(count, -1)


def _explicit(choice: Choice, is_sweep: bool = False) -> tuple[Listing, list[Listing]]:
    from scipy.sparse import csr_array
    from scipy.sparse.csgraph import connected_components

    space = space_of(choice.net, choice.letters, MAX_ASYNCHRONOUS_STATES, _REMEDY)
    moving = np.flatnonzero(space.radices > 1)
    require_memory(24 * space.size * len(moving), f"The graph of {space.size:,} states", _REMEDY)
    # A node that updates alone takes the value that it would take if all did.
    together = successor_array(choice.net.circuit, choice.stages, space).astype(np.int32)
    own = np.arange(space.size, dtype=np.int32)
    moves = np.empty((len(moving), space.size), np.int32)
    for row, node in zip(moves, moving, strict=True):
        check_deadline()
        stride, radix = int(space.strides[node]), int(space.radices[node])
        row[:] = own + (together // stride % radix - own // stride % radix) * stride
    moves = _within_sweeps(moves) if is_sweep and len(moving) else moves
    is_arc = (moves != np.arange(moves.shape[1], dtype=np.int32)).T
    targets, starts = moves.T[is_arc], np.append(0, is_arc.sum(axis=1).cumsum()).astype(np.int32)
    graph = csr_array((np.broadcast_to(1.0, len(targets)), targets, starts), (len(is_arc),) * 2)
    check_deadline()
    count, component = connected_components(graph, connection="strong")
    is_left = np.zeros(count, bool)
    for row in moves:
        check_deadline()
        is_left[component[component[row] != component]] = True
    cyclic = np.flatnonzero(~is_left[component[: space.size]] & (together != own))
    cyclic = cyclic[np.argsort(component[cyclic], kind="stable")]
    sets = np.split(cyclic, np.flatnonzero(np.diff(component[cyclic])) + 1) if len(cyclic) else []
    others = [exhaustive.numbered(space, codes) for codes in sorted(sets, key=lambda c: c[0])]
    return exhaustive.numbered(space, np.flatnonzero(together == own)), others
