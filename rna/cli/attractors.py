"""`rna attractors`: every cycle of a network's dynamics, with its basin."""

import argparse
import json
from itertools import islice

from rna.cli import states
from rna.cli.arguments import add_network_arguments, count, load_network
from rna.dynamics import attractors


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the options."""
    add_network_arguments(parser)
    for option, default, what in (
        ("--limit", 20, "attractors"),
        ("--state-limit", 100, "states of each"),
    ):
        parser.add_argument(
            option,
            type=count,
            default=default,
            metavar="N",
            help=f"print at most N {what}; 0 prints all (default: {default})",
        )


def execute(options: argparse.Namespace) -> None:
    """Find the attractors, and print those with the largest basins."""
    net, schedule = load_network(options)
    found = attractors(net, schedule=schedule)
    shown = list(islice(found, min(options.limit or found.count, found.count)))
    cycles = [attractor.states[: options.state_limit or None] for attractor in shown]
    if options.json:
        listing = [
            {
                "period": attractor.period,
                "basin_size": attractor.basin_size,
                "states": [states.as_json(state, net) for state in cycle],
                "truncated": len(cycle) < attractor.size,
            }
            for attractor, cycle in zip(shown, cycles, strict=True)
        ]
        report = {
            **states.describe(net),
            "schedule": options.schedule,
            "method": found.method,
            "complete": found.complete,
            "count": found.count,
            "truncated": len(shown) < found.count,
            "attractors": listing,
        }
        print(json.dumps(report))
        return
    total = f"{'' if found.complete else 'at least '}{found.count:,}"
    print(f"# {states.headline(net)}: {total} attractor{'s' * (found.count != 1)} ({found.method})")
    print("# " + " ".join(states.node_names(net)))
    for number, (attractor, cycle) in enumerate(zip(shown, cycles, strict=True), 1):
        facts = {"period": attractor.period, "basin": attractor.basin_size}
        known = [f"{name} {value:,}" for name, value in facts.items() if value is not None]
        print(f"attractor {number}: {', '.join(known) or f'{attractor.size:,} states'}")
        for state in cycle:
            print("  " + " ".join(states.as_text(state, net)))
        if len(cycle) < attractor.size:
            print(f"  ... and {attractor.size - len(cycle):,} more; --state-limit 0 prints all")
    if len(shown) < found.count:
        print(f"... and {found.count - len(shown):,} more attractors; --limit 0 prints all")
