import dataclasses
import inspect
import json
import re
import subprocess
import sys
import zipfile
from fractions import Fraction

import networkx as nx
import numpy as np
import pytest
import sympy

import rings
import rna
from rna import FileError, Multilayer, Network, models
from rna import activations as act
from rna.io.native import classes, ring_kinds
from rna.network.infinite import Configuration
from rna.network.parts import Parts
from tests.io.native_samples import FOLDER, SAMPLES, SUPPLIED, Box, Boxes, chain, cube, pair
from tests.rings.test_every_ring import RINGS, Clock


@pytest.fixture
def path(tmp_path):
    return tmp_path / "net.rna"


@pytest.fixture
def again(path):
    def again(net, **supplied):
        rna.save(net, path)
        return rna.load(path, **supplied)

    return again


def assert_same(found, net):
    """Equality leaves out types, attributes and layers, which a file must keep too."""

    def facts(net):
        if isinstance(net, Configuration):
            return repr(net), repr(dict(net))
        net = getattr(net, "unit", net)
        names = [(type(node), node) for node in net.nodes[:99]], type(net.nodes)
        weights = repr(net.ring.to_elements(net.parts.weights.values[:99]))
        shown = repr(net), repr(net.ring), repr(net.parts.attributes), net.weight_key
        extras = getattr(net, "layers", None)
        return names, weights, shown, extras, type(net.parts.wiring), type(net.parts.weights)

    assert found == net
    assert facts(found) == facts(net)


def description(path):
    with zipfile.ZipFile(path) as archive:
        return json.loads(archive.read("network.json"))


def rewrite(path, text):
    with zipfile.ZipFile(path) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    with zipfile.ZipFile(path, "w") as archive:
        for name, contents in (members | {"network.json": text}).items():
            archive.writestr(name, contents)


@pytest.mark.parametrize("ring", [*RINGS, rings.Octonions(), Boxes()], ids=str)
@pytest.mark.parametrize(("size", "arcs"), [(1, 0), (3, 5), (9, 70)])
def test_every_ring(ring, size, arcs, path, rng):
    pool = ring.sample_array(rng, 70 if ring.dtype != object or ring == rings.Rationals() else 5)
    net = Network.from_arcs(
        ring,
        rng.permutation(size),
        *rng.integers(size, size=(2, arcs)),
        pool[rng.integers(len(pool), size=arcs)],
        act.Expression("x*x + c", c=ring.to_elements(pool)[0]),
        bias={0: ring.to_elements(pool)[1]},
        alphabet={0: ring.to_elements(pool)[:3]},
    )
    rna.save(net, path)
    found = rna.load(path, ring if description(path)["own"] else None)
    assert found == net
    assert repr(found.ring) == repr(ring)
    assert found.weight_vector.dtype == net.weight_vector.dtype or not arcs
    state = pool[:1].repeat(size, 0)
    if arcs < 9:
        sums = (each.replace(alphabet=None).net_input(state) for each in (found, net))
        np.testing.assert_array_equal(*sums)


@pytest.mark.parametrize("dtype", ["int8", "uint8", "int32", "int64", "uint64", "bool", "float16"])
def test_every_encoding_of_an_array(dtype, again, rng):
    arrays = [np.arange(start, start + 300) for start in (-150, 0, 2**40)]
    arrays += [np.tile(np.arange(100), (3, 1)), np.ones((70, 2)), np.zeros((0, 3)), np.array(5)]
    arrays += [rng.integers(-(2**bits), 2**bits, 99) for bits in (1, 7, 8, 31, 62)]
    with np.errstate(over="ignore"):
        arrays = [array.astype(dtype) for array in arrays]
    arrays += [np.broadcast_to(arrays[0], (4, 300)), arrays[3].T, arrays[0][::-2]]
    graph = nx.DiGraph()
    graph.add_node(0, arrays=arrays)
    found = again(Network("Z", graph, "x")).graph.nodes[0]["arrays"]
    for array, original in zip(found, arrays, strict=True):
        np.testing.assert_array_equal(array, original, strict=True)


