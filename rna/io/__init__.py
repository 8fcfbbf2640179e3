"""Networks from files and from other libraries' objects, and back."""

import os
from typing import Any

from rna._base.errors import FileError
from rna.io.files import as_path, replacing
from rna.io.formats import FORMATS, find_format
from rna.io.objects import read_object, to_pandas, to_scipy
from rna.io.onnx_export import to_onnx
from rna.io.options import Options
from rna.network import Network
from rna.network.infinite import Configuration
from rna.network.infinite.common import Infinite

__all__ = ["load", "save", "to_onnx", "to_pandas", "to_scipy"]


def load(
    path: Any,
    ring: Any = None,
    activation: Any = None,
    weight_key: str | None = None,
    *,
    weighted: bool = True,
    directed: bool | None = None,
    format: str | None = None,
    layout: str | None = None,
    source_key: str | None = None,
    target_key: str | None = None,
    separator: str | None = None,
    decimal: str | None = None,
    encoding: str = "utf-8",
    unit_step: bool = False,
    **network: Any,
) -> Network:
    """Return the network (ring, graph, activation) on the graph in a file or an object.

    `path` is a file, whose suffix picks the format, or a data frame, an array, a sparse matrix or
    a networkx graph. Weights are read in `ring` (the reals by default), so none is rounded on the
    way. They come from the attribute `weight_key`, else from "weight", else from the only numeric
    one. The activation defaults to the identity. `bias`, `inputs`, `outputs` and `alphabet` go to
    `Network`. The other arguments settle what a file leaves open; an error asks for them.

    A .rna file needs only its path, and any ring or functions of the user's own that it names. So
    does a logical model (.bnet, .sbml), in which a multi-valued node jumps to its target level, or
    with `unit_step` moves one level towards it.

    >>> net = load([("a", "b", "1/3"), ("b", "a", 2)], "Q", layout="edges")
    >>> net.weights["a", "b"]
    Fraction(1, 3)
    """
    options = Options(
        ring=ring,
        activation=activation,
        weight_key=weight_key,
        weighted=weighted,
        directed=directed,
        layout=layout,
        source_key=source_key,
        target_key=target_key,
        separator=separator,
        decimal=decimal,
        encoding=encoding,
        unit_step=unit_step,
        network=network,
    )
    if not isinstance(path, str | os.PathLike):
        return read_object(path, options)
    path = as_path(path)
    if (read := find_format(path, format).read) is None:
        raise FileError(f"{path}: this format is written, but not read. Keep networks as .rna.")
    return read(path, options)


def save(
    net: Network | Infinite | Configuration,
    path: str | os.PathLike[str],
    *,
    format: str | None = None,
    layout: str | None = None,
) -> None:
    """Write a network in the format of the path's suffix, replacing any old file atomically.

    A .rna file keeps it whole, but for a user's own ring or functions, which it only names. It
    can also keep an infinite lattice, or a `Configuration` of one.
    Graph formats keep the nodes, arcs, weights and biases, but not the ring or the activations.
    Delimited text is an edge list, unless `layout` is "matrix" or "gset".
    """
    if not isinstance(net, Network | Infinite | Configuration):
        raise FileError(f"save takes a network and then a path, not a {type(net).__name__} first.")
    path = as_path(path)
    chosen = find_format(path, format)
    if layout is not None and layout not in chosen.layouts:
        remedy = f"Choose from {', '.join(chosen.layouts)}." if chosen.layouts else "Omit layout=."
        raise FileError(f"{path}: this format has no layout {layout!r}. {remedy}")
    if chosen.write is None:
        raise FileError(f"{path}: this format is read, but not written. Save as .rna or .bnet.")
    if not isinstance(net, Network) and chosen is not FORMATS[".rna"]:
        raise FileError(
            f"{path}: this format needs a finite network, not this {type(net).__name__}. Save it "
            "as .rna, or cut a finite part out with its window()."
        )
    with replacing(path) as file:
        chosen.write(net, file, layout)
