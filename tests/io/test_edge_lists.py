import logging
import os
from collections import Counter
from fractions import Fraction

import networkx as nx
import pytest

import rings
import rna
from rna._base.errors import FileError
from rna.io import files

CLEAN = "source,target,weight\na,b,1.5\nb,c,-2\nc,a,3\nc,c,0\n"
BODY = CLEAN.partition("\n")[2]
EXPECTED = Counter([("a", "b", "3/2"), ("b", "c", "-2"), ("c", "a", "3"), ("c", "c", "0")])
FORMS = {
    "clean": CLEAN,
    "no header": BODY,
    "semicolons": CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "spaces": CLEAN.replace(",", "   "),
    "bars": CLEAN.replace(",", " | "),
    "tabs and spaces": "a\tb\t1.5\nb c -2\nc\ta 3\nc c 0\n",
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "decimal commas, spaces": "a b 1,5\nb c -2,0\nc a 3,0\nc c 0,0\n",
    "decimal commas, tabs": "a\tb\t1,5\nb\tc\t-2,0\nc\ta\t3,0\nc\tc\t0,0\n",
    "decimal comma, quoted": CLEAN.replace("1.5", '"1,5"'),
    "byte-order mark": "\ufeff" + CLEAN,
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "no final newline": CLEAN.rstrip(),
    "padding": CLEAN.replace(",", " ,\t").replace("\n", " \n"),
    "empty rows": "\n" + CLEAN.replace("\n", "\n,,\n \n"),
    "title": "My network, as of 2020\n\n" + CLEAN,
    "padded title": "My network,,\nExported,2020,\n" + CLEAN,
    "title, no header": "My network\n" + BODY,
    "title, spaces": "Links from cell to cell\n" + CLEAN.replace(",", " "),
    "title, semicolons": "Cells, links, weights\n" + CLEAN.replace(",", ";"),
    "margin": "".join(f",{line},\n" for line in CLEAN.splitlines()),
    "letter case": "SOURCE,Target,WEIGHT\n" + BODY,
    "other words": "From node,To node,Strength\n" + BODY,
    "unknown words": "driver,driven,gain\n" + BODY,
    "column order": "weight,target,source\n1.5,b,a\n-2,c,b\n3,a,c\n0,c,c\n",
    "index column": ",source,target,w\n0,a,b,1.5\n1,b,c,-2\n2,c,a,3\n3,c,c,0\n",
    "quotes": "\n".join('"' + line.replace(",", '", "') + '"' for line in CLEAN.splitlines()),
    "comments": '# 5" disk\n' + CLEAN + "# the end\n",
    "commented header": "# target source weight\nb a 1.5\nc b -2\na c 3\nc c 0\n",
    "comment like a header": "# source to target\n" + BODY.replace(",", " "),
    "separator hint": "sep=:\n" + CLEAN.replace(",", ":"),
    "markdown": "source,target,weight\n---,---,--:\n".replace(",", "|") + BODY.replace(",", "|"),
    "header twice": "# source,target,weight\n" + CLEAN,
    "numbered columns": "0,1,2\n" + BODY,
    "invisible characters": CLEAN.replace("\nb", "\n\u200bb").replace("\nc", "\n\ufeffc"),
    "typographic minus": CLEAN.replace("-", "−"),
}


@pytest.mark.parametrize("form", FORMS)
def test_each_form_gives_the_clean_network(form, load, arcs):
    net = load(FORMS[form])
    assert list(net.nodes) == ["a", "b", "c"]
    assert arcs(net) == EXPECTED


def test_names_stay_names(load):
    net = load('source,target\nNA,007\n7,null\n#tag,"Smith, J"\ne\u0301,\xe9\n')
    assert list(net.nodes) == ["NA", "007", "7", "null", "#tag", "Smith, J", "\xe9"]


def test_a_node_may_be_called_sum(load):
    assert load("1,sum,2\n2,sum,3\nsum,3,1\n").arc_count == 3
    assert load("a,b,2\ntotal,b,3\n").arc_count == 2


