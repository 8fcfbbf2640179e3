"""Time limits, and three ways to hold foreign code to one without losing Ctrl-C.

A limit is ambient: whatever runs inside `time_limited` polls it with `check_deadline`, as every
`Progress` does. Code that cannot poll goes through `run_stoppable` if it can be told to stop,
`run_with_alarm` if it heeds Python's signals, and otherwise `run_in_child`.
"""

from __future__ import annotations

import math
import numbers
import os
import pickle
import signal
import sys
import threading
import time
import weakref
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar, copy_context
from types import FrameType
from typing import Any, TypeVar, cast

from rna._base.errors import NetworkError, TimeLimitError, TooLargeError
from rna._base.limits import DEFAULT_TIME_LIMIT

T = TypeVar("T")
_POLL_SECONDS = 0.05
_current: ContextVar[time_limited | None] = ContextVar("time limit", default=None)

# The watchdog needs no lock, so it ends a child that has lost its parent in any foreign routine.
_CHILD = """
import faulthandler, pickle, sys
answers, sys.stdout = sys.stdout.buffer, sys.stderr
sys.path[:], seconds = pickle.load(sys.stdin.buffer)
faulthandler.dump_traceback_later(seconds, exit=True)
try:
    function, arguments = pickle.load(sys.stdin.buffer)
    outcome = True, function(*arguments)
except Exception as error:
    outcome = False, error
pickle.dump(outcome, answers)
"""


class time_limited:
    """A block in which `task` has so many seconds. None keeps an outer limit, or sets `default`.

    >>> with time_limited(1e-9, "Waiting", "Wait less."):
    ...     check_deadline()
    Traceback (most recent call last):
    rna._base.errors.TimeLimitError: Waiting did not finish within the time limit of 1e-09 s. ...
    """

    def __init__(
        self,
        seconds: float | None,
        task: str,
        remedy: str = "Raise time_limit=.",
        default: float = DEFAULT_TIME_LIMIT,
    ) -> None:
        is_number = isinstance(seconds, numbers.Real) and not isinstance(seconds, bool)
        if seconds is not None and not (is_number and seconds > 0):
            raise NetworkError(f"time_limit must be a positive number of seconds, not {seconds!r}.")
        self.outer = outer = _current.get()
        self.task, self.remedy = task, remedy
        allowed = seconds or (math.inf if outer else default)
        self.seconds: float = math.inf if allowed >= 2**64 else float(allowed)
        self.end: float = time.monotonic() + self.seconds
        if outer and outer.end <= self.end:
            self.seconds, self.end = outer.seconds, outer.end

    def __enter__(self) -> None:
        self._token = _current.set(self)

    def __exit__(self, *_: object) -> None:
        _current.reset(self._token)


@contextmanager
def off_the_clock() -> Iterator[None]:
    """Add the block's time to every limit, so that a result does not depend on what is cached."""
    began = time.monotonic()
    yield
    seconds, limit = time.monotonic() - began, _current.get()
    while limit:
        limit.end += seconds
        limit = limit.outer


def seconds_left() -> float:
    limit = _current.get()
    return limit.end - time.monotonic() if limit else math.inf


def check_deadline() -> None:
    """Raise TimeLimitError if the time is up."""
    if (limit := _current.get()) and time.monotonic() >= limit.end:
        raise TimeLimitError(
            f"{limit.task} did not finish within the time limit of {limit.seconds:g} s. "
            f"{limit.remedy}"
        )


def run_stoppable(work: Callable[[], T], stop: Callable[[], object]) -> T:
    """Return work(), which must release the GIL, and return soon after another thread's stop()."""
    outcome: list[tuple[bool, Any]] = []
    finished = threading.Event()

    def attempt() -> None:
        try:
            outcome.append((True, work()))
        except BaseException as error:
            outcome.append((False, error))
        finished.set()

    check_deadline()
    threading.Thread(target=copy_context().run, args=[attempt], daemon=True).start()
    try:
        while not finished.wait(_POLL_SECONDS):
            check_deadline()
    finally:
        # A solver that has not yet begun may miss the first request.
        while not finished.is_set():
            stop()
            finished.wait(_POLL_SECONDS)
    return cast(T, _unwrapped(*outcome[0]))


def run_with_alarm(function: Callable[..., T], *arguments: Any) -> T:
    """Return function(*arguments), for foreign code that checks Python's signals as it goes.

    Only the main thread has an alarm. Elsewhere, or if it is in use, a child process does the work.
    """
    check_deadline()
    on_main = threading.current_thread() is threading.main_thread()
    if not on_main or not hasattr(signal, "setitimer") or signal.getitimer(signal.ITIMER_REAL)[0]:
        return run_in_child(function, *arguments)
    previous = signal.signal(signal.SIGALRM, _on_alarm)
    try:
        # Each tick also lets other threads run, which code that keeps the GIL would not.
        signal.setitimer(signal.ITIMER_REAL, _POLL_SECONDS, _POLL_SECONDS)
        try:
            return function(*arguments)
        finally:
            signal.setitimer(signal.ITIMER_REAL, 0)
    except KeyboardInterrupt:  # A library may report the alarm as one.
        if seconds_left() > 0:
            raise
    finally:
        signal.signal(signal.SIGALRM, previous or signal.SIG_DFL)
    check_deadline()
    raise AssertionError("The time is up.")


def _on_alarm(_: int, frame: FrameType | None) -> None:
    """Spare imports, which stay broken if cut short, and callbacks that would print the error."""
    while frame and frame.f_code is not run_with_alarm.__code__:
        if frame.f_code.co_filename.startswith(("<frozen importlib", weakref.__file__)):
            return
        frame = frame.f_back
    check_deadline()


def run_in_child(function: Callable[..., T], *arguments: Any) -> T:
    """Return function(*arguments) from a new process, which the limit or Ctrl-C kills.

    The function, its arguments and its result travel by pickle.
    """
    import subprocess
    import tempfile

    check_deadline()
    with tempfile.TemporaryFile() as request, tempfile.TemporaryDirectory() as scratch:
        # The child works in a folder of its own, since a killed library leaves files behind.
        patience = min(max(seconds_left(), 0) + 5, 1e6)
        pickle.dump((list(map(os.path.abspath, sys.path)), patience), request)
        pickle.dump((function, arguments), request)
        request.seek(0)
        command, pipe = [sys.executable, "-c", _CHILD], subprocess.PIPE
        with subprocess.Popen(
            command, stdin=request, stdout=pipe, stderr=pipe, cwd=scratch
        ) as child:
            try:
                while True:
                    try:
                        answer, complaint = child.communicate(timeout=_POLL_SECONDS)
                        break
                    except subprocess.TimeoutExpired:
                        check_deadline()
            finally:
                child.kill()
    if child.returncode:
        check_deadline()
        raise TooLargeError(
            f"A worker process ended with status {child.returncode}, perhaps for lack of memory. "
            f"Try a smaller job. {complaint.decode(errors='replace')[-200:]}".strip()
        )
    return cast(T, _unwrapped(*pickle.loads(answer)))


def _unwrapped(succeeded: bool, value: Any) -> Any:
    if not succeeded:
        raise value
    return value
