"""What a user's backward function returns, in any usual shape, as a value for each parameter."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from itertools import pairwise
from typing import Any

import numpy as np

from rna._base.errors import NetworkError
from rna.learning import Multilayer
from rna.symbolic.model import Quantity, spellings
from rna.symbolic.text import nearest

_SHAPES = (
    "Return a mapping from arcs (u, v) and nodes to derivatives, a matrix for each layer as in "
    "matrices(), a vector as weight_vector, or a pair of weights and biases."
)
_GROUPS = {"weights": "w", "bias": "b", "biases": "b"}
Entries = Iterator[tuple[Quantity, Any]]


def read_answer(mlp: Multilayer, answer: Any) -> dict[Quantity, Any]:
    if hasattr(answer, "weights"):
        answer = {key: getattr(answer, key) for key in _GROUPS if hasattr(answer, key)}
        answer = {key: group for key, group in answer.items() if not callable(group)}
    if isinstance(answer, Mapping) and "weights" in answer and set(answer) <= set(_GROUPS):
        groups = [(_GROUPS[key], group) for key, group in answer.items()]
    elif isinstance(answer, tuple) and len(answer) == 2 and not _is_matrices(mlp, answer):
        groups = list(zip("wb", answer, strict=True))
    else:
        groups = [("w", answer)]
    found: dict[Quantity, Any] = {}
    for kind, group in groups:
        if group is not None:
            is_named = isinstance(group, Mapping)
            found.update(_named(mlp, group) if is_named else _listed(mlp, kind, group))
    if not found:
        raise NetworkError(f"The backward function returned no derivative. {_SHAPES}")
    return found


def _shape(value: Any) -> tuple[int, ...]:
    return (
        np.shape(np.asarray(value, object)) if not hasattr(value, "shape") else tuple(value.shape)
    )


def _is_matrices(mlp: Multilayer, value: Any) -> bool:
    rank = 2 + len(mlp.ring.element_shape)
    try:
        return len(value) == len(mlp.layers) - 1 and all(len(_shape(m)) == rank for m in value)
    except (TypeError, ValueError):
        return False


def _named(mlp: Multilayer, given: Mapping[Any, Any]) -> Entries:
    names, wiring = spellings(mlp.nodes), mlp.parts.wiring
    known: dict[Any, Quantity] = {}
    for v, node in enumerate(mlp.nodes):
        known |= dict.fromkeys([node, f"b[{names[v]}]"], Quantity("b", (v,)))
    for u, v in zip(wiring.sources.tolist(), wiring.targets().tolist(), strict=True):
        keys = [(mlp.nodes[u], mlp.nodes[v]), f"w[{names[u]},{names[v]}]"]
        known |= dict.fromkeys(keys, Quantity("w", (u, v)))
    for key, value in given.items():
        if key not in known:
            near = nearest(str(key), map(str, list(known)[:10_000]))
            raise NetworkError(
                f"The backward function returned {key!r:.60}, which is neither a node nor an arc "
                f"(source, target){near}."
            )
        yield known[key], value


def _listed(mlp: Multilayer, kind: str, given: Any) -> Entries:
    wiring, layers = mlp.parts.wiring, [layer.tolist() for layer in mlp.layer_places]
    element = mlp.ring.element_shape
    arcs = list(zip(wiring.sources.tolist(), wiring.targets().tolist(), strict=True))
    flat = arcs if kind == "w" else [(v,) for v in range(len(mlp))]
    if not hasattr(given, "__len__") or getattr(given, "ndim", 1) == 0:
        given = [given]
    if len(given) == len(flat) and all(_shape(value) == element for value in given):
        yield from ((Quantity(kind, at), value) for at, value in zip(flat, given, strict=True))
        return
    if (
        len(layers) == 2
        and _shape(given)[: 1 + (kind == "w")] == tuple(map(len, layers[::-1]))[: 1 + (kind == "w")]
    ):
        given = [given] if len(_shape(given)) == len(element) + 1 + (kind == "w") else given
    if len(given) != len(layers) - 1:
        raise NetworkError(f"The backward function's result does not fit the network. {_SHAPES}")
    present = set(arcs)
    for number, ((before, after), block) in enumerate(zip(pairwise(layers), given, strict=True)):
        shape = (len(after), len(before)) if kind == "w" else (len(after),)
        if kind == "b" and not element and sorted(_shape(block)) == [1, len(after)]:
            block = np.ravel(block)
        if _shape(block) != shape + element:
            raise NetworkError(
                f"{'Matrix' if kind == 'w' else 'Bias vector'} {number} has shape {_shape(block)}, "
                f"not {shape + element}. Its rows are the nodes that it feeds. Is it transposed?"
            )
        for v, row in zip(after, block, strict=True):
            if kind == "b":
                yield Quantity("b", (v,)), row
            else:
                entries = zip(before, row, strict=True)
                yield from ((Quantity("w", (u, v)), g) for u, g in entries if (u, v) in present)
