"""Copies of a call's arguments, which alias as the originals do.

The call cannot write to an array of the caller's through them: one that is out of copying's reach
is read-only for the while.
"""

import contextlib
import copy
import gc
import mmap
import sys
import types
import weakref
from collections.abc import Iterator
from typing import Any

import numpy as np

from tensorops._core import Handle, wrap

Array = np.ndarray[Any, Any]
Objects = dict[int, Any]  # by the id of an original

# These lead to globals, which are no part of the arguments.
_SHARED = (type, types.ModuleType, types.FunctionType, types.FrameType, types.CodeType, np.ufunc)
_ATOMS = {type(None), bool, int, float, complex, str, bytes}


def _is(value: Any, kinds: Any) -> bool:
    """Unlike isinstance, it is not misled by a proxy."""
    return issubclass(type(value), kinds)


def _parts(value: Any) -> list[Any]:
    if _is(value, _SHARED):
        return []
    if _is(value, Handle):
        return [value._values()]
    if _is(value, np.flatiter):
        return [value.base]
    pandas = sys.modules.get("pandas")
    if pandas and _is(value, (pandas.DataFrame, pandas.Series, pandas.Index)):
        # Its copies share its other arrays, which it needs to stay writable.
        return [block.values for block in getattr(vars(value).get("_mgr"), "blocks", ())]
    parts = gc.get_referents(value)
    if _is(value, np.ndarray) and value.dtype.hasobject:
        parts += np.asarray(value).ravel().tolist()
    return [*parts, weakref.ref.__call__(value)] if _is(value, weakref.ref) else parts


def _reachable(root: Any) -> Objects:
    """The outermost first."""
    found: Objects = {}
    pending = [root]
    while pending:
        value = pending.pop()
        if type(value) not in _ATOMS and id(value) not in found:
            found[id(value)] = value
            pending += _parts(value)
    return found


def _bases(array: Array) -> list[Any]:
    """The array, and each thing that it is a view of, up to the memory's owner."""
    chain: list[Any] = [array]
    while True:
        base = getattr(chain[-1], "obj" if type(chain[-1]) is memoryview else "base", None)
        if base is None:
            return chain
        chain.append(base)


def _is_mapped(array: Array) -> bool:
    return _is(_bases(array)[-1], mmap.mmap)


def _span(array: Array) -> tuple[int, int]:
    return np.lib.array_utils.byte_bounds(array)


def _mapped_again(array: Array, low: int, high: int) -> Array | None:
    """The bytes between those addresses, if a copy-on-write map of its file would have them."""
    *_, whole, mapping = _bases(array)
    if not _is(whole, np.memmap) or whole.filename is None or whole.mode == "c":
        return None
    pages = np.frombuffer(mapping, np.uint8)
    start = low - pages.ctypes.data
    old, offset = pages[start : start + high - low], whole.offset + low - whole.ctypes.data
    try:
        new = np.memmap(whole.filename, np.uint8, "c", offset, high - low)
    except (OSError, ValueError):
        return None
    ends = slice(mmap.PAGESIZE), slice(-mmap.PAGESIZE, None)  # the name may be another file's now
    return new if all(np.array_equal(old[end], new[end]) for end in ends) else None


def _blank(size: int, on_disk: bool) -> Array:
    if not on_disk:
        return np.zeros(size, np.uint8)
    import tempfile  # which is slow to import, and seldom needed

    with tempfile.TemporaryFile() as file:
        return np.memmap(file, np.uint8, "w+", shape=size)


def _copy_together(arrays: list[Array], low: int, high: int) -> Objects:
    """As views of one new buffer. A file's is a map too, since it may not fit in memory."""
    is_mapped = _is_mapped(arrays[0])
    filled = _mapped_again(arrays[0], low, high) if is_mapped else None
    buffer = _blank(high - low, is_mapped) if filled is None else filled
    copies: Objects = {}
    for array in arrays:
        layout = array.shape, array.dtype, buffer, array.ctypes.data - low, array.strides
        copied = copies[id(array)] = np.ndarray.__new__(type(array), *layout)
        if filled is None:
            once = (*(slice(None if step else 1) for step in array.strides), ...)
            np.copyto(np.asarray(copied)[once], np.asarray(array)[once])
        copied.flags.writeable = array.flags.writeable
    if is_mapped:
        copies[id(_bases(arrays[0])[-1])] = buffer.base  # a memmap has it as an attribute
    return copies


