"""NumPy's protocols, buffers, DLPack and pickle."""

import array
import collections
import importlib.util
import os
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import scipy.special
import xarray as xr
from oracle import ROWS, assert_same, run_python

import tensorops as to


class OnlyDLPack:
    def __init__(self, source, device=(1, 0)):
        self.source, self.device = source, device

    def __dlpack__(self, **keywords):
        return self.source.__dlpack__(**keywords)

    def __dlpack_device__(self):
        return self.device


def test_kinds_of_operand(tmp_path):
    mapped = np.memmap(tmp_path / "data", "uint8", "w+", shape=2)
    mapped[:] = 1, 2
    for operand in [
        [1, 2], (1, 2), range(1, 3), b"\1\2", array.array("i", [1, 2]), memoryview(b"\1\2"), mapped,
        OnlyDLPack(np.array([1, 2])),
    ]:  # fmt: skip
        result = to.add(operand, 0.5)
        assert (type(result), result.tolist()) == (np.ndarray, [1.5, 2.5])
        assert (to.zeros(2) + operand).tolist() == [1, 2]
    assert to.add(mapped, 1, out=mapped) is mapped
    for labelled in (pd.Series([1, 2], index=[1, 0]), xr.DataArray([1, 2])):
        for result in (to.add(labelled, 0.5), to.full(2, 0.5) + labelled):
            assert type(result) is type(labelled) and result.equals(labelled + 0.5)


def test_series_are_aligned_by_their_labels():
    first, second = pd.Series({"x": 1, "y": 2}), pd.Series({"y": 10, "x": 20})
    assert to.add(first, second).to_dict() == {"x": 21, "y": 12}
    assert to.mul_no_nan(first, second).to_dict() == {"x": 20, "y": 20}


@pytest.mark.parametrize("chunked", [False, True])
@pytest.mark.parametrize("name", ["cummin", "cummax"])
def test_running_extremes_of_xarray_objects(name, chunked, rng):
    plain = xr.DataArray(rng.random((5, 4)), {"a": range(5), "b": list("wxyz")}, name="heat")
    ufunc, given = getattr(np, f"{name[3:]}imum"), plain.chunk(2) if chunked else plain
    for axis in (0, -1):
        wanted = plain.copy(data=ufunc.accumulate(plain.data, axis))
        result = getattr(to, name)(given, axis)
        assert type(result.data) is type(given.data) and result.identical(wanted)
        assert getattr(to, name)(given.to_dataset(), axis).identical(wanted.to_dataset())
    assert_same(getattr(to, name)(given), ufunc.accumulate(plain.data.ravel()))


@pytest.mark.slow
def test_a_jax_array_on_two_devices():
    if importlib.util.find_spec("jax") is None:
        pytest.skip("needs JAX")
    code = """
        import jax, numpy as np, tensorops as to
        from jax.sharding import Mesh, NamedSharding, PartitionSpec
        halves = NamedSharding(Mesh(np.array(jax.devices()), "d"), PartitionSpec("d"))
        for dtype in ("float32", "bfloat16"):
            x = jax.device_put(jax.numpy.zeros(4, dtype), halves)
            print(len(x.devices()), to.exp(x).dtype, to.exp(x).sum() == 4)
    """
    flags = {"XLA_FLAGS": "--xla_force_host_platform_device_count=2", "JAX_PLATFORMS": "cpu"}
    assert run_python(code, env=os.environ | flags) == "2 float32 True\n2 bfloat16 True"


def test_an_array_whose_dlpack_is_refused_is_read_as_numpy_reads_it():
    class Sharded:
        def __dlpack_device__(self, **keywords):
            raise BufferError("only for unsharded arrays")

        __dlpack__ = __dlpack_device__

        def __array__(self, dtype=None, copy=None):
            return np.zeros(2)

    assert to.exp(Sharded()).tolist() == [1, 1]


