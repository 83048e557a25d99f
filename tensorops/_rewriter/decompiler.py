"""A syntax tree for straight-line code that has no source, as at the interactive prompt."""

import ast
import dis
import inspect
from types import CodeType
from typing import Any

from tensorops._rewriter.sources import Source

_SKIPPED = {"RESUME", "COPY_FREE_VARS", "NOP", "PRECALL", "PUSH_NULL", "EXTENDED_ARG"}
_BINARY = {
    "+": ast.Add, "-": ast.Sub, "*": ast.Mult, "/": ast.Div, "//": ast.FloorDiv, "%": ast.Mod,
    "**": ast.Pow, "&": ast.BitAnd, "|": ast.BitOr, "^": ast.BitXor, "<<": ast.LShift,
    ">>": ast.RShift, "@": ast.MatMult,
}  # fmt: skip
_COMPARISONS = {
    "<": ast.Lt, "<=": ast.LtE, ">": ast.Gt, ">=": ast.GtE, "==": ast.Eq, "!=": ast.NotEq,
}  # fmt: skip
_UNARY = {"UNARY_NEGATIVE": ast.USub, "UNARY_INVERT": ast.Invert, "UNARY_POSITIVE": ast.UAdd}
_VARIADIC = inspect.CO_VARARGS | inspect.CO_VARKEYWORDS


class _Unknown(Exception):
    """An instruction that array maths has no need of."""


def _constant(value: Any) -> ast.expr:
    if isinstance(value, slice):
        return ast.Slice(*map(_constant, (value.start, value.stop, value.step)))
    if isinstance(value, tuple):
        return ast.Tuple(list(map(_constant, value)), ast.Load())
    if isinstance(value, CodeType) or callable(value):
        raise _Unknown
    return ast.Constant(value)


