"""Optional dependencies, imported on first use."""

from typing import Any

from rna._base.errors import MissingExtraError
from rna._base.interrupts import import_whole


def require(module: str, extra: str) -> Any:
    """Import a module that the named extra provides."""
    try:
        return import_whole(module)
    except ImportError as error:
        raise MissingExtraError(
            f'This needs {module}. In a checkout of rna, run: pip install ".[{extra}]"'
        ) from error
