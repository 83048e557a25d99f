"""Types with arithmetic of their own keep its meaning."""

import operator
from decimal import Decimal
from fractions import Fraction

import dask.array as da
import numpy as np
import pint
import pytest
import scipy.sparse
import xarray as xr
from oracle import assert_same

import tensorops as to

REGISTRY = pint.UnitRegistry()


@pytest.fixture(params=["astropy", "pint"])
def quantity(request):
    """Astropy has no wheel for free-threaded Python."""
    make = (REGISTRY if request.param == "pint" else pytest.importorskip("astropy.units")).Quantity
    return lambda value, unit: make(np.array([value], float), unit)


def magnitude(value, unit):
    converted = value.to(unit)
    return (converted.magnitude if isinstance(value, pint.Quantity) else converted.value).tolist()


@pytest.mark.parametrize(
    "add",
    [
        to.add, to.fuse(operator.add), to.fuse(to.add),
        lambda a, b: to.fuse(lambda d: d["a"] + d["b"][0])({"a": a, "b": [b]}),
        lambda a, b: to.batch.map(to.add, [a] * 3, [b] * 3)[-1],
        lambda a, b: to.batch.map(operator.add, [a] * 3, [b] * 3)[-1],
    ],
    ids=["op", "fused", "fused op", "containers", "batch of an op", "batch"],
)  # fmt: skip
def test_a_kilometre_and_a_metre(add, quantity):
    assert magnitude(add(quantity(1, "km"), quantity(1, "m")), "km") == pytest.approx([1.001])


@pytest.mark.parametrize("hold", [xr.DataArray, da.from_array], ids=["xarray", "Dask"])
def test_units_inside_another_array_are_kept_or_refused(hold):
    km, m = (REGISTRY.Quantity(np.array([n]), unit) for n, unit in [(1.0, "km"), (3.0, "m")])
    if hold is xr.DataArray:
        assert magnitude(to.add(hold(km), hold(m)).data, "km") == pytest.approx([1.003])
    else:
        with pytest.raises(TypeError, match="Quantity"):
            to.add(hold(km, asarray=False), hold(m, asarray=False))


def test_other_ops_keep_units(quantity):
    km, m = quantity(1, "km"), quantity(2, "m")
    assert to.gt(km, m).tolist() == [True]
    assert to.sin(quantity(90, "deg")) == 1
    for result, unit, wanted in [
        (to.maximum(m, km), "m", [1000]), (to.mul(km, m), "m**2", [2000]), (to.sum(km), "m", 1000),
        (to.sqrt(quantity(4, "m**2")), "m", [2]), (to.where(np.array([False]), km, m), "m", [2]),
        (to.clamp(km, m, m * 2), "m", [4]), (to.mean(km, axis=0), "m", 1000),
    ]:  # fmt: skip
        assert magnitude(result, unit) == pytest.approx(wanted)


def test_tensors_and_stand_ins_defer_to_quantities(quantity):
    km, x = quantity(1, "km"), np.array([2.0])
    for result in (to.Tensor(x) * km, to.mul(x, km), to.fuse(lambda x, q: (x + 0) * q)(x, km)):
        assert magnitude(result, "m") == [2000]


def test_units_are_never_dropped(quantity):
    km = quantity(1, "km")
    for call in (lambda: to.mul_no_nan(km, km), lambda: to.sigmoid(km), lambda: to.exp(km)):
        with pytest.raises(TypeError):
            call()


@pytest.mark.parametrize("one", [Fraction(1), Decimal(1)], ids=["Fraction", "Decimal"])
def test_equality_with_other_numbers_is_elementwise(one):
    def compare(t):
        return [t == one, one == t, t != one]

    x = np.array([0.0, 1.0])
    for results in (compare(to.Tensor(x)), to.fuse(compare)(x)):
        assert_same(results, [[False, True], [False, True], [True, False]])


class OptsOut:
    __array_ufunc__ = None

    def __array__(self, dtype=None, copy=None):
        return np.ones(2)

    def theirs(self, left):
        return "theirs"

    __radd__ = __rmul__ = __rmatmul__ = __gt__ = __eq__ = theirs


class Overrides:
    def __array_ufunc__(self, ufunc, method, *inputs, **keywords):
        return ufunc.__name__, "out" in keywords


class OverridesAndConverts(Overrides):
    def __array__(self, dtype=None, copy=None):
        return np.ones(2)


@pytest.mark.parametrize("name", ["add", "mul", "matmul", "lt", "eq"])
def test_a_type_that_opts_out_of_ufuncs_gets_its_turn(name):
    function = getattr(operator, name)
    assert str(function(to.ones(2), OptsOut())) == "theirs"
    assert str(to.fuse(lambda x: function(x, OptsOut()))(np.ones(2))) == "theirs"


def test_in_place_operators_do_not_defer_to_a_type_that_opts_out():
    t = to.ones(2)
    for function in (operator.iadd, operator.imul):
        with pytest.raises(TypeError):
            function(t, OptsOut())
    assert t.tolist() == [1, 1]


@pytest.mark.parametrize("kind", [Overrides, OverridesAndConverts])
def test_a_type_that_overrides_ufuncs_is_asked(kind):
    for function, wanted in [
        (operator.add, ("add", False)), (operator.eq, ("equal", False)),
        (operator.lt, ("less", False)), (operator.imul, ("multiply", True)),
        (np.subtract, ("subtract", False)),
    ]:  # fmt: skip
        assert repr(function(to.ones(2), kind())) == repr(wanted)


@pytest.mark.filterwarnings("ignore::PendingDeprecationWarning", "ignore::DeprecationWarning")
@pytest.mark.parametrize("matrix", [np.matrix, scipy.sparse.csr_matrix])
def test_a_star_that_means_a_matrix_product(matrix):
    product = to.Tensor([[1.0, 2], [3, 4]]) * matrix([[0.0, 1], [1, 0]])
    assert np.asarray(product).tolist() == [[2, 1], [4, 3]]


@pytest.mark.parametrize(
    ("create", "wanted"),
    [
        (lambda like: np.asarray([1, 2], like=like), [1, 2]),
        (lambda like: np.array([1.5], like=like), [1.5]),
        (lambda like: np.zeros(2, like=like), [0.0, 0.0]),
        (lambda like: np.full(2, 7, like=like), [7, 7]),
        (lambda like: np.arange(3, like=like), [0, 1, 2]),
        (lambda like: np.eye(1, like=like), [[1.0]]),
    ],
)
def test_creation_like_a_tensor(create, wanted):
    assert type(create(to.ones(1))) is to.Tensor
    assert_same(create(to.ones(1)), wanted)
    assert_same(to.fuse(create)(np.ones(1)), wanted)
