"""A network as text for other tools: Graphviz, TikZ and LaTeX."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from matplotlib.colors import to_hex

from rings import Matrices, Semiring
from rings.display import ring_latex
from rings.latex import latex_text
from rna._base.arrays import Array
from rna._base.errors import TooLargeError
from rna._base.limits import MAX_DRAWN_ARCS
from rna.activations import Activation
from rna.engine.stencil import Stencil
from rna.learning import Multilayer
from rna.network import Network, require_network
from rna.viz import canvas
from rna.viz.digraph import NEGATIVE, arc_opacities, signs_and_strengths
from rna.viz.equations import Equations, element_latex
from rna.viz.formulas import definition_latex
from rna.viz.layouts import Layout, positions
from rna.viz.scene import Scene
from rna.viz.sketch import ArcLabels, arc_labels, one_state, palette_of, sketch_of
from rna.viz.text import label_digits, names_of

# That of LaTeX's article class, in points.
_TEXT_WIDTH = 345
_ON_A_GRID = ["layout=neato", "outputorder=edgesfirst", "node [style=filled, fillcolor=white]"]


def _fills(net: Network, state: Any) -> list[tuple[str, str]] | None:
    """Return each node's colour on white paper, and one for text that stands out on it."""
    if state is None:
        return None
    values = one_state(net, state)
    colours = palette_of(net, values).colours(values)
    blended = colours[:, :3] * colours[:, 3:] + 1 - colours[:, 3:]
    return [
        (to_hex(c), "black" if canvas.luminance(c) > 0.5 else "white") for c in blended.tolist()
    ]


def _quoted(text: str) -> str:
    """Graphviz reads backslashes and HTML entities even in plain labels."""
    escaped = re.sub(r'["\\]', r"\\\g<0>", text).replace("&", "&amp;").replace("\n", r"\n")
    return f'"{escaped}"'


def to_dot(net: Network, state: Any = None, *, labels: ArcLabels = True) -> str:
    """Return the drawing in Graphviz's language, with arguments as in `draw`.

    >>> print(to_dot(Network.from_adjacency("Z", [[0, 2], [0, 0]], "x", nodes="ab")))
    digraph {
      node [shape=ellipse];
      0 [label="a"];
      1 [label="b"];
      0 -> 1 [label="2"];
    }
    """
    require_network(net)
    parts, fills = net.parts, _fills(net, state)
    inputs, outputs = set(parts.inputs), set(parts.outputs or ())
    shape = parts.wiring.shape
    lines = ["node [shape=ellipse]", *_ON_A_GRID * (len(shape) == 2)]
    for place, name in enumerate(names_of(net.nodes, 4000)):
        options = [f"label={_quoted(name)}"]
        options += ["shape=box"] * (place in inputs) + ["penwidth=2"] * (place in outputs)
        if len(shape) == 2:
            row, column = divmod(place, shape[1])
            options.append(f'pos="{2 * column},{-2 * row}!"')
        if fills:
            options.append('style=filled, fillcolor="{}", fontcolor={}'.format(*fills[place]))
        lines.append(f"{place} [{', '.join(options)}]")
    if isinstance(net, Multilayer):
        ranks = ("; ".join(map(str, layer.tolist())) for layer in net.layer_places)
        lines += ["rankdir=LR", *(f"{{rank=same; {rank}}}" for rank in ranks)]
    sources, targets = (ends.tolist() for ends in net.arcs()[:2])
    negative = signs_and_strengths(net)[0] & (not isinstance(labels, Mapping))
    arcs = sources, targets, arc_labels(net, labels), negative.tolist()
    for source, target, text, is_negative in zip(*arcs, strict=True):
        options = [f"label={_quoted(text)}"] * bool(text) + [f'color="{NEGATIVE}"'] * is_negative
        lines.append(f"{source} -> {target}" + f" [{', '.join(options)}]" * bool(options))
    return "".join(["digraph {\n", *(f"  {line};\n" for line in lines), "}"])


def _point(point: Array) -> str:
    return f"({point[0]:.1f},{point[1]:.1f})"


def _colour(hexadecimal: str) -> str:
    red, green, blue = bytes.fromhex(hexadecimal[1:])
    return f"{{rgb,255:red,{red};green,{green};blue,{blue}}}"


