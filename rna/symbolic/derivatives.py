"""Derivatives as formulas: in node outputs, expanded to inputs and weights, or as paths."""

from __future__ import annotations

from collections.abc import Hashable, Iterator, Mapping
from functools import cached_property
from typing import Any

from rna._base.display import Displayed
from rna._base.errors import FormulaError, NetworkError, TooLargeError
from rna._base.limits import MAX_PATHS, describe_count
from rna.formula import Formula
from rna.learning import Multilayer
from rna.network import Network
from rna.network.views import NodeView
from rna.symbolic.algebra import negative
from rna.symbolic.equations import Equations, Route
from rna.symbolic.losses import equations_for
from rna.symbolic.model import ERROR, Model, Quantity
from rna.symbolic.notation import Notation, as_notation
from rna.symbolic.reading import Reader
from rna.symbolic.statements import Derivation
from rna.symbolic.text import UnreadableError, as_typed

FORMS = ("outputs", "expanded")
_NO_VARIABLE = "Say what to differentiate by, as in wrt='w[x1,h1_1]'."


class Printer:
    """Turns the formulas of one network into SymPy expressions and LaTeX."""

    def __init__(self, equations: Equations, notation: Notation) -> None:
        self.equations, self.model, self.notation = equations, equations.model, notation
        self._forms: dict[str, Any] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        return Printer, (Equations(self.model, self.equations.loss), self.notation)

    def _form(self, form: str) -> Any:
        from rna.symbolic.expressions import Expressions

        if form not in self._forms:
            self._forms[form] = Expressions(self.equations, form)
        return self._forms[form]

    def expression(self, formula: Formula, form: str) -> Any:
        return self._form(form).expression(formula)

    def latex(self, formula: Formula, form: str, notation: Any = None) -> str:
        chosen = self.notation if notation is None else as_notation(notation)
        return str(self._form(form).latex(formula, lambda q: chosen.spell(self.model, q, True)))

    def nodes(self, route: Route) -> tuple[Hashable, ...]:
        return tuple(self.model.network.nodes[v] for v in route)


def checked_form(form: str, forms: tuple[str, ...] = FORMS) -> str:
    if form not in forms:
        raise NetworkError(f"form is {' or '.join(map(repr, forms))}, not {form!r:.60}.")
    return form


class Path(Displayed):
    """One path of the path rule. For a weight, `nodes` starts with that arc's two ends."""

    def __init__(self, printer: Printer, route: Route, formula: Formula) -> None:
        self.nodes = printer.nodes(route)
        self._printer, self._formula = printer, formula

    @cached_property
    def term(self) -> Any:
        """Its share of the derivative, as a SymPy expression in node outputs."""
        return self._printer.expression(self._formula, "outputs")

    def latex(self, notation: Any = None) -> str:
        return self._printer.latex(self._formula, "outputs", notation)

    def __repr__(self) -> str:
        return f"<Path {' → '.join(map(str, self.nodes))}>"


def question(derivation: Derivation, of: Any, wrt: Any) -> Formula | None:
    """Return the tree of ∂of/∂wrt. `wrt` may be two quantities, and `of` defaults to E."""
    if of is None and wrt is None:
        return None

    def read(name: str, given: Any) -> Formula:
        try:
            return derivation.quantity(given)
        except UnreadableError as error:
            raise UnreadableError(str(error).replace("the formula", f"{name}=", 1)) from None

    model = derivation.model
    ends = tuple(map(model.network.nodes.find, wrt)) if isinstance(wrt, tuple) else ()
    is_one = not isinstance(wrt, list | tuple) or wrt in model.network.nodes or ends in model.arcs
    variables = [] if wrt is None else [wrt] if is_one else list(wrt)
    if wrt is not None and len(variables) not in (1, 2):
        raise FormulaError(f"wrt is one quantity, or two for a second derivative, not {wrt!r:.60}.")
    top = read("of", derivation.notation.letter("error") if of is None else of)
    if wrt is None and top.op == "ref" and top.value.role != "signal":
        raise FormulaError(_NO_VARIABLE)
    below = [read("wrt", variable) for variable in variables]
    text = as_typed(f"of={of!s:.40}, wrt={wrt!s:.60}")
    return Formula("partial", top, *below, value=text) if below else top


