"""Flatten statements into steps. What has no rule here becomes a fragment, which Python runs."""

import ast
from collections.abc import Iterable
from typing import Any

from tensorops._loops.expressions import Expressions, count_of_cursors, is_flat
from tensorops._loops.fragments import BREAK, CONTINUE, GO_ON, deleted_in
from tensorops._loops.program import Label, Program, Scope
from tensorops._rewriter.nodes import LOAD, changed
from tensorops._rewriter.scopes import looks_at_the_stack, names_bound_in
from tensorops._rewriter.traversal import walk

# How a loop's program ends.
EXHAUSTED, BROKEN = "exhausted", "broken"
_MOST_NODES = 20_000
_LOOPS = {ast.For, ast.While}


def _can_assign(target: Any) -> bool:
    if isinstance(target, ast.Tuple | ast.List):
        return is_flat(target.elts) and all(map(_can_assign, target.elts))
    if isinstance(target, ast.Subscript):
        keys = getattr(target.slice, "elts", [])
        return is_flat(keys * 3)
    return True


class Statements(Expressions):
    """For one loop, or for the body of one function."""

    def __init__(self, scope: Scope, nodes: list[ast.AST], certain: Iterable[str]) -> None:
        targets = [each.target.id for each in nodes if type(each) is ast.NamedExpr]
        super().__init__(scope, (), targets)
        self.deleted = {self.spelt(name) for name in deleted_in(nodes)}
        self.certain = set(certain) - self.deleted - scope.cells
        self.volatile |= self.deleted
        self.loops: list[tuple[Label, Label]] = []  # where ``continue`` and ``break`` go
        for name in sorted(scope.quoted):
            self.program.register(name)

    def block(self, statements: list[ast.stmt]) -> None:
        for node in statements:
            rule = getattr(self, f"_do_{type(node).__name__}", None)
            if rule is None or rule(node) is NotImplemented:
                self._in_python(node)

    def _in_python(self, node: ast.stmt) -> None:
        outcome, kinds = self.fragment(node), set(map(type, walk(node)))
        jumps = zip((ast.Continue, ast.Break), (CONTINUE, BREAK), *self.loops[-1:], strict=False)
        for kind, sign, label in jumps if self.loops else ():
            if kind in kinds:
                self._jump_on(node, outcome, sign, label)
        if ast.Return in kinds:
            self._jump_on(node, outcome, GO_ON, end := Label())
            self.emit("return", node, [outcome], keeping=[outcome])
            self.place(end)
        self.discard(node, outcome)

    def _jump_on(self, node: ast.stmt, outcome: str, sign: object, label: Label) -> None:
        self.emit(
            "branch", node, [outcome, self.constant(sign)], (), ("Is", True), label, [outcome]
        )

    def _do_Pass(self, node: ast.stmt) -> None:
        pass

    _do_Global = _do_Nonlocal = _do_Pass

    def _do_Expr(self, node: ast.Expr) -> None:
        if type(node.value) is not ast.Constant:
            self.discard(node, self.held(node.value))

    def _do_Return(self, node: ast.Return) -> None:
        self.emit("return", node, [self.value(node.value or ast.Constant(None))])

    def _do_Continue(self, node: ast.stmt) -> None:
        self.jump(node, self.loops[-1][0])

    def _do_Break(self, node: ast.stmt) -> None:
        self.jump(node, self.loops[-1][1])

    def _do_Import(self, node: ast.Import) -> Any:
        if any("." in each.name for each in node.names):
            return NotImplemented
        for each in node.names:
            module = self.result_of(
                "call", node, ["__import__", self.constant(each.name)], None, ()
            )
            self.assign(ast.copy_location(ast.Name(each.asname or each.name), node), module)
        return None

    def _do_Assert(self, node: ast.Assert) -> None:
        if __debug__:
            self.branch(node.test, end := Label(), True)
            self._in_python(changed(node, test=ast.copy_location(ast.Constant(False), node.test)))
            self.place(end)

    def _do_Assign(self, node: ast.Assign) -> Any:
        if not all(map(_can_assign, node.targets)):
            return NotImplemented
        match node.targets, node.value:
            case [ast.Name() as target], value:
                name = self.value(value, self.direct(target))
                if name == self.direct(target) and type(value) is ast.Name:
                    name = self.result_of("move", value, [name], None)  # which may be unbound
                return self.assign(target, name)
            case [ast.Tuple(targets)], ast.Tuple(items) if len(targets) == len(items) and is_flat(
                items
            ):
                values = [self._copy_of(each) for each in items]
                for each, name in zip(targets, values, strict=True):
                    self.assign(each, name)
                return None
        name = self._copy_of(node.value) if len(node.targets) > 1 else self.held(node.value)
        for each in node.targets:
            self.assign(each, name, [name] * (each is not node.targets[-1]))
        return None

    def _copy_of(self, node: ast.expr) -> str:
        """Its value, in a register that no assignment changes."""
        name = self.value(node)
        is_lasting = name in self.temporaries or name in self.program.constants
        return name if is_lasting else self.result_of("move", node, [name], None)

    def _do_AnnAssign(self, node: ast.AnnAssign) -> Any:
        if node.value is None:
            return None if node.simple else NotImplemented
        return self._do_Assign(ast.copy_location(ast.Assign([node.target], node.value), node))

    def _do_AugAssign(self, node: ast.AugAssign) -> Any:
        target, op = node.target, type(node.op).__name__
        if not _can_assign(target):
            return NotImplemented
        if isinstance(target, ast.Name):
            name = self.name(target.id)
            if name not in self.certain or name in self.volatile:
                name = self._copy_of(changed(target, ctx=LOAD))
            self.emit("update", node, [name, self.value(node.value)], [name], op)
            return self.assign(target, name)
        parts: list[Any] = []
        if isinstance(target, ast.Attribute):
            instruction, detail = "attribute", self.spelt(target.attr)
        else:
            instruction, (parts, detail) = "item", self.subscript(target, may_fold=False)
        place = [self.held(each) for each in (target.value, *parts)]
        value = self.temporary()
        self.emit(instruction, target, place, [value], detail, keeping=place)
        self.emit("update", node, [value, self.value(node.value)], [value], op)
        return self.emit(f"set_{instruction}", target, [place[0], value, *place[1:]], (), detail)

    def _do_If(self, node: ast.If) -> None:
        other, end = Label(), Label()
        self.branch(node.test, other, False)
        before = set(self.certain)
        self.block(node.body)
        if node.orelse:
            self.jump(node, end)
        self.place(other)
        after, self.certain = self.certain, before
        self.block(node.orelse)
        self.certain &= after
        self.place(end)

    def _do_For(self, node: ast.For) -> Any:
        if not _can_assign(node.target):
            return NotImplemented
        cursors = self.start_loop(node)
        broken = self.for_rounds(node, cursors)
        if node.orelse:
            self.emit("clear", node, cursors)
            self.temporaries.update(cursors)
            self.unused = [name for name in self.unused if name not in cursors]
        self._otherwise(node, broken)
        return self.discard(node, *cursors)

    def for_rounds(self, node: ast.For, cursors: list[str]) -> Label:
        """The label is for where ``break`` goes."""
        broken = Label()
        self.rounds(node, node.target, cursors, lambda onward: self._round(node, onward, broken))
        return broken

    def _do_While(self, node: ast.While) -> None:
        self._otherwise(node, self.while_rounds(node))

    def while_rounds(self, node: ast.While) -> Label:
        """The label is for where ``break`` goes."""
        start, onward, end, broken = Label(), Label(), Label(), Label()
        certain = set(self.certain)
        self.place(start)
        self.branch(node.test, end, False)
        self._round(node, onward, broken)
        self.place(onward)
        self.emit("repeat", node, target=start)
        self.place(end)
        self.certain &= certain
        return broken

    def _round(self, node: ast.For | ast.While, onward: Label, broken: Label) -> None:
        self.loops.append((onward, broken))
        self.block(node.body)
        self.loops.pop()

    def _otherwise(self, node: ast.For | ast.While, broken: Label) -> None:
        certain = set(self.certain)
        self.block(node.orelse)
        self.certain &= certain
        self.place(broken)


