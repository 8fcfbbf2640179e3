"""Writes a network's graph, with its weights and biases, for other programs."""

import math
import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from typing import Any, BinaryIO

import numpy as np

from rna._base.errors import FileError
from rna._base.limits import MAX_MATRIX_NODES
from rna.engine import Labels
from rna.io.arc_list import clean_name
from rna.io.delimited import written_cells
from rna.io.files import logger, quoted
from rna.network import Network

_INTEGER = re.compile(r"-?\d+")
_REAL = re.compile(r"-?(?:\d+\.?\d*(?:e[-+]?\d+)?|inf)|nan")
_UNWRITABLE = re.compile("[\0-\x08\x0b-\x1f\u200b\ud800-\udfff\ufeff\ufffe\uffff]|\n[ \t]*[#%]")


def write_table(net: Network, file: BinaryIO, layout: str | None, *, separator: str) -> None:
    """Write an edge list, or the layout asked for."""
    if layout == "gset":
        write_gset(net, file, layout)
        return
    if separator == " " and (odd := next((name for name in _names(net) if "\t" in name), None)):
        raise FileError(
            f"Between spaces, the name {quoted(odd)} would not read back. Save as .csv."
        )
    rows = _matrix_rows(net, separator) if layout == "matrix" else _edge_rows(net, separator)
    _write_rows(file, rows, separator)


def _edge_rows(net: Network, separator: str) -> Iterable[Sequence[str]]:
    names = np.array(written_cells(_names(net)), dtype=object)
    sources, targets, _ = net.arcs()
    weights = np.array(written_cells(_texts(net, net.parts.weights)), dtype=object)
    # In this order the nodes first appear in the network's own order, if they can in any.
    order = np.lexsort((sources, -np.minimum(sources, targets), np.maximum(sources, targets)))
    ends = np.column_stack([sources[order], targets[order]])
    present, first = np.unique(ends, return_index=True)
    bias = _bias(net)
    header = ["source", "target", "weight", *["bias"] * bool(bias)]
    columns = [*names[ends].T.tolist(), weights[order].tolist()]
    if not any(columns[2]) and not bias:
        del header[2], columns[2]
    # networkx, which reads such files, takes no header but a comment.
    yield ["#", *header] if separator == " " and len(ends) and not bias else header
    blank = '""' if separator == " " else ""
    if bias or len(present) < len(names) or np.any(np.diff(first) < 0):
        for position, name in enumerate(names):
            cells = [name, *[blank] * (len(header) - 1)]
            if position in bias:
                cells[3:] = written_cells([bias[position]])
            yield [name] if separator == " " and len(ends) and not bias else cells
    if len(header) > 2:
        columns[2] = [cell or blank for cell in columns[2]]
    yield from zip(*columns, *[[blank] * len(ends)] * bool(bias), strict=True)


def _matrix_rows(net: Network, separator: str) -> Iterable[Sequence[str]]:
    _require_no_bias(net, "A matrix")
    if len(net.nodes) > MAX_MATRIX_NODES:
        raise FileError(
            f"A full matrix of {len(net.nodes):,} nodes is past the limit of "
            f"{MAX_MATRIX_NODES:,}. Save an edge list, or a sparse matrix as .mtx."
        )
    ring, names = net.ring, written_cells(_names(net))
    entries: list[dict[int, Any]] = [{} for _ in names]
    for source, target, weight in _arcs(net):
        row = entries[source]
        row[target] = ring.add(row[target], weight) if target in row else weight
    yield ['""' if separator == " " else "", *names]
    zeros = written_cells([ring.format(ring.zero)]) * len(names)
    for name, row in zip(names, entries, strict=True):
        cells = zeros.copy()
        for target, cell in zip(row, written_cells(map(ring.format, row.values())), strict=True):
            cells[target] = cell
        yield [name, *cells]


def write_gset(net: Network, file: BinaryIO, layout: str | None) -> None:
    """Write an undirected graph, numbering its nodes from 1."""
    _require_no_bias(net, "Gset")
    arcs = Counter((u, v, net.ring.format(weight)) for u, v, weight in _arcs(net))
    for (u, v, weight), copies in arcs.items():
        if arcs[v, u, weight] != copies:
            raise FileError(
                f"Gset is undirected, but the arc {quoted(net.nodes[u])} -> {quoted(net.nodes[v])} "
                "has no reverse of equal weight. Save it as .csv or .graphml."
            )
    _note_numbering(net, 1)
    edges = [
        (str(u + 1), str(v + 1), *written_cells([weight]))
        for u, v, weight in sorted(arcs.elements())
        if u <= v
    ]
    _write_rows(file, [(str(len(net.nodes)), str(len(edges))), *edges], " ")


