"""What the checker returns."""

from __future__ import annotations

import textwrap
from collections import Counter
from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from rna._base.display import Displayed
from rna._base.extras import require
from rna._base.wording import first_few
from rna.learning import Multilayer
from rna.symbolic.derivatives import Derivative, Printer
from rna.symbolic.notation import Notation
from rna.symbolic.reading import Claim

Nodes = tuple[Hashable, ...]


@dataclass(frozen=True, eq=False)
class Witness(Displayed, Mapping[str, Any]):
    """A point, as a mapping from names such as "w[u,v]" to values, and both sides' values there.

    `functions` says which function stood in for each unspecified one.
    """

    point: dict[str, Any]
    formula: Any
    expected: Any
    functions: dict[str, str] = field(default_factory=dict)

    def __getitem__(self, name: str) -> Any:
        return self.point[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self.point)

    def __len__(self) -> int:
        return len(self.point)

    def __repr__(self) -> str:
        values = [f"{name}(x) = {text}" for name, text in self.functions.items()]
        values += [f"{name} = {value}" for name, value in self.point.items()]
        where = first_few(values)
        return f"<Witness: the formula is {self.formula}, not {self.expected}, at {where}>"


@dataclass(frozen=True, eq=False, repr=False)
class Verdict(Displayed):
    """`verdict` is "proved", "refuted" or "undecided"; in a table, also "error".

    Only a proof is true.
    `reason` says what it rests on, and `conditions` what it assumes, such as one of two readings.
    `hint` describes the `mistake`, whose paths are `missing_paths` and `extra_paths`. Free indices
    gave `cases` cases; `case` has the indices of the one that is shown. `compared` is "formulas"
    or "functions".
    """

    verdict: str
    reason: str
    network: Multilayer
    notation: Notation
    formula: Any
    hint: str = ""
    mistake: str | None = None
    witness: Witness | None = None
    missing_paths: tuple[Nodes, ...] = ()
    extra_paths: tuple[Nodes, ...] = ()
    compared: str | None = None
    conditions: tuple[str, ...] = ()
    cases: int = 0
    case: Mapping[str, Any] = field(default_factory=dict)
    shown: tuple[Printer, Claim] | None = None

    @cached_property
    def parsed(self) -> Any:
        """The formula as it was understood: a SymPy expression in rna's own symbols."""
        return self.shown and self.shown[0].expression(self.shown[1].right, "typed")

    @cached_property
    def subject(self) -> Any:
        """What the formula was said to equal, such as the symbol ∂E/∂w[u,v]."""
        return self.shown and self.shown[0].expression(self.shown[1].left, "typed")

    @cached_property
    def expected(self) -> Any:
        """What that does equal, in node outputs."""
        return self.shown and self.shown[0].expression(self.shown[1].left, "outputs")

    @cached_property
    def derivative(self) -> Derivative | None:
        """The true derivative, with its paths, if the subject is one."""
        return self.shown and Derivative.of_symbol(self.shown[0], self.shown[1].left)

    def latex(self, notation: Any = None) -> str:
        """Return the claim in LaTeX, with =, ≠ or a question mark between its sides."""
        if self.shown is None:
            return ""
        printer, claim = self.shown
        sign = {"proved": "=", "refuted": r"\neq"}.get(self.verdict, r"\overset{?}{=}")
        return f" {sign} ".join(printer.latex(side, "typed", notation) for side in claim[:2])

    @property
    def summary(self) -> str:
        """One line: the hint if there is one, and else the reason."""
        case = ", ".join(f"{name} = {value}" for name, value in self.case.items())
        provided = [f"Provided that {', and '.join(self.conditions)}."] * bool(self.conditions)
        if self.verdict == "proved":
            scope = [f"All {self.cases:,} cases hold."] * (self.cases > 1)
            return " ".join([*scope, self.hint or self.reason, *provided])
        found = f"For {case}: " * bool(case) + (self.hint or self.reason).split("\n")[0]
        return " ".join([found, *provided])

    def __bool__(self) -> bool:
        return self.verdict == "proved"

    def __repr__(self) -> str:
        return f"<Verdict {self.verdict}. {self.summary}>"


class Verdicts(Displayed, Sequence[Verdict]):
    """The verdicts on a table of formulas, in its order. It is true if all are proved."""

    def __init__(self, verdicts: Sequence[Verdict]) -> None:
        self._verdicts = list(verdicts)
        self.counts = dict(Counter(each.verdict for each in verdicts))

    def __getitem__(self, index: Any) -> Any:
        return self._verdicts[index]

    def __len__(self) -> int:
        return len(self._verdicts)

    def __bool__(self) -> bool:
        return all(self._verdicts)

    def to_pandas(self) -> Any:
        """Return a row for each formula, with its verdict, mistake and summary."""
        columns = ["formula", "verdict", "mistake", "summary"]
        rows = [[getattr(each, column) for column in columns] for each in self]
        return require("pandas", "all").DataFrame(rows, columns=columns)

    def __repr__(self) -> str:
        counts = ", ".join(f"{count:,} {verdict}" for verdict, count in self.counts.items())
        failed = [(row, each) for row, each in enumerate(self, 1) if not each][:20]
        lines = (f"\n  {row}: {v.verdict}. {textwrap.shorten(v.summary, 160)}" for row, v in failed)
        return f"<Verdicts: {counts or 'none'}{''.join(lines)}>"
