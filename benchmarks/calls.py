"""A call of every public function, as a user would type it, on inputs whose size is n."""

# Each input is built afresh for each timing, so that no call finds its answer remembered.
INPUTS = {
    "rng": "np.random.default_rng(n)",
    "side": "2 * round(n**0.5 / 2)",
    "box": "(side, side)",
    "ends": "[*dict.fromkeys((int(u), v) for v in range(n) for u in rng.integers(n, size=3))]",
    "graph": "nx.DiGraph([(u, v, {'weight': 1 + u % 5}) for u, v in ends])",
    "edges": "nx.random_regular_graph(3, 2 * (n // 2), seed=0)",
    "W": "rng.normal(size=box) / side",
    "net": "models.random('Z/11', n, 3, 'x**2 + 3', seed=0)",
    "real": "models.random('R', n, 3, 'tanh', seed=0)",
    "x": "rng.integers(11, size=n)",
    "changes": "dict.fromkeys(net.weights, 2)",
    "arcs": "net.arcs()",
    "dense": "rna.Network.from_matrix('R', W, 'tanh')",
    "affine": "rna.Network.from_matrix('Z/5', rng.integers(5, size=box), 'x')",
    "tropical": "rna.Network(rings.MaxPlus(), graph, 'x')",
    "q": "round(n ** (1 / 3))",
    "finite": "models.random(f'Z/{q}', 3, 2, 'x**2 + 1', seed=1)",
    "found": "rna.attractors(finite)",
    "spins": "models.ising(edges)",
    "up": "np.ones(len(spins), int)",
    "few": "models.ising(nx.cycle_graph(round(np.log2(n))))",
    "patterns": "rng.choice([-1, 1], (3, side))",
    "memory": "models.hopfield(patterns)",
    "bits": "rng.integers(2, size=(n, 4))",
    "mlp": "rna.Multilayer.dense([4, 7, 2])",
    "wide": "rna.Multilayer.dense([4, max(n // 7, 1), 2])",
    "layer": "rna.Multilayer.dense([4, 2], 'x')",
    "neuron": "rna.Multilayer.dense([4, 1], 'heaviside', 'Z')",
    "modular": "rna.Multilayer.dense([4, 1], 'x', 'Z/5')",
    "X": "rng.normal(size=(n, 4))",
    "D": "rng.random((n, 2))",
    "slopes": "dict(rna.gradient(wide, X[:3], D[:3]).weights)",
    "claim": "'y[o1](1 - y[o1]) y[h1_1]'",
    "unrolled": "rna.unroll(real, 3)",
    "history": "affine.trajectory(affine.random_state(0), 5)",
    "life": "models.life(box)",
    "cells": "rng.integers(2, size=box)",
    "blocks": "np.tile(np.pad(np.ones((2, 2), int), 1), (side // 4 + 1,) * 2)",
    "plane": "rna.InfiniteLattice(models.life((8, 8)))",
    "line": "rna.InfiniteNetwork('Z/7', lambda v: {v - 1: 2, v + 1: 3}, 'x')",
    "fading": "rna.InfiniteNetwork('Z/4', lambda v: {v - 1: 2}, 'x', successors=lambda v: [v + 1])",
    "marks": "dict.fromkeys(range(n), 1)",
    "gas": "models.fhp(box)",
    "air": "models.gas_state(gas, 0.3, seed=0)",
    "image": "rng.random((*box, 3))",
    "grey": "models.encode_grey(image, 8)",
    "colour": "models.encode_colour(image)",
    "moves": "{(s, a): (2 * s + int(a)) % n for s in range(n) for a in '01'}",
    "parity": "models.finite_automaton({(s, a): s ^ int(a) for s in (0, 1) for a in '01'}, 0, [1])",
    "decline": "damage.curve(mlp, X[:9], levels=np.linspace(0, 1, n), trials=2, seed=0)",
    "stable": "rna.stability(dense, np.zeros(side))",
    "rle": "written('a.rle', f'x = 3, y = {n}\\n' + 'obo$' * n + '!')",
}
FORMATS = ["rna", "csv", "gml", "graphml", "mtx"]
INPUTS |= {f"{suffix}_file": f"saved(real, '{suffix}')" for suffix in FORMATS}

