"""Meeting in the middle: the outputs' net inputs are sums of terms that share no unknown.

Each hidden node, with its weights in and out, gives one of a list of columns. Sums from one half of
the lists go in a hash table, and sums from the other half look for what they lack.
"""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Generator, Iterator
from itertools import groupby

import numpy as np

from rings.coordinates import scalars_of
from rna._base.arrays import Array
from rna._base.deadlines import check_deadline
from rna.engine.kernels import meeting
from rna.engine.linear.matrices import product
from rna.engine.lowering import split
from rna.engine.patience import kernel_for
from rna.learning.fitting.puzzles import Method, Puzzle, Race
from rna.learning.fitting.terms import Group, Sums, Terms

METHOD = "meeting in the middle"
_MOST_CELLS, _MOST_TERMS = 2**25, 2**21
_MOST_GUESSES = 2**14
_MOST_WORK = 2**40
# How many sums the table holds: by choice, which is what stays in cache, and at most.
_TABLE, _LARGEST_TABLE = 2**15, 2**21
_KEY_BITS = 20
_TURN = 2**22
_HEAD_START = 2**25


def can_meet(puzzle: Puzzle) -> bool:
    return puzzle.codes.is_modular and puzzle.codes.has_tables and puzzle.ends_in_sums


def _accepted(puzzle: Puzzle) -> Array:
    """Return by (output, case, net input) whether that gives the target."""
    tables = np.array([puzzle.unit(row).map.table for row in puzzle.outputs])
    return np.asarray(tables[:, None] == puzzle.targets[:, :, None])


