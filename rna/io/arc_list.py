"""A graph as a file states it, with weights still as text, and the network that it becomes."""

import unicodedata
from collections import defaultdict
from collections.abc import Hashable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import compress, count
from typing import Any, NamedTuple, Self, TypeVar

import numpy as np
from numpy.typing import NDArray

import rings
from rna._base.arrays import Array
from rna._base.errors import FileError
from rna._base.limits import MAX_DECLARED_NODES
from rna.io.files import file_error, logger, quoted
from rna.io.numerals import is_missing, is_number, mostly_signs, signed
from rna.io.options import Options
from rna.network import Network
from rna.network.reading import as_ring, is_zero

Item = TypeVar("Item", bound=Hashable)


@dataclass
class ArcList:
    """Arc i joins `nodes[sources[i]]` to `nodes[targets[i]]`, and was read from `lines[i]`.

    A weight of "" was not given, and an array of weights is the ring's already. `bias` maps a
    node to its value and its line. In a matrix, `zero_is_arc` is false.
    """

    origin: object
    nodes: Sequence[Hashable]
    sources: NDArray[np.int64]
    targets: NDArray[np.int64]
    weights: list[Any] | NDArray[Any] | None = None
    weight_key: str | None = None
    lines: NDArray[np.int64] | None = None
    undirected: bool | NDArray[np.bool_] = False
    zero_is_arc: bool = True
    bias: Mapping[Hashable, tuple[Any, int | None]] = field(default_factory=dict)

    def error(self, arc: int, cause: str) -> FileError:
        """Return an error that names an arc and its line."""
        ends = (quoted(self.nodes[ends[arc]]) for ends in (self.sources, self.targets))
        line = None if self.lines is None else int(self.lines[arc])
        return file_error(self.origin, line, f"arc {' -> '.join(ends)}: {cause}")


def factorise(items: Sequence[Item]) -> tuple[list[Item], NDArray[np.int64]]:
    """Return the distinct items in order of first appearance, and each item's position there.

    >>> factorise("abac")
    (['a', 'b', 'c'], array([0, 1, 0, 2]))
    """
    positions: dict[Item, int] = defaultdict(count().__next__)
    codes = np.fromiter(map(positions.__getitem__, items), np.int64, len(items))
    return list(positions), codes


def clean_name(name: str) -> str:
    """Return a name without padding, and with its accents and spaces encoded in one way."""
    if name.isascii():
        return name.strip()
    visible = name.replace("\u200b", "").replace("\ufeff", "")
    return unicodedata.normalize("NFC", visible.strip().replace("\xa0", " "))


def require_node_count(origin: object, line: int, nodes: int) -> None:
    """Refuse a file that declares too many nodes, as a few bytes can."""
    if nodes > MAX_DECLARED_NODES:
        raise file_error(
            origin,
            line,
            f"{nodes:,} nodes are past the limit of {MAX_DECLARED_NODES:,}. Check this line, "
            "or pass the graph as a SciPy matrix.",
        )


def ring_and_activation(options: Options) -> tuple[Any, Any]:
    """Return what was asked for, or else the reals and the identity."""
    return (
        rings.Reals() if options.ring is None else as_ring(options.ring),
        "identity" if options.activation is None else options.activation,
    )


def build_network(arcs: ArcList, options: Options) -> Network:
    """Return the network on these arcs, reading their weights in the ring asked for."""
    if not len(arcs.nodes):
        raise file_error(arcs.origin, None, "it has no nodes. Check that it was saved whole.")
    ring, activation = ring_and_activation(options)
    is_undirected = arcs.undirected if options.directed is None else not options.directed
    read = _Columns(arcs.sources, arcs.targets, None, None)
    mirrors = is_undirected & (arcs.sources != arcs.targets)
    if arcs.weights is not None and (options.weighted or not arcs.zero_is_arc):
        weights, given = _read_weights(arcs, arcs.weights, ring)
        if options.weighted:
            read = read._replace(weights=weights, given=given)
        if arcs.zero_is_arc:
            if missing := np.count_nonzero(~given):
                logger.info("%s: %d arcs have no weight, and weigh one.", arcs.origin, missing)
        elif not (is_arc := given & ~is_zero(ring, weights)).all():
            read, mirrors = read.rows(is_arc), mirrors[is_arc]
    # A symmetric matrix has each edge's two arcs already.
    if mirrors.any() and (arcs.zero_is_arc or options.directed is None or not read.is_symmetric()):
        read = read.with_reverses(mirrors)
    extras = dict(options.network)
    if arcs.bias and isinstance(bias := extras.get("bias"), Mapping | None):
        extras["bias"] = {**_read_bias(arcs, ring), **(bias or {})}
    return Network.from_arcs(
        ring,
        arcs.nodes,
        read.sources,
        read.targets,
        read.weights,
        activation,
        weighted=read.given,
        weight_key=(arcs.weight_key or "weight") if options.weighted else None,
        **extras,
    )


