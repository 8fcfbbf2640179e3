"""Tells the user's own code and data from libraries', and sees which files are read."""

import os
import site
import sys
import sysconfig
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from typing import Any

import rings
import rna

# Code is followed by the fingerprint, and compiled kernels come and go.
_NOT_DATA = ".py", ".pyc", ".nbi", ".nbc"
_watcher: ContextVar["FileUse | None"] = ContextVar("file use", default=None)


@cache
def _installed_folders() -> tuple[str, ...]:
    folders = [*site.getsitepackages(), site.getusersitepackages(), *rna.__path__, *rings.__path__]
    folders += [sysconfig.get_path("stdlib"), "/proc", "/sys", "/dev", "/etc", "/usr/share"]
    return tuple(os.path.join(os.path.realpath(folder), "") for folder in folders)


@cache
def is_own_file(path: str) -> bool:
    return not os.path.realpath(path).startswith(_installed_folders())


def is_own_module(name: str | None) -> bool:
    """Whether a module is the user's: a notebook, a script, or source that is not installed."""
    if name == "__main__" or name not in sys.modules:
        return True
    path = getattr(sys.modules[name or ""], "__dict__", {}).get("__file__")
    return isinstance(path, str) and path.endswith(".py") and is_own_file(path)


class FileUse:
    """The files that this thread opens through Python while it is `watching`."""

    def __init__(self) -> None:
        self.read: set[str] = set()
        self.written: set[str] = set()

    @contextmanager
    def watching(self) -> Iterator[None]:
        _listen()
        token = _watcher.set(self)
        try:
            yield
        finally:
            _watcher.reset(token)

    def inputs(self) -> set[str]:
        """Return the user's data files that were read and not written."""
        paths = (path for path in self.read - self.written if not path.endswith(_NOT_DATA))
        return {path for path in paths if is_own_file(path) and os.path.isfile(path)}


@cache
def _listen() -> None:
    sys.addaudithook(_notice)


def _notice(event: str, arguments: tuple[Any, ...]) -> None:
    if event == "open" and (use := _watcher.get()) and not isinstance(arguments[0], int):
        path, _, flags = arguments
        (use.written if flags & (os.O_WRONLY | os.O_RDWR) else use.read).add(os.fsdecode(path))
