"""Equations between vectors and matrices, rewritten as equations between their entries.

In a notation that numbers its layers, a letter with a layer and no subscript is a whole vector, or
for weights a matrix. Their sizes depend on the layer, so the entries carry "fit" nodes that compare
sizes once it has a value.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import suppress
from itertools import count

from rna._base.deadlines import check_deadline
from rna.formula import Formula, fold, number
from rna.formula.tree import walk
from rna.symbolic.arrays import (
    SCALAR,
    Array,
    array_of,
    common_shape,
    entrywise,
    fitted,
    refuse_shapes,
)
from rna.symbolic.indices import LAST_LAYER, UNLAYERED, Axis, Domain, Index, Ref, nodes_in
from rna.symbolic.model import Model
from rna.symbolic.notation import Notation
from rna.symbolic.text import UnreadableError
from rna.symbolic.vocabulary import Call

# The function that makes a diagonal matrix, and Σ', which makes one of the slopes.
DIAGONALS = ("diag", "Σ")
# The Jacobians within a layer that are diagonal, as (of, wrt).
_SLOPES = ("output", "net_input"), ("net_input", "bias")


def _require_free_indices(left: Array, entry: Formula, free: list[Index]) -> None:
    """The cases are listed from the letters on the left that are outside its sums."""
    refs = [node.value for node in walk([entry]) if node.op == "ref"]
    found = {index for ref in refs if ref.role != "same" for index in ref.indices}
    if not found.issuperset(free[: len(left.axes)]):
        left.axes[0].ref.text.refuse("put one letter or one derivative alone on the left side")


class Matrices:
    """Rewrites the lines of one derivation, whose vectors are columns unless they are `rows`."""

    def __init__(self, model: Model, notation: Notation, rows: bool) -> None:
        self.model, self.notation, self.rows = model, notation, rows
        # For each letter that lines define as a vector or a matrix: its indices and its axes there.
        self._defined: dict[str, list[tuple[tuple[Index, ...], list[Axis]]]] = {}
        self._sums = count()
        # Whether ∂aˡ/∂zˡ is read as the vector of its diagonal, as it is where no matrix fits.
        self._has_slopes = False
        # Whether anything says that vectors may be rows: the notation, or a product such as x W.
        self.suits_rows = notation.weight_order == "from,to"
        # How text with two readings was read, and whether that is worth saying of a proof too.
        self.readings: dict[str, bool] = {}

    def entries(self, sides: list[Formula], defines: bool = False) -> list[Formula]:
        """Return the sides of an equation, at a row and a column that are free indices."""
        is_error = sides[0].op == "ref" and sides[0].value.role == "error"
        # In u^L = a − y, nothing else says that these are vectors.
        is_layer = defines and sides[0].value.has_layer and len(sides[0].value.indices) == 1
        if not (is_layer or self._has_arrays(sides, is_error)):
            return sides
        if sides[0].op in ("mul", "hadamard"):
            sides = sides[::-1]  # The free indices are found on the left, outside its sums.
        used = {v for node in nodes_in(sides) if node.op == "ref" for v in node.value.variables}
        letters = (*"jkmnpq", *(f"j{number}" for number in range(len(used) + 2)))
        free = [Index(letter) for letter in letters if letter not in used]

        def equation() -> list[Formula]:
            rights = self._read(sides[1:])
            if defines and (axes := rights[-1].axes):
                letter = sides[0].value
                self._defined.setdefault(letter.role, []).append((letter.indices, axes))
            (left,) = self._read(sides[:1])
            at = free[0], free[bool(left.shape[0])]
            found = [left.at(*at)]
            _require_free_indices(left, found[0], free)
            for right, side in zip(rights, sides[1:], strict=True):
                # A number stands for every entry, but ∂aˡ/∂zˡ = 1 is about the diagonal.
                is_everywhere = side.op == "number" and (not side.value or len(left.axes) < 2)
                if right.kind != left.kind and not is_everywhere:
                    refuse_shapes(left, right, "are equated")
                found.append(fitted(common_shape([left, right])[1], right.at(*at)))
            return found

        self._has_slopes, before = False, dict(self.readings)
        try:
            return equation()
        except UnreadableError:
            self._has_slopes, self.readings = True, before
            with suppress(UnreadableError):
                return equation()
            raise

    def total(self, tree: Formula) -> Formula:
        """Return a loss, which may be given as the vector of the outputs' shares."""
        if not self._has_arrays([tree], is_error=True):
            return tree
        (loss,) = self._read([tree])
        if len(loss.axes) == 2:
            loss.axes[0].ref.text.refuse("this loss is a matrix. Is its ^T on the wrong factor?")
        return self._summed(loss).at(None, None)

    def _has_arrays(self, trees: list[Formula], is_error: bool) -> bool:
        """In the error, a sign for vectors shows that a and y are not one output's values."""
        return self.notation.is_layered and any(
            node.op == "transpose"
            or (is_error and node.op in ("abs", "hadamard"))
            or (node.op == "mul" and node.value in ("@", "⊗"))
            or (node.op == "call" and node.value.name in DIAGONALS)
            or (node.op == "ref" and (node.value.is_whole or self._defined_axes(node.value)))
            for node in nodes_in(trees)
        )

    def _read(self, trees: list[Formula]) -> list[Array]:
        # What each length |v| is of, until it is squared.
        lengths: dict[int, Array] = {}

        def refuse_lengths(nodes: Sequence[Formula]) -> None:
            for vector in filter(None, (lengths.get(id(node)) for node in nodes)):
                vector.axes[0].ref.text.refuse("only the square of a length is read, as in ‖v‖²")

        def visit(node: Formula, args: list[Array]) -> Array:
            inner = lengths.get(id(node.args[0])) if args else None
            if node.op == "abs" and (inner or args[0].axes):
                lengths[id(node)] = inner or args[0]
            elif node.op == "pow" and inner and node.args[1] == number(2):
                return self._summed(entrywise(node, [inner, args[1]], self._size))
            else:
                refuse_lengths(node.args)
            return self._operation(node, args)

        found = fold(trees, visit)
        refuse_lengths(trees)
        return found

    def _size(self, node: Formula, base: Formula, exponent: Formula) -> Formula:
        size = Formula("abs", base) if self.model.algebra.coordinates else base
        return Formula("pow", size, exponent)

    def _say(self, reading: str, of_proofs: bool = True) -> None:
        self.readings[reading] = of_proofs or self.readings.get(reading, False)

    def _operation(self, node: Formula, args: list[Array]) -> Array:
        if node.op == "hadamard" and args[1].axes:
            self._mind_precedence(node.args[0])
        match node.op:
            case "ref":
                return self._letter(node)
            case "transpose":
                return args[0].transposed()
            case "sum":
                return self._typed_sum(*node.value)
            case "call" if node.value.name in DIAGONALS and len(args) == 1:
                return self._diagonal(node, args[0])
            case "call" if node.value.name == "softmax" and args[0].axes:
                return self._softmax(node.value, args)
            case "mul" if args[0].axes and args[1].axes:
                return self._product(node, *args)
            case "partial" if sum(bool(arg.axes) for arg in args) > 1:
                return self._jacobian(node, args)
            case "hadamard" if not any(curve.is_split for curve in self.model.curves.values()):
                # Only a split activation calls for products within an entry's coordinates.
                return entrywise(Formula("mul"), args)
            case "conj" if args[0].axes:
                self._say("^* conjugates and does not transpose")
            case "pow" if len(args[0].axes) == 2:
                args[0].axes[0].ref.text.refuse("write a power of a matrix as a product, or with ⊙")
        return entrywise(node, args) if args else Array(SCALAR, lambda i, j: node)

    def _mind_precedence(self, before: Formula) -> None:
        """Look at what stands before ⊙, which binds less tightly than a product or a sum."""
        if before.op == "mul":
            self._say("A u ⊙ v is (A u) ⊙ v", of_proofs=False)
        while before.op in ("mul", "div"):
            before = before.args[1]
        if before.op == "sum" and not (domain := before.value[0]).variables:
            domain.text.refuse("it is unclear where this sum ends. Write Σ(u ⊙ v), or (Σu) v")

    def _letter(self, node: Formula) -> Array:
        ref: Ref = node.value
        if not ref.indices and ref.role != "error" and not ref.role.startswith("="):
            ref = self._with_layer(ref)
        is_array = ref.is_whole or (ref.role in UNLAYERED and not ref.indices)
        rank = (2 if ref.role == "weight" else 1) if is_array else 0
        axes = self._defined_axes(ref) or [Axis(ref, position) for position in range(rank)]

        def at(*counts: Index | None) -> Formula:
            indices = (*ref.indices, *filter(None, counts))
            return Formula("ref", value=ref._replace(indices=indices))

        if not axes or max(map(len, self.model.layers)) == 1:
            # In a chain of single nodes, people write every quantity as a scalar.
            return array_of(SCALAR, lambda i, j: at(*[Index(None, 1)] * len(axes)))
        array = array_of((axes[0], axes[1] if axes[1:] else None), at)
        return array.transposed() if self.rows and len(axes) == 1 else array

    def _with_layer(self, ref: Ref) -> Ref:
        """A letter with no layer is the last layer's, if it is an output or the softmax's input."""
        if ref.role in UNLAYERED:
            return ref
        is_last = ref.role == "output" or (ref.role == "net_input" and self.model.softmax)
        if not is_last and len(self.model.layers) > 2:
            ref.text.refuse(f"{ref.text.chars} needs a layer, as in {ref.text.chars}^l")
        is_before = ref.role == "weight" and self.notation.weight_layer == "source"
        return ref._replace(indices=(Index(LAST_LAYER, -is_before),), has_layer=True)

    def _defined_axes(self, ref: Ref) -> list[Axis]:
        """Return the axes of a defined letter, moved to the layer at which it is used."""
        fitting = [
            (indices, axes)
            for indices, axes in self._defined.get(ref.role, [])
            if indices == ref.indices or (len(indices) == len(ref.indices) and indices[0].variable)
        ]
        if not fitting:
            return []
        (there, *_), axes = max(fitting[::-1], key=lambda line: line[0] == ref.indices)
        here = ref.indices[0]

        def moved(layer: Index) -> Index:
            shifted = Index(here.variable, layer.value - there.value + here.value)
            return shifted if layer.variable == there.variable else layer

        return [
            axis._replace(ref=axis.ref._replace(indices=tuple(map(moved, axis.ref.indices))))
            for axis in axes
        ]

    def _along(self, axis: Axis, term: Callable[[Index], Formula]) -> Formula:
        check_deadline()
        variable = f"#{next(self._sums)}"
        domain = Domain((variable,), (), axis.ref.text, axis)
        return Formula("sum", value=(domain, term(Index(variable))))

    def _summed(self, array: Array) -> Array:
        rows, columns = array.shape
        if rows:
            by_column = array_of(
                (None, columns), lambda _, j: self._along(rows, lambda i: array.at(i, j))
            )
            return self._summed(by_column.transposed())
        return self._summed(array.transposed()) if columns else array

    def _typed_sum(self, domain: Domain, tree: Formula) -> Array:
        check_deadline()
        (body,) = self._read([tree])
        if body.axes and not (domain.variables or domain.tests):
            return self._summed(body)
        return array_of(body.shape, lambda i, j: Formula("sum", value=(domain, body.at(i, j))))

    def _product(self, node: Formula, a: Array, b: Array) -> Array:
        (rows, across), (down, columns) = a.shape, b.shape
        if node.value == "⊗":
            if len(a.axes + b.axes) > 2:
                a.axes[0].ref.text.refuse("an outer product is of two vectors")
            a, b = a if rows else a.transposed(), b if columns else b.transposed()
            return self._product(Formula("mul"), a, b)
        if node.value == "@" and bool(across) != bool(down):
            # As in NumPy, a vector turns to fit.
            a, b = a if across else a.transposed(), b if down else b.transposed()
            return self._product(node, a, b).transposed()
        if across and down:
            if node.value == "*":
                self._say("* is the matrix product where the shapes allow one")
            self.suits_rows |= bool(columns) and not rows

            def entry(i: Index | None, j: Index | None) -> Formula:
                total = self._along(down, lambda k: Formula("mul", a.at(i, k), b.at(k, j)))
                return fitted([(across, down)], total)

            return array_of((rows, columns), entry)
        if not across and not down:
            return array_of((rows, columns), lambda i, j: Formula("mul", a.at(i, j), b.at(i, j)))
        if a.kind == b.kind:
            if node.value != "*":
                self._say("two vectors multiply entry by entry", of_proofs=node.value == "·")
            return entrywise(node, [a, b])
        # As in f'(z) Wᵀ δ, a vector that stands beside a matrix scales its rows or its columns.
        self._say("a vector that cannot multiply a matrix scales it", of_proofs=False)
        pair = (a.axes[0], b.axes[0]) if down else (a.axes[-1], b.axes[-1])
        return array_of(
            (b if down else a).shape,
            lambda i, j: fitted([pair], Formula("mul", a.at(i, j), b.at(i, j))),
        )

    def _diagonal(self, node: Formula, vector: Array) -> Array:
        call = node.value
        if call.name != "diag":
            slope = call._replace(name=self.notation.letter("activation"))
            vector = entrywise(Formula("call", value=slope), [vector])
        elif "'" in call.text.chars:
            self._say("a slope between a matrix and ⊙ scales all that follows it")
        if not vector.axes:
            return vector
        if len(vector.axes) == 2:
            call.text.refuse(f"{call.text.chars} takes a vector, and this is a matrix")

        def entry(i: Index | None, j: Index | None) -> Formula:
            same = Ref("same", tuple(filter(None, (i, j))), call.text, by_name=False)
            return Formula("mul", Formula("ref", value=same), vector.at(i, i))

        return array_of((vector.axes[0], vector.axes[0]), entry)

    def _softmax(self, call: Call, args: list[Array]) -> Array:
        if call.primes or [len(arg.axes) for arg in args] != [1]:
            call.text.refuse("softmax takes one vector, and its derivative is written out")
        powers = entrywise(Formula("exp"), args)
        return entrywise(Formula("div"), [powers, self._summed(powers)])

    def _jacobian(self, node: Formula, args: list[Array]) -> Array:
        if [len(arg.axes) for arg in args] != [1, 1]:
            node.value.refuse("this derivative is not a matrix. Write it by its entries")
        of, wrt = args
        top, bottom = of.axes[0].ref, wrt.axes[0].ref
        is_slope = (top.role, bottom.role) in _SLOPES and top.indices == bottom.indices
        is_coupled = self.model.ties if bottom.role == "bias" else self.model.softmax
        if is_slope and self._has_slopes and not is_coupled:
            return entrywise(node, args)
        if not is_slope:
            self._say("∂u/∂v has a row for each entry of u")
        return array_of(
            (of.axes[0], wrt.axes[0]),
            lambda i, j: Formula("partial", of.at(i, i), wrt.at(j, j), value=node.value),
        )
