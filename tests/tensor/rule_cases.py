"""Calls of each function in the table of rules, as the arguments between its parentheses.

To cover a new function or keyword, add a line. Calls that NumPy refuses belong here too. Each is
made in every dtype and layout, on these arrays:

    x, y    of shape (a, b, 3)              n       x with NaNs, if its dtype has them
    w       like x, and positive            m, k    masks like x
    p       of shape (a, b)                 v       of shape (3,)
    r       of one axis, as large as x      s       of shape (3, 3)
    z       0-d                             e       of shape (0, 3)
    i       indices of shape (a, b)         f4, u1  like x, but always float32 and uint8

`a` and `b` are the lengths. A key lists functions that take the same calls.
"""

import numpy as np

AXES = [
    "x", "x, 0", "x, axis=-1", "x, 1, keepdims=True", "x, keepdims=True", "x, np.int8(1)",
    "x, 3", "x, 1.0", "x, [0, 1]", "x, True", "x, np.array(1)", "z", "z, 0", "e, 1", "n, 0",
]  # fmt: skip
FOLDS = [*AXES, "x, (0, 2)", "x, ()", "x, (1, 1)", "e, 0", "x, 0, keepdims=1"]
MASKED = ["x, where=m", "x, 1, where=m[0]", "x, 0, where=None", "x, where=u1", "x, where=m.T"]
TYPED = [
    "x, 0, 'f4'", "x, dtype='f8'", "x, 1, dtype='i8'", "x, dtype='i2'", "x, 0, None, None, True",
    "x, 0, dtype=None, out=y[0]",
]  # fmt: skip
STARTED = [
    "x, initial=1", "x, 0, initial=2.5", "x, initial=np.float64('inf')", "x, initial=300",
    "e, 0, initial=0", "e, initial=None", "x, 2, where=m, initial=2", "x, initial=z",
]  # fmt: skip
SPREADS = [
    *FOLDS, *MASKED, *TYPED, "x, ddof=1", "x, 0, ddof=0.5", "x, 0, mean=y[:1]", "x, ddof=None",
]  # fmt: skip
JOINS = [
    "[x, y]", "(x, y, f4)", "[p, p]", "[r, r]", "[x]", "[x, p]", "[p, x]", "[r, v]", "[z, z]", "x",
    "[x, m]", "[v, [1, 2, 3]]", "[r, 1]", "[e, e]", "[]", "[p, np.asmatrix(np.ones(p.shape))]",
]  # fmt: skip
CAST_JOINS = [*JOINS, "[x, y], dtype='f4'", "[x, y], dtype='i2', casting='unsafe'"]
JOINS_ON_AXES = [
    *CAST_JOINS, "[x, y], 1", "[x, y, x], axis=-1", "[x, y[:, :2]], 1", "[x, y], None", "[x, y], 4",
    "[x, y], axis=1.0", "[x[0], x[1]], out=y[:2]", "[x[:1], x[1:]], out=y",
]  # fmt: skip
LIKES = [
    "x{}", "x{}, 'f4'", "x{}, dtype='U1'", "x{}, order='F'", "x{}, subok=False", "x{}, shape=(2,)",
    "x{}, device='cpu'", "z{}", "e{}", "x{}, '>i4'",
]  # fmt: skip
SCANS = [
    "x", "x, 0", "x, axis=-1", "x, axis=np.int8(1)", "x, axis=3", "x, axis=1.0", "x, axis=(0,)",
    "z", "z, axis=0", "e, axis=0", "e, axis=1", "n, axis=1", "x, axis=1, dtype='f4'",
    "v, dtype='i2'", "x, axis=0, dtype='>f8'", "v, dtype=bool", "v, dtype='O'", "x, axis=2, out=y",
]  # fmt: skip
PRODUCTS = [
    "x, s", "x, v", "x, s[:, :2]", "x[0], s.T", "u1, s", "f4, v", "n, s", "x, s[:2]", "v, s",
    "s, x[0].T", "s, x[..., None]", "e, s", "x, z", "x, [1, 2, 3]", "x, s, out=y", "x, s, y",
    "x[0], np.asmatrix(np.eye(3))",
]  # fmt: skip

