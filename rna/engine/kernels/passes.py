"""The primitives of backpropagation, each of which hands over to the `work` that it is given.

So any object with these methods can be swept: ring elements, formulas or BLAS matrices.
Specialising a kernel replaces each name here with compiled loops.
"""

from typing import Any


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
