"""The notations for Life-like rules."""

from __future__ import annotations

import re
from itertools import product
from typing import Any, NamedTuple, NoReturn

from rna._base.errors import NetworkError
from rna.models.isotropic import Cells, arrangements

_NAMED = {
    "life": "B3/S23",
    "conway": "B3/S23",
    "conwayslife": "B3/S23",
    "highlife": "B36/S23",
    "seeds": "B2/S",
    "daynight": "B3678/S34678",
    "dayandnight": "B3678/S34678",
    "briansbrain": "B2/S/C3",
}
_SUFFIXES = {"M": "moore", "V": "von_neumann", "N": "von_neumann", "H": "hexagonal"}
_RANGE = r"(\d{1,6})(?:(?:-|\.\.)(\d{1,6}))?"
_RANGES = f"(?:{_RANGE}(?:, ?{_RANGE})*)?"
_LARGER = (
    r"R(\d{1,6})",
    r", ?C(\d{1,6})",
    "(?:, ?M([01]))?",
    f", ?S({_RANGES})",
    f", ?B({_RANGES})",
    "(?:, ?N([MNH]))?",
)
_LETTERED = "(?:[0-9](?:-?[a-rt-z]+)?)*"
_ISOTROPIC = re.compile(f"[Bb](?P<B>{_LETTERED})[/_]?[Ss](?P<S>{_LETTERED})")
# Each count or range of counts, and where in the text it stands.
Counts = list[tuple[range, int]]


class LifeRule(NamedTuple):
    """A dead cell is born, or a live one survives, on these counts of live neighbours.

    With more than 2 `states`, a cell that fails to survive passes through the others to 0. If
    `counts_itself`, a cell is among its own neighbours.
    """

    text: str
    birth: Counts
    survival: Counts
    states: int = 2
    neighbourhood: str | None = None
    radius: int | None = None
    counts_itself: bool = False

    def counts(self, neighbours: int, axes: int = 2) -> tuple[set[int], set[int]]:
        """Return the counts of other cells that give birth, and those that let a cell survive."""
        for run, position in self.birth + self.survival:
            if run and run[-1] > neighbours + self.counts_itself:
                line = ", since shape has one length" if neighbours == 2 and axes == 1 else ""
                _refuse(self.text, position, f"a cell has only {neighbours} neighbours{line}")
        birth, survival = (
            {count for run, _ in runs for count in run} for runs in (self.birth, self.survival)
        )
        return birth, {count - self.counts_itself for count in survival}


def parse_rule(text: str) -> LifeRule:
    """Read B3/S23, 23/3, B2/S/C3, B2/S34H, B5-7,12/S6 or R5,C0,M1,S34..58,B34..45,NM.

    >>> parse_rule("23/36").counts(8)
    ({3, 6}, {2, 3})
    """
    if not isinstance(text, str):
        raise NetworkError(f"A Life-like rule is text such as 'B3/S23', not {text!r:.60}.")
    if len(text) > 1000:
        _refuse(text, 1000, "a rule has at most 1,000 characters")
    text = _NAMED.get(re.sub(r"[\s'’&_-]", "", text.lower()), text.strip())
    return _larger_than_life(text) if re.match(r"[Rr]\d", text) else _birth_and_survival(text)


def isotropic_table(text: Any) -> dict[Cells, int] | None:
    """Read a rule with Hensel's letters, such as B2-a/S12, as each 3×3 block's next centre."""
    if not isinstance(text, str) or not re.search("[0-9]-?[ceaiknjqrytwz]", text):
        return None
    if len(text) > 1000 or not (parts := _ISOTROPIC.fullmatch(text := text.strip())):
        return None
    table = dict.fromkeys(product((0, 1), repeat=9), 0)
    for own, part in enumerate("BS"):
        for match in re.compile(r"([0-9])(-?)([a-z]*)").finditer(text, *parts.span(part)):
            if int(match[1]) > 8:
                _refuse(text, match.start(), "a cell has only 8 neighbours")
            letters = arrangements(int(match[1]))
            for position, letter in enumerate(match[3], match.start(3)):
                if letter not in letters:
                    _refuse(text, position, f"the letters of {match[1]} are {''.join(letters)!r}")
            for letter, blocks in letters.items():
                if not match[3] or (letter in match[3]) != bool(match[2]):
                    table |= {(*block[:4], own, *block[5:]): 1 for block in blocks}
    return table


def _birth_and_survival(text: str) -> LifeRule:
    body, suffix = (text[:-1], text[-1].upper()) if text[-1:] in tuple("HVhv") else (text, "")
    lettered = body[:1].upper() in ("B", "S")
    field = re.compile(r"([BSCG]?)\s*([0-9]+(?:(?:,|-|\.\.)[0-9]+)*,?)?\s*([/_]?)\s*", re.I)
    fields: dict[str, tuple[str, int]] = {}
    position = 0
    while position < len(body) or (not lettered and body.endswith("/") and len(fields) == 1):
        match = field.match(body, position)
        assert match is not None
        unnamed = "SBC?"[len(fields)] if not lettered or len(fields) >= 2 else "?"
        letter = match[1].upper().replace("G", "C") or unnamed
        if position < len(body) and (not match[0] or letter == "?" or letter in fields):
            why = (
                "a grid goes in shape= and edges="
                if body[position] == ":"
                else "it is out of place"
            )
            _refuse(text, position, why)
        fields[letter], position = (match[2] or "", max(match.start(2), position)), match.end()
    if missing := [letter for letter in "BS" if letter not in fields]:
        _refuse(text, len(text), f"the {missing[0]} part is missing")
    states, at = fields.get("C", ("2", 0))
    if not states.isdigit() or int(states) < 2:
        _refuse(text, at, "the number of states must be 2 or more")
    birth, survival = (_counts(text, *fields[letter]) for letter in "BS")
    return LifeRule(text, birth, survival, int(states), _SUFFIXES.get(suffix))


def _counts(text: str, digits: str, start: int, pattern: str | None = None) -> Counts:
    """By default read one count for each digit, unless commas or ranges separate them."""
    pattern = pattern or (r"(\d)()" if digits.isdigit() else _RANGE)
    return [(_run(text, m, start), start + m.start()) for m in re.finditer(pattern, digits)]


def _run(text: str, match: re.Match[str], start: int) -> range:
    if not (run := range(int(match[1]), int(match[2] or match[1]) + 1)):
        _refuse(text, start + match.start(1), "the range runs backwards")
    return run


def _larger_than_life(text: str) -> LifeRule:
    matches, position = [], 0
    for pattern in (*_LARGER, "$"):
        if not (match := re.compile(pattern, re.I).match(text, position)):
            _refuse(text, position, "the form is R5,C0,M1,S34..58,B34..45,NM or R2,C2,S6-9,B7-8")
        matches.append(match)
        position = match.end()
    radius, states, middle, survival, birth, shape, _ = matches
    return LifeRule(
        text,
        _counts(text, birth[1], birth.start(1), _RANGE),
        _counts(text, survival[1], survival.start(1), _RANGE),
        max(int(states[1]), 2),
        _SUFFIXES[(shape[1] or "M").upper()],
        int(radius[1]),
        middle[1] == "1",
    )


def _refuse(text: str, position: int, why: str) -> NoReturn:
    found = repr(text[position]) if position < len(text) else "its end"
    raise NetworkError(
        f"Cannot read the rule {text!r:.80} at character {position + 1} ({found}): {why}. "
        "Write it like 'B3/S23'."
    )
