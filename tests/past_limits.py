"""Calls at absurd sizes. As a program, it makes each under caps, and prints how each ended."""

import json
import resource
import signal
from itertools import product
from pathlib import Path

import numpy as np

import rings
import rna
from rna import activations, damage, models, schedules, viz
from rna._base import limits

MEMORY_CAP = 4 * 2**30
# Far more than a refusal takes, so that only a hang passes them.
SECONDS_FOR_A_CALL, SECONDS_FOR_ALL = 10, 90

# Powers of ten: past any memory, past int64, and past float64.
ABSURD_POWERS = 12, 30, 400
MARKET = "%%MatrixMarket matrix coordinate real general"

net = models.random("Z/7", 5, 2, "x", seed=0)
x = [1, 2, 3, 4, 5]
mlp = rna.Multilayer.dense([2, 2, 1], "relu", seed=0)
layer = rna.Multilayer.dense([2, 1], "identity", seed=0)
neuron = rna.Multilayer.dense([2, 1], "heaviside", seed=0)
X, D = [[0, 0], [0, 1], [1, 0], [1, 1]], [[0], [1], [1], [0]]
spins = models.ising((3, 3))
machine = models.boltzmann(2, seed=0)
triangle = [(0, 1), (1, 2), (0, 2)]
life = models.life((4, 4))
plane = rna.InfiniteLattice(life)
line = rna.InfiniteNetwork("Z/2", lambda n: {n - 1: 1, n + 1: 1}, "identity")


def cycle(ring, size, activation="x", **options):
    nodes = np.arange(size)
    return rna.Network.from_arcs(
        ring, range(size), nodes, np.roll(nodes, 1), [1] * size, activation, **options
    )


def written(name, text="", size=None):
    with Path(name).open("w") as file:
        file.write(text)
        file.truncate(size)
    return name


