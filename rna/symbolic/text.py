"""Typed text with its typography removed, which remembers where each character came from."""

from __future__ import annotations

import difflib
import re
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass
from typing import NoReturn

from rna._base.errors import FormulaError
from rna._base.limits import MAX_DERIVATION_LENGTH

_GREEK_NAMES = (
    "alpha beta gamma delta epsilon zeta eta theta kappa mu nu xi pi rho sigma tau phi psi"
)
GREEK = {
    spelled: unicodedata.lookup(f"GREEK {case} LETTER {name}")
    for name in [*_GREEK_NAMES.split(), "chi", "omega"]
    for case, spelled in (("SMALL", name), ("CAPITAL", name.title()))
} | {"lambda": "λ"}
_SIGNS = {
    "*": "cdot times ast cdotp",
    "/": "div",
    "⊙": "odot circ",
    "⊗": "otimes",
    "∂": "partial",
    "∑": "sum",
    "∇": "nabla",
    "T": "top intercal",
    "∈": "in",
    "→": "to rightarrow",
    "←": "gets leftarrow",
    "≤": "le leq leqslant",
    "≥": "ge geq geqslant",
    "≠": "ne neq",
    "<": "lt",
    ">": "gt",
    "=": "coloneqq equiv triangleq",
    "|": "vert lvert rvert mid Vert lVert rVert",
    "∀": "forall",
    "...": "dots ldots cdots dotsc",
    "'": "prime",
    "l": "ell",
    "φ": "varphi",
    "ε": "varepsilon",
    "⁄": "frac dfrac tfrac cfrac",
    "√": "sqrt",
    "‾": "bar overline",
    "[": "lbrack",
    "]": "rbrack",
    " and ": "land wedge",
    " or ": "lor vee",
    " ": "quad qquad displaystyle textstyle nonumber notag boxed "
    "rm bf mathbf mathsf boldsymbol vec",
    "": "limits nolimits",
}
_FUNCTIONS = "exp ln log sin cos tan sec arctan sinh cosh tanh coth sech csch min max Re Im sgn"
_COMMANDS = (
    {name: sign for sign, names in _SIGNS.items() for name in names.split()}
    | {name: f" {name}" for name in _FUNCTIONS.split()}
    | GREEK
)
_LOOKALIKES = {
    **dict.fromkeys("−–—‐‑", "-"),
    **dict.fromkeys("·⋅×∙•∗", "*"),
    **dict.fromkeys("′’ʹ´", "'"),
    **dict.fromkeys("$~\r\t\u200b\ufeff\u2061\u2062", " "),
    **{"″": "''", "÷": "/", "∕": "/", "∘": "⊙", "Σ": "∑", "∆": "Δ", "ȳ": "‾y", "ā": "‾a"},
    **{"½": "(1/2)", "¼": "(1/4)", "⅓": "(1/3)", "≔": "=", "≡": "="},
    **{"‖": "|", "∥": "|", "⊤": "T", "ᵀ": "^T", "○": "⊙"},
}
# A letter's square brackets hold the names of nodes, which may have any character in them.
BRACKETS = r"""(?<=[^\W\d_])\[(?:(?<=[\[, ])(?:'(?:[^'\\\n]|\\.)*'|"[^"\n]*")|[^\[\]\\\n])*+\]"""
_WRAPPERS = (
    r"math(?:rm|bf|it|sf|cal|bb|tt)|text(?:rm|bf|it)?|operatorname\*?|boldsymbol|bm|mbox|vec"
)
_EQUATION_NUMBER = r"[ \t]{0,200}\((?:BP)?[0-9]+(?:\.[0-9]+)*\)(?=[ $\r]*(?:\n|\\\\|\\end|\\\]|$))"
_PIECES = re.compile(
    "|".join(
        f"(?P<{name}>{pattern})"
        for name, pattern in {
            # SymPy's LaTeX takes the underscore in w[h1_1,h2_1] for a subscript.
            "garbled": r"\[[^\[\]{}\\\n]*_\{[^\[\]{}\\\n]*\]\}",
            "kept": BRACKETS,
            "signum": r"\b(?:np|numpy|sympy|sp|torch|jnp)\.sign\b",
            "escape": r"[\a\b\f\v]|\t(?=anh|imes|ext|frac)|\r(?=ight)",
            "row": r"\\\\(?:\[\d[^\]]*\])?",
            "cases": r"\\(?:begin|end)\{d?cases\}",
            "numbered": rf"(?<=[\w)\]}}.,])(?:  |\t| \t){_EQUATION_NUMBER}",
            "dropped": rf"(?<!\S)(?:#|% *[A-Za-z]{{3}}).*|\\(?:q?quad|eqno){_EQUATION_NUMBER}"
            r"|\\(?:begin\{(?:array|alignat|alignedat)\*?\}|begin|end|label|tag|hspace)\{[^{}]*\}"
            r"|\\[\[\](),;:! ]|\b(?:np|numpy|math|sympy|sp|torch|jnp)\.(?=[a-zA-Z]{2})",
            "fence": r"\\(?:left|right|[bB]igg?[lr]?)(?![a-zA-Z]) *[.\[]?",
            "primes": r"\^(?:\{(?:\\prime|'| )+\}|\\prime)",
            "hat": r"\\(?:wide)?hat *(?:\{[a-zA-Z]\}|[a-zA-Z])|[a-zA-Z]\u0302",
            "bar": r"\\(?:bar|overline) *\{(?:[a-zA-Z]|\\[a-z]+)\}|[a-zA-Z][\u0304\u0305]",
            # Wikipedia puts braces around these too.
            "braced": rf"(?<![_^])\{{\\(?:{_WRAPPERS}) *\{{(?:\w+\}}\}}(?=_)|\w* [\w ,.]*\}}\}})",
            "wrapped": rf"\\(?:{_WRAPPERS}) *\{{[^{{}}]*\}}",
            "command": r"\\[a-zA-Z]+",
            "escaped": r"\\[{}_|]",
            "raised": "[⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻⁽⁾ⁱⁿʲᵏˡᵐᴸᵃˣ]+",
            "lowered": "[₀-₉₊₋ᵢⱼₖₗₘₙₒₕₓₚ]+",
            "foreign": r"[^\n -#%-}]",
        }.items()
    )
)


