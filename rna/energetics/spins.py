"""Any two-valued network with an energy, restated on spins of ±1 without loops."""

from __future__ import annotations

import math
import numbers
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

import rings
from rna._base.arrays import Array, magnitude
from rna._base.errors import NetworkError
from rna.activations import Heaviside, Sign, sign
from rna.energetics.function import require_energy, symmetric_arcs, wiring_of
from rna.engine import Circuit, Labels, Stages, Wiring
from rna.network import Network

# Whole weights are used as they are while a net input stays below this.
_LARGEST_WHOLE = 2**52
# Added to a float this many times its size, a number keeps under three digits.
_SWAMPING = 2**44


@dataclass(frozen=True, eq=False)
class Spins:
    """The energy is unit·(−½ Σ J_uv s_u s_v − Σ h_v s_v) plus a constant.

    J is `couplings`, by arc of `wiring`, and h is `fields`: int64 if they are whole, else floats.
    """

    wiring: Wiring
    couplings: Array
    fields: Array
    unit: float

    @classmethod
    def reduced(cls, wiring: Wiring, couplings: Array, fields: Array, unit: float) -> Spins:
        """Return the same energy with floats near 1, or with the smallest whole numbers."""
        if couplings.dtype.kind == "i":
            common = 0
            # The first few settle most cases.
            for some in (couplings[:64], fields, couplings):
                common = common if common == 1 else math.gcd(common, np.gcd.reduce(some))
            if common > 1:
                return cls(wiring, couplings // common, fields // common, unit * common)
            return cls(wiring, couplings, fields, unit)
        sizes = np.abs(np.concatenate([couplings, fields[fields != 0]]))
        least, most = (float(sizes.min()), float(sizes.max())) if len(sizes) else (1.0, 1.0)
        # Decimals such as 0.001 and 0.003 are whole multiples of the least, within rounding.
        for step in (least, 1.0):
            if _fits(wiring, most / step) and _is_whole(sizes, step):
                couplings, fields = (
                    np.rint(a / step).astype(np.int64) for a in (couplings, fields)
                )
                return cls.reduced(wiring, couplings, fields, unit * step)
        return cls(wiring, couplings / most, fields / most, unit * most)

    @property
    def is_whole(self) -> bool:
        return self.fields.dtype.kind == "i"

    @cached_property
    def reaches(self) -> Array:
        """The largest net input of each node."""
        return np.asarray(self.wiring.totals(np.abs(self.couplings)) + np.abs(self.fields))

    @cached_property
    def circuit(self) -> Circuit:
        """The sign network that descends this energy."""
        ring, size = rings.Integers() if self.is_whole else rings.Reals(), self.wiring.size
        labels = Labels.explicit(self.couplings), Labels.explicit(self.fields)
        rule_of = np.zeros(size, np.int32)
        return Circuit(ring, self.wiring, *labels, [sign.rule(ring)], rule_of, range(size))

    def gaps(self, states: Array) -> Array:
        """Return what flipping each spin would add to the energy, in units."""
        sums = [self.wiring.totals(self.couplings * s[self.wiring.sources]) for s in states]
        return np.asarray(2.0 * states * (np.array(sums) + self.fields))


def _fits(wiring: Wiring, largest: float) -> bool:
    return largest * (int(wiring.in_degrees.max(initial=0)) + 1) < _LARGEST_WHOLE


def _is_whole(sizes: Array, step: float) -> bool:
    multiples = (some / step for some in (sizes[:64], sizes))
    return all((np.abs(m - np.rint(m)) <= 1e-15 * m).all() for m in multiples)


def low_value(net: Network) -> int:
    """Return −1 if every node that updates holds ±1, and 0 if every one holds 0 or 1."""
    require_energy(net)
    return net.circuit.prepared("low value", lambda: _low_value(net))


def _low_value(net: Network) -> int:
    free, lows = np.flatnonzero(net.parts.free()), set()
    kinds = net.circuit.rule_of[free]
    for place in free[np.unique(kinds, return_index=True)[1]].tolist():
        activation, letters = net.parts.activations[place], net.listed_alphabets[place]
        if not isinstance(activation, Sign | Heaviside) or letters not in ((-1, 1), (0, 1)):
            held = "any value" if letters is None else f"{letters!r:.60}"
            raise NetworkError(
                "A Boltzmann network's nodes hold ±1 by sign, or 0 and 1 by heaviside, but node "
                f"{net.nodes[place]!r} holds {held} by {activation!r:.60}. Change it with "
                "replace(activation=, alphabet=)."
            )
        lows.add(activation.below)
    if len(lows) > 1:
        raise NetworkError("Some nodes hold ±1 and others 0 and 1. Use one activation for all.")
    if net.ring.coordinates:
        raise NetworkError(f"A Boltzmann network is over Z, Q or R, not {net.ring}. Use over().")
    return lows.pop() if lows else -1


def terms_of(net: Network) -> tuple[Wiring, Array, Array]:
    """Return the wiring, the weights and the biases: int64 if their sums are small, else floats."""
    wiring, weights = symmetric_arcs(net)
    arrays = weights[:, 0], net.parts.bias.entries
    whole = all(a.dtype.kind == "i" and _fits(wiring, 3 * magnitude(a)) for a in arrays)
    try:
        weights, bias = (np.asarray(a, np.int64 if whole else float) for a in arrays)
    except OverflowError:
        raise NetworkError("A weight or bias is beyond 10³⁰⁸. Scale them all down.") from None
    return wiring, weights, bias


def spins_of(net: Network) -> Spins:
    low = low_value(net)
    return net.circuit.prepared("spins", lambda: restate(*terms_of(net), low))


def rounded_spins(net: Network) -> Spins:
    """Return the spins in fixed point, which sums faster: 24 bits, or 52 if details need more."""
    spins = spins_of(net)

    def rounded() -> Spins:
        most, least = spins.reaches.max(), spins.reaches[spins.reaches > 0].min()
        # On 0 and 1, the fields hide the biases among sums of weights.
        typical = min(_typical(spins.couplings), _typical(terms_of(net)[2]) / spins.unit)
        step = most / (2**24 if min(least / 2**12, typical / 2**6) > most / 2**24 else 2**52)
        couplings, fields = (
            np.rint(a / step).astype(np.int64) for a in (spins.couplings, spins.fields)
        )
        return Spins(spins.wiring, couplings, fields, spins.unit * step)

    return spins if spins.is_whole else net.circuit.prepared("rounded spins", rounded)


def _typical(values: Array) -> float:
    some = values[:: 1 + len(values) // 4096]
    return float(np.median(np.abs(some[some != 0]))) if some.any() else math.inf


def require_resolved(net: Network, temperature: float) -> None:
    """Refuse weights that matter at this temperature, but that larger ones swamp in a sum."""

    def extremes() -> tuple[float, float]:
        sizes = np.abs(np.concatenate(terms_of(net)[1:]))
        largest = float(sizes.max(initial=0))
        return largest, float(sizes.max(initial=0, where=sizes < largest / _SWAMPING))

    largest, lost = net.circuit.prepared("swamped", extremes)
    # At zero, a float that small is rounding, and leaves a tie.
    if lost > temperature / 1000 and (temperature or net.ring.is_exact):
        raise NetworkError(
            f"A weight or bias of size {lost:.3g} is lost in floats beside one of {largest:.3g}. "
            "Make the large ones smaller: a million times the others acts as a hard constraint."
        )


def restate(wiring: Wiring, weights: Array, bias: Array, low: int) -> Spins:
    """Return the spins of a network whose nodes hold `low` and 1, given symmetric real weights."""
    # Put y = (s + 1)/2. A loop's w·y² is then linear in s, as its w·s² is constant.
    fields = bias if low else 2 * bias + wiring.totals(weights)
    targets = wiring.targets()
    if not (kept := (wiring.sources != targets) & (weights != 0)).all():
        wiring, weights = wiring_of(wiring.size, wiring.sources[kept], targets[kept]), weights[kept]
    return Spins.reduced(wiring, weights, fields, 1 if low else 1 / 4)


def as_values(net: Network, spins: Array) -> Array:
    """Return spins as the network's own elements."""
    values = spins if low_value(net) else spins > 0
    if net.ring.dtype != object and not isinstance(net.ring, rings.Rationals):
        return values.astype(net.ring.dtype)
    return net.ring.from_elements(list(map(net.ring.convert, (0, 1, -1))))[values.astype(np.intp)]


def as_spins(net: Network, values: Array, nodes: Any, role: str) -> Array:
    """Return values, whose last axis follows `nodes`, as spins; or refuse one that is neither."""
    low = low_value(net)
    if (wrong := (values != 1) & (values != low)).any():
        at = tuple(np.argwhere(wrong)[0])
        raise NetworkError(
            f"{role} gives node {nodes[at[-1]]!r} the value {values[at]}, but this network's nodes "
            f"hold {low} or 1. Use one of those{': 2*x - 1 turns 0 and 1 into ±1' * -low}."
        )
    return np.where(values == 1, np.int8(1), np.int8(-1))


def held_spins(net: Network, clamp: Any, started: bool = False) -> Array:
    """Return the spin of each clamped node, and 0 for the others. Inputs need one, or a start."""
    held, clamp = np.zeros(len(net), np.int8), {} if clamp is None else clamp
    if not isinstance(clamp, Mapping):
        raise NetworkError(f"clamp maps nodes to the values that they hold, not {clamp!r:.60}.")
    places = [net.nodes.position(node, "clamp") for node in clamp]
    values = np.fromiter(clamp.values(), object, len(clamp))
    held[places] = as_spins(net, values, list(clamp), "clamp")
    for place in () if started else net.parts.inputs:
        if not held[place]:
            raise NetworkError(f"The input {net.nodes[place]!r} holds a value. Give it in clamp=.")
    return held


def prepared_run(
    net: Network, count: int, clamp: Any, start: Any, rng: np.random.Generator
) -> tuple[Array, Stages]:
    """Return `count` states of spins to start from, and a sweep of the nodes that are free."""
    held = held_spins(net, clamp, start is not None)
    if start is None:
        states = 2 * rng.integers(2, size=(count, len(net)), dtype=np.int8) - 1
    else:
        whole = np.full(net.parts.wiring.shape, start) if isinstance(start, numbers.Real) else start
        given = as_spins(net, net.read_states(whole).array, net.nodes, "start")
        if len(given) not in (1, count):
            raise NetworkError(
                f"start has {len(given)} states. Give one, or one for each of {count}."
            )
        states = np.array(np.broadcast_to(given, (count, len(net))))
    states[:, held != 0] = held[held != 0]
    return states, Stages.in_turn(np.flatnonzero(net.parts.free() & (held == 0)))


def read_temperature(temperature: Any, beta: Any) -> float:
    """Return the temperature, given it or its inverse; 1 if neither is given."""
    if temperature is not None and beta is not None:
        raise NetworkError("Give temperature or beta, which is its inverse, but not both.")
    name, value = ("beta", beta) if beta is not None else ("temperature", temperature)
    if value is None:
        return 1.0
    if isinstance(value, bool) or not isinstance(value, numbers.Real) or not float(value) >= 0:
        raise NetworkError(f"{name} must be a number of at least 0, not {value!r:.60}.")
    return float(value) if beta is None else 1 / float(value) if value else math.inf
