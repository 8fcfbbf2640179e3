"""Gives each node's activation its meaning in the ring, which makes the engine's circuit."""

from __future__ import annotations

import reprlib
from typing import Any

import numpy as np

from rings import RingError, Semiring
from rna._base.errors import NetworkError, RingMismatchError
from rna.activations import Activation, identity
from rna.engine import Circuit, Rule
from rna.network.nodes import NONE
from rna.network.parts import Alphabet, Parts


def circuit_of(parts: Parts) -> Circuit:
    """Return the circuit, refusing an activation that is missing or has no meaning in the ring."""
    activations, alphabets, size = parts.activations, parts.alphabets, len(parts.nodes)
    if activations.index.strides == alphabets.index.strides == (0,) and activations.distinct:
        examples, rule_of = [0], activations.index
    else:
        free = np.flatnonzero(parts.free())
        if (missing := free[activations.index[free] == NONE]).size:
            raise NetworkError(
                f"Node {parts.nodes[missing[0]]!r} has no activation. Give it one, or name it in "
                "inputs= if it should hold its value."
            )
        width = len(alphabets.distinct) + 1
        kinds = activations.index[free].astype(np.int64) * width + alphabets.index[free] + 1
        # NumPy sorts narrow integers in linear time.
        kinds = kinds.astype(np.min_scalar_type(width * len(activations.distinct)))
        _, firsts, numbers = np.unique(kinds, return_index=True, return_inverse=True)
        # Inputs never update, so any rule does for them.
        examples, rule_of = free[firsts].tolist(), np.zeros(size, np.int32)
        rule_of[free] = numbers
    rules = [_rule(parts, node) for node in examples if size] or [identity.rule(parts.ring)]
    return Circuit(parts.ring, parts.wiring, parts.weights, parts.bias, rules, rule_of, parts.nodes)


def _rule(parts: Parts, node: int) -> Rule:
    activation, alphabet = parts.activations[node], parts.alphabets[node]
    assert activation is not None
    try:
        rule = activation.rule(parts.ring)
        return rule if alphabet is None else _confined(rule, activation, alphabet, parts.ring)
    except RingError as error:
        raise RingMismatchError(
            f"The activation {activation} of node {parts.nodes[node]!r} does not work over "
            f"{parts.ring}: {str(error).rstrip('.')}."
        ) from None


def _confined(rule: Rule, activation: Activation, alphabet: Alphabet, ring: Semiring) -> Rule:
    """Return the rule, made to refuse an output outside the alphabet."""
    letters, outputs = set(alphabet), activation.finite_range(ring)
    if len(letters) == ring.size or (outputs is not None and letters.issuperset(outputs)):
        return rule

    def confined(a: Any) -> Any:
        if (y := rule.function(a)) in letters:
            return y
        for letter in () if ring.is_exact else alphabet:
            if ring.close(y, letter):
                return letter
        raise ArithmeticError(
            f"it gives {ring.format(y)}, which is not in the node's alphabet "
            f"{reprlib.repr(alphabet)}. Widen alphabet=, or change the activation"
        )

    return Rule(rule.name, confined, keys=rule.keys)
