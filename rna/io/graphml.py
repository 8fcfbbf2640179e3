"""GraphML. networkx's reader is not used: it rounds weights, and expands entities."""

from pathlib import Path

from rna.io.arc_list import ArcList
from rna.io.files import quoted
from rna.io.marked_graph import MarkedGraph
from rna.io.options import Options
from rna.io.xml_reader import XmlReader

_NAMESPACE = "http://graphml.graphdrawing.org/xmlns"


def read_graphml(path: Path, options: Options) -> ArcList:
    """Read a file's one graph. Nodes are named by their ids, and nested graphs are flattened."""
    reader = _Reader(path)
    reader.parse()
    for identifier, values, line in reader.nodes:
        reader.graph.add_node(identifier, values, line)
    return reader.graph.arc_list(options)


class _Reader(XmlReader):
    """The handlers of a streaming parse."""

    def __init__(self, path: Path) -> None:
        super().__init__(path)
        self.graph = MarkedGraph(path)
        self.nodes: list[tuple[str, dict[str, str], int]] = []
        self.names: dict[str, str | None] = {}
        self.defaults: dict[str, dict[str, str]] = {"node": {}, "edge": {}}
        self.undirected: list[bool] = []  # The default of each open graph.
        self.has_graph = False
        # The open elements, each with its tag, XML attributes, data and line.
        self.open: list[tuple[str, dict[str, str], dict[str, str], int]] = []

    def start(self, name: str, attributes: dict[str, str]) -> None:
        namespace, _, tag = name.rpartition(" ")
        if namespace and not namespace.startswith(_NAMESPACE):
            tag = name
        if not self.open and tag != "graphml":
            raise self.error(f"it begins with {quoted(tag)}, not <graphml>. Export it as GraphML.")
        line = self.parser.CurrentLineNumber
        values = dict(self.defaults.get(tag, ()))
        self.open.append((tag, attributes, values, line))
        self.text.clear()
        if tag == "node":
            self.nodes.append((self.required(tag, attributes, "id"), values, line))
        elif tag == "key":
            key = self.required(tag, attributes, "id")
            is_drawing = "yfiles.type" in attributes
            self.names[key] = None if is_drawing else attributes.get("attr.name", key)
        elif tag == "graph":
            if self.has_graph and not self.undirected:
                raise self.error("a second graph begins here. Keep one graph in a file.")
            self.has_graph = True
            self.undirected.append(attributes.get("edgedefault", "").lower() != "directed")
        elif tag == "hyperedge":
            raise self.error("a network has no hyperedges. Replace this one with edges.")

    def end(self, name: str) -> None:
        tag, attributes, values, line = self.open.pop()
        if tag == "data":
            key = self.required(tag, attributes, "key")
            if label := self.names.get(key, key):
                self.open[-1][2][label] = "".join(self.text).strip()
        elif tag == "edge":
            if not self.undirected:
                raise self.error("this <edge> is outside any <graph>. Move it inside.")
            directed = attributes.get("directed", "").lower()
            self.graph.add_arc(
                self.required(tag, attributes, "source"),
                self.required(tag, attributes, "target"),
                values,
                line,
                undirected=directed in ("false", "0") if directed else self.undirected[-1],
            )
        elif tag == "default" and self.open[-1][0] == "key":
            declared = self.open[-1][1]
            for kind, defaults in self.defaults.items():
                label = self.names[declared["id"]]
                if label and declared.get("for", "all") in (kind, "all"):
                    defaults[label] = "".join(self.text).strip()
        elif tag == "graph":
            self.undirected.pop()
