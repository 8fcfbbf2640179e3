"""scikit-learn estimators whose weights lie in a ring of your choice."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Self

import numpy as np

from rna._base.arrays import Array
from rna._base.extras import require
from rna.learning.predictor import Recipe, fit

if not TYPE_CHECKING:
    require("sklearn", "sklearn")

from sklearn.base import BaseEstimator, ClassifierMixin, MultiOutputMixin, RegressorMixin
from sklearn.utils import check_random_state
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

__all__ = ["RNAClassifier", "RNARegressor"]
_USUAL = Recipe()


class _Estimator(BaseEstimator):  # type: ignore[misc]
    def __init__(
        self,
        hidden: Any = _USUAL.hidden,
        *,
        ring: Any = _USUAL.ring,
        activation: Any = _USUAL.activation,
        rate: float = _USUAL.rate,
        epochs: int = _USUAL.epochs,
        batch_size: int | str = _USUAL.batch_size,
        penalty: float | None = _USUAL.penalty,
        optimiser: str = _USUAL.optimiser,
        momentum: float = _USUAL.momentum,
        scale: bool = _USUAL.scale,
        random_state: Any = None,
    ) -> None:
        self.hidden, self.ring, self.activation = hidden, ring, activation
        self.rate, self.epochs, self.batch_size, self.penalty = rate, epochs, batch_size, penalty
        self.optimiser, self.momentum, self.scale = optimiser, momentum, scale
        self.random_state = random_state

    def _fit(self, X: Array, D: Array, classifies: bool) -> Self:
        seed = self.random_state
        if seed is not None and not isinstance(seed, np.random.Generator):
            seed = check_random_state(seed).randint(2**31)
        recipe = Recipe(*(getattr(self, name) for name in Recipe._fields))
        self._predictor = fit(X, D, classifies, recipe, seed)
        self.training_ = self._predictor.training
        self.network_, self.n_iter_ = self.training_.network, self.training_.epochs
        return self

    def _predicted(self, X: Any) -> Array:
        check_is_fitted(self)
        return self._predictor.predict(validate_data(self, X, dtype=float, reset=False))


class RNAClassifier(ClassifierMixin, _Estimator):  # type: ignore[misc]
    """A dense network with a softmax read-out, trained on Σ cross-entropy + ½·penalty·Σ|w|².

    `hidden` counts the nodes of each hidden layer. Over a `ring` of d real coordinates, each d
    features make one input, and relu, tanh and the sigmoid act on each coordinate. With `scale`,
    features are standardised first. `rate`, `epochs`, `batch_size`, `optimiser` and `momentum` are
    as in `rna.train`. After `fit`, `network_` is the Multilayer and `training_` its Training.

    >>> X, y = [[0, 0], [0, 1], [1, 0], [1, 1]], ["same", "differ", "differ", "same"]
    >>> RNAClassifier(ring="C", random_state=0).fit(X, y).score(X, y)
    1.0
    """

    def fit(self, X: Any, y: Any) -> Self:
        """Learn the class y of each row of X."""
        X, y = validate_data(self, X, y, dtype=float)
        check_classification_targets(y)
        self.classes_, codes = np.unique(y, return_inverse=True)
        return self._fit(X, codes[:, None] == np.arange(len(self.classes_)), True)

    def predict_proba(self, X: Any) -> Array:
        """Return each row's probability of each of `classes_`."""
        return self._predicted(X)

    def predict(self, X: Any) -> Array:
        """Return each row's likeliest class."""
        likeliest = self._predicted(X).argmax(axis=1)
        return np.asarray(self.classes_[likeliest])


class RNARegressor(MultiOutputMixin, RegressorMixin, _Estimator):  # type: ignore[misc]
    """A dense network with linear outputs, trained on ½ Σ |y − d|² + ½·penalty·Σ|w|².

    Its parameters are those of `RNAClassifier`, and `scale` standardises the targets too.

    >>> X = np.linspace(-1, 1, 60)[:, None]
    >>> square = RNARegressor(random_state=0).fit(X, X[:, 0] ** 2)
    >>> square.score(X, X**2) > 0.9
    True
    """

    def fit(self, X: Any, y: Any) -> Self:
        """Learn the value y, or the row of values, of each row of X."""
        X, y = validate_data(self, X, y, dtype=float, multi_output=True, y_numeric=True)
        self._is_flat = y.ndim == 1
        return self._fit(X, np.asarray(y, float).reshape(len(y), -1), False)

    def predict(self, X: Any) -> Array:
        """Return each row's value, or its row of values."""
        values = self._predicted(X)
        return values[:, 0] if self._is_flat else values
