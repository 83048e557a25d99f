"""Series and frames whose values are pending.

The same call on empty objects gives the result's name, attrs and dtype. A reduction takes the
steps of ``pandas.core.nanops``, on values that lie in memory as pandas's would, so it has its bits.
"""

import functools
import operator
import sys
from typing import Any

import numpy as np

from tensorops._core import Carrier, Handle, Helpers, is_exact, settle
from tensorops._fusing.labelled.common import OPERATORS, is_elementwise, is_large, is_plain

# With zeros, or with anything but bools, pandas gives these a meaning of its own.
_DIVISIONS = {operator.floordiv, operator.mod, np.floor_divide, np.remainder}
_LOGIC = {operator.and_, operator.or_, operator.xor, np.bitwise_and, np.bitwise_or, np.bitwise_xor}
# On more elements pandas takes numexpr's powers, whose bits are not NumPy's, even for a square.
_POWERS, _MOST_WITHOUT_NUMEXPR = {operator.pow, np.power}, 1_000_000
_UPDATES = {operator.iadd: operator.add, operator.isub: operator.sub, operator.imul: operator.mul}
_UPDATES[operator.itruediv] = operator.truediv
_REDUCTIONS = "sum", "mean", "min", "max", "std", "var"
_AS_METHODS = {np.clip: "clip", np.sum: "sum", np.mean: "mean", np.min: "min", np.max: "max"}
_LABELS = {"columns", "dtype", "index", "name", "ndim", "shape", "size"}


class Table(Carrier):
    """`empty` is a Series or a frame with no rows, and the labels that this one has besides.

    `by_rows` is true for a frame that lies in memory row after row, which pandas adds up that way.
    """

    def __init__(self, values: Any, index: Any, empty: Any, by_rows: bool) -> None:
        self.values, self.index, self.empty, self.by_rows = values, index, empty, by_rows
        self.real: Any = None

    def settle(self) -> Any:
        if self.real is None:
            self.real = self.around(settle(self.values))
            self.values = None
        return self.real

    def around(self, values: Any) -> Any:
        labels = (
            {"name": self.empty.name} if self.empty.ndim == 1 else {"columns": self.empty.columns}
        )
        return type(self.empty)(values, index=self.index, copy=False, **labels).__finalize__(
            self.empty
        )


def _is_exact(value: Any, *names: str) -> bool:
    """And is whole: pandas's own constructor may be fused, and passes its `self` around."""
    return any(type(value) is getattr(sys.modules["pandas"], name) for name in names) and (
        vars(value).keys() >= {"_mgr", "_flags"}
    )


def _current(value: Any) -> Any:
    return value.real if isinstance(value, Table) and value.real is not None else value


def _is_by_rows(shape: tuple[int, ...], strides: tuple[int, ...]) -> bool:
    return len(shape) == 2 and min(shape) > 1 and abs(strides[0]) > abs(strides[1])


def _table(helpers: Helpers, value: Any) -> Table | None:
    """None unless all its values have one of NumPy's dtypes, and one order in memory."""
    if isinstance(value, Table):
        return value
    if not _is_exact(value, "Series", "DataFrame") or not value.flags.allows_duplicate_labels:
        return None
    dtype, *others = (
        set(value.dtypes) if value.ndim == 2 and value.size else [getattr(value, "dtype", None)]
    )
    if others or not isinstance(dtype, np.dtype) or dtype.kind not in "biuf" or not dtype.isnative:
        return None
    blocks = [block.values.T for block in value._mgr.blocks]
    by_rows = any(_is_by_rows(block.shape, block.strides) for block in blocks)
    if (by_rows and len(blocks) > 1) or not all(block.flags.aligned for block in blocks):
        return None
    helpers.commit()
    return Table(value.to_numpy(), value.index, value.iloc[:0], by_rows)


