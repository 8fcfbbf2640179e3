"""Runs benchmarks, and rewrites the rows of whole topics in docs/performance.md.

A topic is a module here with a TITLE, whose functions named bench_* yield rows.
`topic:name` runs bench_name alone, and only prints.
"""

import importlib
import re
import subprocess
import sys
from pathlib import Path

HERE = Path(__file__).parent
PAGE = HERE.parent / "docs" / "performance.md"
HEADER = "| Work | rna | Peer | Ratio | Target (must / goal) |\n|---|---|---|---|---|\n"


def run(argument):
    topic, _, only = argument.partition(":")
    module, lines = importlib.import_module(f"benchmarks.{topic}"), []
    for name, function in vars(module).items():
        if name.startswith("bench_") and only in ("", name.removeprefix("bench_")):
            for row in function():
                lines.append(f"| {' | '.join(row.cells())} |\n")
                print(lines[-1], end="", flush=True)
    if not only:
        write(f"| **{module.TITLE}** | | | | |\n", lines)


def write(heading, lines):
    before, after = PAGE.read_text().split(HEADER)
    table, rest = re.fullmatch(r"((?:\|.*\n)*)((?s:.*))", after).groups()
    sections = {
        part.splitlines(True)[0]: part for part in re.split(r"(?m)^(?=\| \*\*)", table) if part
    }
    sections[heading] = heading + "".join(lines)
    PAGE.write_text(before + HEADER + "".join(sections.values()) + rest)


def main(arguments):
    if len(arguments) == 1:
        return run(arguments[0])
    topics = [path.stem for path in sorted(HERE.glob("*.py")) if "\nTITLE = " in path.read_text()]
    # A process for each, so that one peer's threads and memory never weigh on another topic.
    for argument in arguments or topics:
        subprocess.run([sys.executable, "-m", "benchmarks", argument], check=True)


main(sys.argv[1:])
