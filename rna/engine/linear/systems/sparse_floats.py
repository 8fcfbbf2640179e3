"""Large sparse equations over R that can be shown to have one solution."""

from __future__ import annotations

from functools import partial
from typing import Any

import numpy as np

from rna._base.arrays import Array
from rna._base.deadlines import check_deadline, run_in_child
from rna._base.errors import UndecidedError
from rna._base.limits import MAX_LINEAR_DIMENSION
from rna.engine.linear.systems import floats
from rna.engine.linear.systems.equations import Equations, Solutions, SparseEquations

_WORTH_SPARSITY, _SPARSE_FILL = 400, 1 / 16
_KRYLOV_STEPS, _ROUNDS = 30, 200
_EPSILON, _TINY = np.finfo(float).eps, np.finfo(float).tiny


def over_reals(equations: SparseEquations) -> Solutions:
    scalars, a, offsets, targets = equations
    size = len(offsets)
    is_sparse = size > _WORTH_SPARSITY and len(a.values) < _SPARSE_FILL * size**2
    if (is_sparse or size > MAX_LINEAR_DIMENSION) and (x := _solution(equations)) is not None:
        return floats.rounded(equations, x, 0)
    if size > MAX_LINEAR_DIMENSION:
        raise UndecidedError(
            f"The equations in {size:,} coordinates are singular, or nearly so, and past "
            f"{MAX_LINEAR_DIMENSION:,} no solution cannot be told from infinitely many. Give each "
            "input its value with alphabet=, or follow one state with settle()."
        )
    return floats.over_reals(Equations(scalars, a.dense(0), offsets, targets))


@np.errstate(all="ignore")
def _solution(equations: SparseEquations) -> Array | None:
    """Iterate, as suits a well-mixed graph, whose factors fill in; else factor, as for a mesh."""
    from scipy.sparse import csr_array, eye_array

    scalars, (rows, columns, values, shape), offsets, targets = equations
    m = csr_array((values, (rows, columns)), shape)
    sizes, c = abs(m), -offsets.astype(float)
    if targets is None:
        m, sizes = m - eye_array(len(c)), sizes + eye_array(len(c))
    else:
        c += targets
    floats.require_finite(m.data, c)
    if not (terms := np.diff(m.indptr)).all():
        return None
    doubts = sizes * floats.rounding_of(scalars, terms.max())
    if _is_dominant(m, doubts) and (x := _iterated(m, c)) is not None:
        return x
    # SuperLU heeds neither Ctrl-C nor a time limit.
    if len(c) > MAX_LINEAR_DIMENSION:
        return run_in_child(_factored, m, c, doubts)
    return _factored(m, c, doubts)


def _is_dominant(m: Any, doubts: Any) -> bool:
    """Whether, at some scale of the unknowns, the diagonal outweighs the rest and all doubt.

    Then no rounding could make m singular.
    """
    from scipy.sparse import diags_array

    margins = diags_array(2 * abs(m.diagonal())) - abs(m) - doubts
    if (margins.sum(axis=0) > 0).all() or (margins.sum(axis=1) > 0).all():
        return True
    scales = _iterated(margins.tocsr(), np.ones(m.shape[0]))
    return scales is not None and bool((scales > 0).all() and (margins @ scales > 0).all())


def _iterated(m: Any, c: Array) -> Array | None:
    """Correct x until even the smallest equation is met, or until that stalls."""
    from scipy.sparse import diags_array

    if not (diagonal := m.diagonal()).all():
        return None
    m, c, x = diags_array(1 / diagonal) @ m, c / diagonal, np.zeros(len(c))
    sizes, rounding = abs(m), _EPSILON * (np.diff(m.indptr) + 2)
    for _ in range(_ROUNDS):
        check_deadline()
        misses = c - m @ x
        misses[abs(misses) < rounding * (sizes @ abs(x) + abs(c)) + _TINY] = 0
        if not (worst := abs(misses).max()):
            return x
        if (step := _halving_step(m, misses / worst)) is None:
            break
        x += worst * step
    return None


def _halving_step(m: Any, misses: Array) -> Array | None:
    """BiCGSTAB is the quicker, and GMRES cannot break down."""
    from scipy.sparse.linalg import bicgstab, gmres

    for method in (
        partial(bicgstab, maxiter=_KRYLOV_STEPS // 2),
        partial(gmres, restart=_KRYLOV_STEPS, maxiter=1),
    ):
        step, _ = method(m, misses, rtol=1e-8)
        if np.linalg.norm(misses - m @ step) < np.linalg.norm(misses) / 2:
            return np.asarray(step)
    return None


@np.errstate(all="ignore")
def _factored(m: Any, c: Array, doubts: Any) -> Array | None:
    """Solve by LU, unless by Hager's estimate the doubts could add up to the solution itself."""
    from scipy.sparse.linalg import LinearOperator, onenormest, splu

    try:
        solve = splu(m.tocsc()).solve
    except RuntimeError:  # It is exactly singular.
        return None
    totals = doubts.sum(axis=1)
    errors = LinearOperator(
        m.shape, lambda v: totals * solve(v.ravel(), "T"), lambda v: solve(totals * v.ravel())
    )
    if not onenormest(errors, t=1) < 1:
        return None
    x = solve(c)
    x += solve(c - m @ x)
    return floats.balanced(m, abs(m), c, x, lambda m, c: splu(m.tocsc()).solve(c))
