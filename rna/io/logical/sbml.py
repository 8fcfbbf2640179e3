"""SBML-qual: Boolean and multi-valued logical models.

libSBML is not used: it is a large binary that recurses on nested formulas and expands entities.
"""

from __future__ import annotations

import re
from collections.abc import Hashable, Iterator, Mapping
from dataclasses import dataclass, field
from itertools import pairwise
from pathlib import Path
from typing import Any

from rna._base.errors import FileError
from rna._base.limits import MAX_LEVEL
from rna.formula import Formula, number
from rna.formula.tree import CONDITIONS
from rna.io.files import file_error, quoted
from rna.io.logical.model import StatedRule, build_model
from rna.io.options import Options
from rna.io.xml_reader import XmlReader
from rna.network import Network, logic

_COMPARISONS = {"eq": "eq", "neq": "ne", "lt": "lt", "leq": "le", "gt": "lt", "geq": "le"}
_SUMS = {"plus": ("add", logic.ZERO), "times": ("mul", logic.ONE)}
_CONNECTIVES = {"and": logic.TRUE, "or": logic.FALSE}
_COMMENTARY = ("annotation", "annotation-xml", "notes")


@dataclass
class _Element:
    """An XML element, with its names freed of their namespaces."""

    path: Path
    line: int
    tag: str
    attributes: dict[str, str]
    children: list[_Element] = field(default_factory=list)
    text: str = ""

    def all(self, *tags: str) -> Iterator[_Element]:
        """Yield the descendants along a path of tags."""
        for child in self.children:
            if child.tag == tags[0]:
                yield from child.all(*tags[1:]) if tags[1:] else [child]

    def error(self, cause: str) -> FileError:
        return file_error(self.path, self.line, cause)

    def required(self, name: str) -> str:
        if name not in self.attributes:
            raise self.error(f"this <{self.tag}> has no {name}. Give it one.")
        return self.attributes[name]

    def whole(self, text: str, what: str) -> int:
        if not (match := re.fullmatch(r"([-+]?[0-9]{1,18})(\.0*)?", text)):
            raise self.error(f"{what} is {quoted(text)}. Write a whole number.")
        return int(match[1])

    def level(self, name: str, highest: int = MAX_LEVEL) -> int:
        if not 0 <= (level := self.whole(self.required(name), name)) <= highest:
            raise self.error(f"{name} is {level:,}, but may be only 0 to {highest:,}. Mend it.")
        return level


class _Document(XmlReader):
    def __init__(self, path: Path) -> None:
        super().__init__(path)
        self.open = [_Element(path, 1, "", {})]

    def start(self, name: str, attributes: dict[str, str]) -> None:
        local = {key.rpartition(" ")[2]: value.strip() for key, value in attributes.items()}
        element = _Element(self.path, self.parser.CurrentLineNumber, name.rpartition(" ")[2], local)
        if element.tag not in _COMMENTARY:
            self.open[-1].children.append(element)
        self.open.append(element)
        self.text.clear()

    def end(self, name: str) -> None:
        self.open.pop().text = "".join(self.text).strip()
        self.text.clear()


def read_sbml(path: Path, options: Options) -> Network:
    """Read the species, named by their ids. One that is constant or has no rule is an input."""
    document = _Document(path)
    document.parse()
    (root,) = document.open[0].children
    species: dict[str, _Element] = {}
    for element in root.all("model", "listOfQualitativeSpecies", "qualitativeSpecies"):
        name = element.required("id")
        if (first := species.setdefault(name, element)) is not element:
            raise element.error(
                f"{quoted(name)} is declared twice, on lines {first.line} and {element.line}. "
                "Give each species its own id."
            )
    if not species:
        raise root.error(
            "it has no qualitative species, so it is not SBML-qual. Export the model as SBML-qual; "
            'for a graph, say which format it has, as in format="graphml".'
        )
    model = _Model(species)
    for transition in root.all("model", "listOfTransitions", "transition"):
        model.add(transition)
    radices = [highest + 1 for highest in model.highest]
    return build_model(path, list(species), radices, model.rules, options, model.attributes)


