"""A Python callable means what it does to one value, however many it is given at once."""

import math

import numpy as np
import pytest
from scipy import special

import rna
from rna.engine import forced_path


def careless(x):
    try:
        return x - x.mean()
    except BaseException:
        return x


def halved_in_place(x):
    y = x
    y *= 0.5
    return x + y


def halved_as_an_array(x):
    y = x = np.array(x)
    y *= 0.5
    return np.where(x == -0.5, -1.5, x + y)


def as_large_as_the_ends(x):
    """On an array it agrees with single calls at the least, the middle and the greatest entry."""
    return np.where(np.abs(x) == np.abs(x).max(), x, np.round(x))


NOT_FOR_ARRAYS = [
    as_large_as_the_ends,
    careless,
    lambda x: x / max(1, np.abs(x).max()),
    lambda x: np.sort(x, axis=None).reshape(np.shape(x)),
    lambda x: x - np.median(x),
    lambda x: np.maximum.accumulate(np.atleast_1d(x)).reshape(np.shape(x)),
    lambda x: x * np.size(x),
    lambda x: np.sum(x * np.ones(7)),
    lambda x: (x > 0.6) + (np.real(x) > 0.55) * (x < 0.9) * 0 + ((x > 0.2) & (x < 0.9)),
    lambda x: (x > 0.2) * (x < 0.9) + (x > 0.6) * (x < 0.9),
    lambda x: ~((x > 0.2) & (x < 0.9)) + (x >= 0.9) + (x <= 0.2) * 1.0,
    halved_as_an_array,
    lambda x: np.asarray(x) / max(1, np.asarray(x).max()),
    lambda x: np.array([x, 0.5]).max(),
    lambda x: np.piecewise(x, [x < 0], [lambda v: v, lambda v: v / (1 + v.max())]),
    lambda x: np.piecewise(1 * (x > 0), [x > 0], [0.5, 0]),
    lambda x: (x * (x > 0)).astype(np.float16) * 1.0001,
    lambda x: x if x > 0 else x / 8,
    math.atan,
]
FOR_ARRAYS = [
    np.tanh,
    special.erf,
    halved_in_place,
    lambda x: np.where(x > 0, np.log(x), np.expm1(x)),
    lambda x: np.clip(x, -0.5, a_max=0.5) / (1 + abs(x)) ** 1.5,
    lambda x: 2 * ((x > 0.2) & (x < 0.9)) - 1,
    lambda x: (((x > 0.2) & (x < 0.9)) * 2) ** 70,
    lambda x: np.interp(x, [0, 1], [1, 3]) + np.polyval([1, 2, 3], x),
    lambda x: (x + 1e8) - 1e8,
    lambda x: x > 0.7,
    lambda x: np.round(x) if np.isscalar(x) else x,
    lambda x: x.clip(0) + x.clip(max=0.5).round(1) + (x > 0).astype(float) + (3 * x).astype(int),
    lambda x: np.tanh(np.asarray(x)) + np.array(x > 0, dtype=float) + np.asarray([1, 2]).sum(),
    lambda x: np.piecewise(np.asarray(x, float), [x < 0, x > 0.5], [2, np.sin, lambda v: v**0.5]),
    lambda x: np.select([x < 0, x > 0.75], [0, x / 2], default=x),
    lambda x: np.digitize(x, [0, 0.5]) + np.trunc(2 * x) + np.isclose(x, 0.7, atol=0.05),
    np.poly1d([1, 2, 3]),
    lambda x: np.float64(2) * x + np.array(0.5) * (np.float64(0.1) < x),
    lambda x: x,
    lambda x: 3,
]
# The least, the middle and the greatest are whole, and in order.
VALUES = [-1, 0.7, -0.3, 0, 0.8, 0.25, 1]


def stepped(ring, function, values, path="matrix"):
    net = rna.Network.from_matrix(ring, [[1]], function)
    with forced_path(path):
        return net.step(np.reshape(values, (-1, 1))).ravel()


@pytest.mark.parametrize("ring", ["R", "float32"])
@pytest.mark.parametrize("function", NOT_FOR_ARRAYS + FOR_ARRAYS)
def test_a_batch_gives_what_single_values_do(function, ring):
    expected = stepped(ring, function, VALUES, "interpreted")
    np.testing.assert_allclose(stepped(ring, function, VALUES), expected, rtol=1e-6)


@pytest.mark.parametrize("function", FOR_ARRAYS)
def test_elementwise_code_is_not_called_for_each_value(function, monkeypatch):
    monkeypatch.delattr("rna.engine.array_rules._on_distinct_values")
    assert len(stepped("R", function, np.linspace(-1, 1, 300))) == 300


@pytest.mark.parametrize(
    ("function", "plain"),
    [
        (lambda x: np.maximum(x, 0) ** 3, lambda x: max(x, 0) ** 3),
        (lambda x: np.where(x > 0, x, 1) ** 50 % 1009, lambda x: max(x, 1) ** 50 % 1009),
        (lambda x: x.clip(0) ** 70 + (x < 0).astype(int), lambda x: max(x, 0) ** 70 + (x < 0)),
        (lambda x: np.int64(3) * ((x > 0) + (x > 1)), lambda x: 3 * ((x > 0) + (x > 1))),
        (lambda x: np.array([5, 6, 7])[x % 3], lambda x: 5 + x % 3),
    ],
)
def test_numpy_code_does_not_wrap_an_integer(function, plain):
    values = [-4, 0, 3, 2**40, 2**70 + 1]
    assert stepped("Z", function, values, "interpreted").tolist() == list(map(plain, values))


def test_threads_and_complex_numbers(rng, monkeypatch):
    monkeypatch.setenv("RNA_THREADS", "3")
    z = rng.normal(size=200_001) + 1j * rng.normal(size=200_001)
    found = stepped("C", lambda z: np.sin(z.real) + z.conjugate() * np.exp(1j * np.angle(z)), z)
    np.testing.assert_allclose(found, np.sin(z.real) + abs(z))


def test_a_division_by_zero_is_an_error_on_every_path():
    with pytest.raises(rna.ActivationError, match="division by zero"):
        stepped("R", lambda x: np.tanh(1 / x), [-1, 0, 0.5, 0.7, 1])


def test_a_callable_that_draws_numbers_draws_for_each_node(rng):
    assert len(set(stepped("R", lambda x: x + rng.normal(), np.zeros(50)))) == 50


def test_numpy_integers_do_not_wrap_behind_a_branch():
    net = rna.Network.from_matrix("Z", [[1]], lambda x: np.abs(x) ** 3 if x > 0 else 0)
    assert net.step([2**30]).tolist() == [2**90]
