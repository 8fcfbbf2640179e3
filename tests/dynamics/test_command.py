import json

import pytest

from rna.cli import main


@pytest.fixture
def model(tmp_path):
    """A negative loop of two genes, beside sixty inputs."""
    path = tmp_path / "model.bnet"
    path.write_text("a, !b\nb, a & a\nc, a & b\n" + "".join(f"x{v}, x{v}\n" for v in range(60)))
    return str(path)


def report(capsys, *arguments):
    assert main(["attractors", *arguments, "--json", "--limit", "2"]) == 0
    return json.loads(capsys.readouterr().out)


def test_counts_too_large_for_json_numbers_are_exact(model, capsys):
    found = report(capsys, model, "--period", "4")
    assert (found["count"], found["complete"], found["truncated"]) == (str(2**60), True, True)
    assert [len(attractor["states"]) for attractor in found["attractors"]] == [4, 4]
    assert report(capsys, model, "--period", "1")["count"] == 0


def test_sampling_says_that_it_is_incomplete(model, capsys):
    found = report(capsys, model, "--samples", "5")
    assert (found["method"], found["complete"], found["attractors"][0]["share"]) == (
        "sampling",
        False,
        0.2,
    )
    assert main(["attractors", model, "--samples", "5"]) == 0
    assert "at least 5 attractors (sampling)" in capsys.readouterr().out


def test_limits_are_named_as_options(model, capsys):
    assert main(["attractors", model, "--schedule", "asynchronous", "--time-limit", "0.05"]) == 1
    assert "--time-limit" in capsys.readouterr().err
    assert main(["attractors", model, "--limit", "0"]) == 1
    assert "2^60" in capsys.readouterr().err
