"""The forward pass of a real acyclic network, as an ONNX model."""

import json
import math
from collections.abc import Sequence
from typing import Any, BinaryIO

import numpy as np

import rings
import rna
from rna._base.arrays import Array
from rna._base.errors import FileError, NetworkError
from rna._base.extras import require
from rna.activations import Function, Split
from rna.formula import Formula, fold
from rna.formula.differentiate import symbols_of
from rna.formula.tree import CONSTANTS
from rna.learning import Multilayer
from rna.learning.stacking import block
from rna.network import Network

_OPSET, _IR_VERSION = 17, 8
_MAX_BYTES = 2**31 - 2**24  # Protocol buffers hold no more.
# A matrix with this many cells for each arc is slower than gathering the arcs' sources.
_SPARSE = 16
_SAME_NAME = {"add", "sub", "mul", "div", "neg", "pow", "floor", "abs", "min", "max", "exp", "log"}
_SAME_NAME |= {"sqrt", "sin", "cos", "tanh", "sigmoid", "and", "or", "not", "where"}
_OPERATORS = {op: op.title() for op in _SAME_NAME}
_OPERATORS |= {"lt": "Less", "le": "LessOrEqual", "eq": "Equal"}


def to_onnx(net: Network) -> Any:
    """Return the ONNX model of X ↦ Y = net.forward(X), in the ring's float type.

    X has a row for each case and a column for each input, and Y has a column for each output.

    >>> model = to_onnx(Multilayer.dense([2, 3, 1]))
    >>> [node.op_type for node in model.graph.node]
    ['Gemm', 'Sigmoid', 'Gemm', 'Sigmoid', 'Identity']
    """
    mlp = Multilayer.from_network(net)
    if not isinstance(mlp.ring, rings.Reals):
        raise NetworkError(
            f"ONNX holds real networks, and this one is over {mlp.ring}. Use net.over('R') where "
            "that has a meaning, or save it as .rna."
        )
    if not (mlp.parts.inputs and mlp.parts.outputs):
        raise NetworkError("An ONNX model needs an input and an output. Name them with replace().")
    graph = _Graph(mlp.ring.dtype)
    forward = _Forward(mlp, graph)
    for layer in mlp.layer_places[1:]:
        forward.add_layer(layer)
    y = forward.values_of(np.array(mlp.parts.outputs))
    return graph.model(graph.add("Softmax", y, axis=1) if mlp.readout else y, mlp)


def write_onnx(net: Network, file: BinaryIO, layout: str | None) -> None:
    file.write(to_onnx(net).SerializeToString())


class _Graph:
    """Operators and constants, each known by the name of its result."""

    def __init__(self, dtype: np.dtype[Any]) -> None:
        self.onnx, self.dtype, self.bytes = require("onnx", "onnx"), dtype, 0
        self.operators: list[Any] = []
        self.constants: dict[str, Array] = {}

    def add(self, operator: str, *inputs: str, **attributes: Any) -> str:
        name = f"{operator.lower()}{len(self.operators)}"
        self.operators.append(self.onnx.helper.make_node(operator, inputs, [name], **attributes))
        return name

    def constant(self, value: Any, dtype: Any = None) -> str:
        name = f"constant{len(self.constants)}"
        self.constants[name] = np.asarray(value, dtype or self.dtype)
        self.bytes += self.constants[name].nbytes
        if self.bytes > _MAX_BYTES:
            raise FileError("An ONNX file holds under 2 GiB. Use float32, or save as .rna.")
        return name

    def columns(self, matrix: str, width: int, places: Array) -> str:
        if np.array_equal(places, np.arange(width)):
            return matrix
        return self.add("Gather", matrix, self.constant(places, np.int64), axis=1)

    def side_by_side(self, matrices: Sequence[str]) -> str:
        return matrices[0] if len(matrices) == 1 else self.add("Concat", *matrices, axis=1)

    def filled(self, value: str, width: int) -> str:
        """Return a number or a row, repeated for each case."""
        cases = self.add("Shape", "X", end=1)
        shape = self.add("Concat", cases, self.constant([width], np.int64), axis=0)
        return self.add("Expand", value, shape)

    def formula(self, formula: Formula, x: str) -> str:
        def visit(node: Formula, args: list[str]) -> str:
            if node.op in CONSTANTS:
                return self.constant(node.value)
            return x if node.op == "symbol" else self.operation(node.op, *args)

        return fold([formula], visit)[0]

    def operation(self, op: str, *args: str) -> str:
        add, number, a = self.add, self.constant, args[0]
        match op:
            case "ne":
                return add("Not", add("Equal", *args))
            case "mod":  # ONNX's remainder has the sign of the dividend, and ours of the divisor.
                rest = add("Mod", *args, fmod=1)
                is_opposed = add("Less", add("Mul", rest, add("Sign", args[1])), number(0))
                return add("Where", is_opposed, add("Add", rest, args[1]), rest)
            case "floordiv":
                multiple = add("Sub", a, self.operation("mod", *args))
                return add("Floor", add("Add", add("Div", multiple, args[1]), number(0.5)))
            case "atan2":  # It arises only as the argument of a real number.
                return add("Where", add("Less", args[1], a), number(math.pi), number(0))
            # onnxruntime has the next four in float32 only.
            case "tan":
                return add("Div", add("Sin", a), add("Cos", a))
            case "cosh":
                total = add("Add", add("Exp", a), add("Exp", add("Neg", a)))
                return add("Mul", total, number(0.5))
            case "sinh":
                return add("Mul", add("Tanh", a), self.operation("cosh", a))
            case "atan":  # atan a = t + atan((a − tan t)/(1 + a tan t)), and the last is tiny.
                rough = add("Atan", add("Cast", a, to=self.type_of(np.float32)))
                t = add("Cast", rough, to=self.type_of(self.dtype))
                sin, cos = add("Sin", t), add("Cos", t)
                top, bottom = (
                    add("Sub", add("Mul", a, cos), sin),
                    add("Add", cos, add("Mul", a, sin)),
                )
                return add("Add", t, add("Div", top, bottom))
        if op not in _OPERATORS:
            raise NetworkError(f"ONNX has no operator for {op}. Write the activation without it.")
        return add(_OPERATORS[op], *args)

    def type_of(self, dtype: Any) -> int:
        return int(self.onnx.helper.np_dtype_to_tensor_dtype(np.dtype(dtype)))

    def model(self, result: str, mlp: Multilayer) -> Any:
        helper, tensor = self.onnx.helper, self.onnx.numpy_helper.from_array
        ends = dict(zip("XY", mlp.ends, strict=True))
        x, y = (
            helper.make_tensor_value_info(name, self.type_of(self.dtype), ["cases", len(nodes)])
            for name, nodes in ends.items()
        )
        operators = [*self.operators, helper.make_node("Identity", [result], ["Y"])]
        constants = [tensor(value, name) for name, value in self.constants.items()]
        model = helper.make_model(
            helper.make_graph(operators, "forward", [x], [y], constants),
            opset_imports=[helper.make_opsetid("", _OPSET)],
            ir_version=_IR_VERSION,
            producer_name="rna",
            producer_version=rna.__version__,
        )
        helper.set_model_props(model, {k: json.dumps([*map(str, v)]) for k, v in ends.items()})
        return model


