"""Which columns or attributes hold the arcs' ends, and which their weights."""

import re
from collections.abc import Iterable, Mapping, Sequence
from itertools import islice
from typing import Any

import numpy as np

from rna._base.arrays import Array
from rna._base.wording import first_few
from rna.io.delimited import mostly_numbers
from rna.io.files import file_error, logger, quoted
from rna.io.numerals import mostly_signs
from rna.io.options import Options

_SOURCES = ("source", "from", "src", "pre", "presynaptic", "origin", "regulator", "sender")
_TARGETS = (
    *("target", "to", "dst", "dest", "destination", "tgt", "trg"),
    *("post", "postsynaptic", "receiver"),
)
_FILLER = re.compile(r"node|vertex|neuron|gene|name|id$|[\W_]")
# Numbers that only tell arcs apart.
_IDENTIFIERS = ("", "id", "key", "edgeid", "#", "index", "unnamed:0")
_SAMPLE_SIZE = 1000


def find_key(names: Iterable[str], key: object) -> str | None:
    """Return the name that is `key`, or else the one that is in another letter case."""
    names, key = list(names), str(key)
    alike = (name for name in names if name.strip().casefold() == key.strip().casefold())
    return key if key in names else next(alike, None)


def find_ends(header: Sequence[str], options: Options) -> tuple[int, int] | None:
    """Return the positions of the source and target columns, if the header names both.

    >>> find_ends(["Weight", "To node", "FROM"], Options())
    (2, 1)
    """
    if options.source_key is not None:
        source, target = find_key(header, options.source_key), find_key(header, options.target_key)
        if source is None or target is None:
            return None
        return header.index(source), header.index(target)
    names = [name.casefold() for name in header]
    names += [_FILLER.sub("", name) for name in names]
    first, second = (
        next((names.index(word) % len(header) for word in words if word in names), None)
        for words in (_SOURCES, _TARGETS)
    )
    if first is None or second is None:
        return None
    is_phrase = second == first + 2 and names[first + 1] in ("to", "->", "→")
    return None if is_phrase else (first, second)


def choose_weight(
    origin: object, attributes: Mapping[str, Iterable[Any]], options: Options
) -> str | None:
    """Return the attribute that holds the weights, or None if the arcs have no numbers.

    That is the one asked for, else "weight", else the only numeric one, else the only one with
    signs. A missing value is "".
    """
    if not options.weighted:
        return None
    if options.weight_key is not None:
        if (key := find_key(attributes, options.weight_key)) is None:
            raise file_error(
                origin,
                None,
                f"no arc has {quoted(options.weight_key)}. Its arcs have "
                f"{listed(attributes) or 'no attributes'}; choose with weight_key=.",
            )
        return key
    samples = {
        name: list(islice(filter(None, map(str, values)), _SAMPLE_SIZE))
        for name, values in attributes.items()
    }
    filled = [name for name, sample in samples.items() if sample]
    if key := find_key(filled, "weight") or find_key(filled, "weights"):
        return key
    numeric = [
        name
        for name in filled
        if name.casefold().replace(" ", "") not in _IDENTIFIERS and mostly_numbers(samples[name])
    ] or [name for name in filled if mostly_signs(samples[name])]
    if len(numeric) > 1:
        raise file_error(
            origin,
            None,
            f"which of {listed(numeric)} is the weight? Choose one, as in "
            f'weight_key="{numeric[0]}", or ignore them all with weighted=False.',
        )
    if numeric:
        kind = "signed" if mostly_signs(samples[numeric[0]]) else "numeric"
        logger.info("%s: the weights are %r, the only %s arc attribute.", origin, numeric[0], kind)
        return numeric[0]
    if filled:
        logger.info("%s: no numbers in %s, so every weight is one.", origin, listed(filled))
    return None


def marked_undirected(types: Iterable[object]) -> Array:
    """Return which rows are undirected, given Gephi's column Type."""
    return np.array([str(kind).casefold() == "undirected" for kind in types], bool)


def listed(names: Iterable[object]) -> str:
    """Return the first few names, for a message."""
    return first_few(map(quoted, names))
