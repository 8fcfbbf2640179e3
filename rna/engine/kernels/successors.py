"""The successor of each state of a finite network, as a number in mixed radix."""

from rna._base.arrays import Array
from rna.engine.kernels.primitives import (
    LANES,
    NO_FAULT,
    ROWS,
    Net,
    add_distance,
    add_if_equal,
    empty_code,
    load,
    store,
    store_code,
)
from rna.engine.kernels.sweep import step

INNER = ("encode",)


def encode(y: Array, digits: Array, letters: Array, codes: Array, at: int) -> None:
    """Write a tile's codes. A row of `digits` is (first letter, radix, stride, consecutive)."""
    code = empty_code()
    for node in range(len(digits)):
        first, stride, value = digits[node, 0], digits[node, 2], load(y, node)
        if digits[node, 3]:
            code = add_distance(code, value, letters, first, stride)
        else:
            for digit in range(1, digits[node, 1]):
                code = add_if_equal(code, value, letters, first + digit, digit * stride)
    store_code(codes, at, code)


def successors(
    net: Net,
    order: Array,
    ends: Array,
    together: bool,
    patterns: Array,
    slow_digits: Array,
    result_digits: Array,
    letters: Array,
    block: int,
    first: int,
    last: int,
    codes: Array,
    tiles: Array,
) -> tuple[int, int]:
    """Write the successors of the states first to last, which are whole blocks.

    Within a block only the last nodes vary, as the tiles in `patterns` spell out. The nodes of
    `slow_digits` are constant there, and live in tiles[2]. The last tile of a block ends
    with the block, overlapping the one before if need be.
    """
    slow, slow_count = tiles[2], len(slow_digits)
    for start in range(first, last, block):
        for node in range(slow_count - 1, -1, -1):
            digit = start // slow_digits[node, 2] % slow_digits[node, 1]
            for row in range(ROWS):
                at, letter = (node * ROWS + row) * LANES, letters[slow_digits[node, 0] + digit, row]
                for lane in range(LANES):
                    slow[at + lane] = letter
            if digit and start > first:
                break
        for index in range(len(patterns)):
            for node in range(len(result_digits)):
                value = load(slow if node < slow_count else patterns[index], node)
                store(tiles[0], node, value)
                store(tiles[1], node, value)
            fault, side = step(net, order, ends, together, tiles, 0)
            if fault != NO_FAULT:
                return fault, side
            at = start - first + min(index * LANES, block - LANES)
            encode(tiles[side], result_digits, letters, codes, at)
    return NO_FAULT, 0
