import pytest

from rna.io.delimited import parse_table
from rna.io.files import read_text


@pytest.mark.parametrize(
    ("name", "first_column", "shape"),
    [
        ("penguins.csv", "species", (344, 8)),
        ("sonar.csv", None, (208, 61)),
        ("winequality-red.csv", "fixed acidity", (1599, 12)),
    ],
)
def test_published_tables(name, first_column, shape, data):
    header, body = parse_table(read_text(data / "tables" / name), name).split()
    assert (header and header[0]) == first_column
    assert (len(body), body.usual_width()) == shape


def test_a_first_row_with_missing_values_is_data():
    header, body = parse_table("kind,x,y\na,NA,NA\nb,1,2\nc,3,4\n", "t").split()
    assert (header, body.column(1)) == (["kind", "x", "y"], ["NA", "1", "3"])


@pytest.mark.parametrize("number", ["７．４", "1 234", "−1\xa0234,5"])
def test_a_first_row_with_a_typeset_number_is_data(number):
    header, body = parse_table(f"x;y\n{number};1\n2;3\n4;5\n", "t").split()
    assert (header, len(body)) == (["x", "y"], 3)


def test_lines_count_blanks_comments_and_breaks_in_cells():
    table = parse_table('a,b\n\n# note\n"c\nd",e\n,\nf,\n', "t")
    assert table.lines.tolist() == [1, 4, 7]
    assert table.column(1) == ["b", "e", ""]


@pytest.mark.parametrize("separator", ",\t ")
def test_plain_text_splits_as_the_csv_module_splits_it(separator, rng, monkeypatch):
    def rows(text):
        table = parse_table(text, "text", separator)
        return list(map(table.row, range(len(table)))), table.counts.tolist(), table.lines.tolist()

    texts = ["".join(rng.choice([*"aé1,\t \n\n"], 7)) + "z" for _ in range(300)]
    found = list(map(rows, texts))
    monkeypatch.setattr("rna.io.delimited._split_plain", lambda *_: None)
    assert found == list(map(rows, texts))