CASES = {
    "sum prod nansum ndarray.sum ndarray.prod": FOLDS + MASKED + TYPED + STARTED,
    "mean nanmean ndarray.mean": FOLDS + MASKED + TYPED,
    "var std nanvar nanstd": [*SPREADS, "x, 1, correction=1", "x, ddof=1, correction=1"],
    "ndarray.var ndarray.std": SPREADS,
    "min max amin amax nanmin nanmax ndarray.min ndarray.max": [
        *FOLDS, *STARTED, "x, where=m", "x, 0, out=y[0]", "x, 0, None, True",
    ],
    "any all ndarray.any ndarray.all": [*FOLDS, *MASKED, "x, 0, out=m[0]"],
    "argmin argmax ndarray.argmin ndarray.argmax": [*AXES, "x, (0,)", "e", "x, 2, out=i"],
    "count_nonzero": FOLDS,
    "ptp": [*FOLDS, "x, 0, out=y[0]"],
    "average": [
        *FOLDS, "x, weights=w", "x, 1, w, keepdims=True", "x, -1, w[0, 0]", "x, 0, w[0, 0, :2]",
        "x, weights=w[0]", "x, (0, 1), w[..., 0]", "x, 2, [1, 2, 3]",
        "x, weights=np.zeros(x.shape)",
        "x, 0, w, returned=True", "u1, 0, w",
    ],
    "linalg.norm": [
        "x", "r", "p", "z", "e", "x, keepdims=True", "x, axis=0", "x, 2, -1, True", "x, 1, 1",
        "x, ord=np.inf, axis=2", "v, -np.inf", "v, 0", "v, 3", "v, np.array(1)", "v, 'fro'",
        "p, 'fro'", "x, 'f', (0, 2)", "x, None, (1, 1)", "x, axis=[0, 1]", "x, axis=1.0", "x, 1",
        "p, 1", "e, np.inf, 0", "x, axis=(0, 1, 2)", "x, axis=(1,)", "v, [1]",
    ],
    "where": [
        "m, x, y", "x, x, v", "m, 1, 2.5", "m, x, 0", "m, x, 0.5", "m, f4, x", "m", "m, x",
        "m, b'a', b'b'", "m, 'a', x", "m, x, None", "m[0, 0, 0], z, z", "v, [1, 2, 3], True",
        "m, x, p", "m, np.float64(1), x",
    ],
    "clip": [
        "x, 0, 2", "x, a_min=0.5, a_max=None", "x, None, y", "x, v, w", "0.1, x, w", "300, u1, x",
        "n, 0, 1", "x, min=1", "x, max=1", "x, 1", "x", "x, None, None", "x, 0, 2, min=1",
        "x, 0, 2, out=y", "x, 0, 2, (y,)", "x, 0, 2, dtype='f8'", "z, 0, 1", "x, 2, 1", "x, f4, 3",
    ],
    "ndarray.clip": ["x, 0, 2", "x, 1", "x, max=w", "x", "x, min=0, out=y", "x, 0, 1, where=True"],
    "round around ndarray.round": [
        "x", "x, 1", "x, decimals=-1", "x, 1.0", "x, 0, y", "x, 1, out=y", "x, 1, out=f4", "z", "n",
    ],
    "nan_to_num": [
        "n", "n, False", "n, copy=None", "n, nan=2", "n, posinf=1, neginf=-1.5", "n, nan=v", "z",
        "z, copy=False",
    ],
    "isclose allclose": [
        "x, y", "x, x", "n, n", "n, n, equal_nan=True", "x, 1", "1.0, x", "x, v, 0.5", "z, z",
        "x, y, atol=1", "x, y, rtol=np.float64(0.5)", "x, y, atol=w", "x, p", "x, f4", "e, e",
    ],
    "array_equal": [
        "x, y", "x, x", "n, n", "n, n, equal_nan=True", "x, p", "v, [1, 2, 3]", "v, [1, [2]]",
        "x, 'a'", "z, 1", "e, e",
    ],
    "angle": ["x", "x, deg=True", "z"],
    "astype": ["x, 'f4'", "x, x.dtype, copy=False", "x, 'U3'", "x, '>f8', device='cpu'"],
    "ndarray.astype": [
        "x, 'f8'", "x, bool", "x, 'c8', 'C'", "x, 'f4', order='F'", "x, 'f4', 'A'", "x, None",
        "x, x.dtype, 'A', copy=False", "x, x.dtype, 'C', copy=False", "x, 'i4', casting='safe'",
        "x, 'f8', casting='same_value'", "x, 'f4', casting='any'", "x, 'f4', subok=False",
        "x, 'f4', order='Z'", "x, '>f4'",
    ],
    "take ndarray.take": [
        "v, i", "r, i, axis=0", "v, i, -1", "v, 1", "v, [0, -1]", "v, i, 1", "v, [3]", "x, i",
        "v, m",
        "x, i[0], 2", "v, i, out=p", "v, i, mode='clip'", "v, f4", "v, []", "v, i, 0.0",
    ],
    "zeros_like ones_like": [call.format("") for call in LIKES],
    "empty_like": [call.format("") for call in LIKES],
    "full_like": [
        *(call.format(", 2") for call in LIKES), "x, fill_value=2.5", "x, 300", "x, -1", "x, v",
        "x, z", "u1, 300.0", "x, '1'",
    ],
    "ndarray.fill": ["y, 1", "y, 2.5", "y, 300", "y, z", "y, v", "u1, 300.0", "y, None"],
    "copy": ["x", "x, 'C'", "x, order='F'", "x, 'A'", "x, subok=True"],
    "diff": [
        "x", "x, 2, 1", "x, n=0", "x, axis=0", "x, -1", "x, 1.0", "x, axis=3", "x, 5", "z", "e",
        "x, prepend=0", "x, append=y", "x, 0, 7",
    ],
    "select": [
        "[m, k], [x, y]", "[m], [v], default=y", "[m, k], [1, 2.5]", "[m, k], [x, 1], 300",
        "[m], [x], -1.5", "m[:2], x[:2]", "[m], [x, y]", "[x], [y]", "[], []", "[m], ['a'], 'b'",
        "[m[0, 0, 0]], [z]", "[m, k], [x, f4]", "[m], [p]",
    ],
    "choose": [
        "i % 3, [p, 1, p * 2]", "m, [x, y]", "i % 2, (2.5, p)", "i, [p, p, p]", "m, [f4, x]",
        "i, [p, 0, 2], mode='clip'", "i, [p, 0, 2], mode='wrap'", "m, [x, 300]", "m, x[:2]",
        "m, [x, v]", "m, [x, y], out=y", "f4, [x, y]", "m, [x, p]", "m, [1, 2]", "m, [u1, -1]",
    ],
    "copyto": [
        "y, x", "y, x, where=m", "y, v, where=m[0]", "y, 1, where=m", "y, 2.5, where=m", "y, p",
        "y, f4, where=m", "u1, 300, where=m", "y, x, casting='no'", "y, x, where=u1", "y, x[None]",
        "y[1:], y[:-1], where=m[1:]", "y, 1, where=m[None]", "m[1:], False, where=m[:-1]",
    ],
    "putmask place": [
        "y, m, 1", "y, m, x", "y, m, v", "y, m, 2.5", "y, m[0], 1", "y, u1, 1", "y, m, f4",
        "y, m, z", "y, m, x[m]", "y, m, x[m][:1]", "y, m, f4[m]", "u1, m, 300", "y, m, y[::-1]",
        "m[1:], m[:-1], False",
    ],
    "triu tril": [
        "x", "p", "x, 1", "p, k=-2", "n, -1", "m", "s, 4", "p.T, 1", "v", "z", "e", "p, 1.5",
        "p, 10**30",
    ],
    "extract": ["m, x", "m, m", "u1, x", "m[0], x", "m, r", "m[0, 0, 0], z"],
    "repeat ndarray.repeat": [
        "x, 2", "x, 3, 0", "x, 2, axis=-1", "x, 1, 1", "x, 0", "x, -1", "v, [1, 2, 0]", "z, 2",
        "e, 2", "x, 2, 3", "x, 2.0",
    ],
    "tile": ["x, 2", "x, (2, 1)", "v, [2, 3]", "x, (2, 1, 1, 2)", "x, 1", "x, 0", "z, 2", "x, 1.0"],
    "histogram": [
        "x", "x, 7", "x, bins=4, range=(-1, 1)", "n", "n, 3, (0, 2.5)", "x, [0, 1, 2]", "x, 0",
        "x, weights=w", "x, density=True", "x, 3, (1, 0)", "x * 0, 4",
    ],
    "outer": ["v, p", "x[0], v", "2, v", "v, [1.5, 2]", "v, v, out=s", "e, v"],
    "polyval": [
        "v, x", "[1, 2], x", "[0.5, 1], z", "v, 2", "[], x", "np.poly1d([1, 2]), x", "z, x",
    ],
    "roll": [
        "x, 1", "x, -2, 1", "x, (1, 2), axis=(0, 2)", "x, 1, [0, 1]", "x, (1, 2)", "x, 1.5, 0",
        "x, 1, 3", "x, [[1]], 0", "x, (1, 2, 3), (0, 1)", "x, i[0, 0], 0", "z, 1", "e, 1",
    ],
    "concatenate stack": JOINS_ON_AXES,
    "hstack vstack": CAST_JOINS,
    "dstack column_stack": JOINS,
    "pad": [
        *(
            f"{array}, {widths}, {mode!r}"
            for mode in ("constant", "edge", "reflect", "symmetric", "wrap")
            for array, widths in [
                ("x", 1), ("x", ((0, 2), (1, 0), (2, 2))), ("x", (3, 1)), ("r", (0, 4)), ("x", 7),
            ]
        ),
        "x, 1, constant_values=2.5", "x, 1, constant_values=300", "x, 1, constant_values=(1, 2)",
        "x, 1, constant_values=np.nan", "x, 0", "x, -1", "x, 1.0", "x, (1, 2, 3)", "p, [[1], [2]]",
        "x, 1, mode='maximum'", "x, 1, 'edge', constant_values=1", "x, 1, 'none'", "z, 1", "e, 1",
        "x, 1, 'reflect', reflect_type='odd'", "e, 1, 'edge'", "x, {0: 1}",
    ],
    "matmul": [*PRODUCTS, "x, s, dtype='f8'"],
    "dot ndarray.dot": PRODUCTS,
    "einsum": [
        *(
            f"{subscripts!r}, {operands}"
            for operands, every in {
                "x, y": "ijk,ijk->ij ijk,ijk ijk,ijk->k ijk,ijk->ji ijk,ijk->ijk ...k,...k->... "
                "...k,...k ...k,...k->k ijk,ijl->i ijk,ijk->l ijk,ijk->ii ij,ij->i",
                "x, v": "ijk,k->ij ijk,k ...k,k ijk,j->i ijk,k->j",
                "x, s": "ijk,kl->ijl ijk,lk ijk,ak ijk,kk->ij ijk,kl->ijk ijk,ki->iji",
                "s, x": "...ij,...j->...i ij,...j",
                "p, x": "ij,ijk->k ji,ijk->k",
                "u1, x": "ijk,ijk->ij",
                "x, y[:1]": "ijk,ijk->ij",
            }.items()
            for subscripts in every.split()
        ),
        "'ijk->i', x", "x, [0, 1, 2], y, [0, 1, 2]", "'ijk,ijk->ij', x, y, optimize=True",
        "'ijk,ijk->ij', x, y, out=p", "'ijk,ijk->ij', x, y, dtype='c16'",
    ],
    "broadcast_to": ["v, (2, 3)", "x, (2, *x.shape), subok=True", "x, 3", "z, 2"],
    "diagonal ndarray.diagonal": ["x", "x, offset=1, axis1=1, axis2=2", "v"],
    "expand_dims": ["x, 1", "x, axis=(0, -1)", "x, 5", "z, 0"],
    "flip": ["x", "x, axis=1", "x, 3"],
    "fliplr flipud matrix_transpose": ["x", "v", "z"],
    "moveaxis": ["x, 0, -1", "x, [0, 1], [2, 0]", "x, 0, 3"],
    "swapaxes ndarray.swapaxes": ["x, 0, 2", "x, 0, 3"],
    "transpose": ["x", "x, axes=(1, 0, 2)", "x, (0, 0, 1)"],
    "ndarray.transpose": ["x", "x, 1, 0, 2"],
    "ravel ndarray.ravel ndarray.flatten": ["x", "x, 'F'", "x, order='K'", "x, 'A'", "z"],
    "reshape ndarray.reshape": ["x, -1", "x, (3, -1), order='F'", "x, 7", "x, -1, copy=True"],
    "squeeze ndarray.squeeze": ["x[:1]", "x[:, :1], axis=1", "x, 0", "x"],
    "atleast_1d atleast_2d atleast_3d": ["x", "v", "z", "v, p"],
    "lib.stride_tricks.sliding_window_view": [
        "x, 2, axis=1", "p, (2, 2), subok=True", "v, 2, writeable=True", "v, 4",
    ],
    "real imag": ["x", "v"],
    "iscomplexobj isrealobj ndim shape": ["x", "z"],
    "ndarray.copy": ["x", "x, 'K'", "x, order='F'"],
    "ndarray.conj": ["x", "x, y"],
    "ndarray.conjugate": ["x", "x, y"],
    "size": ["x", "x, axis=1", "x, 3"],
    "result_type": ["x", "x, 1.0", "x, u1, 'i1'"],
    "cumsum cumprod ndarray.cumsum ndarray.cumprod": SCANS,
    "median nanmedian": [*FOLDS, "x, 0, out=y[0]", "x, 0, overwrite_input=False", "[1, 2, z]"],
    "quantile nanquantile percentile nanpercentile": [
        *(call.replace("x", "x, 0.4", 1) for call in FOLDS if call.startswith("x")),
        "n, [1, 0.25], 0", "n, [0.5], (0, 1), keepdims=True", "x, 1", "x, [0, 1], 2", "x, []",
        "x, np.float32(0.3)", "x, np.float64(0.3), 1", "x, [[0.1], [0.9]], 0", "x, 101", "x, -0.5",
        "z, 0.5", "e, 0.5, 0", "e, [0.1, 0.2], 1", "x, 0.5, 0, out=y[0]", "x, 0.3, method='lower'",
        "x, 0.3, overwrite_input=False", "x, 0.5, 0, method='inverted_cdf', weights=abs(f4)",
        "x, 0.5, nonsense=None", "x, 0.5, interpolation=None",
    ],
}  # fmt: skip
if hasattr(np, "cumulative_sum"):
    CASES["cumulative_sum cumulative_prod"] = [*SCANS, "x, axis=1, include_initial=True", "r"]

