"""``where=``, boolean indexing and table lookups, fused and on Tensors."""

import fusion_oracle
import numpy as np
import pytest
from oracle import DTYPES, assert_same, random_values
from programs import function_of, noting

import tensorops as to

INTEGERS = [dtype for dtype in DTYPES if np.dtype(dtype).kind in "iu"]
SHAPE = (37, 53)


def strictly(body):
    return to.fuse(body, strict=True)


def on_tensors(body):
    def call(*arrays):
        result = body(*map(to.Tensor, arrays))
        assert all(type(part) is to.Tensor for part in parts(result))
        return result

    return call


@pytest.fixture(params=[strictly, on_tensors])
def run(request):
    return request.param


def parts(result):
    return () if result is None else result if isinstance(result, tuple) else (result,)


def check(run, body, *arrays, ulps=0):
    """The body returns what it does in NumPy, and leaves its arguments as it does there."""
    ours, numpys = ([array.copy("K") for array in arrays] for _ in range(2))
    actual, wanted = parts(run(body)(*ours)), parts(body(*numpys))
    for one, other in zip([*actual, *ours], [*wanted, *numpys], strict=True):
        assert_same(np.array(one, order="C"), np.array(other, order="C"), ulps)


def quarters(rng, shape=SHAPE, dtype="float64"):
    """Values that add up exactly in any order, with no zero among them."""
    return ((2 * rng.integers(-20, 20, shape) + 1) / 4).astype(dtype)


def masks(rng, shape=SHAPE):
    return [rng.random(shape) < share for share in (0.5, 0.01, 0, 1)]


def cases(*bodies):
    """Run a test on each body, named by its function or its place in the list."""
    ids = [body.__name__.replace("<lambda>", str(n)) for n, body in enumerate(bodies)]
    return pytest.mark.parametrize("body", bodies, ids=ids)


@cases(
    lambda x, y, m: np.add(x, y, out=x, where=m),
    lambda x, y, m: np.divide(x, y, out=np.zeros_like(x), where=m),
    lambda x, y, m: np.sqrt(x, out=y, where=x > 0),
    lambda x, y, m: np.negative(x, out=(y,), where=~m) * 2,
    lambda x, y, m: np.multiply(x[0], 2, out=y, where=m),
    lambda x, y, m: np.subtract(x, y, out=y, where=m[0]),
    lambda x, y, m: np.maximum(x, y, out=y, where=m[:, :1]),
    lambda x, y, m: np.add(x[1:], 1, out=x[:-1], where=m[1:]),
    lambda x, y, m: np.less(x, y, out=m, where=m),
    lambda x, y, m: np.less(x, y, out=x, where=m),
    lambda x, y, m: np.add(x, y, out=x, where=True),
    lambda x, y, m: np.add(x, y, out=x, where=False),
    lambda x, y, m: np.where(m, np.add(x, y, out=None, where=m), 0),
)
def test_where_on_ufuncs(body, run, rng):
    for mask in masks(rng):
        check(run, body, quarters(rng), quarters(rng, dtype="float32"), mask)


@pytest.mark.filterwarnings("ignore::RuntimeWarning")  # empty slices
@pytest.mark.parametrize("dtype", ["int16", "float32", "float64"])
@pytest.mark.parametrize(
    "name", ["sum", "mean", "any", "all", "min", "max", "prod", "var", "std", "nansum", "nanmean"]
)
def test_where_on_reductions(name, dtype, run, rng):
    x = quarters(rng, (5, 6), dtype)
    for mask in masks(rng, x.shape):
        if dtype != "int16":
            x = np.where(mask, quarters(rng, x.shape, dtype), np.nan)
        for axis, keepdims in [(None, False), (0, False), (-1, True)]:
            keywords = {"axis": axis, "keepdims": keepdims}
            keywords |= {"initial": 1} if name in ("min", "max") else {}

            def body(x, mask, keywords=keywords):
                function = getattr(np, name)
                results = (
                    function(x, where=mask, **keywords),
                    function(x, where=mask[0], **keywords),
                )
                if hasattr(np.ndarray, name):
                    results += (getattr(x, name)(where=mask, **keywords),)
                return results

            check(run, body, x, mask, ulps=16 * (name in ("prod", "var", "std")))


