"""What the widget shows of a session."""

from __future__ import annotations

from contextlib import suppress

import numpy as np
from matplotlib.axes import Axes

from rings.markup import Html, beside, block, joined, tag
from rna._base.errors import RNAError
from rna.engine.stencil import Stencil
from rna.viz import canvas
from rna.viz.digraph import Drawing, longest_texts
from rna.viz.displays.pieces import DRAWN_CELLS, figure, is_drawable, state_table, title_of
from rna.viz.layouts import positions
from rna.viz.learning import decision_regions, learning_curve
from rna.viz.runs import snapshot, space_time
from rna.viz.scene import Scene
from rna.viz.sketch import NAMED_NODES, sketch_of
from rna.viz.widget.session import Session

_SHOWN_TIMES = 30


class Pictures:
    """Draws a session. No control changes the digraph, so its nodes are placed only once."""

    def __init__(self, session: Session) -> None:
        self.session, net = session, session.network
        self.is_lattice = isinstance(net.parts.wiring, Stencil)
        self.is_grid = len(net.parts.wiring.shape) > 1
        has_cells = self.is_lattice or self.is_grid
        self._points = positions(net, None) if is_drawable(net) and not has_cells else None
        self._scene: Scene | None = None
        self._texts: list[str] = []

    def status(self) -> Html:
        session = self.session
        words = [f"t = {session.time:,}", title_of(session.network), str(session.schedule)]
        if run := session.training:
            words[0] += f" · epoch {run.epochs:,}, {run.measure} {float(run.error or 0):.4g}"
        return tag("div", " · ".join(words), classes="rna-status")

    def html(self) -> Html:
        session = self.session
        values = tag(
            "div", state_table(session.network, session.history[-1][None]), classes="rna-state"
        )
        pictures = beside(self._digraph(), *(self._learning() or [self._run()]))
        return joined([self.status(), "" if self.is_grid else block(values), pictures])

    @property
    def _is_learning(self) -> bool:
        """Whether weights matter more than the state: there are cases, and no step was taken."""
        return self.session.cases is not None and not self.session.time

    def _digraph(self) -> Html:
        if (points := self._points) is None:
            return Html()
        # Boxes and colours are sized for the whole run, so that they stay still as it plays.
        session, net = self.session, self.session.network
        states = None if self._is_learning else np.stack(session.history)[-_SHOWN_TIMES:]
        scene = self._scene
        sketch = scene.sketch if scene and scene.sketch.network is net else sketch_of(net)
        texts = longest_texts(sketch, states)
        if scene is None or scene.sketch is not sketch or texts != self._texts:
            scene = self._scene = Scene(sketch, points, texts)
            self._texts = texts
        return figure(lambda: Drawing(scene, None, states).ax)

    def _run(self) -> Html:
        session, net = self.session, self.session.network
        if len(net) > 4 * DRAWN_CELLS:
            return Html()
        if self.is_grid:
            return figure(lambda: snapshot(net, session.state))
        states = np.stack(session.history)[0 if self.is_lattice else -_SHOWN_TIMES :]
        first = session.time + 1 - len(states)
        # The window keeps its size from the first step, and fills up.
        window = max(len(states), min(len(net) // 2, 100) if self.is_lattice else 0, _SHOWN_TIMES)

        def plot() -> Axes:
            is_across = not self.is_lattice and len(net) <= NAMED_NODES
            ax = canvas.axes(None, 5.5, max(0.2 * len(net) + 0.8, 1.7) if is_across else 3.2)
            space_time(net, states, first=first, ax=ax, legend=self._points is None)
            ends = first - 0.5, first + window - 0.5
            ax.set(aspect="auto", **{"xlim": ends} if is_across else {"ylim": ends[::-1]})
            return ax

        return figure(plot)

    def _learning(self) -> list[Html]:
        session, shown = self.session, []
        if session.cases is None or not self._is_learning:
            return []
        if (run := session.training) is not None:
            shown.append(figure(lambda: learning_curve(run)))
        cases = session.cases
        # Most networks have no plane of inputs to draw.
        with suppress(RNAError):
            shown.append(figure(lambda: decision_regions(session.network, *cases, resolution=100)))
        return shown