def meeting_halfway(race: Race) -> Method:
    """Decide a puzzle on a few cases, and take in more for as long as the answer misses some."""
    puzzle, sums = race.puzzle, Sums(race.puzzle)
    size, choices = puzzle.codes.size, _accepted(puzzle).sum(axis=2)
    # A target that many net inputs give says little, and those that few give make the best filter.
    telling = max(float(np.log(size / choices).sum(axis=0).mean()), 0.1) / math.log(size)
    count = int(1.5 * len(puzzle.free) / telling) + 8
    shuffled = race.rng.permutation(len(puzzle.counts))
    sharpest = shuffled[choices.min(axis=0)[shuffled].argsort(kind="stable")]
    cases = np.union1d(shuffled[:count], sharpest[: len(puzzle.free) * (choices.max() > 1)])
    widest = max((size ** len(group.variables) for group in sums.groups), default=1)
    while widest <= _MOST_TERMS and widest * len(cases) * len(puzzle.outputs) <= _MOST_CELLS:
        search = _Search(puzzle.on(cases), sums, race.rng)
        if search.work > _MOST_WORK:
            return
        if (values := (yield from search.run())) is None:
            race.prove(1, METHOD, "Every choice of weights was ruled out.")
            return
        missed = np.flatnonzero(race.offer(values, METHOD).any(axis=0))
        if not len(missed):
            return
        cases = np.union1d(cases, race.rng.permutation(missed)[: len(cases) // 2 + 1])


class _Search:
    def __init__(self, puzzle: Puzzle, sums: Sums, rng: np.random.Generator) -> None:
        self.puzzle, self.sums, self.rng = puzzle, sums, rng
        accepted = _accepted(puzzle)
        self.references = accepted.sum(axis=2).argmin(axis=1)
        self.accepts = accepted.reshape(-1, puzzle.codes.size)
        self.listed = sums.listed(puzzle, self.references)
        total = _choices([terms for _, terms in self.listed])
        self.filter, guesses = self._guesses(total)
        self.listed.append((Group((), (), tuple(sums.biases.values())), guesses))
        halves: tuple[list[tuple[Group, Terms]], ...] = [], []
        for pair in sorted(self.listed, key=lambda pair: (-len(pair[1].columns), pair[1].kind)):
            min(halves, key=lambda half: _choices([terms for _, terms in half])).insert(0, pair)
        nothing = np.full((1, puzzle.targets.size), puzzle.codes.zero, np.uint8)
        for half in halves:
            half += [(Group((), (), ()), Terms(-2, nothing, nothing[:, :0]))] * (not half)
        counts = [_choices([terms for _, terms in half]) for half in halves]
        self.halves = halves if counts[0] <= counts[1] else halves[::-1]
        self.stored, self.work = min(counts), sum(counts)

    def _guesses(self, total: int) -> tuple[list[int], Terms]:
        """Choose the entries that make the fingerprint, and list the net inputs that they may have.

        These make one more group, whose column is the biases and whose `shown` is what the others
        must cancel.
        """
        puzzle, size, cases = self.puzzle, self.puzzle.codes.size, len(self.puzzle.counts)
        options = list(map(np.flatnonzero, self.accepts))
        entries = [output * cases + int(self.references[output]) for output in self.sums.biases]
        guesses, sharpness = math.prod(len(options[entry]) for entry in entries), 1
        for entry in self.accepts.sum(axis=1).argsort(kind="stable").tolist():
            more = guesses * len(options[entry])
            is_sharp = 16 * total * guesses < sharpness**2
            if more > guesses and (is_sharp or more > _MOST_GUESSES or more == guesses * size):
                break
            if entry not in entries:
                entries.append(entry)
                guesses, sharpness = more, sharpness * size
        shown = np.full((guesses, len(options)), puzzle.codes.zero, np.uint8)
        numbers = np.arange(guesses)
        for entry in entries:
            numbers, place = np.divmod(numbers, len(options[entry]))
            shown[:, entry] = options[entry][place]
        biases = shown[:, entries[: len(self.sums.biases)]]
        columns: Array = np.full((guesses, len(puzzle.outputs), cases), puzzle.codes.zero, np.uint8)
        columns[:, list(self.sums.biases)] = biases[:, :, None]
        columns = columns.reshape(guesses, -1)
        self.shown = puzzle.codes.tables[0][columns, self.sums.negatives[shown]]
        return entries[len(self.sums.biases) :], Terms(-1, columns, biases)

    def _sides(self) -> tuple[meeting.Digits, list[meeting.Side], list[Array], list[int]]:
        """Return the packing, both sides, the order of each group's terms, and the keys."""
        ring, size = self.puzzle.codes.ring, self.puzzle.codes.size
        n = scalars_of(ring).size or 0
        coordinates = split(ring, ring.at(np.arange(size))).astype(np.uint8)
        bits = (n - 1).bit_length()
        places = 1 << (bits + 1) * np.arange(62 // (bits + 1))
        mixing = self.rng.integers(n, size=(len(self.filter) * coordinates.shape[1], len(places)))
        shortest, length = min(len(half[-1][1].columns) for half in self.halves), 0
        while self.stored > _TABLE * n**length and 8 * n ** (length + 1) <= shortest:
            length += 1
        length = min(length, _KEY_BITS // (bits + 1))
        digits = meeting.Digits(n, bits, int(places.sum()), int(places[length]) - 1)
        sides, orders = [], []
        for half, sign in zip(self.halves, (1, -1), strict=True):
            prints, columns = [], []
            for kind, alike in groupby((terms for _, terms in half), lambda terms: terms.kind):
                terms, *others = alike
                shown = (self.shown if kind == -1 else terms.columns)[:, self.filter]
                vectors = coordinates[shown].reshape(len(shown), -1)
                packed = product(vectors, sign * mixing % n, n) @ places
                order = (packed & digits.key).argsort(kind="stable")
                orders += [order] * (1 + len(others))
                prints += [packed[order]] * (1 + len(others))
                columns += [terms.columns[order]] * (1 + len(others))
            kinds = np.array([terms.kind for _, terms in half])
            firsts = np.cumsum([0, *map(len, prints)])
            buckets = np.searchsorted(prints[-1] & digits.key, np.arange(digits.key + 2))
            repeats = np.append(False, kinds[1:] == kinds[:-1])
            sides.append(
                meeting.Side(firsts, repeats, buckets, np.concatenate(prints), np.vstack(columns))
            )
        keys = np.indices((n,) * length).reshape(length, n**length).T @ places[:length]
        return digits, sides, orders, self.rng.permutation(keys).tolist()

    def run(self) -> Generator[None, None, Array | None]:
        """Return values that fit every case, or None if there are none."""
        if not all(len(terms.columns) for _, terms in self.listed):
            return None
        digits, (left, right), orders, keys = self._sides()
        loops = meeting.list_sums, meeting.index, meeting.match
        list_sums, index, match = (kernel_for(loop, 30 * self.work) for loop in loops)
        chosen, spent = np.zeros(len(orders), np.int64), -_HEAD_START

        def batches(side: meeting.Side, key: int, room: Array) -> Iterator[Array]:
            start, stop = 0, math.prod(np.diff(side.firsts)[:-1].tolist())
            while start < stop:
                check_deadline()
                end = min(stop, start + _TURN)
                start, count = list_sums(digits, side, key, start, end, room)
                yield room[:count]

        held = min(2 * self.stored // len(keys), _LARGEST_TABLE), min(self.work, _TABLE)
        rooms = [
            np.empty((count + len(side.fingerprints), 2), np.int64)
            for count, side in zip(held, (left, right), strict=True)
        ]
        # The sparser the table, the better the processor guesses that a probe finds nothing.
        sparsity = 4 if self.work < 4 * self.stored or len(rooms[0]) > 4 * _TABLE else 16
        slots = np.empty(2 * sparsity * len(rooms[0]), np.int32)
        links = np.empty(len(rooms[0]), np.int32)
        for key in keys:
            for stored in batches(left, key, rooms[0]):
                heads = slots[: 1 << (sparsity * len(stored)).bit_length()]
                index(stored, heads, links)
                for probes in batches(right, key, rooms[1]) if len(stored) else ():
                    spent += len(probes) + 2**10
                    while len(probes):
                        table = left, stored, heads, links
                        tests = self.puzzle.codes.tables[0], self.accepts, chosen
                        done = match(*table, right, probes, *tests, _TURN // 8)
                        if done < 0:
                            return self._values(chosen, (left, right), orders)
                        probes = probes[done:]
                        spent += _TURN * bool(len(probes))
                        check_deadline()
                        if spent >= _TURN:
                            spent = 0
                            yield
        return None

    def _values(self, chosen: Array, sides: tuple[meeting.Side, ...], orders: list[Array]) -> Array:
        values, add = self.puzzle.start.copy(), self.puzzle.codes.tables[0]
        firsts = np.concatenate([side.firsts[:-1] for side in sides])
        pairs = [pair for half in self.halves for pair in half]
        picked = [order[term] for order, term in zip(orders, chosen - firsts, strict=True)]
        for (group, terms), term in zip(pairs, picked, strict=True):
            values[list(group.variables)] = terms.values[term]
        biases = list(self.sums.biases.values())
        for (_, terms), term in zip(pairs, picked, strict=True):
            if terms.shifts is not None:
                values[biases] = add[values[biases], terms.shifts[term]]
        return values


def _choices(groups: list[Terms]) -> int:
    """Count the ways to pick a term from each group, where like groups have no order."""
    alike = Counter((terms.kind, len(terms.columns)) for terms in groups)
    return math.prod(math.comb(size + count - 1, count) for (_, size), count in alike.items())
