"""The package's public names, read from the source so that nothing has to be imported."""

import ast
from collections.abc import Iterator
from functools import cache
from pathlib import Path

_ROOT = Path(__file__).parents[2]


def homes() -> Iterator[tuple[str, str]]:
    """Yield each name that rna imports for type checkers, with the module that it comes from.

    >>> dict(homes())["Network"], dict(homes())["models"]
    ('rna.network', 'rna')
    """
    block = next(line for line in _statements("rna") if isinstance(line, ast.If))
    for line in block.body:
        assert isinstance(line, ast.ImportFrom)
        home, names = str(line.module), [alias.name for alias in line.names]
        yield from ((name, home) for name in (_exported(home) if names == ["*"] else names))


def _exported(module: str) -> list[str]:
    """Return a module's `__all__`, or without one its classes."""
    for line in _statements(module):
        match line:
            case ast.Assign([ast.Name("__all__")], names):
                return list(ast.literal_eval(names))
    return [line.name for line in _statements(module) if isinstance(line, ast.ClassDef)]


@cache
def _statements(module: str) -> list[ast.stmt]:
    path = _ROOT.joinpath(*module.split("."))
    file = path / "__init__.py" if path.is_dir() else path.with_suffix(".py")
    return ast.parse(file.read_bytes()).body