class _Model:
    """Gathers the rules. A species that states no highest level has the highest that is named."""

    def __init__(self, species: dict[str, _Element]) -> None:
        self.species = list(species.values())
        self.positions = {name: position for position, name in enumerate(species)}
        self.rules: dict[int, StatedRule] = {}
        self.highest = [
            element.level("maxLevel") if "maxLevel" in element.attributes else 1
            for element in self.species
        ]
        self.attributes: dict[Hashable, dict[str, Any]] = {}
        for position, (name, element) in enumerate(species.items()):
            if "name" in element.attributes:
                self.attributes[name] = {"name": element.attributes["name"]}
            if "initialLevel" in element.attributes:
                level = self.level(element, "initialLevel", position)
                self.attributes.setdefault(name, {})["initial_level"] = level

    def level(self, element: _Element, name: str, position: int) -> int:
        """Return a level that an element names for a species."""
        if "maxLevel" in self.species[position].attributes:
            return element.level(name, self.highest[position])
        self.highest[position] = max(self.highest[position], level := element.level(name))
        return level

    def position(self, element: _Element) -> int:
        if (name := element.required("qualitativeSpecies")) not in self.positions:
            raise element.error(f"there is no species {quoted(name)}. Declare it, or mend the id.")
        if element.attributes.get("transitionEffect") in ("consumption", "production"):
            raise element.error(
                "tokens are consumed or produced here, as in a Petri net. Only logical models, "
                "whose transitions assign levels, are read."
            )
        return self.positions[name]

    def add(self, transition: _Element) -> None:
        inputs = list(transition.all("listOfInputs", "input"))
        outputs = list(transition.all("listOfOutputs", "output"))
        declared = [self.position(element) for element in inputs]
        # In a formula, the id of an input or an output stands for its level.
        constants = {
            element.attributes["id"]: element.level(level)
            for elements, level in ((inputs, "thresholdLevel"), (outputs, "outputLevel"))
            for element in elements
            if element.attributes.keys() >= {"id", level}
        }
        terms = list(transition.all("listOfFunctionTerms", "functionTerm"))
        defaults = list(transition.all("listOfFunctionTerms", "defaultTerm"))
        if not terms and not defaults and not inputs:
            return
        if len(defaults) != 1 or not outputs:
            raise transition.error(
                "a transition needs an output and one <defaultTerm>, or its rule is unknown. "
                "Complete it, or remove it to make the species an input."
            )
        tests = [_as_test(_formula(term, self.positions, constants)) for term in terms]
        for output in outputs:
            position = self.position(output)
            name = quoted(output.attributes["qualitativeSpecies"])
            if position in self.rules:
                raise transition.error(
                    f"{name} has two transitions, on lines {self.rules[position].line} and "
                    f"{transition.line}. Keep one."
                )
            if self.species[position].attributes.get("constant") in ("true", "1"):
                if terms:
                    raise output.error(f"{name} is constant, yet has a rule. Remove one of them.")
                continue
            cases = [
                (test, number(self.level(term, "resultLevel", position)))
                for test, term in zip(tests, terms, strict=True)
            ]
            default = number(self.level(defaults[0], "resultLevel", position))
            self.rules[position] = StatedRule(_first(cases, default), transition.line, declared)


def _first(cases: list[tuple[Formula, Formula]], default: Formula) -> Formula:
    """Return the level of the first case that holds, as a formula that is not deep."""
    if len(cases) > 16:
        early, late = cases[: len(cases) // 2], cases[len(cases) // 2 :]
        is_early = Formula("or", *(test for test, _ in early))
        return Formula("where", is_early, _first(early, default), _first(late, default))
    for test, level in reversed(cases):
        default = Formula("where", test, level, default)
    return default


def _as_test(formula: Formula) -> Formula:
    return formula if formula.op in CONDITIONS else Formula("ne", formula, logic.ZERO)


def _as_term(formula: Formula) -> Formula:
    return logic.indicator(formula) if formula.op in CONDITIONS else formula


def _formula(term: _Element, positions: Mapping[str, int], constants: Mapping[str, int]) -> Formula:
    """Read a function term's MathML, without recursion."""
    elements = [child for math in term.all("math") for child in math.children]
    if len(elements) != 1:
        raise term.error("this <functionTerm> needs one formula in <math>. Give it one.")
    for element in elements:
        elements.extend(element.children[element.tag == "apply" :])
    formulas: dict[int, Formula] = {}
    for element in reversed(elements):
        if element.tag == "apply" and element.children:
            args = [formulas[id(child)] for child in element.children[1:]]
            formula = _applied(element.children[0], args)
        elif element.tag == "semantics" and len(element.children) == 1:
            formula = formulas[id(element.children[0])]
        elif element.tag in ("true", "false"):
            formula = logic.TRUE if element.tag == "true" else logic.FALSE
        elif element.tag == "cn" and not element.children:
            formula = number(element.whole(element.text, "this number"))
        elif element.tag == "ci" and element.text in positions:
            formula = logic.regulator(positions[element.text])
        elif element.tag == "ci" and element.text in constants:
            formula = number(constants[element.text])
        elif element.tag == "ci":
            raise element.error(
                f"{quoted(element.text)} is neither a species nor an input with a thresholdLevel. "
                "Declare it, or mend the name."
            )
        else:
            raise _unknown(element, "")
        formulas[id(element)] = formula
    return formulas[id(elements[0])]


def _applied(operator: _Element, args: list[Formula]) -> Formula:
    tag, tests, terms = operator.tag, list(map(_as_test, args)), list(map(_as_term, args))
    if tag in _CONNECTIVES:
        return Formula(tag, *tests) if args else _CONNECTIVES[tag]
    if tag in _SUMS:
        return Formula(_SUMS[tag][0], *terms) if args else _SUMS[tag][1]
    if tag in _COMPARISONS and len(args) > 1:
        pairs = pairwise(terms[::-1] if tag in ("gt", "geq") else terms)
        return Formula("and", *(Formula(_COMPARISONS[tag], *pair) for pair in pairs))
    match tag, len(args):
        case "xor", _:
            return _parity(tests)
        case "not", 1:
            return Formula("not", *tests)
        case "implies", 2:
            return Formula("or", Formula("not", tests[0]), tests[1])
        case "minus", 1 | 2:
            return Formula("sub", *[logic.ZERO, *terms][-2:])
    raise _unknown(operator, f" of {len(args)} arguments")


def _parity(tests: list[Formula]) -> Formula:
    if len(tests) < 2:
        return tests[0] if tests else logic.FALSE
    halves = tests[: len(tests) // 2], tests[len(tests) // 2 :]
    return Formula("ne", *(logic.indicator(_parity(half)) for half in halves))


def _unknown(element: _Element, detail: str) -> FileError:
    return element.error(
        f"<{element.tag:.60}>{detail} is not read. Rules may use and, or, xor, not, implies, "
        "comparisons, plus, minus and times."
    )
