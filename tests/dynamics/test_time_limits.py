import _thread
import gc
import importlib
import math
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import rings
import rna
from rna import Network, models
from rna._base.deadlines import run_in_child, run_with_alarm, time_limited
from rna.dynamics.solvers import clauses
from rna.dynamics.solvers.encoding import Encoding, Question
from rna.dynamics.spaces import alphabets_of
from rna.engine import forced_path


def by_sat(time_limit):
    net = models.elementary(30, 200)
    with time_limited(time_limit, "Searching"):
        question = Question(net.stages("synchronous"), 11)
        clauses.solutions(Encoding(net, alphabets_of(net)), question, math.inf)


def by_factoring(time_limit):
    net = Network.from_matrix(rings.IntegersMod(2**1277 - 1), [[3]], "x")
    rna.cycle_structure(net, time_limit=time_limit)


def by_aeon(time_limit):
    rna.attractors(models.elementary(30, 150), "asynchronous", time_limit=time_limit)


def by_eigenvalues(time_limit):
    rna.stability(models.random("R", 1500, 3, "tanh", 0), np.zeros(1500), time_limit=time_limit)


ENDLESS = {
    "enumeration": lambda t: rna.fixed_points(
        models.elementary(30, 22), method="enumeration", time_limit=t
    ),
    "diagrams": lambda t: rna.gardens_of_eden(models.life((9, 9)), time_limit=t),
    "sampling": lambda t: rna.sample_attractors(models.elementary(30, 99), seed=0, time_limit=t),
    "SAT": by_sat,
    "factoring": by_factoring,
    "AEON": by_aeon,
    "eigenvalues": by_eigenvalues,
}


@pytest.mark.parametrize("name", ENDLESS)
@forced_path("interpreted")
def test_every_method_stops_at_its_limit_and_on_ctrl_c(name):
    with pytest.raises(rna.TimeLimitError, match=r"time limit of 0\.15 s"):
        ENDLESS[name](0.15)
    gc.collect()  # Python drops an interrupt that lands in an earlier solver's __del__.
    timer = threading.Timer(0.15, _thread.interrupt_main)
    timer.start()
    try:
        with pytest.raises(KeyboardInterrupt):
            ENDLESS[name](100)
    finally:
        timer.cancel()


def test_aeon_works_and_stops_away_from_the_main_thread():
    net = models.budding_yeast()
    with ThreadPoolExecutor(1) as pool:
        found = pool.submit(rna.attractors, net, "asynchronous", method="solver").result()
        assert isinstance(pool.submit(by_aeon, 0.3).exception(), rna.TimeLimitError)
    np.testing.assert_array_equal([a.state for a in found], rna.fixed_points(net))


def test_an_inner_limit_cannot_outlast_an_outer_one():
    with time_limited(0.2, "Outer"), time_limited(100, "Inner"), pytest.raises(TimeoutError):
        run_in_child(time.sleep, 100)


def test_a_child_passes_its_error_on():
    with pytest.raises(ValueError, match="math domain|nonnegative"):
        run_in_child(math.sqrt, -1)


def test_an_alarm_lets_an_import_finish(tmp_path, monkeypatch):
    (tmp_path / "slow_to_load.py").write_text("import time\ntime.sleep(0.2)")
    monkeypatch.syspath_prepend(tmp_path)

    def work():
        importlib.import_module("slow_to_load")
        time.sleep(30)

    with pytest.raises(rna.TimeLimitError), time_limited(0.1, "Waiting"):
        run_with_alarm(work)
    assert sys.modules.pop("slow_to_load")
