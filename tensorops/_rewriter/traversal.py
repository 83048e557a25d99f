"""Walk a syntax tree. The ast module's own way would take half of the time to rewrite."""

import ast
import functools

_HOLDING_NO_CODE = {"ctx", "op", "ops", "id", "attr", "arg", "type_comment"}


@functools.cache
def fields_of(kind: type[ast.AST]) -> tuple[str, ...]:
    """Those that may hold nodes, other than operators and contexts."""
    names = () if kind is ast.Constant else kind._fields
    return tuple(name for name in names if name not in _HOLDING_NO_CODE)


def children(node: ast.AST) -> list[ast.AST]:
    """In the order of its fields."""
    found = []
    for name in fields_of(type(node)):  # type: ignore[arg-type]
        child = getattr(node, name, None)
        if type(child) is list:
            found += [each for each in child if isinstance(each, ast.AST)]
        elif isinstance(child, ast.AST):
            found.append(child)
    return found


def walk(*nodes: ast.AST) -> list[ast.AST]:
    """The nodes, and all that are inside them."""
    found = list(nodes)
    for node in found:
        if type(node) is not ast.Name and type(node) is not ast.Constant:
            found += children(node)
    return found
