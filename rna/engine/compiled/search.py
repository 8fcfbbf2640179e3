"""Runs the kernel that steps every state of a finite network without spelling any out."""

from __future__ import annotations

import numpy as np

from rna._base.arrays import Array, frozen
from rna.engine.circuit import Circuit, UnrepresentableError
from rna.engine.compiled.backend import CompiledBackend, Tiling, lanes_for
from rna.engine.compiled.machine import machine_for
from rna.engine.compiled.primitives import primitives
from rna.engine.compiled.specialise import specialise
from rna.engine.kernels import successors
from rna.engine.kernels.primitives import NO_FAULT
from rna.engine.space import Space
from rna.engine.stages import Stages
from rna.engine.threads import share

MAX_COMPARED_LETTERS = 64
_TILES_IN_BLOCK = 8


class CompiledEnumerator:
    first_slice, longest_slice = 2**22, 2**24

    def __init__(self, stages: Stages, circuit: Circuit, domain: Space, image: Space) -> None:
        letters = np.concatenate([*domain.letters, *image.letters])
        machine = machine_for(circuit, letters)
        lanes = lanes_for(machine.design, domain.size)
        lanes = lanes if lanes <= domain.size else 1
        self.backend, self.stages = CompiledBackend(circuit, machine, Tiling(lanes)), stages
        self.kernel = specialise(successors, primitives, machine.design, lanes).successors
        self.letters = frozen(machine.encode(letters))
        self.result_digits = self._digits(image, int(domain.radices.sum()))
        _, radices, _, consecutive = self.result_digits.T
        if (radices[consecutive == 0] > MAX_COMPARED_LETTERS).any():
            raise UnrepresentableError("an alphabet is too long to compare letter by letter")
        # The first nodes change too seldom to vary within a block; the rest are spelled out once.
        spans = domain.strides * domain.radices
        slow = max(int(np.sum(spans >= _TILES_IN_BLOCK * lanes)) - 1, 0)
        self.slow_digits, self.block = self._digits(domain, 0)[:slow], int(spans[slow])
        starts = np.minimum(np.arange(0, self.block, lanes), self.block - lanes)
        ranks = domain.digits((starts[:, None] + np.arange(lanes)).ravel())
        rows = self.letters[ranks + np.cumsum(domain.radices) - domain.radices]
        self.patterns = self.backend.tiles(len(starts))
        by_lane = rows.reshape(len(starts), lanes, -1).transpose(0, 2, 1)
        self.patterns[:, : self.backend.width * lanes] = by_lane.reshape(len(starts), -1)

    def _digits(self, space: Space, first: int) -> Array:
        """Describe each node's digit as the kernel wants, given the row of its first letter."""
        rows = []
        for radix, stride in zip(space.radices.tolist(), space.strides.tolist(), strict=True):
            consecutive = radix > 2 and _are_consecutive(self.letters[first : first + radix])
            rows.append((first, radix, stride, consecutive))
            first += radix
        return np.array(rows, np.int64).reshape(-1, 4)

    def fill(self, first: int, codes: Array) -> None:
        backend, stages, block = self.backend, self.stages, self.block
        job = backend.machine.net, stages.order.view(np.uint32), stages.ends, stages.together
        digits = self.patterns, self.slow_digits, self.result_digits, self.letters, block

        def fill_blocks(start: int, stop: int) -> None:
            tiles, span = backend.tiles(3), (first + start * block, first + stop * block)
            fault, side = self.kernel(*job, *digits, *span, codes[start * block :], tiles)
            if fault != NO_FAULT:
                backend.fail(fault, tiles[side])

        seconds = backend.update_seconds * stages.updates * len(codes) / backend.lanes
        share(fill_blocks, len(codes) // block, seconds)


def _are_consecutive(letters: Array) -> bool:
    if letters.shape[1] > 1 or np.abs(letters.astype(float)).max() >= 2**31:
        return False
    return bool(np.array_equal(letters[:, 0], int(letters[0, 0]) + np.arange(len(letters))))
