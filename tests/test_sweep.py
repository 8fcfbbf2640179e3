import functools
import itertools
import os
import signal
import subprocess
import sys
import threading
import time
from collections import Counter
from fractions import Fraction
from importlib import metadata

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster

import rings
import rna
from rna import models
from rna.sweeps import releases
from rna.sweeps.fingerprint import fingerprint

GRID = {"ring": [rings.IntegersMod(4), rings.IntegersMod(5)], "f": ["x**2", "x + 1"]}
GRID["seed"] = range(6)
serial = functools.partial(rna.sweep, workers=1)


def orbit(ring, f, seed):
    net = models.random(ring, 4, 2, f, seed=seed)
    return {"end": tuple(net.run([1, 0, 2, 3], 5).tolist()), "huge": 3 ** (50 + seed)}


def defined(source, name="f"):
    """Run a notebook's cell."""
    scope = {"__name__": "__main__"}
    exec(source, scope)
    return scope[name]


def loopback_cluster(folder, **options):
    return LocalCluster(
        host="127.0.0.1",
        protocol="tcp",
        threads_per_worker=2,
        dashboard_address=None,
        scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
        local_directory=folder,
        **options,
    )


def note(log, text):
    with open(log, "a") as file:
        file.write(f"{text}\n")


def test_the_table_is_in_grid_order_and_can_be_grouped():
    table = serial(orbit, GRID)
    assert list(table) == ["ring", "f", "seed", "end", "huge"]
    points = list(itertools.product(*GRID.values()))
    assert table.to_numpy().tolist() == [[*point, *orbit(*point).values()] for point in points]
    assert table.groupby("ring").seed.sum().to_dict() == dict.fromkeys(GRID["ring"], 30)


def test_local_cores_give_the_serial_table():
    table = rna.sweep(lambda **point: {**orbit(**point), "process": os.getpid()}, GRID)
    assert os.getpid() not in set(table.pop("process"))
    pd.testing.assert_frame_equal(table, serial(orbit, GRID))


