import json
import subprocess
import sys

import networkx as nx
import numpy as np
import pytest

import rna
from rna.cli import main
from rna.cli import run as run_command


@pytest.fixture
def swap(tmp_path):
    path = tmp_path / "swap.csv"
    path.write_text("source,target,gain\na,b,2\nb,a,3\n")
    return path


@pytest.fixture
def report(capsys):
    def report(*arguments):
        assert main([*map(str, arguments), "--json"]) == 0
        return json.loads(capsys.readouterr().out)

    return report


def test_run_prints_the_state_and_names_the_weights(swap, capsys):
    arguments = ["run", str(swap), "--ring", "Z/7", "--activation", "x**3+1", "--state", "1,2"]
    assert main(arguments) == 0
    out, err = capsys.readouterr()
    assert out.splitlines()[1:] == ["a\t0", "b\t2"]
    assert "'gain'" in err


@pytest.mark.parametrize(
    "state", ["-1,2", "-1 2", "b=2, a=-1", "a=-1,*=2", "[-1, 2]", '{"b": 2, "a": "-1"}']
)
def test_ways_to_type_a_state(state, swap, report):
    assert report("run", swap, "--ring", "Z", "--state", state)["state"] == [6, -2]


def test_json_is_exact_and_can_be_resumed(swap, report, tmp_path):
    first = report("run", swap, "--ring", "Z", "--state", "1", "--steps", 100)
    assert first["state"] == [str(6**50)] * 2
    (tmp_path / "first.json").write_text(json.dumps(first))
    second = report("run", swap, "--ring", "Q", "--state", f"@{tmp_path}/first.json", "--steps", 2)
    assert second["state"] == [str(6**51)] * 2
    assert report("run", swap, "--ring", "Q", "--state", "1/7,0.1")["state"] == ["3/10", "2/7"]


def test_integers_of_any_length_are_printed(swap, report):
    state = report("run", swap, "--ring", "Z", "--state", "1" * 5000)["state"]
    assert state == ["3" * 5000, "2" * 5000]


def test_the_default_start_is_seeded(swap, report):
    start = report("run", swap)["start"]
    assert start == report("run", swap, "--seed", 0)["start"]
    assert start != report("run", swap, "--seed", 1)["start"]


def test_trajectory_under_a_schedule(swap, report):
    options = [
        "--ring",
        "Z",
        "--state",
        "1",
        "--steps",
        "2",
        "--trajectory",
        "--schedule",
        "sequential:b,a",
    ]
    assert report("run", swap, *options)["trajectory"] == [[1, 1], [6, 2], [36, 12]]


def test_attractors(swap, report, capsys):
    # Two steps multiply by 6 = -1, so all states but zero have period 4.
    found = report("attractors", swap, "--ring", "Z/7", "--limit", 0)
    assert (found["count"], found["truncated"]) == (13, False)
    assert [(a["period"], a["basin_size"]) for a in found["attractors"]] == [(4, 4)] * 12 + [(1, 1)]
    assert main(["attractors", str(swap), "--ring", "Z/7", "--limit=2", "--state-limit=1"]) == 0
    out = capsys.readouterr().out
    assert "11 more attractors" in out
    assert out.count("and 3 more") == 2


def test_attractors_over_an_alphabet(swap, report):
    options = ["--ring", "Z", "--activation", "sign", "--alphabet", "-1..1"]
    found = report("attractors", swap, *options)
    assert sum(attractor["basin_size"] for attractor in found["attractors"]) == 9


def test_connectome_over_z7_agrees_with_the_definition(data, report):
    path = data / "graphs/celegansneural.gml"
    found = report("run", path, "--ring", "Z/7", "--activation", "x**3+1", "--steps", 1000)
    arcs = list(nx.read_gml(path).edges(data="value"))
    state = dict(zip(found["nodes"], found["start"], strict=True))
    for _ in range(1000):
        total = dict.fromkeys(state, 0)
        for u, v, weight in arcs:
            total[v] += weight * state[u]
        state = {node: (x**3 + 1) % 7 for node, x in total.items()}
    assert (found["path"], found["state"]) == ("compiled", list(state.values()))


