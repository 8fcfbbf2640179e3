"""The error E, by name or as a user types it."""

from __future__ import annotations

from typing import Any

from rna._base.errors import FormulaError
from rna.formula import Formula
from rna.symbolic.equations import Equations, quantities_in
from rna.symbolic.indices import Domain
from rna.symbolic.meanings import AbsentError, Meanings
from rna.symbolic.model import Model
from rna.symbolic.notation import OWN, Notation
from rna.symbolic.statements import Derivation, refs_in
from rna.symbolic.symmetry import Mentions
from rna.symbolic.text import UnreadableError, cleaned

_BINARY = "-d*log(y) - (1 - d)*log(1 - y)"


def _name(loss: Any) -> str | None:
    return (
        loss.strip().lower().replace("-", "_").replace(" ", "_") if isinstance(loss, str) else None
    )


def is_categorical(model: Model, loss: Any) -> bool:
    """Whether the loss is the cross-entropy after a softmax, whose targets sum to 1."""
    return bool(model.softmax) and (loss is None or _name(loss) == "cross_entropy")


def equations_for(model: Model, notation: Notation, loss: Any) -> Equations:
    """`loss` is "squared", "cross_entropy", one output's share in y and d, or all of E."""
    if is_categorical(model, loss):
        loss, notation = "-d*log(y)", OWN
    elif loss is None or _name(loss) == "squared":
        return Equations(model)
    elif _name(loss) == "cross_entropy":
        loss, notation = _BINARY, OWN
    try:
        derivation = Derivation(model, notation)
        return with_loss(derivation, derivation.expression(loss))
    except UnreadableError as error:
        remedy = "loss is 'squared', 'cross_entropy' or a formula in the outputs and the targets."
        raise UnreadableError(f"{remedy} {error}") from None


def with_loss(derivation: Derivation, tree: Formula) -> Equations:
    """A formula with a free index, or with letters that have none, is summed over the outputs."""
    reader, tree = Meanings(derivation), derivation.matrices.total(tree)
    is_share = any(
        not ref.indices or set(ref.variables) - set(reader.outer) for ref in refs_in(tree)
    )
    try:
        if is_share:
            loss = reader.summed(Domain((), (), cleaned("")), tree, reader.outer)
        else:
            loss = reader.meaning(tree, reader.outer)
    except AbsentError as error:
        error.explain()
    kinds = {quantity.kind for quantity in quantities_in(loss)}
    if kinds & {"E", "δ", "∂"} or not kinds & {"y", "a", "p"}:
        raise FormulaError("The loss must depend on the outputs, and not on E or its derivatives.")
    mentions = Mentions(derivation, [tree])
    return Equations(derivation.model, loss, mentions.even and not mentions.pinned)