# The usual n, and the calls. n counts nodes, arcs, cases or states; those at 1 have no size.
CALLS = {
    1: """
        rings.parse('GF(2^8)'); rings.GF(81); rings.from_sympy(sympy.ZZ_I)
        rings.canonical_map(net.ring, net.ring); rings.image_ring(net.ring, rings.Symbolic())
        activations.as_activation('x**2 + tanh(x)'); activations.split('tanh')
        activations.modrelu(); activations.power(3); activations.roots_of_unity(8)
        models.budding_yeast(); net.explain()
    """,
    10: """
        rna.check_many(mlp, [claim] * (n // 4), of='y[o1]', wrt='w[h1_1,o1]')
        rna.reinforce(mlp, lambda m: -m.weight_vector.var(), epochs=n // 4)
        rna.sweep(lambda a: {'b': a}, {'a': range(n)}, workers=1)
        damage.curve(mlp, bits[:4], trials=n // 4, seed=0); viz.damage_curve(decline)
        rna.explore(net); viz.draw(net); viz.animate(net, x, 5); viz.to_tikz(net)
    """,
    50: """
        rna.derivative(wide, 'y[o1]', 'y[x1]'); rna.symbolic_gradient(wide).weights['x1', 'h1_1']
        rna.check_derivative(wide, claim, 'y[o1]', 'w[h1_1,o1]'); viz.paths(wide, 'y[o1]', 'y[x1]')
        rna.check_gradient(wide, lambda *_: slopes, X[:3], D[:3])
        rings.check_laws(rings.Quaternions(), n); viz.to_latex(net); viz.to_dot(net)
        viz.basins(finite); viz.basin_sizes(found)
        rna.sample_attractors(finite, n, seed=0)
        models.turing_machine({(s, 0): (1, 'R', s + 1) for s in range(n)})
    """,
    300: """
        rna.cycle_structure(affine); rna.reaches_consensus(affine); rna.is_reversible(affine)
        rna.infer_weights(affine, history); rna.cycle_time(tropical)
        rna.stability(dense, np.zeros(side)); rna.step_jacobian(dense, np.zeros(side))
        rna.solve_weights(modular, bits, bits.sum(1))
        rna.learn_activations(modular, bits, bits.sum(1))
        rna.perceptron(neuron, bits, bits[:, 0]); rna.hebb(layer, X, D)
        rna.oja(layer, X, epochs=5); rna.competitive(layer, X, epochs=5)
        rna.quantise(mlp, 'Z/4294967296', X); rna.train(mlp, X, D, epochs=10)
        estimators.RNAClassifier(epochs=5).fit(X, bits[:, 0]).predict_proba(X)
        estimators.RNARegressor(epochs=5).fit(X, D).predict(X)
        rna.anneal(spins, 30, seed=0); rna.boltzmann_samples(spins, 64, burn_in=10, seed=0)
        models.max_cut(edges, 30, seed=0); models.independent_set(edges, 30, seed=0)
        models.train_boltzmann(models.boltzmann(4, 2), bits, epochs=n // 10)
        models.finite_automaton(moves, 0, [0]); models.read_word(parity, '01' * n)
        models.mcculloch_pitts(rng.integers(2, size=2 ** int(np.log2(n))).tolist())
        models.state_machine(finite); rna.state_graph(finite)
        line.step(marks, range(n)); line.run(marks, 3, range(n))
        line.trajectory(marks, 3, range(n))
        line.window(range(n)); line.over('Z/7'); fading.settle(marks)
        viz.space_time(net, x, 20); viz.learning_curve(D[:, 0]); viz.spectrum(stable)
        viz.snapshot(life, cells)
        viz.decision_regions(rna.Multilayer.dense([2, 3, 1]), D, X[:, 0] > 0)
    """,
    1000: """
        rna.Network('Z/11', graph, 'x**2'); net.graph; dict(net.weights); dict(net.alphabets)
        rna.Network.from_arcs('Z/11', range(n), *arcs, 'x'); net.arcs(); net.weight_vector
        net.replace(weights=changes); net.replace(bias=marks); net.replace(activation='x')
        net.over('Z/11'); real.over('C'); net.over(rings.Symbolic()); net.random_state(0)
        net.parameter_count
        net.step(x); net.step(marks); net.net_input(x); net.run(x, 50); net.trajectory(x, 50)
        net.run(x, 50, 'random_order', seed=0); real.step(x); real.run(x, 50, 'sequential')
        net.has_learnt([x], [x], steps=3); spins.settle(up); rna.period(spins, up)
        rna.parallel(net, net); rna.series(wide, rna.Multilayer.dense([2, 1]))
        rna.subnetwork(net, range(n // 2)); rna.unroll(real, 3); rna.roll(unrolled, real)
        rna.Multilayer.from_layers(wide.parts, wide.layer_places)
        rna.initialised(real); rna.Multilayer.from_network(wide); wide.initialised()
        wide.matrices(); wide.matrix(0, 1); wide.biases(); wide.freeze(True).unfreeze()
        wide.tie([list(wide.weights)]); rna.gradient(wide, X[:3], D[:3]); rna.to_onnx(wide)
        rna.to_pandas(real); rna.to_scipy(real); rna.load(graph); rna.load_pattern(rle)
        models.random('Z/11', n, 3, 'x', seed=0); models.threshold(graph); models.ising(edges)
        models.qubo(dict.fromkeys(ends, 1)); rna.energy(spins, up)
        damage.cut_arcs(net, fraction=0.3, seed=0); damage.cut_arcs(net, changes)
        damage.cut_arcs(spins, fraction=0.3, both_ways=True, seed=0)
        damage.remove_nodes(net, fraction=0.3, seed=0); damage.perturb_weights(net, seed=0)
        damage.corrupt(net, x, 0.3, seed=0); models.neighbourhood(radius=side // 3)
        schedules.sequential(range(n)); schedules.blocks(range(n))
        schedules.block_parallel(range(n))
        schedules.parse('sequential:' + ','.join(map(str, marks)), range(n))
    """
    + "\n".join(f"saved(real, '{s}'); rna.load({s}_file)" for s in FORMATS),
    10_000: """
        rna.attractors(finite); rna.attractors(finite, 'asynchronous'); rna.fixed_points(finite)
        rna.cycles(finite, 2); rna.preimages(finite, [1, 1, 1]); rna.gardens_of_eden(finite)
        rna.boltzmann_distribution(few); models.hopfield(patterns); rna.recall(memory, patterns)
        models.hopfield(patterns, 'projection'); models.boltzmann(side)
        rna.Network.from_matrix('R', W, 'x'); rna.Network.from_adjacency('R', W, 'x')
        rna.Multilayer.dense([side, side]); rna.Multilayer.from_matrices([W])
        mlp.forward(X); rna.gradient(mlp, X, D); rna.jacobian(mlp, X)
        models.life(box).step(cells); models.elementary(110, n).step(x % 2)
        models.automaton(max, box); models.totalistic(777, n, 3); models.greenberg_hastings(box)
        models.lattice('R', box, 'moore', 'tanh').step(cells); models.linear('Z/3', n, [1, 1, 1])
        plane.configuration(cells); plane.step(cells); plane.run(cells, 9)
        plane.trajectory(cells, 9)
        plane.window(box); plane.over('Z'); plane.replace(bias=1); plane.settle(blocks)
        models.hpp(box); models.fhp(box); models.tm(box); models.billiard_balls(box)
        models.block_rule(range(16), box); models.gas_state(gas, 0.3, seed=0); gas.run(air, 9)
        models.density(gas, air); models.momentum(gas, air); models.flow(gas, air, 2)
        models.time_reversed(gas, air); models.encode_grey(image, 8); models.decode_grey(grey, 8)
        models.encode_colour(image); models.decode_colour(colour)
    """,
}

