"""A loss as users give it, by name, as a formula or as a Python function, in the sweep's form."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from itertools import product
from typing import Any

import numpy as np

import rings
from rings import RingError
from rna._base.errors import FormulaError, NetworkError
from rna.activations import Split, identity, sigmoid
from rna.engine.backward.formulas import (
    CROSS_ENTROPY,
    SQUARED_ERROR,
    Loss,
    evaluator,
    lowered_loss,
    numbered,
)
from rna.engine.lowering import dimension_of
from rna.formula import Formula, parse
from rna.formula.differentiate import symbols_of
from rna.formula.scalars import NotLowerableError
from rna.formula.trace import agrees, probes, trace
from rna.learning.jobs import plan_of
from rna.learning.multilayer import Multilayer

GivenLoss = str | Callable[[Any, Any], Any] | None

_SYMBOLS = ("y", "d")
_CHOICES = "loss is 'squared', 'cross_entropy', a formula in y and d or a function of the two"
_NAMED = {"squared": SQUARED_ERROR, "cross_entropy": CROSS_ENTROPY}
_BINARY = parse("(-d*log(y) if d != 0 else 0) - ((1 - d)*log(1 - y) if d != 1 else 0)", _SYMBOLS)
# The same of sigmoid(y), which stays finite where that rounds to 0 or 1.
_LOGISTIC = parse("(1 - d)*y + log(1 + exp(-y)) if y > 0 else log(1 + exp(y)) - d*y", _SYMBOLS)


def with_loss(mlp: Multilayer, loss: GivenLoss) -> tuple[Multilayer, Loss]:
    """Return a network to sweep, with the same parameters and net inputs, and its outputs' loss."""
    softmax = mlp.readout == "softmax"
    formula = _read(("cross_entropy" if softmax else "squared") if loss is None else loss)
    if softmax and formula is CROSS_ENTROPY and len(mlp.ends[1]) * dimension_of(mlp.ring) == 1:
        raise NetworkError(
            "The softmax of a single output is always 1, so it has nothing to learn. Give an "
            "output for each class, or one sigmoid output and loss='cross_entropy'."
        )
    if formula is CROSS_ENTROPY and not softmax:
        bare = mlp.circuit.prepared("without sigmoids", lambda: _without_sigmoids(mlp))
        mlp, formula = (mlp, _BINARY) if bare is None else (bare, _LOGISTIC)
    try:
        return mlp, lowered_loss(formula, softmax, plan_of(mlp).base)
    except (RingError, NotLowerableError) as error:
        why = str(error).rstrip(".") or "it has a constant or a function that is undefined"
        raise FormulaError(f"The loss {loss!r} does not work over {mlp.ring}: {why}.") from None


def _without_sigmoids(mlp: Multilayer) -> Multilayer | None:
    """Return the network less its outputs' sigmoids, if all have one and feed no other node."""
    parts, outputs = mlp.parts, list(mlp.parts.outputs or ())
    kinds = (Split(sigmoid),) if mlp.ring.coordinates else (Split(sigmoid), sigmoid)
    are_last = parts.free()[outputs].all() and not np.isin(parts.wiring.sources, outputs).any()
    if are_last and all(parts.activations[v] in kinds and not parts.alphabets[v] for v in outputs):
        return mlp.replace(activation=dict.fromkeys(mlp.outputs, identity))
    return None


def _read(loss: Any) -> Formula:
    if callable(loss):
        formula = _traced(loss)
    elif not isinstance(loss, str):
        raise NetworkError(f"{_CHOICES}, not {loss!r:.60}.")
    elif (name := loss.strip().lower().replace("-", "_").replace(" ", "_")) in _NAMED:
        return _NAMED[name]
    else:
        try:
            formula = parse(loss, _SYMBOLS)
        except FormulaError as error:
            raise FormulaError(f"{_CHOICES}. {error}") from None
    if "y" not in symbols_of([formula]):
        raise FormulaError(f"The loss {loss!r} does not depend on the output. Call that y.")
    return formula


def _traced(loss: Callable[[Any, Any], Any]) -> Formula:
    reals = rings.Reals()
    with suppress(RingError, NotLowerableError):
        if formula := trace(loss, _SYMBOLS):
            meaning = evaluator((numbered(formula, _SYMBOLS, reals),), reals)
            pairs = product(probes(formula, reals), (0.0, 0.3, 1.0, -2.0))
            if agrees(lambda pair: loss(*pair), lambda pair: meaning(pair)[0], pairs, reals):
                return formula
    raise FormulaError(
        f"The loss {loss!r:.60} is no function of one output y and its target d that rna can "
        "follow. Write it as a formula, such as 'abs(y - d)'; it is summed over the outputs."
    )
