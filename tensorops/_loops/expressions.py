"""Flatten expressions into steps, in the order in which Python evaluates them."""

import ast
import operator
import sys
from collections.abc import Iterable, Sequence
from typing import Any

from tensorops._loops.fragments import Fragment
from tensorops._loops.program import Label, Program, Scope, Step
from tensorops._rewriter.compiler import class_of, mangled
from tensorops._rewriter.nodes import from_name_on
from tensorops._rewriter.scopes import can_rewrite, names_in

MOST_OPERANDS = 30  # a step's `spent` has a bit for each
_FOLDED: dict[type, Any] = {ast.USub: operator.neg, ast.UAdd: operator.pos}
_NONE, _NO_KEYWORDS = ast.Constant(None), ast.Constant({})  # type: ignore[arg-type]


def folded(node: Any) -> Any:
    """A constant in place of a signed number or a tuple of literals; or else the node."""
    match node:
        case ast.UnaryOp(op, ast.Constant(int() | float() | complex() as x)) if type(op) in _FOLDED:
            return ast.Constant(_FOLDED[type(op)](x))
        case ast.Tuple(items) if all(type(folded(each)) is ast.Constant for each in items):
            values: Any = tuple(folded(each).value for each in items)
            return ast.Constant(values)
    return node


def is_flat(parts: Sequence[ast.AST]) -> bool:
    """Whether each can be one operand of a step."""
    return len(parts) < MOST_OPERANDS and not any(type(each) is ast.Starred for each in parts)