# The arguments of each command, at a usual n of 1,000.
COMMANDS = [
    "['run', csv_file, '--activation', 'tanh', '--steps', '5']",
    "['attractors', finite_file]",
    "['train', table, '--epochs', '5']",
    "['check', f'4-{n // 100 + 1}-2', claim, '--of', 'y[o1]', '--wrt', 'w[h1_1,o1]']",
    "['maxcut', spins_file, '--sweeps', '30']",
]
INPUTS["finite_file"], INPUTS["spins_file"] = "saved(finite, 'rna')", "saved(spins, 'csv')"
INPUTS["table"] = "written('t.csv', 'a,b,c\\n' + ''.join(f'{a},{b},{a > b}\\n' for a, b in D))"

# Small jobs for a fresh process, after `import rna`.
STARTS = [
    "rna.models.budding_yeast()",
    "rna.models.life((8, 8)).run([[1] * 8] * 8, 3)",
    "rna.Network.from_matrix('Z/7', [[0, 2], [3, 1]], 'x**2').settle([1, 2])",
    "rna.Network.from_matrix('GF(4)', [[0, 2], [3, 1]], 'x**2').step([1, 2])",
    "rna.attractors(rna.models.budding_yeast())",
    "rna.fixed_points(rna.models.budding_yeast())",
    "rna.recall(rna.models.hopfield([[1, 1, -1, -1]]), [1, 1, -1, 1])",
    "rna.gradient(rna.Multilayer.dense([2, 2, 1]), [[0, 1]], [[1]])",
    "rna.train(rna.Multilayer.dense([2, 2, 1]), [[0, 1], [1, 1]], [1, 0], epochs=5)",
    "rna.derivative(rna.Multilayer.dense([2, 2, 1]), 'y[o1]', 'y[x1]')",
    "rna.models.budding_yeast()._repr_html_()",
]
