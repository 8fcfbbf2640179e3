"""`rna run`: iterate a network from one state."""

import argparse
import json
from typing import Any

from rna.cli import states
from rna.cli.arguments import add_network_arguments, count, load_network
from rna.io.delimited import guard


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the options."""
    add_network_arguments(parser)
    parser.add_argument("--steps", type=count, default=1, metavar="N", help="default: 1")
    parser.add_argument(
        "--state",
        help='the start: "1,0,2" in node order, "a=1,b=2,*=0", one value for all nodes, JSON, '
        "or @FILE holding any of these (default: random)",
    )
    parser.add_argument(
        "--seed", type=count, default=0, metavar="N", help="of all that is random (default: 0)"
    )
    parser.add_argument("--trajectory", action="store_true", help="print every state on the way")


def execute(options: argparse.Namespace) -> None:
    """Run, and print the last state or all of them."""
    net, schedule = load_network(options)
    if options.state in (None, "random"):
        start = net.random_state(seed=options.seed)
    else:
        start = states.read_state(options.state, net)
    if options.trajectory:
        visited = net.trajectory(start, options.steps, schedule=schedule, seed=options.seed)
    else:
        visited = [net.run(start, options.steps, schedule=schedule, seed=options.seed)]
    explanation = net.explain()
    if options.json:
        report: dict[str, Any] = {
            **states.describe(net),
            "schedule": options.schedule,
            "seed": options.seed,
            "steps": options.steps,
            "path": explanation.path,
            "reason": explanation.reason,
            "start": states.as_json(start, net),
            "state": states.as_json(visited[-1], net),
        }
        if options.trajectory:
            report["trajectory"] = [states.as_json(state, net) for state in visited]
        print(json.dumps(report))
        return
    print(f"# {states.headline(net)}, step {options.steps:,}, on the {explanation.path} path")
    names = list(map(guard, states.node_names(net)))
    if options.trajectory:
        print("\t".join(["step", *names]))
        for step, state in enumerate(visited):
            print("\t".join([str(step), *states.as_text(state, net)]))
    else:
        print("\n".join(map("\t".join, zip(names, states.as_text(visited[0], net), strict=True))))
