"""A dense network fitted to plain columns of numbers, which it scales and packs into a ring."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

import rings
from rings import Semiring
from rna._base.arrays import Array
from rna._base.errors import NetworkError
from rna._base.limits import require_count, require_number
from rna._base.seeds import Seed, generator
from rna.activations import Function, Split, as_activation, identity
from rna.engine.backward.softmax import softmax
from rna.engine.lowering import base_of, dimension_of
from rna.learning.multilayer import Multilayer
from rna.learning.results import Training
from rna.learning.settings import checked_batch_size
from rna.learning.training import train
from rna.network.reading import as_ring

# The last fifth of the epochs run at a fifth of the rate, which stills the noise of small batches.
_COOLING = 5
# With fewer cases the penalty shrinks in proportion, or it would outweigh them all.
_FULL_PENALTY_CASES = 150
# In an algebra these have poles or no meaning, so they act on each coordinate, as callables do.
_REAL = ("relu", "ramp", "sigmoid", "tanh")


class Recipe(NamedTuple):
    """How to build and train a predictor; the estimators document each field."""

    hidden: Any = (16,)
    ring: Any = "R"
    activation: Any = "relu"
    rate: float = 0.01
    epochs: int = 100
    batch_size: int | str = 32
    penalty: float | None = None
    optimiser: str = "adam"
    momentum: float = 0.9
    scale: bool = True


class _Scale(NamedTuple):
    centre: Array | float = 0.0
    spread: Array | float = 1.0

    @classmethod
    def of(cls, columns: Array) -> _Scale:
        # Dividing first keeps the squares of huge or tiny numbers in range.
        peak = np.maximum(abs(columns).max(axis=0), np.finfo(float).tiny)
        shrunk = columns / peak
        spread = shrunk.std(axis=0)
        return cls(shrunk.mean(axis=0) * peak, np.where(spread > 1e-12, spread * peak, 1.0))

    def packed(self, columns: Array, ring: Semiring) -> Array:
        """Scale the columns, and fill the last element's spare coordinates with zeros."""
        count = columns.shape[1]
        padded = np.zeros((len(columns), count + -count % dimension_of(ring)))
        padded[:, :count] = (columns - self.centre) / self.spread
        return ring.pack(padded)


@dataclass(frozen=True, eq=False)
class Predictor:
    """Over a ring of d coordinates, each d columns make one input, and each d answers an output."""

    training: Training
    inputs: _Scale
    outputs: _Scale
    width: int
    classifies: bool

    def predict(self, X: Array) -> Array:
        """Return a row for each case: the probability of each class, or each target's value."""
        network: Any = self.training.network
        network = network.circuit.prepared("bare", lambda: network.replace(readout=None))
        y = network.ring.unpack(network.forward(self.inputs.packed(X, network.ring)))
        y = y[:, : self.width].astype(float)
        return softmax(y) if self.classifies else y * self.outputs.spread + self.outputs.centre


def fit(X: Array, D: Array, classifies: bool, recipe: Recipe, seed: Seed) -> Predictor:
    """Learn columns D from columns X. To classify, D has a column of 0s and 1s for each class."""
    ring, rng = as_ring(recipe.ring), generator(seed)
    if not isinstance(base_of(ring), rings.Reals):
        raise NetworkError(
            f"Fitting a table needs floating-point coordinates, which {ring} lacks. Use R, C, H "
            "(the quaternions) or another algebra over Reals()."
        )
    penalty = (2.0 if classifies else 0.5) if recipe.penalty is None else recipe.penalty
    require_number(penalty, "penalty")
    inputs = _Scale.of(X) if recipe.scale else _Scale()
    outputs = _Scale.of(D) if recipe.scale and not classifies else _Scale()
    patterns, targets = inputs.packed(X, ring), outputs.packed(D, ring)
    is_listed = isinstance(recipe.hidden, list | tuple | range | np.ndarray)
    activation = as_activation(recipe.activation)
    is_split = ring.coordinates and (isinstance(activation, Function) or str(activation) in _REAL)
    mlp = Multilayer.dense(
        [patterns.shape[1], *(recipe.hidden if is_listed else [recipe.hidden]), targets.shape[1]],
        Split(activation) if is_split else activation,
        ring,
        output_activation=identity,
        readout="softmax" if classifies and D.shape[1] > 1 else None,
        seed=rng,
        scale="lecun",
    )
    size = checked_batch_size(recipe.batch_size)
    share = (len(X) if size == "all" else min(size, len(X))) / max(len(X), _FULL_PENALTY_CASES)
    epochs = require_count(recipe.epochs, "epochs", 1)
    training = train(
        mlp,
        patterns,
        targets,
        rate=recipe.rate,
        momentum=recipe.momentum,
        epochs=epochs - epochs // _COOLING,
        batch_size=recipe.batch_size,
        shuffle=True,
        optimiser=recipe.optimiser,
        decay=penalty * share,
        seed=rng,
    )
    if training.status == "finished":
        cooler = {"rate": recipe.rate / _COOLING, "epochs": epochs // _COOLING}
        training = train(training, patterns, targets, **cooler)  # type: ignore[arg-type]
    if training.status == "interrupted":
        # Otherwise Ctrl-C would only move a grid search on, with a half-trained candidate.
        raise KeyboardInterrupt
    return Predictor(training, inputs, outputs, D.shape[1], classifies)