@pytest.mark.parametrize("name", [name for name, row in ROWS.items() if row.ufunc])
def test_ufuncs_run_the_op(name, rng):
    dtype = "int16" if ROWS[name].types == "integer" else "float32"
    operands = [to.Tensor(rng.uniform(1, 9, 500), dtype) for _ in ROWS[name].operands]
    ufunc = getattr(np, ROWS[name].ufunc)
    assert type(ufunc(*operands)) is to.Tensor
    assert_same(ufunc(*operands), getattr(to, name)(*operands))
    listing = to.fuse(ufunc).explain(*operands)
    assert f"= {'copy' if name == 'conj' else name}(" in listing


def test_ufuncs_with_dtype_rules_of_their_own():
    for ufunc in (np.rint, np.fabs, scipy.special.erf, scipy.special.expit):
        for x in (np.int8([-3, 1]), np.float32([-2.5, 0.5])):
            assert_same(ufunc(to.Tensor(x)), ufunc(x), ulps=3)
            assert "pass 1" in to.fuse(ufunc).explain(x)


CALLS = [
    lambda x: np.where(x > 1, x, 0), lambda x: np.where(x > 1)[0], lambda x: np.clip(x, 1, None),
    lambda x: x.clip(max=2), lambda x: np.sum(x, axis=0), lambda x: np.sum(x, dtype="float32"),
    lambda x: x.sum(1, "float32"), lambda x: x.max(initial=9), lambda x: np.amin(x, 1),
    lambda x: x.std(), lambda x: x.round(2), lambda x: np.round(x), lambda x: x @ x.T,
    lambda x: np.ones((1, 2)) @ x, lambda x: np.add.reduce(x), lambda x: np.add.outer(x, x),
    lambda x: np.add(x, 1, where=True, order="F"), lambda x: np.sort(-x), lambda x: x.ravel(),
    lambda x: np.concatenate([x, x]), lambda x: np.linalg.svd(x).S, lambda x: np.zeros_like(x),
    lambda x: x.astype("float32", copy=False), lambda x: x.astype("int8", "F"), lambda x: x.real,
    lambda x: np.moveaxis(x, 0, 1), lambda x: np.nan_to_num(x), lambda x: x.argmax(),
    lambda x: np.full_like(x, 2.5, dtype="int8"), lambda x: x.flatten("F"), lambda x: x.view("i8"),
    lambda x: x.mean(keepdims=True), lambda x: np.count_nonzero(x, axis=0), lambda x: x.any(0),
]  # fmt: skip


@pytest.mark.parametrize("call", CALLS)
def test_numpy_functions_and_methods_give_tensors(call):
    x = np.array([[0.125, 1, 2.5], [3, 4, 5]])
    result = call(to.Tensor(x))
    assert type(result) is to.Tensor
    assert_same(result, call(x))
    assert_same(to.fuse(call)(x), call(x))


def test_the_fallback_keeps_what_tensors_cannot_hold_and_writes_in_place():
    t = to.Tensor([2.0, 1.0])
    assert np.fft.fft(t).tolist() == [3, 1]
    assert np.multiply(t, 1j).tolist() == [2j, 1j]
    assert np.shape(t) == (2,)
    assert np.stack(collections.deque([t, t])).shape == (2, 2)
    t.sort()
    np.add.at(t, [0, 0], 1)
    assert np.cumsum(t, 0, None, t) is t
    assert t.tolist() == [3, 5]
    x = alias = np.ones(2)
    x += t
    assert x is alias
    assert x.tolist() == [4, 6]


def test_buffer_and_array_protocols():
    x = np.arange(6, dtype="int16").reshape(2, 3).T
    t = to.Tensor(x)
    view = memoryview(t)
    assert (view.format, view.shape, view.strides) == ("h", (3, 2), (2, 6))
    view[0, 1] = 9
    assert x[0, 1] == 9
    assert memoryview(t.broadcast_to((3, 2))).readonly
    assert np.shares_memory(np.asarray(t), x)
    assert not np.shares_memory(np.array(t), x)
    assert t.__array__("float32").dtype == np.float32


