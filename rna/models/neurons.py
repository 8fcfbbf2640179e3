"""McCulloch-Pitts neurons, y := Heaviside(Σ w·y − threshold), and circuits made of them."""

from __future__ import annotations

import inspect
import numbers
import re
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from functools import reduce
from itertools import product
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

import numpy as np

import rings
from rna._base.errors import NetworkError, TooLargeError
from rna._base.limits import MAX_TRUTH_INPUTS
from rna.activations import heaviside
from rna.formula import Formula, fold
from rna.formula.tree import walk
from rna.models.propositions import proposition
from rna.network import Network

if TYPE_CHECKING:
    from rna.learning import Multilayer

N = TypeVar("N", bound=Network)
# Each neuron's weights by source, and its threshold.
Neurons = dict[Hashable, tuple[Mapping[Any, int], int]]


def threshold_network(
    kind: type[N], inputs: Sequence[Hashable], neurons: Neurons, outputs: Sequence[Hashable]
) -> N:
    places = {node: place for place, node in enumerate([*inputs, *neurons])}
    reads = [weights for weights, _ in neurons.values()]
    return kind.from_arcs(
        rings.Integers(),
        [*inputs, *neurons],
        [places[source] for weights in reads for source in weights],
        np.repeat(np.arange(len(inputs), len(places)), list(map(len, reads))),
        [weight for weights in reads for weight in weights.values()],
        heaviside,
        bias={node: -threshold for node, (_, threshold) in neurons.items()},
        inputs=list(inputs),
        outputs=list(outputs),
        alphabet=(0, 1),
    )


def mcculloch_pitts(function: Any, inputs: Iterable[Hashable] | None = None) -> Multilayer:
    """Return a network of Heaviside neurons that computes a Boolean function.

    `function` is a formula such as "a & !b | c", as text or in SymPy; a Python function of bits;
    or a truth table, which lists the outputs with the first input changing slowest, or maps tuples
    to them. A mapping from names to such functions gives several outputs; one is named "output".

    `inputs` orders the inputs: by default a text's as they first appear, SymPy's by name, and a
    table's x1, x2, … A function whose parameters are named after inputs reads those.
    `forward` gives the answers. Stepping gives them too, after a step for each further layer.

    >>> adder = mcculloch_pitts({"carry": "a and b", "sum": "a xor b"})
    >>> adder.forward([[0, 1], [1, 1]]).tolist()
    [[0, 1], [1, 0]]
    """
    named = isinstance(function, Mapping) and all(isinstance(key, str) for key in function)
    functions = dict(function) if named else {"output": function}
    formulas = {name: proposition(f) for name, f in functions.items() if _is_formula(f)}
    variables = [v for name, f in formulas.items() for v in _variables(f, functions[name])]
    tabulated = [f for name, f in functions.items() if name not in formulas]
    if inputs is None:
        inputs = dict.fromkeys(variables) if variables or not tabulated else _names(tabulated[0])
    if not isinstance(inputs, Iterable):
        raise NetworkError(f'inputs names them, as in "a, b", and cannot be {inputs!r:.60}.')
    names = inputs.replace(",", " ").split() if isinstance(inputs, str) else list(inputs)
    if not (names and functions):
        raise NetworkError("A circuit needs an input and an output. Name inputs with inputs=.")
    if missing := [name for name in variables if name not in names]:
        raise NetworkError(f"The formula reads {missing[0]!r}. Add it to inputs=, {names!r:.60}.")
    if clashes := [name for name in functions if name in names]:
        raise NetworkError(f"{clashes[0]!r} names an input and an output. Rename one of them.")
    circuit = _Circuit()
    for name, f in functions.items():
        if name in formulas:
            circuit.output(name, fold([formulas[name]], circuit.gate)[0])
        else:
            read = _arguments(f, names)
            circuit.output(name, circuit.table(_truth_table(f, len(read)), read))
    from rna.learning import Multilayer  # Other models need none of that package.

    return threshold_network(Multilayer, names, circuit.neurons(), list(functions))


class _Gate(NamedTuple):
    number: int


class _Signal(NamedTuple):
    """A node's bit or its complement, which costs no neuron: the reader's weight changes sign."""

    node: Hashable
    negated: bool = False

    def __invert__(self) -> _Signal:
        return _Signal(self.node, not self.negated)


