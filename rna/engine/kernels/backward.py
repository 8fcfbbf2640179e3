"""The one backward sweep, and the forward one that prepares it. Stage 0 holds the inputs."""

from typing import Any

from rna.engine.kernels.passes import activate, outer, pull, push, slope

INLINE = ("sweep_forward", "sweep_backward")


def sweep_forward(work: Any, stages: int) -> None:
    for stage in range(1, stages):
        push(work, stage)
        activate(work, stage)


def sweep_backward(work: Any, stages: int) -> None:
    """Carry the derivatives of whatever was seeded back to every node and arc."""
    for stage in range(stages - 1, 0, -1):
        slope(work, stage)
        # Online learning moves a weight in `outer`, so `pull` must read it first.
        pull(work, stage)
        outer(work, stage)
