"""The classes of network that a file can hold, and what each keeps besides its parts."""

from typing import Any, NamedTuple

from rna.io.native.values import Decoder, Encoder, UnsavableError, saving
from rna.learning import Multilayer
from rna.models.turing import TuringNetwork
from rna.network import Network
from rna.network.infinite import InfiniteLattice
from rna.network.parts import Parts


class _Class(NamedTuple):
    """`kept` maps names in the file to attributes. Loading works the `derived` ones out again."""

    type: Any
    kept: dict[str, str]
    derived: tuple[str, ...]


_MACHINE = {"neurons": "neurons", "start": "start", "blank": "blank", "halts": "_halts"}
_CLASSES = {
    "Network": _Class(Network, {}, ("parts",)),
    "Multilayer": _Class(Multilayer, {"layers": "given_layers"}, ("parts", "levels")),
    "InfiniteLattice": _Class(InfiniteLattice, {"lengths": "lengths"}, ("unit",)),
    "TuringNetwork": _Class(TuringNetwork, {"lengths": "lengths", **_MACHINE}, ("unit",)),
}
_NAMES = {kind.type: name for name, kind in _CLASSES.items()}


def parts_of(net: Any) -> Parts:
    """Return what a file holds of a network. Of an infinite lattice, that is one site."""
    if isinstance(net, Network):
        return net.parts
    if isinstance(net, InfiniteLattice):
        return net.unit.parts
    raise UnsavableError("its digraph is code. Save the finite network that window() gives")


def encode_class(net: Any, encoder: Encoder) -> dict[str, Any]:
    remedy = "To keep the triple alone, save Network.from_parts(net.parts)"
    if (name := _NAMES.get(type(net))) is None:
        raise UnsavableError(f"the format has no class {type(net).__name__}. {remedy}")
    _, kept, derived = _CLASSES[name]
    if others := net.__getstate__().keys() - {*kept.values(), *derived}:
        raise UnsavableError(f"the format has no place for its attribute {min(others)}. {remedy}")
    with saving(f"what makes it a {name}"):
        return {"kind": name} | {key: encoder.value(getattr(net, kept[key])) for key in kept}


def decode_class(spec: dict[str, Any], parts: Parts, decoder: Decoder) -> Any:
    if spec["kind"] not in _CLASSES:
        raise ValueError(f"there is no class of network {spec['kind']!r}")
    kind, kept, _ = _CLASSES[spec["kind"]]
    net, state = object.__new__(kind), {kept[key]: decoder.value(spec[key]) for key in kept}
    layers = state.get("given_layers") or ()
    if not all(type(place) is int and place >= 0 for layer in layers for place in layer):
        raise ValueError("a layer holds something that is not a node")
    if isinstance(net, InfiniteLattice):
        endless = [axis for axis, length in enumerate(state.pop("lengths")) if length is None]
        InfiniteLattice.__init__(net, Network.from_parts(parts), endless)
        vars(net).update(state)
    else:
        net.__setstate__({**state, "parts": parts})
    return net