def to_tikz(
    net: Network,
    state: Any = None,
    *,
    layout: Layout = None,
    names: bool | None = None,
    labels: ArcLabels = None,
    standalone: bool = False,
) -> str:
    """Return the picture that `draw` makes as a tikzpicture, which needs tikz and amsmath.

    With `standalone`, it is a whole document.
    """
    sketch = sketch_of(net, names, labels)
    if sketch.shows_weights and not isinstance(net.ring, Matrices):
        # A typeset sum stays on one line.
        sketch = replace(sketch, labels=[text.replace("\n", " ") for text in sketch.labels])
    scene, fills = Scene(sketch, positions(net, layout)), _fills(net, state)
    low, high = scene.bounds
    shrink = min(1, _TEXT_WIDTH / (high - low).max())
    lines = [
        rf"\begin{{tikzpicture}}[x=1pt, y=1pt, >=stealth, scale={shrink:.3g}, transform shape,",
        r"    unit/.style={draw, fill=white, inner sep=0pt}, arc/.style={->, shorten >=0.8pt},",
        r"    weight/.style={fill=white, inner sep=1pt, font=\footnotesize}]",
    ]
    negative = signs_and_strengths(net)[0] & sketch.shows_weights
    opacities = arc_opacities(scene)
    for arc, shaft in enumerate(scene.shafts(to_tips=True)):
        curve = "{} .. controls {} and {} .. {}".format(*map(_point, shaft))
        ends = f"n{sketch.sources[arc]} to n{sketch.targets[arc]}"
        look = f", color={_colour(NEGATIVE)}" if negative[arc] else ""
        look += f", opacity={opacities[arc]:.2f}" if opacities[arc] < 1 else ""
        lines.append(rf"  \draw[arc{look}] {curve}; % {ends}")
    for place, name in enumerate(sketch.names):
        (width, height), radius = 2 * scene.halves[place], scene.radii[place]
        options = ["unit", f"minimum width={width:.1f}pt", f"minimum height={height:.1f}pt"]
        is_round = width == height == 2 * radius
        options.append("circle" if is_round else f"rounded corners={radius * shrink:.1f}pt")
        options += ["very thick"] * (place in (net.parts.outputs or ()))
        options += [f"fill={_colour(fills[place][0])}, text={fills[place][1]}"] if fills else []
        text = name and f"${latex_text(name)}$"
        at = _point(scene.centres[place])
        lines.append(rf"  \node[{', '.join(options)}] (n{place}) at {at} {{{text}}};")
    weights = net.ring.to_elements(net.weight_vector)
    for arc in scene.labelled:
        weight = element_latex(net.ring, weights[arc], label_digits(net.ring))
        text = weight if sketch.shows_weights else latex_text(sketch.labels[arc])
        at = _point(scene.label_centres[arc])
        lines.append(rf"  \node[weight] at {at} {{${text}$}};")
    lines.append(r"\end{tikzpicture}")
    if standalone:
        opening = r"\documentclass{article}\usepackage{amsmath,tikz}\pagestyle{empty}"
        lines = [opening, r"\begin{document}\noindent", *lines, r"\end{document}"]
    return "\n".join(lines)


def to_latex(value: Network | Activation | Semiring) -> str:
    r"""Return all of a network's node equations, an activation or a ring, for amsmath and amssymb.

    >>> print(to_latex(Network.from_matrix("Z", [[0, 2], [-1, 3]], "x^2")))
    \begin{aligned} y_{0} &:= f\left(2\,y_{1}\right) \\
    y_{1} &:= f\left(-y_{0} + 3\,y_{1}\right) \\ f(x) &= x^{2} \end{aligned}
    """
    if isinstance(value, Semiring):
        return ring_latex(value)
    if isinstance(value, Activation):
        return definition_latex(value)
    require_network(value)
    is_lattice = isinstance(value.parts.wiring, Stencil)
    if not is_lattice and len(value) + value.arc_count > MAX_DRAWN_ARCS:
        raise TooLargeError(
            f"The equations would pass {MAX_DRAWN_ARCS:,} terms. Take a part with rna.subnetwork."
        )
    return Equations(value, len(value), value.arc_count).latex
