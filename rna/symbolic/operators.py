"""What functions, ∂ and Δ mean, once their arguments have a meaning."""

from __future__ import annotations

from collections.abc import Callable
from functools import reduce

from rna.formula import Formula, X, parse, substitute
from rna.formula.differentiate import differentiate, plus, times
from rna.symbolic.algebra import negative, total
from rna.symbolic.equations import quantities_in
from rna.symbolic.matrices import DIAGONALS
from rna.symbolic.model import ERROR, Quantity
from rna.symbolic.slopes import with_kinks
from rna.symbolic.text import Text
from rna.symbolic.vocabulary import FUNCTIONS, Call, Vocabulary

# Gives the body of a user's function its meaning, with these values for its parameters.
Inside = Callable[[Formula, dict[str, Formula]], Formula]
_STEP_WITH_TIE = "1 if x > 0 else 0 if x < 0 else t"


class Operators:
    def __init__(self, vocabulary: Vocabulary) -> None:
        self.vocabulary, self.model = vocabulary, vocabulary.model

    def call(self, call: Call, args: list[Formula], inside: Inside) -> Formula:
        vocabulary, name = self.vocabulary, call.name
        node = args.pop().value.node if call.node else None
        parameters, body = vocabulary.functions.get(name, ([X.value], None))
        if name in ("min", "max") and len(args) > 1 and not call.primes:
            return reduce(lambda a, b: Formula(name, a, b), args)
        if name == "heaviside" and len(args) == 2 and not call.primes:
            return substitute(parse(_STEP_WITH_TIE, "xt"), dict(zip("xt", args, strict=True)))
        if (
            len(args) != len(parameters)
            or name in ("min", "max", "pow", "where", "@", "⊗", *DIAGONALS)
            or (body and call.primes)
        ):
            call.text.refuse(f"{call.text.chars} does not take these {len(args)} arguments")
        if body is not None:
            return inside(body, dict(zip(parameters, args, strict=True)))
        if name == "softmax":
            return self._softmax(call, args[0])
        if name in vocabulary.activations:
            return self._activation(call, args[0], node)
        if name in vocabulary.unspecified:
            return Formula("apply", *args, value=name + "'" * call.primes)
        formula = self.model.algebra.exact(parse(FUNCTIONS[name]))
        for _ in range(call.primes):
            formula = with_kinks(differentiate(formula))
        return substitute(formula, {X.value: args[0]})

    def _softmax(self, call: Call, argument: Formula) -> Formula:
        """Return one node's share among the outputs, or else in its layer."""
        model, (kind, at) = self.model, argument.value if argument.op == "symbol" else ERROR
        if kind not in ("a", "y") or call.primes:
            call.text.refuse("softmax takes a vector, or a net input such as a_j")
        among = model.outputs if at[0] in model.outputs else model.layers[model.places[at[0]][0]]
        partition = total(Formula("exp", model.symbol(kind, v)) for v in among)
        return Formula("div", Formula("exp", argument), partition)

    def _activation(self, call: Call, argument: Formula, node: int | None) -> Formula:
        curves = self.model.curves
        quantity = argument.value if argument.op == "symbol" else ERROR
        if node is None and quantity.kind in ("a", "y", "p") and quantity.node in curves:
            node = quantity.node
        if node is None and len({id(curve) for curve in curves.values()}) != 1:
            if call.name in self.vocabulary.unspecified:
                return Formula("apply", argument, value=call.name + "'" * call.primes)
            call.text.refuse(
                f"{call.name} is ambiguous, as the activations differ. Give it a node as its "
                "index, or name the function"
            )
        if quantity == Quantity("a", (node,)):
            return self.model.symbol(*(("f", node, call.primes) if call.primes else ("y", node)))
        return curves[self.model.computed[0] if node is None else node].at(argument, call.primes)

    def partial(self, of: Formula, wrt: Formula, text: Text) -> Formula:
        if wrt.op == "neg":
            return negative(self.partial(of, wrt.args[0], text))
        if of.op == "neg":
            return negative(self.partial(of.args[0], wrt, text))
        if of.op != "symbol" or wrt.op != "symbol" or wrt.value.kind not in tuple("wbaydp"):
            text.refuse(
                "a derivative is of an output, a net input or the error, by a weight, a bias, a "
                "net input or an output"
            )
        if wrt.value.kind == "w" and wrt.value.at not in self.model.arcs:
            text.refuse(f"{self.model.name(wrt.value)} is not an arc. Is it transposed?")
        return self.model.symbol("∂", of.value, wrt.value)

    def step(self, parameter: Formula, when: str, rate: str, text: Text) -> Formula:
        """Return Δw = −η ∂E/∂w, plus α times the step before if the line mentions that."""
        symbol = self.model.symbol
        step = negative(times(symbol("constant", rate), self.partial(symbol("E"), parameter, text)))
        name = self.model.name(quantities_in(parameter)[0])
        before = symbol("constant", f"Δ{name}(t-1)")
        if when == "plain":
            return step
        return before if when == "before" else plus(step, times(symbol("constant", "α"), before))
