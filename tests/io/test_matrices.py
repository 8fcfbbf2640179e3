from collections import Counter

import numpy as np
import pytest
import scipy.io
import scipy.sparse

import rna
from rna._base.errors import FileError

LABELLED = ",a,b,c\na,0,1.5,0\nb,0,0,-2\nc,3,0,4\n"
EXPECTED = Counter([("a", "b", "3/2"), ("b", "c", "-2"), ("c", "a", "3"), ("c", "c", "4")])
FORMS = {
    "clean": LABELLED,
    "named corner": "From/To" + LABELLED,
    "no corner": LABELLED[1:],
    "letter case": LABELLED.replace("a,b,c", "A,B,C"),
    "spaces": LABELLED.replace(",", "  "),
    "tabs": LABELLED.replace(",", "\t"),
    "decimal commas": LABELLED.replace(",", ";").replace(".", ","),
    "empty cells": LABELLED.replace("0", ""),
    "title": "\ufeffWho excites whom,,,\n,,,\n" + LABELLED,
    "padding": LABELLED.replace(",", " , ").replace("\n", "\r\n\r\n"),
    "columns in another order": ",c,a,b\na,0,0,1.5\nb,-2,0,0\nc,4,3,0\n",
    "column labels only": "a,b,c\n0,1.5,0\n0,0,-2\n3,0,4\n",
    "row labels only": LABELLED.partition("\n")[2],
}
SQUARE = "0 1 0 0\n0 0 2 0\n0 0 0 3\n4 0 0 0\n"


@pytest.mark.parametrize("form", FORMS)
def test_each_form_gives_the_clean_network(form, load, arcs):
    net = load(FORMS[form])
    assert list(net.nodes) == ["a", "b", "c"]
    assert arcs(net) == EXPECTED


@pytest.mark.parametrize("title", ["", "A ring of cells\n\n", "Ring\n"])
@pytest.mark.parametrize("separator", " ,;\t")
def test_unlabelled(title, separator, load, arcs):
    net = load(title + SQUARE.replace(" ", separator))
    assert arcs(net) == Counter([(0, 1, "1"), (1, 2, "2"), (2, 3, "3"), (3, 0, "4")])


def test_what_python_and_numpy_write(load, tmp_path):
    matrix = np.array([[0, -1.5], [2, 0]])
    for text in (str(matrix), str(matrix.tolist())):
        assert load(text, ring="R") == rna.load(matrix)
    np.savetxt(tmp_path / "complex.txt", matrix * 1j)
    assert rna.load(tmp_path / "complex.txt", "C") == rna.load(matrix * 1j, "C")


def test_labels_that_look_like_other_things(load, arcs):
    assert arcs(load(",1,2\n1,0,5\n2,0,0\n")) == Counter([("1", "2", "5")])
    assert arcs(load(",source,target\nsource,0,5\ntarget,0,0\n")) == Counter(
        [("source", "target", "5")]
    )


def test_a_small_square_gets_a_question(load, arcs):
    text = "0,1,0\n0,0,1\n1,0,0\n"
    with pytest.raises(FileError, match="adjacency matrix or a list of arcs"):
        load(text)
    assert set(arcs(load(text, layout="matrix"))) == {(0, 1, "1"), (1, 2, "1"), (2, 0, "1")}
    assert ("0", "0", "1") in arcs(load(text, layout="edges"))


FOUR_ARCS = "1,2,5,10\n2,3,6,20\n3,4,7,30\n4,1,8,40\n"


def test_a_wider_square_that_would_do_as_arcs(load, arcs):
    with pytest.raises(FileError, match="adjacency matrix or a list of arcs"):
        load(FOUR_ARCS)
    assert load(FOUR_ARCS, layout="matrix").arc_count == 16
    expected = Counter([("1", "2", "5"), ("2", "3", "6"), ("3", "4", "7"), ("4", "1", "8")])
    assert arcs(load(FOUR_ARCS, weight_key="column 3")) == expected
    assert arcs(load("u,v,weight,time\n" + FOUR_ARCS)) == expected
    distances = "0,1,2,3\n1,0,1,2\n2,1,0,1\n3,2,1,0\n"
    assert load(distances).arc_count == 12
    assert load("1,1,1,1\n" * 4).arc_count == 16
    assert load("3,9,4,3\n9,6,2,8\n6,3,9,1\n4,9,5,6\n").arc_count == 16
    with pytest.raises(FileError, match="adjacency matrix or a list of arcs"):
        load("10,20,5,1\n20,30,6,2\n30,40,7,3\n40,10,8,4\n")


@pytest.mark.parametrize(
    ("text", "suffix"),
    [
        ("0,5.5\n5.5,0\n", ".csv"),
        ("0,5.5\n0,0\n", ".csv"),
        ("%%MatrixMarket matrix coordinate real symmetric\n2 2 1\n2 1 5.5\n", ".mtx"),
        ("%%MatrixMarket matrix coordinate real general\n2 2 2\n2 1 5.5\n1 2 5.5\n", ".mtx"),
    ],
)
def test_an_undirected_matrix_has_two_arcs_for_an_edge(text, suffix, load, arcs):
    expected = Counter([(0, 1, "11/2"), (1, 0, "11/2")])
    assert arcs(load(text, suffix, directed=False)) == expected
    assert arcs(rna.load([[0, 5.5], [5.5, 0]], "Q", directed=False)) == expected


