"""Times rna and its peers on the same inputs, in one run, after checking that they agree."""

import gc
import subprocess
import sys
import time
from dataclasses import dataclass

import numpy as np


@dataclass
class Row:
    """A line of the table. `ours` is seconds or a finished text; the ratio is theirs over ours."""

    work: str
    ours: float | str
    peer: str = ""
    theirs: float | None = None
    target: str = ""

    def cells(self):
        ours = self.ours if isinstance(self.ours, str) else spell(self.ours)
        if self.theirs is None:
            return [self.work, ours, self.peer, "", self.target]
        ratio = self.theirs / self.ours
        shown = f"{ratio:,.0f}×" if ratio >= 20 else f"{ratio:.{2 if ratio < 2 else 1}f}×"
        return [self.work, ours, f"{self.peer} {spell(self.theirs)}", shown, self.target]


def spell(seconds):
    unit, scale = next(
        pair for pair in (("s", 1), ("ms", 1e-3), ("µs", 1e-6), ("ns", 0)) if seconds >= pair[1]
    )
    value = seconds / (scale or 1e-9)
    return f"{value:,.0f} {unit}" if value >= 100 else f"{value:.3g} {unit}"


def best(call, seconds=0.4):
    """Return the call's result, and its best warm time among as many tries as fit in `seconds`."""
    # Thread pools spin for a while after their last job, at the next contestant's cost.
    time.sleep(0.1)
    gc.collect()
    result, times, spent = call(), [], 0
    while not times or spent < seconds:
        began = time.perf_counter()
        call()
        times.append(time.perf_counter() - began)
        spent += times[-1]
    return result, min(times)


def compare(work, ours, peers, *, per=1, check=np.testing.assert_array_equal):
    """Yield a row for each of `peers`, which maps a name to a call or to (call, target).

    check(our result, theirs) must pass. Times are divided by `per`.
    """
    result, seconds = best(ours)
    for name, peer in peers.items():
        call, target = peer if isinstance(peer, tuple) else (peer, "")
        expected, theirs = best(call)
        check(result, expected)
        # A peer that meets a slow spell would flatter us, so rows with a target take turns again.
        for _ in range(3 if target and theirs < 1 else 0):
            seconds, theirs = min(seconds, best(ours)[1]), min(theirs, best(call)[1])
        yield Row(work, seconds / per, name, theirs / per, target)


def close(found, expected):
    np.testing.assert_allclose(found, expected, rtol=1e-6, atol=1e-6)


def run_fresh(code):
    """Run code in a new Python, and return what it printed."""
    return subprocess.run(
        [sys.executable, "-c", code], check=True, stdout=subprocess.PIPE, text=True
    ).stdout


def peak_memory(work, code, limit_gib):
    """Return a row with the time and the peak resident memory of code in a new Python (Linux)."""
    began = time.perf_counter()
    status = run_fresh(f"{code}\nprint(open('/proc/self/status').read())")
    peak = int(status.split("VmHWM:")[1].split()[0]) / 2**20
    return Row(
        work, f"{peak:.2f} GiB, {spell(time.perf_counter() - began)}", target=f"≤ {limit_gib} GiB"
    )
