"""Ctrl-C, threads and forks, each in a process of its own."""

import os
import subprocess
import sys
import textwrap

import pytest

pytestmark = pytest.mark.skipif(os.name != "posix", reason="needs signals and fork")

PRELUDE = """
import os, signal, threading, warnings
import numpy as np, rna
from rna import models
signal.signal(signal.SIGINT, signal.default_int_handler)
def interrupt_after(cpu_seconds):
    signal.signal(signal.SIGPROF, lambda *_: signal.raise_signal(signal.SIGINT))
    signal.setitimer(signal.ITIMER_PROF, cpu_seconds)
rng = np.random.default_rng(0)
X, D = rng.random((1000, 20)), rng.random((1000, 4))
mlp = rna.Multilayer.dense([20, 40, 4], "tanh", seed=0)
"""


def outcome(code, folder=None):
    """Return what a program prints. One that does not stop is ended, and fails the test."""
    command = [sys.executable, "-c", PRELUDE + textwrap.dedent(code)]
    environment = os.environ | {"RNA_THREADS": "2"}
    child = subprocess.run(
        command, env=environment, cwd=folder, capture_output=True, text=True, timeout=180
    )
    assert child.returncode == 0, child.stderr
    return child.stdout.split(), child.stderr


def test_the_compiler_is_left_unlocked_by_an_interrupt_and_by_a_fork():
    words, _ = outcome("""
        import time
        from numba.core.compiler_lock import global_compiler_lock as lock
        from rna.engine.compiled.specialise import _kernel
        kernel, acquire = _kernel(lambda x: x + 1, inner=True, inline=False), lock.acquire
        def acquire_and_interrupt():
            acquire()
            del lock.acquire
            signal.raise_signal(signal.SIGINT)
        lock.acquire = acquire_and_interrupt
        try:
            kernel.compile("int64(int64)")
        except KeyboardInterrupt:
            print(lock.is_locked(), signal.getsignal(signal.SIGINT).__name__, flush=True)

        held = threading.Event()
        def hold():
            with lock:
                held.set()
                time.sleep(0.3)
        threading.Thread(target=hold, daemon=True).start()
        held.wait(5)
        if not os.fork():
            print(lock._lock.acquire(timeout=5), flush=True)
            os._exit(0)
        os.wait()
    """)
    assert words == ["False", "default_int_handler", "True"]


def test_a_library_is_usable_after_an_interrupt_while_it_loads():
    words, _ = outcome("""
        net = models.random("Z/7", 5, 2, "x", seed=0)
        import sys
        class Interrupting:
            def find_spec(self, name, *_):
                if name == "matplotlib.colors":
                    sys.meta_path.remove(self)
                    signal.raise_signal(signal.SIGINT)
        sys.meta_path.insert(0, Interrupting())
        os.environ["MPLBACKEND"] = "agg"
        try:
            rna.viz.draw(net)
        except KeyboardInterrupt:
            print(type(rna.viz.draw(net)).__name__)
    """)
    assert words == ["Axes"]


@pytest.mark.slow
def test_every_long_job_stops_on_an_interrupt():
    words, _ = outcome("""
        chaos = models.random("Z/7", 300, 4, "x**3 + 1", seed=0)
        signs = models.random("Z", 32, 5, "sign", seed=1)
        cubes = rna.Multilayer.dense([6, 5, 3, 2], "x**3 + 1", "Z/11", seed=0)
        glider = dict.fromkeys([(0, 1), (1, 2), (2, 0), (2, 1), (2, 2)], 1)
        def spin(point):
            while True:
                pass
        for job in [
            lambda: chaos.settle(chaos.random_state(0), budget=10**12),
            lambda: rna.attractors(signs, method="enumeration"),
            lambda: rna.attractors(models.random("Z/7", 3000, 6, "x", seed=0), method="algebra"),
            lambda: rna.anneal(models.ising((100, 100)), sweeps=10**6),
            lambda: rna.sweep(spin, {"point": [1]}, workers=1),
            lambda: rna.InfiniteLattice(models.life((4, 4))).run(glider, 10**12),
            lambda: rna.train(mlp, X, D, rate=1e-4, epochs=10**7),
            lambda: rna.solve_weights(cubes, *np.hsplit(rng.integers(11, size=(60, 8)), [6])),
        ]:
            interrupt_after(0.2)
            try:
                result = job()
            except KeyboardInterrupt:
                print("stopped")
            else:
                print("stopped" if result.status in ("interrupted", "unknown") else "finished")
    """)
    assert words == ["stopped"] * 8


@pytest.mark.slow
def test_an_interrupted_command_says_one_line(tmp_path):
    words, complaints = outcome(
        """
        from rna.cli import main
        np.savetxt("t.csv", X[:, :3], delimiter=",", header="a,b,c", comments="")
        training = ["train", "t.csv", "--target", "c", "--epochs"]
        main([*training, "200"])
        interrupt_after(0.5)
        print(main([*training, "10000000"]))
        """,
        tmp_path,
    )
    assert words[-1] == "130"
    assert complaints.endswith("rna: error: interrupted.\n")
    assert all(line.startswith("rna: ") for line in complaints.splitlines())


@pytest.mark.slow
def test_training_and_annealing_agree_across_threads_and_forks():
    words, _ = outcome("""
        import concurrent.futures, multiprocessing
        spins = models.ising((40, 40))
        def job(batch_size):
            if not batch_size:
                return rna.anneal(spins, sweeps=200, restarts=64, seed=0).states.tobytes()
            return rna.train(mlp, X, D, epochs=5, rate=1e-4, batch_size=batch_size).errors.tobytes()
        sizes = [0, 1, 500]
        with concurrent.futures.ThreadPoolExecutor(3) as pool:
            threaded = list(pool.map(job, sizes * 2))
        alone = list(map(job, sizes))
        with multiprocessing.get_context("fork").Pool(2) as pool:
            print(threaded == alone * 2, pool.map(job, sizes) == alone)
    """)
    assert words == ["True", "True"]


def test_threads_may_each_be_the_first_to_need_the_compiler():
    words, _ = outcome("""
        import sys, networkx as nx
        from concurrent.futures import ThreadPoolExecutor
        sys.setswitchinterval(1e-5)
        jobs = [
            lambda: models.max_cut(nx.cycle_graph(300)),
            lambda: rna.train(mlp, X, D, rate=0.001, epochs=20),
            lambda: rna.attractors(models.random("Z/3", 13, 3, "x**2", 0)),
            lambda: models.random("Z/7", 3000, 3, "x**3", 0).run([1] * 3000, 100),
        ]
        with ThreadPoolExecutor(4) as pool:
            print(len(list(pool.map(lambda job: job(), jobs))))
    """)
    assert words == ["4"]