# Each must refuse every absurd size.
SIZED = [
    lambda n: rings.GF(2 ** min(n, 10**6)),
    lambda n: rings.GaloisRing(2, n, 2),
    lambda n: rings.GaloisRing(2, 2, n),
    lambda n: rings.Matrices(rings.Integers(), n),
    lambda n: rings.Clifford(rings.Reals(), n),
    lambda n: rings.Clifford(rings.Reals(), 1, 1, n),
    lambda n: rings.parse(f"GF(2^{n})"),
    lambda n: rings.parse(f"Z/2^{n}"),
    lambda n: rings.parse(f"M{n}(Z)"),
    lambda n: rings.parse(f"Z[x]/(x^{n} + 1)"),
    lambda n: rings.Rationals().convert(f"1e{n}"),
    lambda n: rings.Integers().convert(f"2^{n}"),
    lambda n: rings.IntegersMod(n).tables,
    lambda n: rings.check_laws(rings.Integers(), samples=n),
    lambda n: activations.roots_of_unity(n),
    lambda n: cycle("Z", 2, activations.power(n)).step([2, 3]),
    lambda n: cycle("Z", 2, f"x + 2**{n}"),
    lambda n: cycle("Z", 2, alphabet=range(n)),
    lambda n: cycle("Z", 2, "2*x").run([1, 1], n),
    lambda n: rna.Network.from_arcs("Z", n, [0], [1], [1], "x"),
    lambda n: rna.Network.from_arcs("Z", range(n), [0], [1], [1], "x"),
    lambda n: net.random_state(0, n),
    lambda n: net.trajectory(x, n),
    lambda n: rna.sample_attractors(net, n),
    lambda n: rna.attractors(cycle(rings.IntegersMod(n), 2, "x**2"), method="enumeration"),
    lambda n: rna.cycles(net, n, method="solver"),
    lambda n: rna.anneal(spins, sweeps=n),
    lambda n: rna.anneal(spins, restarts=n),
    lambda n: rna.boltzmann_samples(spins, n),
    lambda n: rna.boltzmann_samples(spins, chains=n),
    lambda n: rna.boltzmann_samples(spins, burn_in=n),
    lambda n: rna.boltzmann_samples(spins, thin=n),
    lambda n: rna.Multilayer.dense([2, n, 1], "tanh"),
    lambda n: rna.Multilayer.dense([n, 1], "tanh"),
    lambda n: rna.unroll(net, n),
    lambda n: rna.train(mlp, X, D, epochs=n),
    lambda n: rna.train(net.replace(inputs=[0, 1], outputs=[4]), X, D, steps=n),
    lambda n: rna.solve_weights(net.replace(inputs=[0, 1], outputs=[4]), X, D, steps=n),
    lambda n: rna.solve_weights(
        rna.Multilayer.dense([2, 1], "heaviside", "Z", seed=0), X, D, bound=n
    ),
    lambda n: rna.hebb(layer, X, D, epochs=n),
    lambda n: rna.oja(layer, X, epochs=n),
    lambda n: rna.competitive(layer, X, epochs=n),
    lambda n: rna.perceptron(neuron, X, D, epochs=n),
    lambda n: rna.reinforce(layer, lambda _: 0, epochs=n),
    lambda n: rna.reinforce(layer, lambda _: 0, population=n),
    lambda n: rna.quantise(mlp, "Z/65536", X, fraction_bits=n),
    lambda n: rna.quantise(mlp, "Z/65536", X, weight_bits=n),
    lambda n: rna.quantise(mlp, "Z/65536", fraction_bits=8, input_range=(-n, n * n)),
    lambda n: rna.check_derivative(mlp, f"2^{n}", "E", "b_{o1}"),
    lambda n: rna.sweep(abs, {"a": range(n)}),
    lambda n: damage.curve(mlp, X, D, trials=n),
    lambda n: models.random("Z/7", n, 2, "x"),
    lambda n: models.random("Z/7", n, 0, "x"),
    lambda n: models.random("Z/7", 5, n, "x"),
    lambda n: models.elementary(30, n),
    lambda n: models.life((n, n)),
    lambda n: models.life((9, 9), radius=n),
    lambda n: models.automaton(max, n),
    lambda n: models.automaton(max, 9, states=n),
    lambda n: models.totalistic(1, 9, states=n),
    lambda n: models.totalistic(1, 9, radius=n),
    lambda n: models.greenberg_hastings((9, 9), states=n),
    lambda n: models.linear("Z/2", n, [1, 0, 1]),
    lambda n: models.lattice("Z", 9, {(n,): 1}, "x"),
    lambda n: models.lattice("Z", 9, {((1,), 0, 0): 1}, "x", channels=n),
    lambda n: models.neighbourhood(axes=n),
    lambda n: models.neighbourhood(radius=n),
    lambda n: models.neighbourhood("von_neumann", axes=n),
    lambda n: models.neighbourhood("von_neumann", radius=n),
    lambda n: models.hpp((n, n)),
    lambda n: models.fhp((n, n), obstacles=np.equal),
    lambda n: models.tm((n, n)),
    lambda n: models.billiard_balls((n, n)),
    lambda n: models.block_rule(range(16), (n, n)),
    lambda n: models.mcculloch_pitts(max, n),
    lambda n: models.ising((n, n)),
    lambda n: models.boltzmann(n),
    lambda n: models.boltzmann(2, n),
    lambda n: models.train_boltzmann(machine, X, epochs=n),
    lambda n: models.train_boltzmann(machine, X, method="sampled", sweeps=n),
    lambda n: models.hopfield([[1, -1]], phases=n),
    lambda n: models.encode_colour(np.zeros((2, 2, 3), np.uint8), n),
    lambda n: models.encode_grey(np.zeros((2, 2), np.uint8), n),
    lambda n: models.decode_grey([1, 1j], n),
    lambda n: models.max_cut(triangle, sweeps=n),
    lambda n: models.max_cut(triangle, restarts=n),
    lambda n: models.independent_set(triangle, restarts=n),
    lambda n: plane.trajectory({(0, 0): 1}, n),
    lambda n: plane.run({(n**2, 0): 1}, 1),
    lambda n: line.trajectory({0: 1}, n, nodes=[0]),
    lambda n: rna.load(written("a.mtx", f"{MARKET}\n{n} {n} 0\n")),
    lambda n: rna.load(written("a.txt", f"{n} 1\n1 2 1\n"), layout="gset"),
    lambda n: rna.load_pattern(written("a.rle", f"x = 1, y = 1\n{n}o!")),
    lambda n: rna.load_pattern(written("a.rle", f"x = 1, y = 1, rule = B3/S23:T{n},{n}\no!")),
    lambda n: viz.animate(net, x, steps=n),
    lambda n: viz.space_time(net, x, steps=n),
    lambda n: viz.snapshot(net, x, shape=(n, n)),
]