# The one rule for ufuncs, whose calls are written out whole.
UFUNCS = [
    "np.add(x, y, dtype='f4')", "np.add(x, 1, out=y, casting='same_kind', order='K', subok=True)",
    "np.add(x, y, order='F')", "np.add(x, 0.5, out=y, casting='unsafe')",
    "np.less(x, y, dtype='f4')",
    "np.multiply(x, v, out=y, where=m)", "np.sqrt(w, out=y, where=m[0])",
    "np.add(x, y, y, where=u1)",
    "np.divide(x, y, out=f4, where=m)", "np.floor_divide(x, 0, out=y, where=m & False)",
    "np.power(x, -1, out=y, where=m & False)", "np.power(w, x, out=y, where=x.real > 0)",
    "np.remainder(w, x, out=y, where=x != 0)", "np.add(x, y, out=y, where=False)",
    "np.add(v, v, out=y, where=m)", "np.add(x, x, out=v, where=m)", "np.add(x, b'a', dtype='f4')",
    "np.add.outer(v, p)", "np.subtract.outer(2, x)", "np.multiply.outer(v, v, out=s)",
    "np.add.reduce(x)", "np.add.reduce(x, None, 'f8')", "np.maximum.reduce(x, (0, 1))",
    "np.multiply.reduce(x, 2, keepdims=True)", "np.minimum.reduce(x, initial=1, where=m)",
    "np.logical_or.reduce(x, 1)", "np.logical_and.reduce(x, dtype='f4')", "np.add.reduce(z)",
    "np.maximum.reduce(x, dtype='f8')", "np.add.reduce(x, out=y[0])", "np.rint(x)", "np.fabs(x)",
    "np.radians(x)", "np.degrees(x, out=y)",
    "np.add.accumulate(x)", "np.maximum.accumulate(n, 1)", "np.minimum.accumulate(x, 2, 'f8')",
    "np.logical_or.accumulate(x, -1)", "np.logical_and.accumulate(x, dtype='f4')",
    "np.add.accumulate(x, None)", "np.add.accumulate(z)", "np.multiply.accumulate(x, out=y)",
    "np.gcd(x, y)", "np.gcd(x, 300)", "np.float_power(w, v)", "np.ldexp(x, u1, out=y)",
    "np.lcm(x, y, dtype='i8')", "np.logaddexp2(x, z)", "np.spacing(x, out=f4)",
]  # fmt: skip
