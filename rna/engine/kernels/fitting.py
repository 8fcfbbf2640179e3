"""Searches for the values of a small network's parameters. These loops also run uncompiled."""

from typing import NamedTuple

from rna._base.arrays import Array

INNER = ("multiply_add", "output_of", "recompute", "keep")
UNDEFINED = -(2**62)
# The places of `walk`, which lets a search stop and resume.
DEPTH, CASE, MISTAKES, BEST = range(4)
# The columns of `trail`.
VARIABLE, CHOICE, AT_CASE, BEFORE, ORIGINAL = range(5)


class Net(NamedTuple):
    """Units in topological order, and their cases. Row `known + u` of a state is unit u's output.

    Weights, biases and the entries of activations are all places in one vector of values: a unit
    with the net input a gives values[tables[u] + a]. `operations` holds the ring's + and ·, or is
    empty for integers, which are reduced if there is a `modulus`.
    """

    known: int
    starts: Array
    sources: Array
    weights: Array
    biases: Array
    tables: Array
    operations: Array
    modulus: int
    zero: int
    # Each unit's row of `targets`, or −1.
    watched: Array
    targets: Array
    counts: Array


def multiply_add(operations: Array, total: int, weight: int, y: int) -> int:
    if len(operations):
        return int(operations[0, total, operations[1, weight, y]])
    return total + weight * y


def output_of(table: int, modulus: int, total: int) -> int:
    """Return the place of the output for a net input."""
    return table + (total % modulus if modulus else total)


def keep(values: Array, free: Array, best: Array) -> None:
    for place in range(len(free)):
        best[place] = values[free[place]]


def backtrack(
    net: Net,
    y: Array,
    values: Array,
    is_open: Array,
    letters: Array,
    trail: Array,
    walk: Array,
    free: Array,
    best: Array,
    budget: int,
) -> bool:
    """Go through `budget` cases, and return whether the search is exhausted.

    An open variable gets a value only when a case reads it. Values that make fewer mistakes than
    walk[BEST] go to `best`, and every branch that cannot is cut.
    """
    depth, case, mistakes = walk[DEPTH], walk[CASE], walk[MISTAKES]
    known, starts, sources, weights, biases, tables, operations, modulus, zero, _, _, _ = net
    for _ in range(budget):
        before = mistakes
        for unit in range(len(biases)):
            total, last = zero, starts[unit + 1]
            # First the bias, then each weight, and last the activation's entry.
            for arc in range(starts[unit] - 1, last + 1):
                source = zero
                if arc == last:
                    variable = output_of(tables[unit], modulus, total)
                elif arc < starts[unit]:
                    variable = biases[unit]
                else:
                    variable, source = weights[arc], y[sources[arc], case]
                    if source == zero:
                        continue
                if is_open[variable]:
                    trail[depth, VARIABLE], trail[depth, CHOICE] = variable, 0
                    trail[depth, AT_CASE], trail[depth, BEFORE] = case, before
                    trail[depth, ORIGINAL] = values[variable]
                    is_open[variable], values[variable], depth = False, letters[0], depth + 1
                if arc < starts[unit] or arc == last:
                    total = values[variable]
                else:
                    total = multiply_add(operations, total, values[variable], source)
            y[known + unit, case] = total
            if total == UNDEFINED:
                mistakes = walk[BEST]
            elif net.watched[unit] >= 0 and total != net.targets[net.watched[unit], case]:
                mistakes += net.counts[case]
            if mistakes >= walk[BEST]:
                break
        case += 1
        if mistakes < walk[BEST]:
            if case < len(net.counts):
                continue
            keep(values, free, best)
            walk[BEST] = mistakes
        while depth and (trail[depth - 1, CHOICE] + 1 == len(letters) or not walk[BEST]):
            depth -= 1
            is_open[trail[depth, VARIABLE]] = True
            values[trail[depth, VARIABLE]] = trail[depth, ORIGINAL]
        if not depth:
            return True
        trail[depth - 1, CHOICE] += 1
        values[trail[depth - 1, VARIABLE]] = letters[trail[depth - 1, CHOICE]]
        case, mistakes = trail[depth - 1, AT_CASE], trail[depth - 1, BEFORE]
    walk[DEPTH], walk[CASE], walk[MISTAKES] = depth, case, mistakes
    return False


def recompute(net: Net, values: Array, y: Array, sides: Array, costs: Array, unit: int) -> None:
    """Work out a unit's outputs, mistakes and undefined outputs, on the side that it shows."""
    operations, side = net.operations, sides[net.known + unit]
    row, bias = y[side, net.known + unit], values[net.biases[unit]]
    for case in range(len(row)):
        row[case] = bias
    for arc in range(net.starts[unit], net.starts[unit + 1]):
        weight, source = values[net.weights[arc]], y[sides[net.sources[arc]], net.sources[arc]]
        if weight != net.zero:
            for case in range(len(row)):
                row[case] = multiply_add(operations, row[case], weight, source[case])
    table, modulus, mistakes, faults = net.tables[unit], net.modulus, 0, 0
    for case in range(len(row)):
        output = values[output_of(table, modulus, row[case])]
        faults += output == UNDEFINED
        row[case] = net.zero if output == UNDEFINED else output
    if net.watched[unit] >= 0:
        wanted, counts = net.targets[net.watched[unit]], net.counts
        for case in range(len(row)):
            mistakes += counts[case] * (row[case] != wanted[case])
    costs[side, unit, 0], costs[side, unit, 1] = mistakes + faults, faults


def anneal(
    net: Net,
    y: Array,
    sides: Array,
    costs: Array,
    values: Array,
    readers: Array,
    moves: Array,
    allowances: Array,
    bound: int,
    walk: Array,
    free: Array,
    best: Array,
) -> None:
    """Try each move (two places in `free`, and their values), and keep it if it costs little.

    With a `bound`, a value is a step instead. Only the units that `readers` lists for a variable,
    and those downstream, are worked out again: on the other side of `y`, so that undoing is free.
    The last row of `sides` is scratch.
    """
    units, shown, is_dirty, cost = len(net.biases), sides[0], sides[1], 2**62
    for move in range(-1, len(moves)):
        one, other = (0, 0) if move < 0 else (moves[move, 0], moves[move, 1])
        olds = values[free[one]], values[free[other]]
        for turn in range(2 * (move >= 0)):
            variable, value = free[moves[move, turn]], moves[move, 2 + turn]
            values[variable] = max(min(olds[turn] + value, bound), -bound) if bound else value
        if move >= 0 and olds == (values[free[one]], values[free[other]]):
            continue
        proposed, faults = 0, 0
        for unit in range(units):
            row = net.known + unit
            dirty = move < 0 or readers[one, unit] or readers[other, unit]
            for arc in range(net.starts[unit], net.starts[unit + 1]):
                dirty = dirty or is_dirty[net.sources[arc]] == 1
            is_dirty[row] = dirty
            if dirty:
                shown[row] ^= 1
                recompute(net, values, y, shown, costs, unit)
            proposed += costs[shown[row], unit, 0]
            faults += costs[shown[row], unit, 1]
        if move < 0 or proposed - cost <= allowances[move]:
            cost = proposed
            if cost < walk[BEST] and not faults:
                keep(values, free, best)
                walk[BEST] = cost
            if not cost:
                return
        else:
            values[free[one]], values[free[other]] = olds
            for row in range(net.known, net.known + units):
                shown[row] ^= is_dirty[row]
