"""Which path runs a job, from the ring, the digraph's shape and the job's size."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import NamedTuple, Protocol, Self, cast

import rings
from rna._base.arrays import Array
from rna.engine.circuit import Circuit, UnrepresentableError
from rna.engine.compiled import load_compiler
from rna.engine.interpreter import Interpreter
from rna.engine.lowering import base_of, dimension_of
from rna.engine.matrix import has_matrix_form, matrix_backend, prefers_blas
from rna.engine.stages import AllAtOnce, Stages
from rna.engine.stencil import Stencil

# Work that is not worth loading a compiler for.
EXACT_PATIENCE_SECONDS = 5e-3
FLOAT_PATIENCE_SECONDS = 1e-3
POWERING_STEPS = 2**14
_PREPARING_AN_ARC_SECONDS = 1e-7
_SMALL = "the job is small"

_forced: ContextVar[str | None] = ContextVar("forced path", default=None)


class Backend(Protocol):
    """A path: it encodes states as rows, one for each, and advances those."""

    path: str
    detail: str

    def encode(self, states: Array) -> Array: ...

    def decode(self, rows: Array) -> Array: ...

    def run(self, rows: Array, steps: int, stages: Stages, orders: Array, out: Array) -> None:
        """Fill `out` with the rows after every step, or after the last if it holds just one."""


@dataclass(frozen=True, repr=False)
class Explanation:
    """What ran a job: the path (interpreted, matrix, compiled or stencil), how, and why."""

    path: str
    detail: str
    reason: str

    def __repr__(self) -> str:
        return f"{self.path}: {self.detail}, because {self.reason}"

    def __contains__(self, text: object) -> bool:
        return str(text) in str(self)


class Job(NamedTuple):
    circuit: Circuit
    states: Array
    steps: int
    stages: Stages

    def step_seconds(self, path: str) -> float:
        """Roughly how long one step takes on a path."""
        wiring, dimension = self.circuit.wiring, dimension_of(self.circuit.ring)
        updates = self.stages.updates * len(self.states)
        products = updates * dimension**2 * wiring.arc_count / max(wiring.size, 1)
        if path == "interpreted":
            return 1e-6 + 1e-6 * updates + 1e-7 * products
        if path == "stencil":
            return 1e-8 + 1e-10 * (updates + products)
        overhead = 1e-5 * len(self.stages.ends) if path == "matrix" else 1e-8
        return overhead + 4e-9 * updates + 1e-9 * products

    def suits_matrices(self) -> bool:
        """Whether the matrix path can run the job, and sooner than the interpreter."""
        if not has_matrix_form(self.circuit, self.stages):
            return False
        return self.step_seconds("matrix") < self.step_seconds("interpreted")

    def suits_stencil(self) -> bool:
        """Whether it steps a whole lattice, whose rows fill a vector or whose arcs are many."""
        wiring = self.circuit.wiring
        if not (isinstance(wiring, Stencil) and isinstance(self.stages, AllAtOnce)):
            return False
        return wiring.extent[-1] >= 16 or wiring.arc_count > 2**22

    def may_power(self) -> bool:
        """Whether the job is long enough to ask if squaring a matrix would do instead."""
        return self.steps >= POWERING_STEPS and not self.stages.drawn and not forced()

    def uncompiled_path(self) -> str:
        # The other two paths add in the same order, and so break a threshold's near-ties alike.
        brittle = not self.circuit.ring.is_exact and self.circuit.compares
        return "matrix" if self.suits_matrices() and not brittle else "interpreted"

    def is_small(self) -> bool:
        """Whether the job should do without a compiler."""
        if path := forced():
            return path != "compiled"
        memo, seconds = self.circuit.memo, self.steps * self.step_seconds(self.uncompiled_path())
        seconds += _PREPARING_AN_ARC_SECONDS * self.circuit.wiring.arc_count
        if isinstance(base_of(self.circuit.ring), rings.Reals):
            # Paths differ in a float's last digit, so the same call must always take the same one.
            return seconds < FLOAT_PATIENCE_SECONDS
        memo["seconds"] = memo.get("seconds", 0.0) + seconds
        # A kernel grows with the square of the ring's dimension, and compiles slower still.
        patience = EXACT_PATIENCE_SECONDS * max(dimension_of(self.circuit.ring) / 4, 1) ** 3
        return bool(memo["seconds"] < patience)


@contextmanager
def forced_path(path: str) -> Iterator[None]:
    """Run every job on the named path, or raise UnrepresentableError. For tests and benchmarks."""
    token = _forced.set(path)
    try:
        yield
    finally:
        _forced.reset(token)


def forced() -> str | None:
    """Return the path that `forced_path` has named, if any."""
    return _forced.get()


def interpreter(circuit: Circuit) -> Backend:
    return circuit.prepared("interpreter", lambda: Interpreter(circuit))


def _compiled(job: Job) -> Backend:
    load_compiler()
    from rna.engine.compiled.backend import compiled_backend

    return compiled_backend(job.circuit, job.states, job.stages)


def _stencil(job: Job) -> Backend:
    load_compiler()
    from rna.engine.compiled.lattice import stencil_backend

    if not isinstance(job.stages, AllAtOnce):
        raise UnrepresentableError("its nodes do not all update at once")
    return stencil_backend(job.circuit, job.states, job.steps)


_BACKENDS: dict[str, Callable[[Job], Backend]] = {
    "interpreted": lambda job: interpreter(job.circuit),
    "matrix": lambda job: matrix_backend(job.circuit, job.stages),
    "compiled": _compiled,
    "stencil": _stencil,
}


class Choice(NamedTuple):
    backend: Backend
    explanation: Explanation
    step_seconds: float

    @classmethod
    def of(cls, job: Job, backend: Backend, reason: str) -> Self:
        explanation = Explanation(backend.path, backend.detail, reason)
        return cls(backend, explanation, job.step_seconds(backend.path))


def choose(job: Job) -> Choice:
    """Return the path for a job. A loop of like jobs chooses only once."""
    if path := forced():
        return Choice.of(job, _BACKENDS[path](job), "it was asked for")
    memo, kind = job.circuit.memo, (job.stages, len(job.states), job.steps)
    last = memo.get("choice")
    if last and last[0] == kind and _holds(job, last[1].backend):
        return cast(Choice, last[1])
    choice = Choice.of(job, *_first_that_fits(job))
    # Small exact jobs add up, and the next one's values may fit where these did not.
    may_change = choice.backend.path == "interpreted" or choice.explanation.reason == _SMALL
    if not (may_change and job.circuit.ring.is_exact):
        memo["choice"] = kind, choice
    return choice


def _holds(job: Job, backend: Backend) -> bool:
    """Whether a backend that held the last states holds these, as in Z or in bits it may not."""
    ring = job.circuit.ring
    if not ring.is_exact or (ring.size is not None and backend.path != "stencil"):
        return True
    try:
        return _BACKENDS[backend.path](job) is backend
    except UnrepresentableError:
        return False


def _first_that_fits(job: Job) -> tuple[Backend, str]:
    obstacle = None
    for path, reason in _preferences(job):
        try:
            return _BACKENDS[path](job), reason or obstacle or "the job is large"
        except UnrepresentableError as why:
            obstacle = str(why) if path == "compiled" else obstacle
    return interpreter(job.circuit), obstacle or "no fast path fits"


def _preferences(job: Job) -> Iterator[tuple[str, str | None]]:
    products = job.suits_matrices() and not job.suits_stencil()
    if products and prefers_blas(job.circuit, job.stages, len(job.states)):
        yield "matrix", "the digraph is dense"
    if job.is_small():
        yield job.uncompiled_path(), _SMALL
        yield "interpreted", _SMALL
    if job.suits_stencil():
        yield "stencil", "the digraph is a lattice"
    yield "compiled", None
    if job.suits_matrices():
        yield "matrix", None