def _asks_for_identity(node: Any) -> bool:
    """Of what may be two numbers. The machine keeps their values, and not their objects."""
    if isinstance(node, ast.Call):
        return getattr(node.func, "id", "") == "id"
    operands = [node.left, *node.comparators]
    return any(
        isinstance(op, ast.Is | ast.IsNot) and not any(map(_is_no_number, operands[k : k + 2]))
        for k, op in enumerate(node.ops)
    )


def _is_no_number(node: ast.expr) -> bool:
    """Or a NaN, which does keep its object."""
    match node:
        case ast.Constant(value):
            return value is None or value is ... or isinstance(value, bool)
        case ast.Call(ast.Name("type")) | ast.Attribute(_, "nan" | "__class__" | "dtype"):
            return True
    return False


def _why_not(nodes: list[ast.AST], scope: Scope) -> str | None:
    if len(nodes) > _MOST_NODES:
        return "it is too long"
    if reader := looks_at_the_stack(nodes):
        return f"it uses {reader}, which needs Python's own frame"
    for node in nodes:
        match node:
            case ast.Yield() | ast.YieldFrom() | ast.Await() | ast.AsyncFor() | ast.AsyncWith():
                return "it yields or awaits"
            case ast.Try() | ast.With() | ast.Match() if _LOOPS & set(map(type, walk(node))):
                return "it has a loop inside a try, a with or a match, which runs by itself"
            case ast.Compare() | ast.Call() if _asks_for_identity(node):
                return "it asks whether two objects are the same"
            case ast.comprehension(is_async=1):
                return "it yields or awaits"
            case ast.alias("*") | ast.AnnAssign() if scope.code.co_name == "<module>":
                return "it has an annotation or an import that only a module's top level can run"
    return None


