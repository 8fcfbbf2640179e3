"""The `rna` command. A subcommand is a module with `add_arguments` and `execute`."""

import argparse
import io
import logging
import os
import re
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib import import_module
from typing import NoReturn

COMMANDS = {
    "run": "run a network for some steps, and print its state",
    "attractors": "list a network's attractors and their basins",
    "train": "learn one column of a table from the others",
    "check": "prove or refute a hand-derived derivative",
    "maxcut": "seek a graph's maximum cut, by annealing",
}

# Arguments that messages name, and their spelling here.
_KEYWORD = re.compile(
    r"\b(weight_key|source_key|target_key|layout|separator|decimal|encoding|format|alphabet|time_limit|method|rate|seed)="
    r'(?:"([^"]*)")?'
)


class _UsageError(Exception):
    """The command line itself is wrong."""


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise _UsageError(f"{message}. See '{self.prog} --help'.")


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a command line and return its exit status: 1 for bad input, 2 for bad usage."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # A terminal may lack a name's letters.
    try:
        status = _execute(sys.argv[1:] if arguments is None else arguments)
        sys.stdout.flush()
    except _UsageError as error:
        return _fail(str(error), 2)
    except KeyboardInterrupt:
        return _fail("interrupted.", 130)
    except BrokenPipeError:
        # Python flushes once more at exit, which would fail aloud.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except MemoryError:
        return _fail("out of memory. Try a smaller network, or fewer steps.", 1)
    except (OSError, UnicodeError) as error:
        return _fail(str(error), 1)
    return status


def _execute(arguments: Sequence[str]) -> int:
    parser = _Parser(prog="rna", description="Neural networks over any ring.")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name, summary in COMMANDS.items():
        command = commands.add_parser(name, help=summary, description=summary.capitalize() + ".")
        if name in arguments[:1]:  # Only the chosen command pays for its imports.
            module = import_module(f"{__name__}.{name}")
            module.add_arguments(command)
    options = parser.parse_args(_with_negative_values(arguments))

    from rings import RingError
    from rna._base.errors import RNAError

    try:
        with _notes() as notes:
            status = module.execute(options)
    except (RNAError, RingError) as error:
        return _fail(_KEYWORD.sub(_as_option, str(error)).replace("weighted=False", "--unweighted"))
    # After the work, so that a failure is a single line.
    sys.stdout.flush()
    for note in notes:
        print(f"rna: {_one_line(note)}", file=sys.stderr)
    return status or 0


def _with_negative_values(arguments: Sequence[str]) -> list[str]:
    """Join values such as -1,1 and -x to their options, or argparse takes them for options."""
    joined: list[str] = []
    for argument in arguments:
        is_value = re.match(r"-(?!-|h$)", argument)
        if is_value and joined and re.fullmatch(r"--[\w-]+", joined[-1]):
            joined[-1] += "=" + argument
        else:
            joined.append(argument)
    return joined


@contextmanager
def _notes() -> Iterator[list[str]]:
    """Collect what the library logs about the choices that it makes."""
    notes: list[str] = []

    class Collector(logging.Handler):
        def emit(self, record: logging.LogRecord) -> None:
            notes.append(record.getMessage())

    logger, handler = logging.getLogger("rna"), Collector()
    level = logger.level
    logger.addHandler(handler)
    logger.setLevel(logging.INFO)
    try:
        yield notes
    finally:
        logger.removeHandler(handler)
        logger.setLevel(level)


def _as_option(match: re.Match[str]) -> str:
    option = "--" + match[1].replace("_", "-") + "=" * match.string[match.end() :][:1].isdigit()
    return option if match[2] is None else f'{option} "{match[2]}"'


def _one_line(message: str) -> str:
    return " ".join(message.splitlines())


def _fail(message: str, status: int = 1) -> int:
    print(f"rna: error: {_one_line(message)}", file=sys.stderr)
    return status