def test_dlpack_shares_memory_both_ways():
    x = np.arange(4.0)[::2]
    assert np.shares_memory(np.from_dlpack(to.Tensor(x)), x)
    assert np.shares_memory(to.from_dlpack(OnlyDLPack(x)).numpy(), x)
    for call in (to.from_dlpack, to.exp):
        with pytest.raises(BufferError, match="CPU"):
            call(OnlyDLPack(x, device=(2, 0)))


@pytest.mark.parametrize("device", [3, 11, 13], ids=["pinned", "pinned by ROCm", "managed"])
def test_dlpack_from_any_memory_that_the_cpu_reads(device):
    x = np.arange(2.0)
    source = OnlyDLPack(x, device=(device, 0))
    assert np.shares_memory(to.from_dlpack(source).numpy(), x)
    for result in (to.add(source, 1), to.ones(2) + source, to.fuse(to.add)(source, 1)):
        assert result.tolist() == [1, 2]


@pytest.mark.skipif(np.__version__.startswith("2.0."), reason="NumPy 2.0 has no read-only DLPack")
def test_dlpack_keeps_data_read_only():
    x = np.broadcast_to(np.arange(2.0), (2,))
    t = to.from_dlpack(to.Tensor(x))
    assert np.shares_memory(t.numpy(), x)
    with pytest.raises(ValueError, match="read-only"):
        t.add_(1)


@pytest.mark.parametrize("protocol", range(pickle.HIGHEST_PROTOCOL + 1))
def test_pickles_round_trip(protocol):
    t = to.Tensor([[1, 2], [3, 4]], "float32").T
    for original in (t, t.to_builder(), t.astype("int8").to_builder()):
        restored = pickle.loads(pickle.dumps(original, protocol))
        assert type(restored) is type(original)
        assert_same(restored, original)
    for function in (to.add, to.astype, to.lt_value_t_):
        assert b"_core" not in pickle.dumps(function, protocol)
        assert pickle.loads(pickle.dumps(function, protocol)) is function


def test_pickle_out_of_band_makes_no_copy():
    t, buffers = to.zeros(1000), []
    data = pickle.dumps(t, 5, buffer_callback=buffers.append)
    assert len(data) < 300
    assert np.shares_memory(pickle.loads(data, buffers=buffers).numpy(), t.numpy())


def test_pickles_of_format_1_still_open():
    tensor, floats, integers = pickle.loads(
        (Path(__file__).parents[1] / "format_1.pickle").read_bytes()
    )
    assert type(tensor) is to.Tensor
    assert_same(tensor, np.float32([[1.5, -2], [np.inf, 0]]))
    assert type(floats) is to.Float32TensorBuilder
    assert_same(floats.add(1), np.float32([[2.5, -1], [np.inf, 1]]))
    assert type(integers) is to.TensorBuilder
    assert_same(integers, np.int16([1, 2, 3]))


def test_numpys_defaults_spelt_out_still_run_the_op():
    t = to.Tensor(np.tile(np.float32([100, -100]), (10**6, 1)))
    for mean in (t.mean(0, None), t.mean(0, out=None), np.mean(t, axis=0, dtype=None)):
        assert mean.tolist() == [100, -100]
    assert t.max(0, None, True).shape == t.sum(0, True).shape == (1, 2)
    t = to.Tensor([[np.nan, 1e20], [0, 0]])
    for cast in (t.astype("i1", "F"), t.astype("i1", casting="unsafe"), np.astype(t, "i1")):
        assert cast.tolist() == [[0, 127], [0, 0]]
    assert t.astype("i1", "F").strides == (1, 2)
    with pytest.raises(TypeError, match="safe"):
        t.astype("i1", casting="safe")


def test_numpy_dispatch_never_drops_a_mask():
    t, masked = to.ones(2), np.ma.masked_array([1, 2], [False, True])
    for call in (lambda: np.where(t, masked, 0), lambda: np.add(t, masked), lambda: t + masked):
        with pytest.raises(TypeError, match="mask"):
            call()