class _Forward:
    """Node v's output is the column `column[v]` of the matrix `layers[mlp.levels[v]]`."""

    def __init__(self, mlp: Multilayer, graph: _Graph) -> None:
        self.mlp, self.graph = mlp, graph
        self.layers = [("X", len(mlp.parts.inputs))]
        self.column = np.zeros(len(mlp), np.int64)
        self.column[list(mlp.parts.inputs)] = range(len(mlp.parts.inputs))

    def values_of(self, nodes: Array) -> str:
        """Return the matrix of these nodes' outputs."""
        groups = _grouped(self.mlp.levels[nodes])
        pieces = [
            self.graph.columns(*self.layers[level], self.column[nodes[group]])
            for level, group in groups.items()
        ]
        order = np.argsort(np.concatenate(list(groups.values())))
        return self.graph.columns(self.graph.side_by_side(pieces), len(nodes), order)

    def add_layer(self, layer: Array) -> None:
        pieces, order = [], []
        for rule, group in _grouped(self.mlp.circuit.rule_of[layer]).items():
            nodes, sums = self._sums(layer[group])
            order.append(nodes)
            pieces.append(self._activated(rule, nodes, sums))
        self.column[np.concatenate(order)] = range(len(layer))
        self.layers.append((self.graph.side_by_side(pieces), len(layer)))

    def _sums(self, nodes: Array) -> tuple[Array, str]:
        """Return the nodes in some order, and the matrix of their net inputs."""
        graph, parts, wiring = self.graph, self.mlp.parts, self.mlp.parts.wiring
        arcs = wiring.arcs_into(nodes)
        if not len(arcs):
            return nodes, graph.filled(graph.constant(parts.bias.entries[nodes]), len(nodes))
        sources = np.unique(wiring.sources[arcs])
        x = self.values_of(sources)
        if len(sources) * len(nodes) <= _SPARSE * len(arcs):
            w, b = block(parts, sources, nodes), parts.bias.entries[nodes]
            return nodes, graph.add("Gemm", x, graph.constant(w), graph.constant(b), transB=1)
        pieces, groups = [], _grouped(wiring.in_degrees[nodes])
        for degree, group in groups.items():
            if not degree:
                pieces.append(graph.filled(graph.constant(0), len(group)))
                continue
            arcs = wiring.arcs_into(nodes[group]).reshape(-1, degree)
            read = graph.columns(x, len(sources), np.searchsorted(sources, wiring.sources[arcs]))
            terms = graph.add("Mul", read, graph.constant(parts.weights.entries[arcs]))
            pieces.append(graph.add("ReduceSum", terms, graph.constant([2], np.int64), keepdims=0))
        nodes = nodes[np.concatenate(list(groups.values()))]
        bias = graph.constant(parts.bias.entries[nodes])
        return nodes, graph.add("Add", graph.side_by_side(pieces), bias)

    def _activated(self, number: int, nodes: Array, sums: str) -> str:
        formula = self._formula(number, nodes[0])
        y = self.graph.formula(formula, sums)
        return y if symbols_of([formula]) else self.graph.filled(y, len(nodes))

    def _formula(self, number: int, node: int) -> Formula:
        mlp = self.mlp
        rule, activation = mlp.circuit.rules[number], mlp.parts.activations[node]
        while isinstance(activation, Split):  # A real number is its only coordinate.
            activation = activation.inner
        formulas = rule.formulas
        if isinstance(activation, Function) and mlp.parts.alphabets[node] is None:
            traced = activation.traced(mlp.ring)
            formulas = traced.rule(mlp.ring).formulas if traced else None
        if formulas is None:
            raise NetworkError(
                f"ONNX cannot hold the activation {rule.name} of node {mlp.nodes[node]!r}. "
                'Give it as a formula, such as "max(x, 0.1*x)", and without an alphabet.'
            )
        return formulas[0]


def _grouped(keys: Array) -> dict[int, Array]:
    """Return the places at which each key occurs."""
    distinct, counts = np.unique(keys, return_counts=True)
    groups = np.split(np.argsort(keys, kind="stable"), np.cumsum(counts)[:-1])
    return dict(zip(distinct.tolist(), groups, strict=True))
