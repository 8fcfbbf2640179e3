"""What the readers of logical models share."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import rings
from rna._base.errors import FormulaError
from rna._base.limits import MAX_REGULATORS
from rna.formula import Formula
from rna.io.files import file_error, logger, quoted
from rna.io.options import Options
from rna.network import Network, logic
from rna.network.reading import as_ring


@dataclass(frozen=True)
class StatedRule:
    """A rule as `rna.network.logic` describes it, its line, and the regulators declared for it."""

    formula: Formula
    line: int
    declared: Iterable[int] = ()


def build_model(
    path: Path,
    nodes: Sequence[str],
    radices: Sequence[int],
    rules: Mapping[int, StatedRule],
    options: Options,
    attributes: Mapping[Hashable, Mapping[str, Any]] | None = None,
) -> Network:
    """Return the triple of a logical model."""
    other_ring = options.ring is not None and as_ring(options.ring) != rings.Integers()
    if other_ring or options.activation is not None or options.weight_key is not None:
        raise file_error(
            path,
            None,
            "a logical model brings its own ring (Z), weights and activations. Load it without "
            "ring=, activation= and weight_key=.",
        )
    formulas = {
        v: _prepared(path, nodes[v], v, radices[v], rule, options) for v, rule in rules.items()
    }
    declared = {v: rule.declared for v, rule in rules.items()}
    net = logic.logical_network(nodes, radices, formulas, declared)
    if net.inputs:
        logger.info("%s: these have no rule, and hold their value: %r.", path, net.inputs)
    changes = dict(options.network)
    if changes.get("inputs") is not None:
        held = {*net.parts.inputs, *net.nodes.places(changes["inputs"], "inputs")}
        changes["inputs"] = [nodes[v] for v in sorted(held)]
    if attributes or changes:
        return Network.from_parts(replace(net.parts, attributes=attributes or {}), **changes)
    return net


def _prepared(
    path: Path, name: str, position: int, radix: int, rule: StatedRule, options: Options
) -> Formula:
    formula = rule.formula
    if options.unit_step and radix > 2:
        formula = logic.one_step_towards(formula, position, radix)
    try:
        count = len(logic.regulators_in(formula).union(rule.declared))
        if count > MAX_REGULATORS:
            raise FormulaError(f"it has {count:,} regulators, and the limit is {MAX_REGULATORS:,}")
        return logic.balanced(formula)
    except FormulaError as error:
        cause = f"the rule of {quoted(name)} is too large: {error}. Split it over several nodes."
        raise file_error(path, rule.line, cause) from None
