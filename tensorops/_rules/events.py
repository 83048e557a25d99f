"""Whether the caller has asked to hear of what a loop meets on its way."""

import sys

import numpy as np


def numpy_watches() -> bool:
    """Whether ``np.errstate`` asks for more than a warning."""
    return not {"ignore", "warn"}.issuperset(np.geterr().values())


def scipy_watches() -> bool:
    """Whether ``scipy.special.errstate``, which workers do not share, asks for anything."""
    geterr = getattr(sys.modules.get("scipy.special"), "geterr", dict)
    return any(action != "ignore" for event, action in geterr().items() if event != "memory")
