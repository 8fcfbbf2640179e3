"""The hook by which objects show themselves in a notebook."""

import sys
from typing import Any


class Displayed:
    """Has a rich display, which rna.viz chooses by the object's class and imports on first use."""

    __slots__ = ()

    def _repr_html_(self) -> str | None:
        from rna.viz.displays import html_of

        return html_of(self)


def display_expressions(kind: type) -> None:
    """Have a running notebook typeset the SymPy expressions that are in rna's own symbols.

    They are SymPy's objects, so they cannot have the hook. Other expressions show as before.
    """

    def html(expression: Any) -> str | None:
        from rna.viz.displays import html_of_expression

        return html_of_expression(expression)

    if "IPython" in sys.modules and (shell := sys.modules["IPython"].get_ipython()):
        shell.display_formatter.formatters["text/html"].for_type(kind, html)
