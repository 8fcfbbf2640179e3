"""The reader and the writer for each suffix. A new format joins `FORMATS`."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any, BinaryIO

from rna._base.errors import FileError
from rna.io import export
from rna.io.arc_list import ArcList, build_network
from rna.io.gml import read_gml
from rna.io.graphml import read_graphml
from rna.io.logical.bnet import read_bnet
from rna.io.logical.bnet_export import write_bnet
from rna.io.logical.sbml import read_sbml
from rna.io.matrix_market import read_matrix_market
from rna.io.onnx_export import write_onnx
from rna.io.options import LAYOUTS, Options
from rna.io.tables import read_table
from rna.network import Network

Reader = Callable[[Path, Options], Network]
Writer = Callable[[Any, BinaryIO, str | None], None]


@dataclass(frozen=True)
class Format:
    """`read(path, options)` gives a network; `write(net, file, layout)` takes one of `layouts`."""

    read: Reader | None
    write: Writer | None
    layouts: tuple[str, ...] = ()


def _graph(read: Callable[[Path, Options], ArcList]) -> Reader:
    return lambda path, options: build_network(read(path, options), options)


def _native(name: str) -> Callable[..., Any]:
    """Import our own format on first use, since it knows every class of network."""
    return lambda *arguments: getattr(import_module("rna.io.native"), name)(*arguments)


def _table(separator: str) -> Format:
    write = partial(export.write_table, separator=separator)
    return Format(read_table, write, LAYOUTS)


FORMATS: dict[str, Format] = {
    ".rna": Format(_native("read_native"), _native("write_native")),
    ".csv": _table(","),
    ".tsv": _table("\t"),
    ".txt": _table(" "),
    ".dat": _table(" "),
    ".edges": _table(" "),
    ".edgelist": _table(" "),
    ".gset": Format(read_table, export.write_gset, ("gset",)),
    ".mtx": Format(_graph(read_matrix_market), export.write_matrix_market, ("matrix",)),
    ".graphml": Format(_graph(read_graphml), export.write_graphml),
    ".gml": Format(_graph(read_gml), export.write_gml),
    ".bnet": Format(read_bnet, write_bnet),
    ".sbml": Format(read_sbml, None),
    ".xml": Format(read_sbml, None),
    ".onnx": Format(None, write_onnx),
}


def find_format(path: Path, name: str | None) -> Format:
    """Return the format called `name`, or else the one of the path's suffix."""
    # The Gset graphs are published without a suffix.
    suffix = (path.suffix or ".txt") if name is None else "." + str(name).removeprefix(".")
    if suffix.lower() in (".rle", ".cells"):
        raise FileError(f"{path}: a Life pattern is read by rna.load_pattern, and is not written.")
    if suffix.lower() not in FORMATS:
        raise FileError(
            f"{path}: there is no format {suffix!r}. Use one of {', '.join(FORMATS)}; "
            'if only the name is unusual, say which it is, as in format="csv". '
            "Unpack a compressed file, and export a workbook's sheet as CSV."
        )
    return FORMATS[suffix.lower()]
