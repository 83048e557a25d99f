import contextlib
import copy
import gc
import operator
import weakref

import numpy as np
import pytest
from oracle import assert_same

import tensorops as to


def test_construction_shares_when_it_can():
    x = np.arange(6.0).reshape(2, 3).T
    t = to.Tensor(x)
    assert t.numpy() is x
    assert (t.shape, t.dtype, t.ndim, t.size, t.strides, t.nbytes) == (
        (3, 2),
        "f8",
        2,
        6,
        (8, 24),
        48,
    )
    assert to.Tensor(t, "float64", copy=False).numpy() is x
    for other in (
        to.Tensor(x, copy=True),
        to.Tensor(x, "float32"),
        t.copy(),
        copy.copy(t),
        copy.deepcopy(t),
    ):
        assert other.tolist() == x.tolist()
        assert not np.shares_memory(other.numpy(), x)
    for data, dtype in [(x, "float32"), ([1], None), (1.0, None)]:
        with pytest.raises(ValueError, match="copy=False"):
            to.Tensor(data, dtype, copy=False)


def test_construction_casts_as_astype_does():
    assert to.Tensor([1e9, -1.5, np.nan], "int8").tolist() == [127, -1, 0]
    assert to.Tensor(np.int32([300]), "uint8").tolist() == [44]
    assert to.Tensor([2**63 + 1, 0.5], "uint64").tolist() == [2**63 + 1, 0]
    assert to.Tensor([2**70], "float64").tolist() == [2.0**70]
    assert to.Tensor([np.int64(2**53 + 1), 1.0], "int64").tolist() == [2**53 + 1, 1]
    assert to.Tensor([np.int64([300]), [300.0], [True]], "uint8").tolist() == [[44], [255], [1]]
    assert to.Tensor([np.int64(300)], "uint8").tolist() == [44]
    assert to.Tensor([], "int8").dtype == np.int8


def test_creation():
    assert_same(to.zeros((2, 3)), np.zeros((2, 3)))
    assert_same(to.ones(2, "uint8"), np.uint8([1, 1]))
    assert_same(to.full((2, 2), [1, 2]), np.array([[1, 2], [1, 2]]))
    assert_same(to.full(1, 1e9, "int8"), np.int8([127]))
    assert to.full((), True).dtype == bool
    assert to.empty((2, 3), order="F").strides == (8, 16)


def test_views():
    t = to.Tensor(np.arange(6))
    for view, wanted in [
        (t.reshape(2, 3), [[0, 1, 2], [3, 4, 5]]),
        (t.reshape((3, -1)).T, [[0, 2, 4], [1, 3, 5]]),
        (t.reshape(1, 2, 3).transpose(1, 0, 2), [[[0, 1, 2]], [[3, 4, 5]]]),
        (t[:2].broadcast_to((2, 2)), [[0, 1], [0, 1]]),
    ]:
        assert type(view) is to.Tensor
        assert view.tolist() == wanted
        assert np.shares_memory(view.numpy(), t.numpy())


KEYS = [
    0, -1, (1, 2), np.s_[:, 1], np.s_[::-1, None], ..., np.s_[:], (), [0, 0], np.s_[[0, 1], [2, 1]],
    np.eye(2, 3, dtype=bool), np.array([True, False]), True, np.int8(1), np.s_[..., 0],
]  # fmt: skip


@pytest.mark.parametrize("key", KEYS, ids=str)
def test_indexing_is_numpys(key):
    x = np.arange(6).reshape(2, 3)
    for index in (key, to.Tensor(key) if isinstance(key, np.ndarray | np.generic) else key):
        t = to.Tensor(x, copy=True)
        assert type(t[index]) is to.Tensor
        assert_same(t[index], x[key])
        for value in (9.7, -x[key], -x[key][None] if np.ndim(x[key]) == 2 else 3):
            wanted = x.copy()
            wanted[key] = t[index] = value
            assert_same(t, wanted)
            t.copy_(x)


def test_a_single_element_is_a_copy():
    t = to.Tensor([1, 2])
    t[0].add_(5)
    t[1] += 5
    assert t.tolist() == [1, 7]
    with pytest.raises(IndexError):
        t[2]
    with pytest.raises((TypeError, ValueError)):
        t[0] = [1]


