"""Which variant of the sweep runs a job. The same job always takes the same one."""

from contextlib import suppress

import numpy as np

from rna.engine.backward.interpreted import Interpreted
from rna.engine.backward.matrices import Matrices, blocks_of
from rna.engine.backward.plan import Plan
from rna.engine.backward.variant import Job, Variant
from rna.engine.choice import ASKED, LARGE, SMALL, Explanation, forced, worth_compiling
from rna.engine.circuit import UnrepresentableError
from rna.engine.compiled import load_compiler

# A short run is often resumed or repeated, so it is judged as if it had this many epochs.
_LEAST_EPOCHS = 100
_DENSE_FILL = 0.2


def variant_for(job: Job, epochs: int = 1) -> tuple[Variant, Explanation]:
    """Return the variant that will sweep a job's cases `epochs` times, and why."""
    variant, reason = _chosen(job, epochs)
    cases = "one case" if variant.width == 1 else f"{variant.width} cases"
    return variant, Explanation(variant.path, f"the backward sweep, {cases} at a time", reason)


def _chosen(job: Job, epochs: int) -> tuple[Variant, str]:
    plan, size = job.plan, job.batch_size
    if path := forced():
        kinds = {"interpreted": Interpreted, "matrix": Matrices, "compiled": _compiled}
        return kinds[path](job), ASKED
    if plan.base.is_exact:
        return Interpreted(job), "the ring is exact"
    plain = min((Interpreted, Matrices), key=lambda kind: kind.seconds_for(job))
    batches = -(-len(job.patterns) // size) * (max(epochs, _LEAST_EPOCHS) if job.optimiser else 1)

    def is_small(kind: type[Variant]) -> bool:
        seconds = batches * kind.seconds_for(job)
        return not worth_compiling(seconds, effort=50 if job.optimiser else 2)

    # Laying out the matrices to see if they are dense takes a while, so it waits until it matters.
    if is_small(plain):
        plain = plain if plain is Interpreted or is_dense(plan) else Interpreted
        if is_small(plain):
            return plain(job), SMALL
    with suppress(UnrepresentableError):
        return _compiled(job), LARGE
    return (plain if is_dense(plan) else Interpreted)(job), "its formulas cannot be compiled"


def _compiled(job: Job) -> Variant:
    load_compiler()
    from rna.engine.backward.tiles import Tiles

    return Tiles(job)


def is_dense(plan: Plan) -> bool:
    """Whether the stages' matrices would take little more room than the arcs."""
    cells = plan.prepared("cells", lambda: sum(np.prod(block.shape) for block in blocks_of(plan)))
    return bool(cells <= max(plan.wiring.arc_count / _DENSE_FILL, 2**12))
