"""How long a notebook waits for a display."""

import rna
from benchmarks.harness import Row, best
from rna import models

TITLE = "Displays"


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
    for kind, net in {
        "a random network": random(10**6),
        "a Life lattice": models.life((1000, 1000)),
    }.items():
        _, seconds = best(display(net))
        work = f"Display {kind} of a million nodes"
        yield Row(work, seconds, "a random one of 50, with its drawing,", small, "≥ 1×")


def bench_widget():
    explorer = rna.explore(models.budding_yeast())
    _, seconds = best(explorer.buttons["Step"].click)
    assert explorer.time
    yield Row("Step the yeast network in the widget, and redraw it", seconds)
