"""Chooses among enumeration, algebra and the solvers, and holds each to its time limit."""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property
from typing import TypeVar

from rna._base.deadlines import time_limited
from rna._base.errors import MissingExtraError, NetworkError, TimeLimitError, TooLargeError
from rna._base.limits import DEFAULT_TIME_LIMIT, MAX_SEARCH_SECONDS
from rna.dynamics import linear
from rna.dynamics.solvers.encoding import Encoding
from rna.dynamics.spaces import alphabets_of, count_states, images_of, is_within, spelled_size
from rna.engine import Stages
from rna.network import Network, logic

T = TypeVar("T")
METHODS = ("auto", "enumeration", "algebra", "solver")
# A first try with decision diagrams takes up to a second or so.
TRIAL_NODES = 2**17
# So few states are visited sooner than a matrix is studied, or a solver is set up.
FEWER_THAN_ALGEBRA = 2**16
FEWER_THAN_SOLVERS = 2**22
_REMEDY = "Raise time_limit=, fix inputs with alphabet=, or use sample_attractors()."


def attempt(method: Callable[[], T | None] | None, refusals: list[str] | None = None) -> T | None:
    """Return a method's answer, or None if the job is past its reach or it is not installed."""
    try:
        return method() if method else None
    except TimeLimitError:
        raise
    except (TooLargeError, MissingExtraError) as error:
        if refusals is not None:
            refusals.append(str(error))
        return None


class Choice:
    """A search over the states in which each node has one of its `letters`."""

    def __init__(
        self,
        net: Network,
        stages: Stages,
        task: str,
        method: str,
        time_limit: float | None,
    ) -> None:
        if method not in METHODS:
            raise NetworkError(
                f"There is no method {method!r}. Choose from {', '.join(METHODS)}; "
                "sample_attractors() does sampling."
            )
        self.net, self.stages, self.task, self.method = net, stages, task, method
        self.time_limit, self.letters = time_limit, alphabets_of(net)
        # Why methods that suit the network gave up, to be told if the last resort fails too.
        self.refusals: list[str] = []
        self.is_logical = logic.is_logical(net)

    def narrowed(self) -> Choice:
        """Keep only the letters that can follow a step. A logical model has hardly any others."""
        self.letters = self.letters if self.is_logical else images_of(self.net, self.letters)
        return self

    @cached_property
    def encoding(self) -> Encoding:
        return Encoding(self.net, self.letters)

    def is_within(self, limit: int) -> bool:
        return is_within(count_states(self.net, self.letters), limit)

    def limited(self, default: float = DEFAULT_TIME_LIMIT) -> time_limited:
        return time_limited(self.time_limit or default, self.task, _REMEDY)

    def whole(self) -> time_limited:
        return time_limited(self.time_limit, self.task, _REMEDY, MAX_SEARCH_SECONDS)

    def answer(
        self,
        enumeration: Callable[[], T],
        algebra: Callable[[], T],
        solver: Callable[[], T],
        trial: Callable[[], T] | None = None,
        shortcut: Callable[[], T | None] | None = None,
        solver_seconds: float = DEFAULT_TIME_LIMIT,
        few: int = FEWER_THAN_ALGEBRA,
    ) -> T:
        """Return the answer by the quickest method that reaches it.

        `trial` is a solver's brief attempt, and `shortcut` an enumeration of fewer states. Up to
        `few` states are always enumerated.
        """
        method, is_auto = self.method, self.method == "auto"
        with self.whole():
            # A logical model's rules are solved sooner than they are compiled.
            is_tried = is_auto and self.is_logical
            if is_tried and (found := attempt(trial)) is not None:
                return found
            if method == "enumeration" or (is_auto and self.is_within(few)):
                return enumeration()
            with self.limited():
                if method == "algebra" or (is_auto and linear.is_affine(self.net, self.stages)):
                    return algebra()
            if is_tried or (is_auto and self.is_within(FEWER_THAN_SOLVERS)):
                trial = None
            for other in (shortcut, trial, enumeration) if is_auto else (trial,):
                if (found := attempt(other)) is not None:
                    return found
            return self.solved(solver, solver_seconds)

    def solved(self, solver: Callable[[], T], seconds: float = DEFAULT_TIME_LIMIT) -> T:
        """Return the answer of the last resort, or an error that gives the job's size."""
        try:
            with self.limited(seconds):
                return solver()
        except (TooLargeError, MissingExtraError) as error:
            size = spelled_size(count_states(self.net, alphabets_of(self.net)))
            remedy = " Fix inputs with alphabet=, or use sample_attractors()."
            causes = " ".join([f"The network has {size} states.", *self.refusals, str(error)])
            raise type(error)(causes + remedy * (type(error) is TooLargeError)) from None
