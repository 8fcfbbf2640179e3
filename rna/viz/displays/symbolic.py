"""Displays of derivatives, and of verdicts on them."""

from __future__ import annotations

import re
from collections import Counter
from functools import partial
from itertools import chain, islice
from typing import Any

from rings.markup import Html, beside, block, card, code, facts, math, note, table, tag
from rna._base.errors import RNAError
from rna._base.limits import describe_count
from rna.symbolic import Derivative, GradientCheck, SymbolicGradient, Verdict, Verdicts, Witness
from rna.symbolic.derivatives import Path
from rna.viz.derivatives import paths
from rna.viz.displays.pieces import ROWS, brief, display, figure, is_drawable, more, title_of
from rna.viz.formulas import aligned, is_short, text_latex
from rna.viz.palettes import GREEN, GREY, RED
from rna.viz.text import elided, names_of

_DRAWN_PATHS = 500
_WRITTEN_PATHS = 8
_WRITTEN_PARTS = 600
# Before repeated parts are named.
_EXPANDED_PARTS = 20_000
_OWN_SYMBOL = re.compile(r"([wbayd])\[(.+)\]", re.DOTALL)
_MARKS = {
    "proved": ("✓", GREEN),
    "refuted": ("✗", RED),
    "agrees": ("✓", GREEN),
    "differs": ("✗", RED),
}


def _path_count(slope: Derivative | None) -> int | None:
    """Return None where the path rule does not apply, as to a second derivative."""
    try:
        return None if slope is None else slope.path_count
    except RNAError:
        return None


def _picture(found: Derivative | Verdict, slope: Derivative | None) -> Html:
    if slope is None or not 0 < (_path_count(slope) or 0) <= _DRAWN_PATHS:
        return Html()
    return figure(lambda: paths(found)) if is_drawable(slope.network) else Html()


def _equation(slope: Derivative) -> Html:
    """Return the derivative with a line for each path, if that is short enough to read."""
    name, count = slope.latex_name(), _path_count(slope)
    if count is None:
        return math(f"{name} = {slope.latex()}" if slope.network.arc_count <= ROWS else name)
    if count > _DRAWN_PATHS or slope.network.levels.max() > ROWS:
        return math(rf"{name} = \text{{a sum over {describe_count(count)} paths}}")
    first, *rest = [path.latex() for path in slope.paths[:_WRITTEN_PATHS]] or ["0"]
    lines = [f"{name} ={{}} & {first}", *(f"& {'' if t[0] == '-' else '+'} {t}" for t in rest)]
    lines += [rf"& + \cdots \text{{ ({count:,} paths in all)}}"] * (count > _WRITTEN_PATHS)
    return math(aligned(lines))


@display.register
def derivative(slope: Derivative) -> Html:
    return card("Derivative", block(_equation(slope)), block(_picture(slope, slope)))


@display.register
def path(route: Path) -> Html:
    term = block(math(route.latex())) if len(route.nodes) <= ROWS else ""
    return card(elided(" → ".join(names_of(route.nodes)), 200), term)


def _abbreviated(expression: Any) -> tuple[Any, dict[Any, Any]]:
    """Write σ for the sigmoid and a letter for each repeated call; also say what those are."""
    import sympy

    def is_sigmoid(part: Any) -> bool:
        if not (part.is_Pow and part.base.is_Add and part.exp.is_negative):
            return False
        first, *rest = part.base.args
        return bool(first == 1) and list(map(type, rest)) == [sympy.exp]

    sigma = sympy.Function("sigma")
    whole = expression.replace(is_sigmoid, lambda p: sigma(-p.base.args[1].exp) ** -p.exp)
    parts = sympy.postorder_traversal(whole)
    calls = Counter(
        part for part in parts if part.is_Function and not all(a.is_Atom for a in part.args)
    )
    repeated = (call for call, count in calls.items() if count > 1)
    names = {
        call: sympy.Symbol(f"u_{number}", commutative=call.is_commutative)
        for number, call in enumerate(repeated, 1)
    }
    # SymPy would expand the conjugate of a product without reversing it.
    with sympy.evaluate(False):
        inner = {u: call.func(*(a.xreplace(names) for a in call.args)) for call, u in names.items()}
        return whole.xreplace(names), inner


