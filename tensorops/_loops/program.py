"""The machine's programs. They know no types, so one serves every thread and every call."""

import dataclasses
from types import CodeType
from typing import Any, NamedTuple


class Label:
    """A place that steps jump to."""

    index = -1


class Step(NamedTuple):
    """One use of an instruction. pyx/machine/instructions.pyx says what each does."""

    instruction: str
    node: Any  # whose place in the source it has
    results: tuple[str, ...]
    operands: tuple[str, ...]
    detail: Any
    target: Label | None
    spent: int  # a bit for each operand that is a temporary, and is not needed again


class Scope(NamedTuple):
    """Where some code stands. Private names are as the frame has them."""

    code: CodeType  # of the function; or for a top level, any with its name and file
    variables: frozenset[str] = frozenset()  # any other name is a global
    cells: frozenset[str] = frozenset()  # the variables that inner or outer scopes share
    quoted: frozenset[str] = frozenset()  # those that a text may name, as for numexpr


@dataclasses.dataclass(eq=False)
class Program:
    """A name that is not in `registers` is a global. Temporaries' names start with ``%``."""

    scope: Scope
    steps: list[Step] = dataclasses.field(default_factory=list)
    registers: dict[str, int] = dataclasses.field(default_factory=dict)
    constants: dict[str, Any] = dataclasses.field(default_factory=dict)
    fallbacks: dict[int, CodeType] = dataclasses.field(default_factory=dict)  # by step
    # Of a loop:
    bound: frozenset[str] = frozenset()  # the variables that must have a value as it starts
    assigned: frozenset[str] = frozenset()
    deleted: frozenset[str] = frozenset()  # these must have none, since a frame cannot lose one
    cursors: tuple[str, ...] = ()  # the registers that its items come from
    turning: int = -1  # the step that starts each further round

    def register(self, name: str) -> str:
        """The name, which now has a register."""
        self.registers.setdefault(name, len(self.registers))
        return name
