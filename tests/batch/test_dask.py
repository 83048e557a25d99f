import gc
import os
import weakref

import dask.array as da
import distributed
import numpy as np
import pytest
import xarray as xr
from oracle import assert_same, run_python

import tensorops as to

SHIFT = np.float32([1, 2, 3, 4])


@to.fuse
def blend(x, weight, *, gain=1.0):
    return to.mul_no_nan(np.exp(x) - SHIFT, weight) * gain, x > weight


@pytest.fixture
def x(rng):
    return rng.random((10, 4), np.float32)


def test_ops_are_lazy_with_one_task_a_chunk(x):
    lazy = da.from_array(x, chunks=(4, 2))
    result = to.exp(lazy)
    assert (type(result), result.chunks, result.dtype) == (da.Array, lazy.chunks, np.float32)
    assert len(result.dask) - len(lazy.dask) == 6
    assert_same(result.compute(), to.exp(x))
    assert_same(to.clamp(x[0].tolist(), lazy, 0.7).compute(), to.clamp(x[0].tolist(), x, 0.7))
    assert_same((to.Tensor(x) * lazy.rechunk(3)).compute(), x * x)
    assert_same(
        to.astype(lazy[lazy > 0.5] * 9, "int8").compute().sum(), (x[x > 0.5] * 9).astype("i1").sum()
    )


def test_fused_functions_broadcast_and_give_several_results(x):
    results = da.compute(*blend(da.from_array(x, (3, 1)), x[:, :1], gain=2))
    for result, wanted in zip(results, blend(x, x[:, :1], gain=2), strict=True):
        assert_same(result, wanted)
    widened = to.fuse(lambda x: x * SHIFT)(da.from_array(x[:, :1], 4))
    assert widened.shape == (10, 4)
    assert_same(widened.compute(), x[:, :1] * SHIFT)


@pytest.mark.parametrize(
    "call", [lambda d: to.add(d, 1, out=np.zeros((10, 4))), lambda d: to.zeros((10, 4)).add_(d)]
)
def test_a_write_is_refused(call, x):
    with pytest.raises(TypeError, match="Dask"):
        call(da.from_array(x, 2))


@pytest.mark.parametrize(
    "body",
    [
        lambda d: d - d.mean(), lambda d: d[::-1] + 1, lambda d: d / len(d), np.cumsum,
        lambda d: d.sum(axis=()), lambda d: d.T @ d, lambda d: d * 2 + d.max(0),
    ],
)  # fmt: skip
def test_any_other_function_does_what_the_plain_one_does(body, x):
    lazy = da.from_array(x, 2)
    result = to.fuse(body)(lazy)
    assert type(result) is da.Array
    assert_same(result.compute(), body(lazy).compute())


@pytest.mark.parametrize("axis", [None, 0, -1])
@pytest.mark.parametrize("name", ["sum", "max", "cumsum", "cumprod", "cummin", "cummax"])
def test_reductions_and_scans_are_lazy(name, axis, rng):
    x = rng.integers(-3, 4, (10, 4)).astype("float32")
    x[7, 1] = np.nan
    result = getattr(to, name)(da.from_array(x, (3, 2)), axis=axis)
    assert type(result) is da.Array
    assert_same(result.compute() + 0, getattr(to, name)(x, axis=axis) + 0)


@pytest.mark.parametrize("dtype", ["bool", "uint8", "int64", "float16", "complex64"])
def test_running_extremes_of_every_kind_of_dtype(dtype, rng):
    x = rng.integers(-9, 9, (10, 4)).astype(dtype)
    for function, ufunc in [(to.cummin, np.minimum), (to.cummax, np.maximum)]:
        assert_same(function(da.from_array(x, 3), 0).compute(), ufunc.accumulate(x, 0))


