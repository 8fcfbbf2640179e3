"""Shrinks a map to its image, where all its cycles are.

A set of states is a bit for each, in words of 32. A row of `index` is such a word, and how many
members come before it, so a member's rank takes one look-up.
"""

from rna._base.arrays import Array

INNER = ("count_bits",)


def count_bits(word: int) -> int:
    word -= word >> 1 & 0x55555555
    word = (word & 0x33333333) + (word >> 2 & 0x33333333)
    return ((word + (word >> 4) & 0x0F0F0F0F) * 0x01010101 >> 24) & 0xFF


def mark(successor: Array, members: Array) -> None:
    for state in successor:
        members[state >> 5] |= 1 << (state & 31)


def to_ranks(successor: Array, index: Array) -> None:
    for state in range(len(successor)):
        word, before = index[successor[state] >> 5, 0], index[successor[state] >> 5, 1]
        successor[state] = before + count_bits(word & (1 << (successor[state] & 31)) - 1)


def tally(successor: Array, masses: Array, totals: Array) -> None:
    """Add each state's mass, 1 if there are no `masses`, to its successor's total."""
    for state in range(len(successor)):
        totals[successor[state]] += masses[state] if len(masses) else 1


def gather(successor: Array, index: Array, first: int, last: int) -> None:
    """Move the entries of some words' members to their ranks, at the array's front."""
    for row in range(first, last):
        word, place = index[row, 0] & 0xFFFFFFFF, index[row, 1] & 0xFFFFFFFF
        while word:
            successor[place] = successor[row * 32 + count_bits((word & -word) - 1)]
            word, place = word & word - 1, place + 1