def test_long_and_delicate_numbers(again):
    for net in (
        chain("Z", [7**9000, -(2**63), 2**63]),
        chain("Q", [Fraction(3**k, 2**k) for k in range(99)]),
        chain("R", [-0.0, 5e-324, 0.1 + 0.2, 1.7e308]),
    ):
        found = again(net)
        assert found == net
    assert np.signbit(found.weight_vector[0])


x, y = sympy.Symbol("x"), sympy.Symbol("y", integer=True)


@pytest.mark.parametrize(
    "weight",
    [
        sympy.Float("0.1", 50) * x - 2.5,
        sympy.sqrt(2) * sympy.I * sympy.Dummy("d") + sympy.E,
        sympy.Piecewise((x, (x > 0) & sympy.Ne(y, 1)), (sympy.Max(x, y, 1), True)),
        sympy.Heaviside(x) * sympy.Mod(y, 3) * sympy.Symbol("__import__('os')"),
        sympy.Symbol("A", commutative=False) * sympy.Symbol("B", commutative=False) * (x + 1) ** y,
    ],
    ids=str,
)
def test_symbolic_weights(weight, again):
    assert again(pair("Symbolic", weight)).weights["a", "b"] == weight


def test_activations_from_sympy(again):
    net = pair("Symbolic", 1, sympy.Function("g")(x) * y + x / 2)
    assert_same(again(net), net)


def test_names_keep_their_types_and_order(again):
    names = [(0, 1), 1, "1"]
    found = again(Network("Z", nx.path_graph(names), "x")).nodes
    assert [(type(name), name) for name in found] == [(type(name), name) for name in names]


def test_a_multilayer_keeps_what_it_knows(again, rng):
    mlp = SAMPLES["multilayer"]()
    found, X = again(mlp), rng.normal(size=(2, 70))
    assert (found.layers, found.trainable_count) == (mlp.layers, mlp.trainable_count)
    assert np.array_equal(found.forward(X), mlp.forward(X))
    late = Multilayer("Z", nx.DiGraph(["ab", "ac"]), "x", layers="abc")
    assert again(late).layers == (("a",), ("b",), ("c",))


def test_a_huge_lattice_lists_no_arcs(again, path):
    net = models.life((30_000, 30_000))
    assert again(net) == net
    assert path.stat().st_size < 1500


def test_an_infinite_run_goes_on_from_its_files(again, path, rng):
    machine = models.turing_machine("1RB1LB_1LA1RZ")
    rotations = rna.InfiniteLattice(models.lattice("H(Q)", 1, {(1,): (0, "1/2", 0, 0)}, "x"))
    plane = rna.InfiniteLattice(models.life((1, 1)))
    for net, start in (
        (machine, machine.encode()),
        (rotations, {0: (1, 2, 3, 4)}),
        (plane, rng.integers(2, size=(20, 20), dtype=np.uint8)),
        (plane, {}),
    ):
        assert again(net).run(again(net.run(start, 2)), 3) == net.run(start, 5)
    with pytest.raises(FileError, match="a state, not a network"):
        rna.load(path, activation="x")
    with pytest.raises(FileError, match="needs a finite network"):
        rna.save(plane.run({}, 1), path.with_suffix(".csv"))


def test_dense_layers_cost_their_weights_alone(path):
    mlp = Multilayer.dense([200, 100, 10], ring=rings.Reals("float32"))
    rna.save(mlp, path)
    assert path.stat().st_size < 4 * mlp.parameter_count * 1.06


def test_a_lattice_whose_arcs_were_given_their_own_weights(again):
    net = models.elementary(30, 30)
    parts = dataclasses.replace(net.parts, weights=net.parts.weights.taken(np.arange(90)))
    assert_same(again(net.with_parts(parts)), net.with_parts(parts))


