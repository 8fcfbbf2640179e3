"""The estimators, and `rna train`."""

import itertools
import json

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_digits, make_friedman1, make_moons
from sklearn.model_selection import GridSearchCV, ShuffleSplit, cross_val_score
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

import rings
import rna
from rna.cli import main
from rna.engine import forced_path
from rna.estimators import RNAClassifier, RNARegressor

EYES, BLOOD = ("brown", "green", "blue"), ("A", "B", "O")


@pytest.fixture
def uncompiled():
    with forced_path("matrix"):
        yield


@pytest.fixture
def families(tmp_path):
    """An invented rule: a child has the darker eyes of its parents, or blue if both are group O."""
    lines = ["mother,father,mother_blood,father_blood,child"]
    for *eyes, first, second in itertools.product(EYES, EYES, BLOOD, BLOOD):
        child = "blue" if first == second == "O" else min(eyes, key=EYES.index)
        lines += [",".join([*eyes, first, second, child])] * 3
    path = tmp_path / "families.csv"
    path.write_text("\n".join(lines) + "\n")
    return path


@pytest.fixture
def report(capsys, uncompiled):
    def report(*arguments):
        assert main(["train", *map(str, arguments), "--json"]) == 0
        return json.loads(capsys.readouterr().out)

    return report


@pytest.mark.parametrize("estimator", [RNAClassifier, RNARegressor])
def test_scikit_learns_own_checks(estimator, uncompiled):
    check_estimator(estimator(epochs=5, rate=0.05), on_skip=None)


@pytest.mark.slow
@pytest.mark.parametrize("estimator", [RNAClassifier, RNARegressor])
def test_scikit_learns_own_checks_at_the_defaults(estimator):
    check_estimator(estimator(), on_skip=None)


def test_a_grid_search_over_rings(uncompiled):
    X, y = make_moons(120, noise=0.1, random_state=0)
    model = make_pipeline(
        StandardScaler(), RNAClassifier(8, rate=0.05, epochs=30, penalty=0.1, random_state=0)
    )
    grid = {"rnaclassifier__ring": ["R", rings.Complexes(), rings.Quaternions()]}
    search = GridSearchCV(model, grid, cv=2, error_score="raise").fit(X, y)
    assert search.cv_results_["mean_test_score"].min() > 0.88
    np.testing.assert_allclose(search.predict_proba(X).sum(axis=1), 1)
    with pytest.raises(rna.NetworkError, match="floating-point coordinates"):
        RNAClassifier(ring="Z/7").fit(X, y)


