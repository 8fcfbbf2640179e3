import json

import numpy as np
import pytest

import rna

GLIDER = [[0, 1, 0], [0, 0, 1], [1, 1, 1]]


@pytest.fixture
def load(tmp_path):
    def load(text, name="pattern.rle", **options):
        (tmp_path / name).write_bytes(text.encode())
        return rna.load_pattern(tmp_path / name, **options)

    return load


def test_published_patterns_give_their_populations(data):
    expected = json.loads((data / "life" / "expected.json").read_text())["patterns"]
    assert set(expected) == {path.name for path in (data / "life").glob("*.rle")}
    for name, facts in expected.items():
        pattern = rna.load_pattern(data / "life" / name)
        assert pattern.rule == facts["rule"]
        state, now = pattern.state, 0
        for time, population in facts["population"].items():
            state, now = pattern.network.run(state, int(time) - now), int(time)
            assert np.asarray(state).sum() == population, (name, time)
        if "period" in facts:
            moving = {"moving": True} if any(facts["shift_xy"]) else {}
            end = pattern.network.settle(pattern.state, **moving)
            assert end.period == facts["period"]
            assert list(getattr(end, "shift", (0, 0)))[::-1] == facts["shift_xy"]


def test_the_acorn_has_633_cells_at_generation_5206(load):
    acorn = load("x = 7, y = 3\nbo$3bo$2o2b3o!")
    assert acorn.network.run(acorn.state, 5206).population == 633


@pytest.mark.parametrize(
    "text",
    [
        "x = 3, y = 3, rule = B3/S23\nbo$2bo$3o!",
        "\ufeff#N Glider\r\n#C Costs $5! x = 1\r\nx=3,y=3,rule=b3/s23\r\nbob$2bo$3o!\r\nThanks!",
        "\n  X = 3, Y = 3, Rule = 23/3\n b o $ 2\nb o $\n#C remark\n\n3o 2$ !",
        "Glider, from a letter\nx = 0, y = 0\n2$2b.A$4.A$2.3A!",
        "#r 23/3\nbo$2bo$3o!",
        "x = 3, y = 3, rule = Life\nbo$2bo$3o",
        "!Name: Glider\n!\n.O.\n..O\nOOO\n",
        "\n.*\r\n..*  \r\n***\r\n\r\n",
        "  .O\n  ..O\n  OOO",
    ],
)
@pytest.mark.parametrize("name", ["a.rle", "a.cells", "a.txt"])
def test_a_glider_however_it_is_written(text, name, load):
    pattern = load(text, name)
    np.testing.assert_array_equal(pattern.state, GLIDER)
    assert pattern.network == rna.InfiniteLattice(rna.models.life((1, 1)))


def test_names_remarks_corners_and_blank_rows(load):
    pattern = load("#N Two\n#O Somebody\n#CXRLE Pos=-5,7 Gen=3\nx = 12, y = 4\no3$11bo!")
    assert (pattern.name, pattern.comments) == ("Two", ("Somebody",))
    assert dict(pattern.state) == {(7, -5): 1, (10, 6): 1}
    drawn = load("!Name: Two\n!Rule: B2/S\nO\n\n..O", "two.cells")
    assert (drawn.name, drawn.rule, dict(drawn.state)) == ("Two", "B2/S", {(0, 0): 1, (2, 2): 1})
    assert load("x = 0, y = 0\n!").state.population == 0


def test_many_states(load):
    pattern = load("x = 5, y = 1, rule = /2/60\nA.X2pAqB!")
    assert np.asarray(pattern.state).tolist() == [[1, 0, 24, 25, 25, 50]]


def test_life_history_keeps_its_live_cells(load):
    pattern = load("x = 4, y = 3, rule = LifeHistory\nBA2D$2BC$AEA!")
    np.testing.assert_array_equal(pattern.state, GLIDER)


