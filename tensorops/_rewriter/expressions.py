"""Rewrite expressions. What has no rule here runs as written, on real values, after a flush."""

import ast
import itertools
from collections.abc import Callable
from typing import Any, NamedTuple

from tensorops._core import CONSUMERS, OPERATOR_NAMES
from tensorops._rewriter.compiler import mangled
from tensorops._rewriter.nodes import (
    LOAD,
    STORE,
    Node,
    at,
    changed,
    from_name_on,
    helper,
    load,
    member,
)
from tensorops._rewriter.scopes import can_rewrite, names_in

_NAMES = {
    ast.Add: "add", ast.Sub: "sub", ast.Mult: "mul", ast.Div: "truediv", ast.FloorDiv: "floordiv",
    ast.Mod: "mod", ast.Pow: "pow", ast.BitAnd: "and", ast.BitOr: "or", ast.BitXor: "xor",
    ast.LShift: "lshift", ast.RShift: "rshift", ast.MatMult: "matmul", ast.Lt: "lt", ast.LtE: "le",
    ast.Gt: "gt", ast.GtE: "ge", ast.Eq: "eq", ast.NotEq: "ne", ast.USub: "neg", ast.UAdd: "pos",
    ast.Invert: "invert",
}  # fmt: skip
SPELLINGS: dict[type, int] = {kind: OPERATOR_NAMES.index(name) for kind, name in _NAMES.items()}
# These are parts of an expression, which cannot be a helper's argument.
_PARTS = {"Starred", "FormattedValue", "Interpolation"}

sites = itertools.count()


def is_constant(node: ast.expr) -> bool:
    """Whether it is made of literals, which Python may fold."""
    match node:
        case ast.UnaryOp(_, operand):
            return is_constant(operand)
        case ast.BinOp(left, _, right):
            return is_constant(left) and is_constant(right)
        case ast.Tuple(items):
            return all(map(is_constant, items))
    return isinstance(node, ast.Constant)


def _is_temporary(node: ast.expr) -> bool:
    """Whether its value is most likely one that nothing else has."""
    return isinstance(node, ast.BinOp | ast.UnaryOp | ast.Compare | ast.Call)


def _starts_no_work(node: ast.expr) -> bool:
    if isinstance(node, ast.Attribute):
        return _starts_no_work(node.value)
    return isinstance(node, ast.Name) or is_constant(node)


def depth_of(target: ast.expr) -> int:
    """How deeply an assignment to it unpacks."""
    if isinstance(target, ast.Tuple | ast.List):
        return 1 + max(map(depth_of, target.elts), default=0)
    return 0


class ColdLoop(NamedTuple):
    """A loop or a list comprehension, as the loop machine may be given it."""

    node: Any
    live: frozenset[str]  # the variables that it may read before it binds them
    enclosing: frozenset[str]  # those of the comprehensions around it
    hides_a_cell: bool  # with a comprehension's variable, which Python miscompiles in a closure


