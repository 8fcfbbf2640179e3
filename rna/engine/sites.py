"""What is alike at every site of a lattice: a circuit of one site, and biases that may differ."""

from __future__ import annotations

from dataclasses import replace
from functools import cached_property
from typing import NoReturn

import numpy as np

from rna._base.arrays import Array
from rna.engine.circuit import Circuit, UnrepresentableError
from rna.engine.definition import neuron
from rna.engine.stencil import Stencil, alike_sites, tap_weights
from rna.engine.wiring import Labels, Wiring


class Site:
    """The taps in order of their targets, with their weights, and each channel's rule and bias.

    `bias` is by (site, channel, *element), with just one site unless `bias_varies`.
    """

    def __init__(self, circuit: Circuit) -> None:
        if (weights := tap_weights(circuit.wiring, circuit.weights)) is None:
            raise UnrepresentableError("its sites are not weighted alike")
        self.circuit, self.tap_weights = circuit, weights.values
        self.stencil: Stencil = weights.stencil
        order = np.argsort([tap.target for tap in self.stencil.taps], kind="stable")
        self.taps, self.weights = [self.stencil.taps[i] for i in order], weights.values[order]
        rule_of = alike_sites(circuit.rule_of, self.stencil.channels)
        self.bias = alike_sites(circuit.bias.entries, self.stencil.channels)
        if len(rule_of) > 1:
            raise UnrepresentableError("its sites have different activations")
        self.rule_of, self.bias_varies = rule_of[0], len(self.bias) > 1

    @cached_property
    def shifts(self) -> list[tuple[int, ...]]:
        """The distinct offsets of the rows that a row reads."""
        return sorted({tap.offset[:-1] for tap in self.taps})

    @cached_property
    def reads(self) -> tuple[tuple[int, int, int, int], ...]:
        """Each tap's target and source channels, place in `shifts`, and step along a row."""
        places = {shift: place for place, shift in enumerate(self.shifts)}
        return tuple((t.target, t.source, places[t.offset[:-1]], t.offset[-1]) for t in self.taps)

    @cached_property
    def alone(self) -> Circuit:
        """A circuit with the same sums: its nodes are the biases, and the first have the taps."""
        bias = self.bias.reshape(-1, *self.bias.shape[2:])
        targets = np.array([tap.target for tap in self.taps], np.intp)
        starts = np.concatenate([[0], np.cumsum(np.bincount(targets, minlength=len(bias)))])
        return replace(
            self.circuit,
            wiring=Wiring(starts, np.array([tap.source for tap in self.taps])),
            weights=Labels.explicit(self.weights),
            bias=Labels.explicit(bias),
            rule_of=np.tile(self.rule_of, len(self.bias)),
        )

    def diagnose(self, sites: Array, state: Array) -> NoReturn:
        """Raise the error that stopped a fast path at one of these sites, as it read `state`."""
        circuit, ring, channels = self.circuit, self.circuit.ring, self.stencil.channels
        for channel in range(channels):
            taps, sources = self.stencil.sources_at(sites, channel)
            for node, row in zip((sites * channels + channel).tolist(), sources, strict=True):
                weights = ring.to_elements(self.tap_weights[taps[row >= 0]])
                (bias,) = ring.to_elements(circuit.bias.entries[node : node + 1])
                output = neuron(circuit, node, weights, list(range(len(weights))), bias)
                with np.errstate(all="ignore"):
                    output(ring.to_elements(state[row[row >= 0]]))
        raise UnrepresentableError("its values outgrew machine numbers")


def site_of(circuit: Circuit) -> Site:
    return circuit.prepared("site", lambda: Site(circuit))
