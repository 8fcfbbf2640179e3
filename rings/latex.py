"""Plain text and printed numbers, as LaTeX."""

import re

_LATEX = {"\\": r"\textbackslash{}", "^": r"\textasciicircum{}", "~": r"\textasciitilde{}"}
# LaTeX's default fonts have other signs in these places.
_LATEX |= {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}"}


def latex_text(text: str) -> str:
    """Return LaTeX that prints a text as it is."""
    if re.fullmatch(r"-?[0-9]+(\.[0-9]+)?", text):
        return text
    escaped = re.sub(r"[\\^~#$%&_{}<>|]", lambda sign: _LATEX.get(sign[0], "\\" + sign[0]), text)
    return rf"\text{{{escaped}}}"


def latex_number(text: str) -> str:
    """Typeset the exponents and infinities in a printed number."""
    text = re.sub(r"(?<=[0-9])e\+?(-?)0*([0-9]+)", r" \\cdot 10^{\1\2}", text)
    return text.replace("inf", r"\infty")
