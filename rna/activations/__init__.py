"""Activations f: A → A. Each is written once, and takes its meaning from the ring it is used in."""

from rna.activations.base import Activation
from rna.activations.coerce import as_activation
from rna.activations.expression import (
    Expression,
    Heaviside,
    Sign,
    heaviside,
    identity,
    inverse,
    power,
    ramp,
    relu,
    sigmoid,
    sign,
    tanh,
)
from rna.activations.function import Function
from rna.activations.hypercomplex import Split, modrelu, roots_of_unity, split
from rna.activations.table import Table

__all__ = [
    "Activation",
    "Expression",
    "Function",
    "Heaviside",
    "Sign",
    "Split",
    "Table",
    "as_activation",
    "heaviside",
    "identity",
    "inverse",
    "modrelu",
    "power",
    "ramp",
    "relu",
    "roots_of_unity",
    "sigmoid",
    "sign",
    "split",
    "tanh",
]