class _Columns(NamedTuple):
    """Arcs whose weights are in the ring, with a mask of those that were `given`."""

    sources: Any
    targets: Any
    weights: Any
    given: Any

    def rows(self, chosen: Array) -> Self:
        return type(self)(*(None if column is None else column[chosen] for column in self))

    def reversed(self) -> Self:
        return self._replace(sources=self.targets, targets=self.sources)

    def with_reverses(self, chosen: Array) -> Self:
        pairs = zip(self, self.rows(chosen).reversed(), strict=True)
        return type(self)(*(None if a is None else np.concatenate([a, b]) for a, b in pairs))

    def is_symmetric(self) -> bool:
        one, other = (arcs.rows(np.lexsort(arcs[:2])) for arcs in (self, self.reversed()))
        return all(map(np.array_equal, one, other))


def _read_weights(arcs: ArcList, weights: list[Any] | Array, ring: Any) -> tuple[Array, Array]:
    """Return each arc's weight in the ring, and whether it was given."""
    if isinstance(weights, np.ndarray):
        return weights, np.ones(len(weights), bool)
    sample = weights[:: len(weights) // 1000 + 1]
    # Only text is pooled: 1 and 1.0 are equal, yet a ring may read them differently.
    is_text = set(map(type, weights)) == {str}
    if is_text and 2 * len(set(sample)) < len(sample):
        values, codes = factorise(weights)
    else:
        values, codes = weights, np.arange(len(weights))
    has_value = np.ones(len(values), dtype=bool)
    if not is_text or "" in values:
        has_value[:] = [type(value) is not str or value != "" for value in values]
        values = list(compress(values, has_value))
    if is_text and arcs.zero_is_arc and mostly_signs(values[:1000]):
        values = list(map(signed, values))
    try:
        read = ring.array(_machine_numbers(values, ring) if is_text else values, ndim=1)
    except rings.RingError as error:
        place, cause = error.index[0] if error.index else 0, str(error)
        if is_text and arcs.zero_is_arc and is_missing(values[place]):
            cause = f"its weight is {quoted(values[place])}. Fill it in, or remove the arc."
        elif is_text and arcs.zero_is_arc and not any(map(is_number, values[:1000])):
            cause += ". If these are not weights, ignore them with weighted=False."
        index = np.flatnonzero(has_value)[place]
        raise arcs.error(int(np.argmax(codes == index)), cause) from None
    if not has_value.all():
        read = np.concatenate([ring.from_elements([ring.one]), read])
        read = read[np.cumsum(has_value) * has_value]
    return read[codes], has_value[codes]


def machine_type(ring: Any) -> type | None:
    """Return the type that reads plain numerals just as the ring does, if one does."""
    if isinstance(ring, rings.Reals | rings.Complexes):
        return float
    return int if isinstance(ring, rings.Integers | rings.Rationals | rings.IntegersMod) else None


def _machine_numbers(values: list[Any], ring: Any) -> Any:
    """Read plain numerals in bulk, as the ring would one by one; leave the rest to it."""
    if (kind := machine_type(ring)) is None:
        return values
    with suppress(ValueError, OverflowError):
        if "_" not in "".join(values):  # Python would read 1_0 as ten.
            return np.fromiter(map(kind, values), kind, len(values))
    return values


def _read_bias(arcs: ArcList, ring: Any) -> dict[Hashable, Any]:
    bias = {}
    for node, (value, line) in arcs.bias.items():
        try:
            bias[node] = ring.convert(value)
        except rings.RingError as error:
            raise file_error(arcs.origin, line, f"the bias of {quoted(node)}: {error}") from None
    return bias
