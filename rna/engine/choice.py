"""Which path runs a job, from the ring, the digraph's shape and the job's size."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple, Protocol, Self

import numpy as np

import rings
from rna._base.arrays import Array, magnitude
from rna.engine.circuit import Circuit, UnrepresentableError
from rna.engine.compiled import load_compiler
from rna.engine.interpreter import Interpreter
from rna.engine.lowering import base_of, dimension_of
from rna.engine.matrix import has_matrix_form, is_tiny, matrix_backend, prefers_blas
from rna.engine.stages import AllAtOnce, Stages
from rna.engine.stencil import Stencil

# Work that is not worth loading a compiler for.
PATIENCE_SECONDS = 5e-3
_SUPPOSED_REPEATS = 5
_PREPARING_AN_ARC_SECONDS = 1e-7
_LOOK_UPS_A_KERNEL_CALL = 6
_FEW_INTEGERS = 256
ASKED, SMALL, LARGE = "it was asked for", "the job is small", "the job is large"

_forced: ContextVar[str | None] = ContextVar("forced path", default=None)


class Backend(Protocol):
    """A path: it encodes states as rows, one for each, and advances those.

    It may also offer `after(steps, states)`, which does all that at less cost.
    """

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
        overhead = 5e-6 * (1 + len(self.stages.ends)) if path == "matrix" else 1e-8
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

    def is_brief(self) -> bool:
        """Whether it is only a few tiny products, whose sums are looked up in a table."""
        circuit, states, steps, stages = self
        if steps * len(stages.ends) > _LOOK_UPS_A_KERNEL_CALL or not is_tiny(circuit, len(states)):
            return False
        try:
            return matrix_backend(circuit, stages, len(states)).is_looked_up
        except UnrepresentableError:
            return False

    def uncompiled_path(self) -> str:
        # The other two paths add in the same order, and so break a threshold's near-ties alike.
        brittle = not self.circuit.ring.is_exact and self.circuit.compares
        return "matrix" if self.suits_matrices() and not brittle else "interpreted"

    def is_small(self, step_seconds: float | None = None) -> bool:
        """Whether the job should do without a compiler, if each step would then take so long."""
        ring, wiring = self.circuit.ring, self.circuit.wiring
        step_seconds = step_seconds or self.step_seconds(self.uncompiled_path())
        seconds = min(self.steps, 2**64) * step_seconds
        seconds += _PREPARING_AN_ARC_SECONDS * wiring.arc_count
        if _paths_round_apart(ring):
            return not worth_compiling(seconds)
        # A kernel grows with the square of the ring's dimension, and compiles slower still.
        return not worth_compiling(seconds, self.circuit.memo, max(dimension_of(ring) / 4, 1) ** 3)


def _paths_round_apart(ring: rings.Semiring) -> bool:
    """Whether paths differ in a sum's last digit, so that a job must always take the same one."""
    return isinstance(base_of(ring), rings.Reals)


def worth_compiling(
    seconds: float, account: dict[Hashable, Any] | None = None, effort: float = 1
) -> bool:
    """Whether to compile for a job that would otherwise take so long. This is the one rule.

    Small jobs add up in their `account`. Give none if the paths differ in a float's last digit, so
    that the same call always takes the same one: it is then judged as if it were repeated. `effort`
    says how many times harder than usual the kernel is to compile.
    """
    if path := forced():
        return path == "compiled"
    if account is None:
        seconds *= _SUPPOSED_REPEATS
    else:
        seconds = account["seconds"] = account.get("seconds", 0.0) + seconds
    return seconds >= PATIENCE_SECONDS * effort


@contextmanager
def forced_path(path: str) -> Iterator[None]:
    """Run every job on the named path, or raise UnrepresentableError. For tests and benchmarks."""
    token = _forced.set(path)
    try:
        yield
    finally:
        _forced.reset(token)


# Returns the path that `forced_path` has named, if any.
forced: Callable[[], str | None] = _forced.get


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


class Path(NamedTuple):
    """How to get a path's backend for a job, and what that needs of its callers."""

    backend_for: Callable[[Job], Backend]
    needs_orders: bool = True
    # Whether, in a ring, the backend's numbers are only as wide as the job's states need.
    is_narrowed: Callable[[rings.Semiring], bool] = lambda ring: False


