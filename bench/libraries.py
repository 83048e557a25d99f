"""Time other projects' functions with and without `fuse`: ``python -m bench.libraries [TEXT]``."""

import sys

import numpy as np

from bench import measure

if __name__ == "__main__":
    text = "".join(sys.argv[1:])
    sys.argv[1:] = [f"libraries:{text}", f"libraries, first call:{text}"]
    with np.errstate(all="ignore"):
        sys.exit(measure.main())
