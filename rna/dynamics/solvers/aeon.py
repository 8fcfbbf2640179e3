"""Asynchronous attractors of a Boolean network, by AEON's symbolic search."""

from __future__ import annotations

from typing import Any

from rna._base.deadlines import run_with_alarm
from rna._base.errors import TooLargeError
from rna._base.extras import require
from rna._base.limits import MAX_DIAGRAM_NODES, MAX_RULE_LENGTH
from rna.dynamics.listings import Listing
from rna.dynamics.solvers.diagrams import diagram_of
from rna.dynamics.solvers.encoding import Encoding, Logic, Question
from rna.dynamics.solvers.layout import Layout
from rna.schedules import synchronous

METHOD = "AEON"
_WORTH_REORDERING = 12
_BASIN_NODES = 2**15


class _Text(Logic):
    true, false = "true", "false"

    def both(self, a: str, b: str) -> str:
        return b if a is self.true else _short(f"({a}&{b})")

    def either(self, a: str, b: str) -> str:
        return _short(f"({a}|{b})")

    def negated(self, a: str) -> str:
        return a[1:] if a[0] == "!" else f"!{a}"


def _short(text: str) -> str:
    if len(text) > MAX_RULE_LENGTH:
        raise TooLargeError("A node has too many sources for its rule to be spelled out for AEON.")
    return text


def terminal_sets(encoding: Encoding) -> tuple[Listing, list[Listing]]:
    """Return the fixed points, and the states of each other attractor."""
    net, letters, text = encoding.net, encoding.letters, _Text()
    if max(encoding.widths, default=0) > 1:
        node = net.nodes[encoding.widths.index(max(encoding.widths))]
        raise TooLargeError(f"AEON takes Boolean networks, and node {node!r} has more values.")
    stages = net.stages(synchronous)
    layout = Layout(encoding, sum(encoding.widths) > _WORTH_REORDERING)
    state = [
        {own[0]: f"!v{v}", own[1]: f"v{v}"} if len(own) == 2 else {own[0]: text.true}
        for v, own in enumerate(letters)
    ]
    outputs = encoding.after(text, state, stages)
    rules = {
        f"v{v}": outputs[v].get(letters[v][1], text.false)
        for v in layout.order
        if encoding.widths[v]
    }
    wiring = net.parts.wiring
    arcs = {*zip(wiring.sources.tolist(), wiring.targets().tolist(), strict=True)}
    arcs.update((v, v) for v in net.parts.inputs)
    # Regulations of unknown sign and effect, since AEON rejects any that the rules contradict.
    regulations = [f"v{u} -?? v{v}" for u, v in arcs if encoding.widths[u] and encoding.widths[v]]
    # AEON's own search for fixed points is slower, and panics when it is interrupted.
    fixed = diagram_of(layout, Question(stages), MAX_DIAGRAM_NODES)
    others = run_with_alarm(_search, rules, regulations, fixed.data_bytes()) if rules else []
    return layout.listing(fixed, METHOD), [layout.listing(states, METHOD) for states in others]


def _search(rules: dict[str, str], regulations: list[str], fixed_points: bytes) -> list[Any]:
    """Set the fixed points and their basins aside first, as AEON would take them one by one."""
    aeon = require("biodivine_aeon", "solvers")
    network = aeon.BooleanNetwork(list(rules), regulations, None, list(rules.values()))
    graph, basin_of = aeon.AsynchronousGraph(network), aeon.Reachability.backward_superset
    # Constants spread downstream, and no attractor lies outside the values that they force.
    forced = aeon.Percolation.percolate_subspace(graph, {})
    context, rest = graph.symbolic_context(), graph.mk_subspace(forced)
    graph = graph.restrict(rest) if forced else graph
    fixed = aeon.ColoredVertexSet(context, aeon.Bdd(context.bdd_variable_set(), fixed_points))
    try:
        rest = rest.minus(basin_of({"graph": graph, "max_symbolic_size": _BASIN_NODES}, fixed))
    except InterruptedError:
        rest = aeon.Attractors.transition_guided_reduction(graph)
        rest = rest.minus(basin_of(graph.restrict(rest), fixed))
    others = [] if rest.is_empty() else aeon.Attractors.attractors(graph, rest)
    return [states.to_bdd() for states in others]