# These sizes only bound the work, or algebra leaps over them: each call must give its answer.
GENEROUS = [
    lambda n: net.run(x, n),
    lambda n: net.settle(x, budget=n),
    lambda n: rna.period(net, x, budget=n, time_limit=n),
    lambda n: rna.cycles(net, n),
    lambda n: rna.fixed_points(net, limit=n),
    lambda n: rna.preimages(net, x, limit=n),
    lambda n: rna.attractors(net)[0].first_states(n),
    lambda n: rna.sample_attractors(net, 2, budget=n),
    lambda n: rna.recall(spins, np.ones((3, 3), int), budget=n),
    lambda n: rna.train(mlp, X, D, epochs=1, batch_size=n, validation=(X, D), patience=n, seed=n),
    lambda n: rna.hebb(layer, X, D, batch_size=n),
    lambda n: plane.settle({(0, 0): 1}, budget=n, max_nodes=n),
    lambda n: line.run({0: 1}, 2, nodes=[0], max_nodes=n),
    lambda n: rna.sweep(lambda a: a, {"a": [1]}, workers=n),
    lambda n: models.greenberg_hastings(5, threshold=n),
    lambda n: models.flow(models.hpp((4, 4)), models.hpp((4, 4)).random_state(0), block=n),
]

JUST_PAST = [
    lambda: rings.GF(2**4097),
    lambda: rings.parse("Z[x]/(x^1025 + 1)"),
    lambda: rings.parse("M64(M64(Z/2))[x]/(x^1024 + 1)"),
    lambda: rings.parse("M65(Z)"),
    lambda: rings.parse("M64(M64(M64(Z/2)))[x]/(x^2 + 1)"),
    lambda: rna.models.random("M64(R)", 10**5, 3, "x"),
    lambda: rna.models.random("M64(R)", 100, 1, "x").random_state(0, 10**5),
    lambda: rna.Multilayer.dense([1000, 1000], "x", "M64(R)"),
    lambda: rings.check_laws(rings.Integers(), samples=10**6 + 1),
    lambda: rna.hebb(layer, X, D, epochs=limits.MAX_ROUNDS + 1),
    lambda: models.random("Z/7", limits.MAX_NODES + 1, 0, "x"),
    lambda: models.random("Z/7", 10**8, 2, "x"),
    lambda: rna.sweep(lambda a, b: 0, {"a": range(11), "b": range(909_091)}),
    lambda: rings.Clifford(rings.Reals(), 9),
    lambda: rings.IntegersMod(257).tables,
    lambda: rings.Rationals().convert("1e10001"),
    lambda: rings.GF(4).convert("x^4097"),
    lambda: activations.roots_of_unity(1025),
    lambda: cycle("Z", 2, "x" + " " * (limits.MAX_FORMULA_LENGTH - 2) + "+1"),
    lambda: cycle("Z", 2, "-" * (limits.MAX_FORMULA_DEPTH + 1) + "x"),
    lambda: cycle("Z", 2, f"x + 2**{limits.MAX_CONSTANT_BITS + 1}"),
    lambda: cycle("Z", 2, activations.power(limits.MAX_NUMBER_BITS + 1)).step([2, 2]),
    lambda: cycle("Z", 2, alphabet=range(limits.MAX_ALPHABET + 1)),
    lambda: cycle("R", 2).step([0, 0], noise=1.1e30),
    lambda: cycle("Z/2", 4475).step(
        [0] * 4475, schedules.block_parallel(range(2237), range(2237, 4475))
    ),
    lambda: rna.attractors(cycle("Z/2", 37), method="enumeration"),
    lambda: rna.attractors(cycle("Z/2", 24), schedules.asynchronous, method="enumeration"),
    lambda: rna.state_graph(cycle("Z/2", 19)),
    lambda: rna.cycle_structure(cycle("Z/2", limits.MAX_LINEAR_DIMENSION + 1)),
    lambda: rna.step_jacobian(cycle("R", limits.MAX_LINEAR_DIMENSION + 1), np.zeros(4097)),
    lambda: rna.fixed_points(cycle("Z/2", limits.MAX_ENCODED_BITS + 1), method="solver"),
    lambda: rna.fixed_points(cycle(f"Z/{limits.MAX_ENCODED_VALUES + 1}", 2), method="solver"),
    lambda: rna.cycles(net, limits.MAX_UNROLLED_STEPS + 1, method="solver"),
    lambda: rna.boltzmann_distribution(models.boltzmann(limits.MAX_ENUMERATED_SPINS + 1)),
    lambda: models.train_boltzmann(models.boltzmann(2, limits.MAX_TRAINED_SPINS - 1), X),
    lambda: rna.check_derivative(
        mlp, "1" + "+1" * (limits.MAX_DERIVATION_LENGTH // 2), "E", "b_{o1}"
    ),
    lambda: rna.quantise(mlp, "Z/65536", X, fraction_bits=limits.MAX_QUANTISED_BITS + 1),
    lambda: rna.sweep(abs, {"a": range(limits.MAX_SWEEP_POINTS + 1)}),
    lambda: models.elementary(30, limits.MAX_NODES + 1),
    lambda: models.lattice("Z", 9, {(limits.MAX_REACH + 1,): 1}, "x"),
    lambda: models.life((9, 9), radius=128),
    lambda: models.automaton(max, 9, states=limits.MAX_CELL_STATES + 1),
    lambda: models.greenberg_hastings((99, 99), neighbourhood="moore", radius=32),
    lambda: models.mcculloch_pitts([0] * 2 ** (limits.MAX_TRUTH_INPUTS + 1)),
    lambda: models.state_machine(cycle("Z/2", 21)),
    lambda: models.encode_colour(np.zeros((2, 2, 3), np.uint8), 9),
    lambda: plane.run({(limits.MAX_COORDINATE + 1, 0): 1}, 1),
    lambda: line.run({0: 1}, 100, nodes=[0], max_nodes=100),
    lambda: rna.load(written("a.csv", size=limits.MAX_TEXT_BYTES + 1)),
    lambda: rna.load(
        written("a.txt", f"{limits.MAX_DECLARED_NODES + 1} 1\n1 2 1\n"), layout="gset"
    ),
    lambda: rna.load_pattern(written("a.rle", size=limits.MAX_PATTERN_TEXT + 1)),
    lambda: rna.load_pattern(written("a.rle", f"x = 1, y = 1\n{limits.MAX_PATTERN_CELLS + 1}o!")),
    lambda: rna.load_pattern(written("a.rle", f"x = 1, y = 1\n{limits.MAX_PATTERN_SIDE}bo!")),
    lambda: rna.save(cycle("Z", limits.MAX_MATRIX_NODES + 1), "a.csv", layout="matrix"),
    lambda: viz.draw(cycle("Z", limits.MAX_DRAWN_NODES + 1)),
    lambda: viz.animate(net, x, steps=limits.MAX_FRAMES),
    lambda: rna.load("a\0.csv"),
    lambda: rna.load("a\0.rna"),
    lambda: rna.load_pattern("a\0.rle"),
    lambda: rna.save(net, "a\0.rna"),
    lambda: rna.sweep(lambda a: a, {"a": [1]}, store="a\0"),
]


class Hang(BaseException):
    """Not an Exception, so that nothing in the library takes it for its own."""


def give_up(*_):
    raise Hang


def report(expected, call, power=None):
    signal.setitimer(signal.ITIMER_PROF, SECONDS_FOR_A_CALL)
    try:
        call(*[10**power] if power else [])
        fate = "answered"
    except (rna.RNAError, rings.RingError):
        fate = "refused"
    except (Exception, Hang) as error:
        fate = repr(error)
    signal.setitimer(signal.ITIMER_PROF, 0)
    where = f"line {call.__code__.co_firstlineno}" + (f", n = 10**{power}" if power else "")
    print(json.dumps([where, expected, fate]), flush=True)


if __name__ == "__main__":
    resource.setrlimit(resource.RLIMIT_AS, (MEMORY_CAP, MEMORY_CAP))
    resource.setrlimit(resource.RLIMIT_CPU, (SECONDS_FOR_ALL, SECONDS_FOR_ALL))
    signal.signal(signal.SIGPROF, give_up)
    for call in JUST_PAST:
        report("refused", call)
    for expected, calls in ("refused", SIZED), ("answered", GENEROUS):
        for call, power in product(calls, ABSURD_POWERS):
            report(expected, call, power)
