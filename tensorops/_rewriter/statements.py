"""Rewrite statements. What has no rule here runs as written, after a flush."""

import ast
from collections.abc import Iterable
from typing import Any

from tensorops._rewriter.expressions import SPELLINGS, Expressions, depth_of, is_constant, sites
from tensorops._rewriter.liveness import Liveness
from tensorops._rewriter.nodes import (
    NOWHERE,
    STORE,
    assign,
    at,
    at_start,
    changed,
    guarded,
    helper,
    load,
    member,
    step,
)
from tensorops._rewriter.scopes import can_rewrite, is_pattern_of_names, names_in
from tensorops._rewriter.traversal import walk

_DEFINITIONS = ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef
# A generated program may have far more, and rewriting takes ten times as long as compiling.
_MOST_STATEMENTS, _MOST_LINES = 500, 100


def without_declarations(body: list[ast.stmt], found: list[ast.stmt]) -> list[ast.stmt]:
    """``global`` must come before any use, and a loop's body is compiled twice."""

    def visit(node: Any) -> Any:
        if isinstance(node, ast.Global | ast.Nonlocal):
            found.append(node)
            return at(node, ast.Pass())
        if isinstance(node, _DEFINITIONS):
            return node
        fields = ("body", "orelse", "finalbody", "handlers", "cases")
        blocks = {
            name: list(map(visit, getattr(node, name))) for name in fields if hasattr(node, name)
        }
        return changed(node, **blocks) if blocks else node

    return list(map(visit, body))


def _is_worth_rewriting(node: Any, distance: int) -> bool:
    """For a top-level statement, so many from the nearer end. A simple one runs only once."""
    if hasattr(node, "body"):
        return True
    is_table = node.end_lineno - node.lineno > _MOST_LINES or node.end_col_offset > 80 * _MOST_LINES
    return distance < _MOST_STATEMENTS // 2 and not is_table


def _returning(block: list[ast.stmt]) -> list[ast.stmt]:
    """A function's last block, with a return at each end. One shared return has a stray line."""
    match block:
        case [*start, ast.If(body=body, orelse=orelse) as last]:
            return [*start, changed(last, body=_returning(body), orelse=_returning(orelse))]
        case [*start, ast.Try(finalbody=[] | [ast.Expr(lineno=NOWHERE.lineno)]) as last]:
            part = "orelse" if last.orelse else "body"
            handlers = [changed(each, body=_returning(each.body)) for each in last.handlers]
            ending = {part: _returning(getattr(last, part))}
            return [*start, changed(last, handlers=handlers, **ending)]
    return [*block, at(NOWHERE, ast.Return())]