class _Machine:
    """Runs instructions on a stack of expressions, which it names whenever their order matters."""

    def __init__(self, code: CodeType) -> None:
        self.code, self.line = code, code.co_firstlineno
        self.stack: list[ast.expr] = []
        self.body: list[ast.stmt] = []
        self.keywords: tuple[str, ...] = ()

    def placed(self, node: Any) -> Any:
        node.lineno = node.end_lineno = self.line
        node.col_offset = node.end_col_offset = 0
        return ast.fix_missing_locations(node)

    def push(self, node: ast.expr) -> None:
        self.stack.append(self.placed(node))

    def pop(self, count: int) -> list[ast.expr]:
        return [self.stack.pop() for _ in range(count)][::-1]

    def named(self, node: ast.expr) -> ast.Name:
        name = f"@{len(self.body)}"
        self.body.append(self.placed(ast.Assign([ast.Name(name, ast.Store())], node)))
        return ast.copy_location(ast.Name(name, ast.Load()), node)

    def spill(self) -> None:
        self.stack = [self.named(node) for node in self.stack]

    def emit(self, statement: ast.stmt) -> None:
        self.spill()
        self.body.append(self.placed(statement))

    def run(self, name: str, argument: Any, shown: str) -> None:
        if name.count("_FAST") == 2:  # two instructions in one
            self.run("STORE_FAST" if name.startswith("STORE") else "LOAD_FAST", argument[0], "")
            self.run("STORE_FAST" if name.endswith("STORE_FAST") else "LOAD_FAST", argument[1], "")
        elif name.removesuffix("_BORROW") in ("LOAD_FAST", "LOAD_DEREF", "LOAD_GLOBAL"):
            self.push(ast.Name(argument, ast.Load()))
        elif name in ("LOAD_CONST", "LOAD_SMALL_INT", "LOAD_COMMON_CONSTANT"):
            self.push(_constant(argument))
        elif name in ("LOAD_ATTR", "LOAD_METHOD"):
            self.push(ast.Attribute(self.stack.pop(), argument, ast.Load()))
        elif name.startswith(("BINARY_", "COMPARE_", "UNARY_", "BUILD_", "LIST_EXTEND")):
            self.operate(name, argument, shown)
        elif name == "CALL_INTRINSIC_1":
            self.operate(shown.removeprefix("INTRINSIC_"), argument, "")
        elif name in ("CALL", "CALL_KW", "KW_NAMES"):
            self.call(name, argument)
        elif name in ("COPY", "SWAP"):
            self.spill()
            if name == "COPY":
                self.stack.append(self.stack[-argument])
            else:
                self.stack[-1], self.stack[-argument] = self.stack[-argument], self.stack[-1]
        elif name not in _SKIPPED:
            self.finish_statement(name, argument)

    def operate(self, name: str, argument: Any, shown: str) -> None:
        if name == "BINARY_SLICE":
            self.push(ast.Slice(*self.pop(2)))
        if name in ("BINARY_SUBSCR", "BINARY_SLICE") or shown == "[]":
            owner, key = self.pop(2)
            self.push(ast.Subscript(owner, key, ast.Load()))
        elif name == "BINARY_OP" and shown in _BINARY:
            left, right = self.pop(2)
            self.push(ast.BinOp(left, _BINARY[shown](), right))
        elif name == "BINARY_OP":
            left, right = self.pop(2)
            self.spill()
            left = self.named(left)
            self.emit(ast.AugAssign(ast.Name(left.id, ast.Store()), _BINARY[shown[:-1]](), right))
            self.push(left)
        elif name == "COMPARE_OP" and shown in _COMPARISONS:
            left, right = self.pop(2)
            self.push(ast.Compare(left, [_COMPARISONS[shown]()], [right]))
        elif name in _UNARY:
            self.push(ast.UnaryOp(_UNARY[name](), self.stack.pop()))
        elif name == "BUILD_SLICE":
            self.push(ast.Slice(*self.pop(argument)))
        elif name in ("BUILD_TUPLE", "BUILD_LIST"):
            self.push((ast.List if "LIST" in name else ast.Tuple)(self.pop(argument), ast.Load()))
        elif name == "LIST_EXTEND" and argument == 1:
            self.push(ast.List([ast.Starred(part, ast.Load()) for part in self.pop(2)], ast.Load()))
        else:
            raise _Unknown

    def call(self, name: str, argument: int) -> None:
        if name == "KW_NAMES":
            self.keywords = (
                argument if isinstance(argument, tuple) else self.code.co_consts[argument]
            )
            return
        names = ast.literal_eval(self.stack.pop()) if name == "CALL_KW" else self.keywords
        keywords = list(map(ast.keyword, names, self.pop(len(names))))
        function, *args = self.pop(argument - len(names) + 1)
        self.keywords = ()
        self.push(ast.Call(function, args, keywords))

    def finish_statement(self, name: str, argument: Any) -> None:
        if name == "STORE_SLICE":
            self.push(ast.Slice(*self.pop(2)))
        if name == "STORE_FAST":
            self.emit(ast.Assign([ast.Name(argument, ast.Store())], self.stack.pop()))
        elif name in ("STORE_SUBSCR", "STORE_SLICE"):
            value, owner, key = self.pop(3)
            self.emit(ast.Assign([ast.Subscript(owner, key, ast.Store())], value))
        elif name == "UNPACK_SEQUENCE":
            names = [f"@{len(self.body)}.{index}" for index in range(argument)]
            targets: list[ast.expr] = [ast.Name(each, ast.Store()) for each in names]
            self.emit(ast.Assign([ast.Tuple(targets, ast.Store())], self.stack.pop()))
            self.stack += [self.placed(ast.Name(each, ast.Load())) for each in reversed(names)]
        elif name == "POP_TOP":
            self.emit(ast.Expr(self.stack.pop()))
        elif name in ("RETURN_VALUE", "RETURN_CONST"):
            self.emit(ast.Return(_constant(argument) if "CONST" in name else self.stack.pop()))
        else:
            raise _Unknown


def decompiled(code: CodeType) -> Source | None:
    """None if it branches, or does more than compute, call, index and assign."""
    machine = _Machine(code)
    if code.co_flags & _VARIADIC or code.co_cellvars:
        return None
    try:
        for step in dis.get_instructions(code):
            machine.line = (step.positions and step.positions.lineno) or machine.line
            argument = step.arg if step.argval is getattr(dis, "UNKNOWN", step) else step.argval
            machine.run(step.opname, argument, step.argrepr)
    except _Unknown:
        return None
    names = [machine.placed(ast.arg(name)) for name in code.co_varnames]
    only, positional = code.co_posonlyargcount, code.co_argcount
    keywords = names[positional : positional + code.co_kwonlyargcount]
    parameters = ast.arguments(names[:only], names[only:positional], None, keywords, [], None, [])
    return Source(parameters, machine.body, {})
