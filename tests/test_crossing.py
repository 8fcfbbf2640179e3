"""Ring × kind of network × schedule × operation.

Each cell is checked against the plain definition, or is refused. The refusals are declared here
from the mathematics, so an unexpected success fails as an unexpected refusal does.
"""

import functools
import itertools
import math
import pickle
import tempfile
from dataclasses import dataclass
from pathlib import Path

import networkx as nx
import numpy as np
import pytest
import sympy

import rings
import rna
from rings import GF, Integers, IntegersMod, Rationals, Reals
from rna import damage, models, schedules
from tests.every_ring import Clock, Gaussian, Parity, Subsets
from tests.oracle import plain_step


class Four(rings.Ring):
    """GF(4) as a user would write it: its element 2 is not 1 + 1."""

    zero, one = 0, 1

    def add(self, a, b):
        return a ^ b

    def mul(self, a, b):
        return a and b and (a + b - 2) % 3 + 1

    def neg(self, a):
        return a

    def elements(self):
        return range(4)


# ordered: elements compare. real: an algebra over R or Q. numbers: a ring of real numbers.
# semiring: no subtraction. skew: not commutative. symbols: SymPy's expressions.
# singular: infinite, and its typical weight divides zero.
# diophantine: no search finds the roots of its polynomials.
# tower: built on a family that is here already, and so crossed with the Multilayer alone.
RINGS = {
    Reals(): "ordered real numbers",
    Reals("float32"): "ordered real numbers",
    Rationals(): "ordered real numbers",
    Integers(): "ordered numbers",
    rings.Complexes(): "real",
    IntegersMod(2): "",
    IntegersMod(6): "ordered",
    IntegersMod(2**64): "ordered",
    GF(4): "",
    rings.GaloisRing(2, 2, 2): "",
    rings.Quotient(IntegersMod(3), "x^2"): "",
    rings.Quotient(Rationals(), "x^2 - 2"): "real",
    rings.Symbolic(): "ordered symbols",
    rings.Symbolic(characteristic=3): "ordered symbols",
    rings.MaxPlus(): "semiring ordered tropical",
    rings.MinPlus(): "semiring ordered tropical",
    rings.Booleans(): "semiring ordered",
    rings.Quaternions(): "real skew",
    rings.Duals(Rationals()): "real",
    rings.Tessarines(IntegersMod(2)): "",
    rings.SplitComplexes(): "real",
    rings.Clifford(Integers(), 1, 1): "skew",
    rings.Matrices(Rationals(), 2): "real skew",
    rings.Matrices(IntegersMod(2), 2): "skew",
    rings.Algebra(Integers(), [[[1, 0], [0, 0]], [[0, 0], [0, 1]]]): "singular",
    rings.Product(IntegersMod(2), IntegersMod(3)): "",
    rings.Product(Integers(), Rationals()): "",
    rings.from_sympy(sympy.ZZ_I): "",
    rings.Matrices(rings.Complexes(), 2): "real skew tower",
    rings.Product(Reals(), rings.Complexes(), rings.Quaternions()): "real skew tower",
    rings.Duals(rings.Symbolic()): "tower",
    rings.Duals(rings.Product(Integers(), Rationals())): "tower diophantine",
    Clock(6): "",
    Gaussian(): "skew",  # It commutes, but does not say so.
    Four(): "labelled",
    Subsets(): "semiring",
    rings.Quotient(Parity(), ["odd", "odd", "odd"]): "",
}


def digraph(*arcs):
    graph = nx.DiGraph()
    graph.add_weighted_edges_from(arcs)
    return graph


def general():
    graph = digraph(("i", "a", 1), ("a", "b", 2), ("b", "b", 3), ("i", "b", 1))
    activations = {"a": "x**2 + x", "b": "x"}
    return rna.Network("Z", graph, activations, bias={"a": 1}, inputs=["i"], outputs=["b"])


def multilayer():
    graph = digraph(("i", "h", 1), ("h", "o", 2), ("i", "o", 1))
    return rna.Multilayer("Z", graph, "x**2 + x", bias={"h": 1})