def test_whatever_goes_wrong_at_a_point_is_its_own_row():
    def experiment(k):
        if k == 40:
            os.kill(os.getpid(), signal.SIGKILL)
        if k == 50:
            sys.exit("enough")
        return {"y": threading.Lock() if k == 60 else 2**62 // (k - 30) + 1}

    with pytest.warns(rna.SweepWarning, match="4 of 70 .* k=30: ZeroDivisionError"):
        table = rna.sweep(experiment, {"k": range(70)}, workers=2)
    errors = table.error.dropna()
    assert list(errors.index) == [30, 40, 50, 60]
    for error, cause in zip(errors, ["by zero", "died", "enough", "cannot be sent"], strict=True):
        assert cause in error
    assert table.y.dropna().to_dict() == {
        k: 2**62 // (k - 30) + 1 for k in range(70) if k not in errors
    }


def test_a_dask_cluster_gives_the_serial_table_though_a_worker_is_killed(tmp_path):
    def experiment(ring, f, seed):
        if seed == 4 and not (tmp_path / "killed").exists():
            (tmp_path / "killed").touch()
            os.kill(os.getpid(), signal.SIGKILL)
        return orbit(ring, f, seed)

    with (
        loopback_cluster(tmp_path, n_workers=2) as cluster,
        Client(cluster, set_as_default=False) as client,
    ):
        tables = [rna.sweep(f, GRID, client, tmp_path / "store") for f in (experiment, orbit)]
    assert (tmp_path / "killed").exists()
    for table in tables:
        pd.testing.assert_frame_equal(table, serial(orbit, GRID))
    with pytest.raises(rna.RNAError, match="a running dask"):
        rna.sweep(orbit, GRID, client)


def test_a_cluster_without_workers_is_announced_and_awaited(tmp_path, monkeypatch):
    with loopback_cluster(tmp_path, n_workers=0, processes=False) as cluster:
        monkeypatch.setattr("rna.sweeps.workers.PATIENCE_SECONDS", -1)
        monkeypatch.setattr("rna.sweeps.workers.logger.warning", lambda _: cluster.scale(1))
        with Client(cluster, set_as_default=False) as client:
            assert rna.sweep(lambda k: -k, {"k": [1, 2]}, client).result.tolist() == [-1, -2]


SCRIPT = """
import os, sys, time, rna
NAMES = {"a", "b", "c"}
def experiment(k):
    while k >= 5 and os.path.exists("wait"):
        time.sleep(0.01)
    with open("log", "a") as log:
        log.write(f"{k}\\n")
    time.sleep(0.21 * os.path.exists("wait"))
    return {"y": k * k + len(NAMES)}
print(rna.sweep(experiment, {"k": range(9)}, store="store.db").y.tolist())
"""


def test_a_killed_sweep_resumes_and_leaves_no_workers(tmp_path):
    log, command = tmp_path / "log", [sys.executable, "-c", SCRIPT]
    environment = os.environ | {
        "PYTHONPATH": os.path.dirname(rna.__path__[0]),
        "TMPDIR": str(tmp_path),
    }
    options = {"cwd": tmp_path, "stdout": subprocess.PIPE, "text": True}
    log.touch(), (tmp_path / "wait").touch()
    with subprocess.Popen(command, env=environment | {"PYTHONHASHSEED": "1"}, **options) as first:
        while len(log.read_text().split()) < 5 and first.poll() is None:
            time.sleep(0.05)
        time.sleep(1)
        first.kill()
        first.communicate(timeout=120)  # A surviving worker would hold the pipe open.
    assert not list(tmp_path.glob("rna-sweep-*"))
    log.write_text(""), (tmp_path / "wait").unlink()
    second = subprocess.run(command, env=environment | {"PYTHONHASHSEED": "2"}, **options)
    assert second.stdout == f"{[k * k + 3 for k in range(9)]}\n"
    assert {*"5678"} <= set(log.read_text().split()) < {*"012345678"}


def test_a_store_computes_only_new_points_and_failures(tmp_path):
    log = tmp_path / "log"

    def experiment(a, b):
        note(log, f"{a}{b}")
        return {"q": Fraction(a, b)}

    with pytest.warns(rna.SweepWarning):
        serial(experiment, {"a": [1, 2], "b": [0, 3]}, store=tmp_path)
    log.unlink()
    with pytest.warns(rna.SweepWarning):
        table = serial(experiment, {"b": [3, 0], "a": [2, 5]}, store=tmp_path)
    assert log.read_text().split() == ["53", "20", "50"]
    assert table.q.tolist() == [Fraction(2, 3), Fraction(5, 3), None, None]


@pytest.mark.parametrize(
    "source",
    [
        "f = lambda x: x + @",
        "k = @\nf = lambda x: x + k",
        "f = lambda x, k=@: x + k",
        "f = (lambda k: lambda x: x + k)(@)",
        "def g(x): return x + @\ndef f(x): return [g(y) for y in [x]][0]",
        "def f(x): return @ + f(x - 1) if x else 0",
        "import functools\n@@functools.cache\ndef g(): return @\nf = lambda x: x + g()",
        "import functools\nf = functools.partial(lambda x, k: x + k, k=@)",
        "from functools import *\ng = lambda x, k: k\nf = update_wrapper(partial(g, k=@), g)",
        "import logging, re\nlog, p = logging.getLogger('f'), re.compile('@')\n"
        "f = lambda x: log.debug('') or p.pattern",
        "import numpy as np\nw = np.zeros(5000)\nw[2500] = @\nf = lambda x: w.sum()",
        "import pandas as pd\nt = pd.DataFrame({'a': [@], 'b': ['c']})\nf = lambda x: t.a[0]",
        "class C:\n  @@property\n  def k(self): return @\nf = lambda x: C().k",
        "class C:\n  def __call__(self, x): return self.k\nf = C()\nf.k = @",
        "class C:\n  def g(self, x): return self.k\nc = C()\nc.k = @\nf = c.g",
        "import dataclasses\n@@dataclasses.dataclass\nclass C:\n  k: int = @\nf = lambda x: C().k",
        "import enum\nclass C(enum.Enum):\n  K = @\nf = lambda x: C.K.value",
        "import rings\nr = rings.IntegersMod(@)\nf = lambda x: r.neg(x)",
        "import sympy\ne = sympy.Symbol('s') ** @\nf = lambda x: str(e)",
        "import rna\nn = rna.load([[@]], 'Z')\nf = lambda x: n.step([x])[0]",
        "import networkx as nx\ng = nx.path_graph(@)\nf = lambda x: len(g.edges)",
    ],
)
def test_a_changed_experiment_is_never_taken_for_the_old_one(source, tmp_path):
    def version(k, padding=""):
        return defined(padding + source.replace("@@", "$").replace("@", k).replace("$", "@"))

    for k in "232":
        table = serial(version(k), {"x": [1]}, store=tmp_path / "store")
        assert table.result[0] == version(k)(1)
    used = version("2")
    used(1)
    assert fingerprint(used) == fingerprint(version("2", "# Another cell.\n\n"))


def test_values_that_look_alike_are_other_points(tmp_path):
    values = [1, 1.0, True, "1", (1,), [1], Fraction(1), lambda: 1, lambda: 2]
    values += [rings.GF(8), rings.GF(8, modulus="x^3 + x^2 + 1")]

    def show(v):
        return repr(v() if callable(v) else v)

    for value in values:
        assert serial(show, {"v": [value]}, store=tmp_path).result[0] == show(value)


def test_changes_to_a_module_or_a_data_file_are_noticed(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.chdir(tmp_path)
    f = defined(
        "import rna\ndef f(x):\n import lab\n return lab.K * rna.load('g.mtx').arcs()[2][0]"
    )
    for factor, weight in [(1, 2), (1, 3), (10, 3)]:
        (tmp_path / "lab.py").write_text(f"K = {factor}")
        rna.save(rna.load([[weight]]), "g.mtx")
        assert serial(f, {"x": [0]}, store="store").result[0] == factor * weight
        lab = sys.modules.pop("lab")
    monkeypatch.setitem(sys.modules, "lab", lab)
    g = defined("import lab\nf = lambda x: lab.K")
    for lab.K in (4, 5):
        assert serial(g, {"x": [0]}, store="store").result[0] == lab.K


@pytest.mark.parametrize(
    ("package", "source"),
    [
        ("rna", "f = lambda x: print('computed')"),
        ("numpy", "f = lambda x: print('computed')"),
        ("networkx", "import networkx as nx\nf = lambda x: print('computed') or len(nx.Graph())"),
        ("scikit-learn", "def f(x):\n print('computed')\n if x: import sklearn.svm"),
    ],
)
def test_results_of_another_release_are_kept_apart(
    package, source, tmp_path, monkeypatch, capsys, caplog
):
    def computes():
        releases.release_of.cache_clear()
        serial(defined(source), {"x": [0]}, store=tmp_path)
        return bool(capsys.readouterr().out)

    assert [computes(), computes()] == [True, False]
    with monkeypatch.context() as upgrade:
        version = metadata.version
        upgrade.setattr(metadata, "version", lambda name: version(name) + "+" * (name == package))
        if package == "rna":
            upgrade.setattr(releases, "_source_digest", lambda: "edited")
        assert [computes(), computes()] == [True, False]
    assert f"other releases ({package.replace('scikit-', 'sk')} " in caplog.text
    assert not computes()


@pytest.mark.parametrize("value", [nx.path_graph(3), pd.DataFrame({"a": [1], "b": [2]})])
def test_a_graph_or_a_table_is_one_value(value):
    assert serial(lambda v: v is value, {"v": value}).result.tolist() == [True]


def test_a_damaged_row_is_computed_again(tmp_path):
    store, f = tmp_path / "store", lambda x: x * "right"
    serial(f, {"x": [1]}, store=store)
    store.write_bytes(store.read_bytes().replace(b"right", b"wrong"))
    assert serial(f, {"x": [1]}, store=store).result[0] == "right"


def test_another_file_is_not_overwritten_as_a_store(tmp_path):
    (path := tmp_path / "results.csv").write_text("a,b\n" * 100)
    with pytest.raises(rna.FileError, match="results.csv: cannot be used as a store"):
        serial(orbit, GRID, store=path)
    assert path.read_text() == "a,b\n" * 100


def test_columns_never_hide_one_another():
    with pytest.warns(rna.SweepWarning, match="'failure'"):
        table = serial(lambda n, k: {"error": 1 / n, "n": -n, "k": k}, {"n": [2, 0], "k": "ab"})
    assert list(table) == ["n", "k", "error", "n_result", "failure"]
    assert table.iloc[0, :4].tolist() == [2, "ab", 0.5, -2]


def test_labelled_axes_and_values_that_a_point_could_spoil():
    grid = {"f": {"twice": lambda x: 2 * x}, "rng": [np.random.default_rng(0)]}
    table = serial(lambda f, rng, k: f(rng.random()) + 0 * 9**k, grid | {"k": np.array([1, 99])})
    assert table.f.tolist() == ["twice"] * 2
    assert table.result.tolist() == [2 * np.random.default_rng(0).random()] * 2


def test_progress_is_shown(monkeypatch, capsys):
    monkeypatch.setenv("RNA_PROGRESS", "1")
    monkeypatch.setattr("rna._base.progress.DELAY_SECONDS", -1)
    serial(orbit, GRID)
    assert "Sweep" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((GRID, orbit), "maps the names"),
        ((3, GRID), "a function and then a grid"),
        ((orbit, {"ring": [1], "f": [1], "seeds": [1]}), "axes .*'seeds'.*'seed'"),
        ((orbit, GRID | {"seed": []}), "axis 'seed' has no values"),
        ((orbit, dict.fromkeys(GRID, range(1000))), "limit of 10,000,000 points"),
        ((orbit, GRID, "cluster"), "a running dask"),
        ((lambda g: 0, {"g": [threading.Lock()]}), "cannot be sent to workers.*workers=1"),
        ((lambda g: 0, {"g": [nx.Graph(g=threading.Lock())]}, None, "unused"), "value of 'g'"),
    ],
)
def test_bad_arguments(arguments, message):
    with pytest.raises(rna.RNAError, match=message):
        rna.sweep(*arguments)