def loop_program(
    node: ast.For | ast.While | ast.ListComp, scope: Scope, bound: Iterable[str]
) -> Program | str:
    """For its remaining rounds, or else why not. `bound` are the variables that have values now."""
    if isinstance(node, ast.ListComp):
        nodes = walk(node)
    else:
        nodes = walk(node.test if isinstance(node, ast.While) else node.target, *node.body)
    if reason := _why_not(nodes, scope):
        return reason
    if isinstance(node, ast.For) and not _can_assign(node.target):
        return "its target has a star"
    compiler = Statements(scope, nodes, bound)
    program, certain = compiler.program, frozenset(compiler.certain)
    if not isinstance(node, ast.While):
        header = node if isinstance(node, ast.For) else node.generators[0]
        program.cursors = tuple(compiler.temporary() for _ in range(count_of_cursors(header)))
    if isinstance(node, ast.ListComp):
        compiler.emit("return", node, [compiler.comprehension(node, list(program.cursors))])
    else:
        is_while = isinstance(node, ast.While)
        rounds: Any = compiler.while_rounds if is_while else compiler.for_rounds
        broken = rounds(node) if is_while else rounds(node, list(program.cursors))
        compiler.emit("end", node, detail=EXHAUSTED)
        compiler.place(broken)
        compiler.emit("end", node, detail=BROKEN)
        assigned = names_bound_in(*node.body, getattr(node, "target", None) or node.test)  # type: ignore[union-attr]
        program.assigned = frozenset(map(compiler.spelt, assigned)) - scope.cells
    program.turning = max(
        index for index, step in enumerate(program.steps) if step.instruction in ("next", "repeat")
    )
    program.bound = certain.intersection(program.registers)
    program.deleted = frozenset(compiler.deleted - scope.cells).intersection(program.registers)
    return program


def function_program(body: list[ast.stmt], scope: Scope) -> Program | str:
    """For a whole call, or else why not. The parameters have the first registers."""
    code, nodes = scope.code, walk(*body)
    if reason := _why_not(nodes, scope):
        return reason
    parameters = code.co_varnames[: code.co_argcount + code.co_kwonlyargcount]
    compiler = Statements(scope._replace(quoted=frozenset()), nodes, parameters)
    for name in (*parameters, *sorted(scope.cells | scope.quoted)):
        compiler.program.register(name)
    compiler.block(body)
    compiler.emit("return", body[-1], [compiler.constant(None)])
    return compiler.program
