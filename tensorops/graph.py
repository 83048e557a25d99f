"""Graphs built by hand, in the shape of TensorFlow's C++ API. They run as fused functions do."""

from __future__ import annotations

import functools
import itertools
import weakref
from typing import TYPE_CHECKING, Any

import numpy as np

from tensorops import _core

if TYPE_CHECKING:
    from collections.abc import Callable, Mapping

    from numpy.typing import DTypeLike

__all__ = ["MulNoNan", "Operation", "Output", "Scope"]

_serials = itertools.count()


def _operator(name: str, reflected: bool = False) -> Callable[..., Output]:
    def method(self: _Symbol, *other: Any) -> Output:
        if not all(isinstance(value, _Symbol) or _core.is_operand(value) for value in other):
            return NotImplemented  # type: ignore[no-any-return]
        return _add_op(name, (*other, self) if reflected else (self, *other))

    return method


def _operators(name: str) -> tuple[Callable[..., Output], Callable[..., Output]]:
    return _operator(name), _operator(name, reflected=True)


class _Symbol:
    """What stands for an Output. Ops and operators on it add nodes; ``==`` is identity."""

    __array_ufunc__ = None
    _output: Output

    __add__, __radd__ = _operators("add")
    __sub__, __rsub__ = _operators("sub")
    __mul__, __rmul__ = _operators("mul")
    __truediv__, __rtruediv__ = _operators("div")
    __floordiv__, __rfloordiv__ = _operators("floor_divide")
    __mod__, __rmod__ = _operators("remainder")
    __pow__, __rpow__ = _operators("pow")
    __and__, __rand__ = _operators("bitwise_and")
    __or__, __ror__ = _operators("bitwise_or")
    __xor__, __rxor__ = _operators("bitwise_xor")
    __lshift__, __rlshift__ = _operators("bitwise_left_shift")
    __rshift__, __rrshift__ = _operators("bitwise_right_shift")
    __lt__, __gt__ = _operator("lt"), _operator("gt")
    __le__, __ge__ = _operator("le"), _operator("ge")
    __neg__, __pos__ = _operator("neg"), _operator("positive")
    __abs__, __invert__ = _operator("abs"), _operator("bitwise_not")

    def __bool__(self) -> bool:
        raise TypeError("an Output has no truth value until Scope.run computes it")


class Output(_Symbol):
    """The value that an Operation will produce.

    Attributes
    ----------
    operation : Operation
        What produces it.
    dtype : numpy.dtype
        The type of its elements.
    """

    def __init__(self, operation: Operation, dtype: np.dtype[Any]) -> None:
        self.operation, self.dtype, self._output = operation, dtype, self

    def __repr__(self) -> str:
        return f"<Output of {self.operation.type} {self.operation._serial}, {self.dtype}>"


class Operation(_Symbol):
    """A node of a graph. Scopes and ops make them.

    Attributes
    ----------
    type : str
        The op's name, or ``"placeholder"`` or ``"constant"``.
    inputs, outputs : tuple of Output
        What it reads, and the one value that it produces.
    """

    def __init__(
        self,
        scope: Scope,
        type: str,
        dtype: np.dtype[Any],
        operands: tuple[Output | None, ...] = (),
        detail: Any = None,
    ) -> None:
        self._scope, self._serial, self._output = scope, next(_serials), Output(self, dtype)
        self._operands = operands
        self._detail = detail  # a constant's value, or an op's options and dtype
        self.type, self.outputs = type, (self._output,)
        self.inputs = tuple(operand for operand in operands if operand is not None)
        scope._operations[id(self)] = self

    def __repr__(self) -> str:
        return f"<Operation {self.type} {self._serial}>"


class Scope:
    """A graph."""

    _latest: tuple[Any, Any, Any] = None, None, None  # run's fetches and feeds, and their recording

    @functools.cached_property
    def _operations(self) -> weakref.WeakValueDictionary[int, Operation]:
        return weakref.WeakValueDictionary()

    def __getstate__(self) -> dict[str, Any]:
        # Pickle meets a scope before any inputs. Given them in order, it never has to recurse far.
        return {"operations": list(self._operations.values())}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self._operations.update({id(operation): operation for operation in state["operations"]})

    def placeholder(self, dtype: DTypeLike) -> Output:
        """An input of any shape, whose value `run` is fed."""
        return Operation(self, "placeholder", _core.checked_dtype(dtype))._output

    def run(self, fetches: Any, feed: Mapping[Any, Any] | None = None) -> Any:
        """Compute outputs, in as few passes over memory as possible.

        Parameters
        ----------
        fetches : Output, op, or a list or tuple of them
            What to compute.
        feed : dict, optional
            The value of each placeholder that they need, in its dtype.

        Returns
        -------
        ndarray or list of ndarray
            A list if ``fetches`` is one.
        """
        many, feed = isinstance(fetches, (list, tuple)), feed or {}
        asked, (known, fed, recording) = ([*fetches] if many else [fetches], [*feed]), self._latest
        if asked != known:
            wanted, fed = ([self._own(each) for each in symbols] for symbols in asked)
            recording = _record(wanted, fed)
            self._latest = asked, fed, recording
        results = _core.play(recording, *map(_fed, fed, feed.values()))
        return results if many else results[0]

    def _own(self, symbol: Any) -> Output:
        if not isinstance(symbol, _Symbol):
            raise TypeError(f"expected an Output or an op, got {type(symbol).__name__}")
        if symbol._output.operation._scope is not self:
            raise ValueError(f"{symbol._output} belongs to another scope")
        return symbol._output

    def _input(self, value: Any) -> Output:
        if isinstance(value, _Symbol):
            return self._own(value)
        # A Python number stays one, so that it adapts to the other operand.
        value = value if type(value) in (int, float, complex) else _core.as_array(value).copy("K")
        dtype = np.dtype(getattr(value, "dtype", type(value)))
        return Operation(self, "constant", dtype, detail=value)._output


