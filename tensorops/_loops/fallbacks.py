"""The Python that each step stands for. It runs in a frame with the user's function and line.

So whatever the machine declines has Python's own result, error, warnings and traceback. The frame's
locals are a view of the registers. There ``@0`` is the first operand and ``@=0`` the first result.
"""

import ast
from types import CodeType
from typing import Any

from tensorops._loops.program import Program, Step
from tensorops._rewriter.compiler import compiled_again
from tensorops._rewriter.nodes import LOAD, STORE

_COMPARISONS = {kind.__name__ for kind in ast.cmpop.__subclasses__()}


def _load(name: Any) -> Any:
    return ast.Name(f"@{name}", LOAD)


def _store(name: Any) -> Any:
    return ast.Name(f"@={name}", STORE)


def _operation(op: str, x: Any, y: Any) -> ast.expr:
    node = getattr(ast, op)()
    return ast.Compare(x, [node], [y]) if op in _COMPARISONS else ast.BinOp(x, node, y)


def _key(detail: Any, operands: list[Any]) -> Any:
    form, is_tuple = detail
    parts: list[ast.expr] = []
    for shift in form:
        if shift is None:
            parts.append(ast.Slice(*operands[:3]))
        elif shift:
            op = "Add" if shift > 0 else "Sub"
            parts.append(_operation(op, operands[0], ast.Constant(abs(shift))))
        else:
            parts.append(operands[0])
        operands = operands[3 if shift is None else 1 :]
    return ast.Tuple(parts, LOAD) if is_tuple else parts[0]


def _jump_if(test: ast.expr, sense: bool) -> ast.stmt:
    jump: list[ast.stmt] = [ast.Assign([_store("jump")], ast.Constant(True))]
    return ast.If(test if sense else ast.UnaryOp(ast.Not(), test), jump, [])


def _statements(step: Step) -> list[ast.stmt]:
    operands = [_load(place) for place in range(len(step.operands))]
    results = [_store(place) for place in range(len(step.results))]
    x, y, *_ = *operands, _load(0), _load(0)
    detail, value = step.detail, x
    match step.instruction:
        case "binary":
            value = _operation(detail, x, y)
        case "unary":
            value = ast.UnaryOp(getattr(ast, detail)(), x)
        case "update":
            return [ast.AugAssign(ast.Name("@0", STORE), getattr(ast, detail)(), y)]
        case "branch":
            return [_jump_if(_operation(detail[0], x, y), detail[1])]
        case "test":
            return [_jump_if(x, detail)]
        case "attribute" | "method":
            value = ast.Attribute(x, detail, LOAD)
        case "set_attribute":
            return [ast.Assign([ast.Attribute(x, detail, STORE)], y)]
        case "item":
            value = ast.Subscript(x, _key(detail, operands[1:]), LOAD)
        case "set_item":
            return [ast.Assign([ast.Subscript(x, _key(detail, operands[2:]), STORE)], y)]
        case "call":
            count = len(operands) - len(detail)
            value = ast.Call(x, operands[1:count], list(map(ast.keyword, detail, operands[count:])))
        case "spread":
            *arguments, items, named = operands[1:]
            value = ast.Call(x, [*arguments, ast.Starred(items, LOAD)], [ast.keyword(None, named)])
        case "unpack":
            results = [ast.Tuple(results, STORE)]
        case "iterate":
            items = ast.Call(x, operands[1:], []) if detail else x
            results, value = results[:1], ast.Call(_load("iter"), [items], [])
        case "next":
            item = ast.NamedExpr(_store("item"), ast.Call(_load("next"), [x, _load("end")], []))
            taken = _jump_if(ast.Compare(item, [ast.IsNot()], [_load("end")]), True)
            target = results[0] if len(results) == 1 else ast.Tuple(results, STORE)
            taken.body.append(ast.Assign([target], _load("item")))  # type: ignore[attr-defined]
            return [taken]
        case name if name != "move":  # the others decline only for an unbound name
            return [ast.Expr(ast.Tuple(operands, LOAD))]
    return [ast.Assign(results, value)]


def fallback(program: Program, key: int) -> CodeType:
    """For the step of that index. For ``~index``, code at the same place that only raises."""
    step = program.steps[max(key, ~key)]
    body = _statements(step) if key >= 0 else [ast.Expr(ast.Call(_load("raise"), [], []))]
    node, function = step.node, program.scope.code
    # Counting from line 0 gives the user's line to the code's very start too, where signals come.
    place = ast.Pass(
        lineno=0,
        col_offset=node.col_offset,
        end_lineno=node.end_lineno - node.lineno,
        end_col_offset=node.end_col_offset,
    )
    module = ast.fix_missing_locations(ast.Module([ast.copy_location(body[0], place)], []))
    code = compiled_again(module, function.co_filename).replace(
        co_name=function.co_name, co_qualname=function.co_qualname, co_firstlineno=node.lineno + 1
    )
    return program.fallbacks.setdefault(key, code)