@pytest.mark.parametrize(
    ("grid", "surroundings"),
    [
        ("T4+1,3", "KLIJKL DABCDA HEFGHE LIJKLI ABCDAB"),
        ("T4,3+1", "HIJKLA LABCDE DEFGHI HIJKLA LABCDE"),
        ("K4*,3", "ILKJIL DABCDA HEFGHE LIJKLI ADCBAD"),
        ("K4,3*", "DIJKLA LABCDI HEFGHE DIJKLA LABCDI"),
        # Golly 3.3 shifts a twisted edge this way, though its manual draws the other.
        ("K4*+1,3", "LKJILK DABCDA HEFGHE LIJKLI DCBADC"),
        ("K3,4*+1", "LJKLJ IABCG FDEFD CGHIA LJKLJ IABCG"),
        ("C4,3", "ALKJID LABCDI HEFGHE DIJKLA IDCBAL"),
        ("S3", "AADGC AABCG BDEFH CGHII GCFII"),
    ],
)
def test_edges_join_as_in_golly(grid, surroundings, load, rng):
    cells = np.array([[ord(cell) - ord("A") for cell in row] for row in surroundings.split()])
    net = load(f"x = 0, y = 0, rule = B3/S23:{grid}\n!").network
    boxed = rna.models.life(cells.shape, edges="fixed")
    x = net.random_state(rng, 30)
    expected = boxed.step(x.reshape(30, -1)[:, cells])[:, 1:-1, 1:-1]
    np.testing.assert_array_equal(net.step(x), expected)


def test_bounded_grids(load):
    torus = load("x = 3, y = 3, rule = B3/S23:T8,6\nbo$2bo$3o!")
    np.testing.assert_array_equal(torus.state, np.pad(GLIDER, ((2, 1), (3, 2))))
    assert "5 cells under B3/S23:T8,6" in repr(torus)
    assert torus.network.settle(torus.state).period == 96
    box = load("x = 3, y = 3\nbo$2bo$3o!", rule="B3/S23:P8")
    assert box.network.settle(box.state).period == 1
    tube = load("x = 3, y = 3, rule = B3/S23:T0,6\nbo$2bo$3o!")
    assert tube.network.settle(tube.state, moving=True).shift == (0, 6)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("x = 3, y = 3\nbo$2bo$\n3o?!", "line 3, column 3: '\\?'"),
        ("x = 3, y = 3\nbo$2bo", "stops short"),
        ("x = 3, y = 3\nbo$2bo$o", "stops short"),
        ("x = 3, y = 3\nbo$2!", "line 2, column 4"),
        ("x = 3, y = 3\nb0o!", "count 0"),
        ("#C\nx = three, y = 3\no!", "line 2.*header"),
        ("#C\nx = 1, y = 1, rule = B3/S2!\no!", "line 2.*character 6"),
        ("x = 1, y = 1, rule = LifeHistory\nF!", "state 6"),
        ("x = 1, y = 1, rule = WireWorld\nA!", "WireWorld"),
        ("x = 1, y = 1, rule = B3/S23:K4,4\no!", "grid 'K4,4'"),
        ("x = 2, y = 1\nAB!", "column 2 has the state 2"),
        ("x = 5, y = 1, rule = B3/S23:T4,4\n5o!", "outside the grid"),
        ("x = 1, y = 1, rule = B3/S23:Q4\no!", "grid 'Q4'"),
        (".O\n.X.", "line 2, column 2"),
        ("", "no cells"),
        ("#Life 1.06\n0 0", "Life 1.06"),
    ],
)
def test_malformed_patterns(text, message, load):
    with pytest.raises(rna.FileError, match=message):
        load(text)


@pytest.mark.parametrize(
    "text",
    [
        "x = 1, y = 1\n99999999o!",
        "x = 1, y = 1\n" + "9" * 5000 + "bo!",
        "x = 1, y = 1\n" + "99999999$" * 2 + "o!",
        "x = 1000000000, y = 1000000000\no!",
        "x = 1, y = 1, rule = B3/S23:T100000,100000\no!",
    ],
    ids=["cells", "digits", "rows", "header", "grid"],
)
def test_limits(text, load):
    with pytest.raises(rna.TooLargeError, match="line .*limit"):
        load(text)


def test_load_points_to_load_pattern():
    with pytest.raises(rna.FileError, match="load_pattern"):
        rna.load("acorn.rle")