def unrolled():
    return rna.unroll(rna.Network("Z", digraph(("s", "s", 2)), "x**2 + x", bias=1), 2)


def composition():
    unit = rna.Network("Z", digraph(("i", "o", 2)), "x**2 + x", inputs=["i"], outputs=["o"])
    return rna.series(unit, unit.replace(weights=1, bias={"o": 1}))


def logical():
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, "model.bnet")).write_text("a, !b\nb, a & s\n")
        return rna.load(path)


def number(ring, n):
    """The image of an integer: itself in a tropical ring, and elsewhere 1 + … + 1."""
    if "tropical" in RINGS[ring]:
        return float(n)
    total = functools.reduce(ring.add, [ring.one] * abs(n), ring.zero)
    return ring.neg(total) if n < 0 else total


def square_plus(ring, a):
    return ring.add(ring.mul(a, a), a)


def identity(ring, a):
    return a


def among(*codes):
    def function(ring, a):
        # A number in a formula that is one of a user's own elements means that element.
        own = ring.elements() if "labelled" in RINGS[ring] else ()
        return number(ring, int(any(ring.eq(a, n if n in own else number(ring, n)) for n in codes)))

    return function


def stepping(low):
    return lambda ring, a: number(ring, 1 if ring.lift(a) >= 0 else low)


