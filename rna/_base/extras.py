"""Optional dependencies, imported on first use."""

from importlib import import_module
from typing import Any

from rna._base.errors import MissingExtraError
from rna._base.interrupts import postponing_interrupts


def require(module: str, extra: str) -> Any:
    """Import a module that the named extra provides."""
    try:
        with postponing_interrupts():  # A library that is half imported may stay broken.
            return import_module(module)
    except ImportError as error:
        raise MissingExtraError(
            f'This needs {module}. In a checkout of rna, run: pip install ".[{extra}]"'
        ) from error
