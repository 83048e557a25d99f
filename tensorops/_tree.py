"""Values nested in tuples, lists and dicts."""

import copy
from collections.abc import Callable
from typing import Any

CONTAINERS = (tuple, list, dict)


def children(container: Any) -> list[Any]:
    """What a container holds."""
    return list(container.values() if isinstance(container, dict) else container)


def refill(container: Any, items: list[Any], keys: Any) -> None:
    """Replace what a list or a dict holds."""
    container.clear()
    if isinstance(container, dict):
        for key, item in zip(keys, items, strict=True):
            container[key] = item
    else:
        container.extend(items)


def rebuilt(container: Any, items: list[Any]) -> Any:
    """A container of the same type with these items; itself, if they are the ones it has."""
    for old, new in zip(children(container), items, strict=True):
        if old is not new:
            break
    else:
        return container
    if isinstance(container, tuple):
        if not hasattr(container, "__dict__"):
            return getattr(container, "_make", type(container))(items)
        twin: Any = tuple.__new__(type(container), items)  # its own constructor may want more
        vars(twin).update(vars(container))
        return twin
    twin = copy.copy(container)
    refill(twin, items, container)
    return twin


def map_leaves(function: Callable[[Any], Any], tree: Any) -> Any:
    """The tree with the function applied to all that is not a container."""
    if not isinstance(tree, CONTAINERS):
        return function(tree)
    return rebuilt(tree, [map_leaves(function, child) for child in children(tree)])


def leaves(tree: Any) -> list[Any]:
    """All that is not a container, in the order of `map_leaves`."""
    if not isinstance(tree, CONTAINERS):
        return [tree]
    found = []
    for child in tree.values() if isinstance(tree, dict) else tree:
        if isinstance(child, CONTAINERS):
            found += leaves(child)
        else:
            found.append(child)
    return found
