"""The path rule, on the digraph."""

from __future__ import annotations

from typing import Any

from matplotlib.axes import Axes

from rna._base.errors import NetworkError
from rna.network import Network
from rna.viz.digraph import draw


def paths(found: Any, of: Any = None, wrt: Any = None, **options: Any) -> Axes:
    """Light up the paths that a derivative sums over, and dash those that a formula missed.

    `found` is a verdict, a `Derivative`, or a network with `of` and `wrt` as in `rna.derivative`.
    `options`, such as `ax`, go to `draw`.

    >>> import rna
    >>> mlp = rna.Multilayer.dense([1, 2, 1], "x")
    >>> verdict = rna.check_derivative(mlp, "w[h1_1,o1] w[x1,h1_1]", of="y[o1]", wrt="y[x1]")
    >>> [text.get_text() for text in paths(verdict).get_legend().get_texts()]
    ['present', 'missing']
    """
    from rna.symbolic import Derivative, Verdict

    derivative = found
    missing = found.missing_paths if isinstance(found, Verdict) else ()
    if isinstance(found, Network):
        derivative = Derivative(found, of, wrt, notation=options.pop("notation", None))
    elif isinstance(found, Verdict):
        derivative = found.derivative
    if not isinstance(derivative, Derivative):
        raise NetworkError(
            f"{found!r:.60} has no paths. Give a verdict on a derivative, or a network with of= "
            "and wrt=."
        )
    present = [path.nodes for path in derivative.paths if path.nodes not in missing]
    marks: Any = {"labels": False, "highlight": present, "missing": missing}
    return draw(derivative.network, **marks | options)
