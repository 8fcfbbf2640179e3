"""How long a notebook waits for a display."""

import rna
from benchmarks.harness import Row, best, run_fresh
from rna import models

TITLE = "Displays"

_FIRST_DISPLAY = """
import time, rna
net = rna.models.budding_yeast()
start = time.perf_counter()
assert net._repr_html_()
print(time.perf_counter() - start)
"""


def display(net):
    """Return a call that shows a network as a notebook does, with nothing cached on it."""
    copies = iter([net.with_parts(net.parts) for _ in range(3)])

    def show():
        fresh = next(copies, net)
        assert repr(fresh)
        assert f"{len(net):,} nodes" in fresh._repr_html_()

    return show


def bench_networks():
    def random(nodes):
        return models.random("Z/7", nodes, 3, "x**3 + 1", seed=0)

    _, small = best(display(random(50)))
    yield Row("Display a random network of 50 nodes, with its drawing", small)
    for kind, net in {
        "a random network": random(10**6),
        "a Life lattice": models.life((1000, 1000)),
    }.items():
        _, seconds = best(display(net))
        work = f"Display {kind} of a million nodes"
        yield Row(work, seconds, "a random one of 50, with its drawing,", small, "≥ 1×")


def bench_first_display():
    seconds = min(float(run_fresh(_FIRST_DISPLAY)) for _ in range(3))
    yield Row("Display the yeast network, as the first display in a process", seconds)


def bench_widget():
    explorer = rna.explore(models.budding_yeast())
    _, seconds = best(explorer.buttons["Step"].click)
    assert explorer.time
    yield Row("Step the yeast network in the widget, and redraw it", seconds)
