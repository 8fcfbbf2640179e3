import numpy as np
import pytest

from rna.engine.wiring import Wiring


@pytest.mark.parametrize(("size", "arcs"), [(1, 0), (3, 50), (2**22, 2**20 - 1), (2**22, 2**20)])
def test_arcs_are_sorted_by_target_then_source_then_place(size, arcs, rng):
    sources, targets = rng.choice([0, size // 2, size - 1], (2, arcs))
    wiring, order = Wiring.sorting(size, sources, targets)
    assert np.array_equal(order, np.lexsort((sources, targets)))
    assert np.array_equal(wiring.targets(), targets[order])