def _typeset(expression: Any) -> Html | None:
    """Return a SymPy expression in rna's symbols, whose names SymPy itself would garble."""
    import sympy

    parts = list(islice(sympy.preorder_traversal(expression), _EXPANDED_PARTS + 1))
    named = {part: _OWN_SYMBOL.fullmatch(part.name) for part in parts if type(part) is sympy.Symbol}
    if len(parts) > _EXPANDED_PARTS or not any(named.values()):
        return None
    names = {s: f"{own[1]}_{{{text_latex(own[2])}}}" for s, own in named.items() if own}
    latex = partial(sympy.latex, symbol_names=names)
    whole, calls = _abbreviated(expression)
    written = chain.from_iterable(map(sympy.preorder_traversal, [whole, *calls.values()]))
    if len(list(written)) > _WRITTEN_PARTS:
        return None
    lines = [f"{latex(name)} = {{}} & {latex(call)}" for name, call in calls.items()]
    return math(aligned([f"& {latex(whole)}", *lines]) if lines else latex(whole))


def expression(value: Any) -> Html | None:
    formula = _typeset(value)
    return formula and block(formula)


@display.register
def gradient(found: SymbolicGradient) -> Html:
    # Each entry is worked out when it is read, which only a small network can afford here.
    if found.network.arc_count > 4 * ROWS:
        return card(title_of(found))
    weights = found.in_form("outputs").weights
    rows = [
        [" → ".join(names_of(arc)), _typeset(weights[arc]) or "a long expression"]
        for arc in islice(weights, 6)
    ]
    listing = block(table(rows, ["arc", "∂E/∂w, in node outputs"], keyed=True))
    return card(title_of(found), listing, more(len(found.weights) - len(rows)))


def _mark(word: str) -> Html:
    sign, colour = _MARKS.get(word, ("?", GREY))
    return tag("span", f"{sign} {word}", style=f"color: {colour}; white-space: nowrap")


def _claim(found: Verdict) -> Html:
    if found.shown and all(is_short(side, _WRITTEN_PARTS) for side in found.shown[1][:2]):
        return math(found.latex())
    return code(elided(found.formula, 200)) if isinstance(found.formula, str) else Html()


@display.register
def witness(point: Witness) -> Html:
    functions = {f"{name}(x)": text for name, text in point.functions.items()}
    sides = ("the formula", brief(point.formula)), ("the truth", brief(point.expected))
    return card("Witness", facts(*sides, ("at", brief(functions | point.point, 4 * ROWS))))


@display.register
def verdict(found: Verdict) -> Html:
    slope = found.derivative
    parts: list[Any] = [block(_claim(found)), block(found.summary)]
    if found.verdict == "refuted" and slope is not None:
        parts += [note("What holds:"), block(_equation(slope))]
    evidence = witness(found.witness) if found.witness is not None else Html()
    narrow = evidence and tag("div", evidence, style="max-width: 30em")
    return card(_mark(found.verdict), *parts, beside(_picture(found, slope), narrow))


@display.register
def verdicts(found: Verdicts) -> Html:
    rows = list(enumerate(found, 1))
    # In a long table, the failures are what matters.
    shown = (
        rows if len(rows) <= 2 * ROWS else sorted(rows, key=lambda row: bool(row[1]))[: 2 * ROWS]
    )
    lines = ([row, _mark(v.verdict), _claim(v), "" if v else v.summary] for row, v in shown)
    return card(title_of(found), block(table(lines)), more(len(rows) - len(shown)))


@display.register
def gradient_check(found: GradientCheck) -> Html:
    rows = ([name, brief(given), brief(right)] for name, given, right in found.mismatches[:ROWS])
    listing = table(rows, ["by", "found", "expected"]) if found.mismatches else ""
    return card(
        _mark(found.verdict), block(found.hint), listing, more(len(found.mismatches) - ROWS)
    )
