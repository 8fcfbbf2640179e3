"""Text to tokens. A letter and its indices make one token, as only the notation can tell them."""

from __future__ import annotations

import re
from decimal import Decimal
from fractions import Fraction
from typing import Any, NamedTuple, NoReturn

from rna._base.limits import MAX_FORMULA_DEPTH
from rna.formula import Formula
from rna.symbolic.algebra import meant, ratio
from rna.symbolic.indices import UNLAYERED, Index, Indices, Ref
from rna.symbolic.text import BRACKETS, Text
from rna.symbolic.vocabulary import Call, Vocabulary, rate_in

_NUMBER = re.compile(r"(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][+-]?[0-9]+)?")
_OPERATOR = re.compile(r"\*\*|\.\*|[<>!=]=|:=|&&|[-+*@⊗/^=<>≤≥≠⊙,∂⁄←→]")
_OPERATORS = {
    **dict.fromkeys(["+", "-"], "SIGN"),
    **dict.fromkeys(["*", "@", "⊗", "/"], "TIMES"),
    **dict.fromkeys(["^", "**"], "_POWER"),
    **dict.fromkeys(["=", ":=", "←", "→"], "_EQUALS"),
    **dict.fromkeys(["<", ">", "<=", ">=", "==", "!=", "≤", "≥", "≠"], "COMPARE"),
    **{"⊙": "ODOT", ".*": "ODOT", ",": "_COMMA", "∂": "PARTIAL", "⁄": "_FRACTION", "&&": "LOGIC"},
}
_CLOSERS = {"(": ")", "[": "]", "{": "}", "|": "|", "⟦": "⟧"}
_FENCES = {"|": ("_BAR", "_UNBAR"), "⟦": ("_CASES", "_END")}
_BRACKETS, _MARK = re.compile(BRACKETS), re.compile(r" *([_^])(?! *\*| *\{ *\* *\}) *")
_STAR = re.compile(r" *\^ *(?:\*|\{ *\* *\})")
_SECOND = re.compile(r"\[([^\[\]<>=≤≥]+)\]")  # As in w[i][j].
_LOOP = re.compile(r" for +(\w+ +in +\w+(?:\(\w+\))?) *$")
_TIME = re.compile(r" *\( *t *(- *1 *)?\)")
# The error of one pattern, which is what E is anyway.
_PATTERN = re.compile(r"(?: *_(?:[npdx0]|\{ *[npdx0] *\}))?")
_LAYER = re.compile(r"\{ *[(\[][\w +-]*[)\]] *\}")
_ANY_TIME = re.compile(r"\( *t *(?:[+-] *1 *)?\)")
_DEPTH = re.compile(r"\{ *[(\[] *([0-9]{1,6}) *[)\]] *\}")
_TRANSPOSE = re.compile(r" *\^ *(?:T|\{ *T *\})|\.T\b")
_TRANSPOSED_LAYER = re.compile(r"(?<=[^\s^{]),? {0,9}\^? {0,9}(?:T|\{ *T *\}) *$")
_KRONECKER = re.compile(r"_(?:\{ *([i-q])[ ,]*([i-q]) *\}|([i-q])([i-q])\b)(?! *\^ *[{l])")
_IVERSON = re.compile(r"[(\[{] *([i-npq]) *==? *([i-npq]) *[)\]}]")
_NABLA, _EUCLIDEAN = re.compile(r"∇ *_?"), re.compile(r"_(?:2|\{ *2 *\})")


class Token(NamedTuple):
    kind: str
    value: Any
    at: int