_PATHS = {
    "interpreted": Path(lambda job: interpreter(job.circuit)),
    "matrix": Path(lambda job: matrix_backend(job.circuit, job.stages, len(job.states))),
    "compiled": Path(_compiled, is_narrowed=lambda ring: ring.is_exact and ring.size is None),
    "stencil": Path(_stencil, needs_orders=False, is_narrowed=lambda ring: ring.is_exact),
}


@dataclass(slots=True)
class Choice:
    """A backend, made ready for jobs of one `kind`: their stages, number of states and steps."""

    kind: tuple[Stages, int, int]
    backend: Backend
    explanation: Explanation
    step_seconds: float
    is_narrowed: bool
    # A narrowed backend is known to hold a few integers up to this size, or else this is negative.
    largest: int
    # The orders of so many steps, as the backend needs them.
    orders: Callable[[np.random.Generator | None, int], Array]
    # The last states, given the first, for a job that draws nothing and needs no slices.
    ending: Callable[[Array], Array]

    @classmethod
    def of(cls, job: Job, backend: Backend, reason: str) -> Self:
        path, stages, count, steps = _PATHS[backend.path], job.stages, len(job.states), job.steps

        def orders(rng: np.random.Generator | None, length: int) -> Array:
            return stages.draw(rng, length, count) if path.needs_orders else np.empty(0)

        def ending(states: Array) -> Array:
            rows = backend.encode(states)
            ends = np.empty_like(rows)
            backend.run(rows, steps, stages, orders(None, steps), ends[None])
            return backend.decode(ends)

        return cls(
            (stages, count, steps),
            backend,
            Explanation(backend.path, backend.detail, reason),
            job.step_seconds(backend.path),
            path.is_narrowed(job.circuit.ring),
            magnitude(job.states) if backend.path == "compiled" and _are_few(job.states) else -1,
            orders,
            partial(backend.after, steps) if hasattr(backend, "after") else ending,
        )

    def surely_holds(self, states: Array) -> bool:
        return not self.is_narrowed or (_are_few(states) and magnitude(states) <= self.largest)


def _are_few(states: Array) -> bool:
    """Whether they are machine integers, so few that asking for a backend outlasts their step."""
    return states.size < _FEW_INTEGERS and states.dtype.kind in "iu"


def choose(circuit: Circuit, states: Array, steps: int, stages: Stages) -> Choice:
    """Return the path for a job. A loop of like jobs chooses only once."""
    last: Choice | None = circuit.memo.get("choice")
    is_alike = last is not None and last.kind == (stages, len(states), steps) and not forced()
    if last and is_alike and last.surely_holds(states):
        return last
    job = Job(circuit, states, steps, stages)
    if path := forced():
        return Choice.of(job, _PATHS[path].backend_for(job), ASKED)
    with suppress(UnrepresentableError):
        if last and is_alike and _PATHS[last.backend.path].backend_for(job) is last.backend:
            return last
    choice = Choice.of(job, *_first_that_fits(job))
    # Small jobs may add up, and the next one's values may fit where these did not.
    may_change = choice.backend.path == "interpreted" or choice.explanation.reason == SMALL
    if not may_change or _paths_round_apart(circuit.ring):
        circuit.memo["choice"] = choice
    return choice


def _first_that_fits(job: Job) -> tuple[Backend, str]:
    obstacle = None
    for path, reason in _preferences(job):
        try:
            return _PATHS[path].backend_for(job), reason or obstacle or LARGE
        except UnrepresentableError as why:
            obstacle = str(why) if path == "compiled" else obstacle
    return interpreter(job.circuit), obstacle or "no fast path fits"


def _preferences(job: Job) -> Iterator[tuple[str, str | None]]:
    products = job.suits_matrices() and not job.suits_stencil()
    if products and prefers_blas(job.circuit, job.stages, len(job.states)):
        yield "matrix", "the digraph is dense"
    if job.is_small():
        yield job.uncompiled_path(), SMALL
        yield "interpreted", SMALL
    if job.is_brief():
        yield "matrix", "a kernel would take longer to call"
    if job.suits_stencil():
        yield "stencil", "the digraph is a lattice"
    yield "compiled", None
    if job.suits_matrices():
        yield "matrix", None
