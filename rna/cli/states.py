"""States as they are typed and printed."""

import json
import math
from pathlib import Path
from typing import Any

from numpy.typing import NDArray

from rings import RingError
from rna._base.errors import NetworkError
from rna.cli.arguments import split_values
from rna.io.arc_list import clean_name
from rna.io.files import quoted, read_text
from rna.network import Network

# JavaScript, and so most readers of JSON, round larger integers.
_LARGEST_JSON_INTEGER = 2**53


def read_state(text: str, net: Network) -> NDArray[Any]:
    """Read "1,0,2", "a=1,b=0,*=2", one value for every node, JSON, or @FILE with any of these."""
    if text.startswith("@"):
        text = read_text(Path(text[1:]))
    typed = _from_json(text) if text.lstrip()[:1] in ("[", "{") else _from_text(text)
    if isinstance(typed, dict):
        typed = _in_node_order(typed, net)
    if len(typed) != len(net.nodes):
        raise NetworkError(
            f"--state has {len(typed)} values for {len(net.nodes)} nodes. "
            "Give one for each node, or name some, as in a=1,b=2,*=0."
        )
    values = []
    for node, value in zip(net.nodes, typed, strict=True):
        try:
            values.append(net.ring.convert(value))
        except RingError as error:
            raise NetworkError(f"--state, node {quoted(node)}: {error}") from None
    state: NDArray[Any] = net.ring.array(values, ndim=1)
    return state


def _from_json(text: str) -> list[Any] | dict[str, Any]:
    try:
        # Numbers stay text, for the ring to read exactly.
        typed: list[Any] | dict[str, Any] = json.loads(text, parse_float=str, parse_int=str)
    except (ValueError, RecursionError) as error:
        raise NetworkError(f'--state is not JSON ({error}). Write [1, 0] or {{"a": 1}}.') from None
    # What `rna run --json` printed can start another run.
    if isinstance(typed, dict) and isinstance(typed.get("state"), list) and "nodes" in typed:
        try:
            return dict(zip(typed["nodes"], typed["state"], strict=True))
        except (TypeError, ValueError):
            raise NetworkError('--state needs one of "state" for each of "nodes".') from None
    return typed


def _from_text(text: str) -> list[Any] | dict[str, Any]:
    items = split_values(text)
    if "=" not in text:
        return {"*": items[0]} if len(items) == 1 else items
    named: dict[str, Any] = {}
    for item in split_values(text + ",") if text.count("=") == 1 else items:
        name, equals, value = map(str.strip, item.rpartition("="))
        if not equals or name in named:
            raise NetworkError(f"--state has {quoted(item)}. Name each node once, as in a=1,b=0.")
        named[name] = value
    return named


def _in_node_order(named: dict[str, Any], net: Network) -> list[Any]:
    named = {clean_name(str(name)): value for name, value in named.items()}
    names = [clean_name(str(node)) for node in net.nodes]
    if unknown := named.keys() - {"*", *names}:
        raise NetworkError(
            f"--state names {quoted(min(unknown))}, which is not a node. "
            f"The nodes begin {', '.join(map(quoted, names[:5]))}."
        )
    if "*" not in named and len(named) < len(names):
        missing = next(name for name in names if name not in named)
        raise NetworkError(
            f"--state has no value for {quoted(missing)}. Give one, or add *=0 for all the rest."
        )
    return [named.get(name, named.get("*")) for name in names]


def as_text(state: NDArray[Any], net: Network) -> list[str]:
    """Return a state's values as the ring writes them."""
    return list(map(net.ring.format, net.ring.to_elements(state)))


def as_json(state: NDArray[Any], net: Network) -> list[Any]:
    """Return a state's values as numbers where JSON keeps them exact, and as text elsewhere."""
    return [
        value if is_json_number(value) else net.ring.format(value)
        for value in net.ring.to_elements(state)
    ]


def is_json_number(value: object) -> bool:
    """Tell whether every reader of JSON keeps this value exact."""
    if isinstance(value, int):
        return abs(value) <= _LARGEST_JSON_INTEGER
    return isinstance(value, float) and math.isfinite(value)


def describe(net: Network) -> dict[str, Any]:
    """Return what every JSON report says about its network."""
    return {
        "ring": str(net.ring),
        "nodes": [node if type(node) is int else str(node) for node in net.nodes],
        "arcs": net.arc_count,
        "weight_key": net.weight_key,
    }


def headline(net: Network) -> str:
    """Return what every plain report says about its network."""
    return f"{len(net.nodes):,} nodes and {net.arc_count:,} arcs over {net.ring}"


def node_names(net: Network) -> list[str]:
    """Return the names, with escapes in place of what would disturb a terminal or a table."""
    return [name if name.isprintable() else repr(name) for name in map(str, net.nodes)]