def write_matrix_market(net: Network, file: BinaryIO, layout: str | None) -> None:
    """Write a sparse matrix with an entry for each arc."""
    _require_no_bias(net, "Matrix Market")
    sources, targets, weights = net.arcs()
    if weights.dtype.kind == "c":
        kind, cells = "complex", [f"{w.real!r} {w.imag!r}" for w in weights.tolist()]
    else:
        cells = list(map(net.ring.format, net.ring.to_elements(weights)))
        kind = "integer" if weights.dtype.kind != "f" else "real"
        pattern = _INTEGER if kind == "integer" else _REAL
        if other := next((cell for cell in cells if not pattern.fullmatch(cell)), None):
            raise FileError(f"Matrix Market cannot hold the weight {quoted(other)}. Save as .csv.")
    _note_numbering(net, 0)
    size = str(len(net.nodes))
    top = [("%%MatrixMarket matrix coordinate", kind, "general"), (size, size, str(len(cells)))]
    _write_rows(file, top, " ")
    ends = (map(str, (end + 1).tolist()) for end in (sources, targets))
    _write_rows(file, zip(*ends, cells, strict=True), " ")


def write_graphml(net: Network, file: BinaryIO, layout: str | None) -> None:
    """Write GraphML."""
    import networkx as nx

    nx.write_graphml_xml(_plain_graph(net), file, named_key_ids=True)


def write_gml(net: Network, file: BinaryIO, layout: str | None) -> None:
    """Write GML."""
    import networkx as nx

    nx.write_gml(_plain_graph(net), file)


def _plain_graph(net: Network) -> Any:
    """Return the graph with text for names, and machine numbers only where they are exact."""
    import networkx as nx

    names, bias = _names(net), _bias(net)
    sources, targets, _ = net.arcs()
    pairs = list(zip(sources.tolist(), targets.tolist(), strict=True))
    graph = nx.DiGraph() if len(set(pairs)) == len(pairs) else nx.MultiDiGraph()
    graph.add_nodes_from(names)
    plain = _plain_type(list(bias.values()))
    graph.add_nodes_from((names[node], {"bias": plain(text)}) for node, text in bias.items())
    texts = _texts(net, net.parts.weights)
    plain = _plain_type(list(filter(None, texts)))
    for key, ((source, target), text) in enumerate(zip(pairs, texts, strict=True)):
        # In GraphML a multigraph's keys become ids, which must all differ.
        edge = (names[source], names[target], *[key] * graph.is_multigraph())
        graph.add_edge(*edge, **({"weight": plain(text)} if text else {}))
    return graph


def _plain_type(texts: list[str]) -> Callable[[str], Any]:
    if all(len(text) < 19 and _INTEGER.fullmatch(text) for text in texts):
        return int
    if all(_REAL.fullmatch(text) and math.isfinite(float(text)) for text in texts) and all(
        repr(float(text)) in (text, text + ".0") for text in texts
    ):
        return float
    return str


def _write_rows(file: BinaryIO, rows: Iterable[Sequence[str]], separator: str) -> None:
    file.writelines((separator.join(row) + "\n").encode() for row in rows)


def _names(net: Network) -> list[str]:
    nodes: dict[str, Any] = {}
    for node in net.nodes:
        name = str(node)
        if not name or name != name.strip() or _UNWRITABLE.search(name):
            raise FileError(
                f"The name {quoted(node)} is empty, padded or has a control character, so it "
                "would not read back. Rename the node."
            )
        if (other := nodes.setdefault(clean_name(name), node)) is not node:
            raise FileError(
                f"The nodes {quoted(other)} and {quoted(node)} would be one name in this format. "
                "Rename one."
            )
    return list(nodes)


def _arcs(net: Network) -> Iterable[tuple[int, int, Any]]:
    sources, targets, weights = net.arcs()
    return zip(sources.tolist(), targets.tolist(), net.ring.to_elements(weights), strict=True)


def _texts(net: Network, labels: Labels) -> list[str]:
    """Return weights or biases as text, with "" for those that were not given."""
    texts = map(net.ring.format, net.ring.to_elements(labels.entries))
    given = labels.entries_given.tolist()
    return [text if is_given else "" for text, is_given in zip(texts, given, strict=True)]


def _bias(net: Network) -> dict[int, str]:
    return {node: text for node, text in enumerate(_texts(net, net.parts.bias)) if text}


def _require_no_bias(net: Network, kind: str) -> None:
    zero = net.ring.format(net.ring.zero)
    for position, text in _bias(net).items():
        if text != zero:
            raise FileError(
                f"{kind} has no place for the bias of {quoted(net.nodes[position])}. "
                "Save it as .graphml, .gml or an edge list."
            )


def _note_numbering(net: Network, start: int) -> None:
    if any(node != number for number, node in enumerate(net.nodes, start)):
        logger.warning("This format has no names: nodes are numbered in the order of net.nodes.")