class UnreadableError(FormulaError):
    """Its message ends with the line at fault, and a caret under the place."""


@dataclass(frozen=True)
class Text:
    """`chars[i]` came from `typed[places[i]]`."""

    chars: str
    places: tuple[int, ...]
    typed: str

    def __getitem__(self, span: slice) -> Text:
        return Text(self.chars[span], self.places[span], self.typed)

    def __add__(self, other: Text) -> Text:
        return Text(self.chars + other.chars, self.places + other.places, self.typed)

    def __hash__(self) -> int:
        return hash(self.chars)

    def stripped(self, ends: str = " \n&") -> Text:
        start = len(self.chars) - len(self.chars.lstrip(" \n&"))
        return self[start : len(self.chars.rstrip(ends))]

    def refuse(self, why: str, at: int = 0) -> NoReturn:
        """Raise an error that points at chars[at]."""
        last = self.places[-1] + 1 if self.places else 0
        place, typed = self.places[at] if at < len(self.places) else last, self.typed
        start = typed.rfind("\n", 0, place) + 1
        where = f"line {typed.count(chr(10), 0, place) + 1}, " * ("\n" in typed.strip())
        first = max(start, place - 60)
        shown = re.sub(r"[\x00-\x1f]", " ", typed[first : place + 30].split("\n")[0])
        raise UnreadableError(
            f"Cannot read the formula at {where}column {place - start + 1}: {why}.\n"
            f"    {shown}\n    {' ' * (place - first)}^"
        ) from None


def as_typed(typed: str) -> Text:
    return Text(typed, tuple(range(len(typed))), typed)


def nearest(word: str, known: Iterable[str]) -> str:
    """Return a sentence that offers the closest of some names, or nothing."""
    near = difflib.get_close_matches(word[:80], list(known), n=3, cutoff=0.5)
    return f". Nearest: {', '.join(near)}" if near else ""


def cleaned(typed: str) -> Text:
    r"""Turn LaTeX and Unicode into one plain form.

    >>> cleaned(r"\delta_j \cdot \left(1 − y²\right)").chars
    'δ_j * (1 - y^{2})'
    """
    if len(typed) > MAX_DERIVATION_LENGTH:
        raise FormulaError(
            f"The formula has {len(typed):,} characters; the limit is {MAX_DERIVATION_LENGTH:,}. "
            "Name its repeated parts on lines of their own, or use sums."
        )
    chars, places, done = [], list[int](), 0
    for match in _PIECES.finditer(typed):
        new = _replacement(match)
        chars += [typed[done : match.start()], new]
        places += range(done, match.start())
        places += range(*match.span()) if new == match[0] else [match.start()] * len(new)
        done = match.end()
    return Text("".join(chars) + typed[done:], (*places, *range(done, len(typed))), typed)


def _replacement(match: re.Match[str]) -> str:
    old = match[0]

    def refuse(why: str) -> NoReturn:
        Text(old, (match.start(),), match.string).refuse(why)

    def inside() -> str:
        try:
            return cleaned(old[old.index("{") + 1 : -1]).chars if "{" in old else ""
        except UnreadableError:
            refuse(f"{old:.40} holds an unknown command")

    match match.lastgroup:
        case "escape":
            refuse("Python has read this backslash as an escape. Put r before the string's quote")
        case "garbled":
            return old[:-1].replace("_{", "_").replace(" ", "_")
        case "signum":
            return " sgn"  # Theirs is 0 at 0, where the activation is 1.
        case "braced":
            return cleaned(old[1:-1]).chars
        case "numbered":
            refuse("this may be a factor or the equation's number. Put * before it, or remove it")
        case "row":
            return ";"
        case "cases":
            return "⟦" if "begin" in old else "⟧"
        case "dropped":
            return " "
        case "fence":
            return " [" if old.endswith("[") else ""
        case "primes":
            return "'" * (old.count("prime") + old.count("'"))
        case "hat":
            letter = inside() or (old[-1] if old[0] == "\\" else old[0])
            return unicodedata.normalize("NFC", letter + "\u0302")
        case "bar":
            return "‾" + (inside() or old[0])
        case "wrapped":
            is_script = match.string[: match.start()].endswith(("_", "^"))
            return f"{{{inside()}}}" if is_script else f" {inside()}"
        case "command" if old[1:] not in _COMMANDS:
            refuse(f"{old:.40} is unknown" + nearest(old, ("\\" + name for name in _COMMANDS)))
        case "command":
            return _LOOKALIKES.get(_COMMANDS[old[1:]], _COMMANDS[old[1:]])
        case "escaped":
            return old[1]
        case "raised" | "lowered":
            plain = unicodedata.normalize("NFKC", old).replace("−", "-")
            return f"{'^' if match.lastgroup == 'raised' else '_'}{{{plain}}}"
        case "foreign":
            return _LOOKALIKES.get(old) or unicodedata.normalize("NFKC", old)
    return old