def test_a_pipe_is_not_replaced_by_a_file(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe.csv")
    with pytest.raises(FileError, match="not a plain file"):
        rna.save(rna.load([[1]]), pipe)
    assert pipe.is_fifo()


def test_weights_are_read_in_the_ring(load):
    text = f"a,b,1/3\nb,a,{10**30 + 1}\n"
    assert load(text).weights["a", "b"] == Fraction(1, 3)
    assert load(text).weights["b", "a"] == 10**30 + 1
    assert load(text, ring="Z/7").weights["a", "b"] == 5


@pytest.mark.parametrize(
    ("cells", "options", "value"),
    [
        (["1.234,5", "2"], {}, "2469/2"),
        (["1\xa0234,5", "2"], {}, "2469/2"),
        (["1,234.5", "2"], {}, "2469/2"),
        (["1,250", "2"], {}, "5/4"),
        (["1.250", "0,5"], {}, "1250"),
        (["1.250", "0.5"], {}, "5/4"),
        (["1.250", "2"], {"decimal": ","}, "1250"),
    ],
)
def test_decimal_mark(cells, options, value, load):
    net = load("a;b;{}\nb;a;{}\n".format(*cells), **options)
    assert net.weights["a", "b"] == Fraction(value)


def test_the_only_numeric_column_is_used_and_named(load, caplog):
    with caplog.at_level(logging.INFO, "rna"):
        net = load("id,source,target,kind,synapses\n1,a,b,gap,4\n")
    assert (net.weight_key, net.weights["a", "b"]) == ("synapses", 4)
    assert "'synapses'" in caplog.text


@pytest.mark.parametrize(
    "text",
    [
        "source,target,sign\na,b,+\nb,a,-\n",
        "source,interaction,target\na,Activates,b\nb,Inhibits,a\n",
        "pre,post,kind,type\na,b,gap,excitatory\nb,a,gap,inhibitory\n",
        "a,b,+\nb,a,-\n",
        "a activates b\nb represses a\n",
        "a -> b\nb -| a\n",
    ],
)
def test_signs_are_never_read_as_all_ones(text, load, arcs):
    assert arcs(load(text)) == Counter([("a", "b", "1"), ("b", "a", "-1")])


def test_signs_in_a_graph_object():
    graph = nx.DiGraph([("a", "b", {"sign": "+"}), ("b", "a", {"sign": "-"})])
    assert rna.load(graph, "Z").weights["b", "a"] == -1
    assert graph["b"]["a"] == {"sign": "-"}


def test_boolnet_rules_in_a_text_file(load):
    text = "# A model\ntargets, factors\na, b & c\nb, !a\n"
    assert load(text, ".txt", None) == load(text, ".bnet", None)


def test_a_header_settles_that_rows_are_arcs(load):
    assert load("from,to,weight\ns,s,9\ns,1,\ns,1,\n1,s,3\n".replace("s", "from")).arc_count == 4


@pytest.mark.parametrize("weight", [{}, {"weight": 5}])
@pytest.mark.parametrize("suffix", ["csv", "txt"])
def test_nodes_named_as_columns_are_read_back(weight, suffix, tmp_path, arcs):
    graph = nx.DiGraph([("source", "target", weight), ("target", "a", weight)])
    net = rna.Network("Z", graph, "x")
    rna.save(net, tmp_path / f"flow.{suffix}")
    assert arcs(rna.load(tmp_path / f"flow.{suffix}", "Z")) == arcs(net)


def test_a_name_that_spaces_would_change_is_not_saved(tmp_path):
    net = rna.Network("Z", nx.DiGraph([("a\tb", "c")]), "x")
    with pytest.raises(FileError, match="would not read back"):
        rna.save(net, tmp_path / "graph.txt")


def test_choosing_among_columns(load):
    text = "source,target,Length,delay\na,b,4,5\n"
    assert load(text, weight_key="length").weights["a", "b"] == 4
    assert load(text, weighted=False).weights["a", "b"] == 1
    assert load("a,b,4,5\n", weight_key="column 4").weights["a", "b"] == 5
    assert load("w,p,q\n2,a,b\n", source_key="q", target_key="p").weights["b", "a"] == 2


@pytest.mark.parametrize("ring", ["R", "R(float32)", "C", "Z", "Q", "Z/7"])
@pytest.mark.parametrize("cell", ["007", "+3", "-0", "1e2", "2.", "1_0", "inf", str(2**63), "0.1"])
def test_reading_in_bulk_agrees_with_the_ring(ring, cell, load):
    ring = rings.parse(ring)
    try:
        expected = ring.convert(cell)
    except rings.RingError:
        with pytest.raises(FileError, match="line 2"):
            load(f"a,b,1\nb,c,{cell}\n", ring=ring)
    else:
        assert load(f"a,b,1\nb,c,{cell}\n", ring=ring).weights["b", "c"] == expected


def test_missing_weights_stay_absent(load):
    net = load("source,target,weight\na,b,\nb,a,5\n", ring="Z")
    assert net.weights["a", "b"] == 1
    assert "weight" not in net.graph["a"]["b"]


def test_undirected(load, arcs):
    both = Counter([("a", "b", "2"), ("b", "a", "2"), ("a", "a", "3")])
    assert arcs(load("a,b,2\na,a,3\n", directed=False)) == both
    assert arcs(load("Source,Target,Type,Weight\na,b,Undirected,2\na,a,Directed,3\n")) == both


def test_small_lists_are_not_taken_for_matrices(load, arcs):
    assert arcs(load("a,b\nb,a\n")) == Counter([("a", "b", "1"), ("b", "a", "1")])
    assert load("My little network\na b\nb c\n", ".txt").arc_count == 2
    assert load("a,b,1\nb,c,2\nc,a,3\n").arc_count == 3
    assert load("1 2\n2 3\n3 1\n", ".txt").arc_count == 3
    assert load("1 2 1\n2 3 1\n3 1 1\n1 3 1\n", ".txt").arc_count == 4


def test_what_networkx_writes(tmp_path, arcs):
    graph = nx.DiGraph([("a", "b", {"weight": 10**30, "kind": "x, y"}), ("b", "c", {})])
    nx.write_edgelist(graph, tmp_path / "g.edgelist")
    net = rna.load(tmp_path / "g.edgelist", "Z")
    assert arcs(net) == Counter([("a", "b", str(10**30)), ("b", "c", "1")])


@pytest.mark.parametrize(
    ("contents", "message"),
    [
        ("", "no rows"),
        ("source,target,weight\n", "no nodes"),
        ("a\nb\n", "line 1: an arc needs"),
        ("source,target,length,delay\na,b,4,5\n", "which of 'length', 'delay' is the weight"),
        ("a,b,1,5\nb,c,2\n", "which of 'column 3', 'column 4'"),
        ("source,target,weight,Weight\na,b,1,2\n", "two columns"),
        ("w,p,q\n2,a,b\n3,b,a\n", "line 1: which of .* are the source and target"),
        ("node1,node2\na,b\n", "line 1: is this a heading or an arc"),
        ("x,y\na,b\n", "line 1: is this a heading or an arc"),
        ("Character1,Character2\na,b\n", "line 1: is this a heading or an arc"),
        ("from,to\na,b\nfrom,to\nb,c\n", "line 3: the header stands here again"),
        ("New York Boston 3\nBoston Paris 2\n", "line 1: is this a title or an arc"),
        ("from,to,mode\na,b,Activation\nb,a,Unknown\n", "line 3: arc 'b' -> 'a'"),
        ("a,b,gap\nb,c,gap\n", "line 1: .*weighted=False"),
        ("a,b,1\nb,c,-\n", "line 2: .*its weight is '-'"),
        ("p q\na b 1\nb a 2\nb b 2\n", "line 1: is this a title or an arc"),
        ("Title\n\n" + CLEAN + "a,c,oops\n", "line 8: arc 'a' -> 'c'.*oops"),
        ("a,b,oops\nb,c,1\nc,a,2\nc,c,2\n", "line 1: arc 'a' -> 'b'.*oops"),
        ("source,target,n\na,b,1\nb,a,NA\n", "line 3: arc 'b' -> 'a'"),
        (CLEAN + "a,c,NaN\n", "line 6: arc 'a' -> 'c'"),
        ('source,target,weight\n"two\nlines",b,1\nb,a,x\n', "line 4: arc 'b' -> 'a'"),
        ("Cells, 2020\n\na,b\nb,c\n", "line 1: is this a heading or an arc"),
        ("a,b\nc,d\n1,2\n2,3\n3,4\n", "line 1: is this a title or an arc"),
        (CLEAN + "a,c,(2)\n", "line 6: .*negative"),
        (CLEAN + "a,c,1/3/2024\n", "line 6: .*date"),
        (CLEAN + "a,c,2024-01-03\n", "line 6: .*date"),
        (CLEAN + "a,c,1,5\n", "line 6: 4 cells"),
        (CLEAN + "Total,,2.5\n", "line 6: 'Total' looks like a summary"),
        (CLEAN + "Total,-,2.5\n", "line 6: 'Total' looks like a summary"),
        ("a b 1\nb c 2\nc a 2\nTotal 5\n", "line 4: 'Total' looks like a summary"),
        ("a b 1\nb c 2\nc a 2\nSumme 5\n", "line 1: is this a title or an arc"),
        ("source,target,n,n\na,b,1,2\n", "two columns are 'n'"),
        (CLEAN + ",c,2\n", "line 6: .* is not an arc"),
        (CLEAN + "Drawn from memory,,\n", "line 6: .* is not an arc"),
        (CLEAN + "a,c", "line 6: .*truncated"),
        (CLEAN + '"a,c,1\nb,b,1\n', "line 6: a quote is never closed"),
        ("a\tb\t1,234\n", "line 1: does '1,234' have a decimal mark"),
        ("a;b;0,5\nb;a;0.5\n", "line 2: '0.5' is not a number with the decimal mark ','"),
        (b"a,b,1\n\xe9,b,2\n", "line 2: this is not utf-8"),
        (b"a,b,1\n\0\0\0", "line 2: a NUL"),
        ("a b {}\nb c {'weight':\n", "line 2"),
    ],
)
def test_bad_input_names_the_file_line_and_cause(contents, message, load):
    with pytest.raises(FileError, match="graph.csv.*" + message):
        load(contents)


def test_weight_outside_the_ring(load):
    with pytest.raises(FileError, match="line 2: arc 'a' -> 'b'.*1.5"):
        load(CLEAN, ring="Z/7")


def test_encoding(load):
    assert list(load("é,b\n".encode("utf-16"), encoding="utf-16").nodes) == ["é", "b"]


def test_unusable_files(load, tmp_path, monkeypatch):
    with pytest.raises(FileError, match="absent.csv: cannot be read"):
        rna.load(tmp_path / "absent.csv")
    with pytest.raises(FileError, match="no format '.xlsx'"):
        load(CLEAN, ".xlsx")
    assert load(CLEAN, ".backup", format="csv").arc_count == 4
    monkeypatch.setattr(files, "MAX_TEXT_BYTES", 10)
    with pytest.raises(FileError, match="past the limit"):
        load(CLEAN)


@pytest.mark.parametrize(("kind", "arcs"), [("sym", 4), ("asym", 2)])
def test_a_konect_file_says_whether_it_is_directed(kind, arcs, tmp_path):
    path = tmp_path / "graph.txt"
    path.write_text(f"% {kind} unweighted\n% 2 3 3\na b\nb c\n")
    assert rna.load(path, ring="Z", activation="x").arc_count == arcs
