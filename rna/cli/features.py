"""The columns of a table as the numbers that a network reads and learns."""

from __future__ import annotations

import re
from collections.abc import Collection
from typing import NamedTuple

import numpy as np

from rna._base.arrays import Array
from rna._base.limits import MAX_CATEGORIES, require_memory
from rna._base.wording import counted
from rna.io.datasets import Dataset
from rna.io.files import quoted

# A target with at most this many whole values is a class, such as a grade.
_FEW_VALUES = 20
_MEASURE = re.compile(r"[-+]?([$€£¥]?) ?[\d.,]+ ?([^\d.,]\D{0,9})?")


class Target(NamedTuple):
    """Each row's number, or its place among the `classes`; NaN where it is missing."""

    values: Array
    classes: list[str] | None


def read_target(data: Dataset, column: int, task: str | None) -> Target:
    """Read the column to learn. By default, words and a few whole numbers are classes."""
    if task == "regress" or data.is_numeric(column):
        values = data.numbers([column])[:, 0]
        known = np.unique(values[~np.isnan(values)])
        if task == "regress" or not (task or (len(known) <= _FEW_VALUES and not any(known % 1))):
            return Target(values, None)
        labels = {value: repr(value).removesuffix(".0") for value in known.tolist()}
        words, classes = [labels.get(value, "") for value in values.tolist()], list(labels.values())
    else:
        words = data.words(column).tolist()
        classes = sorted(set(words) - {""})
        data.note_lookalikes(column, classes)
    if not 2 <= len(classes) <= MAX_CATEGORIES:
        found = counted(len(classes), "different value")
        raise data.error(
            f"the target {quoted(data.names[column])} has {found}, and there must be 2 to "
            f"{MAX_CATEGORIES:,} classes. Name another with --target."
        )
    places = {name: place for place, name in enumerate(classes)}
    return Target(np.array([places.get(word, np.nan) for word in words], float), classes)


def _unit_of(kinds: list[str]) -> str | None:
    """Return the unit or currency that many different numbers all carry, if they do."""
    units = {found and (found[1] or found[2]) for found in map(_MEASURE.fullmatch, kinds)}
    return units.pop() if len(units) == 1 and len(kinds) > _FEW_VALUES else None


class Features:
    """A column of numbers is one input, and a column of words has one for each category."""

    def __init__(self, data: Dataset, columns: list[int], categorical: Collection[int]) -> None:
        self.numeric: list[int] = []
        self.categories: dict[int, list[str]] = {}
        # Why a column is of no use.
        self.ignored: dict[int, str] = {}
        for column in columns:
            is_numeric = column not in categorical and data.is_numeric(column)
            if is_numeric and data.names[column]:
                self.numeric.append(column)
                continue
            words = data.words(column)
            kinds = sorted(set(words) - {""})
            if not kinds:
                self.ignored[column] = "it is empty"
            elif not data.names[column] and len(kinds) == len(words):
                self.ignored[column] = "it labels the rows"
            elif is_numeric:
                self.numeric.append(column)
            elif column not in categorical and (unit := _unit_of(kinds)):
                raise data.error(
                    f"column {quoted(data.names[column])} has {quoted(unit)} beside its numbers, "
                    f"as in {quoted(kinds[0])}. Remove that, or name the column in --categorical "
                    "or --ignore."
                )
            elif column not in categorical and len(kinds) > max(len(words) // 2, _FEW_VALUES):
                self.ignored[column] = "most of its values occur only once"
            elif len(kinds) > MAX_CATEGORIES:
                self.ignored[column] = f"it has over {MAX_CATEGORIES:,} categories"
            else:
                self.categories[column] = kinds
                data.note_lookalikes(column, kinds)
        self.columns = [*self.numeric, *self.categories]
        self.width = len(self.numeric) + sum(map(len, self.categories.values()))

    def read(self, data: Dataset, columns: list[int]) -> tuple[Array, Array]:
        """Return the inputs, and which cells are missing, given where `self.columns` now lie.

        A missing number is NaN, and a missing or unknown category sets none of its inputs.
        """
        count = len(self.numeric)
        require_memory(
            48 * len(data.rows) * self.width, "This table", "Use --ignore, or fewer rows."
        )
        blocks = [data.numbers(columns[:count])]
        gaps = [np.isnan(blocks[0])]
        for column, kinds in zip(columns[count:], self.categories.values(), strict=True):
            places = {name: place for place, name in enumerate(kinds)}
            codes = np.array([[places.get(word, -1)] for word in data.words(column)])
            blocks.append(codes == np.arange(len(kinds)))
            gaps.append(codes < 0)
        return np.hstack(blocks), np.hstack(gaps)
