"""GML. networkx's reader is not used: it rounds weights, and refuses undeclared parallel arcs."""

import html
import re
from collections.abc import Hashable, Iterator
from pathlib import Path

from rna.io.arc_list import ArcList
from rna.io.files import file_error, logger, quoted, read_text
from rna.io.marked_graph import MarkedGraph
from rna.io.options import Options

_GAP = r"(?:\s+|#.*)*+"
# A key and its value, the end of a list, the end of the text, or else anything.
_ITEM = re.compile(
    rf'{_GAP}(?:(?P<key>[A-Za-z_][\w.]*+){_GAP}(?P<value>\[|"[^"]*"|[^\s\[\]"]+)'
    r"|(?P<close>\])|(?P<end>\Z)|(?P<other>\S+))"
)
_ENTITY = re.compile(r"&#?\w{1,10};")
_KEYWORDS = ("directed", "id", "label", "source", "target")


def read_gml(path: Path, options: Options) -> ArcList:
    """Read a file's one graph. Nodes are named by their labels if all differ, else by their ids."""
    graph = MarkedGraph(path)
    labels: list[str | None] = []
    edges: list[tuple[dict[str, str], int]] = []
    directed: bool | None = None
    for place, values, line in _lists(read_text(path, options.encoding), path):
        if place == ["graph"]:
            if directed is not None:
                raise file_error(path, line, "a second graph begins here. Keep one in a file.")
            directed = values.get("directed", "0").lower() not in ("0", "false")
        elif place == ["graph", "node"]:
            if "id" not in values:
                raise file_error(path, line, "this node has no id. Give it one.")
            graph.add_node(values["id"], values, line)
            labels.append(values.get("label", values.get("name")))
        elif place == ["graph", "edge"]:
            if "source" not in values or "target" not in values:
                raise file_error(path, line, "this edge needs both a source and a target.")
            edges.append((values, line))
    if directed is None:
        raise file_error(path, None, 'there is no "graph [ ... ]" in it. Export it as GML.')
    for values, line in edges:
        graph.add_arc(values.pop("source"), values.pop("target"), values, line, not directed)
    names: list[Hashable] = list(labels)
    if None in labels or len(set(labels)) < len(labels):
        if any(labels):
            logger.info("%s: labels are missing or repeated, so ids name the nodes.", path)
        names = [int(i) if re.fullmatch(r"0|-?[1-9][0-9]{0,17}", i) else i for i in graph.positions]
    return graph.arc_list(options, names)


def _lists(text: str, path: Path) -> Iterator[tuple[list[str], dict[str, str], int]]:
    """Yield each list as it closes: the keys that lead to it, its plain values and its line."""
    place: list[str] = []
    opened: list[tuple[dict[str, str], int]] = []
    values: dict[str, str] = {}
    line, counted = 1, 0
    for match in _ITEM.finditer(text):
        key, value, close, end, other = match.groups()
        if value is not None and value != "[":
            if value[0] == '"':
                value = _ENTITY.sub(lambda entity: html.unescape(entity[0]), value[1:-1]).strip()
            values[key.lower() if key.lower() in _KEYWORDS else key] = value
        elif close and opened:
            outer, first_line = opened.pop()
            yield place, values, first_line
            values = outer
            place.pop()
        else:
            start = match.start("key" if key else match.lastgroup or 0)
            line, counted = line + text.count("\n", counted, start), start
            if key:
                opened.append((values, line))
                place.append(key.lower())
                values = {}
            elif end is None:
                cause = f"{quoted(close or other)} stands where a key and its value belong."
                raise file_error(path, line, cause + " Correct it, or export the file again.")
            elif opened:
                cause = f"the file ends inside the {place[-1]} of line {opened[-1][1]}."
                raise file_error(path, line, cause + " Check that it is not truncated.")
