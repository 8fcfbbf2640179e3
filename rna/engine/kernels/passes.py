"""The primitives of backpropagation, each of which hands over to the `work` that it is given.

So any object with these methods can be swept: ring elements, formulas or BLAS matrices.
Specialising a kernel replaces each name here with compiled loops.
"""

from typing import Any

from rna._base.arrays import Array


def push(work: Any, stage: int) -> None:
    """a = Σ w·y + b, at each node of the stage."""
    work.push(stage)


def activate(work: Any, stage: int) -> None:
    """y = f(a)."""
    work.activate(stage)


def slope(work: Any, stage: int) -> None:
    """∂E/∂a = ∂E/∂y · f'(a)."""
    work.slope(stage)


def pull(work: Any, stage: int) -> None:
    """Add w · ∂E/∂a to ∂E/∂y of each arc's source."""
    work.pull(stage)


def outer(work: Any, stage: int) -> None:
    """Add ∂E/∂a · y to each arc's ∂E/∂w, and ∂E/∂a to each node's ∂E/∂b."""
    work.outer(stage)


def present(work: Any, order: Array, first: int, count: int) -> None:
    """Set the inputs and the targets to those of `count` cases, from order[first] on."""
    work.present(order[first : first + count])


def score(work: Any, count: int) -> tuple[Any, bool]:
    """Seed ∂E/∂y of the cases that miss the tolerance. Return E, and whether any case does."""
    return work.score()  # type: ignore[no-any-return]


def record(work: Any, first: int, count: int) -> None:
    """Keep these cases' derivatives by the net inputs, if any are wanted."""
    work.record(slice(first, first + count))


def sum_batch(work: Any, order: Array, first: int, last: int) -> tuple[Any, bool]:
    """Sum the gradient of the cases order[first:last], perhaps on several threads."""
    return work.sum_batch(order, first, last)  # type: ignore[no-any-return]


def update(work: Any, order: Array) -> None:
    """Move the parameters by the summed gradient, and clear it."""
    work.update()
