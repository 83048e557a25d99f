import gc
import weakref

import dask.array as da
import distributed
import numpy as np
import pytest
import xarray as xr
from oracle import assert_same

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
    "call",
    [
        lambda d: to.sum(d), lambda d: to.add(d, 1, out=np.zeros((10, 4))),
        lambda d: to.zeros((10, 4)).add_(d), to.fuse(lambda d: d - d.mean()),
        to.fuse(lambda d: d[::-1] + 1), to.fuse(lambda d: d / len(d)),
        to.fuse(lambda d: d.add_(1)), to.fuse(np.sort), to.fuse(lambda d: d.sum(axis=())),
    ],
)  # fmt: skip
def test_what_chunks_would_get_wrong_is_refused(call, x):
    with pytest.raises(TypeError, match="Dask"):
        call(da.from_array(x, 2))


def test_xarray_apply_ufunc(x):
    labelled = xr.DataArray(x, dims=["a", "b"])
    for function in (to.exp, to.fuse(np.exp)):
        assert_same(xr.apply_ufunc(function, labelled), to.exp(x))
        for mode in ("allowed", "parallelized"):
            assert_same(xr.apply_ufunc(function, labelled.chunk(3), dask=mode), to.exp(x))


@pytest.mark.slow
def test_on_a_cluster(rng):
    x, weight = rng.random((4000, 4), np.float32), rng.random((4000, 1), np.float32)
    with (
        distributed.LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            processes=True,
            host="127.0.0.1",
            dashboard_address=None,
        ) as cluster,
        distributed.Client(cluster),
    ):
        results = da.compute(*blend(da.from_array(x, (500, 4)), da.from_array(weight, 500)))
    for result, wanted in zip(results, blend(x, weight), strict=True):
        assert_same(result, wanted)


def test_closures_are_read_at_the_call(x):
    lazy, offset, results = da.from_array(x, 3), np.zeros(4, np.float32), []
    fused = to.fuse(lambda x: x.copy().mul_(len(results)) + offset)
    for _ in range(3):
        results.append(fused(lazy))
        offset += 1
    for k, result in enumerate(da.compute(*results)):
        assert_same(result, x * k + k)


def test_operands_are_checked_at_the_call(x):
    lazy = da.from_array(x, 3)
    for bad, text in [(da.ma.masked_less(lazy, 0.5), "mask"), (lazy.astype(object), "object")]:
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
