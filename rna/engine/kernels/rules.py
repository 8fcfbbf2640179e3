"""Learning rules that take one case at a time, for an epoch. These loops also run uncompiled.

`weights` and the mask `learns` are by (node, feature), and `x` by (case, feature).
"""

from typing import Any

from rna._base.arrays import Array


def perceptron(
    weights: Array, steps: Array, edges: Array, at_zero: Array, x: Array, fires: Array, order: Array
) -> int:
    """Move a node's weights by ±steps·x after each mistake, and count those.

    A node should fire if its sum is above edges[node, 1], and rest if it is below edges[node, 0].
    """
    mistakes = 0
    for node in range(len(weights)):
        w, step = weights[node], steps[node]
        for case in order:
            row, wanted = x[case], fires[case, node]
            total, edge = w[0] * row[0], edges[node, 1 if wanted else 0]
            for feature in range(1, len(w)):
                total += w[feature] * row[feature]
            if wanted != (at_zero[node] if total == edge else total > edge):
                mistakes += 1
                for feature in range(len(w)):
                    change = step[feature] * row[feature]
                    w[feature] += change if wanted else -change
    return mistakes


def oja(weights: Array, learns: Array, x: Array, order: Array, rate: float, rest: Array) -> Any:
    """Apply Δw = rate·y·(x − y·w), each node to what those before it leave unexplained (Sanger).

    Return the squared length of what all leave.
    """
    error = 0.0
    for case in order:
        row = x[case]
        for feature in range(len(rest)):
            rest[feature] = row[feature].conjugate()
        for node in range(len(weights)):
            w = weights[node]
            y = w[0] * row[0]
            for feature in range(1, len(w)):
                y += w[feature] * row[feature]
            back, gain = y.conjugate(), rate * y
            for feature in range(len(w)):
                rest[feature] -= back * w[feature]
                w[feature] += gain * learns[node, feature] * rest[feature]
        for feature in range(len(rest)):
            error += rest[feature].real ** 2 + rest[feature].imag ** 2
    return error


def compete(
    weights: Array, learns: Array, x: Array, order: Array, rate: float, wins: Array, misfits: Array
) -> None:
    """Move the nearest node towards each case: by `rate`, or if that is negative by 1/wins."""
    for case in order:
        row, winner, least = x[case], 0, -1.0
        for node in range(len(weights)):
            distance = 0.0
            for feature in range(len(row)):
                gap = row[feature] - weights[node, feature]
                distance += gap * gap
            if least < 0 or distance < least:
                winner, least = node, distance
        wins[winner] += 1
        misfits[case], share = least, rate if rate >= 0 else 1 / wins[winner]
        w = weights[winner]
        for feature in range(len(row)):
            w[feature] += share * learns[winner, feature] * (row[feature] - w[feature])