def test_the_zero_of_the_ring_is_no_arc(load):
    assert load(SQUARE, ring="Z/2").arc_count == 2


def test_gset(load, arcs):
    net = load("4 2 \r\n1 2 1\r\n3 2 -1\r\n", ".txt")
    assert list(net.nodes) == [1, 2, 3, 4]
    assert arcs(net) == Counter([(1, 2, "1"), (2, 1, "1"), (3, 2, "-1"), (2, 3, "-1")])


@pytest.mark.parametrize("sparse", [False, True])
@pytest.mark.parametrize("symmetry", ["general", "symmetric", "skew-symmetric", "hermitian"])
def test_matrix_market_agrees_with_scipy(symmetry, sparse, tmp_path, rng):
    matrix = rng.integers(-1, 2, (5, 5)) / 4
    if symmetry == "hermitian":
        matrix = matrix + 1j * rng.integers(-1, 2, (5, 5))
    matrix += {"general": 0, "skew-symmetric": -1}.get(symmetry, 1) * matrix.conj().T
    path = tmp_path / "m.mtx"
    scipy.io.mmwrite(path, scipy.sparse.coo_array(matrix) if sparse else matrix, symmetry=symmetry)
    net = rna.load(path, "C")
    assert net.arc_count == np.count_nonzero(matrix)
    assert np.array_equal(rna.to_scipy(net).toarray(), matrix)


BANNER = "%%MatrixMarket matrix coordinate integer general\n"


def test_matrix_market_is_exact(load, arcs):
    assert load(f"{BANNER}2 2 1\n1 2 {10**30 + 1}\n", ".mtx").weights[0, 1] == 10**30 + 1
    pattern = BANNER.replace("integer general", "pattern symmetric") + "2 2 1\n2 1\n"
    assert arcs(load(pattern, ".mtx")) == Counter([(0, 1, "1"), (1, 0, "1")])


@pytest.mark.parametrize(
    ("contents", "suffix", "message"),
    [
        (LABELLED[:-8], ".csv", "line 3: .*no row for 'c'"),
        (LABELLED[:-3], ".csv", "line 4: 2 entries"),
        (LABELLED.replace("c,3", "d,3"), ".csv", "line 4: the row 'd'"),
        (LABELLED.replace("-2", "x"), ".csv", "line 3: arc 'b' -> 'c'"),
        (",a,b\np,1,2\nq,3,4\n", ".csv", "line 1"),
        ("0,1,2\n0,1,0\n0,0,1\n1,0,0\n", ".csv", "matrix or a list of arcs"),
        (",a,b,Total\na,0,1,1\nb,2,,2\nTotal,2,1,3\n", ".csv", "line 4: .*holds sums"),
        (SQUARE[:-8], ".txt", "line 3: 3 rows of 4 cells"),
        (SQUARE[:-3], ".txt", "line 4: 3 entries"),
        ("4 3\n1 2 1\n2 3 1\n", ".txt", "line 3: .*promises 3"),
        ("4 2\n1 2 1\n2 5 1\n", ".txt", "line 3: '5' is not a node"),
        ("4 3\n1 2 1\n1 3 1\n2 3", ".txt", "line 4: 2 values"),
        ("99999999999 1\n1 2 1\n", ".txt", "line 1: .*past the limit"),
        ("2 2 1\n1 2 1\n", ".mtx", "line 1: it must begin"),
        (BANNER + "2 3 1\n1 2 1\n", ".mtx", "line 2: the matrix is 2 by 3"),
        (BANNER + "2 2 2\n1 2 1\n", ".mtx", "line 3: .*promises 2"),
        (BANNER.replace("coordinate", "array") + "9000000 9000000\n1\n", ".mtx", "promises"),
    ],
)
def test_bad_input_names_the_line_and_cause(contents, suffix, message, load):
    with pytest.raises(FileError, match=message):
        load(contents, suffix)


@pytest.mark.parametrize("ring", ["R", "float32", "C", "Z", "Q", "Z/7", "max-plus"])
@pytest.mark.parametrize("symmetry", ["general", "symmetric"])
def test_matrix_market_in_bulk_agrees_with_reading_cell_by_cell(ring, symmetry, load):
    def outcome(entry, comment):
        text = f"%%MatrixMarket matrix coordinate real {symmetry}\n3 3 3\n2 2 4\n3 2 -7\n{entry}\n"
        try:
            return load(text + comment, ".mtx", ring)
        except FileError as error:
            return str(error)

    weights = ["0", "+3", "0.1", "2.0", "1e3", "1e999", "1e39", "nan", "1,5", "1_0", "0x1", "1/2"]
    entries = [f"3 1 {weight}" for weight in [*weights, 2**63, 2**53 + 1, "", "1 1"]]
    for entry in [*entries, "0 1 1", "4 1 1", "1.5 1 1", "+3 1 1", ""]:
        assert outcome(entry, "") == outcome(entry, "% This line forces the slow way.\n"), entry


def test_a_spoilt_first_cell_is_named(tmp_path):
    (path := tmp_path / "matrix.csv").write_text("n/a,2,0,1\n1,0,3,0\n0,0,0,4\n5,0,1,0\n")
    with pytest.raises(FileError, match="first cell, 'n/a'"):
        rna.load(path, ring="Q", activation="x")
