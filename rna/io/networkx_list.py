"""Edge lists as networkx writes them by default, with a dict of attributes on each row."""

import ast
import re
from pathlib import Path

from rna.io.arc_list import ArcList
from rna.io.files import file_error, quoted
from rna.io.marked_graph import MarkedGraph
from rna.io.options import Options

_NETWORKX_ROW = re.compile(r"\s*([^\s#]+)\s+(\S+)\s+(\{(?:'.*)?\})\s*")


def is_networkx_list(text: str) -> bool:
    """Tell whether the rows are like `a b {'weight': 2}`, as networkx writes by default."""
    first = re.search(r"^[ \t]*[^\s#].*", text, re.MULTILINE)
    return first is not None and _NETWORKX_ROW.fullmatch(first[0]) is not None


def read_networkx_list(text: str, path: Path, options: Options) -> ArcList:
    """Read rows like `a b {'weight': 2}`."""
    graph = MarkedGraph(path)
    parsed: dict[str, dict[str, str]] = {}
    for line, row in enumerate(text.split("\n"), 1):
        if row.lstrip()[:1] in ("", "#"):
            continue
        match = _NETWORKX_ROW.fullmatch(row)
        try:
            source, target, attributes = match.groups() if match else ()
            if attributes not in parsed:
                literal = ast.literal_eval(attributes)
                parsed[attributes] = {str(key): str(value) for key, value in literal.items()}
        except (ValueError, SyntaxError, AttributeError, TypeError, RecursionError, MemoryError):
            cause = f"{quoted(row)} is not like \"a b {{'weight': 2}}\". Correct the row."
            raise file_error(path, line, cause) from None
        for name in (source, target):
            if name not in graph.positions:
                graph.add_node(name, {}, line)
        graph.add_arc(source, target, parsed[attributes], line, undirected=False)
    return graph.arc_list(options)
