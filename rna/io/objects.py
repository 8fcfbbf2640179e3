"""Graphs held as pandas, NumPy, SciPy and networkx objects, in and out."""

import sys
from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np

from rna._base.errors import FileError
from rna._base.extras import require
from rna.io.arc_list import ArcList, build_network, factorise, ring_and_activation
from rna.io.columns import choose_weight, find_ends, find_key, listed, marked_undirected
from rna.io.numerals import mostly_signs, signed
from rna.io.options import Options
from rna.network import Network
from rna.network.network import require_network


def read_object(source: Any, options: Options) -> Network:
    """Return the network of a data frame, a networkx graph, an array or a sparse matrix."""
    if _is_instance(source, "pandas", "DataFrame"):
        return build_network(_read_frame(source, options), options)
    if _is_instance(source, "networkx", "Graph"):
        return _read_graph(source, options)
    if _is_instance(source, "scipy.sparse", "sparray", "spmatrix") or isinstance(
        source, np.ndarray | list | tuple
    ):
        return _read_array(source, options)
    raise FileError(
        f"Objects of type {type(source).__name__} hold no graph. Pass a path, a data frame, "
        "an array, a sparse matrix or a networkx graph."
    )


def _is_instance(source: object, module: str, *classes: str) -> bool:
    # Whoever holds such an object has imported its library already.
    loaded = sys.modules.get(module)
    return loaded is not None and isinstance(source, tuple(getattr(loaded, c) for c in classes))


def _read_graph(graph: Any, options: Options) -> Network:
    attributes: dict[str, list[Any]] = {}
    for *_, data in graph.edges(data=True):
        for name, value in data.items():
            attributes.setdefault(str(name), []).append(value)
    if options.directed is not None and options.directed != graph.is_directed():
        raise FileError("A networkx graph has its own direction. Convert it, and omit directed=.")
    ring, activation = ring_and_activation(options)
    key = choose_weight("The graph", attributes, options)
    if key is not None and mostly_signs(attributes[key][:1000]):
        graph = graph.copy()
        for *_, data in graph.edges(data=True):
            if key in data:
                data[key] = signed(data[key])
    return Network(ring, graph, activation, weight_key=key, **options.network)


def _read_array(array: Any, options: Options) -> Network:
    if options.layout == "edges":
        return build_network(_read_rows(array), options)
    shape = getattr(array, "shape", None) or np.shape(np.array(array, dtype=object))
    if len(shape) < 2 or shape[0] != shape[1]:
        raise FileError(
            f"An adjacency matrix is square, but this has shape {shape}. "
            'If its rows are arcs, say layout="edges".'
        )
    ring, activation = ring_and_activation(options)
    if options.weighted and options.directed is not False:
        return Network.from_adjacency(ring, array, activation, **options.network)
    net = Network.from_adjacency(ring, array, activation)
    sources, targets, values = net.arcs()
    weights = ring.to_elements(values)
    arcs = ArcList("The matrix", net.nodes, sources, targets, weights, zero_is_arc=False)
    return build_network(arcs, options)


def _read_rows(array: Any) -> ArcList:
    refusal = FileError("Each row of an edge list is a source, a target and perhaps a weight.")
    rows = array.tolist() if isinstance(array, np.ndarray) else array
    if not isinstance(rows, list | tuple):
        raise refusal
    widths = {len(row) if isinstance(row, list | tuple) else 0 for row in rows}
    if widths not in ({2}, {3}):
        raise refusal
    ends = [end for row in rows for end in row[:2]]
    if isinstance(array, np.ndarray):  # Real weights make the node numbers floats too.
        ends = [int(end) if isinstance(end, float) and end % 1 == 0 else end for end in ends]
    weights = [row[2] for row in rows] if widths == {3} else None
    return _joining("The list", ends, weights)


def _joining(origin: str, ends: list[Any], weights: list[Any] | None) -> ArcList:
    """Return the arcs whose sources and targets alternate in `ends`."""
    try:
        nodes, codes = factorise(ends)
    except TypeError as error:
        raise FileError(
            f"{origin} has an end that cannot be a node ({error}). Use tuples."
        ) from None
    return ArcList(origin, nodes, codes[0::2], codes[1::2], weights)


