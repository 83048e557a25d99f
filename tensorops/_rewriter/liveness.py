"""Where each local is used for the last time. A value that nothing holds is never computed."""

import ast
from collections.abc import Iterator
from typing import NamedTuple

from tensorops._rewriter.scopes import COMPREHENSIONS, is_pattern_of_names, names_in
from tensorops._rewriter.traversal import children, walk

Names = frozenset[str]


class _Exits(NamedTuple):
    """What is live wherever control may jump to."""

    always: Names  # after an error or a return
    on_break: Names = frozenset()
    on_continue: Names = frozenset()


class Liveness:
    """By statement, the locals that may be read later. It errs towards more."""

    def __init__(self, body: list[ast.stmt], own: set[str]) -> None:
        self.own = own
        self.before: dict[ast.stmt, Names] = {}
        self.kept: dict[ast.stmt, Names] = {}  # once its own expressions are evaluated
        self._reads: dict[ast.AST, Names] = {}
        self._block(body, frozenset(), _Exits(frozenset()))

    def reads(self, *nodes: ast.AST | None) -> Names:
        """The own locals that they may read."""
        for node in nodes:
            if node is not None and node not in self._reads:
                self._reads[node] = frozenset(self.own.intersection(_reads_in(node)))
        return frozenset().union(*(self._reads[node] for node in nodes if node is not None))

    def last_uses(self, statement: ast.stmt, *parts: ast.expr) -> set[ast.Name]:
        """The nodes that read a local for the last time, among parts in their order of running."""
        last: dict[str, ast.Name | None] = {}
        for part in parts if self.reads(*parts) - self.kept[statement] else ():
            for name, node in _in_order(part):
                last[name] = node
        dying = self.own - self.kept[statement]
        return {node for name, node in last.items() if node is not None and name in dying}

    def _block(self, statements: list[ast.stmt], live: Names, exits: _Exits) -> Names:
        for statement in reversed(statements):
            live = self.before[statement] = self._statement(statement, live | exits.always, exits)
        return live

    def _statement(self, node: ast.stmt, live: Names, exits: _Exits) -> Names:
        head: ast.AST | None = node
        match node:
            case ast.Assign(targets):
                live -= names_in(*filter(is_pattern_of_names, targets))
            case ast.Return() | ast.Raise():
                live = frozenset()
            case ast.Break():
                live = exits.on_break
            case ast.Continue():
                live = exits.on_continue
            case ast.If(head, body, orelse):
                live = self._block(body, live, exits) | self._block(orelse, live, exits)
            case ast.For(_, head) | ast.AsyncFor(_, head) | ast.While(head):
                live = self._loop(node, live, exits)
            case ast.With(items, body) | ast.AsyncWith(items, body):
                # The manager may swallow an error.
                live = self._block(body, live, exits._replace(always=exits.always | live))
                live, head = live | self.reads(*items), None
            case ast.Try() | ast.TryStar() | ast.Match():
                live, head = self._branches(node, live, exits), None
        self.kept[node] = live | exits.always
        return self.kept[node] | self.reads(head)

    def _loop(self, node: ast.For | ast.AsyncFor | ast.While, after: Names, exits: _Exits) -> Names:
        each_round = node.test if isinstance(node, ast.While) else node.target
        is_set = not isinstance(node, ast.While) and is_pattern_of_names(each_round)
        assigned = names_in(each_round) if is_set else set()
        live = self._block(node.orelse, after, exits) | self.reads(each_round)
        for _ in range(2):  # the first finds what one round leaves to the next
            live |= self._block(node.body, live, _Exits(exits.always, after, live)) - assigned
        return live

    def _branches(
        self, node: ast.Try | ast.TryStar | ast.Match, live: Names, exits: _Exits
    ) -> Names:
        if isinstance(node, ast.Match):
            cases = [
                self._block(each.body, live, exits) | self.reads(each.guard) for each in node.cases
            ]
            return live.union(self.reads(node.subject), *cases)
        live |= exits.on_break | exits.on_continue
        last = self._block(node.finalbody, live, exits)
        inner = exits._replace(always=exits.always | last) if node.finalbody else exits
        handlers = [
            self._block(each.body, last, inner) | self.reads(each.type) for each in node.handlers
        ]
        after = self._block(node.orelse, last, inner)
        if isinstance(node, ast.TryStar):  # several handlers may run
            inner = inner._replace(always=inner.always.union(*handlers))
            handlers = [self._block(each.body, last, inner) for each in node.handlers]
        return self._block(node.body, after, inner._replace(always=inner.always.union(*handlers)))


def _reads_in(node: ast.AST) -> Iterator[str]:
    for each in walk(node):
        if isinstance(each, ast.Name) and not isinstance(each.ctx, ast.Store):
            yield each.id
        elif isinstance(each, ast.AugAssign) and isinstance(each.target, ast.Name):
            yield each.target.id


def _in_order(node: ast.AST) -> Iterator[tuple[str, ast.Name | None]]:
    """The names that it reads. None stands for a read that may happen many times, or later."""
    if isinstance(node, ast.Name):
        yield node.id, node if isinstance(node.ctx, ast.Load) else None
    elif isinstance(node, (*COMPREHENSIONS, ast.Lambda, ast.NamedExpr)):
        yield from ((name, None) for name in names_in(node))
    elif isinstance(node, ast.Dict):
        for key, value in zip(node.keys, node.values, strict=True):
            yield from _in_order(key) if key else ()
            yield from _in_order(value)
    else:
        for child in children(node):
            yield from _in_order(child)
