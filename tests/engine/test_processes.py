"""The kernel cache, other processors, forks and interrupts, each in processes of its own."""

import os
import platform
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest

import rna

JOB = """
import numpy as np, rna
from rna.engine import forced_path
def check(ring="Z/7", size=40):
    net = rna.models.random(ring, size, 4, "x**3 + 1", seed=0)
    x = net.random_state(0, 150)
    with forced_path("compiled"):
        found = net.run(x, 2)
    with forced_path("interpreted"):
        np.testing.assert_array_equal(found[-3:], net.run(x[-3:], 2))
"""
COUNTED = f"""{JOB}
from numba.core import event
with event.install_recorder("numba:run_pass") as passes:
    check()
print("compiled" if passes.buffer else "cached")
"""


def start(code, folder=None, **environment):
    command, environment = [sys.executable, "-c", code], os.environ | environment
    return subprocess.Popen(command, env=environment, cwd=folder, stdout=subprocess.PIPE, text=True)


def finish(process):
    output = process.communicate()[0]
    assert process.returncode == 0
    return output.strip()


@pytest.mark.slow
def test_the_cache_is_shared_renewed_and_survives_damage(tmp_path):
    shutil.copytree(
        Path(rna.__file__).parent, tmp_path / "rna", ignore=shutil.ignore_patterns("__pycache__")
    )

    def job(cache=tmp_path / "cache", **environment):
        return start(COUNTED, tmp_path, NUMBA_CACHE_DIR=str(cache), **environment)

    assert "compiled" in [finish(process) for process in [job(), job()]]
    assert finish(job()) == "cached"
    for suffix in ("nbc", "nbi"):
        for file in (tmp_path / "cache").rglob(f"*.{suffix}"):
            file.write_bytes(file.read_bytes()[:100])
        assert finish(job()) == "compiled"
    assert finish(job()) == "cached"
    with (tmp_path / "rna/engine/compiled/vectors.py").open("a") as callee:
        callee.write("# Changed.\n")
    assert finish(job()) == "compiled"
    # A file in a folder's place stops even root from writing there.
    blocked = tmp_path / "rna/engine/kernels/__pycache__"
    shutil.rmtree(blocked, ignore_errors=True)
    blocked.touch()
    assert finish(job(blocked, HOME=str(blocked), XDG_CACHE_HOME=str(blocked))) == "compiled"


@pytest.mark.slow
@pytest.mark.parametrize("features", ["", "+sse2,+ssse3,+avx,+avx2"], ids=["portable", "AVX2"])
def test_other_processors(features):
    from llvmlite.binding import get_host_cpu_features

    if features and not (platform.machine() == "x86_64" and get_host_cpu_features()["avx2"]):
        pytest.skip("this processor has no AVX2")
    names = "Z/7", "Z/13", "Z/101", "GF(256)", "Z/65521"
    code = f"{JOB}\nfor ring in {names}: check(ring)\nprint('agreed')"
    assert finish(start(code, NUMBA_CPU_NAME="generic", NUMBA_CPU_FEATURES=features)) == "agreed"


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_threads_survive_a_fork_and_other_threads():
    code = f"""{JOB}
import multiprocessing, concurrent.futures
net = rna.models.random("Z/7", 3000, 4, "x**3 + 1", seed=0)
x = net.random_state(0, 600)
def total(_): return int(net.run(x, 30).sum())
first = total(0)
with multiprocessing.get_context("fork").Pool(1) as pool:
    totals = pool.map(total, [0])
with concurrent.futures.ThreadPoolExecutor(3) as pool:
    print(set(totals) | set(pool.map(total, range(6))) == {{first}})
"""
    assert finish(start(code, RNA_THREADS="2")) == "True"


@pytest.mark.skipif(os.name != "posix", reason="needs signals")
def test_an_endless_run_shows_progress_and_stops_on_an_interrupt():
    code = f"""{JOB}
import signal, sys, rna._base.progress
signal.signal(signal.SIGINT, signal.default_int_handler)
rna._base.progress.DELAY_SECONDS, sys.stderr = 0, sys.stdout
net = rna.models.random("Z/7", 3000, 4, "x**3 + 1", seed=0)
try:
    net.run(net.random_state(0, 600), 10**7)
except KeyboardInterrupt:
    print("stopped", net.explain().path)
"""
    process = start(code, RNA_PROGRESS="1", PYTHONUNBUFFERED="1")
    assert "Running" in process.stdout.read(10)
    process.send_signal(signal.SIGINT)
    assert finish(process).endswith("stopped compiled")
