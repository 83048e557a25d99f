"""A list or dict that holds arrays reaches a fused body as a twin, which holds stand-ins.

Afterwards only what the body changed is carried over, so that changes which others made to the
original in the meantime stay.
"""

cimport cython

from tensorops._core.trees cimport builtin_base, children


@cython.final
@cython.no_gc
cdef class Twin:
    """What it takes to tell what a body did to a container."""


cdef int merge(Twin twin, Convert convert, object context) except -1:
    if twin.keys is None:
        return merge_list(twin, children(twin.twin), convert, context)
    base = builtin_base(twin.original)
    cdef dict before = dict(zip(twin.keys, twin.entered))
    cdef list keys = list(base.keys(twin.twin))
    # A key that is out of its old order was taken out and put back, or moved to the end.
    places, latest, moved = {key: place for place, key in enumerate(twin.keys)}, -1, False
    for key, item in zip(keys, children(twin.twin)):
        place = places.get(key, len(places))
        moved, latest = moved or place < latest, place
        if moved and key in before:
            base.pop(twin.original, key, None)
        if before.pop(key, twin) is not item or moved:
            base.__setitem__(twin.original, key, convert(context, item))
    for key in before:
        base.pop(twin.original, key, None)
    return 0


cdef int merge_list(Twin twin, list after, Convert convert, object context) except -1:
    cdef list before = twin.entered
    cdef Py_ssize_t shorter = min(len(before), len(after)), start = 0, end = 0, i
    while start < shorter and before[start] is after[start]:
        start += 1
    while end < shorter - start and before[len(before) - 1 - end] is after[len(after) - 1 - end]:
        end += 1
    original = twin.original
    for i in range(start, shorter - end):
        if before[i] is not after[i]:
            item = convert(context, after[i])
            place = min(i, list.__len__(original))
            list.__setitem__(original, slice(place, place + 1), [item])
    added = [convert(context, item) for item in after[shorter - end:len(after) - end]]
    if added:
        place = shorter - end if end else list.__len__(original)
        list.__setitem__(original, slice(place, place), added)
    for i in reversed(range(shorter - end, len(before) - end)):
        remove(original, twin.given[i], i)
    return 0


cdef int remove(object items, object item, Py_ssize_t place) except -1:
    """Take out that very object: from its old place, unless others have moved it."""
    cdef list here = list.__getitem__(items, slice(place, place + 1))
    if not here or here[0] is not item:
        places = [i for i, other in enumerate(children(items)) if other is item]
        place = places[0] if places else list.__len__(items)
    list.__delitem__(items, slice(place, place + 1))
    return 0


cdef set named_by(object function):
    """The ids of the globals and closure variables that the function's own code uses."""
    code = getattr(function, "__code__", None)
    if code is None:
        return set()
    cdef set found = {id(function.__globals__.get(name)) for name in code.co_names}
    for cell in function.__closure__ or ():
        try:
            found.add(id(cell.cell_contents))
        except ValueError:  # not bound yet
            pass
    return found