def test_a_result_that_a_later_point_changes_is_kept_as_it_was():
    buffer = np.zeros(1)

    def experiment(k):
        buffer[0] = k
        return {"y": buffer}

    assert [y[0] for y in serial(experiment, {"k": range(3)}).y] == [0, 1, 2]


def test_equal_labels_of_different_types_stay_apart():
    labels = [True, 1, 1.0, "1"]
    assert list(map(type, serial(lambda v: 0, {"v": labels}).v)) == [bool, int, float, str]


def test_a_variable_named_in_text_belongs_to_the_experiment(tmp_path):
    for k in (1, 2):
        experiment = eval("lambda x: globals()['K']", {"K": k, "__name__": "__main__"})
        assert serial(experiment, {"x": [0]}, store=tmp_path).result[0] == k


def test_ordinary_results_are_stored_without_pickle(tmp_path, capsys):
    def experiment(ring):
        print("computed")
        net = rna.models.random(ring, 40, 3, "x**2", seed=0)
        row = {"net": net, "field": net.ring, "counts": Counter("aab"), "big": [3**99, None]}
        return row | {"array": np.linspace(0, 1, 99, dtype=np.float32), "half": np.float32(0.5)}

    first, second = (serial(experiment, {"ring": ["GF(4)"]}, store=tmp_path) for _ in range(2))
    assert capsys.readouterr().out == "computed\n"
    for name in first:
        assert type(first[name][0]) is type(second[name][0])
        assert np.all(first[name][0] == second[name][0])


def test_a_stored_pickle_runs_only_if_trusted(tmp_path, capsys, caplog):
    class Loud:
        def __reduce__(self):
            return print, ("unpickled",)

    def run(**options):
        serial(lambda x: Loud(), {"x": [0]}, store=tmp_path, **options)
        return capsys.readouterr().out

    assert run() == run() == ""
    assert "trust_store=True" in caplog.text
    assert run(trust_store=True) == "unpickled\n"