def test_xarray_apply_ufunc(x):
    labelled = xr.DataArray(x, dims=["a", "b"])
    for function, wanted in ((to.exp, to.exp(x)), (to.fuse(np.exp), np.exp(x))):
        assert_same(xr.apply_ufunc(function, labelled), wanted)
        for mode in ("allowed", "parallelized"):
            assert_same(xr.apply_ufunc(function, labelled.chunk(3), dask=mode), wanted)


# What a script or a notebook cell has in its __main__, which no worker can import.
ON_A_CLUSTER = """
import dask.array as da, distributed, numpy as np, tensorops as to

OFFSET = np.float32([1, 2, 3, 4])

def helper(x):
    return np.sqrt(x) - OFFSET

@to.fuse
def blend(x, weight):
    return helper(x) * weight, x > weight

@to.fuse
def centre(x):
    return helper(x) - x.max(axis=1, keepdims=True) if x.ndim else x

def check():
    rng = np.random.default_rng(0)
    x, weight = rng.random((40_000, 4), np.float32), rng.random((40_000, 1), np.float32)
    lazy = da.from_array(x, (10_000, 4))
    results = [*blend(lazy, da.from_array(weight, 10_000)), lazy.map_blocks(centre), centre(lazy)]
    assert any(name.startswith("tensorops") for name in results[0].dask.layers)
    wanted = [*blend.__wrapped__(x, weight), *[centre.__wrapped__(x)] * 2]
    with distributed.Client(ADDRESS):
        print(*map(np.array_equal, da.compute(*results), wanted))
"""


@pytest.fixture(scope="module")
def cluster():
    options = {"host": "127.0.0.1", "dashboard_address": None, "processes": True}
    with distributed.LocalCluster(n_workers=2, threads_per_worker=1, **options) as cluster:
        yield cluster


@pytest.mark.slow
@pytest.mark.parametrize("place", ["script", "cell"])
def test_on_a_cluster_of_processes(place, cluster, tmp_path):
    source = f"{ON_A_CLUSTER}\nADDRESS = {cluster.scheduler_address!r}\ncheck()\n"
    (tmp_path / "script.py").write_text(source)
    code = {
        "script": "import runpy; runpy.run_path('script.py', run_name='__main__')",
        "cell": f"""
            from IPython.core.interactiveshell import InteractiveShell
            InteractiveShell.instance().run_cell({source!r}).raise_error()
        """,
    }[place]
    env = os.environ | {"IPYTHONDIR": str(tmp_path)}
    assert run_python(code, cwd=tmp_path, env=env) == "True True True True"


def test_closures_are_read_at_the_call(x):
    lazy, offset, results = da.from_array(x, 3), np.zeros(4, np.float32), []
    fused = to.fuse(lambda x: x * len(results) + offset)
    for _ in range(3):
        results.append(fused(lazy))
        offset += 1
    for k, result in enumerate(da.compute(*results)):
        assert_same(result, x * k + k)


def test_a_cast_to_the_other_byte_order_is_lazy(x):
    result = to.astype(da.from_array(x, 3), ">f4")
    assert (type(result), result.dtype) == (da.Array, np.dtype(">f4"))
    assert_same(result.compute(), x)


def test_operands_are_checked_at_the_call(x):
    lazy = da.from_array(x, 3)
    for bad, text in [(da.ma.masked_less(lazy, 0.5), "Masked"), (lazy.astype(object), "object")]:
        with pytest.raises(TypeError, match=text):
            to.add(bad, 1)


@pytest.mark.parametrize("size", [4, 20_000])
@pytest.mark.parametrize(
    "call",
    [to.add, to.fuse(lambda d, x: d * 1 + x), lambda d, x: to.fuse(lambda d: d + x)(d)],
    ids=["op", "argument", "closure"],
)
def test_an_ndarray_beside_a_dask_array_is_freed(call, size):
    x = np.ones(size)
    alive = weakref.ref(x)
    assert_same(call(da.ones(size, chunks=size // 2), x).compute(), np.full(size, 2.0))
    del x
    gc.collect()
    assert alive() is None
