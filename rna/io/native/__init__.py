"""The .rna format, which keeps a network whole. docs/format.md is its specification.

Every later release must open what this one writes: a name in a file may be added, but never
dropped or given another meaning.
"""

from dataclasses import replace
from pathlib import Path
from typing import Any, BinaryIO

from rna._base.errors import FileError, TooLargeError
from rna.io.files import logger
from rna.io.native.archive import opened, write_archive
from rna.io.native.configurations import decode_configuration, encode_configuration
from rna.io.native.networks import decode_network, encode_network
from rna.io.native.own import MissingError, Supplies
from rna.io.native.values import Decoder, Encoder, UnsavableError
from rna.io.options import Options
from rna.network.infinite import Configuration
from rna.network.reading import as_ring


def encode(saved: Any, encoder: Encoder) -> dict[str, Any]:
    """Return the description of a network or a configuration."""
    if isinstance(saved, Configuration):
        return encode_configuration(saved, encoder)
    return encode_network(saved, encoder)


def decode(description: dict[str, Any], decoder: Decoder) -> Any:
    """Undo `encode`."""
    if description["class"]["kind"] == "Configuration":
        return decode_configuration(description, decoder)
    return decode_network(description, decoder)


def write_native(net: Any, file: BinaryIO, layout: str | None) -> None:
    encoder = Encoder()
    try:
        description = encode(net, encoder)
    except UnsavableError as error:
        raise FileError(f"This network cannot be saved: {error}.") from None
    except RecursionError:
        raise FileError("This network cannot be saved: a value in it contains itself.") from None
    write_archive(file, {"own": encoder.own.records, **description}, encoder.members)
    if encoder.own.records:
        logger.warning("The file only names %s. Give that again to load it.", encoder.own)


def read_native(path: Path, options: Options) -> Any:
    """Return the saved network. A ring or activation that it does not ask for is a change to it."""
    if replace(options, ring=None, activation=None, network={}) != Options():
        raise FileError(
            f"{path}: a .rna file leaves nothing open about its graph. Load it with no options "
            "but ring=, activation=, bias=, inputs=, outputs= and alphabet=."
        )
    with opened(path) as (description, read):
        try:
            supplies = Supplies(description["own"], options.ring, options.activation)
            net = decode(description, Decoder(read, supplies))
        except (MissingError, TooLargeError) as error:
            raise FileError(f"{path}: {error}") from None
        except Exception as error:  # No list of faults would cover all that a file can say.
            cause = f"it lacks {error}" if type(error) is KeyError else str(error).rstrip(".")
            raise FileError(
                f"{path}: this is not a valid network ({cause:.300}). The file is corrupt, or "
                "from a newer release of rna: restore it from a copy, or upgrade."
            ) from None
    changes = dict(options.network)
    if options.activation is not None and not supplies.asks_for("activation"):
        changes["activation"] = options.activation
    wants_ring = options.ring is not None and not supplies.asks_for("ring")
    changes_ring = wants_ring and as_ring(options.ring) != net.ring
    if isinstance(net, Configuration) and (changes or changes_ring):
        raise FileError(f"{path}: it holds a state, not a network. Load it with no options.")
    if changes_ring:
        return net.over(options.ring, **changes)
    return net.replace(**changes) if changes else net