class Derivative(Displayed):
    """∂of/∂wrt, in every form. `of` and `wrt` hold their names in rna's own notation.

    >>> mlp = Multilayer.dense([1, 2, 1], "x")
    >>> slope = Derivative(mlp, of="y[o1]", wrt="y[x1]")
    >>> slope.paths
    [<Path x1 → h1_1 → o1>, <Path x1 → h1_2 → o1>]
    >>> slope.latex("tutorial")
    'w^{2}_{11} w^{1}_{11} + w^{2}_{21} w^{1}_{12}'
    """

    def __init__(
        self,
        network: Network,
        of: Any = None,
        wrt: Any = None,
        *,
        notation: Any = None,
        loss: Any = None,
        activation: Any = None,
    ) -> None:
        model, notation = Model(network, activation), as_notation(notation)
        derivation = Derivation(model, notation)
        if wrt is None or (tree := question(derivation, of, wrt)) is None:
            raise FormulaError(_NO_VARIABLE)
        symbol = Reader(derivation).single(tree)
        self._adopt(Printer(equations_for(model, notation, loss), notation), symbol)
        self._printer.equations.definition(self._quantity)

    def _adopt(self, printer: Printer, symbol: Formula) -> None:
        self._printer, self._symbol = printer, symbol
        self._quantity: Quantity = (symbol.args or [symbol])[0].value
        self.network: Multilayer = printer.model.network
        self.notation = printer.notation
        self.of, self.wrt = map(printer.model.name, self._quantity.at)

    @classmethod
    def of_symbol(cls, printer: Printer, symbol: Formula) -> Derivative | None:
        """Return the derivative that a formula is, if it is one."""
        sign, inner = (-1, symbol.args[0]) if symbol.op == "neg" else (1, symbol)
        if inner.op != "symbol" or inner.value.kind not in ("∂", "δ"):
            return None
        if inner.value.kind == "δ":
            sign *= inner.value.at[1]
            inner = printer.model.symbol("∂", ERROR, Quantity("a", inner.value.at[:1]))
        found = cls.__new__(cls)
        found._adopt(printer, inner if sign > 0 else negative(inner))
        return found

    def expression(self, form: str = "outputs") -> Any:
        """Return a SymPy expression: in node "outputs", or "expanded" to inputs and parameters."""
        return self._printer.expression(self._symbol, checked_form(form))

    def latex(self, notation: Any = None, form: str = "outputs") -> str:
        """Return the expression in LaTeX, with the symbols of a notation."""
        return self._printer.latex(self._symbol, checked_form(form), notation)

    def latex_name(self, notation: Any = None) -> str:
        """Return ∂of/∂wrt itself in LaTeX."""
        return self._printer.latex(self._symbol, "typed", notation)

    @cached_property
    def path_count(self) -> int:
        """How many paths the path rule sums over, counted without listing them."""
        return self._printer.equations.route_count(*self._quantity.at)

    @cached_property
    def paths(self) -> list[Path]:
        """The paths whose terms add up to the derivative."""
        if self.path_count > MAX_PATHS:
            raise TooLargeError(
                f"∂{self.of}/∂{self.wrt} sums over {describe_count(self.path_count)} paths, and at "
                f"most {MAX_PATHS:,} are listed. The forms 'outputs' and 'expanded' have no limit."
            )
        equations, (of, wrt) = self._printer.equations, self._quantity.at
        terms = ((route, equations.term(of, wrt, route)) for route in equations.routes(of, wrt))
        is_negated = self._symbol.op == "neg"
        return [Path(self._printer, r, negative(term) if is_negated else term) for r, term in terms]

    def __repr__(self) -> str:
        sign = "−" * (self._symbol.op == "neg")
        return f"<Derivative {sign}{self._printer.model.name(self._quantity)}>"


def derivative(
    network: Network,
    of: Any = None,
    wrt: Any = None,
    *,
    form: str = "outputs",
    notation: Any = None,
    loss: Any = None,
    activation: Any = None,
) -> Any:
    """Return ∂of/∂wrt as a SymPy expression, or with form="paths" as a list of paths.

    Its symbols are named w[u,v], b[v], a[v] (net input), y[v] (output) and d[v] (target). The form
    "expanded" has only inputs, parameters and targets. `wrt` may list two quantities.
    `activation` replaces the network's: "f" leaves it unspecified.

    >>> derivative(Multilayer.dense([1, 1, 1]), of="y[o1]", wrt="w[h1_1,o1]")
    y[h1_1]*y[o1]*(1 - y[o1])
    """
    checked_form(form, (*FORMS, "paths"))
    found = Derivative(network, of, wrt, notation=notation, loss=loss, activation=activation)
    return found.paths if form == "paths" else found.expression(form)


class _ByArc(Mapping[tuple[Hashable, Hashable], Any]):
    def __init__(self, gradient: SymbolicGradient) -> None:
        self._gradient, self._weights = gradient, gradient.network.weights

    def __getitem__(self, arc: tuple[Hashable, Hashable]) -> Any:
        self._weights[arc]  # Raises if there is no such arc.
        return self._gradient.by("w", *map(self._gradient.network.nodes.position, arc))

    def __iter__(self) -> Iterator[tuple[Hashable, Hashable]]:
        return iter(self._weights)

    def __len__(self) -> int:
        return len(self._weights)


class SymbolicGradient(Displayed):
    """`weights[u, v]` is ∂E/∂w and `bias[v]` is ∂E/∂b for one case, as SymPy expressions.

    Each is built when it is first read, and shares its parts with the others.
    """

    def __init__(self, printer: Printer, form: str) -> None:
        self.network, self.form, self._printer = printer.model.network, form, printer
        self.weights: Mapping[tuple[Hashable, Hashable], Any] = _ByArc(self)
        self.bias: Mapping[Hashable, Any] = NodeView(self.network.nodes, lambda v: self.by("b", v))

    def in_form(self, form: str) -> SymbolicGradient:
        """Return the same gradient in node "outputs", or "expanded"."""
        return SymbolicGradient(self._printer, checked_form(form))

    def by(self, kind: str, *places: int) -> Any:
        symbol = self._printer.model.symbol
        return self._printer.expression(symbol("∂", ERROR, symbol(kind, *places).value), self.form)

    @property
    def error(self) -> Any:
        """E itself."""
        error = self._printer.equations.definition(ERROR)
        assert error is not None
        return self._printer.expression(error, self.form)

    def __repr__(self) -> str:
        return f"<SymbolicGradient: {len(self.weights):,} weights, {self.form}>"


def symbolic_gradient(
    network: Network, form: str = "expanded", *, loss: Any = None, activation: Any = None
) -> SymbolicGradient:
    """Return ∂E/∂w and ∂E/∂b for every parameter, from one sweep. E is ½ Σ (y − d)² by default.

    >>> symbolic_gradient(Multilayer.dense([1, 1], "x")).bias["o1"]
    b[o1] - d[o1] + w[x1,o1]*y[x1]
    """
    notation = as_notation(None)
    equations = equations_for(Model(network, activation), notation, loss)
    equations.derivative(ERROR, Quantity("a", (equations.model.outputs[0],)))
    return SymbolicGradient(Printer(equations, notation), checked_form(form))
