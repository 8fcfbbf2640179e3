"""The classes of network that a file can hold, and what each keeps besides its parts."""

from importlib import import_module
from typing import Any, NamedTuple

from rna.io.native.values import Decoder, Encoder, UnsavableError, saving
from rna.network import Network
from rna.network.parts import Parts


class _Class(NamedTuple):
    """`kept` maps names in the file to attributes, and the class works `derived` ones out again."""

    module: str
    kept: dict[str, str]
    derived: tuple[str, ...] = ()


_CLASSES = {
    "Network": _Class("rna.network", {}),
    "Multilayer": _Class("rna.learning", {"layers": "given_layers"}, ("levels",)),
}


def _class_named(name: str) -> Any:
    return getattr(import_module(_CLASSES[name].module), name)


def encode_class(net: Network, encoder: Encoder) -> dict[str, Any]:
    name, remedy = (
        type(net).__name__,
        "To keep the triple alone, save Network.from_parts(net.parts)",
    )
    if name not in _CLASSES or _class_named(name) is not type(net):
        raise UnsavableError(f"the format has no class {name}. {remedy}")
    _, kept, derived = _CLASSES[name]
    if others := net.__getstate__().keys() - {"parts", *kept.values(), *derived}:
        raise UnsavableError(f"the format has no place for its attribute {min(others)}. {remedy}")
    with saving(f"what makes it a {name}"):
        return {"kind": name} | {key: encoder.value(getattr(net, kept[key])) for key in kept}


def decode_class(spec: dict[str, Any], parts: Parts, decoder: Decoder) -> Network:
    if (name := spec["kind"]) not in _CLASSES:
        raise ValueError(f"there is no class of network {name!r}")
    state = {attribute: decoder.value(spec[key]) for key, attribute in _CLASSES[name].kept.items()}
    net: Network = object.__new__(_class_named(name))
    net.__setstate__({**state, "parts": parts})
    return net
