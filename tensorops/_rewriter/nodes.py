"""Make syntax nodes that have another's place in the source, so that errors keep their lines."""

import ast
from typing import Any, TypeVar

from tensorops._rewriter.compiler import HELPERS

Node = TypeVar("Node", bound=ast.AST)
LOAD, STORE = ast.Load(), ast.Store()
# The place of a step that ends a block. On a line, it would hide a last branch from coverage.py.
NOWHERE = ast.Pass(lineno=-1, end_lineno=-1, col_offset=-1, end_col_offset=-1)


def at(place: Any, node: Node) -> Node:
    """The node, put where `place` is."""
    target: Any = node
    target.lineno, target.col_offset = place.lineno, place.col_offset
    target.end_lineno, target.end_col_offset = place.end_lineno, place.end_col_offset
    return node


def at_start(place: Any, node: Node) -> Node:
    """Python gives a method's call the last line of its name, which this keeps the first."""
    target: Any = node
    target.lineno = target.end_lineno = place.lineno
    target.col_offset = target.end_col_offset = place.col_offset
    return node


def from_name_on(attribute: ast.Attribute, whole: ast.expr) -> ast.expr:
    """The place that Python gives a use of an attribute: its name's, if that is on a later line."""
    if attribute.lineno == attribute.end_lineno:
        return whole
    place = at(whole, ast.Constant(None))
    place.lineno = attribute.end_lineno or whole.lineno
    place.col_offset = max((attribute.end_col_offset or 0) - len(attribute.attr), 0)
    return place


def changed(node: Node, **fields: Any) -> Node:
    """A copy with other fields. The original stays, since a loop's plain form uses it."""
    copy = type(node).__new__(type(node))
    vars(copy).update(vars(node), **fields)
    return copy


def member(place: Any, name: str, context: ast.expr_context = LOAD) -> ast.Attribute:
    """An attribute of the helpers."""
    return at_start(place, ast.Attribute(at_start(place, ast.Name(HELPERS, LOAD)), name, context))


def helper(place: Any, name: str, *args: Any) -> ast.expr:
    """A call of one. Arguments that are not nodes are constants."""
    nodes = [each if isinstance(each, ast.expr) else at(place, ast.Constant(each)) for each in args]
    return at(place, ast.Call(member(place, name), nodes, []))


def step(place: Any, name: str, *args: Any) -> ast.stmt:
    """The same as a statement."""
    return at_start(place, ast.Expr(helper(at_start(place, ast.Constant(None)), name, *args)))


def load(place: Any, name: str) -> ast.Name:
    """A read of the variable."""
    return at(place, ast.Name(name, LOAD))


def assign(place: Any, name: str, value: ast.expr) -> ast.stmt:
    """``name = value``."""
    return at(place, ast.Assign([at(place, ast.Name(name, STORE))], value))


def guarded(body: list[ast.stmt], last: ast.stmt) -> ast.stmt:
    """``try: body`` and ``finally: last``."""
    return at(last, ast.Try(body, [], [], [last]))
