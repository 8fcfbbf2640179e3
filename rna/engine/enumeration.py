"""The successor of every state of a finite network, by the fastest means at hand."""

from __future__ import annotations

import math
import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import product
from typing import Protocol

import numpy as np

import rings
from rna._base.arrays import Array
from rna._base.errors import TooLargeError
from rna._base.limits import MAX_SEARCH_SECONDS
from rna._base.progress import Progress
from rna.engine.choice import LARGE, Explanation, Job
from rna.engine.circuit import Circuit, Rule, UnrepresentableError
from rna.engine.compiled import load_compiler
from rna.engine.driver import SLICE_SECONDS, advance
from rna.engine.interpreter import neurons_of
from rna.engine.space import Space
from rna.engine.stages import Stages
from rna.engine.wiring import Labels, Wiring

MAX_LOCAL_ENTRIES = 2**21


class Enumerator(Protocol):
    """Writes the successors of states first, first + 1, ... in whole blocks."""

    block: int
    first_slice: int
    longest_slice: int

    def fill(self, first: int, codes: Array) -> None: ...


def successors(
    circuit: Circuit, stages: Stages, domain: Space, image: Space, out: Array | None = None
) -> Iterator[tuple[int, Array]]:
    """Yield (first, codes): for the domain's states from `first` on, their successors' codes.

    The codes are those of `image`. They are slices of `out`, if that is given.
    """
    enumerator = _enumerator(circuit, stages, domain, image)
    first, length, block = 0, float(enumerator.first_slice), enumerator.block
    began = time.monotonic()
    with Progress(domain.size, "Stepping", "states") as progress:
        while first < domain.size:
            length = max(min(length, enumerator.longest_slice) // block, 1) * block
            count, started = min(int(length), domain.size - first), time.monotonic()
            codes = np.empty(count, np.uint32) if out is None else out[first : first + count]
            enumerator.fill(first, codes)
            seconds = time.monotonic() - started + 1e-9
            yield first, codes
            first, length = first + count, length * min(SLICE_SECONDS / seconds, 16)
            progress.advance(count)
            if isinstance(enumerator, _Stepping):
                _require_patience(circuit, domain, (time.monotonic() - began) / first, first)


def _require_patience(circuit: Circuit, domain: Space, seconds_each: float, done: int) -> None:
    seconds = seconds_each * (domain.size - done)
    if seconds > MAX_SEARCH_SECONDS and seconds_each * done > 3 and done > 4096:
        raise TooLargeError(
            f"Visiting {domain.size:,} states would take about {seconds / 3600:,.0f} hours, on "
            f"the path {circuit.memo['explanation']}. Use fewer nodes or smaller alphabets."
        )


def _enumerator(circuit: Circuit, stages: Stages, domain: Space, image: Space) -> Enumerator:
    job = Job(circuit, np.broadcast_to(0, domain.size), 1, stages)
    if not job.is_small():
        load_compiler()
        from rna.engine.compiled.search import CompiledEnumerator

        for form, how in (
            (lambda _, *same: same, ""),
            (_tabulated, ", from a table for each node"),
        ):
            with suppress(UnrepresentableError):
                compiled = CompiledEnumerator(stages, *form(stages, circuit, domain, image))
                detail = compiled.backend.detail + how
                circuit.memo["explanation"] = Explanation("compiled", detail, LARGE)
                return compiled
    return _Stepping(circuit, stages, domain, image)


class _Stepping:
    """Spells the states out, and steps them as any batch."""

    block, first_slice, longest_slice = 1, 2**11, 2**16

    def __init__(self, circuit: Circuit, stages: Stages, domain: Space, image: Space) -> None:
        self.circuit, self.stages, self.domain, self.image = circuit, stages, domain, image

    def fill(self, first: int, codes: Array) -> None:
        states = self.domain.states(np.arange(first, first + len(codes)))
        codes[:] = self.image.codes(advance(self.circuit, states, 1, self.stages))


def _tabulated(
    stages: Stages, circuit: Circuit, domain: Space, image: Space
) -> tuple[Circuit, Space, Space]:
    """Return the same dynamics over Z: a node holds its letter's rank, and reads a table.

    Its weights are place values, so that its net input spells out its neighbours' ranks.
    """
    ring, wiring, integers = circuit.ring, circuit.wiring, rings.Integers()
    neighbours = [np.unique(row) for row in np.split(wiring.sources, wiring.starts[1:-1])]
    entries = sum(math.prod(domain.radices[row].tolist()) for row in neighbours)
    if entries > min(MAX_LOCAL_ENTRIES, domain.size * wiring.size // 4):
        raise UnrepresentableError("its nodes have too many neighbours to tabulate")
    letters = [ring.to_elements(array) for array in domain.letters]
    y, updated = [ring.zero] * wiring.size, set(stages.order.tolist())
    rules, weights = [], []
    for node, (row, output) in enumerate(
        zip(neighbours, neurons_of(circuit, range(wiring.size)), strict=True)
    ):
        sources, outputs = row.tolist(), []
        with np.errstate(all="ignore"):
            for values in product(*(letters[source] for source in sources)):
                for source, value in zip(sources, values, strict=True):
                    y[source] = value
                outputs.append(output(y) if node in updated else letters[node][0])
        table = dict(enumerate(domain.ranks(node, ring.from_elements(outputs)).tolist()))
        rules.append(Rule("table", table.__getitem__, keys=table))
        weights.append(len(table) // np.cumprod(domain.radices[row]))
    tabulated = replace(
        circuit,
        ring=integers,
        wiring=Wiring(np.cumsum([0, *map(len, neighbours)]), np.concatenate(neighbours)),
        weights=Labels.explicit(np.concatenate(weights)),
        bias=Labels.absent(np.zeros(1, np.int64), wiring.size),
        rules=rules,
        rule_of=np.arange(wiring.size),
    )
    ranked = (
        Space(integers, [domain.ranks(node, array) for node, array in enumerate(space.letters)])
        for space in (domain, image)
    )
    return tabulated, next(ranked), next(ranked)
