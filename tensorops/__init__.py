"""Fast, accurate elementwise maths on NumPy arrays."""

import sys as _sys

# `python -m tensorops` starts here, but must not import NumPy before its program does. It then
# forgets this empty package, so that the next import is a whole one.
if (
    _sys.argv[:1] != ["-m"]
    or _sys.orig_argv[-len(_sys.argv)].removeprefix("-m") != "tensorops"
    or "tensorops.__main__" in _sys.modules
):
    try:
        from tensorops._core import functions as _functions
    except ImportError as _error:
        if not str(_error.name).startswith("tensorops.") or _error.path is not None:
            raise
        raise ImportError(
            f"tensorops was imported from {__path__[0]}, which holds only its sources. Start "
            "Python in another directory, or run `make build` in the checkout and use its "
            ".venv/bin/python."
        ) from None

    from tensorops import batch, graph
    from tensorops._astype import astype
    from tensorops._builder import Float32TensorBuilder, TensorBuilder
    from tensorops._core import VERSION as __version__
    from tensorops._core import get_num_threads, set_cache_limit, set_num_threads, threads
    from tensorops._core.api.functions import *  # noqa: F403
    from tensorops._creation import empty, from_dlpack, full, ones, zeros
    from tensorops._fusing.decorator import fuse
    from tensorops._fusing.notebooks import (  # noqa: F401  # IPython looks for them here
        load_ipython_extension,
        unload_ipython_extension,
    )
    from tensorops._fusing.profiler import profile
    from tensorops._info import info
    from tensorops._ordered import (
        cummax,
        cummin,
        cumprod,
        cumsum,
        median,
        nanmedian,
        nanquantile,
        quantile,
    )
    from tensorops._tensor import Tensor

    __all__ = [
        "Float32TensorBuilder",
        "Tensor",
        "TensorBuilder",
        "__version__",
        "astype",
        "batch",
        "cummax",
        "cummin",
        "cumprod",
        "cumsum",
        "empty",
        "from_dlpack",
        "full",
        "fuse",
        "get_num_threads",
        "graph",
        "info",
        "median",
        "nanmedian",
        "nanquantile",
        "ones",
        "profile",
        "quantile",
        "set_cache_limit",
        "set_num_threads",
        "threads",
        "zeros",
    ]
    __all__ += _functions.__all__
