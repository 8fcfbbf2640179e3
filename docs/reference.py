"""Writes reference.md from the docstrings of the public names."""

import inspect
import re
from functools import cached_property
from importlib import import_module
from pathlib import Path

MODULES = "rings rna rna.activations rna.schedules rna.models rna.damage rna.estimators rna.viz"
PAGE = Path(__file__).with_suffix(".md")
# Other layers use these members, but they are not promised to users.
INTERNAL = {"from_parts", "with_parts", "read_states", "stages", "rule", "item"}
HEADING = """# API reference

`make reference` writes this page from the docstrings. `help()` shows them with their examples.
"""


class Shown(str):
    __repr__ = str.__str__


def signature(function):
    """Return the parameters without their types, which the source has."""
    found = inspect.signature(function)
    parameters = [
        p.replace(annotation=p.empty, default=default_of(p))
        for p in found.parameters.values()
        if p.name not in ("self", "cls")
    ]
    return str(inspect.Signature(parameters))


def default_of(parameter):
    is_function = inspect.isfunction(parameter.default)
    return Shown(parameter.default.__name__) if is_function else parameter.default


def prose(value):
    paragraphs = inspect.cleandoc(value.__doc__ or "").split("\n\n")
    text = "\n\n".join(p for p in paragraphs if not p.startswith(">>>"))
    pieces = re.split(r"(`[^`]*`|^    .*$)", text, flags=re.MULTILINE)
    pieces[::2] = (re.sub(r"([*<_])", r"\\\1", piece) for piece in pieces[::2])
    return "".join(pieces)


def members(kind, public):
    """Yield a line for each documented member, unless a public base class lists it."""
    inherited = {name for base in kind.__mro__[1:] if base in public for name in dir(base)}
    ours = [base for base in kind.__mro__ if base.__module__.startswith(("rna.", "rings."))]
    for name in sorted({name for base in ours for name in vars(base)} - inherited - INTERNAL):
        member = inspect.getattr_static(kind, name)
        is_attribute = isinstance(member, property | cached_property)
        if name[0] != "_" and (is_attribute or inspect.isroutine(member)) and member.__doc__:
            call = "" if is_attribute else signature(getattr(kind, name))
            summary = " ".join(prose(member).split("\n\n")[0].split())
            yield f"- `{name}{call}`: {summary}"


def page():
    modules = [import_module(name) for name in MODULES.split()]
    values = [(m, name, getattr(m, name)) for m in modules for name in sorted(m.__all__)]
    public = {value for _, _, value in values if inspect.isclass(value)}
    blocks = [HEADING.strip()]
    for module in modules:
        blocks += [f"## {module.__name__}", prose(module).split("\n\n")[0]]
        constants = []
        for name, value in ((name, value) for m, name, value in values if m is module):
            if inspect.isclass(value):
                built = inspect.isfunction(value.__init__) and not issubclass(value, Exception)
                blocks += [f"### {name}", f"`class {name}{signature(value) if built else ''}`"]
                blocks += [prose(value), "\n".join(members(value, public))]
            elif inspect.isroutine(value):
                blocks += [f"### {name}", f"`{name}{signature(value)}`", prose(value)]
            elif not inspect.ismodule(value):
                constants.append(f"`{name}`")
        if constants:
            blocks += ["### Ready-made values", ", ".join(constants)]
    return "\n\n".join(filter(None, blocks)) + "\n"


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