def call(helpers: Helpers, function: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    """See the package."""
    args, kwargs = tuple(map(_current, args)), {key: _current(each) for key, each in kwargs.items()}
    if function is operator.getitem:
        return _column(helpers, *args)
    if not any(
        isinstance(each, Table)
        or (_is_exact(each, "Series", "DataFrame") and is_large(helpers, each.size))
        for each in args
    ):
        return NotImplemented
    try:
        if function is np.where and len(args) == 3:
            return _by_position(helpers, function, args)
        if is_elementwise(function, kwargs):
            return _elementwise(helpers, function, args)
        if isinstance(args[0], Table) and any(function is each for each in _UPDATES):
            return _update(helpers, function, *args)
        name = next((text for each, text in _AS_METHODS.items() if each is function), function)
        table = _table(helpers, args[0]) if type(name) is str else None
        if table is None or (name is not function and table.empty.ndim > 1):
            return NotImplemented
        if sys.modules["pandas"].isna(np.inf):  # pandas 2's mode.use_inf_as_na
            return NotImplemented
        # Of the other methods, some turn such a frame around, depending on its values.
        if table.by_rows and name not in (*_REDUCTIONS, "abs"):
            return NotImplemented
        return METHODS[name](helpers, name, table, *args[1:], **kwargs)
    except (TypeError, ValueError, OverflowError):
        return NotImplemented


def _column(helpers: Helpers, frame: Any, key: Any) -> Any:
    if not _is_exact(frame, "DataFrame") or type(key) is not str:
        return NotImplemented
    helpers.commit()
    return frame[key]


def attribute(helpers: Helpers, value: Any, name: str) -> Any:
    """See the package."""
    value = _current(value)
    if isinstance(value, Table):
        is_of_values = name in ("shape", "ndim", "size") or (
            name == "dtype" and value.empty.ndim == 1
        )
        return getattr(value.values, name) if is_of_values else NotImplemented
    if _is_exact(value, "Series", "DataFrame") and name in _LABELS and hasattr(type(value), name):
        return getattr(value, name)
    is_column = (
        _is_exact(value, "DataFrame")
        and not hasattr(type(value), name)
        and (name not in vars(value) and name in value.columns)
    )
    return _column(helpers, value, name) if is_column else NotImplemented


def _operands(helpers: Helpers, args: Any) -> list[Any] | None:
    found = [each if is_plain(each) else _table(helpers, each) for each in args]
    return None if any(each is None for each in found) else found


def _values(operands: list[Any]) -> tuple[Any, ...]:
    return tuple(each.values if isinstance(each, Table) else each for each in operands)


def _by_position(helpers: Helpers, function: Any, args: tuple[Any, ...]) -> Any:
    operands = _operands(helpers, args)
    return NotImplemented if operands is None else helpers.call(function, _values(operands), {})


def _sample(operand: Any, first: Table, may_broadcast: bool = False) -> Any:
    """What takes its place beside empty objects. A ValueError if it would need aligning."""
    if not isinstance(operand, Table):
        if not isinstance(operand, Handle | np.ndarray):
            return operand
        if operand.ndim and operand.shape != first.values.shape:
            raise ValueError
        return np.empty(first.empty.shape, operand.dtype) if operand.ndim else operand.dtype.type(1)
    if operand.empty.ndim < first.empty.ndim:
        if not may_broadcast or not operand.index.identical(first.empty.columns):
            raise ValueError
        return operand.around(np.ones(operand.values.shape, operand.values.dtype))
    if not operand.index.identical(first.index) or (
        first.empty.ndim == 2 and not operand.empty.columns.identical(first.empty.columns)
    ):
        raise ValueError
    return operand.empty


def _is_frame(operand: Any) -> bool:
    return isinstance(operand, Table) and operand.empty.ndim == 2


@functools.cache
def _broadcasts_by_rows() -> bool:
    """Whether a frame that lies by rows still does with a Series added. Not in pandas 3.0."""
    frame = sys.modules["pandas"].DataFrame(np.ones((3, 2)), copy=False)
    values = (frame + frame.iloc[0]).to_numpy()
    return _is_by_rows(values.shape, values.strides)


def _lie_alike(helpers: Helpers, operands: list[Any], first: Table) -> bool:
    """If not, the order of pandas's result in memory depends on its version."""
    for each in operands:
        is_series = isinstance(each, Table) and not _is_frame(each)
        if is_series and first.by_rows and not _broadcasts_by_rows():
            return False
        if _is_frame(each) and each.by_rows != first.by_rows:
            return False
        is_matrix = not isinstance(each, Table) and getattr(each, "ndim", 0) == 2
        if is_matrix and (
            first.by_rows or _is_by_rows(each.shape, helpers.attribute(each, "strides"))
        ):
            return False
    return True


def _result(values: Any, like: Table, empty: Any) -> Any:
    """NotImplemented unless pandas agrees on the dtype."""
    dtypes = set(empty.dtypes) if empty.ndim == 2 else {empty.dtype}
    if dtypes != {values.dtype}:
        return NotImplemented
    return Table(values, like.index, empty, like.by_rows)


def _elementwise(helpers: Helpers, function: Any, args: tuple[Any, ...]) -> Any:
    operands = _operands(helpers, args)
    if (
        operands is None
        or function in _DIVISIONS
        or len(args) != getattr(function, "nin", len(args))
    ):
        return NotImplemented
    values = _values(operands)
    dtypes = {np.dtype(getattr(each, "dtype", type(each))) for each in values}
    # pandas has numexpr compute if it can, which widens four-byte numbers.
    is_widened = "numexpr" in sys.modules and not dtypes.isdisjoint(map(np.dtype, ("f4", "i4")))
    if is_widened or (function in _LOGIC and dtypes != {np.dtype(bool)}):
        return NotImplemented
    first = max((each for each in operands if isinstance(each, Table)), key=lambda t: t.empty.ndim)
    if not _lie_alike(helpers, operands, first):
        return NotImplemented
    is_numexprs = function in _POWERS and first.values.size > _MOST_WITHOUT_NUMEXPR
    if is_numexprs and is_exact() and _uses("numexpr"):
        return NotImplemented
    if first.by_rows and function not in OPERATORS and sum(map(_is_frame, operands)) > 1:
        return NotImplemented  # pandas 2 aligns copies, which lie by columns
    empty = function(*(_sample(each, first, function in OPERATORS) for each in operands))
    if function in OPERATORS:
        apply = helpers.binary if len(values) == 2 else helpers.unary
        return _result(apply(OPERATORS[function], *values), first, empty)
    return _result(helpers.call(function, values, {}), first, empty)


def _update(helpers: Helpers, function: Any, table: Table, other: Any) -> Any:
    """Nothing else has the table yet, so it can simply stand for new values."""
    result = _elementwise(helpers, _UPDATES[function], (table, other))
    if result is NotImplemented or (result.values.shape, result.values.dtype) != (
        table.values.shape,
        table.values.dtype,
    ):
        return NotImplemented
    table.values = result.values
    return table


def _uses(library: str) -> bool:
    """Whether pandas hands work to Bottleneck, or to numexpr."""
    return library in sys.modules and sys.modules["pandas"].get_option(f"compute.use_{library}")


def _gives_python_scalars() -> bool:
    """An option that older versions lack."""
    future = sys.modules["pandas"].options.future
    return "python_scalars" in dir(future) and bool(future.python_scalars)


def _statistic(helpers: Helpers, name: str, table: Table) -> Any:
    """Of each column, without its NaNs."""

    def run(function: Any, *args: Any) -> Any:
        return helpers.call(function, args, {})

    def nan_unless(count: Any, value: Any) -> Any:
        """np.where would end the pass for a scalar, and 0 / 0 would warn."""
        return run(np.multiply, value, run(np.heaviside, count, np.nan))

    values, length = table.values, table.values.shape[0]
    axis = 0 if values.ndim == 2 else None
    if values.dtype.kind == "b":
        total = run(np.sum, values, axis)
        return total if name == "sum" else run(np.divide, total, float(length))
    # pandas fills the gaps in a copy, which lies by columns. For a variance it always makes one.
    if table.by_rows and (name in ("var", "std") or run(bool, run(np.any, run(np.isnan, values)))):
        values = run(np.asfortranarray, values)
    missing = run(np.isnan, values)
    filled = run(np.where, missing, {"min": np.inf, "max": -np.inf}.get(name, 0.0), values)
    total = run({"min": np.min, "max": np.max}.get(name, np.sum), filled, axis)
    if name == "sum":
        return total
    count = run(np.subtract, float(length), run(np.sum, missing, axis))
    if name in ("min", "max"):
        return nan_unless(count, total)
    count = nan_unless(count, count)
    mean = run(np.divide, total, count)
    if name == "mean":
        return mean
    squares = run(np.where, missing, 0.0, run(np.square, run(np.subtract, mean, filled)))
    freedom = run(np.subtract, count, 1.0)
    variance = run(np.divide, run(np.sum, squares, axis), nan_unless(freedom, freedom))
    return variance if name == "var" else run(np.sqrt, variance)


def _reduce(helpers: Helpers, name: str, table: Table) -> Any:
    dtype, is_total = table.values.dtype, name in ("sum", "mean")
    if dtype != np.float64 and not (dtype.kind == "b" and is_total):
        return NotImplemented
    if not is_total and _uses("bottleneck"):
        return NotImplemented
    result = _statistic(helpers, name, table)
    if table.empty.ndim == 2:
        by_column = getattr(table.empty, name)()
        empty = by_column.iloc[:0]
        is_agreed = empty.dtype == result.dtype
        return Table(result, by_column.index, empty, False) if is_agreed else NotImplemented
    if name == "mean" and dtype.kind == "f" and np.isnan(settle(result)):
        return NotImplemented  # the mean of no numbers is Python's NaN, which promotes differently
    return settle(result).item() if _gives_python_scalars() else result


def _choose(helpers: Helpers, name: str, table: Table, cond: Any, other: Any = np.nan) -> Any:
    """Only in float64, since in any other dtype the values decide the result's."""
    operands = _operands(helpers, (cond, other))
    if operands is None or table.values.dtype != np.float64:
        return NotImplemented
    truths, others = _values(operands)
    if (
        getattr(truths, "dtype", None) != np.bool_
        or truths.shape != table.values.shape
        or not _lie_alike(helpers, operands, table)
        or (np.dtype(getattr(others, "dtype", type(others))) not in (np.float64, np.int64))
    ):
        return NotImplemented
    empty = getattr(table.empty, name)(*(_sample(each, table) for each in operands))
    choices = (table.values, others) if name == "where" else (others, table.values)
    return _result(helpers.call(np.where, (truths, *choices), {}), table, empty)


def _clip(helpers: Helpers, name: str, table: Table, lower: Any = None, upper: Any = None) -> Any:
    bounds = [bound for bound in (lower, upper) if bound is not None]
    if (
        table.values.dtype != np.float64
        or not bounds
        or not (all(type(bound) in (int, float) for bound in bounds) and bounds[0] <= bounds[-1])
    ):
        return NotImplemented
    values = helpers.call(np.clip, (table.values, lower, upper), {})
    return _result(values, table, table.empty.clip(lower, upper))


def _fill(helpers: Helpers, name: str, table: Table, value: Any) -> Any:
    if table.values.dtype != np.float64 or type(value) not in (int, float):
        return NotImplemented
    missing = helpers.call(np.isnan, (table.values,), {})
    values = helpers.call(np.where, (missing, value, table.values), {})
    return _result(values, table, table.empty.fillna(value))


def _absolute(helpers: Helpers, name: str, table: Table) -> Any:
    return _result(helpers.call(np.abs, (table.values,), {}), table, table.empty.abs())


def _convert(helpers: Helpers, name: str, table: Table, dtype: Any) -> Any:
    """To an integer, pandas would first look for NaN."""
    empty = (
        table.empty.astype(dtype)
        if dtype in (float, int, "float32", "float64", np.float32, np.float64)
        else None
    )
    if empty is None or (dtype is int and table.values.dtype.kind == "f"):
        return NotImplemented
    return _result(helpers.call(np.ndarray.astype, (table.values, dtype), {}), table, empty)


METHODS: dict[str, Any] = {
    **dict.fromkeys(_REDUCTIONS, _reduce),
    "where": _choose, "mask": _choose, "clip": _clip, "fillna": _fill, "abs": _absolute,
    "astype": _convert,
}  # fmt: skip
