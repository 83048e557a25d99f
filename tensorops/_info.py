"""What this installation runs on."""

from typing import Any

from tensorops import _core


def info() -> dict[str, Any]:
    """Describe this installation.

    Returns
    -------
    dict
        ``version``; ``isa``, the instruction set in use; ``available_isas``;
        ``threads``, as `get_num_threads`; and ``openmp``, which is False in a
        build that runs on one thread only.
    """
    return {
        "version": _core.VERSION,
        "isa": _core.ISA,
        "available_isas": list(_core.AVAILABLE_ISAS),
        "threads": _core.get_num_threads(),
        "openmp": _core.OPENMP,
    }