def digits(*wanted):
    def function(ring, a):
        code = ring.lift(a, signed=False)
        return number(ring, int(all(code // 2**k % 2 == bit for k, bit in enumerate(wanted))))

    return function


# HPP: head-on pairs turn. A node's own direction is the lowest binary digit of its net input.
collision = among(*(n for n in range(16) if {5: 10, 10: 5}.get(n, n) & 1))


@dataclass(frozen=True)
class Kind:
    build: object
    functions: object
    # smooth: its activations are polynomials. compares: they need an order.
    # codes: a net input spells out its neighbours in binary. signed: it has negative weights.
    traits: str


KINDS = {
    "general": Kind(general, {"a": square_plus, "b": identity}, "smooth"),
    "multilayer": Kind(multilayer, square_plus, "smooth acyclic"),
    "unrolled": Kind(unrolled, square_plus, "smooth acyclic"),
    "composition": Kind(composition, square_plus, "smooth acyclic"),
    "lattice": Kind(lambda: models.linear("Z", 2, [1, 1, 2]), identity, "smooth affine"),
    "automaton": Kind(lambda: models.elementary(110, 3), among(1, 2, 3, 5, 6), "codes"),
    "gas": Kind(lambda: models.hpp((1, 1)), collision, "codes"),
    "logical": Kind(logical, {"a": digits(0), "b": digits(1, 1)}, "codes compares"),
    "threshold": Kind(
        lambda: models.threshold(digraph(("a", "b", -1), ("b", "a", 1))),
        stepping(0),
        "signed compares",
    ),
    "hopfield": Kind(lambda: models.hopfield([[1, -1, 1]]), stepping(-1), "signed compares"),
}

SCHEDULES = {
    "synchronous": lambda nodes: schedules.synchronous,
    "sequential": lambda nodes: schedules.sequential(nodes[::-1]),
    "blocks": lambda nodes: schedules.blocks(nodes[1:], nodes[:1]),
    "block_parallel": lambda nodes: schedules.block_parallel(nodes[-1:], nodes[:-1]),
    "random_order": lambda nodes: schedules.random_order,
    "asynchronous": lambda nodes: schedules.asynchronous,
}


class Pair:
    """A kind of network over a ring, with its plain definition. States are tuples of elements."""

    def __init__(self, ring, name):
        self.ring, self.name, self.kind = ring, name, KINDS[name]
        self.traits = {*RINGS[ring].split(), *self.kind.traits.split()}

    def has(self, *traits):
        return self.traits.issuperset(traits)

    @functools.cached_property
    def net(self):
        ring, net = self.ring, self.kind.build().over(self.ring)
        if not self.has("smooth"):
            return net
        if not self.has("numbers"):
            # Images of integers all commute, and would hide a product taken on the wrong side.
            net = net.replace(weights={self.last_arc(net): self.typical(1)})
        if ring.size and net.inputs:
            letters = [self.typical(2), ring.one][: 1 if ring.size > 9 else 2]
            net = net.replace(alphabet={net.inputs[0]: letters})
        return net

    @staticmethod
    def last_arc(net):
        """The arc between two nodes that come as late as possible."""
        arcs = (arc for arc in net.weights if arc[0] != arc[1])
        return max(arcs, key=lambda arc: sum(map(list(net.nodes).index, arc)))

    def typical(self, seed):
        ring = self.ring
        if self.has("numbers"):
            return number(ring, 1)
        drawn = ring.sample(np.random.default_rng(seed), 20)
        return next((a for a in drawn if a not in (ring.zero, ring.one)), ring.one)

    @functools.cached_property
    def start(self):
        if self.has("smooth"):
            return (self.typical(2), *[self.ring.one] * (len(self.net) - 1))
        return tuple(letters[place % 2] for place, letters in enumerate(self.alphabets))

    @functools.cached_property
    def alphabets(self):
        """What each node can hold, where that is finite."""
        if self.ring.size and (self.has("smooth") or self.name == "threshold"):
            return list(self.net.alphabets.values())
        letters = (-1, 1) if self.name == "hopfield" else (0, 1)
        return [[number(self.ring, n) for n in letters]] * len(self.net)

    @property
    def reached(self):
        """What each node can hold once it has been updated."""
        if self.name == "threshold":
            return [[number(self.ring, 0), number(self.ring, 1)]] * len(self.net)
        return self.alphabets

    def function(self, node):
        functions = self.kind.functions
        chosen = functions.get(node, identity) if isinstance(functions, dict) else functions
        return functools.partial(chosen, self.ring)

    def step(self, x, schedule=schedules.synchronous, net=None):
        net = net or self.net
        return tuple(plain_step(net, self.functions, x, schedule))

    @functools.cached_property
    def functions(self):
        return {node: self.function(node) for node in self.net.nodes}

    def successors(self, x, schedule):
        """Yield every state that one step may give."""
        nodes = self.net.nodes
        if schedule.kind == "random_order":
            for order in itertools.permutations(nodes):
                yield self.step(x, schedules.sequential(order))
        elif schedule.kind == "asynchronous":
            for node in set(nodes) - set(self.net.inputs):
                yield self.step(x, schedules.blocks([node]))
        else:
            yield self.step(x, schedule)

    def array(self, x):
        shape = (*self.net.parts.wiring.shape, *self.ring.element_shape)
        return self.ring.from_elements(x).reshape(shape)

    def state(self, array):
        return tuple(self.ring.to_elements(array))

    def same(self, x, y):
        return all(itertools.starmap(self.ring.close, zip(x, y, strict=True)))

    @functools.cached_property
    def layered(self):
        """The network itself if it is acyclic, and otherwise one step of it."""
        if self.has("acyclic"):
            return rna.Multilayer.from_network(self.net)
        return rna.unroll(self.net, 1, inputs="state")

    def forward(self, net, arc=None, direction=None):
        """Return each node of `layered` at the start, and its rate of change with a weight."""
        ring, tied = self.ring, self.tied_to(net, arc)
        y = dict(zip(net.inputs, self.start, strict=False))
        rate = dict.fromkeys(net.inputs, ring.zero)
        for v in itertools.chain(*net.layers[1:]):
            a, da = net.bias[v], ring.zero
            for u in net.graph.predecessors(v):
                a = ring.add(a, ring.mul(net.weights[u, v], y[u]))
                da = ring.add(da, ring.mul(net.weights[u, v], rate[u]))
                da = ring.add(da, ring.mul(direction, y[u])) if (u, v) in tied else da
            function = self.function(v if self.has("acyclic") else v[0])
            y[v], rate[v] = function(a), da
            if function.func is square_plus:
                rate[v] = ring.add(ring.add(ring.mul(a, da), ring.mul(da, a)), da)
        return y, rate

    def tied_to(self, net, arc):
        if arc is None:
            return []
        if self.name == "lattice":
            return [arc, tuple((1 - site, time) for site, time in arc)]
        return list(net.weights) if self.name == "unrolled" else [arc]

    @functools.cached_property
    def arc(self):
        """The arc of `layered` that derivatives are taken by."""
        net = self.layered
        return next(arc for arc in net.weights if self.has("acyclic") or arc[1] in net.outputs)

    def case(self, targets=None):
        """Return X and D for `layered`: the start, and by default targets of 1."""
        net, ring = self.layered, self.ring
        rows = self.start[: len(net.inputs)], targets or [ring.one] * len(net.outputs)
        return [ring.from_elements(row)[None] for row in rows]


def run(pair, schedule, folder):
    path = pair.net.trajectory(pair.array(pair.start), 2, schedule, seed=0)
    states = [pair.state(x) for x in path]
    assert pair.same(states[0], pair.start)
    for x, y in itertools.pairwise(states):
        assert any(pair.same(y, z) for z in pair.successors(x, schedule))
    assert pair.same(pair.state(pair.net.run(path[0], 2, schedule, seed=0)), states[2])


def settle(pair, schedule, folder):
    budget, x = 6, pair.array(pair.start)
    if schedule.is_random:
        # The same seed retraces the same run, which settles if it meets a fixed point.
        ends = pair.state(pair.net.run(x, budget, schedule, seed=0))
        expected = (ends, None, 1) if pair.same(ends, pair.step(ends)) else None
    else:
        orbit, expected = [pair.start], None
        while len(orbit) <= budget and not expected:
            y = pair.step(orbit[-1], schedule)
            met = ((z, t, len(orbit) - t) for t, z in enumerate(orbit) if pair.same(z, y))
            expected = next(met, None)
            orbit.append(y)
    if expected is None:
        with pytest.raises(rna.NotSettledError, match="budget of 6 steps"):
            pair.net.settle(x, schedule, budget=budget, seed=0)
        return
    found = pair.net.settle(x, schedule, budget=budget, seed=0)
    assert pair.same(pair.state(found.state), expected[0])
    assert found.period == expected[2]
    assert schedule.is_random or found.transient == expected[1]


def attractors(pair, schedule, folder):
    # A copy, since a network that has been interpreted for long enough is compiled.
    found = rna.attractors(pair.net.replace(), schedule)
    if pair.alphabets[-1] == range(2**64):
        # Too many to list: the largest must be a cycle, and basins must share out every state.
        x, period = found[0].state, found[0].period
        assert pair.state(pair.net.run(x, period, schedule, seed=0)) == pair.state(x)
        if pair.has("smooth") and not schedule.is_random:
            states = math.prod(a.stop if isinstance(a, range) else len(a) for a in pair.alphabets)
            assert sum(count * basin for count, _, _, basin in found.kinds) == states
        return
    states = list(itertools.product(*pair.alphabets))
    graph = nx.DiGraph((x, y) for x in states for y in pair.successors(x, schedule))
    basins = {
        frozenset(end): len(nx.ancestors(graph, next(iter(end)))) + 1
        for end in nx.attracting_components(graph)
    }
    expected = dict.fromkeys(basins) if schedule.is_random else basins
    assert {frozenset(map(pair.state, each.states)): each.basin_size for each in found} == expected


def fixed_points(pair, schedule, folder):
    found = rna.fixed_points(pair.net, schedule)
    if pair.has("smooth") and not 0 < (pair.ring.size or 0) < 2**32:
        # Too many states to try. Each that is found must be fixed, and their number is known.
        for x in map(pair.state, [*found[:4], found[-1]] if found.count else []):
            assert pair.same(pair.step(x, schedule), x)
        if pair.has("acyclic"):
            assert found.count == math.prod(map(len, pair.alphabets[: len(pair.net.inputs)]))
        elif pair.has("affine"):
            # Each site adds a multiple of the other to itself, so 0 is fixed, and as a rule alone.
            assert pair.state(found[0]) == (pair.ring.zero,) * 2
            assert pair.ring.size or found.count == 1
        else:
            # b = 3b + c has two solutions if c is even, and otherwise none.
            (i,) = pair.alphabets[0]
            c = pair.step((i, pair.step((i, 0, 0))[1], 0))[2]
            assert found.count == (0 if c % 2 else 2)
        return
    expected = {x for x in itertools.product(*pair.reached) if pair.step(x, schedule) == x}
    assert (found.count, set(map(pair.state, found))) == (len(expected), expected)


def assert_is_gradient(pair, g):
    """Hold ∂E/∂w to the rate at which the outputs change, carried forwards."""
    ring, net = pair.ring, pair.layered
    is_vector = ring.coordinates and (pair.has("real") or pair.has("skew"))
    direction = pair.typical(3) if is_vector else ring.one
    y, rate = pair.forward(net, pair.arc, direction)
    misses, rates = [ring.sub(y[v], ring.one) for v in net.outputs], [rate[v] for v in net.outputs]
    if is_vector:
        found, expected = (
            np.dot(*(ring.unpack(ring.from_elements(side)) for side in sides))
            for sides in (([g], [direction]), (misses, rates))
        )
        if n := ring.characteristic:
            found, expected = found % n, expected % n
        assert float(found) == pytest.approx(float(expected))
    else:
        assert ring.close(g, ring.dot(misses, rates))


def require_acyclic(pair, operation, *arguments):
    if not pair.has("acyclic"):
        with pytest.raises(rna.NetworkError, match="cycle"):
            operation(pair.net, *arguments)


def gradient(pair, schedule, folder):
    require_acyclic(pair, rna.gradient, *pair.case())
    assert_is_gradient(pair, rna.gradient(pair.layered, *pair.case()).weights[pair.arc])


def train(pair, schedule, folder):
    require_acyclic(pair, rna.train, *pair.case())
    ring, net = pair.ring, pair.layered
    trained = rna.train(net, *pair.case(), rate=1, epochs=1).network
    change = ring.sub(net.weights[pair.arc], trained.weights[pair.arc])
    assert_is_gradient(pair, change)
    if not pair.net.inputs:
        recurrent = rna.train(pair.net, *pair.case(), rate=1, epochs=1, steps=1).network
        assert recurrent == rna.roll(trained, pair.net)


def solve_weights(pair, schedule, folder):
    require_acyclic(pair, rna.solve_weights, *pair.case())
    net = pair.layered
    outputs = pair.forward(net)[0]
    targets = [outputs[v] for v in net.outputs]
    fit = rna.solve_weights(net.replace(weights=pair.ring.one), *pair.case(targets))
    if pair.has("diophantine"):
        assert (fit.status, "Hilbert's tenth problem" in fit.reason) == ("unknown", True)
        return
    assert fit.status == "found", fit.reason
    outputs = pair.forward(fit.network)[0]
    assert pair.same([outputs[v] for v in net.outputs], targets)
    if not pair.net.inputs:
        blank = pair.net.replace(weights=pair.ring.one)
        fit = rna.solve_weights(blank, *pair.case(targets), steps=1)
        assert pair.same(pair.step(pair.start, net=fit.network), targets)


def evaluated(ring, expression, values):
    if expression.is_Symbol:
        return values[expression.name]
    if expression.is_Integer:
        return number(ring, int(expression))
    if expression.is_Pow:
        return functools.reduce(
            ring.mul, [evaluated(ring, expression.base, values)] * int(expression.exp)
        )
    operation = {sympy.Add: ring.add, sympy.Mul: ring.mul}[expression.func]
    return functools.reduce(operation, (evaluated(ring, arg, values) for arg in expression.args))


def derivative(pair, schedule, folder):
    net, (u, v) = pair.layered, pair.arc
    output = v if v in net.outputs else net.outputs[0]
    require_acyclic(pair, rna.derivative, "E", f"y[{pair.net.nodes[0]}]")
    found = rna.derivative(net, f"y[{output}]", f"w[{u},{v}]", form="expanded")
    y, rate = pair.forward(net, pair.arc, pair.ring.one)
    values = {f"y[{x}]": y[x] for x in net.inputs} | {f"b[{x}]": b for x, b in net.bias.items()}
    values |= {f"w[{u},{v}]": w for (u, v), w in net.weights.items()}
    expected = rate[output] if pair.has("smooth") else pair.ring.zero
    assert pair.ring.close(evaluated(pair.ring, found, values), expected)


def check_derivative(pair, schedule, folder):
    net = pair.layered
    u, v = pair.last_arc(net)
    a, w = f"a[{v}]", f"w[{u},{v}]"
    claim = f"{a}*{w} + {w}*{a} + {w}" if pair.has("acyclic") else w if pair.has("smooth") else "0"
    for formula, verdict in ((claim, "proved"), (f"{claim} + 1", "refuted")):
        found = rna.check_derivative(net, formula, f"y[{v}]", f"y[{u}]")
        assert found.verdict == verdict, found.reason


def check_gradient(pair, schedule, folder):
    ring, net = pair.ring, pair.layered
    right = rna.gradient(net, *pair.case()).weights[pair.arc]
    wrong = ring.add(right, ring.one) if ring.is_exact else ring.add(right, right)
    for g, verdict in ((right, "agrees"), (wrong, "differs")):
        assert rna.check_gradient(net, {pair.arc: g}, *pair.case()).verdict == verdict


def harm(pair, schedule, folder):
    net, x = pair.net, pair.array(pair.start)
    arc = pair.last_arc(net)
    cut, dead = damage.cut_arcs(net, [arc]), damage.remove_nodes(net, [arc[1]])
    shaken = damage.perturb_weights(net, 1, seed=0)
    assert set(cut.weights) == set(net.weights) - {arc}
    assert set(dead.weights) == {ends for ends in net.weights if arc[1] not in ends}
    assert set(shaken.weights) == set(net.weights)
    assert shaken != net
    # A weight that has become a symbol cannot be compared, so no jump can be evaluated.
    for harmed in (cut, dead, shaken)[: 2 if pair.has("symbols") and not pair.has("smooth") else 3]:
        assert pair.same(pair.state(harmed.step(x)), pair.step(pair.start, net=harmed))
    assert pair.state(damage.corrupt(net, x[None], 1, seed=0)) != pair.start
    found = damage.curve(net, x[None], levels=[0, 1], trials=1, steps=2, seed=0)
    assert found.mean[0] == 1 >= found.mean[1]


def display(pair, schedule, folder):
    from rna import viz
    from rna.viz.displays import rendered

    net = pair.net
    # This is the display without the guard that would fall back on the plain repr.
    assert str(rendered(net)) == net._repr_html_()
    assert viz.to_dot(net).count("->") >= len(net.weights)
    assert ":=" in viz.to_latex(net)
    assert viz.to_tikz(net).count(r"\node") >= len(net)
    assert str(pair.ring) in repr(net)


def draw(pair, schedule, folder):
    from matplotlib.figure import Figure

    from rna import viz

    net, x = pair.net, pair.array(pair.start)
    drawing, history = Figure().subplots(2)
    texts = {text.get_text().partition("\n")[0] for text in viz.draw(net, x, ax=drawing).texts}
    assert texts >= set(map(str, net.nodes))
    (image,) = viz.space_time(net, x, 2, ax=history).images
    assert math.prod(image.get_array().shape[:2]) == 3 * len(net)


def assert_is_copy(pair, copy):
    assert copy == pair.net
    assert pair.same(pair.state(copy.step(pair.array(pair.start))), pair.step(pair.start))


def save(pair, schedule, folder):
    rna.save(pair.net, path := folder / "net.rna")
    assert_is_copy(pair, rna.load(path, ring=pair.ring))


def pickled(pair, schedule, folder):
    assert_is_copy(pair, pickle.loads(pickle.dumps(pair.net)))


def stepped(net, x):
    return {"state": net.step(x), "copy": net}


def sweep(pair, schedule, folder):
    grid = {"net": [pair.net], "x": {"start": pair.array(pair.start)}}
    for _ in ("computed", "read back"):
        table = rna.sweep(stepped, grid, workers=1, store=folder / "sweep.db")
        assert pair.same(pair.state(table["state"][0]), pair.step(pair.start))
        assert table["copy"][0] == pair.net


def no_network(pair):
    """Return the words of the refusal, if the triple has no image over the ring."""
    ring = pair.ring
    if pair.has("signed", "semiring") and not pair.has("tropical"):
        return "no negatives"
    if pair.has("codes") and ring == rings.Booleans():
        return "holds only 0 and 1"
    if pair.has("compares") and not pair.has("ordered"):
        return "no (useful )?order|2 is 0"
    return None


def refusal(pair, operation, schedule):
    """Return the words in which the mathematics refuses a cell, or None if it must work."""
    ring = pair.ring
    operation = gradient if operation is check_gradient else operation
    if operation in (attractors, fixed_points):
        is_terminal = operation is attractors and schedule in ("random_order", "asynchronous")
        is_algebra = pair.has("affine") and not is_terminal
        if operation is fixed_points and (pair.has("affine") or ring.size):
            return "infinitely many fixed points" if pair.has("affine", "singular") else None
        if pair.has("smooth") and not ring.size:
            return "infinitely many values"
        if pair.has("smooth") and ring.size > 2**32 and not (is_algebra or pair.has("acyclic")):
            return "has .* states"
    if operation is harm and pair.has("tropical", "codes", "compares"):
        # A dead node's net input is the ring's zero, which is infinite and has no digits.
        return "net input -?inf"
    if operation is train and not pair.has("real"):
        return "no descent"
    if operation in (gradient, derivative, check_derivative) and pair.has("semiring"):
        return "no subtraction"
    if operation in (gradient, train) and not pair.has("smooth"):
        return "no derivative"
    if operation in (derivative, check_derivative) and not pair.has("smooth"):
        # Among real numbers a jump has the slope 0, piece by piece.
        return None if pair.has("numbers") or ring == rings.Symbolic() else "no derivative"
    return None


JOBS = [
    *itertools.product([run, settle, attractors], SCHEDULES),
    # No other schedule has fixed points of its own.
    *itertools.product([fixed_points], ["synchronous", "block_parallel"]),
]
QUICK = [gradient, train, harm, save, pickled]
COSTLY = [solve_weights, derivative, check_gradient, check_derivative, display, draw, sweep]


def cells():
    for ring, name in itertools.product(RINGS, KINDS):
        pair = Pair(ring, name)
        if pair.has("tower") and name != "multilayer":
            continue
        jobs = [*JOBS, *((job, "") for job in QUICK + COSTLY)]
        for operation, schedule in jobs[:1] if no_network(pair) else jobs:
            label = "-".join(filter(None, [f"{ring!s:.30}", name, operation.__name__, schedule]))
            is_long = operation is attractors and pair.has("smooth") and ring.size in range(9, 99)
            marks = [pytest.mark.slow] if is_long or operation in COSTLY else []
            yield pytest.param(pair, operation, schedule, id=label, marks=marks)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("crossing")


@pytest.mark.parametrize(("pair", "operation", "schedule"), list(cells()))
def test_cell_works_or_states_why_it_cannot(pair, operation, schedule, folder):
    def attempt():
        nodes = list(pair.net.nodes)
        operation(pair, schedule and SCHEDULES[schedule](nodes), folder)

    if reason := no_network(pair) or refusal(pair, operation, schedule):
        with pytest.raises((rna.RNAError, rings.RingError), match=reason):
            attempt()
    else:
        attempt()