class Rewriter(Expressions):
    """For the body of one function, or with no own locals for the top level of a module."""

    def __init__(self, body: list[ast.stmt], own: set[str], owner: str | None) -> None:
        super().__init__(own, owner)
        self.declarations: list[ast.stmt] = []
        self.body = without_declarations(body, self.declarations)
        self.bound: set[str] = set()  # the locals that may have a value by now
        self.is_function = self.pauses = False
        self.shared: set[str] = set()  # the variables that other scopes see
        self.private: set[str] = set()  # the globals that no other scope names

    def module(self, private: set[str]) -> list[ast.stmt]:
        """What must come first in a module stays first."""
        self.private, count, is_flushed = private, 0, True
        for node in self.body:
            is_docstring = not count and isinstance(node, ast.Expr) and is_constant(node.value)
            if not is_docstring and getattr(node, "module", None) != "__future__":
                break
            count += 1
        result = self.body[:count] + self.declarations
        for index, node in enumerate(self.body[count:]):
            is_rewritten = _is_worth_rewriting(node, min(index, len(self.body) - count - index))
            if is_rewritten:
                self.liveness = Liveness([node], self.own)
                result += self.block([node], ())
            else:
                result += [node] if is_flushed else [step(node, "flush"), node]
            is_flushed = not is_rewritten
        return result

    def function(
        self, parameters: ast.arguments, cells: Iterable[str], free: Iterable[str], pauses: bool
    ) -> list[ast.stmt]:
        """`cells` are the locals that inner scopes share."""
        self.cells = {*free} - {"__class__"} | {*cells} - self.own
        self.is_function, self.pauses = True, pauses
        self.liveness = Liveness(self.body, self.own)
        declared = (name for each in self.declarations for name in getattr(each, "names", ()))
        self.shared = {*cells, *self._spelt(declared)}
        start = at_start(self.body[0], ast.Pass())
        variadic = [each.arg for each in (parameters.vararg, parameters.kwarg) if each]
        named = [*parameters.posonlyargs, *parameters.args, *parameters.kwonlyargs]
        self.bound = {*variadic, *(each.arg for each in named)}
        prologue = [self._replace(start, "carry", name) for name in variadic]
        prologue += [self._replace(start, "settle", name) for name in sorted(self.bound - self.own)]
        body = _returning(self.block(self.body, self.bound & self.own))
        names = {*self.bound, *cells, *self.own}
        end = step(NOWHERE, "finish") if pauses else step(NOWHERE, "leave", self._spelt(names))
        return [*self.declarations, at(start, guarded(prologue + body, end))]

    def block(self, statements: list[ast.stmt], held: Iterable[str]) -> list[ast.stmt]:
        """`held` are the locals that may hold a pending value as it starts."""
        result: list[ast.stmt] = []
        for node in statements:
            live = self.liveness.before[node]
            result += self._dropping(node, self.bound.intersection(held) - live)
            self.last_uses, self.has_branches = set(), False
            rule = getattr(self, f"_on_{type(node).__name__}", self._as_written)
            result += rule(node)
            spent = set() if hasattr(node, "body") else self._spent()
            assigned = self._assigned(node)
            held = (live - spent) | (self.own & assigned)
            self.bound |= assigned
        return result

    def _spent(self) -> set[str]:
        """The locals that the expressions just rewritten are sure to drop."""
        return set() if self.has_branches else {each.id for each in self.last_uses}

    def _assigned(self, node: ast.stmt) -> set[str]:
        if isinstance(node, ast.Assign):
            found = names_in(*filter(is_pattern_of_names, node.targets))
            return found | {
                each.target.id for each in walk(node) if isinstance(each, ast.NamedExpr)
            }
        if isinstance(node, ast.Expr | ast.Return):
            return {each.target.id for each in walk(node) if isinstance(each, ast.NamedExpr)}
        found = set()
        for each in walk(node):
            if isinstance(each, ast.Name) and isinstance(each.ctx, ast.Store):
                found.add(each.id)
            elif isinstance(each, (ast.alias, ast.ExceptHandler, ast.pattern, *_DEFINITIONS)):
                found.add(getattr(each, "asname", None) or getattr(each, "name", None) or "")
        return found

    def _spelt(self, names: Iterable[str]) -> tuple[str, ...]:
        """The locals' names as the frame has them."""
        return tuple(map(self.mangled, names))

    def _replace(self, place: Any, function: str, name: str) -> ast.stmt:
        return assign(place, name, helper(place, function, load(place, name)))

    def _for_pending(self, node: ast.stmt, function: str, names: Iterable[str]) -> list[ast.stmt]:
        """Replace the value of each of the locals that is bound."""
        place = at_start(node, ast.Pass())
        handler = at(place, ast.ExceptHandler(member(place, "unbound"), None, [place]))
        tries: list[ast.stmt] = [
            at(place, ast.Try([self._replace(place, function, name)], [handler], [], []))
            for name in sorted(names)
        ]
        return tries

    def _dropping(self, node: ast.stmt, names: Iterable[str]) -> list[ast.stmt]:
        tries, place = self._for_pending(node, "spent", names), at_start(node, ast.Pass())
        return [at(place, ast.If(helper(place, "has_stand_ins"), tries, []))] if tries else []

    def _note_last_uses(self, node: ast.stmt, *parts: ast.expr) -> None:
        self.last_uses = self.liveness.last_uses(node, *parts)

    def _as_written(self, node: ast.stmt) -> list[ast.stmt]:
        return [step(node, "flush"), self.as_written(node)]

    def _on_Pass(self, node: ast.stmt) -> list[ast.stmt]:
        return [node]

    _on_Break = _on_Continue = _on_Pass

    def _on_Expr(self, node: ast.Expr) -> list[ast.stmt]:
        self._note_last_uses(node, node.value)
        value = self.pending(node.value) if self.is_function else self.real(node.value)
        match node.value:
            case ast.Call(ast.Attribute(ast.Name(name), "resize")) if name in self.own:
                return [self._resizing(node, node.value, name, changed(node, value=value))]
        return [changed(node, value=value)]

    def _resizing(self, node: ast.Expr, call: ast.Call, name: str, usual: ast.stmt) -> ast.stmt:
        """ndarray.resize counts references, so Python itself must call it on the local."""
        direct = changed(node, value=changed(self.as_written(call), func=call.func))
        test = helper(node, "is_array", load(node, name))
        # The flush stands between, or Python 3.14 would load the local with a reference of its own.
        body = [self._replace(node, "settle", name), step(node, "flush"), direct]
        return at(node, ast.If(test, body, [usual]))

    def _on_Return(self, node: ast.Return) -> list[ast.stmt]:
        if node.value is None:
            return [node]
        if not isinstance(node.value, ast.Name):
            self._note_last_uses(node, node.value)
        return [changed(node, value=(self.real if self.pauses else self.pending)(node.value))]

    def _on_Assert(self, node: ast.Assert) -> list[ast.stmt]:
        return [changed(node, test=self.test(node.test), msg=node.msg and self.real(node.msg))]

    def _on_Delete(self, node: ast.Delete) -> list[ast.stmt]:
        if all(map(is_pattern_of_names, node.targets)) and names_in(node) <= self.own:
            return [step(node, "leave", self._spelt(names_in(node))), node]
        return self._as_written(node)

    def _on_Import(self, node: ast.Import | ast.ImportFrom) -> list[ast.stmt]:
        """Functions often import what is loaded already, which runs no code."""
        bound = self._spelt(each.asname or each.name.partition(".")[0] for each in node.names)
        if not self.is_function or self.shared.intersection(bound):
            return self._as_written(node)
        names = self._spelt(each.name for each in node.names)
        if isinstance(node, ast.Import):
            checks = [step(node, "importing", name, 0, ()) for name in names]
        else:
            checks = [step(node, "importing", self.mangled(node.module or ""), node.level, names)]
        return [*checks, step(node, "leave", bound), node]

    _on_ImportFrom = _on_Import

    def _takes_pending(self, target: ast.expr) -> bool:
        if isinstance(target, ast.Tuple | ast.List):
            return all(map(self._takes_pending, target.elts))
        if isinstance(target, ast.Name):
            return target.id in self.own
        return not isinstance(target, ast.Starred)

    def _target(self, node: ast.expr, *how: Any) -> ast.expr:
        """For one that takes pending values. `how` is the helper that makes its place."""
        if isinstance(node, ast.Tuple | ast.List):
            return changed(node, elts=[self._target(each) for each in node.elts])
        if not isinstance(node, ast.Attribute | ast.Subscript):
            return node
        place = helper(node.value, *(how or ["place"]), self.pending(node.value))
        if isinstance(node, ast.Attribute):
            return changed(node, value=place)
        return changed(node, value=place, slice=self.key(node.slice))

    def _rebinding(self, value: ast.expr, targets: list[ast.expr]) -> ast.expr:
        names = {
            each.id
            for each in walk(*targets)
            if isinstance(each, ast.Name) and isinstance(each.ctx, ast.Store)
        }
        return helper(value, "bind", value, self._spelt(names & self.bound)) if names else value

    def _global(self, name: str, value: ast.expr) -> ast.expr:
        """The value for a variable that is not one of the function's own."""
        if name in self.private:
            return helper(value, "private", value, name)
        return helper(value, "real", value)

    def _on_Assign(self, node: ast.Assign) -> list[ast.stmt]:
        self._note_last_uses(
            node, node.value, *(t for t in node.targets if not is_pattern_of_names(t))
        )
        match node.targets:
            case [ast.Name(name)] if name in self.private:
                return [changed(node, value=self._global(name, self.pending(node.value)))]
        if not all(map(self._takes_pending, node.targets)):
            return [self.as_written(node)]
        depth = max(map(depth_of, node.targets))
        if (
            isinstance(node.value, ast.GeneratorExp)
            and can_rewrite(node.value)
            and (depth and len(node.targets) == 1)
        ):
            value = self.drained(None, node.value, lambda plain: plain)
        elif len(node.targets) == 1 and isinstance(node.targets[0], ast.Subscript):
            value = self.operand(node.value)
        else:
            value = self.pending(node.value)
        value = self._rebinding(
            helper(node.value, "unpack", value, depth) if depth else value, node.targets
        )
        return [changed(node, value=value, targets=list(map(self._target, node.targets)))]

    def _on_AnnAssign(self, node: ast.AnnAssign) -> list[ast.stmt]:
        if node.value is None or not self.is_function:
            target, value = self.real(node.target), node.value and self.real(node.value)
            return [changed(node, target=target, value=value)]
        plain = at(node, ast.Assign([node.target], node.value))
        self.liveness.kept[plain] = self.liveness.kept[node]
        return self._on_Assign(plain)

    def _on_AugAssign(self, node: ast.AugAssign) -> list[ast.stmt]:
        spelling, target = SPELLINGS[type(node.op)], node.target
        if not isinstance(target, ast.Name):
            self._note_last_uses(node, target, node.value)
            place = self._target(target, "updating", spelling)
            return [changed(node, target=place, op=ast.Add(), value=self.pending(node.value))]
        self._note_last_uses(node, node.value)
        value = helper(node, "update", spelling, load(target, target.id), self.pending(node.value))
        if target.id in self.own:
            return [assign(node, target.id, helper(node, "bind", value, self._spelt([target.id])))]
        return [assign(node, target.id, self._global(target.id, value))]

    def _on_If(self, node: ast.If) -> list[ast.stmt]:
        self._note_last_uses(node, node.test)
        test = self.test(node.test)
        held = self.liveness.before[node] - self._spent()
        body, orelse = self.block(node.body, held), self.block(node.orelse, held)
        return [changed(node, test=test, body=body, orelse=orelse)]

    def _cooling(self, key: int, node: ast.For | ast.While, start: ast.stmt) -> list[ast.stmt]:
        """Settle the locals, which cold code reads directly, and let the machine run the rounds."""
        parts = [node.test if isinstance(node, ast.While) else node.target, *node.body]
        live = self.liveness.reads(*parts) & self.liveness.kept[node]
        leaving: list[ast.stmt] = [at(start, ast.Break())]
        if any(type(each) is ast.Return for each in walk(*node.body)):
            returning: list[ast.stmt] = [at(start, ast.Return(helper(start, "take")))]
            leaving.insert(0, at(start, ast.If(member(start, "returns"), returning, [])))
        run = at(start, ast.If(self.leaving_cold(key, node, start, live), leaving, []))
        trimming = ast.ExceptHandler(None, None, [step(start, "trim"), at(start, ast.Raise())])
        attempt = at(start, ast.Try([run], [at(start, trimming)], [], []))
        return [*self._for_pending(node, "settle", live), attempt]

    def _in_stretches(
        self, node: ast.For | ast.While, stretches: ast.expr, hot: ast.stmt, cold: list[ast.stmt]
    ) -> ast.stmt:
        """Each form ends in ``continue``, unless the user's code breaks."""
        start = at(stretches, ast.Pass())
        body = [at(start, ast.If(member(start, "hot"), [hot], cold)), at(start, ast.Break())]
        orelse = self.block(node.orelse, self.liveness.kept[node])
        return at(node, ast.For(member(start, "hot", STORE), stretches, body, orelse))

    def _on_For(self, node: ast.For) -> list[ast.stmt]:
        """Stretches of hot rounds and of cold ones take turns."""
        self._note_last_uses(node, node.iter)
        items, depth, target = self.pending(node.iter), depth_of(node.target), node.target
        self.last_uses = set()
        if not is_pattern_of_names(target) or not self._takes_pending(target):
            items, depth, target = helper(node.iter, "settle", items), -1, self.as_written(target)
        self.bound |= self._assigned(node)
        held = self.liveness.kept[node] | names_in(node.target)
        start = at(node.iter, ast.Pass())
        rounds = {"iter": helper(start, "take"), "orelse": [at(start, ast.Continue())]}
        hot = changed(node, target=target, body=self.block(node.body, held & self.own), **rounds)
        key, names = next(sites), self._spelt(names_in(node.target) & self.own)
        cold = [*self._cooling(key, node, start), changed(node, **rounds)]
        stretches = helper(start, "loop", key, items, names, depth)
        return [
            self._in_stretches(node, stretches, hot, cold),
            *[step(start, "left_loop")] * any(type(each) is ast.Break for each in walk(node)),
        ]

    def _on_While(self, node: ast.While) -> list[ast.stmt]:
        """As for ``for``, but its plain form runs to the end."""
        self.bound |= self._assigned(node)
        key, start = next(sites), at(node.test, ast.Pass())
        onward: list[ast.stmt] = [at(start, ast.Continue())]
        test = at(
            start, ast.BoolOp(ast.And(), [helper(start, "is_hot", key), self.test(node.test)])
        )
        body = self.block(node.body, self.liveness.kept[node])
        hot = changed(node, test=test, body=body, orelse=onward)
        plain = at(start, ast.If(helper(start, "take"), [changed(node, orelse=onward)], onward))
        cold = [*self._cooling(key, node, start), plain]
        return [self._in_stretches(node, helper(start, "repeating", key), hot, cold)]

    def _on_AsyncFor(self, node: ast.AsyncFor) -> list[ast.stmt]:
        self.bound |= self._assigned(node)
        body = [guarded(self.block(node.body, ()), step(node, "flush"))]
        parts = {"target": self.real(node.target), "iter": self.real(node.iter)}
        return [changed(node, body=body, orelse=self.block(node.orelse, ()), **parts)]

    def _on_With(self, node: ast.With | ast.AsyncWith) -> list[ast.stmt]:
        """NumPy's errstate alone needs no flush, since each op looks at it as it is recorded."""
        self.bound |= names_in(*node.items)
        (first, *others), start = node.items, at_start(node, ast.Pass())
        if others or first.optional_vars or isinstance(node, ast.AsyncWith) or not self.is_function:
            items = list(map(self.as_written, node.items))
            body = guarded(self.block(node.body, ()), step(start, "leave_block", False))
            return [changed(node, items=items, body=[body])]
        manager = helper(first.context_expr, "manager", self.pending(first.context_expr))
        name = f"@quiet{next(sites)}"
        body = guarded(self.block(node.body, ()), step(start, "leave_block", load(start, name)))
        noting = assign(start, name, helper(start, "quiet"))
        return [changed(node, items=[changed(first, context_expr=manager)], body=[noting, body])]

    _on_AsyncWith = _on_With

    def _on_Try(self, node: ast.Try | ast.TryStar) -> list[ast.stmt]:
        self.bound |= self._assigned(node)
        finishing = [step(node, "finish")] if node.handlers else []
        body = self.block(node.body, ())
        if finishing:
            body = [guarded(body, step(NOWHERE, "finish"))]
        handlers = [self._handler(each) for each in node.handlers]
        orelse, last = self.block(node.orelse, ()), self.block(node.finalbody, ())
        last = last and [step(node.finalbody[0], "left_loop"), *last]
        return [
            *finishing,
            changed(node, body=body, handlers=handlers, orelse=orelse, finalbody=last),
        ]

    _on_TryStar = _on_Try

    def _handler(self, node: ast.ExceptHandler) -> ast.ExceptHandler:
        self.last_uses = set()
        kind = node.type and self.through("settle", node.type)
        body = guarded(self.block(node.body, ()), step(NOWHERE, "end_handler"))
        return changed(node, type=kind, body=[body])

    def _on_Match(self, node: ast.Match) -> list[ast.stmt]:
        self.bound |= self._assigned(node)
        subject, cases = self.real(node.subject), []
        for case in node.cases:
            self.last_uses = set()
            guard = case.guard and self.real(case.guard)
            cases.append(changed(case, guard=guard, body=self.block(case.body, ())))
        return [changed(node, subject=subject, cases=cases)]

    def _on_FunctionDef(self, node: ast.FunctionDef | ast.AsyncFunctionDef) -> list[ast.stmt]:
        decorators = list(map(self.real, node.decorator_list))
        parameters = self.with_children(node.args, self.real)
        return [step(node, "flush"), changed(node, decorator_list=decorators, args=parameters)]

    _on_AsyncFunctionDef = _on_FunctionDef

    def _on_TypeAlias(self, node: ast.stmt) -> list[ast.stmt]:
        return [step(node, "flush"), node]
