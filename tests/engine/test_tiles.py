"""The compiled path at the edges of its tiles, its postponed sums and its floats."""

import numpy as np
import pytest

import rna
from rna.engine import forced_path


def compiled_step(net, x):
    with forced_path("compiled"):
        return net.step(x)


@pytest.mark.parametrize("n", [7, 13])
@pytest.mark.parametrize("size", [1, 15, 16, 17, 150])
def test_states_return_to_their_own_rows(n, size, rng):
    net = rna.Network.from_matrix(f"Z/{n}", 2 * np.roll(np.eye(size, dtype=int), 1, 0), "x + 1")
    for count in (3, 17, 33, 65, 127, 128, 129, 200, 257):
        x = rng.integers(n, size=(count, size), dtype=np.uint8)
        np.testing.assert_array_equal(compiled_step(net, x), (2 * np.roll(x, 1, 1) + 1) % n)


@pytest.mark.parametrize("degree", [9, 10, 20, 21, 41, 42])
def test_the_largest_sums_on_each_side_of_a_byte_limit(degree, rng):
    matrix = np.ones((degree, degree), int)
    net = rna.Network.from_matrix("Z/7", matrix, "x", bias=6)
    x = rng.integers(7, size=(130, degree))
    x[::3] = 6
    np.testing.assert_array_equal(compiled_step(net, x), (x @ matrix + 6) % 7)


def test_the_remainder_of_tiny_floats_has_the_divisor_s_sign():
    x = np.array([[-1e-200], [1e-200], [-2.5e-170], [0.0]])
    net = rna.Network.from_matrix("R", [[1]], "x % 1e-170")
    np.testing.assert_array_equal(compiled_step(net, x), x % 1e-170)
