"""Syntax that the machine has no steps for, as a function of the variables that it names."""

import ast
import functools
from collections.abc import Iterable
from types import CodeType
from typing import Any

from tensorops._loops.program import Scope
from tensorops._rewriter.compiler import as_ordinary, class_of, compiled, mangled
from tensorops._rewriter.nodes import STORE, at, guarded, helper, load, member
from tensorops._rewriter.scopes import names_bound_in, names_in
from tensorops._rewriter.statements import without_declarations
from tensorops._rewriter.traversal import walk

# What a statement's function gives, unless the user's code returns.
GO_ON, CONTINUE, BREAK = object(), object(), object()
_SIGNS = {"go_on": GO_ON, "onward": CONTINUE, "broken": BREAK}


class Helpers:
    """What the function finds as ``@fuse``, for one call."""

    unbound = object()  # the argument for a variable that has no value
    signs = _SIGNS
    variables: Any = locals  # a builtin, which is not bound
    left: dict[str, Any] | None = None  # the variables as it ended
    # Those that it may bind again. A caller keeps its arguments alive, and would delay finalisers.
    given: dict[str, Any]


def deleted_in(nodes: Iterable[ast.AST]) -> set[str]:
    """The names that may lose their values."""
    found = set()
    for node in nodes:
        match node:
            case ast.Name(name, ast.Del()) | ast.ExceptHandler(_, str(name)):
                found.add(name)
    return found


def _renamed(code: CodeType, old: str, new: str) -> CodeType:
    """With other beginnings to the qualified names of the functions and classes inside it."""

    def renamed(constant: Any) -> Any:
        if isinstance(constant, CodeType):
            inner = _renamed(constant, old, new)
            return inner.replace(co_qualname=renamed(inner.co_qualname))
        if isinstance(constant, str) and old in constant:
            return new + constant.partition(old)[2]
        return constant

    return code.replace(co_consts=tuple(map(renamed, code.co_consts)))


class Fragment:
    """`registers` are by the variables that it names. It is compiled when it first runs."""

    helpers = Helpers

    def __init__(self, node: Any, scope: Scope, registers: dict[str, str]) -> None:
        self.node, self.scope, self.names = node, scope, tuple(registers)
        self.cells = {name for name, each in registers.items() if each in scope.cells}
        self.deleted = self._spelt(deleted_in(walk(node)))
        self.assigned = self._spelt(names_bound_in(node))

    @staticmethod
    def names_in(node: ast.AST) -> set[str]:
        """All that it, or a scope inside it, may read or bind."""
        declared = (each.names for each in walk(node) if isinstance(each, ast.Nonlocal))
        return names_in(node).union(names_bound_in(node), *declared)

    def _spelt(self, names: Iterable[str]) -> set[str]:
        return {mangled(name, class_of(self.scope.code)) for name in names}

    @functools.cached_property
    def code(self) -> CodeType:
        """Its parameters are the `names` that are not cells."""
        node, plain = self.node, [name for name in self.names if name not in self.cells]
        body: list[Any] = []
        if shared := sorted(self.assigned & self.cells):
            body.append(ast.Nonlocal(shared))
        if outer := sorted(self.assigned - {*self.names}):
            body.append(ast.Global(outer))
        for name in plain:
            if name in self.assigned:
                place = member(node, "given"), ast.Constant(name)
                body.append(ast.Assign([ast.Name(name, STORE)], ast.Subscript(*place, ast.Load())))
                body.append(ast.Delete([ast.Subscript(*place, ast.Del())]))
            is_unbound = ast.Compare(load(node, name), [ast.Is()], [member(node, "unbound")])
            body.append(ast.If(is_unbound, [ast.Delete([ast.Name(name, ast.Del())])], []))
        work = [ast.Return(node)] if isinstance(node, ast.expr) else self._with_signs()
        if self.assigned.intersection(plain):
            leaving = ast.Assign([member(node, "left", STORE)], helper(node, "variables"))
            work = [guarded(work, at(node, leaving))]
        body = [ast.fix_missing_locations(at(node, each)) for each in body + work]
        parameters = ast.arguments(
            [], [at(node, ast.arg(name)) for name in plain], None, [], [], None, []
        )
        code = compiled(as_ordinary(self.scope.code), parameters, body, free=sorted(self.cells))
        qualified = self.scope.code.co_qualname
        inside = "" if qualified == "<module>" else f"{qualified}.<locals>."
        return _renamed(code, "@function.<locals>.", inside)

    def _with_signs(self) -> list[Any]:
        """A loop of one round catches ``break`` and ``continue``."""
        node = self.node

        def giving(sign: str) -> ast.stmt:
            return ast.Return(ast.Subscript(member(node, "signs"), ast.Constant(sign), ast.Load()))

        body = [*without_declarations([node], []), giving("go_on")]
        once = ast.For(ast.Name("@once", STORE), ast.Constant("1"), body, [giving("onward")])
        return [once, giving("broken")]
