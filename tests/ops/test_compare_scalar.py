"""Torch's compare-with-a-scalar family."""

import math
import operator

import numpy as np
import pytest
from oracle import DTYPES, FLOATS, INTEGERS, assert_same, special_values

import tensorops as to

WRITTEN_OUT = {
    "lt": [1, 0, 0, 0], "le": [1, 1, 0, 0], "gt": [0, 0, 1, 0],
    "ge": [0, 1, 1, 0], "eq": [0, 1, 0, 0], "ne": [1, 0, 1, 1],
}  # fmt: skip


@pytest.mark.parametrize(("op", "answer"), WRITTEN_OUT.items())
@pytest.mark.parametrize("dtype", FLOATS)
def test_every_member(op, answer, dtype):
    x = np.array([1, 2, 3, np.nan], dtype)
    mask = getattr(to, f"{op}_value")(x, 2)
    assert (mask.dtype, mask.view(np.uint8).tolist()) == (bool, answer)
    assert_same(getattr(to.Tensor(x), f"{op}_value")(2), mask)
    assert_same(getattr(to, f"{op}_value_t")(x, 2), np.array(answer, dtype))
    assert_same(getattr(to.Tensor(x), f"{op}_value_t")(np.array(2)), np.array(answer, dtype))
    t = to.Tensor(x, copy=True)
    assert getattr(t, f"{op}_value_t_")(2) is t
    assert getattr(to, f"{op}_value_t_")(x, 2) is x
    assert t.tolist() == x.tolist() == answer


@pytest.mark.parametrize("op", WRITTEN_OUT)
@pytest.mark.parametrize("dtype", ["bool", *INTEGERS])
def test_integers_compare_exactly_with_any_python_number(op, dtype):
    x = special_values(dtype)
    numbers = [0, -1, 256, 2.5, -0.5, 2.0**53, 2.0**63, 2.0**64, -(2.0**63), 2**63, 10**30, 10**400]
    numbers += [math.inf, -math.inf, math.nan, int(x.max()), int(x.min()) - 1, float(x.max())]
    for v in numbers:
        answer = [getattr(operator, op)(int(item), v) for item in x]
        assert getattr(to, f"{op}_value")(x, v).tolist() == answer
        assert getattr(to, op)(x, v).tolist() == answer
        assert getattr(to, op)(v, x).tolist() == [getattr(operator, op)(v, int(i)) for i in x]
        assert_same(getattr(to, f"{op}_value_t")(x, v), np.array(answer, dtype))


def test_cases_that_others_get_wrong():
    assert to.lt_value(np.uint8([1]), 256).tolist() == [True]
    assert to.gt_value(np.uint8([1]), -1).tolist() == [True]
    assert to.lt_value(np.int8([5]), 10**30).tolist() == [True]
    assert to.lt_value(np.int32([2]), 2.5).tolist() == [True]
    assert to.eq_value(np.int64([2**53 + 1]), 2.0**53).tolist() == [False]


@pytest.mark.parametrize(("op", "answer"), WRITTEN_OUT.items())
@pytest.mark.parametrize("kind", [int, float, complex, np.float32, np.complex64])
def test_a_number_against_a_complex_scalar_keeps_its_type(op, answer, kind):
    for t, wanted in zip([1, 2, 3], answer, strict=False):
        assert_same(getattr(to, f"{op}_value_t")(kind(t), 2 + 0j), kind(wanted))


def test_python_numbers_round_to_a_float_tensors_dtype():
    assert to.eq_value(np.float32([0.1]), 0.1).tolist() == [True]
    assert to.eq_value(np.float16([0.1]), 0.1).tolist() == [True]
    assert to.eq_value(np.float32([0.1]), np.float64(0.1)).tolist() == [False]
    assert to.lt_value(np.float32([3e38, np.inf]), 10**400).tolist() == [True, False]


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("form", ["lt_value", "lt_value_t", "lt_value_t_"])
def test_an_array_is_refused_with_a_pointer_to_the_op(form, dtype):
    x = np.ones(2, dtype)
    for v in (None, [1], np.ones(2, dtype)):
        with pytest.raises(TypeError, match="use lt for arrays"):
            getattr(to, form)(x, v)
    with pytest.raises(TypeError, match="out"):
        getattr(to, form)(x, 1, out=x)
