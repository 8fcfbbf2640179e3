"""Every public function and command: small, usual and ten times as large, warm and cold.

It prints each call's processor time, and yields a summary. The calls are in calls.py.
"""

import contextlib
import faulthandler
import gc
import inspect
import io
import os
import re
import resource
import subprocess
import sys
import tempfile
import time
import warnings
from pathlib import Path

import matplotlib.pyplot as plt
import networkx as nx
import numpy as np
import sympy
from threadpoolctl import threadpool_limits

import rings
import rna
from benchmarks.calls import CALLS, COMMANDS, INPUTS, STARTS
from benchmarks.harness import Row, spell
from rna import activations, cli, damage, estimators, models, schedules, viz

TITLE = "Every function and command"
MODULES = [rings, rna, activations, schedules, models, damage, estimators, viz]
CLASSES = [rna.Network, rna.Multilayer, rna.InfiniteLattice, rna.InfiniteNetwork]
HEAVY = "networkx scipy numba sympy flint matplotlib pandas sklearn numpy.ma numpy.random"
SMALL = 8
CAP_SECONDS = 60
# Below this, fixed costs hide how a call grows, so it is tried on more.
FIXED_COST_SECONDS = 4e-3
FOLDER = tempfile.TemporaryDirectory()


def written(name, text):
    path = Path(FOLDER.name, name)
    path.write_text(text)
    return str(path)


def saved(net, suffix):
    rna.save(net, path := f"{FOLDER.name}/net.{suffix}")
    return path


def command(arguments):
    with contextlib.redirect_stdout(io.StringIO()), contextlib.redirect_stderr(io.StringIO()):
        assert cli.main(arguments) == 0, arguments


def prepared(text, scope):
    """Build the inputs that an expression names, and return a function that evaluates it."""
    for name in re.findall(r"(?<![.\w])\w+\b(?!=)", text):
        if name in INPUTS and name not in scope:
            scope[name] = None  # An input's text may spell its own name, as in a file's.
            scope[name] = prepared(INPUTS[name], scope)()
    return eval(f"lambda: ({text})", scope)


def scope_of(n):
    names = {module.__name__.split(".")[-1]: module for module in [*MODULES, sympy]}
    names |= {"np": np, "nx": nx}
    return names | {tool.__name__: tool for tool in (written, saved, command)} | {"n": n}


def seconds_of(text, n):
    call = prepared(text, scope_of(n))
    # Past the cap, this ends the process with a traceback, even from inside a kernel.
    faulthandler.dump_traceback_later(CAP_SECONDS, exit=True)
    began = time.process_time()
    try:
        call()
        return time.process_time() - began
    finally:
        faulthandler.cancel_dump_traceback_later()
        plt.close("all")


def times_of(text, usual):
    """Return the warm times at the three sizes, and print them."""

    def warm(n):
        return min(seconds_of(text, max(n, SMALL)) for _ in range(2))

    times = [warm(SMALL), warm(usual), warm(10 * usual)]
    if usual > 1 and times[2] < FIXED_COST_SECONDS:
        usual *= 10
        times[1:] = times[2], warm(10 * usual)
    shown = "".join(f"{spell(seconds):>10}" for seconds in times)
    print(f"{shown}{times[2] / times[1]:6.1f}×  n={usual:<6} {text}", flush=True)
    return times


def table():
    calls = [(text.strip(), n) for n, lines in CALLS.items() for text in re.split(r"[;\n]", lines)]
    return [call for call in calls if call[0]] + [(f"command({c})", 1000) for c in COMMANDS]


def require_complete():
    typed = set(re.findall(r"\w+", " ".join([*dict(table()), inspect.getsource(saved)])))
    public = {n for m in MODULES for n in m.__all__ if inspect.isroutine(getattr(m, n))}
    reference = (Path(__file__).parents[1] / "docs" / "reference.md").read_text()
    for kind in CLASSES:
        section = reference.split(f"### {kind.__name__}\n")[1].split("###")[0]
        public |= set(re.findall(r"^- `(\w+)\(", section, re.MULTILINE))
    assert not (missing := (public | set(cli.COMMANDS)) - typed), f"Not timed: {missing}"


def bench_warm():
    require_complete()
    plt.switch_backend("agg")
    warnings.filterwarnings("ignore", "Animation was deleted")
    gc.freeze()  # Or some call pays for a walk over all that the imports made.
    # Idle BLAS threads spin, which would count as work.
    with threadpool_limits(1):
        times = {text: times_of(text, usual) for text, usual in table()}
    growth = {text: large / usual for text, (_, usual, large) in times.items() if large > 0.01}
    worst, slowest = max(growth, key=growth.get), max(times, key=lambda text: times[text][0])
    work = f"{len(times)} calls that cover every public function and command"
    yield Row(f"{work}: the median on a small input", np.median([t[0] for t in times.values()]))
    yield Row(f"The slowest on a small input, `{slowest}`", times[slowest][0])
    yield Row(
        f"The worst growth in time for ten times the input, `{worst}`",
        f"{growth[worst]:.0f}×",
        target="about 10×",
    )


def cold_seconds(label, *arguments):
    """Return the processor time of a new Python, once the kernel cache is full, and print it."""
    times, alone = [], os.environ | {"OPENBLAS_NUM_THREADS": "1"}
    for _ in range(2):
        before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
        line = [sys.executable, "-X", "importtime", *arguments]
        done = subprocess.run(line, check=True, capture_output=True, text=True, env=alone)
        times.append(sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before)
    heavy = [name for name in HEAVY.split() if re.search(rf"\| +{name}\n", done.stderr)]
    print(f"{spell(min(times)):>10}  {label}  {' '.join(heavy)}", flush=True)
    return min(times)


def bench_cold():
    floor = cold_seconds("NumPy and networkx", "-c", "import numpy, networkx")
    times = {text: cold_seconds(text, "-c", f"import rna; {text}") for text in STARTS}
    for text in COMMANDS:
        arguments = prepared(text, scope_of(SMALL))()
        label = f"rna {arguments[0]}"
        times[label] = cold_seconds(label, "-m", "rna", *arguments)
    slowest, peer = max(times, key=times.get), "importing NumPy and networkx"
    work = f"Fresh process, {len(times)} small jobs and commands"
    yield Row(f"{work}: the median", np.median([*times.values()]), peer, floor)
    yield Row(f"{work}: the slowest, `{slowest}`", times[slowest], peer, floor)