class Expressions:
    """`value` emits the steps of an expression, and gives the name that then has its value."""

    def __init__(self, scope: Scope, certain: Iterable[str], volatile: Iterable[str]) -> None:
        self.program, self.scope, self.owner = Program(scope), scope, class_of(scope.code)
        self.certain = set(certain)  # the variables that are sure to be bound by now
        self.volatile = {self.spelt(name) for name in volatile}  # the targets of ``:=``
        self.renamed: dict[str, str] = {}  # the variables of the comprehensions that are open
        self.temporaries: set[str] = set()  # that a step is yet to use up
        self.unused: list[str] = []

    def spelt(self, name: str) -> str:
        return sys.intern(mangled(name, self.owner))

    def name(self, name: str) -> str:
        name = self.renamed.get(name) or self.spelt(name)
        return self.program.register(name) if name in self.scope.variables else name

    def is_plain(self, name: str) -> bool:
        """Whether a step can put its result there."""
        return name in self.program.registers and name not in self.scope.cells

    def new_register(self) -> str:
        return self.program.register(f"%{len(self.program.registers)}")

    def temporary(self) -> str:
        name = self.unused.pop() if self.unused else self.new_register()
        self.temporaries.add(name)
        return name

    def constant(self, value: Any) -> str:
        name = self.new_register()
        self.program.constants[name] = sys.intern(value) if type(value) is str else value
        return name

    def emit(
        self,
        instruction: str,
        node: Any,
        operands: Sequence[str] = (),
        results: Sequence[str] = (),
        detail: Any = None,
        target: Label | None = None,
        keeping: Sequence[str] = (),
    ) -> None:
        """It uses up the temporaries among the operands, but for those that it is `keeping`."""
        spent = 0
        for place, name in enumerate(operands):
            if name in self.temporaries and name not in keeping:
                spent |= 1 << place
                if name not in results:
                    self.temporaries.remove(name)
                    self.unused.append(name)
        step = Step(instruction, node, tuple(results), tuple(operands), detail, target, spent)
        self.program.steps.append(step)

    def result_of(
        self, instruction: str, node: Any, operands: Sequence[str], into: Any, detail: Any = None
    ) -> str:
        result: str = into or self.temporary()
        self.emit(instruction, node, operands, [result], detail)
        return result

    def place(self, label: Label) -> None:
        label.index = len(self.program.steps)

    def jump(self, node: Any, label: Label) -> None:
        self.emit("jump", node, target=label)

    def discard(self, node: Any, *names: str) -> None:
        if names := tuple(name for name in names if name in self.temporaries):
            self.emit("clear", node, names)

    def value(self, node: Any, into: str | None = None) -> str:
        """`into` is a register that may take the value, once all else has been evaluated."""
        rule = getattr(self, f"_on_{type(node).__name__}", None)
        return (rule and rule(node, into)) or self.fragment(node, into)

    def value_in(self, node: Any, register: str) -> None:
        if (name := self.value(node, register)) != register:
            self.emit("move", node, [name], [register])

    def held(self, node: Any) -> str:
        """As `value`, where other code will run before the name is read."""
        name = self.value(node)
        if name[0] == "%" or (name in self.certain and name not in self.volatile):
            return name
        return self.result_of("move", node, [name], None)

    def values(self, nodes: Sequence[Any]) -> list[str]:
        """Names are read in place, unless a later operand could change them first."""
        last = len(nodes) - 1
        while last > 0 and self.needs_no_step(nodes[last]):
            last -= 1
        return [(self.held if n < last else self.value)(node) for n, node in enumerate(nodes)]

    def needs_no_step(self, node: Any) -> bool:
        if type(node) is ast.Name:
            return self.name(node.id) not in self.scope.cells
        return type(folded(node)) is ast.Constant

    def fragment(self, node: Any, into: str | None = None) -> str:
        """Python runs the whole expression or statement."""
        wanted = sorted(Fragment.names_in(node) | self.scope.quoted)
        names = {self.spelt(name): self.name(name) for name in wanted}
        names = {name: each for name, each in names.items() if each in self.program.registers}
        fragment = Fragment(node, self.scope, names)
        self.certain -= fragment.deleted
        return self.result_of("fragment", node, list(names.values()), into, fragment)

    def branch(self, node: Any, label: Label, sense: bool) -> None:
        """Jump if the expression's truth is `sense`."""
        match node:
            case ast.UnaryOp(ast.Not(), operand):
                self.branch(operand, label, not sense)
            case ast.BoolOp(op, [*firsts, last]):
                decides, skip = isinstance(op, ast.Or), Label()
                for each in firsts:
                    self.branch(each, label if decides == sense else skip, decides)
                self.branch(last, label, sense)
                self.place(skip)
            case ast.Compare(left, [op], [right]):
                operands = self.values([left, right])
                self.emit("branch", node, operands, (), (type(op).__name__, sense), label)
            case ast.Compare(left, [op, second], [middle, right]) if type(middle) is ast.Name:
                self._chain(node, [(left, op, middle), (middle, second, right)], label, sense)
            case ast.Constant(value):
                if bool(value) == sense:
                    self.jump(node, label)
            case _:
                self.emit("test", node, [self.value(node)], (), sense, label)

    def _chain(self, node: Any, links: list[Any], label: Label, sense: bool) -> None:
        """``a < x < b``, where x is a variable that nothing in between can change."""
        name = self.name(links[0][2].id)
        if not self.is_plain(name) or name in self.volatile:
            return self.emit("test", node, [self.value(node)], (), sense, label)
        pairs = [ast.copy_location(ast.Compare(a, [op], [b]), node) for a, op, b in links]
        return self.branch(ast.BoolOp(ast.And(), list(pairs)), label, sense)

    def subscript(self, node: ast.Subscript, may_fold: bool = True) -> tuple[list[Any], Any]:
        """The parts of its key; and their form, with None for a slice or else a number to add."""
        is_tuple = type(node.slice) is ast.Tuple
        parts: list[Any] = []
        form: list[int | None] = []
        keys = getattr(node.slice, "elts", []) if is_tuple else [node.slice]
        # The step adds the number, so no code may run between the sum's place and the step.
        may_fold &= all(_shifted(key) or self.needs_no_step(key) for key in keys)
        for key in keys:
            if type(key) is ast.Slice:
                parts += [key.lower or _NONE, key.upper or _NONE, key.step or _NONE]
                form.append(None)
            else:
                part, shift = (may_fold and _shifted(key)) or (key, 0)
                parts.append(part)
                form.append(shift)
        return parts, (tuple(form), is_tuple)

    def _on_Constant(self, node: ast.Constant, into: Any) -> str:
        return self.constant(node.value)

    def _on_Name(self, node: ast.Name, into: Any) -> str:
        if node.id == "__debug__":
            return self.constant(__debug__)
        name = self.name(node.id)
        return self.result_of("move", node, [name], into) if name in self.scope.cells else name

    def _on_NamedExpr(self, node: ast.NamedExpr, into: Any) -> str:
        value, name = self.held(node.value), self.name(node.target.id)
        self.emit(
            "move" if self.is_plain(name) else "store", node, [value], [name], keeping=[value]
        )
        return value

    def _on_BinOp(self, node: ast.BinOp, into: Any) -> str:
        operands = self.values([node.left, node.right])
        return self.result_of("binary", node, operands, into, type(node.op).__name__)

    def _on_UnaryOp(self, node: ast.UnaryOp, into: Any) -> str:
        if type(constant := folded(node)) is ast.Constant:
            return self.constant(constant.value)
        if isinstance(node.op, ast.Not):
            choice = ast.IfExp(node, ast.Constant(True), ast.Constant(False))
            return self._on_IfExp(ast.copy_location(choice, node), into)
        operand = self.value(node.operand)
        return self.result_of("unary", node, [operand], into, type(node.op).__name__)

    def _on_Compare(self, node: ast.Compare, into: Any) -> str:
        if len(node.ops) == 1:
            operands = self.values([node.left, *node.comparators])
            return self.result_of("binary", node, operands, into, type(node.ops[0]).__name__)
        result, end, left = self.temporary(), Label(), self.held(node.left)
        middles: list[str] = []
        for op, each in zip(node.ops, node.comparators, strict=True):
            if middles:
                self.emit("test", node, [result], (), False, end, [result])
            middles.append(right := self.held(each))
            self.emit("binary", node, [left, right], [result], type(op).__name__, keeping=middles)
            left = right
        self.place(end)
        self.discard(node, *middles)
        return result

    def _on_BoolOp(self, node: ast.BoolOp, into: Any) -> str:
        result, end = self.temporary(), Label()
        for each in node.values[:-1]:
            self._arm(node, each, result)
            self.emit("test", node, [result], (), isinstance(node.op, ast.Or), end, [result])
        self._arm(node, node.values[-1], result)
        self.place(end)
        return result

    def _on_IfExp(self, node: ast.IfExp, into: Any) -> str:
        result, other, end = self.temporary(), Label(), Label()
        self.branch(node.test, other, False)
        self._arm(node, node.body, result)
        self.jump(node, end)
        self.place(other)
        self._arm(node, node.orelse, result)
        self.place(end)
        return result

    def _arm(self, whole: ast.expr, node: Any, result: str) -> None:
        self.value_in(node if hasattr(node, "lineno") else ast.copy_location(node, whole), result)

    def _on_Attribute(self, node: ast.Attribute, into: Any, instruction: str = "attribute") -> str:
        place, owner = from_name_on(node, node), self.value(node.value)
        return self.result_of(instruction, place, [owner], into, self.spelt(node.attr))

    def _on_Subscript(self, node: ast.Subscript, into: Any) -> str | None:
        parts, form = self.subscript(node)
        if not is_flat(parts):
            return None
        return self.result_of("item", node, self.values([node.value, *parts]), into, form)

    def _on_Call(self, node: ast.Call, into: Any) -> str | None:
        arguments = [*node.args, *(each.value for each in node.keywords)]
        if not is_flat(arguments) or not all(each.arg for each in node.keywords):
            return self._spreading(node, into)
        place: ast.expr = node
        if isinstance(node.func, ast.Attribute):
            operands = [self._on_Attribute(node.func, None, "method"), *self.values(arguments)]
            place = from_name_on(node.func, node)
        else:
            operands = self.values([node.func, *arguments])
        keywords = tuple(sys.intern(str(each.arg)) for each in node.keywords)
        return self.result_of("call", place, operands, into, keywords)

    def _spreading(self, node: ast.Call, into: Any) -> str | None:
        """``f(x, *items, **named)``, where nothing is evaluated between the stars."""
        match node.args, node.keywords:
            case [*firsts, ast.Starred(items)], [] if is_flat([node, *firsts, items]):
                named: Any = _NO_KEYWORDS
            case [*firsts, ast.Starred(items)], [ast.keyword(None, named)]:
                if not is_flat([node, *firsts, items]) or not self.needs_no_step(named):
                    return None
            case _:
                return None
        return self.result_of("spread", node, self.values([node.func, *firsts, items, named]), into)

    def _on_Tuple(self, node: ast.Tuple | ast.List, into: Any) -> str | None:
        if type(constant := folded(node)) is ast.Constant:
            return self.constant(constant.value)
        if not is_flat(node.elts):
            return None
        return self.result_of(type(node).__name__.lower(), node, self.values(node.elts), into)

    _on_List = _on_Tuple

    def _on_ListComp(self, node: ast.ListComp, into: Any) -> str | None:
        if not can_rewrite(node):
            return None
        cursors = self.start_loop(node.generators[0])
        return self.comprehension(node, cursors)

    def comprehension(self, node: ast.ListComp, cursors: list[str]) -> str:
        """Its first iterable has been evaluated."""
        outer, certain = self.renamed, set(self.certain)
        own = {
            name: self.new_register() for each in node.generators for name in names_in(each.target)
        }
        self.renamed = outer | own
        result = self.result_of("list", node, [], None)

        def clauses(first: ast.comprehension, *others: ast.comprehension) -> None:
            def body(onward: Label) -> None:
                for test in first.ifs:
                    self.branch(test, onward, False)
                if others:
                    clauses(*others)
                else:
                    self.emit("append", node, [result, self.value(node.elt)], keeping=[result])

            mine = cursors if first is node.generators[0] else self.start_loop(first)
            self.rounds(node, first.target, mine, body)
            self.discard(node, *mine)

        clauses(*node.generators)
        self.temporaries.update(own.values())
        self.discard(node, *own.values())
        self.renamed, self.certain = outer, certain
        return result

    def start_loop(self, node: ast.For | ast.comprehension) -> list[str]:
        """Evaluate its iterable, and give the cursors that its items will come from."""
        items: Any = node.iter
        form = form_of_loop(node)
        operands = self.values([items.func, *items.args] if form else [items])
        cursors = [self.temporary() for _ in range(count_of_cursors(node))]
        self.emit("iterate", items, operands, cursors, form)
        return cursors

    def rounds(self, node: Any, target: Any, cursors: list[str], body: Any) -> None:
        """``body(label)`` emits a round. The label is where the next one starts."""
        targets = target.elts if len(cursors) > 1 else [target]
        results = [self.direct(each) or self.temporary() for each in targets]
        start, onward, certain = Label(), Label(), set(self.certain)
        self.emit("enter", node, target=onward)
        self.place(start)
        for each, result in zip(targets, results, strict=True):
            self.assign(each, result)
        body(onward)
        self.place(onward)
        self.emit("next", node, cursors, results, target=start, keeping=cursors)
        self.certain &= certain

    def direct(self, target: ast.expr) -> str | None:
        """Its register, if assigning to it is no more than putting a value there."""
        name = self.name(target.id) if type(target) is ast.Name else ""
        return name if self.is_plain(name) else None

    def assign(self, target: Any, value: str, keeping: Sequence[str] = ()) -> None:
        match target:
            case ast.Name(name) if self.is_plain(name := self.name(name)):
                if name != value:
                    self.emit("move", target, [value], [name], keeping=keeping)
                self.certain.add(name)
            case ast.Name(name):
                self.emit("store", target, [value], [self.name(name)], keeping=keeping)
            case ast.Attribute(owner, name):
                place, operands = from_name_on(target, target), [self.value(owner), value]
                self.emit("set_attribute", place, operands, (), self.spelt(name), keeping=keeping)
            case ast.Subscript(owner):
                parts, form = self.subscript(target)
                first, *key = self.values([owner, *parts])
                self.emit("set_item", target, [first, value, *key], (), form, keeping=keeping)
            case _:
                direct = [self.direct(each) for each in target.elts]
                is_direct = all(direct) and len(set(direct)) == len(direct)
                results = [str(name) if is_direct else self.temporary() for name in direct]
                self.emit("unpack", target, [value], results, keeping=keeping)
                for each, result in zip(target.elts, results, strict=True):
                    self.assign(each, result)


def _shifted(key: ast.expr) -> tuple[ast.expr, int] | None:
    match key:
        case ast.BinOp(ast.Name() as name, ast.Add() | ast.Sub() as op, ast.Constant(shift)):
            if type(shift) is int and 0 < shift < 1 << 20:
                return name, shift if isinstance(op, ast.Add) else -shift
    return None


def form_of_loop(node: ast.For | ast.comprehension) -> str | None:
    """The builtin that it seems to call for its items, if the machine can do without that call."""
    match node.iter, node.target:
        case ast.Call(ast.Name("range"), args, []), _ if is_flat(args) and 0 < len(args) <= 3:
            return "range"
        case ast.Call(ast.Name("enumerate" | "zip" as name), args, []), ast.Tuple(targets):
            wanted = len(args) if name == "zip" else 2 * (0 < len(args) <= 2)
            if is_flat([*args, *targets]) and len(targets) == wanted > 1:
                return name
    return None


def count_of_cursors(node: ast.For | ast.comprehension) -> int:
    """A ``zip`` or an ``enumerate`` has one for each target."""
    return 1 if form_of_loop(node) in (None, "range") else len(getattr(node.target, "elts", ()))
