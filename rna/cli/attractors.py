"""`rna attractors`: every cycle of a network's dynamics, with its basin."""

import argparse
import json
from typing import Any

import rings
from rna._base.errors import NetworkError, TooLargeError
from rna._base.limits import describe_count
from rna.cli import states
from rna.cli.arguments import add_network_arguments, count, load_network
from rna.dynamics import (
    Attractor,
    Attractors,
    SampledAttractors,
    attractors,
    cycles,
    sample_attractors,
)
from rna.dynamics.methods import METHODS
from rna.dynamics.results import spell_count
from rna.network import Network
from rna.schedules import Schedule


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
    search = parser.add_argument_group("searching")
    how = search.add_mutually_exclusive_group()
    how.add_argument("--method", choices=METHODS, default="auto", help="default: auto")
    how.add_argument("--samples", type=count, metavar="N", help="estimate from N random starts")
    search.add_argument("--seed", type=count, default=0, metavar="N", help="default: 0")
    search.add_argument("--period", type=count, metavar="N", help="only cycles of N states")
    search.add_argument("--time-limit", type=float, metavar="SECONDS", help="when to give up")


def _search(net: Network, schedule: Schedule, options: argparse.Namespace) -> Attractors:
    method, limit = options.method, options.time_limit
    if options.samples is not None:
        if options.period is not None:
            raise NetworkError("Sampling cannot aim at a period. Leave out --period or --samples.")
        return sample_attractors(
            net, options.samples, schedule, seed=options.seed, time_limit=limit
        )
    if options.period is None:
        return attractors(net, schedule, method=method, time_limit=limit)
    return cycles(net, options.period, schedule, method=method, time_limit=limit)


def _first_states(attractor: Attractor, limit: int) -> Any:
    if not limit:
        return attractor.states
    try:
        return attractor.first_states(limit)
    except TooLargeError:  # Cycles too long to tell apart still have a period and a basin.
        return []


def _exact(number: int | None) -> int | str | None:
    if number is None or states.is_json_number(number):
        return number
    return rings.Integers().format(number)


def execute(options: argparse.Namespace) -> None:
    """Find the attractors, and print those with the largest basins."""
    net, schedule = load_network(options)
    found = _search(net, schedule, options)
    shown = found[: options.limit or None]
    listed = [_first_states(attractor, options.state_limit) for attractor in shown]
    unsettled = found.unsettled if isinstance(found, SampledAttractors) else None
    if options.json:
        listing = [
            {
                "size": _exact(attractor.size),
                "period": _exact(attractor.period),
                "basin_size": _exact(attractor.basin_size),
                "share": attractor.share,
                "interval": attractor.interval,
                "states": [states.as_json(state, net) for state in cycle],
                "truncated": len(cycle) < attractor.size,
            }
            for attractor, cycle in zip(shown, listed, strict=True)
        ]
        report = {
            **states.describe(net),
            "schedule": options.schedule,
            "method": found.method,
            "complete": found.complete,
            "unsettled": unsettled,
            "count": _exact(found.count),
            "truncated": len(shown) < found.count,
            "attractors": listing,
        }
        print(json.dumps(report))
        return
    total = f"{'' if found.complete else 'at least '}{spell_count(found.count)}"
    noun = found.noun[found.count != 1] + (f" of period {options.period}" if options.period else "")
    print(f"# {states.headline(net)}: {total} {noun} ({found.method})")
    if unsettled:
        print(f"# {unsettled:,} of {options.samples:,} starts did not settle")
    print("# " + " ".join(states.node_names(net)))
    for number, (attractor, cycle) in enumerate(zip(shown, listed, strict=True), 1):
        print(f"attractor {number}: {attractor.describe()}")
        for state in cycle:
            print("  " + " ".join(states.as_text(state, net)))
        if left := attractor.size - len(cycle):
            print(f"  ... and {describe_count(left)} more; --state-limit 0 prints all")
    if left := found.count - len(shown):
        print(f"... and {describe_count(left)} more attractors; --limit 0 prints all")