PATTERNS = [[1, 1, -1, 1], [1, -1, -1, -1]]
WALL = np.eye(4, dtype=bool)
MODELS = [
    (models.random, "GF(4)", 9, 2, "x**3"),
    (models.threshold, nx.DiGraph([(0, 1, {"weight": -2}), (1, 0)])),
    (models.budding_yeast,),
    (models.lattice, "Q", (2, 3), {(0, 1): "1/2"}, "x*x"),
    (models.linear, "Z/3", 7, [1, 1, 1]),
    (models.automaton, max, 5, 3),
    (models.elementary, 110, 99),
    (models.totalistic, 777, 7, 3),
    (models.life, (4, 5)),
    (models.life, (4, 5), "B2-a/S12"),
    (models.greenberg_hastings, (3, 3)),
    *((gas, (4, 4), wall) for gas in (models.hpp, models.fhp) for wall in (None, WALL)),
    (models.tm, (4, 4)),
    (models.billiard_balls, (4, 4), WALL),
    (models.block_rule, range(15, -1, -1), (2, 4)),
    (models.mcculloch_pitts, {"carry": "a and b", "sum": "a xor b"}),
    (models.finite_automaton, {(q, a): q ^ int(a) for q in (0, 1) for a in "01"}, 0, [1]),
    (models.turing_machine, "1RB1LB_1LA1RZ"),
    (models.hopfield, PATTERNS),
    (models.hopfield, PATTERNS, "projection"),
    (models.hopfield, [[1, 1j, -1], [1j, 1, 1]]),
    (models.boltzmann, 3, 2),
    (models.ising, (4, 4)),
    (models.ising, nx.petersen_graph(), -1, 0.5),
    (models.qubo, {("a", "a"): -3, ("a", "b"): 4}),
]


@pytest.mark.parametrize("call", MODELS, ids=lambda call: call[0].__name__)
def test_every_model(call, again):
    net = call[0](*call[1:])
    found = again(net)
    assert_same(found, net)
    if isinstance(net, Network):
        assert np.array_equal(found.random_state(0), net.random_state(0))
    else:
        assert found.decode(found.run(found.encode(), 6)) == net.decode(net.run(net.encode(), 6))


def test_no_model_is_left_out():
    functions = (getattr(models, name) for name in models.__all__)
    returned = {f: str(inspect.signature(f).return_annotation) for f in functions}
    constructors = {f for f in returned if re.search("Network|Multilayer|Lattice", returned[f])}
    assert constructors == {call[0] for call in MODELS}


def test_published_logical_models(data, again):
    for source in [*data.glob("boolean/*.bnet"), *data.glob("boolean/*.sbml")]:
        net = rna.load(source, unit_step=True)
        assert_same(again(net), net)


@pytest.mark.parametrize("name", SAMPLES)
def test_format_1_still_opens(name, again):
    net, supplied = SAMPLES[name](), SUPPLIED.get(name, {})
    assert_same(rna.load(FOLDER / f"{name}.rna", **supplied), net)
    assert_same(again(net, **supplied), net)


def test_the_samples_have_every_kind():
    specs = [description(path) for path in FOLDER.iterdir()]
    assert len(specs) == len(SAMPLES)
    assert {spec["ring"]["kind"] for spec in specs} == {*ring_kinds._KINDS, "own"}
    assert {spec["class"]["kind"] for spec in specs} == {*classes._CLASSES, "Configuration"}
    for encoding in ("values", "member", "bits", "repeat", "runs", "pool", "fractions"):
        assert f'"{encoding}":' in json.dumps(specs)


def test_every_part_of_a_network_is_written(path):
    rna.save(pair("Z", 1), path)
    assert {field.name for field in dataclasses.fields(Parts)} <= description(path).keys()


def test_the_same_network_gives_the_same_bytes(again, path):
    found, first = again(SAMPLES["names"]()), path.read_bytes()
    rna.save(found, path)
    assert path.read_bytes() == first


