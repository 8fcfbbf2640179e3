"""Proves or refutes hand-derived formulas."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any

import flint

from rna._base.deadlines import time_limited
from rna._base.errors import FormulaError, NetworkError, RNAError, TimeLimitError
from rna._base.limits import MAX_FORMULA_DEPTH, PROOF_SECONDS
from rna._base.wording import first_few
from rna.formula import to_text
from rna.formula.tree import walk
from rna.network import Network
from rna.symbolic.deciding import Decision, Judge
from rna.symbolic.derivatives import Printer, question
from rna.symbolic.equations import Equations
from rna.symbolic.hints import Detective
from rna.symbolic.losses import equations_for, is_categorical, with_loss
from rna.symbolic.model import ERROR, Model
from rna.symbolic.notation import NOTATIONS, Notation, as_notation
from rna.symbolic.reading import Reader
from rna.symbolic.statements import Derivation
from rna.symbolic.symmetry import symmetry_of
from rna.symbolic.text import UnreadableError
from rna.symbolic.verdicts import Verdict, Verdicts, Witness
from rna.symbolic.wording import Hint

# An unreadable text up to this long is tried in every other notation.
_MAX_REREAD = 10_000
_MAX_WITNESS = 10_000
COLUMNS = ("formula", "of", "wrt", "notation", "loss")


class Checker:
    """Checks formulas about one network, sharing the sweeps between them."""

    def __init__(self, network: Network, activation: Any, time_limit: float | None) -> None:
        self.model, self.time_limit = Model(network, activation), time_limit
        time_limited(time_limit, "")  # Refuses a limit that is not a time.
        self._equations: dict[tuple[int, int], tuple[Any, Equations]] = {}

    def check(
        self, formula: Any, of: Any = None, wrt: Any = None, notation: Any = None, loss: Any = None
    ) -> Verdict:
        notation = as_notation(notation)
        blank = Verdict("undecided", "", self.model.network, notation, formula)
        try:
            with time_limited(self.time_limit, "The check", default=PROOF_SECONDS):
                derivation = self._read(formula, of, wrt, notation)
                judge, reader, decision = self._decided(derivation, loss)
        except TimeLimitError as error:
            return replace(blank, reason=str(error), hint=str(error))
        except RecursionError:
            raise FormulaError(
                f"The formula's sums and definitions are nested more than {MAX_FORMULA_DEPTH} "
                "deep, or its recursion is too long. Check one step at a time."
            ) from None
        printer, claim = Printer(judge.equations, notation), decision.claim
        verdict = replace(
            blank,
            verdict=decision.verdict,
            reason=decision.reason,
            compared=decision.compared,
            cases=reader.cases,
            case=claim.case,
            shown=(printer, claim),
        )
        if decision.verdict == "refuted":
            verdict = self._explained(verdict, judge, reader, decision)
            verdict = replace(verdict, conditions=tuple(_readings(judge, reader, is_proof=False)))
        elif decision.verdict == "proved":
            verdict = replace(verdict, conditions=tuple(_conditions(judge, reader)))
        else:
            verdict = replace(verdict, hint=decision.reason)
        return _with_finite_note(verdict)

    def _read(self, formula: Any, of: Any, wrt: Any, notation: Notation) -> Derivation:
        def oriented(notation: Notation, rows: bool) -> Derivation:
            derivation = Derivation(self.model, notation, rows)
            derivation.read(formula, question(derivation, of, wrt))
            return derivation

        def attempt(notation: Notation) -> Derivation:
            try:
                return oriented(notation, rows=False)
            except UnreadableError:
                with suppress(UnreadableError):
                    if (by_rows := oriented(notation, rows=True)).matrices.suits_rows:
                        return by_rows
                raise

        try:
            return attempt(notation)
        except UnreadableError as error:
            first, _, caret = str(error).partition("\n")
            fitting, is_short = [], isinstance(formula, str) and len(formula) <= _MAX_REREAD
            for name, other in NOTATIONS.items() if is_short else ():
                with suppress(FormulaError, TimeLimitError):
                    next(Reader(attempt(other)).claims())
                    fitting.append(repr(name))
            if fitting:
                first += f" The text can be read with notation={' or '.join(fitting)}."
            raise UnreadableError(f"{first}\n{caret}") from None

    def _decided(self, derivation: Derivation, loss: Any) -> tuple[Judge, Reader, Decision]:
        if derivation.loss is not None:
            if loss is not None:
                raise FormulaError("Both loss= and a line 'E = ...' give the error. Keep one.")
            equations = with_loss(derivation, derivation.loss)
        else:
            if (key := (id(derivation.notation), id(loss))) not in self._equations:
                found = equations_for(self.model, derivation.notation, loss)
                self._equations[key] = (derivation.notation, loss), found
            equations = self._equations[key][1]
        distribution = derivation.loss is None and is_categorical(self.model, loss)

        def attempt(reader: Reader) -> tuple[Judge, Reader, Decision]:
            judge = Judge(equations, list(reader.claims()), distribution)
            decision = judge.decide()
            if reader.misprint and decision.verdict != "refuted":
                reader.misprint.explain()
            return judge, reader, decision

        plain = Reader(derivation)
        plain.symmetry = symmetry_of(derivation) if equations.is_even else None
        first = attempt(plain)
        own, last = plain.variant(own_signals=True), derivation.claims[-1].subject
        defines_signal = len(own.statements) < len(derivation.claims)
        if first[2].verdict != "proved" and defines_signal and not (last and last.role == "signal"):
            with suppress(FormulaError):
                second = attempt(own)
                is_checked = not any(id(line) in own.unused for line in own.rules["signal"])
                if second[2].verdict == "proved" and is_checked:
                    return second
        return first

    def _explained(
        self, verdict: Verdict, judge: Judge, reader: Reader, found: Decision
    ) -> Verdict:
        witness, hint, outcome = _witness(judge, found), Hint(), "No repair was found in time"
        with suppress(TimeLimitError, RecursionError), time_limited(self.time_limit, "The hint"):
            hint, outcome = Detective(judge, reader, found).hint(), "No single repair was found"
        assert verdict.shown is not None
        nodes = verdict.shown[0].nodes
        plain = (
            f"At the witness the formula is {witness.formula}, not {witness.expected}. {outcome}: "
            "compare what was parsed with what is expected."
        )
        return replace(
            verdict,
            witness=witness,
            hint=hint.text or plain,
            mistake=hint.mistake,
            missing_paths=tuple(map(nodes, hint.missing)),
            extra_paths=tuple(map(nodes, hint.extra)),
        )


def _witness(judge: Judge, decision: Decision) -> Witness:
    point, model, (left, right, _) = decision.point, judge.model, decision.claim
    assert point is not None
    arithmetic, everything = point.arithmetic, model.independent()
    values = {}
    for quantity in [*(everything if len(everything) <= _MAX_WITNESS else ()), *point.drawn]:
        if judge.definition(quantity) is None:
            values[model.name(quantity)] = arithmetic.given(point.drawn_for(quantity))
        else:
            values[model.name(quantity)] = float(
                point.value(model.symbol(quantity.kind, *quantity.at))
            )
    with flint.ctx.workprec(point.precision):
        typed, expected = arithmetic.shown(point.value(right), point.value(left))
    return Witness(values, typed, expected, {k: to_text(f) for k, f in point.functions.items()})


def _readings(judge: Judge, reader: Reader, is_proof: bool) -> Iterator[str]:
    """Say how the text was read, wherever another fair reading could change the verdict."""
    derivation, matrices = reader.derivation, reader.derivation.matrices
    if matrices.rows:
        yield "vectors are rows, since as columns the shapes do not fit"
    yield from (said for said, of_proofs in matrices.readings.items() if of_proofs or not is_proof)
    for width in derivation.indices.widths:
        yield f"a sum up to {width} has all the terms that there are"
    if judge.model.softmax and not (is_proof or judge.shrunk):
        loss = judge.definition(ERROR)
        if loss and any(node.op == "log" for node in walk([loss])):
            yield "the targets may have any sum (with loss='cross_entropy' it is 1)"


def _conditions(judge: Judge, reader: Reader) -> Iterator[str]:
    if judge.is_piecewise:
        yield "no activation is at a kink"
    if judge.has_poles:
        yield "the formula is defined"
    if any(curve.stated for curve in judge.model.curves.values()):
        yield "f' is the derivative that was stated for the activation"
    if judge.shrunk:
        yield "the targets sum to 1"
    yield from _readings(judge, reader, is_proof=True)
    if reader.skipped:
        yield "the formula's symbols exist, which leaves out some values of the indices"
    lines = (line.subject.text.chars for line in reader.unused.values() if line.subject)
    if unused := [*reader.derivation.vocabulary.unused, *lines]:
        yield f"what defines {first_few(unused)} is right, since no claim uses it"
    if "signal" in reader.rules:
        yield "δ is what the earlier lines define"


def _with_finite_note(verdict: Verdict) -> Verdict:
    ring = verdict.network.ring
    if not ring.characteristic or verdict.verdict == "undecided":
        return verdict
    note = f"Over {ring} the derivative is the formal one, and "
    if verdict.verdict == "refuted":
        note += "the two sides differ both as formulas and as functions."
    elif verdict.compared == "formulas":
        note += "the two sides were compared as formulas, so they are the same function too."
    else:
        note += "the two sides were compared as functions: as formulas they were not shown equal."
    return replace(verdict, hint=f"{verdict.hint} {note}".strip())


def check_derivative(
    network: Network,
    formula: Any,
    of: Any = None,
    wrt: Any = None,
    *,
    notation: Any = None,
    loss: Any = None,
    activation: Any = None,
    time_limit: float | None = None,
) -> Verdict:
    """Decide whether a formula equals ∂of/∂wrt, for all values of the weights and inputs.

    The formula is LaTeX, plain text or a SymPy expression. It may have several lines, and an
    equation needs no `of` or `wrt`. "proved" rests on an exact argument, and "refuted" on a point
    where the two sides certainly differ. After `time_limit` seconds (10) it is "undecided".

    >>> import rna
    >>> mlp = rna.Multilayer.dense([2, 2, 1])
    >>> check_derivative(mlp, "y[o1](1 - y[o1]) y[h1_1]", of="y[o1]", wrt="w[h1_1,o1]").verdict
    'proved'
    >>> check_derivative(mlp, "∂y[o1]/∂w[h1_1,o1] = y[h1_1]").hint
    "Missing f': the formula lacks the slope f'(a[o1])."
    """
    return Checker(network, activation, time_limit).check(formula, of, wrt, notation, loss)


def _rows(table: Any) -> Iterator[Any]:
    if hasattr(table, "to_dict") and hasattr(table, "columns"):
        table = table.to_dict("records")
    elif isinstance(table, Mapping):
        table = [{"wrt": wrt, "formula": formula} for wrt, formula in table.items()]
    elif isinstance(table, str) or not hasattr(table, "__iter__"):
        raise NetworkError(
            "The formulas come as a list, as a mapping from wrt to formula, or as a data frame. "
            "For one formula, use check_derivative."
        )
    yield from table


def _cells(row: Any) -> dict[str, Any]:
    if isinstance(row, Mapping):
        named = {str(key).strip().lower(): value for key, value in row.items()}
    else:
        cells = row if isinstance(row, tuple | list) else [row]
        if len(cells) not in (1, 3):
            raise FormulaError(
                f"A row is a formula or (formula, of, wrt), not {len(cells)} values."
            )
        named = dict(zip(COLUMNS, cells, strict=False))

    def is_blank(cell: Any) -> bool:
        is_missing = cell is None or (isinstance(cell, float) and math.isnan(cell))
        return (
            is_missing
            or type(cell).__name__ == "NAType"
            or (isinstance(cell, str) and not cell.strip())
        )

    return {name: named[name] for name in COLUMNS if not is_blank(named.get(name))}


def check_many(
    network: Network,
    formulas: Any,
    *,
    of: Any = None,
    wrt: Any = None,
    notation: Any = None,
    loss: Any = None,
    activation: Any = None,
    time_limit: float | None = None,
) -> Verdicts:
    """Check a table of formulas. A row that cannot be read gets the verdict "error".

    Rows are formulas, (formula, of, wrt), or mappings with those keys and perhaps notation and
    loss; a data frame has such columns. A mapping from wrt to formula does too. The arguments
    fill in what a row leaves out, and `time_limit` is for each row.

    >>> import rna
    >>> mlp = rna.Multilayer.dense([1, 1], "x")
    >>> check_many(mlp, {"w[x1,o1]": "y[x1]", "b[o1]": "-1"}, of="y[o1]")
    <Verdicts: 1 proved, 1 refuted
      2: refuted. Wrong sign: the formula is the negative of what it should be.>
    """
    checker, notation = Checker(network, activation, time_limit), as_notation(notation)
    verdicts = []
    for row in _rows(formulas):
        cells = {"formula": None, "of": of, "wrt": wrt, "notation": notation, "loss": loss}
        try:
            cells |= _cells(row)
            if cells["formula"] is None:
                raise FormulaError("This row has no formula. Its column is named 'formula'.")
            verdicts.append(checker.check(**cells))
        except RNAError as error:
            mlp, message = checker.model.network, str(error)
            verdicts.append(Verdict("error", message, mlp, notation, cells["formula"], message))
    return Verdicts(verdicts)
