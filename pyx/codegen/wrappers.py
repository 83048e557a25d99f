"""The signatures, docstrings and bodies that follow from the op table's rows."""

import textwrap
from typing import NamedTuple

from tensorops._table import ASTYPE, ELEMENTWISE, PUBLIC, REDUCTIONS, VALUE_COMPARISONS, Row


class Parameter(NamedTuple):
    """One parameter of a generated function."""

    name: str
    type: str
    default: str
    doc: str
    keyword_only: bool = False


class Function(NamedTuple):
    """A generated function."""

    name: str
    row: Row
    signature: tuple[Parameter, ...]
    doc: str
    body: str

    def declare(self, *, typed: bool = False, first: str = "") -> str:
        """The parameter list; `first` replaces that parameter in a stub."""
        parts: list[str] = []
        for parameter in self.signature:
            if parameter.keyword_only and "*" not in parts:
                parts.append("*")
            text = f"{parameter.name}: {parameter.type}" if typed else parameter.name
            text += f"={parameter.default}" if parameter.default else ""
            parts.append(text)
        return ", ".join([first or parts[0], *parts[1:]])


OUT = Parameter(
    "out", "Tensor | NDArray[Any] | None", "None",
    "Where to write the result, which casts ``same_kind``. It is returned.", True,
)  # fmt: skip
DTYPE = Parameter("dtype", "DTypeLike | None", "None", "The dtype to compute in and return.", True)
OPERAND_DOCS = {
    "v": "A Python or NumPy scalar, or a 0-d array.",
    "condition": "True where it is nonzero.",
    "min": "The lower bound.",
    "max": "The upper bound.",
}
RETURNS = "Tensor or ndarray\n    A Tensor if any operand is one; a 0-d ndarray becomes a scalar."


def signature(row: Row, in_place: bool) -> tuple[Parameter, ...]:
    """The row's operands and options, then ``out`` and ``dtype`` where it takes them."""
    parameters = []
    for operand in row.operands:
        name, _, default = operand.partition("=")
        doc = OPERAND_DOCS.get(
            name, "Operands broadcast." if len(row.operands) > 1 else "The input."
        )
        parameters.append(Parameter(name, "Operand | None" if default else "Operand", default, doc))
    if in_place:
        parameters[0] = parameters[0]._replace(doc="The Tensor or ndarray to change.")
    keyword_only = False
    for name, kind, default, doc in row.options:
        keyword_only |= name.startswith("*")
        parameters.append(Parameter(name.lstrip("*"), kind, default, doc, keyword_only))
    return (*parameters, *([OUT, DTYPE] if row in ELEMENTWISE and not in_place else []))


def docstring(row: Row, parameters: tuple[Parameter, ...], in_place: bool) -> str:
    """In NumPy's style."""
    first = parameters[0].name
    lines = [f"In place: {row.doc}" if in_place else row.doc, "", "Parameters", "----------"]
    for name, kind, default, doc, _ in parameters:
        kind = kind.replace("Operand", "array_like").removesuffix(" | None")
        lines += [f"{name} : {kind}{', optional' if default else ''}"]
        lines += [textwrap.fill(doc, 76, initial_indent=" " * 4, subsequent_indent=" " * 4)]
    returns = f"Tensor or ndarray\n    ``{first}`` itself." if in_place else RETURNS
    return "\n".join([*lines, "", "Returns", "-------", returns, ""])


def body(row: Row, in_place: bool) -> str:
    """The call into functions.pyx.in's helpers."""
    op, names = f"{row.name.upper()}_OP", [name.partition("=")[0] for name in row.operands]
    operands = ", ".join(names)
    if row in VALUE_COMPARISONS:
        plain = f"{row.name[:2].upper()}_OP, {row.rule == 'value_t'}"
        return f"against_scalar({op}, {plain}, t, v, {'t' if in_place else None})"
    if row.fold:
        return f"call_reduction({op}, x, axis, keepdims)"
    ending = (
        f"{names[0]}, None" if in_place else "out, dtype" if row in ELEMENTWISE else "None, None"
    )
    if len(names) == 3:
        return f"{'chosen' if row.rule == 'where' else 'bounded'}({op}, {operands}, {ending})"
    if not row.options:
        return f"call_simple({op}, {operands}{', None' * (len(names) == 1)}, {ending})"
    options = "".join(f"{option[0].lstrip('*')}, " for option in row.options)
    return f"call({op}, ({operands},), ({options}), {ending})"


def function(row: Row, in_place: bool = False) -> Function:
    """The row's function, or its in-place form."""
    parameters = signature(row, in_place)
    doc = docstring(row, parameters, in_place)
    return Function(row.name + "_" * in_place, row, parameters, doc, body(row, in_place))


def overloads(function: Function) -> list[str]:
    """The signatures in a stub that tell a Tensor from an ndarray."""

    def typed(result: str, types: dict[str, str]) -> str:
        parameters = [p._replace(type=types.get(p.name, p.type)) for p in function.signature]
        return f"({function._replace(signature=tuple(parameters)).declare(typed=True)}) -> {result}"

    names = [p.name for p in function.signature if p.type.startswith("Operand")]
    found = [
        typed("Tensor", {name: "Tensor", "out": "Tensor | None"})
        for name, parameter in zip(names, function.signature, strict=False)
        if not parameter.default
    ]
    if function.row in REDUCTIONS:  # which may give a NumPy scalar
        return found
    plain = {
        p.name: "NDArray[Any] | complex" + " | None" * bool(p.default)
        for p in function.signature
        if p.name in names
    } | {"out": "NDArray[Any] | None"}
    return [*found, typed("NDArray[Any]", plain | {names[0]: "NDArray[Any]"})]


def operators(row: Row) -> list[tuple[str, str, str]]:
    """The name, parameters and body of each special method that the row stands behind."""
    op, name = f"{row.name.upper()}_OP", row.operator
    if len(row.operands) == 1:
        return [(name, "self", f"call_simple({op}, self, None, None, None)")]
    forms = [(name, "self, other", f"operate({op}, self, other, other, None)")]
    if not row.predicate:
        forms += [
            (f"r{name}", "self, other", f"operate({op}, other, self, other, None)"),
            (
                f"i{name}",
                "self, other",
                f"operate({op}, self, other, other, None if self.scalar else self)",
            ),
        ]
    return forms


FUNCTIONS = [function(row) for row in PUBLIC if row is not ASTYPE]
FUNCTIONS += [function(row, True) for row in VALUE_COMPARISONS if row.rule == "value_t"]
IN_PLACE = [function(row, True) for row in ELEMENTWISE if row.rule != "where"]
# Tensor writes these itself: their first operand differs, or they take NumPy's arguments too.
METHODS = [
    f for f in FUNCTIONS if f.row.rule not in ("where", "round", "part") and f.row not in REDUCTIONS
] + IN_PLACE
OPERATORS = [form for row in ELEMENTWISE if row.operator for form in operators(row)]