def test_an_own_ring_is_asked_for_and_checked(path, caplog):
    net = pair(rings.Duals(Clock(6)), (5, 1))
    rna.save(net, path)
    assert "only names the ring 'Clock'" in caplog.text
    with pytest.raises(FileError, match=r"net.rna: .* own ring Clock\(n=6\).*ring="):
        rna.load(path)
    for wrong in (Clock(7), rings.Duals(Clock(7)), "Z/6"):
        with pytest.raises(FileError, match="is not that"):
            rna.load(path, wrong)
    assert rna.load(path, Clock(6)) == net
    assert rna.load(path, {"Clock": "Z/6"}).ring == rings.Duals(rings.IntegersMod(6))


def test_own_activations_are_asked_for(path):
    f, g = (lambda x: x + 1), (lambda x: x + 2)
    net = chain("C", [1, 1, 1], {0: f, 1: act.split(g), 2: "tanh", 3: cube})
    rna.save(net, path)
    for incomplete in (None, f, {"<lambda>": f}, {0: f, 1: g}):
        with pytest.raises(FileError, match=r"'cube' \(at node 3\).*activation="):
            rna.load(path, activation=incomplete)
    with pytest.raises(FileError, match="no node 'cubed'.*'cube'"):
        rna.load(path, activation={"cubed": cube})
    assert rna.load(path, activation={"<lambda>": f, "<lambda> 2": g, "cube": cube}) == net
    assert rna.load(path, activation=net.activations) == net


def test_other_arguments_change_the_network(again):
    net = pair("Z", 9)
    assert again(net, ring="Z") == net
    assert again(net, ring="Z/7", activation="x", inputs="a") == net.over(
        "Z/7", activation="x", inputs="a"
    )
    with pytest.raises(FileError, match="no options but"):
        again(net, directed=False)


class Mine(Network):
    pass


class Opaque:
    def __init__(self, n=0):
        self.n = n


class Opaques(rings.Semiring):
    zero, one = Opaque(), Opaque(1)
    add = mul = None


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: Network("Z", nx.path_graph([Box(1)]), "x"), r"nodes, Box\(n=1\) is of the type"),
        (lambda: Mine("Z", nx.path_graph(2), "x"), "no class Mine.*from_parts"),
        (lambda: rna.InfiniteNetwork("Z", lambda n: {n: 1}, "x"), "digraph is code.*window"),
        (lambda: pair("Symbolic", sympy.Integral(x, x)), "weights, the format has no"),
        (lambda: pair(Opaques(), Opaque(2), "x"), r"convert\(\) that reads"),
    ],
)
def test_what_cannot_be_saved_is_refused_and_the_old_file_stays(make, message, path):
    path.write_text("old")
    with pytest.raises(FileError, match=f"cannot be saved: .*{message}"):
        rna.save(make(), path)
    assert [file.read_text() for file in path.parent.iterdir()] == ["old"]


def test_a_save_killed_midway_leaves_the_old_file(path):
    net = pair("Z", 2)
    rna.save(net, path)
    script = """if True:
        import os, signal, sys, zipfile, rna
        zipfile.ZipFile.close = lambda self: (self.fp.flush(), os.kill(os.getpid(), signal.SIGKILL))
        rna.save(rna.Multilayer.dense([99, 99]), sys.argv[1])"""
    assert subprocess.run([sys.executable, "-c", script, path]).returncode == -9
    assert max(file.stat().st_size for file in path.parent.iterdir()) > 8 * 99**2
    assert rna.load(path) == net


def test_damage_anywhere_is_reported_or_harmless(path):
    net = SAMPLES["residues"]()
    rna.save(net, path)
    whole, refusals = path.read_bytes(), 0
    for length in range(0, len(whole), 7):
        path.write_bytes(whole[:length])
        with pytest.raises(FileError, match="net.rna: it is truncated"):
            rna.load(path)
    for place, byte in enumerate(whole):
        path.write_bytes(whole[:place] + bytes([byte ^ 1 << place % 8]) + whole[place + 1 :])
        try:
            assert rna.load(path) == net
        except FileError:
            refusals += 1
    assert refusals > len(whole) / 2