def test_connectome_over_the_reals_agrees_step_by_step(data, report):
    path = data / "graphs/celegansneural.gml"
    found = report("run", path, "--activation", "tanh", "--steps", 1000, "--trajectory")
    matrix = nx.to_numpy_array(nx.read_gml(path), found["nodes"], weight="value")
    visited = np.array(found["trajectory"])
    assert found["path"] == "compiled"
    assert np.allclose(visited[1:], np.tanh(visited[:-1] @ matrix), rtol=0, atol=1e-12)


@pytest.mark.parametrize(
    ("arguments", "culprit"),
    [
        ("", "COMMAND"),
        ("walk FILE", "walk"),
        ("run absent.csv", "absent.csv"),
        ("run FILE --steps -1", "--steps"),
        ("run FILE --ring Z/1", "1"),
        ("run FILE --ring nonsense", "nonsense"),
        ("run FILE --activation x.real", "x.real"),
        ("run FILE --ring Z --activation 9**9**9**9", "power"),
        ("run FILE --ring Z/7 --activation tanh", "tanh"),
        ("run FILE --weight-key mass", "--weight-key"),
        ("run FILE --schedule sequential:a,z", "'z'"),
        ("run FILE --state 1,2,3", "3 values for 2 nodes"),
        ("run FILE --state a=1", "'b'"),
        ("run FILE --state z=1,*=0", "'z'"),
        ("run FILE --state [1,", "JSON"),
        ("run FILE --ring Z --state 1,0.5", "node 'b'"),
        ("attractors FILE", "alphabet"),
        ("attractors FILE --ring Z --alphabet 0..9999999999", "--alphabet"),
        ("attractors FILE --ring Z/1000000007 --activation x**2", "states"),
    ],
)
def test_bad_input_is_one_line(arguments, culprit, swap, capsys):
    assert main([str(swap) if word == "FILE" else word for word in arguments.split()]) != 0
    out, err = capsys.readouterr()
    assert (out, err.count("\n")) == ("", 1)
    assert culprit in err


def test_interruption_is_one_line(swap, capsys, monkeypatch):
    def interrupt(_):
        raise KeyboardInterrupt

    monkeypatch.setattr(run_command, "execute", interrupt)
    assert main(["run", str(swap)]) == 130
    assert capsys.readouterr().err == "rna: error: interrupted.\n"


def test_a_closed_pipe_is_silent(swap):
    command = [sys.executable, "-m", "rna", "run", swap]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 141)


def test_a_saved_network_and_a_logical_model_bring_their_own_ring(swap, report):
    model = swap.with_name("model.bnet")
    model.write_text("a, 1\nb, a & !b\n")
    rna.save(rna.load(model), model.with_suffix(".rna"))
    for path in (model, model.with_suffix(".rna")):
        (found,) = report("attractors", path)["attractors"]
        assert (found["period"], found["basin_size"]) == (2, 4)


def test_unit_step(data, report):
    path = data / "boolean/bbm158_lambda_phage_multivalued.sbml"
    for options in ([], ["--unit-step"]):
        expected = rna.load(path, unit_step=bool(options)).step([0, 0, 0, 0]).tolist()
        assert report("run", path, "--state", "0", *options)["state"] == expected
        assert (max(expected) == 1) == bool(options)


def test_bias_and_inputs(swap, report):
    start = ["run", swap, "--ring", "Z", "--state", "1,2"]
    assert report(*start, "--bias", "-1")["state"] == [5, 1]
    assert report(*start, "--bias", "b=10", "--inputs", "a")["state"] == [1, 12]
    assert main([*map(str, start), "--inputs", "c"]) == 1
