"""The one widget."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from rna._base.errors import NetworkError
from rna.network import Network
from rna.schedules import Schedule
from rna.viz.widget.session import Session

if TYPE_CHECKING:
    from rna.viz.widget.controls import Explorer


def explore(
    net: Network,
    *given: Any,
    state: Any = None,
    X: Any = None,
    D: Any = None,
    schedule: Schedule | str | None = None,
    seed: int = 0,
    **options: Any,
) -> Explorer:
    """Return a widget that steps, plays, edits and trains a network. `.network` gives it back.

    Call it as explore(net), explore(net, state) or explore(mlp, X, D). `options`, such as rate and
    momentum, go to `rna.train`.

    >>> from rna import models
    >>> explorer = explore(models.elementary(90, 5), [0, 0, 1, 0, 0])
    >>> explorer.buttons["Step"].click()
    >>> explorer.time, explorer.state.tolist()
    (1, [0, 1, 0, 1, 0])
    """
    from rna.viz.widget.controls import Explorer

    if len(given) == 1 and state is None:
        (state,) = given
    elif len(given) == 2 and X is None and D is None:
        X, D = given
    elif given:
        raise NetworkError("Call explore(net), explore(net, state) or explore(mlp, X, D).")
    if (X is None) != (D is None):
        raise NetworkError("Training needs both the patterns X and their targets D.")
    return Explorer(Session(net, state, None if X is None else (X, D), schedule, seed, **options))
