"""The widget itself, made of ipywidgets' own controls, which Jupyter serves with no network."""

from __future__ import annotations

from collections.abc import Callable, Hashable
from contextlib import suppress
from typing import Any

from rings import Rationals, RingError
from rings.markup import tag
from rna._base.arrays import Array
from rna._base.errors import NetworkError, RNAError
from rna._base.extras import require
from rna.learning import Training
from rna.network import Network
from rna.viz.text import is_vast, names_of
from rna.viz.widget.pictures import Pictures
from rna.viz.widget.session import Session

widgets = require("ipywidgets", "jupyter")

_RINGS = ["R", "C", "H", "Z", "Q", "Z/2", "Z/3", "Z/4", "Z/5", "GF(4)", "max-plus", "Booleans"]
_SCHEDULES = ["synchronous", "sequential", "random_order", "asynchronous"]
# Past this many choices, a node's name is typed instead of picked.
_LISTED = 500
_CELLS = "<style>.rna-explorer td, .rna-explorer th {line-height: 1.4}</style>"


def _sized(kind: Any, name: str, width: int, **options: Any) -> Any:
    look = {"layout": {"width": f"{width}em"}, "style": {"description_width": "initial"}}
    return kind(description=name, **look, **options)


def _row(*children: Any) -> Any:
    return widgets.HBox(children, layout={"flex_flow": "row wrap"})