def _copy_arrays(arrays: list[Array]) -> Objects:
    groups: list[list[Any]] = []
    for array in sorted(arrays, key=_span):
        low, high = _span(array)
        if not groups or low >= groups[-1][1]:
            groups.append([low, high])
        groups[-1][1] = max(groups[-1][1], high)
        groups[-1].append(array)
    copies: Objects = {}
    for low, high, *members in groups:
        owner = _bases(members[0])[-1]
        if _is(owner, mmap.mmap) and memoryview(owner).readonly:
            copies |= {id(array): array for array in members}
        else:
            copies |= _copy_together(members, low, high)
    return copies


def _is_bytes_alone(value: Any) -> bool:
    """Whether it is an array to copy here. Any other copies itself."""
    if not _is(value, np.ndarray) or not value.size or value.dtype.hasobject:
        return False
    return type(value) in (np.ndarray, np.memmap) or _is_mapped(value)


def _refuses(value: Any) -> bool:
    """Whether it cannot be copied, even if its parts can."""
    try:
        if not _is(value, _SHARED) and not hasattr(type(value), "__deepcopy__"):
            value.__reduce_ex__(4)
    except Exception:
        return True
    return False


def _try_to_copy(value: Any, copies: Objects) -> bool:
    count = len(copies)
    try:
        copies[id(value)] = copy.deepcopy(value, copies)
    except Exception:
        while len(copies) > count:  # or a half-made copy would be taken for a whole one
            copies.popitem()
        return False
    return True


def _copied(arguments: Any, found: Objects) -> Any:
    arrays = {key: value for key, value in found.items() if _is_bytes_alone(value)}
    exports: Objects = {}
    for key, value in found.items():
        if type(value) is memoryview:
            with contextlib.suppress(ValueError):  # it may have been released
                exports[key] = np.asarray(value) if value.nbytes else np.empty(0)
    copies = _copy_arrays([*arrays.values(), *filter(_is_bytes_alone, exports.values())])
    copies |= {key: copies[id(each)].data for key, each in exports.items() if id(each) in copies}
    for key, value in found.items():
        if _is(value, Handle) and not value._is_scalar:
            copies[key] = wrap(copies.get(id(value._values()), value._values()))
        elif type(value) is types.BuiltinMethodType and id(value.__self__) in arrays:
            copies[key] = getattr(copies[id(value.__self__)], value.__name__)
    if not _try_to_copy(arguments, copies):
        # Locks and the like first, so that the objects around them can be copied, cycles and all.
        copies |= {key: each for key, each in found.items() if key not in copies and _refuses(each)}
        for key, value in reversed(found.items()):
            if not _try_to_copy(value, copies):
                copies[key] = value
    for key, array in arrays.items():
        if copies[key] is not array:
            for name, part in getattr(array, "__dict__", {}).items():
                is_copied = _try_to_copy(part, copies)
                copies[key].__dict__[name] = copies[id(part)] if is_copied else part
    return copies[id(arguments)]


@contextlib.contextmanager
def _read_only(arrays: list[Array]) -> Iterator[None]:
    arrays.sort(key=lambda array: len(_bases(array)))  # a view is writable only if its base is
    try:
        for array in arrays:
            array.flags.writeable = True  # some flags, once cleared, cannot be set again
    except ValueError:
        raise TypeError("explain: an array is held by an object that cannot be copied") from None
    try:
        for array in arrays:
            array.flags.writeable = False
        yield
    except ValueError as error:
        if arrays and "read-only" in str(error):
            error.add_note("explain shares what it cannot copy, with the arrays in it read-only.")
        raise
    finally:
        for array in arrays:
            array.flags.writeable = True


@contextlib.contextmanager
def expendable(arguments: Any) -> Iterator[Any]:
    """A copy that a call may change at will. What cannot be copied, such as a lock, is shared."""
    found = _reachable(arguments)
    copied = _copied(arguments, found)
    owners = {id(_bases(each)[-1]) for each in found.values() if _is(each, np.ndarray)}
    shared = [
        each
        for each in _reachable(copied).values()
        if _is(each, np.ndarray) and each.flags.writeable and id(_bases(each)[-1]) in owners
    ]
    with _read_only(shared):
        yield copied