def _read_frame(frame: Any, options: Options) -> ArcList:
    header = [str(name).strip() for name in frame.columns]
    is_labelled = sorted(header) == sorted(
        str(name).strip() for name in frame.index[: len(header) + 1]
    )
    ends = find_ends(header, options)
    if options.source_key is not None and ends is None:
        raise FileError(
            f"The data frame lacks {options.source_key!r} or {options.target_key!r}. Its columns "
            f"are {listed(header)}."
        )
    has_weights = options.weight_key is not None and find_key(header[2:], options.weight_key)
    is_list = (ends or has_weights) and not is_labelled
    if options.layout == "edges" or (is_list and options.layout is None):
        return _read_edge_frame(frame, header, ends or (0, 1), options)
    if is_labelled:
        position = {str(name).strip(): index for index, name in enumerate(frame.index)}
        return _read_matrix_frame(frame, list(frame.index), [position[n] for n in header])
    if len(frame) == len(header) and list(frame.index) == list(range(len(frame))):
        if options.layout == "matrix" or (len(frame) > 3 and not find_key(header, "weight")):
            return _read_matrix_frame(frame, list(frame.columns), range(len(frame)))
    elif len(frame) == len(header) - 1 and set(map(str, frame.iloc[:, 0])) == set(header[1:]):
        return _read_frame(frame.set_index(frame.columns[0]), options)
    raise FileError(
        f"Is the data frame with columns {listed(header)} an edge list or an adjacency matrix? "
        "Name an edge list's ends with source_key= and target_key=, or give a matrix the same "
        "labels on its rows and columns."
    )


def _values(column: Any) -> list[Any]:
    """Return a column's values as they are held, with "" for the missing ones."""
    values: list[Any] = column.astype(object).where(column.notna(), "").tolist()
    return values


def _read_edge_frame(
    frame: Any, header: list[str], ends: tuple[int, int], options: Options
) -> ArcList:
    if len(header) < 2:
        raise FileError("An edge list needs two columns, for the source and the target.")
    names: list[Hashable] = [""] * (2 * len(frame))
    names[0::2], names[1::2] = (_values(frame.iloc[:, column]) for column in ends)
    arcs = _joining("The data frame", names, None)
    if "" in arcs.nodes:
        raise FileError(
            f"Row {frame.index[names.index('') // 2]} of the data frame lacks a source or a "
            "target. If pandas took a name such as NA for a gap, give rna.load the file itself."
        )
    others = {name: _values(frame.iloc[:, j]) for j, name in enumerate(header) if j not in ends}
    if (key := choose_weight("The data frame", others, options)) is not None:
        if header.count(key) > 1:
            raise FileError(f"Two columns of the data frame are {key!r}. Rename one.")
        arcs.weights, arcs.weight_key = others[key], key
    if kind := find_key(others, "type"):
        arcs.undirected = marked_undirected(others[kind])
    return arcs


def _read_matrix_frame(frame: Any, nodes: list[Hashable], targets: Sequence[int]) -> ArcList:
    size = len(nodes)
    if len(set(map(str, nodes))) < size:
        raise FileError("The data frame repeats a label. Give each node its own.")
    # Column by column, since a single array would give every column the widest type.
    weights = [value for j in range(size) for value in _values(frame.iloc[:, j])]
    columns, rows = np.divmod(np.arange(size * size), size)
    return ArcList(
        "The data frame", nodes, rows, np.array(targets)[columns], weights, zero_is_arc=False
    )


def to_pandas(net: Network) -> Any:
    """Return a data frame with a source, a target and a weight for each arc."""
    require_network(net)
    sources, targets, weights = net.arcs()
    nodes = np.fromiter(net.nodes, dtype=object, count=len(net.nodes))
    columns = {
        "source": nodes[sources],
        "target": nodes[targets],
        "weight": weights if weights.ndim == 1 else net.ring.to_elements(weights),
    }
    return require("pandas", "sweeps").DataFrame(columns).infer_objects()


def to_scipy(net: Network) -> Any:
    """Return the adjacency matrix, row to column, as a SciPy array with an entry for each arc.

    Parallel arcs stay separate entries, since only the ring can add them.
    """
    from scipy.sparse import coo_array

    require_network(net)
    sources, targets, weights = net.arcs()
    if weights.ndim != 1 or weights.dtype == object or net.ring.zero != 0:
        raise FileError(f"SciPy cannot hold these weights of {net.ring}. Use to_pandas instead.")
    return coo_array((weights, (sources, targets)), shape=(len(net.nodes),) * 2)
