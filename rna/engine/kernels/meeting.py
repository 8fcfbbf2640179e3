"""Picks a term from each group, so that their sum passes a test, by meeting in the middle.

A term has a fingerprint: digits modulo n, packed in an integer with a spare bit for each, which add
as the terms do. These loops also run uncompiled.
"""

from typing import NamedTuple

from rna._base.arrays import Array

INNER = ("add", "slot_of", "pick")


class Digits(NamedTuple):
    """`ones` has a 1 in each digit, whose spare bit is number `bits`. `key` masks the first few."""

    modulus: int
    bits: int
    ones: int
    key: int


class Side(NamedTuple):
    """Group g has the terms firsts[g] to firsts[g + 1], sorted by key.

    Where `repeats`, a group is the same as the one before, so their order does not matter. The last
    group's terms with key k are buckets[k] to buckets[k + 1].
    """

    firsts: Array
    repeats: Array
    buckets: Array
    fingerprints: Array
    columns: Array


def add(digits: Digits, a: int, b: int) -> int:
    total = a + b
    lifted = total + ((1 << digits.bits) - digits.modulus) * digits.ones
    return total - (lifted >> digits.bits & digits.ones) * digits.modulus


def list_sums(
    digits: Digits, side: Side, key: int, start: int, stop: int, sums: Array
) -> tuple[int, int]:
    """List (fingerprint, number) of the choices whose sum has this key, while `sums` has room.

    A choice's number has a digit for each group, and all but the last make its prefix. It goes
    through the prefixes from `start` to `stop`, and returns where it got to and how many it listed.
    """
    firsts, repeats, buckets, fingerprints, _ = side
    last, count = len(repeats) - 1, 0
    size, moduli = firsts[last + 1] - firsts[last], digits.modulus * digits.ones
    for prefix in range(start, stop):
        if count + size > len(sums):
            return prefix, count
        rest, partial, later, least, is_sorted = prefix, 0, 0, 0, True
        for group in range(last - 1, -1, -1):
            rest, term = divmod(rest, firsts[group + 1] - firsts[group])
            if repeats[group + 1] and group + 1 == last:
                least = term
            elif repeats[group + 1] and term > later:
                is_sorted = False
                break
            partial, later = add(digits, partial, fingerprints[firsts[group] + term]), term
        if is_sorted:
            needed = add(digits, key, moduli - partial) & digits.key
            for term in range(max(buckets[needed], least), buckets[needed + 1]):
                sums[count, 0] = add(digits, partial, fingerprints[firsts[last] + term])
                sums[count, 1] = prefix * size + term
                count += 1
    return stop, count


def slot_of(fingerprint: int, size: int) -> int:
    """Hash to a table whose size is a power of two, without ever passing 2⁶³."""
    return ((fingerprint ^ fingerprint >> 31) & 0x7FFFFFFF) * 0x9E3779B1 >> 20 & size - 1


def index(sums: Array, heads: Array, links: Array) -> None:
    """Chain the sums by their fingerprints, in a hash table."""
    for place in range(len(heads)):
        heads[place] = -1
    for place in range(len(sums)):
        slot = slot_of(sums[place, 0], len(heads))
        links[place], heads[slot] = heads[slot], place


def pick(firsts: Array, number: int, terms: Array) -> None:
    for group in range(len(terms) - 1, -1, -1):
        number, term = divmod(number, firsts[group + 1] - firsts[group])
        terms[group] = firsts[group] + term


def match(
    left: Side,
    stored: Array,
    heads: Array,
    links: Array,
    right: Side,
    probes: Array,
    sums: Array,
    accepts: Array,
    chosen: Array,
    budget: int,
) -> int:
    """Test choices from both sides with equal fingerprints, and return −1 if one passes.

    It passes if accepts[i, total] for the total of each entry i of its terms' columns, by the table
    `sums`; `chosen` then holds its terms. Otherwise it returns how many probes the budget allowed.
    """
    ours, theirs = chosen[: len(left.repeats)], chosen[len(left.repeats) :]
    left_columns, right_columns = left.columns, right.columns
    for probe in range(len(probes)):
        if budget < 0:
            return probe
        place, is_picked = heads[slot_of(probes[probe, 0], len(heads))], False
        while place >= 0:
            budget -= 1
            if stored[place, 0] == probes[probe, 0]:
                if not is_picked:
                    pick(right.firsts, probes[probe, 1], theirs)
                pick(left.firsts, stored[place, 1], ours)
                is_picked, entry = True, 0
                while entry < len(accepts):
                    total = left_columns[ours[0], entry]
                    for group in range(1, len(ours)):
                        total = sums[total, left_columns[ours[group], entry]]
                    for group in range(len(theirs)):
                        total = sums[total, right_columns[theirs[group], entry]]
                    if not accepts[entry, total]:
                        break
                    entry += 1
                if entry == len(accepts):
                    return -1
            place = links[place]
    return len(probes)
