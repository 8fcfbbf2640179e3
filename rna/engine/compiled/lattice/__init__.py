"""The stencil path: kernels that sweep a lattice's rows, and need no list of arcs."""

from contextlib import suppress

from rna._base.arrays import Array
from rna.engine.circuit import Circuit, UnrepresentableError
from rna.engine.compiled.lattice.backend import RowBackend
from rna.engine.compiled.lattice.bits import bit_backend
from rna.engine.compiled.lattice.numbers import number_backend
from rna.engine.sites import site_of

# Each rule has its own gates to compile, whereas on numbers all rules of one shape share a kernel.
UPDATES_WORTH_GATES = 2**25


def stencil_backend(circuit: Circuit, states: Array, steps: int) -> RowBackend:
    site, memo = site_of(circuit), circuit.memo
    memo["updates"] = memo.get("updates", 0) + steps * len(states) * circuit.wiring.size
    if memo["updates"] >= UPDATES_WORTH_GATES and not site.slides:
        with suppress(UnrepresentableError):
            return bit_backend(site, states)
    return number_backend(site, states)
