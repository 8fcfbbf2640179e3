import csv
import subprocess
import sys

import networkx as nx
import numpy as np
import pytest
import scipy.io

import rings
import rna
from rna._base.errors import FileError

NAMES = ["NA", "007", "=1+1", "'=x", "-3", "a b", 'q"u,o;te', "#tag", "é<&>", "source", "x\ny"]
WEIGHTS = {
    "R": ["0.1", "-2.5e-300", "3", "0"],
    "C": ["1+2j", "-0.5j", "3"],
    "Z": [str(10**30 + 1), "-4", "0"],
    "Q": ["-1/3", "5", "0"],
    "Z/7": ["3", "6", "0"],
    "H": ["1 - 2i + 0.5k", "-j"],
}


def random_network(ring, rng, *, simple=False):
    graph = nx.DiGraph() if simple else nx.MultiDiGraph()
    names = rng.permutation(NAMES)[: rng.integers(1, len(NAMES) + 1)].tolist()
    graph.add_nodes_from(names)
    values = [ring.convert(text) for text in WEIGHTS[str(ring)] if text != "0" or not simple]
    for u, v in rng.choice(names, (rng.integers(0, 12), 2)).tolist():
        weight = {"weight": values[rng.integers(len(values))]}
        graph.add_edge(u, v, **(weight if simple or rng.random() < 0.8 else {}))
    if not simple and rng.random() < 0.5:
        graph.nodes[names[-1]]["bias"] = values[0]
    return rna.Network(ring, graph, "identity")


def given(net):
    """What was stated, as opposed to taken as one or zero."""
    weighted = sorted((u, v) for u, v, data in net.graph.edges(data=True) if "weight" in data)
    return weighted, nx.get_node_attributes(net.graph, "bias")


@pytest.mark.parametrize("ring", WEIGHTS)
@pytest.mark.parametrize("suffix", ["csv", "tsv", "txt", "graphml", "gml"])
def test_round_trip(ring, suffix, tmp_path, rng, arcs):
    path = tmp_path / f"net.{suffix}"
    for _ in range(8):
        net = random_network(rings.parse(ring), rng)
        rna.save(net, path)
        again = rna.load(path, ring)
        assert (list(again.nodes), arcs(again)) == (list(net.nodes), arcs(net))
        assert given(again) == given(net)


@pytest.mark.parametrize("ring", WEIGHTS)
@pytest.mark.parametrize("suffix", ["csv", "txt"])
def test_matrix_round_trip(ring, suffix, tmp_path, rng, arcs):
    path = tmp_path / f"net.{suffix}"
    for _ in range(8):
        net = random_network(rings.parse(ring), rng, simple=True)
        rna.save(net, path, layout="matrix")
        again = rna.load(path, ring)
        assert (list(again.nodes), arcs(again)) == (list(net.nodes), arcs(net))


def test_parallel_arcs_add_in_a_matrix(load, tmp_path):
    rna.save(load("a,b,5\na,b,4\n", ring="Z/7"), tmp_path / "m.csv", layout="matrix")
    assert (tmp_path / "m.csv").read_text() == ",a,b\na,0,2\nb,0,0\n"


def test_a_loaded_edge_list_is_saved_as_arcs_alone(load, tmp_path, rng):
    net = load("".join(f"n{u},n{v},2\n" for u, v in rng.integers(0, 40, (50, 2))))
    rna.save(net, tmp_path / "net.csv")
    assert len((tmp_path / "net.csv").read_text().splitlines()) == 51
    assert rna.load(tmp_path / "net.csv").nodes == net.nodes


def test_other_programs_read_what_is_saved(tmp_path):
    matrix = np.array([[0, 0.1, 0], [-2, 0, 0], [0, 1e-9, 3]])
    net = rna.load(matrix)
    readers = {
        "graphml": nx.read_graphml,
        "gml": nx.read_gml,
        "txt": lambda path: nx.read_weighted_edgelist(path, create_using=nx.DiGraph),
    }
    for suffix, read in readers.items():
        rna.save(net, tmp_path / f"net.{suffix}")
        graph = read(tmp_path / f"net.{suffix}")
        assert np.array_equal(nx.to_numpy_array(graph, ["0", "1", "2"]), matrix)
    rna.save(net, tmp_path / "net.mtx")
    assert np.array_equal(scipy.io.mmread(tmp_path / "net.mtx").toarray(), matrix)


def test_gset_round_trip(load, tmp_path):
    text = "4 3\n1 2 1\n2 3 -1\n3 3 2\n"
    rna.save(load(text, ".txt"), tmp_path / "net.gset")
    assert (tmp_path / "net.gset").read_text() == text


@pytest.mark.parametrize("layout", ["edges", "matrix"])
def test_names_are_not_formulas(layout, load, tmp_path):
    rna.save(load("source,target\n=1+1,@a\n+b,-c\n"), tmp_path / "net.csv", layout=layout)
    rows = csv.reader((tmp_path / "net.csv").read_text().splitlines())
    cells = {cell for row in rows for cell in row}
    assert {"'=1+1", "'@a", "'+b", "'-c"} <= cells
    assert not any(cell.startswith(tuple("=+-@")) for cell in cells)


@pytest.mark.parametrize(
    ("edge", "bias", "name", "message"),
    [
        ((1, "1"), None, "net.csv", "1 and '1' would be one name"),
        ((" a", "b"), None, "net.gml", "padded"),
        ((0, 1), 2, "net.mtx", "bias of 0"),
        ((0, 1, {"weight": "1/3"}), None, "net.mtx", "cannot hold the weight '1/3'"),
        ((0, 1), None, "net.gset", "0 -> 1 has no reverse"),
        ((0, 1), None, "net.pdf", "no format"),
    ],
)
def test_a_refused_save_leaves_the_old_file(edge, bias, name, message, tmp_path):
    net = rna.Network(rings.Rationals(), nx.DiGraph([edge]), "identity", bias=bias)
    (tmp_path / name).write_text("old")
    with pytest.raises(FileError, match=message):
        rna.save(net, tmp_path / name)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


def test_a_killed_save_leaves_the_old_file(tmp_path):
    path = tmp_path / "net.csv"
    path.write_text("old")
    script = "import os, sys, rna; os.fsync = lambda _: os._exit(9); "
    script += "rna.save(rna.load([[1]]), sys.argv[1])"
    assert subprocess.run([sys.executable, "-c", script, path]).returncode == 9
    assert path.read_text() == "old"


def test_saving_keeps_links_and_permissions(tmp_path):
    path, link = tmp_path / "net.csv", tmp_path / "link.csv"
    path.touch(0o600)
    link.symlink_to(path)
    rna.save(rna.load([[1]]), link)
    assert link.is_symlink()
    assert (path.stat().st_mode & 0o777, rna.load(path).arc_count) == (0o600, 1)
    with pytest.raises(FileError, match="cannot be written"):
        rna.save(rna.load([[1]]), tmp_path / "absent" / "net.csv")