@cases(
    lambda x, y, m: x[m],
    lambda x, y, m: x[x > y],
    lambda x, y, m: (x * 2 + y)[m],
    lambda x, y, m: x[m] * y[m] + 1,
    lambda x, y, m: (x[m], y[~m], x + y),
    lambda x, y, m: x.T[m.T],
    lambda x, y, m: x[::-1, 1::2][m[:, 1::2]],
    lambda x, y, m: x[m].sum(),
    lambda x, y, m: x[m][y[m] > 0],
    lambda x, y, m: x[m][::2],
    lambda x, y, m: x + len(x[m]) + y[m].shape[0],
)
def test_reading_through_a_mask(body, run, rng):
    for mask in masks(rng):
        check(run, body, quarters(rng), np.asfortranarray(quarters(rng)), mask)


def fill(x, y, m):
    x[m] = 7


def copy_across(x, y, m):
    x[m] = y[m]


def double(x, y, m):
    x[m] *= 2


def update_both_sides(x, y, m):
    x[m] += y[m] * x[m]
    x[~m] -= 1
    return x * 2


def write_to_a_computed_value(x, y, m):
    z = x + y
    z[m] = -z[m]
    return z


def write_through_a_view(x, y, m):
    x.T[1:][m.T[1:]] *= 2


def write_a_single_element_everywhere(x, y, m):
    x[m] = y[0, :1]
    y[m] = x.max()


def move_to_other_places(x, y, m):
    x[m] = x[m[::-1]]


def reverse_the_selection(x, y, m):
    x[m] = x[m][::-1]


def change_the_mask_between_read_and_write(x, y, m):
    values = x[m] * 2
    m[...] = m[::-1]
    x[m] = values


def change_the_mask_after_a_read(x, y, m):
    values = x[m]
    m &= y > 0
    return values, x[m]


def change_the_mask_after_a_write(x, y, m):
    x[m] = 0
    m |= y > 0


def change_the_source_after_a_read(x, y, m):
    values = x[m]
    x += 1
    y[m] = values
    return values


def change_the_selection_but_not_its_source(x, y, m):
    values = x[m]
    values *= 3
    return values


def change_what_the_mask_came_from(x, y, m):
    positive = x > 0
    x[positive] -= 5
    x[positive] *= 2
    x[x > 0] = 1


def mask_the_mask(x, y, m):
    m[m] = x[m] > 0


@cases(
    fill,
    copy_across,
    double,
    update_both_sides,
    write_to_a_computed_value,
    write_through_a_view,
    write_a_single_element_everywhere,
    move_to_other_places,
    reverse_the_selection,
    change_the_mask_between_read_and_write,
    change_the_mask_after_a_read,
    change_the_mask_after_a_write,
    change_the_source_after_a_read,
    change_the_selection_but_not_its_source,
    change_what_the_mask_came_from,
    mask_the_mask,
)
def test_writing_through_a_mask(body, run, rng):
    for mask, order in zip(masks(rng) * 2, "CCCCFFFF", strict=True):
        check(run, body, quarters(rng).copy(order), quarters(rng, dtype="float32"), mask)


# Of an array of three axes. `m` is over the first two, and `n` over the last two.
KEYS_WITH_A_MASK = [
    "m", "m[:, 0]", ":, n", "..., n[0]", ":, n[:, 0]", "m, 1", "m, 1:", "m, ::-2", "2, n", "1:, n",
    "m[:, 0], :, 0", "m[:, 0], 1, 2", "1, n[:, 0], :2", "m[:, 0], ..., -1", "m, None",
]  # fmt: skip


@pytest.mark.parametrize("key", KEYS_WITH_A_MASK)
@pytest.mark.parametrize("shape", [(5, 4, 3), (90, 110, 3)], ids=str)
def test_masks_over_some_axes(shape, key, rng):
    for statement in [
        "return x[KEY] * 2", "x[KEY] = 7", "x[KEY] *= 2", "x[KEY] = y[KEY] - x[KEY]",
        "z = x + y; z[KEY] = 0; return z", "x[KEY] = y[KEY][::-1]",
    ]:  # fmt: skip
        body = function_of(f"def f(x, y, m, n):\n x += y * 2\n {statement.replace('KEY', key)}")
        for share, order in [(0.5, "C"), (0.5, "F"), (0, "C"), (1, "C")]:
            x, y = quarters(rng, shape).copy(order), quarters(rng, shape)
            m, n = rng.random(shape[:2]) < share, rng.random(shape[1:]) < share
            with noting(statement, share, order):
                fusion_oracle.check(body, x, y, m, n, fuses=shape[0] > 5)


