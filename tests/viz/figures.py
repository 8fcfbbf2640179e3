"""Networks to draw, and measurements of what Matplotlib really put on the canvas."""

import itertools

import networkx as nx
import numpy as np
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.bezier import BezierSegment

import rna

ODD_NAMES = ["<b>", "a_b^c", "$x$", "50%", "ñandú", 'say "hi" \\N &amp;', "_{", "$"]


def odd_network():
    graph = nx.DiGraph()
    nx.add_cycle(graph, ODD_NAMES, weight=2)
    return rna.Network("Z/3", graph, "x**2")


def two_way_network():
    graph = nx.DiGraph()
    graph.add_weighted_edges_from([("a", "b", 2), ("b", "a", -3), ("a", "a", 5)])
    return rna.Network("Z", graph, "x")


def render(ax):
    canvas = FigureCanvasAgg(ax.figure)
    canvas.draw()
    return np.asarray(canvas.buffer_rgba())


def texts(ax):
    return [text.get_text() for text in ax.texts]


def paths(ax, gid):
    return [p.vertices for c in ax.collections if c.get_gid() == gid for p in c.get_paths()]


def curves(ax):
    """Points along each arc."""
    arcs = (path for c in ax.collections if c.get_gid() == "arcs" for path in c.get_paths())
    return [BezierSegment(path.vertices)(np.linspace(0, 1, 33)) for path in arcs]


def assert_readable(ax):
    """No two texts overlap, no label lies on a node, and nothing leaves the figure."""
    render(ax)
    boxes = [(text.get_text(), text.get_window_extent()) for text in ax.texts]
    for (a, first), (b, second) in itertools.combinations(boxes, 2):
        assert not first.overlaps(second), (a, b)
    nodes = [c.get_paths() for c in ax.collections if c.get_gid() == "nodes"]
    for outline in (path.transformed(ax.transData) for path in itertools.chain(*nodes)):
        assert sum(outline.intersects_bbox(box) for _, box in boxes) <= 1
    page = ax.figure.bbox.padded(1)
    for box in [ax.figure.get_tightbbox().transformed(ax.figure.dpi_scale_trans)] + [
        b for _, b in boxes
    ]:
        assert page.contains(*box.min)
        assert page.contains(*box.max)
