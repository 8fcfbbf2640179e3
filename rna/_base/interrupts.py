"""Holding Ctrl-C back from foreign code that it would leave broken for the rest of the process."""

import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib import import_module
from typing import Any

_importing = threading.RLock()


@contextmanager
def postponing_interrupts() -> Iterator[Callable[[], None]]:
    """A block in which Ctrl-C waits for the end, or for a call of the function that it yields."""
    handler, pending = signal.getsignal(signal.SIGINT), list[Any]()

    def deliver() -> None:
        if pending and callable(handler) and _is_main_thread():
            arguments = pending.pop()
            pending.clear()
            handler(*arguments)

    # Only the main thread is ever interrupted.
    if not (callable(handler) and _is_main_thread()):
        yield deliver
        return
    signal.signal(signal.SIGINT, lambda *arguments: pending.append(arguments))
    try:
        yield deliver
    finally:
        signal.signal(signal.SIGINT, handler)
        deliver()


def import_whole(name: str) -> Any:
    """Import a module undisturbed by Ctrl-C or by other threads' first imports.

    A library that is half imported stays broken, and two threads that enter a package by different
    modules can deadlock.
    """
    with _importing, postponing_interrupts():
        return import_module(name)


def _is_main_thread() -> bool:
    return threading.current_thread() is threading.main_thread()
