"""Contrasts such as `B[emphasis=speed] - B[emphasis=accuracy]`. They are parsed as data, and never run as code."""

import ast
import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from cogfit_science.files import cells
from cogfit_science.inference.bayes.cells import Cell, PopulationCells, averaged
from cogfit_science.numerics.arrays import Floats
from cogfit_science.specs.errors import InputError, choices, quoted

_NUMBER = r"(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?"
_LEVELS = r"\[(?P<levels>(?:`[^`]*`|[^]`])*)\]"
_ASSIGNMENT = re.compile(r"\s*(`[^`]*`|[^=,`]+?)\s*=\s*(`[^`]*`|[^=`]*?)\s*(?:,|$)(?=[^,]*=|`|$)")
_OPERATORS = {ast.Add: np.add, ast.Sub: np.subtract, ast.Mult: np.multiply, ast.Div: np.divide}
_FUNCTIONS = {"log": np.log, "exp": np.exp}
_GRAMMAR = (
    "A contrast joins cells such as B[emphasis=speed], terms such as B:emphasis[speed] and numbers, "
    "with +, -, *, /, parentheses, log() and exp()."
)


class Expression(NamedTuple):
    tree: ast.expr
    operands: dict[str, Cell | float]
    """They are by the names that stand for them in the tree."""

    @property
    def cells(self) -> list[Cell]:
        return [operand for operand in self.operands.values() if isinstance(operand, Cell)]

    def values(self, source: PopulationCells, means: Floats) -> Floats:
        """Returns the contrast for each row of the population's means."""
        operands = {
            name: operand.values(source.model, means) if isinstance(operand, Cell) else np.full(len(means), operand)
            for name, operand in self.operands.items()
        }
        with np.errstate(all="ignore"):
            return _evaluate(self.tree, operands)


def parse(text: str, source: PopulationCells, at: Sequence[str]) -> Expression:
    terms, operands = source.terms, dict[str, Cell | float]()
    known = "|".join(map(re.escape, sorted(terms, key=len, reverse=True))) or "(?!)"
    operand = (
        rf"(?P<term>{known})(?![\w:\[])|(?P<number>{_NUMBER})|(?:log|exp)(?=\s*\()"
        rf"|(?P<name>[^\W\d]\w*)(?:(?P<unknown>:[^\s+*/-]*)|\s*{_LEVELS})?"
    )

    def named(match: re.Match[str]) -> str:
        if match["unknown"]:
            others = choices(match[0], terms) if terms else "The fit has no formula."
            raise InputError(f"There is no such term as {quoted(match[0])}. {others}", at=at)
        if match["name"]:
            value: Cell | float = _cell(match["name"], _assignments(match["levels"] or "", at), source, at)
        elif match["term"] or match["number"]:
            value = terms[match["term"]] if match["term"] else float(match["number"])
        else:
            return match[0]
        operands[name := f"x{len(operands)}"] = value
        return f" {name} "

    if text.count("[") != text.count("]") and "`" not in text:
        raise InputError(f"Cannot read {quoted(text)}, whose brackets do not match.", at=at)
    arithmetic = " ".join(re.sub(operand, named, text.replace("\N{MINUS SIGN}", "-")).split())
    try:
        if not re.fullmatch(r"[\w ()*/+-]*", arithmetic):
            raise SyntaxError
        expression = Expression(ast.parse(arithmetic, mode="eval").body, operands)
        _evaluate(expression.tree, dict.fromkeys(operands, np.zeros(0)))
    except SyntaxError:
        raise InputError(f"Cannot read {quoted(text)}. {_GRAMMAR}", at=at) from None
    if not expression.cells:
        raise InputError(f"{quoted(text)} names no parameter. {_GRAMMAR}", at=at)
    return expression


def _evaluate(tree: ast.expr, operands: Mapping[str, Floats]) -> Floats:
    value: Floats
    match tree:
        case ast.Name(name) if name in operands:
            value = operands[name]
        case ast.UnaryOp(ast.USub() | ast.UAdd() as sign, operand):
            value = _evaluate(operand, operands) * (-1 if isinstance(sign, ast.USub) else 1)
        case ast.BinOp(left, operator, right) if type(operator) in _OPERATORS:
            value = _OPERATORS[type(operator)](_evaluate(left, operands), _evaluate(right, operands))
        case ast.Call(ast.Name(name), [argument], []) if name in _FUNCTIONS:
            value = _FUNCTIONS[name](_evaluate(argument, operands))
        case _:
            raise SyntaxError
    return value


def _assignments(text: str, at: Sequence[str]) -> dict[str, str]:
    """Reads what is within a cell's brackets."""
    matches = list(_ASSIGNMENT.finditer(text))
    assignments = {match[1].strip("`"): match[2].strip("`") for match in matches}
    if "".join(match[0] for match in matches).strip() != text.strip() or len(assignments) < len(matches):
        message = f"Cannot read {quoted(f'[{text}]')}. Name each variable once, as in [emphasis=speed, group=old]."
        raise InputError(message, at=at)
    return assignments


def _cell(name: str, assignments: Mapping[str, str], source: PopulationCells, at: Sequence[str]) -> Cell:
    """Returns the average of the cells that have the levels named."""
    if name not in source.model.names:
        message = f"{quoted(name)} is not a parameter of {source.model.name}. {choices(name, source.model.names)}"
        raise InputError(message, at=at)
    covariates = source.covariates(name)
    numbers = {
        variable: _number(variable, text, at) for variable, text in assignments.items() if variable in covariates
    }
    with np.errstate(all="ignore"):
        every = chosen = source.of(name, numbers)
    for factor, level in assignments.items():
        if factor in numbers:
            continue
        if factor not in every[0].levels:
            variables = [*every[0].levels, *covariates]
            others = choices(factor, variables) if variables else "It has no formula."
            raise InputError(f"In this fit, {name} does not depend on {quoted(factor)}. {others}", at=at)
        levels = list(dict.fromkeys(cell.levels[factor] for cell in every))
        spelled = level if level in levels else {cells.folded(each): each for each in levels}.get(cells.folded(level))
        if spelled is None:
            raise InputError(f"{quoted(factor)} has no level {quoted(level)}. {choices(level, levels)}", at=at)
        if not (chosen := [cell for cell in chosen if cell.levels[factor] == spelled]):
            raise InputError(f"No trial has that combination of levels, so {name} has no such cell.", at=at)
    return averaged(chosen)


def _number(variable: str, text: str, at: Sequence[str]) -> float:
    if not re.fullmatch(f"[-+]?{_NUMBER}", text):
        raise InputError(f"{quoted(variable)} is a covariate, so it takes a number; got {quoted(text)}.", at=at)
    return float(text)
