"""Conditions, as `where`, `supports` and `when` write them. Those that cannot mean what they say are refused."""

import ast

from kernrig.core.expressions import parse
from kernrig.spec.nodes import Node, Scalar


def read_conditions(node: Node, what: str = "where") -> list[Scalar]:
    return [read_condition(each, what) for each in node.listed()]


def read_condition(node: Node, what: str) -> Scalar:
    scalar = node.scalar(what)
    tree = parse(scalar.expression.text)
    if isinstance(tree, ast.Tuple | ast.List) or _is_word(tree):
        raise scalar.error(f"{what} must be true or false, and {scalar} is not; join conditions with 'and'")
    for part in ast.walk(tree):
        match part:
            case ast.BoolOp(values=values) if any(map(_is_word_or_number, values)):
                raise scalar.error(
                    f"{scalar} has a bare value beside 'and' or 'or'; compare each side, or write 'm in (1, 2)'"
                )
            case ast.Compare(comparators=[*between, _]) if any(map(_is_bitwise, between)):
                raise scalar.error(f"in {scalar}, & and | bind tighter than the comparisons; write 'and' and 'or'")
    return scalar


def _is_word(node: ast.expr) -> bool:
    return isinstance(node, ast.Constant) and isinstance(node.value, str)


def _is_word_or_number(node: ast.expr) -> bool:
    return isinstance(node, ast.Constant) and not isinstance(node.value, bool)


def _is_bitwise(node: ast.expr) -> bool:
    return isinstance(node, ast.BinOp) and isinstance(node.op, ast.BitAnd | ast.BitOr)