def exchange(x, mask, values):
    old = x[mask]
    x[mask] = values
    return old


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("shape", [(), (0,), (3, 0), (1,), (300,), (4, 5, 6)], ids=str)
def test_masks_on_every_dtype_and_shape(shape, dtype, run, rng):
    for mask in map(np.asarray, masks(rng, shape)):
        values = random_values(rng, "int16", mask.sum())
        check(run, exchange, random_values(rng, dtype, shape), mask, values)


def test_selections_keep_their_order_on_any_number_of_threads(run, thread_count, rng):
    x = np.arange(300_000.0).reshape(500, 600)
    mask = rng.random(x.shape) < 0.3
    mask[100:300] = False
    check(run, exchange, x, mask, -np.arange(mask.sum()))
    check(run, exchange, x.T, mask.T, -np.arange(mask.sum()))


def divide_where_possible(x, y, out):
    np.floor_divide(x, y, out=out, where=y != 0)
    np.remainder(x, y, out=x, where=y != 0)


def divide_a_selection(x, y, out):
    possible = y != 0
    out[possible] = x[possible] // y[possible]
    x[possible] %= y[possible]
    return (x[possible] // y[possible]).sum()


def raise_where_possible(x, y, out):
    possible = y >= 0
    np.power(x, y, out=out, where=possible)
    x[possible] **= y[possible]


def look_up_where_possible(x, y, out):
    possible = abs(x) < 10
    out[possible] = y[0, :10][x[possible]]
    return y[0, :10][x[possible]]


@pytest.mark.filterwarnings("error")
@cases(divide_where_possible, divide_a_selection, raise_where_possible, look_up_where_possible)
def test_elements_that_are_left_out_raise_no_warning_or_error(body, run, rng):
    x, y = random_values(rng, "int64", SHAPE), rng.integers(-3, 4, SHAPE)
    check(run, body, x, y, np.full(SHAPE, 99))


@cases(
    lambda x, y, m: np.floor_divide(x, y, out=x, where=m),
    lambda x, y, m: x[m] // y[m],
)
def test_a_selected_division_by_zero_still_warns(body, run):
    with pytest.warns(RuntimeWarning):
        result = run(body)(np.array([6, 6]), np.array([0, 2]), np.array([True, True]))
    assert result.tolist() == [0, 3]


def test_masks_and_values_that_do_not_fit(run):
    x, mask = np.arange(4), np.array([True, False, True, True])
    for body, others, error in [
        (exchange, (mask, np.arange(2)), ValueError),
        (exchange, (mask, np.arange(4)), ValueError),
        (lambda x, m: np.add(x, 1, out=x, where=m), (mask[:3],), ValueError),
        (lambda x, m: np.power(x, -x, out=x, where=m), (mask,), ValueError),
    ]:
        with pytest.raises(error):
            run(body)(x.copy(), *others)
    with pytest.raises(ValueError):
        run(exchange)(x, mask, np.arange(2))
    assert x.tolist() == [0, 1, 2, 3]


@pytest.mark.parametrize("run", [to.fuse, on_tensors])
def test_other_masks_and_lookups_behave_as_in_numpy(run, rng):
    x, mask, i = quarters(rng, (4, 5)), rng.random((4, 5)) < 0.5, rng.integers(-9, 9, 30)
    for body in [
        lambda x, m, i: (x[m[:, 0]], x[:, m[0]], x[i % 4], x[i % 4, i % 5]),
        lambda x, m, i: exchange(x, m[:, 0], x[0] * 2),
        lambda x, m, i: (np.take(x, i), np.take(x, i % 5, axis=1)),
        lambda x, m, i: (np.take(x[0], i, mode="clip"), np.take(x[0], i, mode="wrap")),
    ]:
        check(run, body, x, mask, i)
    for body, error in [
        (lambda x, m: x[m.T], IndexError),
        (lambda x, m: x[0][x[1]], IndexError),
        (lambda x, m: np.add(x, 1, out=x, where=m * 1.0), TypeError),
        (lambda x, m: np.max(x, where=m), ValueError),
    ]:
        with pytest.raises(error):
            run(body)(x, mask)


LOOKUPS = [lambda table, i: table[i], lambda table, i: np.take(table, i)]


@pytest.mark.parametrize(
    ("dtype", "index_dtype"),
    [*((dtype, "int64") for dtype in DTYPES), *(("float32", dtype) for dtype in INTEGERS)],
)
def test_tables_and_indices_of_every_dtype(dtype, index_dtype, run, rng):
    table, info = random_values(rng, dtype, 300), np.iinfo(index_dtype)
    indices = np.arange(max(info.min, -300), min(info.max + 1, 300)).astype(index_dtype)
    for body in LOOKUPS:
        assert_same(run(body)(table, indices), table[indices])


def change_the_table_after_a_lookup(table, i):
    before = table[i]
    table *= 2
    return before, table[i]


def change_the_indices_after_a_lookup(table, i):
    before = table[i]
    i //= 2
    return before, table[i]


def permute_in_place(table, i):
    table[...] = table[i.reshape(-1)[:50]]


@cases(
    lambda table, i: table[i] * 2 + table[i // 2],
    lambda table, i: (table * table + 1)[i],
    lambda table, i: table[::-2][i // 2],
    lambda table, i: table[np.clip(i * 3, 0, 49)].sum(axis=0),
    lambda table, i: table[i[0][i // 2]],
    lambda table, i: (table[i.T], table[i[::-1, ::2]], table[i][1:], table[i[:0]]),
    lambda table, i: (table[i[0, 0]], table[:0][i[:0]]),
    lambda table, i: (table.take(i), np.take(table, i, axis=0)),
    change_the_table_after_a_lookup,
    change_the_indices_after_a_lookup,
    permute_in_place,
)
def test_lookups_in_formulas(body, run, rng):
    check(run, body, quarters(rng, 50), rng.integers(-50, 50, SHAPE))


def test_a_table_in_the_other_byte_order(run, rng):
    table, indices = quarters(rng, 9), rng.integers(-9, 9, 200)
    swapped = [array.astype(array.dtype.newbyteorder()) for array in (table, indices)]
    assert run(LOOKUPS[0])(*swapped).tolist() == table[indices].tolist()


@cases(*LOOKUPS, lambda table, i: np.where(i == 0, table[i], 0).sum())
@pytest.mark.parametrize(
    "index",
    [
        np.int64(10),
        np.int64(-11),
        np.uint8(255),
        np.int8(-128),
        np.int64(2**32),
        np.int64(-(2**63)),
    ],
    ids=str,
)
def test_an_index_out_of_range(index, body, run):
    for size, position in [(1, 0), (300, 37), (100_000, 99_999)]:
        indices = np.zeros(size, index.dtype)
        indices[position] = index
        with pytest.raises(IndexError):
            run(body)(np.arange(10.0), indices)


@cases(*LOOKUPS)
def test_no_index_fits_an_empty_table(body, run):
    with pytest.raises(IndexError):
        run(body)(np.zeros(0), np.zeros(5, int))


@pytest.mark.usefixtures("always_threaded")
@pytest.mark.parametrize("size", [5, 100_000])
def test_writes_before_a_bad_index_are_applied_and_later_ones_are_not(size, run):
    def body(earlier, target, later, table, indices):
        earlier += 1
        target[...] = table[indices]
        later += 1

    (earlier, target, later), indices = np.zeros((3, size)), np.ones(size, int)
    indices[-1] = 10
    with pytest.raises(IndexError):
        run(body)(earlier, target, later, np.arange(10.0), indices)
    assert (earlier == 1).all()
    assert not target.any()
    assert not later.any()


@pytest.mark.parametrize("dtype", ["?", "i2", "f4", "f8", "c16", ">f8"])
@pytest.mark.parametrize("shape", [(70_001,), (300, 211), (20_000, 3)], ids=str)
@pytest.mark.parametrize("share", [0, 0.02, 0.5, 0.999, 1])
def test_gathering_and_putting_back(rng, dtype, shape, share, always_threaded):
    def shuffle(x, mask):
        chosen = x[mask]
        x[mask] = chosen[::-1].copy()
        return chosen

    # Any byte but 0 is true.
    truths = (rng.random(shape[0] if shape[-1] == 3 else shape) < share) * np.uint8(130)
    x = rng.integers(0, 99, shape).astype(dtype)
    fusion_oracle.check(shuffle, x, truths.view(bool), fuses=x.dtype.isnative)
