"""What the caller of `load` asked for, as every reader receives it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from rna._base.errors import FileError

LAYOUTS = ("edges", "matrix", "gset")


@dataclass(frozen=True)
class Options:
    """The arguments of `rna.load`. None leaves a choice to the file; `network` has the rest."""

    ring: Any = None
    activation: Any = None
    weight_key: str | None = None
    weighted: bool = True
    directed: bool | None = None
    layout: str | None = None
    source_key: str | None = None
    target_key: str | None = None
    separator: str | None = None
    decimal: str | None = None
    encoding: str = "utf-8"
    unit_step: bool = False
    network: Mapping[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if self.layout not in (None, *LAYOUTS):
            raise FileError(f"There is no layout {self.layout!r}. Use {', '.join(LAYOUTS)}.")
        if self.decimal not in (None, ".", ","):
            raise FileError(f'The decimal mark is "." or ",", not {self.decimal!r}.')
        if (self.source_key is None) != (self.target_key is None):
            raise FileError("Name both columns, with source_key= and target_key=.")