class _Circuit:
    def __init__(self) -> None:
        self.gates: dict[tuple[frozenset[tuple[Hashable, int]], int], _Gate] = {}
        self.names: dict[Hashable, str] = {}

    def at_least(self, threshold: int, signals: Iterable[_Signal]) -> _Signal:
        """Return whether so many of the signals are on. Equal neurons are shared."""
        weights: Counter[Hashable] = Counter()
        for node, negated in signals:
            weights[node] += -1 if negated else 1
            threshold -= negated
        key = frozenset(weights.items()), threshold
        return _Signal(self.gates.setdefault(key, _Gate(len(self.gates))))

    def differ(self, a: _Signal, b: _Signal) -> _Signal:
        not_both = ~self.at_least(2, [a, b])
        return self.at_least(3, [a, b, not_both, not_both])

    def gate(self, node: Formula, args: list[_Signal]) -> _Signal:
        match node.op:
            case "symbol":
                return _Signal(node.value)
            case "number":
                return self.at_least(1 - node.value, [])
            case "not":
                return ~args[0]
            case "and" | "or":
                return self.at_least(len(args) if node.op == "and" else 1, args)
            case "implies":
                return self.at_least(1, [~args[0], args[1]])
            case "xor":
                return reduce(self.differ, args)
        return reduce(lambda a, b: self.differ(~a, b), args)

    def table(self, outputs: list[int], inputs: Sequence[Hashable]) -> _Signal:
        """A neuron recognises each row with the rarer output, and a last one collects them."""
        rare = int(2 * sum(outputs) <= len(outputs))
        rows = product(*([~_Signal(name), _Signal(name)] for name in inputs))
        pairs = zip(rows, outputs, strict=True)
        found = [self.at_least(len(row), row) for row, output in pairs if output == rare]
        return self.at_least(1, found) if rare else self.at_least(len(found), [~s for s in found])

    def output(self, name: str, signal: _Signal) -> None:
        while signal.negated or not isinstance(signal.node, _Gate) or signal.node in self.names:
            signal = self.at_least(1, [signal])
        self.names[signal.node] = name

    def neurons(self) -> Neurons:
        names = {gate: f"gate {gate.number + 1}" for gate in self.gates.values()} | self.names
        return {
            names[gate]: ({names.get(node, node): w for node, w in weights}, threshold)
            for (weights, threshold), gate in self.gates.items()
        }


def _is_formula(f: Any) -> bool:
    if isinstance(f, str):
        return len(f) < 2 or bool(f.strip("01"))
    return type(f).__module__.startswith("sympy.") or hasattr(f, "free_symbols")


def _variables(formula: Formula, given: Any) -> list[str]:
    """SymPy forgets the order in which names were typed, so its names are sorted, x2 before x10."""
    names = [node.value for node in walk([formula]) if node.op == "symbol"]
    if isinstance(given, str):
        return names
    return sorted(names, key=lambda name: re.sub(r"\d+", lambda n: n[0].zfill(20), name))


def parameter_names(f: Callable[..., Any]) -> list[str]:
    """Return the names of the arguments that a function must be given, where those are known."""
    try:
        parameters = inspect.signature(f).parameters.values()
    except ValueError:
        return []
    return [p.name for p in parameters if p.default is p.empty and p.kind < p.VAR_POSITIONAL]


def _arguments(f: Any, inputs: list[Any]) -> list[Any]:
    """A function reads the inputs that its parameters name, or else all of them in order."""
    own = parameter_names(f) if callable(f) else []
    if own and all(name in inputs for name in own):
        return own
    if len(own) > len(inputs) or any(name in inputs for name in own):
        raise NetworkError(f"A function takes {own}, but the inputs are {inputs}. Give inputs=.")
    return inputs


def _names(f: Any) -> list[str]:
    if callable(f):
        return parameter_names(f)
    size = len(f) if hasattr(f, "__len__") else 0
    if size < 2 or size & (size - 1):
        raise NetworkError(
            f"{f!r:.60} is not a formula, a function, or a truth table of 2, 4, 8, ... rows."
        )
    return [f"x{i}" for i in range(1, size.bit_length())]


def _truth_table(f: Any, count: int) -> list[int]:
    if count > MAX_TRUTH_INPUTS:
        raise TooLargeError(
            f"The truth table has {count} inputs, and the limit is {MAX_TRUTH_INPUTS}. Give a "
            "formula instead."
        )
    rows = list(product((0, 1), repeat=count))
    if callable(f):
        outputs = [f(*row) for row in rows]
    elif not hasattr(f, "__len__") or len(f) != len(rows):
        raise NetworkError(f"{count} inputs need a table of {len(rows):,} rows, not {f!r:.60}.")
    else:
        listed = map(int, f) if isinstance(f, str) else f
        is_keyed = isinstance(f, Mapping) or (hasattr(f, "loc") and f.index.nlevels > 1)
        outputs = list(map(f.get, rows) if is_keyed else listed)
    for row, output in zip(rows, outputs, strict=True):
        if not isinstance(output, numbers.Real | np.bool_) or output not in (0, 1):
            raise NetworkError(f"At {row} the function gives {output!r:.60}. It must give 0 or 1.")
    return list(map(int, outputs))