class Explorer(widgets.VBox):  # type: ignore[misc, name-defined]
    """Controls around a network. `network`, `state`, `time` and `training` are what they made.

    `session` has a method for each control; call `refresh` after using it.
    """

    def __init__(self, session: Session) -> None:
        self.session, self._pictures = session, Pictures(session)
        self.view, self.message = widgets.HTML(), widgets.HTML()
        self.buttons: dict[str, Any] = {}
        self.players: list[Any] = []
        self.fields = self._make_fields()
        self._offered: list[Hashable] = []
        field, button = self.fields, self._button
        rows = [
            _row(
                button("Step", session.step),
                button("Reset", session.reset),
                self._player(session.step),
            ),
            _row(
                *(field["node"], field["value"], button("Set value", self._set_value)),
                *(field["bias"], button("Set bias", self._set_bias)),
                *(field["from"], field["weight"], button("Set weight", self._set_weight)),
            ),
            _row(
                *(field["ring"], field["activation"], button("Swap ring", self._set_ring)),
                *(field["schedule"], button("Set schedule", self._set_schedule)),
            ),
        ]
        if session.can_train:
            trainers = button("Train", self._train), self._player(self._train)
            rows.insert(1, _row(*trainers, field["epochs"], field["rate"]))
        super().__init__([*rows, self.message, self.view])
        self.add_class("rna-explorer")
        field["node"].observe(lambda _: self._act(self._show_node, redraw=False), "value")
        field["from"].observe(lambda _: self._show_weight(), "value")
        self.refresh()

    @property
    def network(self) -> Network:
        """The network with every edit, and all training so far."""
        return self.session.network

    @property
    def state(self) -> Array:
        return self.session.state

    @property
    def time(self) -> int:
        return self.session.time

    @property
    def training(self) -> Training | None:
        return self.session.training

    def __repr__(self) -> str:
        return f"<Explorer at t = {self.time:,} of {self.network!r}>"

    def refresh(self) -> None:
        """Show the session as it stands."""
        self.view.value = _CELLS + tag(
            "div", self._pictures.html(), classes="mathjax_ignore tex2jax_ignore"
        )
        with suppress(NetworkError):
            self._show_node()

    def _make_fields(self) -> dict[str, Any]:
        session, nodes = self.session, self.session.network.nodes
        # An input has no weight to edit.
        inputs = set(session.network.parts.inputs)
        first = next((place for place in range(len(nodes)) if place not in inputs), 0)
        if len(nodes) <= _LISTED:
            choices = list(zip(names_of(nodes), range(len(nodes)), strict=True))
            node = _sized(widgets.Dropdown, "node", 11, options=choices, value=first)
        else:
            node = _sized(
                widgets.Text, "node", 11, value=str(nodes[first]), continuous_update=False
            )
        rate = str(session.options.get("rate", ""))
        return {
            "node": node,
            "from": _sized(widgets.Dropdown, "from", 11),
            **{name: _sized(widgets.Text, name, 10) for name in ("value", "bias", "weight")},
            "ring": _sized(
                widgets.Combobox, "ring", 11, options=_RINGS, placeholder=str(session.network.ring)
            ),
            "activation": _sized(widgets.Text, "activation", 14, placeholder="unchanged"),
            "schedule": _sized(
                widgets.Combobox,
                "schedule",
                16,
                options=_SCHEDULES,
                placeholder=str(session.schedule),
            ),
            "epochs": _sized(
                widgets.IntText, "epochs", 10, value=session.options.get("epochs", 50)
            ),
            "rate": _sized(widgets.Text, "rate", 9, value=rate, placeholder="default"),
        }

    def _button(self, name: str, action: Callable[[], Any]) -> Any:
        button = self.buttons[name] = widgets.Button(
            description=name, layout={"width": "auto", "margin": "2px 1em 2px 2px"}
        )
        button.on_click(lambda _: self._act(action))
        return button

    def _player(self, action: Callable[[], Any]) -> Any:
        """The browser keeps time, and merges its ticks while the kernel is busy."""
        player = widgets.Play(max=2**30, interval=400, show_repeat=False)
        player.observe(lambda tick: self._act(action) if tick.new > tick.old else None, "value")
        self.players.append(player)
        return player

    def _act(self, action: Callable[[], Any], redraw: bool = True) -> None:
        try:
            remark, style = action() or "", "opacity: 0.7"
            if redraw:
                self.refresh()
        except (RNAError, RingError) as error:
            remark, style = str(error), "color: #D55E00"
            for player in self.players:
                player.playing = False
        classes = "rna-message mathjax_ignore tex2jax_ignore"
        self.message.value = remark and tag("div", remark, style=style, classes=classes)

    def _node(self) -> Hashable:
        nodes, chosen = self.network.nodes, self.fields["node"].value
        if not isinstance(chosen, str):
            return nodes[chosen]  # type: ignore[no-any-return]
        readings: list[Any] = [chosen, chosen.strip()]
        with suppress(ValueError):
            indices = tuple(map(int, chosen.strip(" ()").split(",")))
            readings += [indices, indices[0]][: 1 + (len(indices) == 1)]
        return nodes[nodes.position(next((v for v in readings if v in nodes), chosen))]  # type: ignore[no-any-return]

    def _show_node(self) -> None:
        net, node, field = self.network, self._node(), self.fields
        place, wiring = net.nodes.position(node), net.parts.wiring
        value = net.ring.to_elements(self.session.history[-1][place : place + 1])[0]
        field["value"].value, field["bias"].value = map(self._editable, (value, net.bias[node]))
        # Listing a vast lattice's arcs would take longer than anything else here.
        sources = []
        if net.arc_count <= 2**22 or not self._pictures.is_lattice:
            sources = wiring.sources[wiring.starts[place] : wiring.starts[place + 1]].tolist()
        offered = [net.nodes[source] for source in dict.fromkeys(sources[: 20 * _LISTED])]
        if offered != self._offered:
            self._offered = offered
            field["from"].options = list(zip(names_of(offered), range(len(offered)), strict=True))
            field["from"].value = 0 if offered else None
        self._show_weight()

    def _editable(self, element: Any) -> str:
        return "" if is_vast(element) else self.network.ring.format(element)

    def _arc(self) -> tuple[Hashable, Hashable]:
        if (chosen := self.fields["from"].value) is None:
            raise NetworkError(f"There is no arc into {self._node()!r} to edit. Pick another node.")
        return self._offered[chosen], self._node()

    def _show_weight(self) -> None:
        net, text = self.network, ""
        with suppress(NetworkError):
            text = self._editable(net.weights[self._arc()])
        self.fields["weight"].value = text

    def _set_value(self) -> None:
        self.session.set_node(self._node(), self.fields["value"].value)

    def _set_bias(self) -> None:
        self.session.set_bias(self._node(), self.fields["bias"].value)

    def _set_weight(self) -> None:
        self.session.set_weight(*self._arc(), self.fields["weight"].value)

    def _set_ring(self) -> str:
        ring, activation = self.fields["ring"], self.fields["activation"]
        chosen = ring.value.strip() or self.network.ring
        remark = self.session.set_ring(chosen, activation.value.strip() or None)
        # An empty box offers all its suggestions again.
        ring.value, ring.placeholder, activation.value = "", str(self.network.ring), ""
        return remark

    def _set_schedule(self) -> None:
        field = self.fields["schedule"]
        self.session.set_schedule(field.value.strip() or self.session.schedule)
        field.value, field.placeholder = "", str(self.session.schedule)

    def _train(self) -> None:
        rate = self.fields["rate"].value.strip()
        options = {"rate": Rationals().convert(rate)} if rate else {}
        self.session.train(self.fields["epochs"].value, **options)