class Expressions:
    """`pending` gives an expression whose value may be pending, and `real` one whose is not."""

    def __init__(self, own: set[str], owner: str | None) -> None:
        self.own, self.owner = own, owner
        self.cells: set[str] = set()  # the variables that it shares with scopes that it cannot see
        self.loops: dict[int, ColdLoop] = {}  # by site
        self.enclosing: frozenset[str] = frozenset()
        self.last_uses: set[ast.Name] = set()
        self.has_branches = False  # so a last use may be skipped

    def pending(self, node: ast.expr) -> ast.expr:
        if is_constant(node):
            return node
        rule = getattr(self, f"_on_{type(node).__name__}", self.as_written)
        return rule(node)

    def operand(self, node: ast.expr) -> ast.expr:
        """As `pending`, for a helper that may reuse an operator's new result."""
        if isinstance(node, ast.BinOp) and not is_constant(node):
            return self._on_BinOp(node, "operand")
        return self.pending(node)

    def through(self, name: str, node: ast.expr) -> ast.expr:
        return node if is_constant(node) else helper(node, name, self.pending(node))

    def real(self, node: ast.expr) -> ast.expr:
        """Nothing is pending once it is evaluated."""
        is_target = not isinstance(getattr(node, "ctx", LOAD), ast.Load)
        if is_target or type(node).__name__ in _PARTS:
            return self.as_written(node)
        return helper(node, "real", self.pending(node))

    def test(self, node: ast.expr) -> ast.expr:
        """For a test of truth, which Python makes once for each operand however they nest."""
        self.has_branches |= isinstance(node, ast.BoolOp | ast.IfExp)
        match node:
            case ast.BoolOp(_, values):
                return changed(node, values=list(map(self.test, values)))
            case ast.IfExp(test, body, orelse):
                parts = {"test": test, "body": body, "orelse": orelse}
                return changed(node, **{name: self.test(part) for name, part in parts.items()})
            case ast.UnaryOp(ast.Not()):
                return self.pending(node)
        return self.through("truth", node)

    def as_written(self, node: Node) -> Node:
        return self.with_children(node, self.real)

    def with_children(self, node: Node, rewrite: Callable[[ast.expr], ast.expr]) -> Node:
        def visit(child: Any) -> Any:
            if isinstance(child, list):
                return list(map(visit, child))
            if isinstance(child, ast.keyword | ast.withitem):
                return self.with_children(child, rewrite)
            return rewrite(child) if isinstance(child, ast.expr) else child

        return changed(node, **{name: visit(child) for name, child in ast.iter_fields(node)})

    def mangled(self, name: str) -> str:
        return mangled(name, self.owner)

    def leaving_cold(self, key: int, node: Any, place: Any, live: Any = ()) -> ast.expr:
        """The call that runs the loop on the machine. A lambda's closure gives that the cells."""
        targets = names_in(*(each.target for each in getattr(node, "generators", ())))
        hides = not self.cells.isdisjoint(self.enclosing | targets)
        self.loops[key] = ColdLoop(node, frozenset(live), self.enclosing, hides)
        if not self.cells or hides:
            return helper(place, "leaves_cold")
        cells = at(place, ast.Tuple([load(place, name) for name in sorted(self.cells)], LOAD))
        parameters = ast.arguments([], [], None, [], [], None, [])
        return helper(place, "leaves_cold", at(place, ast.Lambda(parameters, cells)))

    def spread(self, node: ast.expr) -> ast.expr:
        if isinstance(node, ast.Starred):
            return changed(node, value=self.through("spread", node.value))
        return self.pending(node)

    def key(self, node: ast.expr) -> ast.expr:
        """It goes straight to a helper, so its tuple and slices may hold pending values."""
        if isinstance(node, ast.Tuple):
            parts = [
                self.spread(p) if isinstance(p, ast.Starred) else self.key(p) for p in node.elts
            ]
            return changed(node, elts=parts)
        if isinstance(node, ast.Slice):
            return self.with_children(node, self.pending)
        return self.pending(node)

    def drained(self, consumer: ast.expr | None, node: ast.GeneratorExp, plain: Any) -> ast.expr:
        """A generator that is used up at once. `plain` makes the code for any other case."""
        first, *others = node.generators
        test = helper(node, "drains", next(sites), consumer, self.pending(first.iter))
        items = helper(node, "each", helper(node, "take"), depth_of(first.target))
        hot = helper(node, "drain", consumer, self._hot(node, items))
        cold = changed(node, generators=[changed(first, iter=helper(node, "take")), *others])
        return at(node, ast.IfExp(test, hot, plain(cold)))

    def _hot(self, node: Any, items: ast.expr) -> ast.expr:
        outer = self.enclosing
        self.enclosing |= names_in(*(each.target for each in node.generators))
        hot = self._with_hot_parts(node, items)
        self.enclosing = outer
        return hot

    def _with_hot_parts(self, node: Any, items: ast.expr) -> ast.expr:
        generators = [
            changed(
                each,
                iter=items
                if each is node.generators[0]
                else helper(each.iter, "each", self.pending(each.iter), depth_of(each.target)),
                ifs=list(map(self.test, each.ifs)),
            )
            for each in node.generators
        ]
        if isinstance(node, ast.DictComp):
            key = self.through("read", node.key)
            return changed(node, key=key, value=self.pending(node.value), generators=generators)
        return changed(node, elt=self.pending(node.elt), generators=generators)  # type: ignore[no-any-return]

    def _on_comprehension(self, node: Any) -> ast.expr:
        first, *others = node.generators
        if isinstance(node, ast.GeneratorExp) or not can_rewrite(node):
            return changed(node, generators=[changed(first, iter=self.real(first.iter)), *others])  # type: ignore[no-any-return]
        key = next(sites)
        loop = helper(node, "loop", key, self.pending(first.iter), None, depth_of(first.target))
        cold = changed(node, generators=[changed(first, iter=helper(node, "take")), *others])
        cold = at(node, ast.IfExp(self.leaving_cold(key, node, node), helper(node, "take"), cold))
        stretch = ast.IfExp(member(node, "hot"), self._hot(node, helper(node, "take")), cold)
        stretches = ast.comprehension(member(node, "hot", STORE), loop, [], 0)
        return helper(node, "joined", at(node, ast.ListComp(at(node, stretch), [stretches])))

    _on_ListComp = _on_SetComp = _on_DictComp = _on_GeneratorExp = _on_comprehension

    def _on_Name(self, node: ast.Name) -> ast.expr:
        if node not in self.last_uses:
            return node
        spent = ast.NamedExpr(changed(node, ctx=STORE), helper(node, "spent", node))
        pair = at(node, ast.Tuple([node, at(node, spent)], LOAD))
        return at(node, ast.Subscript(pair, at(node, ast.Constant(0)), LOAD))

    def _on_NamedExpr(self, node: ast.NamedExpr) -> ast.expr:
        if node.target.id not in self.own:
            return self.as_written(node)
        return changed(
            node, value=helper(node, "bind", self.pending(node.value), (node.target.id,))
        )

    def _on_BinOp(self, node: ast.BinOp, name: str = "binary") -> ast.expr:
        left, right = self.operand(node.left), self.operand(node.right)
        temporaries = _is_temporary(node.left) | _is_temporary(node.right) << 1
        spelling = SPELLINGS[type(node.op)] + temporaries * len(OPERATOR_NAMES)
        return helper(node, name, spelling, left, right)

    def _on_UnaryOp(self, node: ast.UnaryOp) -> ast.expr:
        if isinstance(node.op, ast.Not):
            return changed(node, operand=self.test(node.operand))
        return helper(node, "unary", SPELLINGS[type(node.op)], self.pending(node.operand))

    def _on_BoolOp(self, node: ast.BoolOp) -> ast.expr:
        self.has_branches = True
        return changed(
            node, values=[*map(self.test, node.values[:-1]), self.pending(node.values[-1])]
        )

    def _on_IfExp(self, node: ast.IfExp) -> ast.expr:
        self.has_branches = True
        body, orelse = self.pending(node.body), self.pending(node.orelse)
        return changed(node, test=self.test(node.test), body=body, orelse=orelse)

    def _on_Compare(self, node: ast.Compare) -> ast.expr:
        if len(node.ops) > 1:
            if all(map(_starts_no_work, [node.left, *node.comparators])):
                return self.with_children(node, lambda child: self.through("read", child))
            return self.as_written(node)
        op, left, right = node.ops[0], self.pending(node.left), self.pending(node.comparators[0])
        if type(op) in SPELLINGS:
            return helper(node, "binary", SPELLINGS[type(op)], left, right)
        if isinstance(op, ast.Is | ast.IsNot) and isinstance(right, ast.Constant):
            return changed(node, left=left)
        result = helper(
            node, "same" if isinstance(op, ast.Is | ast.IsNot) else "contains", left, right
        )
        is_negated = isinstance(op, ast.IsNot | ast.NotIn)
        return at(node, ast.UnaryOp(ast.Not(), result)) if is_negated else result

    def _on_Attribute(self, node: ast.Attribute) -> ast.expr:
        place = from_name_on(node, node)
        return helper(place, "attribute", self.pending(node.value), self.mangled(node.attr))

    def _on_Subscript(self, node: ast.Subscript) -> ast.expr:
        return helper(node, "item", self.pending(node.value), self.key(node.slice))

    def _on_Call(self, node: ast.Call) -> ast.expr:
        match node:
            case ast.Call(ast.Name(consumer), [ast.GeneratorExp() as items], []) if (
                consumer in CONSUMERS and can_rewrite(items) and consumer not in self.own
            ):
                callee = helper(node, "callee", node.func)
                return self.drained(
                    load(node, consumer),
                    items,
                    lambda cold: changed(node, func=callee, args=[cold]),
                )
        place: ast.expr = node
        if isinstance(node.func, ast.Attribute):
            owner, name = self.pending(node.func.value), self.mangled(node.func.attr)
            callee = helper(from_name_on(node.func, node.func), "method", owner, name)
            if not any(isinstance(each, ast.Starred) for each in node.args) and all(
                keyword.arg for keyword in node.keywords
            ):
                place = from_name_on(node.func, node)
        else:
            function = node.func if isinstance(node.func, ast.Name) else self.pending(node.func)
            callee = helper(node.func, "callee", function)
        args = list(map(self.spread, node.args))
        keywords = [
            changed(
                each,
                value=self.pending(each.value) if each.arg else self.through("spread", each.value),
            )
            for each in node.keywords
        ]
        if keywords and len(args) == 1 and isinstance(star := node.args[0], ast.Starred):
            # Python iterates over a lone starred argument last of all.
            args = [changed(star, value=helper(node, "starred", self.pending(star.value)))]
        return at(place, ast.Call(callee, args, keywords))

    def _on_Tuple(self, node: ast.Tuple | ast.List) -> ast.expr:
        if all(map(is_constant, node.elts)):
            return node
        return helper(node, "carry", changed(node, elts=list(map(self.spread, node.elts))))

    _on_List = _on_Tuple

    def _on_Dict(self, node: ast.Dict) -> ast.expr:
        if not all(key is None or is_constant(key) for key in node.keys):
            return self.as_written(node)
        values = [
            self.pending(value) if key else self.through("spread", value)
            for key, value in zip(node.keys, node.values, strict=True)
        ]
        return helper(node, "carry", changed(node, values=values))

    def _on_JoinedStr(self, node: ast.JoinedStr) -> ast.expr:
        return changed(node, values=list(map(self.pending, node.values)))

    def _on_FormattedValue(self, node: ast.FormattedValue) -> ast.expr:
        if node.format_spec is None:
            return changed(node, value=self.through("read", node.value))
        if all(isinstance(part, ast.Constant) for part in getattr(node.format_spec, "values", ())):
            return changed(node, value=self.through("read", node.value))
        return self.as_written(node)

    def _on_TemplateStr(self, node: Any) -> ast.expr:
        parts = [part if is_constant(part) else self.as_written(part) for part in node.values]
        return changed(node, values=parts)  # type: ignore[no-any-return]

    def _on_Lambda(self, node: ast.Lambda) -> ast.expr:
        return changed(node, args=self.with_children(node.args, self.real))

    def _on_Yield(self, node: ast.Yield) -> ast.expr:
        return changed(node, value=self.real(node.value or at(node, ast.Constant(None))))