class Scanner:
    def __init__(self, text: Text, vocabulary: Vocabulary, indices: Indices) -> None:
        self.text, self.chars, self.vocabulary, self.indices = text, text.chars, vocabulary, indices
        self.is_layered = vocabulary.notation.is_layered
        self.at, self.tokens, self.opened = 0, list[Token](), list[int]()
        # A power that was written before the indices or the argument that it follows.
        self.power: Formula | None = None
        # Likewise a transpose, as in W^{lT}.
        self.transposes = False
        # From where the term of each sum(...) ends to where its bracket does.
        self.loops: dict[int, int] = {}
        while self.at < len(self.chars):
            self._next()
        if self.opened:
            self.refuse(f"this {self.chars[self.opened[-1]]} is never closed", self.opened[-1])

    def refuse(self, why: str, at: int | None = None) -> NoReturn:
        self.text.refuse(why, self.at if at is None else at)

    def _emit(self, kind: str, value: Any, end: int) -> None:
        self.tokens.append(Token(kind, value, self.at))
        self.at = end

    def _last(self, back: int = 1) -> str:
        return self.tokens[-back].kind if len(self.tokens) >= back else ""

    def _next(self) -> None:
        chars, at = self.chars, self.at
        char, inside = chars[at], chars[self.opened[-1]] if self.opened else ""
        if at in self.loops:
            self.opened.pop()
            self._emit("_CLOSE", ")", at)
            self._emit("_CLOSE", ")", self.loops[at])
        elif inside == "⟦" and (
            word := re.match(r"[&;,.]|(?:if|for|when|otherwise|else)\b", chars[at : at + 10])
        ):
            kind = "_ROW" if char == ";" else "_WHEN"
            if char in ",." or self._last() == kind:
                self.at += word.end()
            else:
                self._emit(kind, char, at + word.end())
        elif char in " \n;" or (char == "&" and chars[at : at + 2] != "&&"):
            self.at += 1
        elif char == _CLOSERS.get(inside) and (
            char != "|" or self._last() in ("LEAF", "_CLOSE", "_UNBAR")
        ):
            self.opened.pop()
            self._emit(_FENCES.get(inside, ("", "_CLOSE"))[1], char, at + 1)
        elif same := self._same(_IVERSON, at):
            self._emit("LEAF", Formula("ref", value=same[0]), same[1])
        elif char in _CLOSERS:
            if len(self.opened) >= MAX_FORMULA_DEPTH:
                self.refuse(f"it is nested more than {MAX_FORMULA_DEPTH} deep")
            self.opened.append(at)
            self._emit(_FENCES.get(char, ("_OPEN",))[0], char, at + 1)
        elif char in _CLOSERS.values():
            self.refuse(f"{_CLOSERS[inside]} was expected" if inside else f"{char} closes nothing")
        elif mark := self._transpose_at(at):
            self._emit("_TRANSPOSE", "^T", mark.end())
        elif nabla := _NABLA.match(chars, at):
            self._emit("NABLA", "∇", nabla.end())
        elif "_UNBAR" in map(self._last, (1, 3, 5)) and (norm := _EUCLIDEAN.match(chars, at)):
            self.at = norm.end()
        elif number := _NUMBER.match(chars, at):
            self._number(number[0])
        elif star := _STAR.match(chars, at):
            self._emit("_STAR", "^*", star.end())
        elif operator := _OPERATOR.match(chars, at):
            is_dot = operator[0] == "*" != self.text.typed[self.text.places[at]]
            self._emit(_OPERATORS[operator[0]], "·" if is_dot else operator[0], operator.end())
        elif char in "√‾":
            name = "sqrt" if char == "√" else "conj"
            self._emit("FUNCTION", Call(name, self.text[at : at + 1], is_tight=char == "‾"), at + 1)
            if char == "√" and chars[at + 1 :].lstrip().startswith("["):
                self.refuse("write other roots as powers, such as ^(1/3)")
        elif chars.startswith("∑'", at):
            self.power = None
            self._function("Σ", at + 1)
        elif char == "∑":
            self._sum(at + 1)
        elif char.isalpha():
            self._word()
        else:
            self.refuse(f"{char!r} has no meaning here")

    def _transpose_at(self, at: int) -> re.Match[str] | None:
        is_free = self.is_layered and "T" not in self.vocabulary.names
        return _TRANSPOSE.match(self.chars, at) if is_free else None

    def _number(self, digits: str) -> None:
        if "_FRACTION" in (self._last(), self._last(2) if self._last() == "LEAF" else ""):
            digits = digits[0]  # As in \frac12.
        elif (
            self._last() == "LEAF"
            and self.tokens[-1].value.op == "number"
            and self._last(2) != "_POWER"
            and "_FRACTION" not in (self._last(3), self._last(2))
        ):
            self.refuse("two numbers stand side by side. Put * between them, or join them")
        if len(digits) > 1000 or len(digits.lower().partition("e")[2].lstrip("+-0")) > 3:
            self.refuse("this number is too long or too large")
        end = self.at + len(digits)
        is_indicator = digits == "1" and self.chars.startswith("_{", end)
        self._emit("LEAF", ratio(meant(Fraction(Decimal(digits)))), end + is_indicator)

    def _group(self, at: int) -> tuple[Text, int]:
        """Return what the bracket at a place holds, and where it ends."""
        depth, pair = 0, self.chars[at] + _CLOSERS[self.chars[at]]
        for end in range(at, len(self.chars)):
            depth += (self.chars[end] == pair[0]) - (self.chars[end] == pair[1])
            if not depth:
                return self.text[at + 1 : end], end + 1
        self.refuse(f"this {pair[0]} is never closed", at)

    def _script(self, at: int, pattern: str) -> tuple[Text, int]:
        if self.chars.startswith(("{", "(", "["), at):
            return self._group(at)
        if not (found := re.compile(pattern).match(self.chars, at)):
            self.refuse("an index is missing here", at)
        return self.text[at : found.end()], found.end()

    def _subscript(self, at: int, count: int | None, by_name: bool) -> tuple[Text, int]:
        """Without braces, take the longest start of a word that is indices, as in y_jy_i."""
        run, end = self._script(at, r"\w+(?:(?<=\b\w)')?")
        if end - at == len(run.chars):
            for size in range(min(len(run.chars), 100), 0, -1):
                rest = run.chars[size:]
                if (not rest or self.vocabulary.starts(rest)) and self.indices.readings(
                    run.chars[:size], count, by_name, loosely=False
                ):
                    return run[:size], at + size
        return run, end

    def _scripts(self, role: str, at: int, count: int | None) -> tuple[Ref, int]:
        """Read the indices that follow a letter. It may have none."""
        indices, by_name, lower, upper = self.indices, not self.is_layered, None, None
        has_layer = self.is_layered and role not in UNLAYERED
        if square := _BRACKETS.match(self.chars, at):
            lower, at = self.text[at + 1 : square.end() - 1], square.end()
            if count == 2 and (second := _SECOND.match(self.chars, at)) and "," not in lower.chars:
                comma = Text(",", self.text.places[at : at + 1], lower.typed)
                lower, at = lower + comma + self.text[slice(*second.span(1))], second.end()
            for found in indices.readings(lower.chars, count, True)[:1]:
                if not any(index.variable for index in found):
                    return Ref(role, found, self.text[self.at : at], is_directed=True), at
            by_name = by_name or bool(re.search(r"[^\W\d]\w", lower.chars))
        elif digits := re.compile("[0-9]+").match(self.chars, at):
            lower, at = self.text[at : digits.end()], digits.end()
            is_bare = self._transpose_at(at) or not _MARK.match(self.chars, at)
            if has_layer and count == 1 and is_bare:
                lower, upper = None, lower  # As in Z2.
        depth = None
        while (mark := _MARK.match(self.chars, at)) and not self._transpose_at(at):
            if mark[1] == "_" and lower is None:
                lower, at = self._subscript(mark.end(), count, by_name)
            elif mark[1] == "^" and has_layer and upper is None:
                upper, at = self._script(mark.end(), r"[0-9]+|[^\W\d_]")
            elif (
                mark[1] == "^"
                and role == "weight"
                and (number := _DEPTH.match(self.chars, mark.end()))
            ):
                depth, at = int(number[1]), number.end()
            elif mark[1] == "^" and _LAYER.match(self.chars, mark.end()):
                self.refuse(
                    "this looks like a layer, which this letter does not have here. Write a power "
                    "without brackets, or give an rna.Notation its first_layer",
                    mark.end(),
                )
            elif mark[1] == "^" and lower is None and self._is_power_before_index(mark.end()):
                power, at = self._script(mark.end(), "[0-9]+")
                self.power = ratio(int(power.chars))
            else:
                break
        ref = Ref(role, (), self.text[self.at : at], by_name, depth=depth)
        if upper is not None and (turn := _TRANSPOSED_LAYER.search(upper.chars[:80])):
            upper, self.transposes = upper[: turn.start()], True
        return indices.completed(ref, lower, upper, count), at

    def _is_power_before_index(self, at: int) -> bool:
        return bool(re.compile(r"(?:[0-9]{1,6}|\{[0-9]{1,6}\}) *_").match(self.chars, at))

    def _word(self) -> None:
        word, end = self.vocabulary.word(self.text, self.at)
        self.power, self.transposes = None, False
        if word.kind == "letter":
            self._letter(word.value, end)
        elif word.kind == "function":
            self._function(word.value, end)
        elif word.kind == "sum":
            self._sum(end)
        elif word.kind == "node":
            ref = Ref("output", (Index(None, word.value),), self.text[self.at : end])
            self._emit("LEAF", Formula("ref", value=ref), end)
        else:
            self._emit(word.kind, word.value, end)
        if self.transposes:
            self._emit("_TRANSPOSE", "^T", self.at)
        if self.power is not None:
            self.tokens += [Token("_POWER", "^", self.at), Token("LEAF", self.power, self.at)]

    def _letter(self, role: str, end: int) -> None:
        count = self.vocabulary.index_count(role)
        pair = re.compile(r"\(([^(),]+,[^(),]+)\)").match(self.chars, end)
        if role in ("error", "weight") and pair and not self.is_layered:
            ends = self.indices.read(self.text[slice(*pair.span(1))], 2, True)
            end = pair.end()
            ref = Ref("weight", ends, self.text[self.at : end], is_directed=role == "error")
        elif role == "signal" and (same := self._same(_KRONECKER, end)):
            ref, end = same
        elif role == "error":
            end += len(_PATTERN.match(self.chars, end)[0])  # type: ignore[index]
            ref = Ref(role, (), self.text[self.at : end])
        else:
            ref, end = self._scripts(role, end, count)
        leaf = Formula("ref", value=ref)
        if self._last() == "STEP":
            self.at, time = self.tokens.pop().at, _TIME.match(self.chars, end)
            has_momentum = any(found[1] for found in _TIME.finditer(self.chars))
            when = "before" if time and time[1] else "momentum" if has_momentum else "plain"
            meaning = when, rate_in(self.chars), ref.text
            leaf, end = Formula("step", leaf, value=meaning), time.end() if time else end
        if ref.indices and _ANY_TIME.match(self.chars, end):
            self.refuse(
                "this looks like a time. Leave it out, as in w ← w + Δw, or put * first", end
            )
        self._emit("LEAF", leaf, end)

    def _same(self, pattern: re.Pattern[str], at: int) -> tuple[Ref, int] | None:
        """Read the two free indices of δ_{jk} or [j = k], unless they name something."""
        if not (pair := pattern.match(self.chars, at)):
            return None
        letters = list(filter(None, pair.groups()))
        taken = self.indices.nodes, self.vocabulary.names
        if any(word in names for word in ("".join(letters), *letters) for names in taken):
            return None
        text = self.text[self.at : pair.end()]
        return Ref("same", tuple(map(Index, letters)), text, not self.is_layered), pair.end()

    def _function(self, name: str, at: int) -> None:
        primes, node, chars = 0, None, self.chars
        while more := re.compile(
            r" *('|\^ *(?:[0-9]{1,6}\b|\{ *[0-9]{1,6} *\})|[_^]|(?<! )\[)"
        ).match(chars, at):
            is_activation = name in self.vocabulary.activations and node is None
            if more[1] == "'":
                primes, at = primes + 1, more.end()
            elif len(more[1]) > 1 and not (is_activation and self.is_layered):
                self.power, at = ratio(int(more[1].strip("^{ }"))), more.end()
            elif is_activation and (more[1] != "[" or re.compile(r"\[[^\[\]]*\]").match(chars, at)):
                ref, end = self._scripts("net_input", at, 1)
                if end == at:
                    self.refuse("put a power after the argument, as in f(a)^2", at)
                node, at = Formula("ref", value=ref), end
            elif more[1] == "[":
                break
            else:
                self.refuse(f"{name} takes no such index or power. Put a power last", more.start(1))
        if primes > 4:
            self.refuse("derivatives go up to the fourth")
        call = Call(name, self.text[self.at : at], primes, node, self.power)
        self.power = None
        self._emit("FUNCTION", call, at)
        if node and not chars[at:].lstrip().startswith(("(", "{")):
            for kind, value in (("_OPEN", "("), ("LEAF", node), ("_CLOSE", ")")):
                self._emit(kind, value, at)

    def _sum(self, at: int) -> None:
        if self.chars.startswith("(", at):
            inside, end = self._group(at)
            if loop := _LOOP.search(inside.chars):
                self._call_of_sum(inside[slice(*loop.span(1))], at, at + 1 + loop.start(), end)
                return
            if self.is_layered and self.chars[self.at].isalpha():
                self._call_of_sum(inside[:0], at, end - 1, end)
                return
        scripts = {"_": self.text[self.at : self.at + 1][:0], "^": self.text[:0]}
        if self.chars.startswith("[", at) and _BRACKETS.match(self.chars, at):
            scripts["_"], at = self._group(at)
        while mark := _MARK.match(self.chars, at):
            plain = r"(?:outputs|out)\b|[0-9]+|[^\W\d_]'*"
            scripts[mark[1]], at = self._script(mark.end(), plain)
        domain = self.indices.domain(scripts["_"], scripts["^"].chars, not self.is_layered)
        self._emit("SUM", domain._replace(text=self.text[self.at : at]), at)

    def _call_of_sum(self, within: Text, start: int, loop: int, end: int) -> None:
        """Read sum(term for k in nodes) as (Σ_k (term)), and sum(v) as (Σ (v))."""
        self.loops[loop] = end
        self._emit("_OPEN", "(", self.at)
        self._emit("SUM", self.indices.domain(within, "", not self.is_layered), start)
