"""Pieces of HTML for notebooks. Every `str` is escaped on its way in; `Html` already has been."""

from __future__ import annotations

import html
import re
from collections.abc import Callable, Iterable, Sequence
from typing import Any

_TEXT_SIGNS = {"textbackslash": "\\", "textasciicircum": "^", "textasciitilde": "~"}
_TEXT_SIGNS |= {"textless": "<", "textgreater": ">", "textbar": "|"}
_ESCAPE = rf"\\({'|'.join(_TEXT_SIGNS)})\{{\}}|\\([#$%&_{{}}])"
_CELL = "padding: 0.15em 0.6em; text-align: left; max-width: none"


class Html(str):
    """Text that is markup already."""

    __slots__ = ()


def joined(parts: Iterable[Any]) -> Html:
    return Html("".join(p if isinstance(p, Html) else html.escape(str(p)) for p in parts))


def tag(name: str, *parts: Any, style: str = "", classes: str = "") -> Html:
    pairs = (("class", classes), ("style", style))
    attributes = "".join(f' {key}="{html.escape(value)}"' for key, value in pairs if value)
    return Html(f"<{name}{attributes}>{joined(parts)}</{name}>")


def math(latex: str) -> Html:
    """Return a formula for the notebook's MathJax to typeset."""

    def spelled(escape: re.Match[str]) -> str:
        return rf"}}\unicode{{x{ord(escape[2] or _TEXT_SIGNS[escape[1]]):x}}}\text{{"

    # MathJax knows few of LaTeX's escapes inside \text, so they go by their code points.
    texts = rf"\\text\{{(?:{_ESCAPE}|[^\\{{}}])*\}}"
    latex = re.sub(texts, lambda text: re.sub(_ESCAPE, spelled, text[0]), latex)
    return tag("span", rf"\(\displaystyle {latex}\)", classes="mathjax_process tex2jax_process")


def code(text: str) -> Html:
    return tag("span", text, style="font-family: monospace; white-space: pre-wrap")


def note(*parts: Any) -> Html:
    return tag("div", *parts, style="opacity: 0.7; margin: 0.3em 0")


def block(*parts: Any) -> Html:
    return tag("div", *parts, style="margin: 0.3em 0; max-width: 100%; overflow: auto hidden")


def beside(*parts: Any) -> Html:
    """Lay parts side by side, for as long as they fit."""
    style = "display: flex; flex-wrap: wrap; gap: 0.2em 2em; align-items: center"
    return tag("div", *(block(part) for part in parts if part), style=style)


def table(
    rows: Iterable[Sequence[Any]], header: Sequence[Any] = (), *, keyed: bool = False
) -> Html:
    """Return a table, in which `keyed` makes the first column a heading too."""

    def line(row: Sequence[Any], headings: int) -> Html:
        names = (tag("th", cell, style=f"{_CELL}; white-space: nowrap") for cell in row[:headings])
        return tag("tr", *names, *(tag("td", cell, style=_CELL) for cell in row[headings:]))

    head = tag("thead", line(header, len(header))) if header else ""
    body = tag("tbody", *(line(row, keyed) for row in rows))
    return tag("table", head, body, style="margin: 0.3em 0; border-collapse: collapse; width: auto")


def facts(*pairs: tuple[str, Any]) -> Html:
    """Return a table of names and values, without those that are None."""
    return table((pair for pair in pairs if pair[1] is not None), keyed=True)


def card(title: Any, *parts: Any) -> Html:
    # MathJax would take a name such as $x$ for a formula, unless told to keep out.
    heading = tag("div", title, style="font-weight: 600; margin: 0.3em 0")
    return tag("div", heading, *parts, classes="rna mathjax_ignore tex2jax_ignore")


def or_plain(display: Callable[[Any], str | None], value: Any) -> str | None:
    """Return a display, or None, which has a notebook show the plain repr instead of an error."""
    try:
        return display(value)
    except Exception:
        return None
