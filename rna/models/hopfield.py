"""Associative memories over Z, C and the quaternions."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

import rings
from rings import Semiring
from rings.coordinates import scalars_of
from rna._base.arrays import Array
from rna._base.errors import NetworkError
from rna._base.limits import require_choice, require_count, require_memory
from rna.activations import heaviside, roots_of_unity, sign, split
from rna.activations.hypercomplex import MAX_ROOTS
from rna.energetics.function import has_energy, known_symmetric
from rna.engine import Labels, Wiring, lowering
from rna.network import Network
from rna.network.lattice import Indices, LatticeNodes
from rna.network.nodes import Nodes
from rna.network.reading import as_ring, bare_parts

RULES = ("hebb", "projection")
_TOLERANCE = 1e-6


def hopfield(
    patterns: Any,
    rule: str = "hebb",
    *,
    ring: Semiring | str | None = None,
    phases: int | None = None,
    alphabet: Sequence[int] = (-1, 1),
) -> Network:
    """Return a memory of some patterns. Hebb's rule is w_uv = Σ_p ξ_v ξ̄_u, with no loops.

    The "projection" rule projects onto the patterns' span instead, so each is a fixed point
    however alike they are. Patterns run along the first axis, and may be images. They hold:

    - ±1; or 0 and 1, given alphabet=(0, 1)
    - complex roots of unity, of order `phases` (by default the least that fits)
    - quaternions (±1, ±1, ±1, ±1) on a last axis, given a quaternion `ring`

    >>> memory = hopfield([[1, 1, -1], [1, -1, -1]])
    >>> memory, memory.weights[0, 2]
    (<Network over Z: 3 nodes, 6 arcs; sign>, -2)
    """
    require_choice(rule, "rule", RULES)
    array = _read_patterns(patterns)
    ring = _ring_for(array, rule, ring, phases)
    inner = len(ring.element_shape)
    if inner and (array.ndim < 2 or array.shape[-1] != 4):
        raise NetworkError(
            f"Quaternion patterns have a last axis of 4, not the shape {array.shape}."
        )
    array = array[None] if array.ndim == 1 + inner else array
    shape = array.shape[1 : array.ndim - inner]
    size = int(np.prod(shape))
    cells = size**2 * lowering.dimension_of(ring)
    require_memory(48 * cells, f"A memory of {size:,} nodes", "Use smaller patterns.")
    low = _read_low(alphabet, ring)
    activation: Any
    if isinstance(ring, rings.Complexes):
        activation, array = _on_roots(array, ring, phases)
    else:
        activation = split(sign) if inner else sign if low else heaviside
        array = _on_signs(array, low)
    matrix = _matrix(ring, array.reshape(len(array), size, *ring.element_shape), rule)
    # A node that the patterns leave wholly free has no input but its own value.
    arcs = ~np.eye(size, dtype=bool)
    if rule == "projection":
        np.fill_diagonal(arcs, matrix[0].diagonal() > 1 - _TOLERANCE)
    sources = np.broadcast_to(np.arange(size, dtype=np.int32), arcs.shape)[arcs]
    wiring = Wiring(np.concatenate([[0], np.cumsum(arcs.sum(axis=1))]), sources, shape)
    coordinates = np.stack([part[arcs] for part in matrix], axis=1)
    base = scalars_of(ring)
    weights = lowering.join(
        ring, base.array(coordinates.astype(np.int64) if base.is_exact else coordinates)
    )
    # On 0 and 1, Σ w·(2y − 1) is the net input that the same memory has on ±1.
    labels, bias = (weights, None) if low else (2 * weights, -wiring.totals(weights))
    nodes = Nodes(range(size)) if len(shape) == 1 else LatticeNodes(Indices(shape))
    if hasattr(patterns, "loc") and not inner and patterns.axes[-1].is_unique:
        nodes = Nodes.of(patterns.axes[-1].tolist())  # So that cues are read by label too.
    parts = bare_parts(ring, nodes, wiring, Labels.explicit(labels))
    letters = activation.finite_range(ring)
    net = Network.from_parts(parts, activation=activation, bias=bias, alphabet=letters)
    return known_symmetric(net)


def _read_patterns(patterns: Any) -> Array:
    try:
        array = np.asarray(patterns)
        # Nullable columns of pandas come as objects.
        array = np.array(array.tolist()) if array.dtype == object else array
    except ValueError:
        shapes = [np.shape(np.asarray(pattern, object)) for pattern in patterns]
        odd = next((i for i, shape in enumerate(shapes) if shape != shapes[0]), None)
        if odd is None:
            raise NetworkError("A pattern has rows of unequal length. Pad or crop them.") from None
        raise NetworkError(
            f"Patterns must be of equal length, but pattern {odd} has shape {shapes[odd]} and "
            f"pattern 0 has {shapes[0]}. Pad or crop them."
        ) from None
    if array.dtype.kind not in "biufc" or not (array.ndim and array.size):
        raise NetworkError(
            f"patterns must be a list or an array of at least one pattern of numbers, such as "
            f"[[1, -1, 1]], not {patterns!r:.60}."
        )
    return array


def _ring_for(array: Array, rule: str, ring: Semiring | str | None, phases: int | None) -> Semiring:
    is_complex = array.dtype.kind == "c" or phases is not None
    if ring is None:
        return as_ring("C" if is_complex else "Z" if rule == "hebb" else "R")
    ring = as_ring(ring)
    if not has_energy(ring):
        raise NetworkError(
            f"A memory is built over Z, Q, R, C or quaternions, not {ring}. Leave ring= out, and "
            "take the result there with over()."
        )
    if is_complex and not isinstance(ring, rings.Complexes):
        raise NetworkError(f"Phases need the ring C, not {ring}. Leave ring= out.")
    if rule == "projection" and ring.is_exact:
        raise NetworkError(
            f"The projection rule works in floats, which {ring} lacks. Use R, C or H."
        )
    return ring


def _read_low(alphabet: Any, ring: Semiring) -> int:
    letters = set(alphabet) if isinstance(alphabet, list | tuple | set | range) else None
    if letters == {-1, 1} or (letters == {0, 1} and ring.coordinates is None):
        return int(min(letters))
    raise NetworkError(
        f"alphabet is (-1, 1), or (0, 1) for a real memory, not {alphabet!r:.60}. For more values "
        "use phases, as models.encode_grey gives them."
    )


def _culprit(array: Array, wrong: Array) -> str:
    pattern, *place = np.argwhere(wrong)[0].tolist()
    where = place[0] if len(place) == 1 else tuple(place)
    return f"Pattern {pattern} has {array[pattern, *place]} at {where}"


def _on_signs(array: Array, low: int) -> Array:
    if (wrong := (array != 1) & (array != low)).any():
        remedy = "Threshold them, or store levels through models.encode_grey."
        if low and np.isin(array, (0, 1)).all():
            remedy = "For patterns of 0 and 1, convert with 2*x - 1, or pass alphabet=(0, 1)."
        raise NetworkError(f"{_culprit(array, wrong)}, outside the alphabet {{{low}, 1}}. {remedy}")
    return np.where(array == 1, 1.0, -1.0)


def _on_roots(array: Array, ring: Semiring, phases: int | None) -> tuple[Any, Array]:
    """Return the activation, and the patterns moved exactly onto its roots of unity."""
    turns = np.angle(np.nan_to_num(array)) / (2 * np.pi)

    def misses(values: Array, k: int) -> Array:
        return np.asarray(np.abs(values * k - np.rint(values * k)) > _TOLERANCE * k)

    if phases is None:
        some = np.unique(turns.round(8))[:MAX_ROOTS]
        phases = next((k for k in range(2, MAX_ROOTS + 1) if not misses(some, k).any()), None)
    k = MAX_ROOTS if phases is None else require_count(phases, "phases", 2)
    activation = roots_of_unity(k)
    if (wrong := misses(turns, k) | ~(np.abs(np.abs(array) - 1) < _TOLERANCE)).any():
        order = f"up to {k:,}" if phases is None else k
        raise NetworkError(
            f"{_culprit(array, wrong)}, outside the alphabet of roots of unity of order {order}. "
            "Round the phases with activations.roots_of_unity(k), or use models.encode_grey."
        )
    return activation, np.exp(2j * np.pi * np.rint(turns * k) / k)


def _matrix(ring: Semiring, patterns: Array, rule: str) -> Array:
    """Return the weights by (coordinate, target, source).

    As real vectors, the multiples ξ·e of the patterns by the basis span a space. Both rules are
    BᵀB for rows B that span it; that map is left multiplication, so it shows w when applied to 1.
    """
    count, size = patterns.shape[:2]
    rows = patterns
    if ring.coordinates:
        coordinates = patterns.view(float).reshape(count, size, -1)
        table = ring.coordinates.table.astype(float)
        rows = np.einsum("pvi,ijk->pjvk", coordinates, table).reshape(count * len(table), -1)
    if rule == "projection":
        _, lengths, rows = np.linalg.svd(rows, full_matrices=False)
        rows = rows[lengths > 1e-10 * lengths[0]]
    by_coordinate = rows.reshape(len(rows), size, -1).transpose(2, 1, 0).copy()
    matrix = by_coordinate @ by_coordinate[0].T
    if not ring.is_exact:
        # Rounding must not spoil the symmetry.
        mirrored = matrix.swapaxes(1, 2).copy()
        mirrored[1:] *= -1
        matrix = (matrix + mirrored) / 2
    return np.asarray(matrix)
