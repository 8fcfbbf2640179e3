from collections import Counter

import networkx as nx
import numpy as np
import pytest
import scipy.sparse

import rna
from rna._base.errors import FileError

pd = pytest.importorskip("pandas")

MATRIX = [[0, 2], [0, 3]]


@pytest.mark.parametrize("kind", [list, np.array, scipy.sparse.csr_array, pd.DataFrame])
def test_matrices_read_row_to_column(kind, arcs):
    net = rna.load(kind(MATRIX), "Z")
    assert arcs(net) == Counter([(0, 1, "2"), (1, 1, "3")])
    assert rna.to_scipy(net).toarray().tolist() == MATRIX
    assert set(arcs(rna.load(kind(MATRIX), "Z", weighted=False))) == {(0, 1, "1"), (1, 1, "1")}


def test_labelled_frame_is_aligned_and_exact(arcs):
    frame = pd.DataFrame({"b": [2**60 + 1, 0], "a": [np.nan, 0.5]}, index=["a", "b"])
    expected = Counter([("a", "b", str(2**60 + 1)), ("b", "a", "1/2")])
    assert arcs(rna.load(frame, "Q")) == expected
    assert arcs(rna.load(frame.reset_index(), "Q")) == expected


def test_edge_frame_round_trip(arcs):
    frame = pd.DataFrame({"Target": [1, "1"], "Source": [(0, 1), 1], "gain": ["1/3", 10**30]})
    net = rna.load(frame, "Q")
    assert arcs(net) == Counter([((0, 1), 1, "1/3"), (1, "1", str(10**30))])
    assert arcs(rna.load(rna.to_pandas(net), "Q")) == arcs(net)


def test_a_frame_is_read_as_its_file_is(load, arcs):
    gephi = pd.DataFrame({"Source": ["a"], "Target": ["b"], "Type": ["Undirected"]})
    square = pd.DataFrame({"u": [*"1234"], "v": [*"2341"], "gain": [5, 6, 7, 8], "t": 1})
    for frame, options in ((gephi, {}), (square, {"weight_key": "gain"})):
        net = rna.load(frame, "Q", **options)
        assert arcs(net) == arcs(load(frame.to_csv(index=False), **options))
        assert net.arc_count == len(net)
    with pytest.raises(FileError, match="lacks 'p' or 'q'"):
        rna.load(square, source_key="p", target_key="q")


@pytest.mark.parametrize("rows", [[([0], [1])], scipy.sparse.eye_array(2), [(0,)]])
def test_rows_that_are_no_arcs(rows):
    with pytest.raises(FileError, match="cannot be a node|Each row"):
        rna.load(rows, layout="edges")


def test_array_of_arcs(arcs):
    net = rna.load(np.array([[0, 1, 0.5], [1, 2, 2]]), "Q", layout="edges")
    assert arcs(net) == Counter([(0, 1, "1/2"), (1, 2, "2")])


def test_graph_with_another_attribute():
    assert rna.load(nx.DiGraph([(0, 1, {"gain": 4})]), "Z").weights[0, 1] == 4


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (np.ones((4, 3)), "square"),
        (pd.DataFrame({"p": [1], "q": [2]}), "an edge list or an adjacency matrix"),
        (pd.DataFrame({"source": ["a", None], "target": ["b", "a"]}), "Row 1"),
        (pd.DataFrame({"source": [1], "target": [2], "weight": [0.5]}), "arc 1 -> 2"),
        (3, "of type int"),
    ],
)
def test_bad_objects(source, message):
    with pytest.raises(FileError, match=message):
        rna.load(source, "Z")
