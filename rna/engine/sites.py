"""What is alike at every site of a lattice: a circuit of one site, and biases that may differ."""

from __future__ import annotations

import copy
from collections import Counter
from dataclasses import replace
from functools import cached_property
from typing import NoReturn

import numpy as np

import rings
from rna._base.arrays import Array
from rna.engine.circuit import Circuit, UnrepresentableError
from rna.engine.definition import neuron
from rna.engine.stencil import Stencil, Tap, alike_sites, tap_weights
from rna.engine.wiring import Labels, Wiring

# Shorter sums are quicker written out in full.
MIN_SLIDING_TAPS = 129


class Site:
    """The taps in order of their targets, with their weights, and each channel's rule and bias.

    `bias` is by (site, channel, *element), with just one site unless `bias_varies`.
    """

    slides = False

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

    def sliding(self) -> Site:
        """Return the site with further taps that slide its sums down a row, if that saves work.

        A net input is the one a row above plus Σ (w[o] − w[o + down])·y[s + o], and inside a box or
        a disc those differences vanish. They go into a second set of channels, after the first.
        """
        ring, channels = self.circuit.ring, self.stencil.channels
        in_one_word = isinstance(ring, rings.IntegersMod) and ring.modulus < 2**32
        if not (isinstance(ring, rings.Integers) or in_one_word) or self.bias_varies:
            return self
        if len(self.taps) < MIN_SLIDING_TAPS or len(self.stencil.extent) < 2:
            return self
        changes: Counter[Tap] = Counter()
        weights = ring.to_elements(self.weights)
        for ((*outer, row, step), source, target), weight in zip(self.taps, weights, strict=True):
            changes[Tap((*outer, row, step), source, channels + target)] += weight
            changes[Tap((*outer, row - 1, step), source, channels + target)] -= weight
        taps = sorted((tap for tap in changes if changes[tap]), key=lambda tap: tap.target)
        if 2 * len(taps) > len(self.taps):
            return self
        other = copy.copy(self)
        other.slides, other.taps = True, self.taps + taps
        other.weights = ring.array(weights + [changes[tap] for tap in taps])
        other.bias = np.concatenate([self.bias] * 2)
        return other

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
    return circuit.prepared("site", lambda: Site(circuit).sliding())