@pytest.mark.parametrize("ring", ["R", "H"])
def test_regression_at_any_scale(ring, uncompiled):
    X, y = make_friedman1(200, 5, random_state=0)
    X, y = X * [1e-9, 1, 1e200, 1, 1] + [0, 1e6, 0, 0, 0], np.column_stack([1e6 * y, -y])
    assert RNARegressor(ring=ring, epochs=40, rate=0.02, random_state=0).fit(X, y).score(X, y) > 0.9


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("name", ["digits", "penguins", "sonar", "winequality-red"])
def test_within_two_points_of_scikit_learns_mlp(name, request):
    if name == "digits":
        X, y = load_digits(return_X_y=True)
    else:
        path = request.getfixturevalue("data") / "tables" / f"{name}.csv"
        table = pd.read_csv(
            path, sep="[,;]", header=None, skiprows=int(name != "sonar"), engine="python"
        )
        table = table.dropna()
        y = table.pop(0 if name == "penguins" else table.columns[-1])
        X = pd.get_dummies(table).to_numpy(float)
    theirs = make_pipeline(StandardScaler(), MLPClassifier(random_state=0))
    # One row of a small table is worth two points, so its score needs many splits to settle.
    splits = ShuffleSplit(5000 // len(X), test_size=0.25, random_state=1)
    scores = [
        cross_val_score(m, X, y, cv=splits).mean() for m in (RNAClassifier(random_state=0), theirs)
    ]
    assert scores[0] > scores[1] - 0.02


def test_eye_colour_from_categories(families, report, tmp_path):
    new = tmp_path / "new.csv"
    new.write_text("father_blood;mother_blood;father;mother\nO;O;brown;brown\nA;B;blue;green\n")
    found = report(families, "--target", "child", "--hidden", 16, "--predict", new)
    assert found["layers"] == [12, 16, 3]
    assert (found["held_out"]["rows"], found["held_out"]["accuracy"]) == (60, 1)
    assert found["predictions"] == ["blue", "green"]
    assert report(families, "--epochs", 1)["rows"] == 243


def test_missing_values_are_counted_aloud(families, report, capsys):
    families.write_text(
        families.read_text() + "NA,blue,A,,blue\nblue,blue,A,A,?\nBlue,blue,A,A,blue\n"
    )
    assert main(["train", str(families), "--epochs", "1"]) == 0
    out, notes = capsys.readouterr()
    assert "rows with missing values: 2 (mother 1, father_blood 1, child 1); 2 left out" in out
    assert "both 'Blue' and 'blue'" in notes
    assert report(families, "--epochs", 1, "--missing", "fill")["rows_left_out"] == 1


@pytest.mark.parametrize(
    ("foot", "rows"),
    [
        ("Total,435,870", 30),
        ("Summe,435,870", 30),
        (",,870", 30),
        (",Grand total:,870", 30),
        ("Mean,14.5,29\nSD,8.8,17.6\nMax,29,58", 30),
        ("Max,29,58", 31),
        ("average,3,6\naverage,4,8", 32),
    ],
)
def test_a_summary_at_the_foot_is_no_case(foot, rows, tmp_path, capsys, uncompiled):
    path = tmp_path / "t.csv"
    cases = [f"{'ab'[n % 2]},{n},{2 * n}" for n in range(30)]
    path.write_text("\n".join(["kind,x,y", *cases, foot]))
    assert main(["train", str(path), "--epochs", "1", "--json"]) == 0
    out, notes = capsys.readouterr()
    assert json.loads(out)["rows"] == rows
    assert ("from line 32 on, is left out" in notes) == (rows == 30)


def test_a_spreadsheets_numbers_and_row_labels(tmp_path, report):
    rows = [f"{i};case {i};{i / 7:.2f};{i % 3};{i / 2 + 9 * (i % 3 == 1)}" for i in range(60)]
    path = tmp_path / "sheet.csv"
    path.write_text("Trial\n\n;name;dose;site;effect\n" + "\n".join(rows).replace(".", ","))
    found = report(path, "--categorical", "site", "--rate", 0.05, "--penalty", 0)
    assert (found["numeric"], list(found["ignored"])) == (["dose"], ["0", "name"])
    assert found["held_out"]["rms_error"] < found["held_out"]["baseline"] / 10


@pytest.mark.parametrize(
    ("name", "target", "expected"),
    [
        ("penguins", "species", {"rows": 344, "rows_left_out": 11}),
        ("sonar", "60", {"rows": 208, "classes": ["M", "R"]}),
        ("winequality-red", "quality", {"rows": 1599, "classes": list("345678")}),
    ],
)
def test_published_tables(name, target, expected, data, report):
    found = report(data / "tables" / f"{name}.csv", "--target", target, "--epochs", 10)
    assert found.items() >= expected.items()
    assert found["held_out"]["accuracy"] > found["held_out"]["baseline"] + 0.1


@pytest.mark.parametrize(
    ("text", "arguments", "message"),
    [
        ("a,b\n1,x\n2,y\n", ["--target", "c"], "no column 'c'. Its columns are 'a', 'b'"),
        ("a,b\n" + "".join(f"{n}.5 mm,{n % 2}\n" for n in range(30)), [], "'a' has 'mm' beside"),
        ("a,b\n1,x\n2,y\n3 cm,x\n", [], "line 4: in column 'a', '3 cm' is not a finite number"),
        ("a,b\nabout 3,x\n1,x\n2,y\n4,y\n", [], "line 2: in column 'a', 'about 3'"),
        ("a,b\noops,x\n1,x\n2,y\n4,y\n", [], "line 2: in column 'a', 'oops'"),
        ("3 cm,1,0\n1,2,0\n2,3,1\n4,5,1\n", [], "line 1: in column '0', '3 cm'"),
        ("a,b\n1,x\n2,y\ninf,x\n", [], "line 4: in column 'a', 'inf'"),
        ("a,b,c\n1,2,x\n2,3,y\n4,5,y\n1,x\n", [], "line 5: 2 cells"),
        ("a,b\n1,x\n2,x\n", [], "has 1 different value,"),
        ("a,b\n1,x\nNA,y\n", [], "1 of its 2 rows can be used"),
        ("a,b\n1,x\n2,y\n", ["--ignore", "a"], "no column is left"),
        ("a,b\n1,x\n2,y\n", ["--test", "25"], "--test is a share"),
    ],
)
def test_bad_tables_are_named(text, arguments, message, tmp_path, capsys):
    (tmp_path / "t.csv").write_text(text)
    assert main(["train", str(tmp_path / "t.csv"), *arguments]) == 1
    assert message in capsys.readouterr().err