def test_filling():
    t = to.zeros((2, 2), "uint8")
    assert t.fill_(1e9).tolist() == [[255, 255], [255, 255]]
    assert t.copy_(np.array([1.5, -1])).tolist() == [[1, 0], [1, 0]]
    assert t.masked_fill_([[True], [False]], 7.9).tolist() == [[7, 7], [1, 0]]
    t[[1]] = np.array([np.nan, 300.0])
    assert t.tolist() == [[7, 7], [0, 255]]
    with pytest.raises(ValueError, match="shape"):
        t.copy_([1, 2, 3])


def test_python_protocols():
    t, one = to.Tensor([[1.5, 2], [3, 4]]), to.Tensor(3)
    assert (len(t), [row.tolist() for row in t], 3 in t) == (2, t.tolist(), True)
    assert (bool(one), float(one), int(t[0, 0]), operator.index(one), one.item()) == (1, 3, 1, 3, 3)
    assert (f"{t[0, 0]:.2f}", round(t[0, 0]), str(t[1])) == ("1.50", 2, "[3. 4.]")
    assert [part.tolist() for part in divmod(t[0], 2)] == [[0, 1], [1.5, 0]]
    assert weakref.ref(t)() is t
    for call, error in [
        (lambda: bool(t), ValueError), (lambda: len(one), TypeError),
        (lambda: iter(one), TypeError),
        (lambda: hash(t), TypeError), (lambda: operator.index(t[0, 0]), TypeError),
        (lambda: t.nonsense, AttributeError), (lambda: to.Tensor.__new__(to.Tensor) + 1, TypeError),
    ]:  # fmt: skip
        with pytest.raises(error):
            call()


def test_repr():
    assert (
        repr(to.Tensor([[1, 2], [3, 4]], "int8")) == "Tensor([[1, 2],\n        [3, 4]], dtype=int8)"
    )
    assert "0., ..., 0." in repr(to.zeros(10**6))


def test_operators_leave_other_types_their_turn():
    class Other:
        def __radd__(self, left):
            return "theirs"

    t = to.ones(2)
    assert t + Other() == "theirs"
    assert t.__mul__("a") is NotImplemented
    assert (t == None) is False  # noqa: E711
    t += Other()
    assert t == "theirs"


def test_augmented_assignment_rebinds_a_0d_result():
    total = alias = copy.copy(to.Tensor([1, 2]).sum())
    total /= 2
    assert (total.item(), alias.item()) == (1.5, 3)
    x = np.array(1.0)
    t = to.Tensor(x)
    t += 1
    assert x == 2


@pytest.mark.parametrize(
    "widen",
    [
        np.atleast_1d, np.atleast_2d, np.atleast_3d, np.ravel, lambda m: np.reshape(m, 1),
        lambda m: np.expand_dims(m, 0), lambda m: m.reshape(1), lambda m: m[None],
    ],
)  # fmt: skip
@pytest.mark.parametrize("scalar", [np.max, lambda x: x[1], lambda x: x[0] + 1])
def test_an_array_made_from_a_0d_result_is_a_copy(scalar, widen):
    def f(x):
        m = scalar(x)
        w = widen(m)
        w -= 1
        return m, w

    x = np.array([2.0, 3.0])
    for results in (f(x), f(to.Tensor(x)), to.fuse(f)(x)):
        assert [result.item() for result in results] == [3, 2]


@pytest.mark.parametrize("value", [np.array([2.5]), np.float32([[2.5]]), to.Tensor([2.5])])
def test_a_0d_tensor_is_assigned_an_array_of_one_element(value):
    t, x = to.zeros(()), np.zeros(())
    t[...] = value
    to.fuse(lambda x, value: x.__setitem__(..., value * 2))(x, value)
    assert (t.shape, t.item(), x.item()) == ((), 2.5, 5)


def test_a_write_through_dlpack_does_not_change_a_0d_result():
    total = to.ones(3).sum()
    exported = np.from_dlpack(total)
    with contextlib.suppress(ValueError):  # it is read-only under an older NumPy
        exported += 5
    assert total == 3 and not np.shares_memory(exported, np.from_dlpack(total))


def test_a_subclass_has_its_own_operators_and_is_collected():
    class Labelled(to.Tensor):
        def __radd__(self, other):
            return "reflected"

    plain, labelled = to.Tensor([1, 2]), Labelled([3, 4])
    assert plain + labelled == "reflected"
    assert (labelled + plain).tolist() == [4, 6]
    assert (plain * labelled).tolist() == [3, 8]
    labelled.cycle = labelled
    watched = weakref.ref(labelled)
    del labelled
    gc.collect()
    assert watched() is None
    assert not gc.is_tracked(plain)