NO_CONDITION = [["number", [], 1], ["where", [0, 0, 0]]]
DOUBLING = [["symbol", [], "x"], *(["add", [line, line]] for line in range(99))]


@pytest.mark.parametrize(
    ("where", "value", "message"),
    [
        (["version"], 2, "format 2, from the newer release.*Upgrade"),
        (["format"], "other", "not a .rna file"),
        (["ring", "kind"], "Surreals", "no kind of ring 'Surreals'.*upgrade"),
        (["class", "kind"], "os.system", "no class of network"),
        (["wiring", "sources", "values"], [1, 2], "sources is out of range"),
        (["wiring", "sources", "values"], [1, -1], "sources is out of range"),
        (["wiring", "in_degrees", "values"], [2, 0], "out of order"),
        (["wiring", "in_degrees", "values"], [2, 1], "miscounted"),
        (["wiring", "sources", "shape"], [10**15], "needs .* GiB"),
        (["weights", "values", "type"], "V8", "no type"),
        (["weights", "values"], {"type": "int64", "shape": [1], "values": [1]}, "mask of weights"),
        (["weights", "slots"], {"type": "int64", "shape": [2], "values": [0, 2]}, "ties is out"),
        (["nodes", "names"], ["a", "a"], "named twice"),
        (["inputs"], [2], "not a node"),
        (["activations", "distinct", 0, "lines"], [["eval", [], "1"]], "operation 'eval'"),
        (["activations", "distinct", 0, "lines"], DOUBLING, "past the limit"),
        (["activations", "distinct", 0, "lines"], NO_CONDITION, "no condition"),
        (["weight_key"], {"sympy": [["Float", [], 1, 0, 0]]}, "values of 'Float'"),
        (["weight_key"], {"pickle": "00"}, "no kind of value 'pickle'"),
        (["weight_key"], {"sympy": [["sympify", [], "1"]]}, "unknown operation"),
        (["weight_key"], {"sympy": [["exp", [], "1"]]}, "unknown operation"),
    ],
)
def test_an_invalid_description_is_refused(where, value, message, path):
    rna.save(pair("Z/7", 3), path)
    place = spec = description(path)
    for key in where[:-1]:
        place = place[key]
    place[where[-1]] = value
    rewrite(path, json.dumps(spec))
    with pytest.raises(FileError, match=f"net.rna: .*{message}"):
        rna.load(path)


def test_layers_must_hold_nodes(path):
    rna.save(Multilayer.dense([1, 1]), path)
    rewrite(
        path,
        json.dumps(description(path) | {"class": {"kind": "Multilayer", "layers": [[0], [-1]]}}),
    )
    with pytest.raises(FileError, match="a layer holds"):
        rna.load(path)


def test_other_files_under_the_suffix(path, monkeypatch):
    rna.save(pair("Z", 3), path)
    rewrite(path, '{\n"format": rna}')
    with pytest.raises(FileError, match="network.json, line 2"):
        rna.load(path)
    monkeypatch.setattr("rna.io.native.archive.MAX_TEXT_BYTES", 9)
    with pytest.raises(FileError, match="past the limit"):
        rna.load(path)
    path.write_text("a,b\n")
    with pytest.raises(FileError, match="not a .rna file"):
        rna.load(path)
    with pytest.raises(FileError, match="cannot be read"):
        rna.load(path.with_name("absent.rna"))


@pytest.mark.parametrize("build", ["poly_ring", "frac_field"])
def test_elements_made_before_saving_are_in_the_loaded_alphabet(build, path):
    domain = getattr(sympy.GF(3), build)(sympy.Symbol("x"))
    state = [domain.one, domain.gens[0]]
    net = Network(rings.from_sympy(domain), nx.Graph([(0, 1)]), "x", alphabet=state)
    rna.save(net, path)
    assert rna.load(path).step(state).tolist() == state[::-1]
    assert net.replace(bias=state[1], weights=state[1]).bias[0] == state[1]
