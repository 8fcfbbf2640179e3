"""A user's own rings and functions, which a file only names, and the caller gives again."""

from collections import Counter
from collections.abc import Mapping
from typing import Any, NoReturn

from rings import Semiring
from rna._base.errors import NetworkError
from rna._base.wording import first_few
from rna.activations import Activation, Function, Split, as_activation
from rna.network.editing import edited
from rna.network.parts import Parts
from rna.network.reading import as_ring


class MissingError(Exception):
    """The file is sound, but the caller did not give what it asks for."""


class Own:
    """Names what cannot be written out. `records` maps each name to "ring" or "activation"."""

    def __init__(self) -> None:
        self.records: dict[str, str] = {}
        self._names: dict[Any, str] = {}
        self._uses: Counter[str] = Counter()

    def name_of(self, thing: Any, role: str, name: str) -> str:
        if thing not in self._names:
            unused = name
            while unused in self.records:
                self._uses[name] += 1
                unused = f"{name} {self._uses[name] + 1}"
            self._names[thing], self.records[unused] = unused, role
        return self._names[thing]

    def __str__(self) -> str:
        return first_few([f"the {role} {name!r}" for name, role in self.records.items()])


class _Absent(Function):
    """Stands in for an activation until it is clear whether its nodes were given others."""

    def __init__(self, name: str) -> None:
        super().__init__(lambda x: x, name)


class Supplies:
    """What the caller gave for `ring` and `activation`, matched with the names in a file."""

    def __init__(self, records: Mapping[str, str], ring: Any, activation: Any) -> None:
        self.records, self.given_ring, self.given_activation = records, ring, activation
        self._wanted = [name for name, role in records.items() if role == "activation"]
        self._by_name: Mapping[str, Any] = {}
        if isinstance(activation, Mapping):
            if all(records.get(key) == "activation" for key in activation):
                self._by_name = activation
        elif activation is not None and len(self._wanted) == 1:
            self._by_name = {self._wanted[0]: activation}

    def asks_for(self, role: str) -> bool:
        return role in self.records.values()

    def ring(self, name: str, text: str, alike: Semiring | None) -> Semiring:
        given = self.given_ring
        if isinstance(given, Mapping) and name in given:
            return as_ring(given[name])
        if alike is not None:
            return alike
        if given is None:
            also = f", and {first_few(self._wanted)} with activation=" if self._wanted else ""
            raise MissingError(f"it is over your own ring {text}. Give that with ring={also}.")
        raise MissingError(
            f"it is over your own ring {text}, and {given!s:.80} is not that. If it is the same "
            f"under another name or with other attributes, say so with ring={{{name!r}: ...}}."
        )

    def activation(self, name: str) -> Activation:
        if name not in self._by_name:
            return _Absent(name)
        try:
            return as_activation(self._by_name[name])
        except NetworkError as error:
            raise MissingError(str(error)) from None

    def completed(self, parts: Parts) -> Parts:
        """Apply activations that were given node by node, and see that none is still absent."""
        if not self._wanted:
            return parts
        if isinstance(self.given_activation, Mapping) and not self._by_name:
            try:
                parts = edited(parts, activation=self.given_activation)
            except NetworkError as error:
                self._ask(parts, f"{error} ")
        if _absent(parts):
            self._ask(parts, "")
        return parts

    def _ask(self, parts: Parts, fault: str) -> NoReturn:
        absent = _absent(parts)
        uses = [f"{name!r} (at node {node!r})" for name, node in absent.items()]
        example = "..." if len(self._wanted) == 1 else f"{{{self._wanted[0]!r}: ..., ...}}"
        raise MissingError(
            f"{fault}Its activations include your own {first_few(uses)}, and a file holds no code. "
            f"Give what is named again, with activation={example}, or a mapping from nodes."
        )


def _absent(parts: Parts) -> dict[str, Any]:
    """Return the names still to be given, each with a node that has it."""
    found: dict[str, Any] = {}
    for number, f in enumerate(parts.activations.distinct):
        while isinstance(f, Split):
            f = f.inner
        if isinstance(f, _Absent) and len(found) < 9:
            found[f.name] = parts.nodes[int((parts.activations.index == number).argmax())]
    return found
