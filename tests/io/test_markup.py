from collections import Counter
from fractions import Fraction

import networkx as nx
import pytest

import rna
from rna._base.errors import FileError

BIG = str(10**30 + 1)
GRAPHML = f"""<?xml version="1.0"?>
<graphml xmlns="http://graphml.graphdrawing.org/xmlns">
<key id="w" for="edge" attr.name="Weight" attr.type="double"><default>7</default></key>
<key id="b" for="node" attr.name="bias" attr.type="string"/>
<graph edgedefault="directed">
<edge source="NA" target="007"><data key="w"> {BIG} </data></edge>
<node id="NA"><data key="b">1/3</data></node>
<node id="007"/><node id="a&amp;b"/>
<edge source="NA" target="007" directed="false"/>
</graph>
</graphml>
"""
GML = f"""Creator "someone [else]"
graph [ directed 1 # a comment
  node [ id 5 label "NA" bias "1/3" graphics [ x 1.0 label "no" ] ]
  node [ id 2 label "007" ]
  node [ id 3 label "a&amp;b" ]
  edge [ source 5 target 2 value {BIG} ]
  edge [ source 5 target 2 value 7 ]
  edge [ source 2 target 5 value 70e-1 ]
]
"""


@pytest.mark.parametrize(("text", "suffix"), [(GRAPHML, ".graphml"), (GML, ".GML")])
def test_names_weights_and_biases_are_exact(text, suffix, load, arcs):
    net = load(text, suffix)
    assert list(net.nodes) == ["NA", "007", "a&b"]
    assert arcs(net) == Counter([("NA", "007", BIG), ("NA", "007", "7"), ("007", "NA", "7")])
    assert net.bias["NA"] == Fraction(1, 3)
    assert load(text, suffix, bias={"007": 2}).bias["NA"] == Fraction(1, 3)
    assert load(text, suffix, bias=2).bias["NA"] == 2


@pytest.mark.parametrize("kind", [nx.Graph, nx.DiGraph, nx.MultiGraph, nx.MultiDiGraph])
@pytest.mark.parametrize("suffix", ["graphml", "gml"])
def test_what_networkx_writes(kind, suffix, tmp_path, rng, arcs):
    graph = kind()
    for u, v in rng.integers(0, 6, (25, 2)):
        graph.add_edge(f"é<{u}", f"é<{v}", strength=rng.normal(), kind="gap")
    path = tmp_path / f"g.{suffix}"
    getattr(nx, f"write_{suffix}")(graph, path)
    net = rna.load(path)
    assert list(net.nodes) == list(graph)
    assert arcs(net) == arcs(rna.Network(net.ring, graph, "identity", weight_key="strength"))


def test_gml_without_usable_labels_is_named_by_ids(load):
    assert list(load(GML.replace('"007"', '"NA"'), ".gml").nodes) == [5, 2, 3]


@pytest.mark.parametrize(
    ("contents", "suffix", "message"),
    [
        (GRAPHML[:-25], ".graphml", "line 9: .*truncated"),
        ("", ".graphml", "line 1: this is not well-formed"),
        ("<html/>", ".graphml", "line 1: .*not <graphml>"),
        (GRAPHML.replace('id="007"', 'id="8"'), ".graphml", "line 6: .*'007', which is not a node"),
        (GRAPHML.replace('id="007"', 'id="NA"'), ".graphml", "line 8: node 'NA' is declared twice"),
        (GRAPHML.replace(BIG, "x"), ".graphml", "line 6: arc 'NA' -> '007'"),
        (GRAPHML.replace("1/3", "x"), ".graphml", "line 7: the bias of 'NA'"),
        (GRAPHML.replace("</graph>", "</graph><graph/>"), ".graphml", "line 10: a second graph"),
        (GRAPHML.replace("?>", '?><!DOCTYPE g [<!ENTITY e "x">]>'), ".graphml", "entity 'e'"),
        (GML[:-3], ".gml", "line 8: the file ends inside the graph of line 2"),
        (GML + "]", ".gml", "line 10"),
        (GML.replace("value 7 ", "delay 7 "), ".gml", "which of 'value', 'delay'"),
        (GML.replace("source 2 ", ""), ".gml", "line 8: this edge needs"),
        ("a b", ".gml", "no .graph"),
    ],
)
def test_bad_input_names_the_line_and_cause(contents, suffix, message, load):
    with pytest.raises(FileError, match=message):
        load(contents, suffix)