class MulNoNan(_Symbol):
    """``x * y``, but 0 wherever ``y`` is 0, even if ``x`` is infinite or NaN.

    Parameters
    ----------
    scope : Scope
        The graph to add to.
    x, y : Output, op, array or scalar
        They broadcast. A list takes the other input's dtype.

    Attributes
    ----------
    z : Output
        The product.
    operation : Operation
        The node.
    """

    def __init__(self, scope: Scope, x: Any, y: Any) -> None:
        if not isinstance(scope, Scope):
            raise TypeError(f"MulNoNan: expected a Scope, got {type(scope).__name__}")
        x, y = scope._input(_typed_like(x, y)), scope._input(_typed_like(y, x))
        self.z = self._output = _add_op("mul_no_nan", (x, y))
        self.operation = self.z.operation

    def node(self) -> Operation:
        """The same as `operation`."""
        return self.operation


def _from_python(value: Any, dtype: np.dtype[Any]) -> Any:
    """Python numbers as that dtype, if they are of its kind."""
    natural = np.asarray(value)
    if natural.size and natural.dtype.kind == "f" and dtype.kind in "biu":
        raise TypeError(f"a value that holds floats cannot take the dtype {dtype}")
    return _core.from_python(value, dtype)


def _typed_like(value: Any, other: Any) -> Any:
    if not isinstance(value, list | tuple) or _core.is_python_data(other):
        return value
    like = other._output if isinstance(other, _Symbol) else _core.as_array(other)
    return _from_python(value, like.dtype)


def _fed(output: Output, value: Any) -> Any:
    if type(value) is np.ndarray and value.dtype is output.dtype:
        return value
    if _core.is_python_data(value):
        return _from_python(value, output.dtype)
    array = _core.as_array(value)
    if array.dtype.name != output.dtype.name:
        raise TypeError(f"run: the feed for {output} has the wrong dtype, {array.dtype}")
    return array


def _sample(output: Output | None) -> Any:
    """A value that has the output's part in dtype rules."""
    if output is None:
        return None
    detail = output.operation._detail
    return detail if type(detail) in (int, float, complex) else np.ones((), output.dtype)


def _add_op(
    name: str, values: Any, options: Any = (), out: Any = None, dtype: Any = None
) -> Output:
    if out is not None:
        raise TypeError("a graph's values are symbolic, so they take no out= and no in-place form")
    scope = next(v for v in values if isinstance(v, _Symbol))._output.operation._scope
    optional = name == "clamp"
    operands = tuple(None if v is None and optional else scope._input(v) for v in values)
    # Axes can be checked only once there are shapes.
    has_axis = any(option[0] == "axis" for option in _core.OPS[name].row.options)
    trial = (None, *options[1:]) if has_axis else options
    sample = _core.call_op(name, tuple(map(_sample, operands)), trial, None, dtype)
    return Operation(scope, name, sample.dtype, operands, (options, dtype))._output


def _record(wanted: list[Output], fed: list[Output]) -> _core.Recording:
    """The operations behind the outputs, each after its inputs."""
    for output in fed:
        if output.operation.type != "placeholder":
            raise ValueError(f"run: only placeholders can be fed, not {output}")
    recording = _core.Recording(len(fed))
    numbers: dict[Output | None, int] = {output: number for number, output in enumerate(fed)}
    numbers[None] = recording.add_value()

    def add_step(name: str, operands: Any, options: Any, dtype: Any) -> int:
        sources = [numbers[operand] for operand in operands]
        return recording.add_step(_core.OPS[name], sources, options, _core.code_for(dtype), -1)

    pending = wanted[::-1]
    while pending:
        operation = pending[-1].operation
        missing = [output for output in operation.inputs if output not in numbers]
        if missing:
            pending += missing[::-1]
        elif (output := pending.pop()) in numbers:
            continue
        elif operation.type == "placeholder":
            raise ValueError(f"run: the feed has no value for the placeholder {output}")
        elif operation.inputs:
            numbers[output] = add_step(operation.type, operation._operands, *operation._detail)
        else:
            numbers[output] = recording.add_value(operation._detail)
    # A caller must not be handed a constant's own memory.
    recording.close(
        [numbers[o] if o.operation.inputs else add_step("copy_", [o], (), o.dtype) for o in wanted]
    )
    return recording


_core.INTERCEPTORS.append(lambda value: _add_op if isinstance(value, _Symbol) else None)
